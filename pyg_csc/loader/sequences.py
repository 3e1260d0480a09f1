from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc.loader.contexts import elements_of, rows_and_places


class Sequences(NamedTuple):
    """A block of sentences or images: complete graphs on (token, position) nodes, some masked."""

    ptr: ndarray  # Sequence i has the nodes ptr[i] : ptr[i + 1].
    token: ndarray
    position: ndarray  # A column for each axis.
    is_masked: ndarray

    @property
    def size(self) -> int:
        return len(self.ptr) - 1

    def take(self, index: ndarray) -> 'Sequences':
        """The sequences at ``index``, in that order."""
        ptr, node = elements_of(self.ptr, index)
        return Sequences(ptr, self.token[node], self.position[node], self.is_masked[node])

    def join(self, other: 'Sequences') -> 'Sequences':
        """These sequences, then the other's."""
        columns = (np.concatenate(pair) for pair in zip(self[1:], other[1:], strict=True))
        return Sequences(np.r_[self.ptr, self.ptr[-1] + other.ptr[1:]], *columns)

    def renumbered(self, rows: ndarray) -> 'Sequences':
        return self._replace(token=rows[self.token])

    def largest_ids(self) -> ndarray:
        return np.maximum.reduceat(self.token, self.ptr[:-1])

    def pairs(self) -> tuple[ndarray, ndarray]:
        """Each token but a sequence's first, with the one before it."""
        later = np.delete(np.arange(len(self.token)), self.ptr[:-1])
        return self.token[later], self.token[later - 1]

    def to_data(self) -> Data:
        """The masked nodes first. ``batch`` names each node's sequence, in place of any edges."""
        order = np.argsort(~self.is_masked, kind='stable')
        owner, place = rows_and_places(np.diff(self.ptr))
        n_id, pos, batch, slot = (
            torch.from_numpy(each[order].astype(np.int64))
            for each in (self.token, self.position, owner, place)
        )
        size, shape = int(self.is_masked.sum()), (self.size, int(np.diff(self.ptr).max(initial=0)))
        return Data(
            n_id=n_id,
            pos=pos,
            batch=batch,
            slot=slot,
            batch_size=size,
            dense_shape=shape,
            num_nodes=len(n_id),
        )
