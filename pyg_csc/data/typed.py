"""Graphs with several types of node, as one ``Data`` whose names start with the type."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_csc._graph.edges import adjacency_of, to_edges, weight_vector
from pyg_csc._graph.typed import join_types_of
from pyg_csc._graph.weights import edge_weights
from pyg_csc.data.vocab import Vocab, node_keys


def flattened(data: Any) -> Any:
    """Takes a ``HeteroData``, or a ``Data`` with ``node_type_names`` or with ``x_s`` and ``x_t``.

    The result has ``node_names`` such as ``'author:7'``, and a ``node_type`` for each node, which
    is a place in ``node_type_names``. Anything else is returned as it is.
    """
    if isinstance(data, Data) and 'x_s' in data and 'x_t' in data and 'x' not in data:
        edges = to_edges(adjacency_of(data), bipartite=True)
        weight = edge_weights(data, edges, is_of_edges=True)
        store = {'edge_index': adjacency_of(data), 'edge_weight': weight}
        ends = {'source': {'x': data.x_s}, 'target': {'x': data.x_t}}
        data = HeteroData(ends | {('source', 'to', 'target'): store})
    if isinstance(data, HeteroData):
        return _joined(data)
    if not node_types(data) or 'node_type' not in data:
        return data
    prefixes = _prefixes(data.node_type_names)
    names = zip(data.node_type.tolist(), node_keys(data, len(data.node_type)), strict=True)
    named = [prefixes[i] + name.removeprefix(prefixes[i]) for i, name in names]
    return Data(**data.to_dict() | {'node_names': named})


def node_types(data: Any) -> list[str]:
    """The names of a flat graph's types, or none."""
    return list(data.get('node_type_names', ())) if isinstance(data, Data) else []


def typed_by_names(data: Data) -> Data:
    """A graph that has no types yet takes them from names such as ``'author:7'``."""
    if node_types(data):
        return data
    parts = [str(name).partition(':') for name in data.get('node_names', [''])]
    if not all(kind and colon for kind, colon, _ in parts):
        raise ValueError(
            'the nodes have no types. Give a HeteroData; or an edge list with names such as '
            'author:7, with two kinds of end (bipartite=True, --bipartite), or with a column for '
            "each end's type (columns=, --columns source_type=NAME,target_type=NAME)"
        )
    types = Vocab(dict.fromkeys(kind for kind, _, _ in parts))
    node_type = torch.tensor([types.index(kind) for kind, _, _ in parts])
    return Data(**data.to_dict(), node_type_names=types).update({'node_type': node_type})


def types_of_keys(keys: Vocab, types: Sequence[str]) -> ndarray:
    """Each key's place in ``types``. One of no type gets the place after them."""
    found = np.full(len(keys), len(types))
    for i, name in enumerate(types):
        found[keys.rows_of_type(name)] = i
    return found


def typed_keys(data: HeteroData, sizes: dict[str, int]) -> Vocab:
    """Such as ``'author:7'``, for the nodes of each type in turn."""
    stores = dict(data.node_items())
    return Vocab(
        prefix + key
        for prefix, (name, size) in zip(_prefixes(sizes), sizes.items(), strict=True)
        for key in node_keys(stores.get(name), size)
    )


def _joined(data: HeteroData) -> Data:
    """The nodes of each type in turn. Edges from one type to another that has no edge type leading
    back are added in reverse too, or every walk would end there.
    """
    (by_type, sizes), stores = join_types_of(data), dict(data.node_items())
    relations = Vocab(dict.fromkeys(kind[1] for kind in data.edge_types))
    directions = {(first, last) for first, _, last in data.edge_types}
    parts, weights, kinds = [torch.empty(2, 0, dtype=torch.long)], [torch.empty(0)], []
    for (first, relation, last), edges in by_type.items():
        ends, size = torch.stack(edges[:2]).cpu(), len(edges.source)
        given = edge_weights(data[first, relation, last], edges, is_of_edges=True)
        weight = torch.ones(size) if given is None else torch.as_tensor(given).detach().cpu()
        for each in (ends,) if (last, first) in directions else (ends, ends.flip(0)):
            parts.append(each)
            weights.append(weight_vector(weight, size))
            kinds.append(torch.full((size,), relations.index(relation)))
    weight = torch.cat(weights)
    return Data(
        edge_index=torch.cat(parts, dim=1),
        edge_weight=None if (weight == 1).all() else weight,
        edge_type=torch.cat([parts[0][0], *kinds]),
        edge_type_names=relations,
        node_names=list(typed_keys(data, sizes)),
        node_type=torch.arange(len(sizes)).repeat_interleave(
            torch.tensor([*sizes.values()]).long()
        ),
        node_type_names=Vocab(sizes),
        num_nodes=sum(sizes.values()),
    ).update(_shared([stores.get(name, {}) for name in sizes], list(sizes.values())))


def _shared(stores: list[Any], sizes: list[int]) -> dict[str, Tensor]:
    """The attributes that all types have, with rows of one shape."""
    found = {}
    for key in {key for store in stores for key in store} - {'node_type'}:
        parts = [store.get(key) for store in stores]
        if all(type(p) is Tensor and p.layout == torch.strided for p in parts):
            shapes = [(size, *parts[0].shape[1:]) for size in sizes]
            if [p.shape for p in parts] == shapes:
                found[key] = torch.cat(parts)
    return found


def _prefixes(types: Iterable[str]) -> list[str]:
    prefixes = [f'{name}:' for name in types]
    for prefix in prefixes:
        if longer := [each[:-1] for each in prefixes if each != prefix and each.startswith(prefix)]:
            raise ValueError(
                f'keys start with their type and a colon, so the types {prefix[:-1]!r} and '
                f'{longer[0]!r} would be confused: rename one'
            )
    return prefixes
