"""When each edge may first be sampled: at its own time, or at that of its source."""

from typing import Any

import numpy as np
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import HeteroData

from pyg_csc._graph.attributes import attributes_of
from pyg_csc._graph.edges import count_edges
from pyg_csc._utils.checks import check_type


def times_of(data: Any, name: str) -> tuple[dict[Any, Tensor], dict[Any, Tensor]]:
    """Those of the nodes and those of the edges, by type. One of the two is empty."""
    nodes, edges = {}, {}
    if isinstance(data, HeteroData):
        nodes = {kind: store[name] for kind, store in data.node_items() if name in store}
        edges = {kind: store[name] for kind, store in data.edge_items() if name in store}
    elif name in data:
        found = attributes_of(data._store, data.num_nodes, count_edges(data), needed=[name])
        nodes, edges = ({None: data[name]} if name in own else {} for own in found[:2])
    if bool(nodes) == bool(edges):
        have = 'both have it: rename one' if nodes else 'neither has it'
        raise ValueError(
            f'time_attr={name!r} must be an attribute of the nodes or of the edges, and {have}'
        )
    return nodes, edges


def time_array(name: str, times: Any, count: int) -> ndarray:
    check_type(name, times, Tensor, 'a tensor')
    if list(times.shape) not in ([count], [count, 1]):
        raise ValueError(f'{name} must have {count:,} times, got shape {list(times.shape)}')
    if times.isnan().any():
        raise ValueError(f'{name} has a NaN: give each a time')
    return (
        (times.double() if times.is_floating_point() else times.long()).flatten().numpy(force=True)
    )


def rank_until(known: ndarray, times: ndarray) -> ndarray:
    """How many of the sorted times are no later than each of the others. Integers stay exact."""
    if known.dtype.kind == 'i' and times.dtype.kind == 'f':
        times = np.floor(times).clip(-(2.0**63), np.nextafter(2.0**63, 0)).astype(np.int64)
    return known.searchsorted(times, 'right')
