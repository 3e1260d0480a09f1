"""What is done with a matrix of counts, wherever they came from."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch_geometric.data import Data

from pyg_csc._graph.names import named_data
from pyg_csc._utils.resources import available_memory, check_memory
from pyg_csc._utils.spill import SMALL, Spool, on_disk

_BYTES_PER_CELL = 28  # In the matrix, and then in an edge_index.
_CELLS_AT_ONCE = 1 << 22


def check_cells(cells: int, remedy: str) -> None:
    check_memory(cells * _BYTES_PER_CELL, f'a graph of up to {cells:,} edges', remedy)


def sum_pairs(source: ndarray, target: ndarray, size: int) -> csr_array:
    """How often each pair occurs."""
    return csr_array((np.ones(len(source)), (source, target)), (size, size)).astype(np.float32)


def stack_rows(parts: Iterable[tuple[ndarray, ndarray, ndarray]], size: int) -> csr_array:
    """Joins runs of rows, each as their lengths, columns and values. Many cells go to disk."""
    spools = [Spool(dtype) for dtype in (np.int64, np.int32, np.float32)]
    for part in parts:
        for spool, values in zip(spools, part, strict=True):
            spool.extend(values)
    length, column, value = (spool.finish() for spool in spools)
    matrix = csr_array((len(length), size), dtype=np.float32)  # Its constructor might copy them.
    matrix.indptr = np.r_[0, length.cumsum()].astype(np.int32 if len(column) < 2**31 else np.int64)
    matrix.indices, matrix.data = column, value
    return matrix


def add_up(matrices: Iterable[csr_array]) -> csr_array:
    """Their sum. Two of a similar size are merged at a time, so a cell is seldom written again."""
    stack: list[csr_array] = []
    for matrix in matrices:
        stack.append(matrix)
        while len(stack) > 1 and stack[-2].nnz < 2 * stack[-1].nnz:
            stack.append(_add(stack.pop(), stack.pop()))
    return functools.reduce(_add, reversed(stack))


def _add(a: csr_array, b: csr_array) -> csr_array:
    rows = itertools.pairwise(_cuts(a.indptr.astype(np.int64) + b.indptr))
    sums = (_rows(a, *own) + _rows(b, *own) for own in rows)
    return stack_rows(
        ((np.diff(part.indptr), part.indices, part.data) for part in sums), a.shape[1]
    )


def _cuts(ptr: ndarray) -> ndarray:
    """The bounds of runs of rows that have few cells."""
    return np.unique(np.r_[0, np.flatnonzero(np.diff(ptr // _CELLS_AT_ONCE)) + 1, len(ptr) - 1])


def _rows(matrix: csr_array, start: int, stop: int) -> csr_array:
    ptr = matrix.indptr[start : stop + 1]
    own = slice(ptr[0], ptr[-1])
    parts = (matrix.data[own], matrix.indices[own], (ptr - ptr[0]).astype(np.int32))
    return csr_array(parts, (stop - start, matrix.shape[1]))


def totals(counts: csr_array) -> tuple[ndarray, ndarray]:
    """The row sums and the column sums. SciPy would add in float32, which stops at 2²⁴."""
    rows, columns = np.zeros(counts.shape[0]), np.zeros(counts.shape[1])
    for start, stop in itertools.pairwise(_cuts(counts.indptr)):
        part = _rows(counts, start, stop).astype(np.float64)
        rows[start:stop], columns = part.sum(axis=1), columns + part.sum(axis=0)
    return rows, columns


def positive_pmi(counts: csr_array, shift: float = 1.0, power: float = 1.0) -> csr_array:
    """max(0, PMI - ln shift), with the columns' frequencies raised to ``power``."""
    rows, columns = totals(counts)
    columns = columns**power
    with np.errstate(divide='ignore', invalid='ignore'):
        by_row, by_column = np.log(rows * shift), np.log(columns / columns.sum())
    matrix = counts.astype(np.float32, copy=True)
    np.log(matrix.data, out=matrix.data)
    matrix.data -= np.repeat(by_row.astype(np.float32), np.diff(matrix.indptr))
    matrix.data -= by_column.astype(np.float32)[matrix.indices]
    matrix.data[matrix.data < 1e-5] = 0  # Rounding must not turn independence into an edge.
    matrix.eliminate_zeros()
    return matrix


def weighed(counts: csr_array, min_weight: float, pmi: bool) -> csr_array:
    """Drops the light cells. Any PMI is that of all the counts."""
    matrix = positive_pmi(counts) if pmi else counts
    return matrix.multiply(counts >= min_weight).tocsr() if min_weight else matrix


def to_graph(counts: csr_array | Mapping[Any, csr_array], **attributes: Any) -> Data:
    """An edge for each cell, from its row to its column. A mapping's keys become ``edge_attr``."""
    matrices = list(counts.values()) if isinstance(counts, Mapping) else [counts]
    size, cells = matrices[0].shape[0], [matrix.nnz for matrix in matrices]
    is_huge = sum(cells) > SMALL and sum(cells) * _BYTES_PER_CELL > available_memory() / 4
    allocate: Any = on_disk if is_huge else np.empty
    edge_index, weight = allocate((2, sum(cells)), np.int64), allocate((sum(cells),), np.float32)
    end = 0
    for matrix in matrices:
        for start, stop in itertools.pairwise(_cuts(matrix.indptr)):
            part = _rows(matrix, start, stop)
            own, end = slice(end, end + part.nnz), end + part.nnz
            edge_index[0, own] = np.repeat(np.arange(start, stop), np.diff(part.indptr))
            edge_index[1, own], weight[own] = part.indices, part.data
    data = named_data(
        edge_index=torch.from_numpy(edge_index),
        edge_weight=torch.from_numpy(weight),
        num_nodes=size,
    )
    if isinstance(counts, Mapping):
        data.edge_attr = torch.from_numpy(np.repeat(list(counts), cells, axis=0))
    return data.update(attributes)
