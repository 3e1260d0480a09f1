"""Counts of the ids that share a window or a line."""

import itertools

import numpy as np
import scipy.sparse
from numpy import ndarray
from scipy.sparse import csr_array

from pyg_csc._cooccurrence.matrices import add_up, check_cells, stack_rows, sum_pairs
from pyg_csc._numba.cooccurrence import count_rows, index_places
from pyg_csc._utils.resources import map_in_threads

_TOKENS_AT_ONCE = 1 << 25  # Their index takes 8 bytes each.
_STEPS_AT_ONCE = 1 << 20
_PARTS_AT_ONCE = 32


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
    starts = range(0, len(ids), _TOKENS_AT_ONCE)
    return add_up(_count_slice(ids, offsets, size, weight, start) for start in starts)


def _count_slice(
    ids: ndarray, offsets: ndarray, size: int, weight: ndarray, start: int
) -> csr_array:
    """What the tokens of one slice see, past its ends too."""
    stop = min(start + _TOKENS_AT_ONCE, len(ids))
    low, high = max(start - len(weight), 0), min(stop + len(weight), len(ids))
    inner = offsets[np.searchsorted(offsets, low, side='right') : np.searchsorted(offsets, high)]
    text, ptr, place = index_places(
        ids[low:high], np.r_[low, inner, high] - low, size, start - low, stop - low
    )
    cuts = np.unique(
        np.r_[0, np.flatnonzero(np.diff(ptr * len(weight) // _STEPS_AT_ONCE)) + 1, size]
    )
    rows = list(itertools.pairwise(cuts))
    groups = (rows[i : i + _PARTS_AT_ONCE] for i in range(0, len(rows), _PARTS_AT_ONCE))

    def count(own: tuple[int, int]) -> tuple[ndarray, ndarray, ndarray]:
        return count_rows(text, ptr, place, weight, *own)

    return stack_rows(
        (part for group in groups for part in map_in_threads(count, group, len(rows) > 1)), size
    )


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


def sliding_pmi(ids: ndarray, offsets: ndarray, size: int, width: int) -> csr_array:
    """The positive PMI of two distinct ids, by the windows of ``width`` places that hold them.

    A window slides along each line. A shorter line is one window, and an empty one is none.
    """
    length = np.diff(offsets)
    amount = np.where(length > 0, np.maximum(length - width + 1, 1), 0)
    first, step = np.r_[0, amount.cumsum()], max(_STEPS_AT_ONCE // width, 1)

    def count(start: int) -> csr_array:
        window = np.arange(start, min(start + step, first[-1]))
        line = first.searchsorted(window, 'right') - 1
        begin, own = offsets[line] + window - first[line], np.minimum(length[line], width)
        ptr = np.r_[0, own.cumsum()]
        tokens = ids[np.repeat(begin - ptr[:-1], own) + np.arange(ptr[-1])]
        holds = csr_array((np.ones(len(tokens), np.float32), tokens, ptr), (len(window), size))
        holds.sum_duplicates()
        holds.data[:] = 1
        return holds.T.tocsr() @ holds

    starts = range(0, first[-1], step)
    groups = (starts[i : i + 8] for i in range(0, len(starts), 8))
    matrix = add_up(part for group in groups for part in map_in_threads(count, group))
    alone = matrix.diagonal().astype(float)
    row = np.repeat(np.arange(size), np.diff(matrix.indptr))
    pmi = np.log(matrix.data * float(first[-1]) / (alone[row] * alone[matrix.indices]))
    matrix.data = np.where((pmi > 1e-9) & (row != matrix.indices), pmi, 0).astype(np.float32)
    matrix.eliminate_zeros()
    return matrix
