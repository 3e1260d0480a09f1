"""The candidate links of a graph, which are the columns of its ``edge_label_index``."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import is_undirected

from pyg_csc._graph.edges import check_ids
from pyg_csc._study.batches import starts


def with_links(data: Data) -> Data:
    """Checks the links, and joins those that ``RandomLinkSplit(split_labels=True)`` kept apart."""
    data, sizes = copy.copy(data), {store._key: store.num_nodes for store in data.node_stores}
    for store in data.edge_stores:
        parts = [store.pop(f'{sign}_edge_label_index', None) for sign in ('pos', 'neg')]
        if parts[0] is not None:
            found = [part for part in parts if part is not None]
            labels = [torch.full((part.size(1),), 1.0 - i) for i, part in enumerate(found)]
            store.edge_label_index, store.edge_label = torch.cat(found, 1), torch.cat(labels)
        if 'edge_label_index' in store:
            if store.edge_label_index.dim() != 2 or len(store.edge_label_index) != 2:
                shape = list(store.edge_label_index.shape)
                raise ValueError(f'edge_label_index must have shape [2, num_links], got {shape}')
            for kind, ids in zip(_ends(store), store.edge_label_index, strict=True):
                check_ids('edge_label_index', ids, sizes[kind])
    if not link_stores(data):
        raise ValueError(
            "level='link' needs each graph to have an edge_label_index, as RandomLinkSplit gives"
        )
    return data


def link_stores(data: Data) -> list[Any]:
    return [store for store in data.edge_stores if 'edge_label_index' in store]


def links_of(data: Data) -> tuple[Tensor, Tensor]:
    """The two nodes of each link, numbered type after type, and the number of its edge type."""
    first, ends, relation = starts(data), [], []
    for number, store in enumerate(link_stores(data)):
        shift = torch.tensor([[first[kind]] for kind in _ends(store)])
        ends.append(store.edge_label_index.cpu() + shift)
        relation.append(torch.full((ends[-1].size(1),), number))
    return torch.cat(ends, dim=1), torch.cat(relation)


def have_order(graphs: Sequence[Data]) -> bool:
    """Whether (u, v) and (v, u) are two links: between two types, or in a directed graph."""
    return any(
        len(set(_ends(store))) > 1 or not is_undirected(store.edge_index.long())
        for data in graphs
        for store in link_stores(data)
    )


def both_ways(data: Data) -> Data:
    """Each link is followed by its reverse."""
    data = copy.copy(data)
    for store in link_stores(data):
        if len(set(_ends(store))) > 1:
            raise ValueError(f'the links of {store._key} join two types: leave out ordered=False')
        ends = store.edge_label_index
        store.edge_label_index = torch.stack([ends, ends.flip(0)], dim=2).flatten(1)
        if 'edge_label' in store:
            store.edge_label = store.edge_label.repeat_interleave(2, dim=0)
    return data


def _ends(store: Any) -> tuple[Any, Any]:
    return (None, None) if store._key is None else (store._key[0], store._key[2])
