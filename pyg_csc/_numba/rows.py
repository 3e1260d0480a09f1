"""Numbers the distinct rows of a matrix."""

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import inline, interpreted_up_to, jit
from pyg_csc._numba.random import bits, fold


@interpreted_up_to(50_000)
@jit
def number_rows(matrix: ndarray) -> ndarray:
    """An id for each row of integers, in order of first appearance. Rows are compared in full."""
    mask = 1
    while mask < 2 * len(matrix):
        mask = 2 * mask + 1
    first = np.zeros(mask + 1, np.int32)  # 1 + the first row of its kind, or 0 where free.
    ids = np.empty(len(matrix), np.int64)
    count = 0
    for i in range(len(matrix)):
        code = uint64(0)
        for j in range(matrix.shape[1]):
            code = fold(code, matrix[i, j])
        slot = np.int64(bits(code, 0)) & mask
        while first[slot] and not _equal(matrix, i, first[slot] - 1):
            slot = (slot + 1) & mask
        if first[slot]:
            ids[i] = ids[first[slot] - 1]
        else:
            first[slot], ids[i], count = i + 1, count, count + 1
    return ids


@inline
def _equal(matrix: ndarray, a: int, b: int) -> bool:
    differences = 0
    for j in range(matrix.shape[1]):
        differences += matrix[a, j] != matrix[b, j]
    return differences == 0
