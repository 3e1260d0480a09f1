"""The nodes of all types of a heterogeneous graph in one range of ids, a type at a time."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

from torch_geometric.data import HeteroData

from pyg_csc._graph.edges import Edges, adjacency_of, count_nodes, to_edges

Typed = tuple[dict[Any, Edges], dict[str, int]]  # The edges, and the number of nodes, by type.


def join_types(edge_index: Mapping, num_nodes: Mapping) -> Typed:
    """Takes dictionaries by type. A node type of unknown size has as many as its edges need."""
    for kind in edge_index:
        if not isinstance(kind, tuple) or len(kind) != 3:
            raise ValueError(f'an edge type must be (source, relation, target), got {kind!r}')
    edges = {kind: to_edges(index, bipartite=True) for kind, index in edge_index.items()}
    sizes = dict.fromkeys(num_nodes, 0)
    for kind, each in edges.items():
        for name, ids in ((kind[0], each.source), (kind[2], each.target)):
            sizes[name] = max(sizes.get(name, 0), int(ids.max()) + 1 if len(ids) else 0)
    for name, size in num_nodes.items():
        if size is not None and size < sizes[name]:
            raise ValueError(
                f'edge_index holds the node id {sizes[name] - 1}, out of range for {size} nodes of '
                f'type {name!r}'
            )
        sizes[name] = size or sizes[name]
    start = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    total = sum(sizes.values())
    return {
        kind: Edges(source.long() + start[kind[0]], target.long() + start[kind[2]], value, total)
        for kind, (source, target, value, _) in edges.items()
    }, sizes


def join_types_of(data: HeteroData, order: Iterable[str] = ()) -> Typed:
    return join_types(
        {kind: adjacency_of(store) for kind, store in data.edge_items()},
        dict.fromkeys(order) | {kind: count_nodes(store) for kind, store in data.node_items()},
    )
