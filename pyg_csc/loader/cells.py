from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch_geometric.data import Data

from pyg_csc._cooccurrence.matrices import totals
from pyg_csc._graph.adjacency import count_matrix
from pyg_csc._numba import alias, cells
from pyg_csc._utils.checks import check_int, read_only
from pyg_csc.data.vocab import node_keys
from pyg_csc.loader.samples import Samples


class Pairs(NamedTuple):
    """A block of cells."""

    source: ndarray
    target: ndarray
    counts: ndarray
    weight: ndarray  # 1, except that a drawn zero stands for many.

    @property
    def size(self) -> int:
        return len(self.source)

    def take(self, index: ndarray) -> 'Pairs':
        return Pairs(*(each[index] for each in self))

    def join(self, other: 'Pairs') -> 'Pairs':
        return Pairs(*(np.concatenate(both) for both in zip(self, other, strict=True)))

    def renumbered(self, rows: ndarray) -> 'Pairs':
        return self._replace(source=rows[self.source], target=rows[self.target])

    def largest_ids(self) -> ndarray:
        return np.maximum(self.source, self.target)

    def to_data(self) -> Data:
        """``pair`` has the ids of each cell's row and column, with its ``count`` and ``weight``."""
        pair, count, weight = map(torch.from_numpy, (np.stack(self[:2], dtype=np.int64), *self[2:]))
        return Data(pair=pair, count=count, weight=weight, batch_size=self.size, num_nodes=0)


class Cells(Samples):
    """Each edge of a graph of counts once an epoch, with ``num_zeros`` drawn pairs from its row.

    The weighted sum over an epoch is an unbiased estimate of that over all pairs of the rows and
    columns that have a count. A graph without any loop is taken to leave out its diagonal.
    """

    matrix: csr_array = read_only()
    num_zeros: int = read_only()

    def __init__(self, data: Data, num_zeros: int) -> None:
        self.matrix = matrix = count_matrix(data)
        self._skip_diagonal = not matrix.diagonal().any()
        size, self.num_zeros = matrix.shape[0], check_int('num_zeros', num_zeros, 0, 1000)
        self._amount = num_zeros if matrix.nnz < size * (size - self._skip_diagonal) else 0
        rows, columns = totals(matrix)
        self.count = torch.from_numpy(rows + columns)
        chance = columns**0.75 / (columns**0.75).sum()
        self._zeros = (*alias.build(chance), chance)
        runs = -(-matrix.nnz // cells.RUN)
        super().__init__(node_keys(data, size), runs, 2 * cells.RUN * (1 + self._amount))

    def arrays(self) -> list[ndarray]:
        return [self.matrix.indptr.astype(np.int64), self.matrix.indices, self.matrix.data]

    def units_near(self, is_new: ndarray, adjacency: csr_array | None) -> ndarray:
        has_new = is_new.repeat(np.diff(self.matrix.indptr)) | is_new[self.matrix.indices]
        return np.flatnonzero(
            np.logical_or.reduceat(has_new, np.arange(0, len(has_new), cells.RUN))
        )

    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Pairs:
        matrix = (self.matrix.indptr, self.matrix.indices, self.matrix.data)
        return Pairs(
            *cells.draw(matrix, units, self._zeros, self._amount, self._skip_diagonal, seed)
        )
