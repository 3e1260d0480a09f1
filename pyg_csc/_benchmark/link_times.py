"""The times of a graph's edges, by which its links are split."""

import copy
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from pyg_csc._graph.attributes import attributes_of, take_all
from pyg_csc.sampler.times import time_array, times_of

TIMES = ('edge_time', 'time', 't', 'timestamp')


def edge_times(data: Any) -> dict[Any, Tensor]:
    """By edge type, or under ``None``. Where the nodes have times, an edge has its later end's."""
    name = next((name for name in TIMES if any(name in own for own in data.stores)), None)
    if name is None or not any(
        isinstance(own.get(name), Tensor) and own[name].numel() > 1 for own in data.stores
    ):
        return {}
    nodes, edges = times_of(data, name)
    found = {}
    for store in data.edge_stores:
        kind, ends = store._key, (None, None) if store._key is None else store._key[::2]
        if kind in edges:
            found[kind] = torch.from_numpy(time_array(name, edges[kind], store.num_edges))
        elif known := [
            torch.from_numpy(time_array(name, nodes[end], len(nodes[end])))[ids]
            for end, ids in zip(ends, store.edge_index, strict=True)
            if end in nodes
        ]:
            found[kind] = torch.stack(known).amax(dim=0)
    return found


def before(data: Any, times: dict[Any, Tensor], end: Any) -> Any:
    """The graph without the edges of that time or later."""
    data = copy.copy(data)
    for store in data.edge_stores:
        if store._key in times:
            kept, size = (times[store._key] < end).nonzero()[:, 0], store.num_edges
            num_nodes = None if isinstance(data, HeteroData) else data.num_nodes
            rest = take_all(attributes_of(store, num_nodes, size, of_edges=TIMES[:1]).edge, kept)
            store.update(rest | {'edge_index': store.edge_index[:, kept]})
    return data
