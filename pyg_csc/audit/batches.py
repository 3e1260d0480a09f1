"""Graphs as batches for an encoder, as they are or with their nodes and arcs shuffled."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from pyg_csc._checks import check_type
from pyg_csc._edges import edges_of
from pyg_csc.wl.collection import unbatched

Transform = Callable[[Data], Data]

_MAX_NODES = 1 << 13  # In a batch of several graphs.


def as_list(graphs: Any) -> list[Data]:
    """Takes what ``unbatched`` does, or one graph. Each comes with its size and arcs."""
    graphs = unbatched(graphs)
    graphs = [graphs] if isinstance(graphs, Data) else graphs
    remedy = 'a Data (for a HeteroData, to_homogeneous() gives one)'
    result = [_completed(check_type('each graph', data, Data, remedy)) for data in graphs]
    if not result:
        raise ValueError('graphs is empty: give at least one')
    return result


def _completed(data: Data) -> Data:
    if 'adj_t' in data:
        raise ValueError(
            'a graph with an adj_t cannot be relabelled: give it an edge_index, and pass '
            'transform=ToSparseTensor()'
        )
    if type(data.get('edge_index')) is Tensor and ('num_nodes' in data or 'x' in data):
        return data
    source, target, _, size = edges_of(data)
    data = copy.copy(data)
    data.edge_index, data.num_nodes = torch.stack([source, target]), size
    return data


def split(index: Sequence[int], sizes: Sequence[int], batch_size: int) -> Iterator[list[int]]:
    """Cuts a list of graphs into batches of at most so many graphs, and not too many nodes."""
    part: list[int] = []
    nodes = 0
    for i in index:
        if part and (len(part) == batch_size or nodes + sizes[i] > _MAX_NODES):
            yield part
            part, nodes = [], 0
        part.append(i)
        nodes += sizes[i]
    if part:
        yield part


def collate(graphs: Sequence[Data]) -> Batch:
    """A batch that has an ``x``: a column of ones, if the graphs have none."""
    if len({'num_nodes' in graph for graph in graphs}) > 1:
        graphs = [copy.copy(graph).update({'num_nodes': graph.num_nodes}) for graph in graphs]
    try:
        batch = Batch.from_data_list(graphs).cpu()
    except (KeyError, RuntimeError) as error:
        raise ValueError(f'the graphs must have the same attributes, to batch: {error}') from None
    if batch.x is None:
        batch.x = torch.ones(batch.num_nodes, 1)
        batch._slice_dict['x'], batch._inc_dict['x'] = batch.ptr, None  # For to_data_list.
    return batch


def relabel(batch: Batch, generator: torch.Generator, sort_arcs: bool = False) -> Tensor:
    """Shuffles the nodes and arcs of each graph in place. Returns each node's former number."""
    former = _shuffled_within(batch.batch, generator)
    new = former.argsort()
    source, target = new[batch.edge_index]
    if sort_arcs:
        order = (source * len(new) + target).argsort()
    else:
        order = _shuffled_within(batch.batch[source], generator)
    for key, value in batch.to_dict().items():
        if key == 'batch' or key not in batch._slice_dict or not isinstance(value, Tensor):
            continue
        if 'index' in key or key == 'face':  # What PyG takes for node ids.
            value = new[value].to(value.dtype)
        # Slices tell a row for each node from one for each arc or graph, where totals may not.
        slices, dim = batch._slice_dict[key].cpu(), batch.__cat_dim__(key, value) or 0
        on_arcs = torch.equal(slices, batch._slice_dict['edge_index'].cpu())
        on_nodes = torch.equal(slices, batch.ptr)
        if on_arcs and ('edge' in key or not on_nodes):
            value = value.index_select(dim, order)
        elif on_nodes:
            value = value.index_select(dim, former)
        batch[key] = value
    return former


def transformed(batch: Batch, transform: Transform | None) -> Batch:
    return batch if transform is None else collate([transform(g) for g in batch.to_data_list()])


def _shuffled_within(owner: Tensor, generator: torch.Generator) -> Tensor:
    order = torch.randperm(len(owner), generator=generator)
    return order[owner[order].argsort(stable=True)]
