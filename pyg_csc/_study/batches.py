"""A user's graphs as a checked list, and as batches for an encoder."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData, TemporalData

from pyg_csc._graph.edges import edges_of
from pyg_csc._graph.typed import join_types_of
from pyg_csc.wl.collection import check_graph, unbatched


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
    sizes = [join_types_of(data)[1] for data in graphs]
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
        result.append(whole := HeteroData())
        whole._global_store.update(data._global_store)  # As a keyword, a dictionary is a type.
        for kind in empty:
            whole[kind].update(stores.get(kind, empty[kind]))
            if isinstance(kind, str):
                whole[kind].num_nodes = own.get(kind, 0)
            elif 'edge_index' not in whole[kind]:
                whole[kind].edge_index = torch.empty(2, 0, dtype=torch.long)
    return result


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
            records_of(store, batch._slice_dict)['x'] = store.ptr  # For to_data_list.
            records_of(store, batch._inc_dict)['x'] = None
    return batch


def starts(data: Data) -> dict[Any, int]:
    """The number of the first node of each type. That of a ``Data`` is ``None``."""
    first, total = {}, 0
    for store in data.node_stores:
        first[store._key], total = total, total + store.num_nodes
    return first


def records_of(store: Any, records: dict[Any, Any]) -> dict[str, Any]:
    """The part of a batch's ``_slice_dict`` or ``_inc_dict`` that belongs to one store."""
    return records if store._key is None else records.setdefault(store._key, {})
