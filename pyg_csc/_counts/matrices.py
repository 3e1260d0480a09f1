"""What is done with a matrix of counts, wherever they came from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch_geometric.data import Data

from pyg_csc._resources import check_memory

_BYTES_A_CELL = 28  # In the matrix, and then in an edge_index.


def check_cells(cells: int, remedy: str) -> None:
    check_memory(cells * _BYTES_A_CELL, f'a graph of up to {cells:,} arcs', remedy)


def sum_pairs(source: ndarray, target: ndarray, size: int) -> csr_array:
    """How often each pair occurs."""
    return csr_array((np.ones(len(source)), (source, target)), (size, size)).astype(np.float32)


def stack_rows(parts: Sequence[tuple[ndarray, ndarray, ndarray]], size: int) -> csr_array:
    """Joins runs of rows, each as their lengths, columns and values."""
    length, column, value = (np.concatenate(each) for each in zip(*parts, strict=True))
    ptr = np.r_[0, length.cumsum()].astype(np.int32 if len(column) < 2**31 else np.int64)
    return csr_array((value, column, ptr), (len(length), size))


def positive_pmi(counts: csr_array, shift: float = 1.0, power: float = 1.0) -> csr_array:
    """max(0, PMI - ln shift), with the columns' frequencies raised to ``power``."""
    rows, columns = (counts.sum(axis=axis, dtype=np.float64) for axis in (1, 0))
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
    """An arc for each cell, from its row to its column. A mapping's keys become ``edge_attr``."""
    matrices = list(counts.values()) if isinstance(counts, Mapping) else [counts]
    size, cells = matrices[0].shape[0], [matrix.nnz for matrix in matrices]
    edge_index, start = np.empty((2, sum(cells)), np.int64), 0
    for matrix in matrices:
        own = edge_index[:, start : start + matrix.nnz]
        own[0] = np.repeat(np.arange(size, dtype=np.int32), np.diff(matrix.indptr))
        own[1], start = matrix.indices, start + matrix.nnz
    weight = np.concatenate([matrix.data for matrix in matrices], dtype=np.float32)
    data = Data(
        edge_index=torch.from_numpy(edge_index),
        edge_weight=torch.from_numpy(weight),
        num_nodes=size,
    )
    if isinstance(counts, Mapping):
        data.edge_attr = torch.from_numpy(np.repeat(list(counts), cells, axis=0))
    return data.update(attributes)
