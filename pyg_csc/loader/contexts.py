from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data


class Contexts(NamedTuple):
    """A block of examples, as both backends take them. No context is empty."""

    target: ndarray  # int32
    ptr: ndarray  # int64: target[i] has the context[ptr[i] : ptr[i + 1]]
    context: ndarray  # int32
    weight: ndarray | None = None  # float32, beside context

    @property
    def size(self) -> int:
        return len(self.target)

    def take(self, index: ndarray) -> 'Contexts':
        """The examples at ``index``, in that order."""
        ptr, element = elements_of(self.ptr, index)
        weight = None if self.weight is None else self.weight[element]
        return Contexts(self.target[index], ptr, self.context[element], weight)

    def join(self, other: 'Contexts') -> 'Contexts':
        """These examples, then the other's."""
        return Contexts(
            np.r_[self.target, other.target],
            np.r_[self.ptr, self.ptr[-1] + other.ptr[1:]],
            np.r_[self.context, other.context],
            None if self.weight is None else np.r_[self.weight, other.weight],
        )

    def to_data(self) -> Data:
        """A star for each example, with arcs from its context to its target; the targets first."""
        size = len(self.target)
        n_id = np.concatenate([self.target, self.context], dtype=np.int64)
        arcs = np.stack([np.arange(size, len(n_id)), np.repeat(np.arange(size), np.diff(self.ptr))])
        return Data(
            n_id=torch.from_numpy(n_id),
            edge_index=torch.from_numpy(arcs),
            edge_weight=None if self.weight is None else torch.from_numpy(self.weight),
            batch_size=size,
            num_nodes=len(n_id),
        )


def elements_of(ptr: ndarray, index: ndarray) -> tuple[ndarray, ndarray]:
    """For some rows of a compressed matrix: their offsets alone, and where their elements are."""
    size = ptr[index + 1] - ptr[index]
    own = np.r_[0, size.cumsum()]
    return own, np.repeat(ptr[index] - own[:-1], size) + np.arange(own[-1])
