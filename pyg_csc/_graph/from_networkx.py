"""A networkx graph as a ``Data``, with its loops and parallel edges."""

from typing import Any

import torch
from torch_geometric.data import Data

from pyg_csc._graph.names import named_data


def attribute_rows(graph: Any, items: str) -> list[dict[str, Any]]:
    """The attributes of each node or edge, with GraphML's defaults filled in."""
    default = graph.graph.get(f'{items}_default', {})
    return [default | row[-1] for row in getattr(graph, f'{items}s')(data=True)]


def to_data(graph: Any, node_attr: str | None = None, edge_attr: str | None = None) -> Data:
    index = {node: i for i, node in enumerate(graph)}
    edges = [(index[u], index[v]) for u, v in graph.edges()]
    mirrored = [] if graph.is_directed() else [i for i, (u, v) in enumerate(edges) if u != v]
    edges += [edges[i][::-1] for i in mirrored]
    edge_index = torch.tensor(edges, dtype=torch.long).view(-1, 2).T.contiguous()
    data = named_data(edge_index=edge_index, num_nodes=len(graph))
    if node_attr is not None:
        data.x = [row.get(node_attr) for row in attribute_rows(graph, 'node')]
    if edge_attr is not None:
        labels = [row.get(edge_attr) for row in attribute_rows(graph, 'edge')]
        data.edge_attr = labels + [labels[i] for i in mirrored]
    return data
