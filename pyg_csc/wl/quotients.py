from collections.abc import Collection, Container
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.data.storage import EdgeStorage

from pyg_csc._graph.attributes import Attribute, attributes_of, take_all
from pyg_csc._graph.edges import adjacency_of, edges_of, unpack
from pyg_csc._graph.inward import InwardData, InwardHeteroData
from pyg_csc._numba.partition import renumbered
from pyg_csc._utils.checks import check_type
from pyg_csc.wl.coloring import by_first_appearance, first_members
from pyg_csc.wl.graph import end_to_end, to_graph
from pyg_csc.wl.labels import label_ids
from pyg_csc.wl.refinement import check_rounds, run_rounds
from pyg_csc.wl.small import as_small
from pyg_csc.wl.typed import dictionaries, untyped

_NODE_LABELS, _EDGE_LABELS = ('x',), ('edge_attr', 'edge_weight', 'edge_type')
_IDS = ('n_id', 'e_id', 'node_names')
_FOLLOWING = (*_NODE_LABELS, *_EDGE_LABELS, *_IDS, 'pos')  # Even if they take no part.


class Quotient(InwardData):
    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        """In a ``Batch``, an index that speaks of the original nodes is shifted by their number."""
        if _is_original_index(key):
            return len(self.lift_index)
        return super().__inc__(key, value, *args, **kwargs)


class TypedQuotient(InwardHeteroData):
    def __inc__(self, key: str, value: Any, store: Any = None, *args: Any, **kwargs: Any) -> Any:
        """A ``HeteroData`` would shift no index of a node store when it is batched."""
        if key == 'lift_index':
            return store.num_nodes
        if _is_original_index(key) and isinstance(store, EdgeStorage):
            return torch.tensor([[len(self[kind].lift_index)] for kind in store._key[::2]])
        return super().__inc__(key, value, store, *args, **kwargs)


torch.serialization.add_safe_globals([Quotient, TypedQuotient])


def _is_original_index(key: str) -> bool:
    return (key.endswith('index') or key == 'face') and key not in ('edge_index', 'lift_index')


def quotient(
    data: Data | HeteroData,
    num_rounds: int | None = None,
    *,
    twins: bool = True,
    attrs: Collection[str] | None = None,
) -> Any:
    """Compresses a graph or a ``Batch`` to a node for each colour, for a GNN to run on.

    For a message-passing model of at most ``num_rounds`` layers, outputs and parameter gradients
    are those on the original::

        q = quotient(data, num_rounds=3)
        model(q.x, q.edge_index)[q.lift_index]  # equals model(data.x, data.edge_index)

    GCN needs one round more than it has layers, since it reads its neighbours' degrees. Layers
    that look across nodes in other ways, such as dropout and batch norm in training, do differ.
    Ours with ``directed=True`` refuse the result, which keeps only the edges into each colour.

    Args:
        data: The graph. The types of a ``HeteroData`` are labels.
        num_rounds: The model's depth; by default the result is good for any.
        twins: Edges between two nodes of one colour would become self-loops, which GCN and GAT
            treat specially. So such a colour gets a second node, for its edges to come from.
            ``False`` gives exactly one node a colour, which is right for GIN and GraphSAGE.
        attrs: The node and edge attributes that the model reads, which take part in the colouring.
            By default they are ``x``, the edge labels and every other tensor or array of numbers,
            such as ``pe``, except ``n_id``, ``e_id`` and those that stay the original's.

    Returns:
        A ``Data`` with the quotient's ``edge_index``; ``lift_index``, the quotient's node for each
        original one; ``count``, how many each stands for; and the rows of the attributes that took
        part. ``x``, ``pos``, the edge labels, ids and ``node_names`` always have those of each
        colour's first node. All others, such as ``y``, masks, ``batch``, ``edge_label`` and
        indices, stay the original's, for lifted results.
        :func:`pyg_csc.nn.quotient_pool` gives a row for each graph. A ``HeteroData`` gives a
        ``HeteroData``, with ``lift_index`` and ``count`` for each node type.

    Example:
        >>> import networkx as nx
        >>> import torch
        >>> from torch_geometric.nn import GIN
        >>> import pyg_csc as csc
        >>> data = csc.io.as_graph(nx.balanced_tree(2, 4))
        >>> data.x = torch.ones(31, 1)
        >>> model, q = GIN(1, 8, num_layers=2), csc.wl.quotient(data)
        >>> out = model(q.x, q.edge_index)[q.lift_index]
        >>> q.num_nodes, torch.allclose(out, model(data.x, data.edge_index), atol=1e-5)
        (5, True)
    """
    check_type('data', data, (Data, HeteroData), 'a Data, a HeteroData or a Batch')
    check_original(data)
    is_typed = isinstance(data, HeteroData)
    node_stores, edge_stores, sizes = _stores(data)
    edges = {kind: unpack(adjacency_of(store)) for kind, store in edge_stores.items()}
    counts = {kind: len(each[0]) for kind, each in edges.items()}
    attrs = [attrs] if isinstance(attrs, str) else attrs
    others = (None, None) if is_typed else (*sizes.values(), *counts.values())
    node_attrs = {
        kind: stored_attributes(store, sizes[kind], others[1], 'nodes', needed=attrs)
        for kind, store in node_stores.items()
    }
    edge_attrs = {
        kind: stored_attributes(store, others[0], counts[kind], 'edges', edges[kind][2], attrs)
        for kind, store in edge_stores.items()
    }
    attrs = _coloring(attrs, [*node_attrs.values(), *edge_attrs.values()])

    rounds = check_rounds(num_rounds)
    named = ('x' if 'x' in attrs else None, 'edge_attr' if 'edge_attr' in attrs else None)
    if set(attrs) <= set(named) and (small := as_small(data, *named)):
        is_loop = (small.source == small.target)[:, None] & bool(twins)
        small = small._replace(edge_attr=np.concatenate([small.edge_attr, is_loop], axis=1))
        found, parent, _ = small.lineage(rounds, 'in')
        source, target, color = map(
            torch.from_numpy, (*small[:2], renumbered(found, parent, len(parent)))
        )
    else:
        indices = {kind: torch.stack(each[:2]).long() for kind, each in edges.items()}
        x = {k: _labels(own, attrs, torch.zeros(sizes[k]).long()) for k, own in node_attrs.items()}
        edge_attr = {
            kind: _labels(edge_attrs[kind], attrs, (u == v).long() * (twins and kind[0] == kind[2]))
            for kind, (u, v) in indices.items()
        }
        graph = to_graph(indices, x, edge_attr, sizes)
        source, target = graph.source, graph.target
        color = by_first_appearance(run_rounds(graph, rounds, 'in').color.long())

    # Each colour keeps the edges that arrive at its first node.
    node = first_members(color)
    edge = (node[color[target]] == target).nonzero().flatten()
    edge_index = color[torch.stack([source[edge], target[edge]])]
    if twins:
        edge_index, node, edge = _add_twins(edge_index, node, edge, source[edge] == target[edge])

    result = (TypedQuotient if is_typed else Quotient).from_dict(data.to_dict())
    local, start = torch.empty_like(node), 0
    for kind, size in sizes.items():
        store = result[kind] if is_typed else result
        own = ((node >= start) & (node < start + size)).nonzero().flatten()
        local[own] = torch.arange(len(own), device=node.device)
        lift = local[color[start : start + size]]
        store.update(_taken(node_attrs[kind], attrs, node[own] - start))
        store.num_nodes, store.lift_index = len(own), lift
        store.count, start = lift.bincount(minlength=len(own)), start + size
    start = 0
    for kind, count in counts.items():
        store, own = result[kind] if is_typed else result, (edge >= start) & (edge < start + count)
        store.update(_taken(edge_attrs[kind], attrs, edge[own] - start))
        store.edge_index, store.adj_t, start = local[edge_index[:, own]], None, start + count
    return result


def check_original(data: Data | HeteroData) -> None:
    if 'lift_index' in data:
        raise ValueError(
            'data has a lift_index, so it is a quotient already, and a second would not lead back '
            'to the original nodes: compress the original graph, once'
        )


def _stores(data: Data | HeteroData) -> tuple[dict[Any, Any], dict[Any, Any], dict[Any, int]]:
    """The stores of nodes and of edges by type, and the numbers of nodes. A ``Data`` has one."""
    if not isinstance(data, HeteroData):
        return {'': data._store}, {('', '', ''): data._store}, {'': edges_of(data).num_nodes}
    sizes = untyped(*dictionaries(data, None, None)).node_types
    nodes = dict.fromkeys(sizes, HeteroData()['none']) | dict(data.node_items())
    return nodes, dict(data.edge_items()), sizes


def stored_attributes(
    store: Any,
    num_nodes: int | None,
    num_edges: int | None,
    items: str,
    value: Tensor | None = None,
    needed: Container[str] | None = None,
) -> dict[str, Attribute]:
    """Those of the ``'nodes'`` or of the ``'edges'``. ``value`` is that of a sparse matrix."""
    node, edge, _ = attributes_of(store, num_nodes, num_edges, needed=needed)
    keys, own, size = (
        (_NODE_LABELS, node, num_nodes) if items == 'nodes' else (_EDGE_LABELS, edge, num_edges)
    )
    for key in filter(store.__contains__, keys):
        labels = end_to_end(store[key], store._parent(), size)
        if len(labels) != size:
            raise ValueError(f'{key} must have a row for each of {size} {items}, got {len(labels)}')
        own[key] = Attribute(labels, 0)
    if value is not None:
        own.setdefault('edge_weight', Attribute(value, 0))
    return own


def _coloring(attrs: Collection[str] | None, stores: list[dict[str, Attribute]]) -> Collection[str]:
    """The names of the attributes that take part in the colouring."""
    found = {key: each for own in stores for key, each in own.items()}
    if attrs is None:
        return [
            key
            for key, each in found.items()
            if key in _NODE_LABELS + _EDGE_LABELS
            or (_is_numeric(each.value) and key not in _IDS and not stays(key))
        ]
    if unknown := [key for key in attrs if key not in found]:
        raise ValueError(
            f'attrs names {unknown[0]!r}, but the node and edge attributes are {list(found)}'
        )
    return attrs


def _is_numeric(value: Any) -> bool:
    return isinstance(value, Tensor) or (isinstance(value, ndarray) and value.dtype.kind in 'biuf')


def _taken(own: dict[str, Attribute], attrs: Collection[str], index: Tensor) -> dict[str, Any]:
    return take_all({k: each for k, each in own.items() if k in attrs or k in _FOLLOWING}, index)


def stays(key: str) -> bool:
    """Whether an attribute is a target, or speaks of the original nodes."""
    return (
        key in ('y', 'ptr', 'face')
        or key.endswith(('mask', 'batch', 'index', '_idx'))
        or 'edge_label' in key
    )


def _labels(attributes: dict[str, Attribute], attrs: Collection[str], first: Tensor) -> Tensor:
    """``first``, and beside it a column of ids for each attribute that colours."""
    columns = [first]
    for key, (rows, dim) in attributes.items():
        if key in attrs:
            if key not in _NODE_LABELS + _EDGE_LABELS and _is_numeric(rows):
                rows = torch.tensor(rows.copy()) if isinstance(rows, ndarray) else rows
                rows = rows.to_dense().movedim(dim, 0)
                rows = torch.stack([rows.nan_to_num(), rows.isnan()], -1)  # A gap is a value too.
            columns.append(label_ids(key, rows, first.device))
    return torch.stack(columns, dim=1)


def _add_twins(
    edge_index: Tensor, node: Tensor, edge: Tensor, is_loop: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Two nodes of a colour take its inner edges from each other, and all others alike."""
    source, target = edge_index
    is_inner = (source == target) & ~is_loop
    if not is_inner.any():
        return edge_index, node, edge
    doubled = target[is_inner].unique()
    twin = torch.full_like(node, -1)
    twin[doubled] = len(node) + torch.arange(len(doubled), device=node.device)
    copied = twin[target] >= 0
    to_first = torch.stack([torch.where(is_inner, twin[source], source), target])
    to_twin = torch.stack([torch.where(is_loop, twin[source], source), twin[target]])[:, copied]
    return (
        torch.cat([to_first, to_twin], dim=1),
        torch.cat([node, node[doubled]]),
        torch.cat([edge, edge[copied]]),
    )
