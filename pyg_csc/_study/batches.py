"""Graphs as batches for an encoder, as they are or with their nodes and edges shuffled."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData, TemporalData

from pyg_csc._graph.edges import edges_of
from pyg_csc.wl.collection import check_graph, unbatched
from pyg_csc.wl.typed import dictionaries, untyped

Transform = Callable[[Data], Data]

_MAX_NODES = 1 << 13  # In a batch of several graphs.


def as_list(graphs: Any) -> list[Data]:
    """Takes what ``unbatched`` does, or one graph. Each comes with its size and edges."""
    graphs = unbatched(graphs)
    graphs = [graphs] if isinstance(graphs, Data | HeteroData | TemporalData) else graphs
    result = list(map(check_graph, graphs))
    if not result:
        raise ValueError('graphs is empty: give at least one')
    if any('adj_t' in store for data in result for store in data.edge_stores):
        raise ValueError(
            'a graph with an adj_t cannot be relabelled: give it an edge_index, and pass '
            'transform=ToSparseTensor()'
        )
    if len(kinds := {isinstance(data, HeteroData) for data in result}) > 1:
        raise TypeError('the graphs must be all Data or all HeteroData, got some of each')
    return _with_all_types(result) if kinds.pop() else list(map(_completed, result))


def _completed(data: Data) -> Data:
    is_sized = 'num_nodes' in data or isinstance(data.get('x'), Tensor)
    if type(data.get('edge_index')) is Tensor and is_sized:
        return data
    source, target, _, size = edges_of(data)
    data = copy.copy(data)
    data.edge_index, data.num_nodes = torch.stack([source, target]), size
    return data


def _with_all_types(graphs: list[HeteroData]) -> list[HeteroData]:
    """Each graph gets every type, in one order: without nodes or edges, if it has none."""
    sizes = [untyped(*dictionaries(data, None, None)).node_types for data in graphs]
    empty: dict[Any, dict[str, Any]] = {kind: {} for own in sizes for kind in own}
    for data in graphs:
        for kind, store in (*data.node_items(), *data.edge_items()):
            empty[kind] = empty.get(kind) or {
                key: value.narrow(data.__cat_dim__(key, value, store), 0, 0)
                for key, value in store.items()
                if isinstance(value, Tensor) and value.dim()
            }
    result = []
    for data, own in zip(graphs, sizes, strict=True):
        stores = dict([*data.node_items(), *data.edge_items()])
        result.append(whole := HeteroData(**data._global_store.to_dict()))
        for kind in empty:
            whole[kind].update(stores.get(kind, empty[kind]))
            if isinstance(kind, str):
                whole[kind].num_nodes = own.get(kind, 0)
            elif 'edge_index' not in whole[kind]:
                whole[kind].edge_index = torch.empty(2, 0, dtype=torch.long)
    return result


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
    """A batch whose nodes have an ``x``: a column of ones, if they have none."""
    if isinstance(graphs[0], Data) and len({'num_nodes' in graph for graph in graphs}) > 1:
        graphs = [copy.copy(graph).update({'num_nodes': graph.num_nodes}) for graph in graphs]
    try:
        batch = Batch.from_data_list(graphs).cpu()
    except (KeyError, RuntimeError) as error:
        raise ValueError(f'the graphs must have the same attributes, to batch: {error}') from None
    for store in batch.node_stores:
        if 'x' not in store:
            store.x = torch.ones(store.num_nodes, 1)
            _of(store, batch._slice_dict)['x'] = store.ptr  # For to_data_list.
            _of(store, batch._inc_dict)['x'] = None
    return batch


def relabel(batch: Batch, generator: torch.Generator, sort_edges: bool = False) -> Tensor:
    """Shuffles the nodes and edges of each graph in place, and leaves the order of its links.

    Returns each node's former number. The nodes of several types are numbered type after type.
    """
    nodes = {store._key: store for store in batch.node_stores}
    former = {kind: _shuffled_within(store.batch, generator) for kind, store in nodes.items()}
    new = {kind: each.argsort() for kind, each in former.items()}
    for kind, store in (nodes | {each._key: each for each in batch.edge_stores}).items():
        slices = _of(store, batch._slice_dict)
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


def starts(data: Data) -> dict[Any, int]:
    """The number of the first node of each type. That of a ``Data`` is ``None``."""
    first, total = {}, 0
    for store in data.node_stores:
        first[store._key], total = total, total + store.num_nodes
    return first


def owners(batch: Batch) -> Tensor:
    """Each node's graph, type after type."""
    return torch.cat([store.batch for store in batch.node_stores])


def transformed(batch: Batch, transform: Transform | None) -> Batch:
    return batch if transform is None else collate([transform(g) for g in batch.to_data_list()])


def _of(store: Any, records: dict[Any, Any]) -> dict[str, Any]:
    return records if store._key is None else records.setdefault(store._key, {})


def _shuffled_within(owner: Tensor, generator: torch.Generator) -> Tensor:
    order = torch.randperm(len(owner), generator=generator)
    return order[owner[order].argsort(stable=True)]
