"""Graphs that keep the edges into a node and not those out of it: sampled batches and quotients.

A layer sees only tensors, so the adjacency carries a mark. A copy of a tensor has lost it, as after
``to``, ``Batch`` or a worker's queue. These classes therefore set it whenever they hand one out.
"""

import copy
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.data.storage import EdgeStorage

_ADJACENCIES = ('edge_index', 'adj_t')


class InwardData(Data):
    def __getitem__(self, key: str) -> Any:
        if key in _ADJACENCIES:
            _mark(self._store)
        return super().__getitem__(key)

    def __getattr__(self, key: str) -> Any:
        if key in _ADJACENCIES:
            _mark(self._store)
        return super().__getattr__(key)


class InwardHeteroData(HeteroData):
    def __getitem__(self, *args: Any) -> Any:
        if isinstance(found := super().__getitem__(*args), EdgeStorage):
            _mark(found)
        return found

    def collect(self, key: str, *args: Any, **kwargs: Any) -> dict:
        for store in self.edge_stores if key in _ADJACENCIES else ():
            _mark(store)
        return super().collect(key, *args, **kwargs)


torch.serialization.add_safe_globals([InwardData, InwardHeteroData])


def mark_inward(data: Data | HeteroData) -> None:
    """In place. A class of the user's own stays, and only its present tensors are marked."""
    kind = {Data: InwardData, HeteroData: InwardHeteroData}.get(type(data), type(data))
    object.__setattr__(data, '__class__', kind)
    for store in data.edge_stores:
        _mark(store)


def is_inward(edge_index: Any) -> bool:
    return getattr(edge_index, '_is_inward', False)


def check_whole(edge_index: Any, reader: str, remedy: str) -> None:
    """For a layer that reads the edges that leave a node."""
    if is_inward(edge_index):
        raise ValueError(
            f'{reader} reads the edges that leave a node, which a sampled batch or a quotient does '
            f'not keep: run it on the whole graph, {remedy}'
        )


def _mark(store: Any) -> None:
    """Marks an alias, since the tensor itself may also be a whole graph's."""
    values = {} if torch.compiler.is_compiling() else store._mapping
    for key in _ADJACENCIES:
        if key in values and not hasattr(value := values[key], '_is_inward'):
            if isinstance(value, Tensor):
                alias: Any = value.clone() if value.requires_grad else value.detach()
            else:
                alias = copy.copy(value)
            alias._is_inward, values[key] = True, alias
