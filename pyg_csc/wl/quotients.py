from collections.abc import Collection, Container
from typing import Any

import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.data.storage import EdgeStorage

from pyg_csc._graph.attributes import Attribute, attributes_of, take_all
from pyg_csc._graph.edges import Edges, edges_of
from pyg_csc._graph.inward import InwardData, InwardHeteroData
from pyg_csc._graph.typed import join_types_of
from pyg_csc._utils.checks import check_type
from pyg_csc.wl.coloring import first_members
from pyg_csc.wl.graph import Graph, end_to_end
from pyg_csc.wl.labels import label_ids, number
from pyg_csc.wl.refinement import check_rounds, run_rounds

_Named = dict[str, Attribute]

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
    attrs = [attrs] if isinstance(attrs, str) else attrs
    edges, sizes, node_attrs, edge_attrs = _by_type(data, attrs)
    attrs = _coloring(attrs, [*node_attrs.values(), *edge_attrs.values()])

    source = _joined([each.source for each in edges.values()]).long()
    target = _joined([each.target for each in edges.values()]).long()
    counts = {kind: len(each.source) for kind, each in edges.items()}
    label = _ids(edge_attrs, attrs, counts, source.device)
    if twins and (is_loop := source == target).any():
        label = 2 * label + is_loop
    color = _ids(node_attrs, attrs, sizes, source.device)
    graph = Graph(source, target, label if label.any() else None, color)
    lineage = run_rounds(graph, check_rounds(num_rounds), 'in')
    color = lineage.numbered_at(len(lineage.counts))

    # Each colour keeps the edges that arrive at its first node.
    node = first_members(color)
    edge = (node[color[target]] == target).nonzero().flatten()
    ends = torch.stack([source, target]).index_select(1, edge)
    edge_index = color[ends]
    if twins:
        edge_index, node, edge = _add_twins(edge_index, node, edge, ends[0] == ends[1])

    result = (TypedQuotient if is_typed else Quotient).from_dict(data.to_dict())
    local, start = torch.empty_like(node), 0
    for kind, size in sizes.items():
        store, own = result[kind] if is_typed else result, _within(node, start, size)
        local[own] = torch.arange(len(own), device=node.device)
        lift = local[color[start : start + size]]
        store.update(_taken(node_attrs[kind], attrs, node[own] - start))
        store.num_nodes, store.lift_index = len(own), lift
        store.count, start = lift.bincount(minlength=len(own)), start + size
    start = 0
    for kind, count in counts.items():
        store, own = result[kind] if is_typed else result, _within(edge, start, count)
        store.update(_taken(edge_attrs[kind], attrs, edge[own] - start))
        store.edge_index, store.adj_t = local[edge_index.index_select(1, own)], None
        start += count
    return result


def check_original(data: Data | HeteroData) -> None:
    if 'lift_index' in data:
        raise ValueError(
            'data has a lift_index, so it is a quotient already, and a second would not lead back '
            'to the original nodes: compress the original graph, once'
        )


def _by_type(
    data: Data | HeteroData, needed: Container[str] | None
) -> tuple[dict[Any, Edges], dict[str, int], dict[str, _Named], dict[Any, _Named]]:
    """The edges, the number of nodes, and the attributes of both, by type. A ``Data`` has one."""
    if not isinstance(data, HeteroData):
        own = edges_of(data)
        node, edge = stored_attributes(
            data._store, own.num_nodes, len(own.source), own.value, needed
        )
        return {'': own}, {'': own.num_nodes}, {'': node}, {'': edge}
    edges, sizes = join_types_of(data)
    node_attrs: dict[str, _Named] = {kind: {} for kind in sizes}
    for kind, store in data.node_items():
        node_attrs[kind] = stored_attributes(store, sizes[kind], None, None, needed)[0]
    edge_attrs = {
        kind: stored_attributes(data[kind], None, len(own.source), own.value, needed)[1]
        for kind, own in edges.items()
    }
    return edges, sizes, node_attrs, edge_attrs


def stored_attributes(
    store: Any,
    num_nodes: int | None,
    num_edges: int | None,
    value: Tensor | None,
    needed: Container[str] | None,
) -> tuple[_Named, _Named]:
    """The attributes of the nodes, and those of the edges. ``value`` is that of a sparse matrix."""
    node, edge, _ = attributes_of(store, num_nodes, num_edges, needed=needed)
    levels = [('nodes', _NODE_LABELS, node, num_nodes), ('edges', _EDGE_LABELS, edge, num_edges)]
    for items, keys, own, size in levels:
        for key in filter(store.__contains__, () if size is None else keys):
            labels = end_to_end(store[key], store._parent(), size)
            if (count := len(labels)) != size:
                raise ValueError(f'{key} must have a row for each of {size} {items}, got {count}')
            own[key] = Attribute(labels, 0)
    if value is not None:
        edge.setdefault('edge_weight', Attribute(value, 0))
    return node, edge


def _coloring(attrs: Collection[str] | None, stores: list[_Named]) -> Collection[str]:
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


def _within(ids: Tensor, start: int, size: int) -> Tensor:
    """The places of the ids that belong to one type."""
    return ((ids >= start) & (ids < start + size)).nonzero(as_tuple=True)[0]


def _taken(own: _Named, attrs: Collection[str], index: Tensor) -> dict[str, Any]:
    return take_all({k: each for k, each in own.items() if k in attrs or k in _FOLLOWING}, index)


def stays(key: str) -> bool:
    """Whether an attribute is a target, or speaks of the original nodes."""
    return (
        key in ('y', 'ptr', 'face')
        or key.endswith(('mask', 'batch', 'index', '_idx'))
        or 'edge_label' in key
    )


def _ids(
    by_type: dict[Any, _Named], attrs: Collection[str], sizes: dict[Any, int], device: torch.device
) -> Tensor:
    """Dense ids for the nodes or the edges, equal where their type and their ``attrs`` are."""
    parts: list[Tensor] = []
    for kind, size in sizes.items():
        columns = [
            _column(key, each, device) for key, each in by_type[kind].items() if key in attrs
        ]
        columns = columns or [torch.zeros(size, dtype=torch.long, device=device)]
        ids = columns[0] if len(columns) == 1 else number(torch.stack(columns, dim=1))
        if size:
            parts.append(ids + parts[-1].max() + 1 if parts else ids)
    return _joined(parts).to(device)


def _column(key: str, attribute: Attribute, device: torch.device) -> Tensor:
    rows, dim = attribute
    if key not in _NODE_LABELS + _EDGE_LABELS and _is_numeric(rows):
        rows = torch.tensor(rows.copy()) if isinstance(rows, ndarray) else rows
        rows = rows.to_dense().movedim(dim, 0)
        rows = torch.stack([rows.nan_to_num(), rows.isnan()], -1)  # NaN is a value too.
    return label_ids(key, rows, device)


def _joined(parts: list[Tensor]) -> Tensor:
    if len(parts) == 1:
        return parts[0]
    return torch.cat(parts) if parts else torch.empty(0, dtype=torch.long)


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
