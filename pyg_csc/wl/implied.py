"""Weights and types, which are labels whenever the default ones are asked for."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from pyg_csc._graph.edges import count_edges
from pyg_csc._graph.weights import ambiguous_weights
from pyg_csc.wl.labels import count_rows, join_labels

NODE_KEYS = ('node_type',)
EDGE_KEYS = ('edge_weight', 'weight', 'edge_type')  # The second is that of from_networkx.


def implied_keys(of_nodes: bool, of_edges: bool) -> tuple[str, ...]:
    return NODE_KEYS * of_nodes + EDGE_KEYS * of_edges


def implied_labels(
    graphs: Sequence[Any],
    nodes: Sequence[int],
    edges: Sequence[int],
    of_nodes: bool,
    of_edges: bool,
) -> dict[str, Any]:
    """The types ``of_nodes``, and the weights and types ``of_edges``, of some graphs end to end.

    Each graph is a store or a ``HeteroData``. ``nodes`` and ``edges`` have their sizes.
    """
    if not any(key in graph for graph in graphs for key in NODE_KEYS + EDGE_KEYS):
        return {}
    if isinstance(graphs[0], HeteroData):
        stores = [store for data in graphs for store in data.edge_stores]
        return _joined(EDGE_KEYS * of_edges, stores, list(map(count_edges, stores)))
    found = _joined(NODE_KEYS * of_nodes, graphs, nodes)
    return found | _joined(EDGE_KEYS * of_edges, graphs, edges, nodes)


def _joined(
    keys: Sequence[str], stores: Sequence[Any], sizes: Sequence[int], num_nodes: Sequence[int] = ()
) -> dict[str, Any]:
    """Those of ``keys`` that any store has, for the items of all the stores end to end.

    Args:
        keys: Some of ``NODE_KEYS``, or of ``EDGE_KEYS``.
        stores: Of graphs, or of edge types. The edges of one without weights have the weight 1.
        sizes: The nodes of each store, or its edges.
        num_nodes: Of each store, if it holds attributes of nodes beside those of edges.
    """
    columns = {key: [_own(store, key) for store in stores] for key in keys}
    if 'weight' in columns:
        pairs = zip(columns['edge_weight'], columns.pop('weight'), strict=True)
        others = [other if own is None else None for own, other in pairs]
        if _are_of_edges(others, sizes, num_nodes):
            pairs = zip(columns['edge_weight'], others, strict=True)
            columns['edge_weight'] = [other if own is None else own for own, other in pairs]
    return {
        key: join_filled(key, parts, sizes)
        for key, parts in columns.items()
        if any(part is not None and size for part, size in zip(parts, sizes, strict=True))
    }


def join_filled(key: str, parts: Sequence[Any], sizes: Sequence[int]) -> Any:
    """A weight that is not given is 1, and a type that is not given is one of its own."""
    first, value = next(part for part in parts if part is not None), -1 if 'type' in key else 1
    like = first if isinstance(first, Tensor) and first.is_signed() else torch.tensor([value])
    filled = [
        like.new_full((size, *like.shape[1:]), value) if part is None else part
        for part, size in zip(parts, sizes, strict=True)
    ]
    return join_labels(key, filled, sizes, 'graph')


def _own(store: Any, key: str) -> Any:
    value = store.get(key)
    if value is None or 'type' not in key:
        return value
    if not isinstance(value, Tensor):  # The name of a whole store's type.
        return None
    names = store.get(f'{key}_names')  # Each file numbers its types anew.
    return value if names is None else [names[i] for i in value.tolist()]


def _are_of_edges(parts: Sequence[Any], sizes: Sequence[int], num_nodes: Sequence[int]) -> bool:
    rows = {i: count_rows(part) for i, part in enumerate(parts) if part is not None}
    if not rows or any(count != sizes[i] for i, count in rows.items()):
        return False
    may_be_of_nodes = num_nodes and all(count == num_nodes[i] for i, count in rows.items())
    if may_be_of_nodes and (size := max(sizes[i] for i in rows)) > 1:
        reason = f'may belong to its {size} nodes or to its {size} edges'
        raise ambiguous_weights('weight', reason, size)
    return True
