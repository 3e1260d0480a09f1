"""Counts of the ids that share a window or a line."""

import itertools

import numpy as np
import scipy.sparse
from numpy import ndarray
from scipy.sparse import csr_array

from pyg_csc._counts.matrices import check_cells, stack_rows, sum_pairs
from pyg_csc._numba.cooccurrence import count_rows, index_places
from pyg_csc._resources import map_in_threads

_STEPS_AT_ONCE = 1 << 22


def count_windows(
    ids: ndarray, offsets: ndarray, size: int, window: int | None, by_distance: bool = False
) -> csr_array:
    """Cell (u, v) counts the ordered pairs of places, within a line, that hold u and v."""
    if len(ids) == 0:
        return csr_array((size, size), dtype=np.float32)
    longest = int(np.diff(offsets).max(initial=0))
    reach = max(min(longest - 1, window or longest), 1)
    if reach >= longest - 1 > 100 and not by_distance:
        return _count_lines(ids, offsets, size)
    weight = 1 / np.arange(1, reach + 1) if by_distance else np.ones(reach)
    text, ptr, place = index_places(ids, offsets, size)
    cuts = np.unique(np.r_[0, np.flatnonzero(np.diff(ptr * reach // _STEPS_AT_ONCE)) + 1, size])
    cells = []

    def count(rows: tuple[int, int]) -> tuple[ndarray, ndarray, ndarray]:
        part = count_rows(text, ptr, place, weight, *rows)
        cells.append(len(part[1]))
        check_cells(sum(cells), 'use a smaller window or a higher min_count')
        return part

    return stack_rows(map_in_threads(count, itertools.pairwise(cuts), len(cuts) > 2), size)


def count_offsets(
    ids: ndarray, offsets: ndarray, size: int, window: int | None
) -> dict[int, csr_array]:
    """For each distance d, how often v comes d places after u."""
    left = np.repeat(offsets[1:], np.diff(offsets)) - np.arange(len(ids)) - 1
    places, found = np.arange(len(ids)), {}
    for d in range(1, max(min(int(left.max(initial=0)), window or len(ids)), 1) + 1):
        places = places[left[places] >= d]
        found[d] = sum_pairs(ids[places], ids[places + d], size)
        check_cells(sum(m.nnz + size for m in found.values()), 'use a smaller window')
    return found


def _count_lines(ids: ndarray, offsets: ndarray, size: int) -> csr_array:
    """Whole lines as one sparse product, which does not grow with the square of their length."""
    lines = csr_array((np.ones(len(ids)), ids.copy(), offsets.copy()), (len(offsets) - 1, size))
    lines.sum_duplicates()
    partners = np.repeat(np.diff(lines.indptr), np.diff(lines.indptr))
    most = np.minimum(np.bincount(lines.indices, partners, size), size).sum()
    check_cells(int(most), 'use a window or a higher min_count')
    matrix = (lines.T @ lines - scipy.sparse.diags_array(lines.sum(axis=0))).tocsr()
    matrix.sort_indices()
    return matrix.astype(np.float32)
