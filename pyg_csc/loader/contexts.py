from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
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
        owner = np.repeat(np.arange(self.size), np.diff(self.ptr))
        ids = (torch.from_numpy(each).long() for each in (self.target, self.context, owner))
        return star_batch(
            *ids, weight=None if self.weight is None else torch.from_numpy(self.weight)
        )  # type: ignore[misc]


def star_batch(target: Tensor, context: Tensor, owner: Tensor, weight: Tensor | None) -> Data:
    """A star for each example, with arcs from its context to its target; the targets first."""
    n_id = torch.cat([target, context])
    arcs = torch.stack([torch.arange(len(target), len(n_id), device=n_id.device), owner])
    return Data(
        n_id=n_id, edge_index=arcs, edge_weight=weight, batch_size=len(target), num_nodes=len(n_id)
    )


def elements_of(ptr: ndarray, index: ndarray) -> tuple[ndarray, ndarray]:
    """For some rows of a compressed matrix: their offsets alone, and where their elements are."""
    size = ptr[index + 1] - ptr[index]
    own = np.r_[0, size.cumsum()]
    return own, np.repeat(ptr[index] - own[:-1], size) + np.arange(own[-1])
