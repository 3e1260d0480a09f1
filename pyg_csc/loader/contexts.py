from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._graph.edges import check_ids
from pyg_csc._utils.checks import check_weights


class Contexts(NamedTuple):
    """A block of examples, as both backends take them. No context is empty."""

    target: ndarray  # int32
    ptr: ndarray  # int64: target[i] has the context[ptr[i] : ptr[i + 1]]
    context: ndarray  # int32
    weight: ndarray | None = None  # float32, beside context

    @classmethod
    def of(cls, drawn: Any, num_nodes: int) -> 'Contexts':
        """From what a user's ``Samples.draw`` returns."""
        if not isinstance(drawn, tuple) or len(drawn) not in (2, 3):
            raise TypeError(f'draw must return (targets, contexts), got {type(drawn).__name__}')
        target, (ptr, context) = np.asarray(drawn[0]), _end_to_end(drawn[1])
        if target.shape != (len(ptr) - 1,):
            raise ValueError(
                f'draw gave {len(ptr) - 1} contexts for targets of shape {target.shape}'
            )
        for ids in (target, context):
            if ids.size and ids.dtype.kind not in 'iu':
                raise TypeError(f'draw must give ids, as keys.index does, and gave {ids.dtype}')
            check_ids('what draw gave', torch.from_numpy(ids.astype(np.int64)), num_nodes)
        weight = None
        if len(drawn) == 3:
            bounds, weight = _end_to_end(drawn[2])
            if not np.array_equal(bounds, ptr):
                raise ValueError('draw must give a weight for each element of each context')
            check_weights('the weights', weight := weight.astype(np.float32))
        examples = cls(target.astype(np.int32), ptr, context.astype(np.int32), weight)
        return examples.take(np.flatnonzero(np.diff(ptr)))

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

    def renumbered(self, rows: ndarray) -> 'Contexts':
        return self._replace(target=rows[self.target], context=rows[self.context])

    def largest_ids(self) -> ndarray:
        return np.maximum(self.target, np.maximum.reduceat(self.context, self.ptr[:-1]))

    def pairs(self) -> tuple[ndarray, ndarray]:
        return self.target.repeat(np.diff(self.ptr)), self.context

    def to_data(self) -> Data:
        """A star for each example, with edges from its context to its target; the targets first."""
        n_id = np.concatenate([self.target, self.context], dtype=np.int64)
        owner = np.repeat(np.arange(self.size), np.diff(self.ptr))
        return Data(
            n_id=torch.from_numpy(n_id),
            edge_index=torch.from_numpy(np.stack([np.arange(self.size, len(n_id)), owner])),
            edge_weight=None if self.weight is None else torch.from_numpy(self.weight),
            batch_size=self.size,
            num_nodes=len(n_id),
        )


def _end_to_end(rows: Any) -> tuple[ndarray, ndarray]:
    if getattr(rows, 'ndim', None) == 2:
        return np.arange(len(rows) + 1) * rows.shape[1], np.asarray(rows).ravel()
    filled = [np.asarray(row) for row in rows if len(row)] or [np.empty(0, np.int32)]
    return np.cumsum([0, *map(len, rows)]), np.concatenate(filled)


def rows_and_places(sizes: ndarray) -> tuple[ndarray, ndarray]:
    """For rows of these sizes, laid end to end: each element's row, and its place in that row."""
    row = np.arange(len(sizes)).repeat(sizes)
    return row, np.arange(len(row)) - (sizes.cumsum() - sizes)[row]


def elements_of(ptr: ndarray, index: ndarray) -> tuple[ndarray, ndarray]:
    """For some rows of a CSR matrix: their own offsets, and the indices of their elements."""
    size = ptr[index + 1] - ptr[index]
    own = np.r_[0, size.cumsum()]
    return own, np.repeat(ptr[index] - own[:-1], size) + np.arange(own[-1])
