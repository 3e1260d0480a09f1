"""The times of a graph's edges, by which its links are split."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from pyg_csc._graph.attributes import attributes_of, take_all
from pyg_csc.sampler.times import time_array

_OF_EDGES = ('edge_time', 'edge_t', 'edge_timestamp')
TIMES = (*_OF_EDGES, 'time', 't', 'timestamp')


def edge_times(data: Any) -> dict[Any, Tensor]:
    """By edge type, or under ``None``. What is as long as the nodes are many may be theirs."""
    found = {}
    for store in data.edge_stores:
        may_be_nodes = store._key is None and data.num_nodes == store.num_edges
        for name in reversed(_OF_EDGES if may_be_nodes else TIMES):
            if np.shape(store.get(name)) in ((store.num_edges,), (store.num_edges, 1)):
                times = store[name]
                if not isinstance(times, Tensor):  # A date counts as its number.
                    times = np.asarray(times)
                    times = torch.as_tensor(
                        times.view(np.int64) if times.dtype.kind == 'M' else times
                    )
                found[store._key] = torch.from_numpy(time_array(name, times, store.num_edges))
    return found


def before(data: Any, times: dict[Any, Tensor], end: Any) -> Any:
    """The graph without the edges of that time or later."""
    data = copy.copy(data)
    for store in data.edge_stores:
        if store._key in times:
            kept, size = (times[store._key] < end).nonzero()[:, 0], store.num_edges
            num_nodes = None if isinstance(data, HeteroData) else data.num_nodes
            rest = take_all(attributes_of(store, num_nodes, size, of_edges=_OF_EDGES).edge, kept)
            store.update(rest | {'edge_index': store.edge_index[:, kept]})
    return data
