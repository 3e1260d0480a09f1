"""The one form of a graph that the tests work on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pyg_csc._checks import MAX_NODES
from pyg_csc._edges import Edges, adjacency_of, count_nodes, to_edges
from pyg_csc.wl.labels import label_ids, number


class Graph(NamedTuple):
    """A directed multigraph with dense ids for labels, all on one device."""

    source: Tensor
    target: Tensor
    label: Tensor | None  # Of each arc; None where all are alike.
    color: Tensor  # Of each node.
    node_types: dict[str, int] | None = None  # The sizes of consecutive runs of nodes.

    @property
    def num_nodes(self) -> int:
        return len(self.color)


def to_graph(edge_index: Any, x: Any, edge_attr: Any, num_nodes: Any) -> Graph:
    """Checks the arguments of :func:`refine`."""
    if hasattr(edge_index, 'edge_stores'):
        edge_index, x, edge_attr, num_nodes = _unpack(edge_index, x, edge_attr, num_nodes)
    if isinstance(edge_index, Mapping):
        return _join_types(edge_index, x or {}, edge_attr or {}, num_nodes or {})
    if num_nodes is None and hasattr(x, '__len__') and getattr(x, 'shape', None) != ():
        num_nodes = len(x)
    edges = to_edges(edge_index, num_nodes)
    color = _ids('x', x, edges.num_nodes, 'nodes', edges.source.device)
    label = None if edge_attr is None and edges.value is None else _arc_ids(edges, edge_attr)
    return _checked(Graph(edges.source, edges.target, label, color))


def _unpack(data: Any, *given: Any) -> list[Any]:
    """The same four arguments from a ``Data`` or ``HeteroData``, where they are not given."""
    own: list[Any]
    if hasattr(data, 'metadata'):
        adjacency = {kind: adjacency_of(store) for kind, store in data.edge_items()}
        own = [
            {kind: store.get('x') for kind, store in data.node_items()},
            {kind: store.get('edge_attr') for kind, store in data.edge_items()},
            {kind: count_nodes(store) for kind, store in data.node_items()},
        ]
    else:
        adjacency, own = adjacency_of(data), [data.x, data.edge_attr, count_nodes(data)]
    return [adjacency, *(a if b is None else b for a, b in zip(own, given, strict=True))]


def _join_types(edge_index: Mapping, x: Mapping, edge_attr: Mapping, num_nodes: Mapping) -> Graph:
    """One graph in which types are labels: no colour or label is shared between two types."""
    for kind in edge_index:
        if not isinstance(kind, tuple) or len(kind) != 3:
            raise ValueError(f'an edge type must be (source, relation, target), got {kind!r}')
    if unknown := set(edge_attr) - set(edge_index):
        raise ValueError(f'edge_attr has the edge type {unknown.pop()}, which edge_index lacks')
    edges = {kind: to_edges(index, bipartite=True) for kind, index in edge_index.items()}
    device = next((each.source.device for each in edges.values()), torch.device('cpu'))
    needed = dict.fromkeys([*num_nodes, *x], 0)
    for kind, each in edges.items():
        for name, ids in ((kind[0], each.source), (kind[2], each.target)):
            needed[name] = max(needed.get(name, 0), int(ids.max()) + 1 if len(ids) else 0)
    sizes: dict[str, int] = {}
    starts, colors = {}, []
    for name, least in needed.items():
        size = num_nodes.get(name)
        if size is None:
            size = least if x.get(name) is None else len(x[name])
        if size < least:
            raise ValueError(
                f'edge_index holds the node id {least - 1}, out of range for {size} nodes of type '
                f'{name!r}'
            )
        starts[name], sizes[name] = sum(sizes.values()), size
        colors.append(_ids(f'x[{name!r}]', x.get(name), size, 'nodes', device))
    none = torch.empty(0, dtype=torch.long, device=device)
    source = torch.cat([none, *(each.source + starts[kind[0]] for kind, each in edges.items())])
    target = torch.cat([none, *(each.target + starts[kind[2]] for kind, each in edges.items())])
    labels = [
        _arc_ids(each, edge_attr.get(kind), f'edge_attr[{kind}]') for kind, each in edges.items()
    ]
    return _checked(Graph(source, target, _disjoint(labels, none), _disjoint(colors, none), sizes))


def _disjoint(parts: list[Tensor], none: Tensor) -> Tensor:
    tagged = [ids * len(parts) + i for i, ids in enumerate(parts)]
    return number(torch.cat([none, *tagged]).unsqueeze(1))


def _arc_ids(edges: Edges, edge_attr: Any, name: str = 'edge_attr') -> Tensor:
    labels = edges.value if edge_attr is None else edge_attr
    return _ids(name, labels, len(edges.source), 'edges', edges.source.device)


def _ids(name: str, labels: Any, count: int, items: str, device: torch.device) -> Tensor:
    if labels is None:
        return torch.zeros(count, dtype=torch.long, device=device)
    ids = label_ids(name, labels, device)
    if len(ids) != count:
        raise ValueError(f'{name} must have a row for each of {count} {items}, got {len(ids)}')
    return ids


def _checked(graph: Graph) -> Graph:
    if max(len(graph.source), graph.num_nodes) > MAX_NODES:
        raise ValueError(f'a graph may have at most {MAX_NODES:,} nodes and as many arcs')
    return graph if graph.label is None or graph.label.any() else graph._replace(label=None)
