"""The one form of a graph that the tests work on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData, TemporalData

from pyg_csc._graph.edges import adjacency_of, count_edges, count_nodes, to_edges
from pyg_csc.wl.implied import NODE_KEYS, implied_keys, implied_labels
from pyg_csc.wl.labels import count_rows, number
from pyg_csc.wl.tolerance import check_atol, close_ids
from pyg_csc.wl.typed import TypedLabels, dictionaries, untyped


class Graph(NamedTuple):
    """A directed multigraph with dense ids for labels, all on one device."""

    source: Tensor
    target: Tensor
    label: Tensor | None  # Of each edge; None where all are alike.
    color: Tensor  # Of each node.
    node_types: dict[str, int] | None = None  # The sizes of consecutive runs of nodes.

    @property
    def num_nodes(self) -> int:
        return len(self.color)


def to_graph(
    edge_index: Any, x: Any, edge_attr: Any, num_nodes: Any, atol: float | None = 0
) -> Graph:
    """Checks the arguments of :func:`refine`."""
    atol, node_types = check_atol(atol), None
    if hasattr(edge_index, 'edge_stores'):
        data = temporal_to_data(edge_index)
        adjacency, own_x, own_labels, size = _unpack(data, x, edge_attr, num_nodes)
        graph = to_graph(adjacency, own_x, own_labels, size, atol)
        return with_labels(graph, _implied(data, graph, x is None, edge_attr is None), atol)
    if isinstance(edge_index, Mapping):
        edge_index, x, edge_attr = untyped(edge_index, x or {}, edge_attr or {}, num_nodes or {})
        num_nodes, node_types = None, x.sizes
    if num_nodes is None and hasattr(x, '__len__') and getattr(x, 'shape', None) != ():
        num_nodes = len(x)
    source, target, value, num_nodes = to_edges(edge_index, num_nodes)
    color = _ids('x', x, num_nodes, 'nodes', atol, source.device)
    label = value if edge_attr is None else edge_attr
    if label is not None:
        label = _ids('edge_attr', label, len(source), 'edges', atol, source.device)
    return Graph(source, target, label if label is None or label.any() else None, color, node_types)


def with_labels(graph: Graph, implied: Mapping[str, Any], atol: float | None) -> Graph:
    """The graph with its weights and types as labels too."""
    for key, labels in implied.items():
        if key in NODE_KEYS:
            ids = _ids(key, labels, graph.num_nodes, 'nodes', atol, graph.color.device)
            graph = graph._replace(color=number(torch.stack([graph.color, ids], dim=1)))
        elif (ids := _ids(key, labels, len(graph.source), 'edges', atol, graph.color.device)).any():
            both = ids if graph.label is None else number(torch.stack([graph.label, ids], dim=1))
            graph = graph._replace(label=both)
    return graph


def temporal_to_data(data: Any) -> Any:
    """A ``TemporalData`` as a graph with an edge for each event, labelled by its ``msg``."""
    if not isinstance(data, TemporalData):
        return data
    rest = {key: value for key, value in data.to_dict().items() if key not in ('src', 'dst')}
    own = {'edge_index': torch.stack([data.src, data.dst]), 'edge_attr': rest.get('msg')}
    return Data(**own | rest)


def end_to_end(labels: Any, data: Any, count: int | None) -> Any:
    """A ``Batch`` keeps labels that are no tensors in a list for each graph. This joins them."""
    if isinstance(data, Batch) and isinstance(labels, list) and len(labels) == data.num_graphs:
        sizes = [None if isinstance(part, str) else count_rows(part) for part in labels]
        if None not in sizes and sum(filter(None, sizes)) == count:
            return [row for part in labels for row in part]
    return labels


def _implied(data: Any, graph: Graph, of_nodes: bool, of_edges: bool) -> dict[str, Any]:
    keys = [key for key in implied_keys(of_nodes, of_edges) if key in data]
    if not keys:
        return {}
    graphs, nodes, edges = [data], [graph.num_nodes], [len(graph.source)]
    is_batch = isinstance(data, Batch) and isinstance(data, Data)
    if is_batch and any(f'{key}_names' in data or isinstance(data[key], list) for key in keys):
        graphs = data.to_data_list()  # The batch has a list for each graph.
        nodes, edges = data.ptr.diff().tolist(), list(map(count_edges, graphs))
    return implied_labels(graphs, nodes, edges, of_nodes, of_edges)


def _unpack(data: Any, *given: Any) -> list[Any]:
    """The same four arguments from a ``Data`` or ``HeteroData``, where they are not given."""
    if isinstance(data, HeteroData):
        adjacency, *own = dictionaries(data, 'x', 'edge_attr')
    else:
        adjacency, *own = adjacency_of(data), data.x, data.edge_attr, count_nodes(data)
    x, edge_attr, size = (a if b is None else b for a, b in zip(own, given, strict=True))
    if isinstance(data, Batch) and isinstance(data, HeteroData):
        size = given[2] or {kind: store.num_nodes for kind, store in data.node_items()}
        x = {kind: end_to_end(each, data, size.get(kind)) for kind, each in x.items()}
        counts = {kind: store.num_edges for kind, store in data.edge_items()}
        edge_attr = {k: end_to_end(each, data, counts.get(k)) for k, each in edge_attr.items()}
    elif isinstance(data, Batch):
        size = given[2] or data.num_nodes
        x, edge_attr = end_to_end(x, data, size), end_to_end(edge_attr, data, data.num_edges)
    return [adjacency, x, edge_attr, size]


def _ids(
    name: str, labels: Any, count: int, items: str, atol: float | None, device: torch.device
) -> Tensor:
    if labels is None:
        return torch.from_numpy(np.zeros(count, np.int64)).to(device)  # torch would wake threads.
    if isinstance(labels, TypedLabels):
        ids, used = torch.empty(count, dtype=torch.long, device=device), 0
        for kind, place, own in labels.by_type(name):
            ids[place] = used + _ids(f'{name}[{kind!r}]', own, len(place), items, atol, device)
            used = int(ids[place].max()) + 1
        return ids
    ids = close_ids(name, labels, atol, device)
    if len(ids) != count:
        raise ValueError(f'{name} must have a row for each of {count} {items}, got {len(ids)}')
    return ids
