"""Batches of copies of graphs, with their nodes and edges shuffled, and then transformed."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from pyg_csc._study.batches import collate, records_of, starts

Transform = Callable[[Data], Data]

_MAX_NODES = 1 << 13  # In a batch of several graphs.


def split(index: Sequence[int], sizes: Sequence[int], batch_size: int) -> Iterator[list[int]]:
    """Cuts ``index`` into batches of at most ``batch_size`` graphs, and not too many nodes."""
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


def relabel(batch: Batch, generator: torch.Generator, sort_edges: bool = False) -> Tensor:
    """Shuffles the nodes and edges of each graph in place, and leaves the order of its links.

    Returns each node's former number. The nodes of several types are numbered type after type.
    """
    nodes = {store._key: store for store in batch.node_stores}
    former = {kind: _shuffled_within(store.batch, generator) for kind, store in nodes.items()}
    new = {kind: each.argsort() for kind, each in former.items()}
    for kind, store in (nodes | {each._key: each for each in batch.edge_stores}).items():
        slices = records_of(store, batch._slice_dict)
        tail, head = (kind[0], kind[2]) if isinstance(kind, tuple) else (kind, kind)
        if has_edges := 'edge_index' in store:
            source, target = new[tail][store.edge_index[0]], new[head][store.edge_index[1]]
            if sort_edges:
                order = (source * len(new[head]) + target).argsort()
            else:
                order = _shuffled_within(nodes[tail].batch[source], generator)
        for key, value in store.to_dict().items():
            if key == 'batch' or key not in slices or not isinstance(value, Tensor):
                continue
            if kind is None and ('index' in key or key == 'face'):  # What PyG takes for node ids.
                value = new[kind][value].to(value.dtype)
            elif has_edges and 'index' in key:
                value = torch.stack([new[tail][value[0]], new[head][value[1]]]).to(value.dtype)
            # Slices tell a row for each node from one for each edge or graph, where totals may not.
            own, dim = slices[key].cpu(), batch.__cat_dim__(key, value, store) or 0
            on_edges = has_edges and torch.equal(own, slices['edge_index'].cpu())
            on_nodes = kind in nodes and torch.equal(own, store.ptr)
            if 'edge_label' not in key and on_edges and ('edge' in key or not on_nodes):
                value = value.index_select(dim, order)
            elif 'edge_label' not in key and on_nodes:
                value = value.index_select(dim, former[kind])
            store[key] = value
    return torch.cat(
        [each + start for each, start in zip(former.values(), starts(batch).values(), strict=True)]
    )


def owners(batch: Batch) -> Tensor:
    """Each node's graph, type after type."""
    return torch.cat([store.batch for store in batch.node_stores])


def transformed(batch: Batch, transform: Transform | None) -> Batch:
    return batch if transform is None else collate([transform(g) for g in batch.to_data_list()])


def batch_of_one(graph: Data, transform: Transform | None) -> Batch:
    return transformed(collate([graph]), transform)


def _shuffled_within(owner: Tensor, generator: torch.Generator) -> Tensor:
    order = torch.randperm(len(owner), generator=generator)
    return order[owner[order].argsort(stable=True)]
