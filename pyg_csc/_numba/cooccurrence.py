"""Counts of ids near each other, a row at a time: no hash table, and the rows come out sorted."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray, uint32, uint64

from pyg_csc._numba.jit import inline, jit
from pyg_csc._numba.simd import prefetch

_AHEAD = 8


@jit
def index_places(
    ids: ndarray, offsets: ndarray, size: int, first: int, last: int
) -> tuple[ndarray, ndarray, ndarray]:
    """Returns ``text``, the ids with -1 around each line; and where in it each id stands.

    Id u is at ``place[ptr[u] : ptr[u + 1]]``. ``offsets`` start at 0. Only the places
    ``first:last`` of ``ids`` are listed: the others are there to be seen from those.
    """
    ptr = np.zeros(size + 2, np.int64)
    for u in ids[first:last]:
        ptr[u + 2] += 1
    ptr = np.cumsum(ptr)
    text = np.full(len(ids) + len(offsets), -1, np.int32)
    place = np.empty(last - first, np.uint32)
    for line in range(len(offsets) - 1):
        for i in range(offsets[line], offsets[line + 1]):
            text[i + line + 1] = ids[i]
            if first <= i < last:
                place[ptr[ids[i] + 1]] = i + line + 1
                ptr[ids[i] + 1] += 1
    return text, ptr[:-1], place


@jit
def count_rows(
    text: ndarray, ptr: ndarray, place: ndarray, weight: ndarray, start: int, stop: int
) -> tuple[ndarray, ndarray, ndarray]:
    """The rows ``start:stop``: their lengths, columns and values.

    An id at distance d on either side adds ``weight[d - 1]``, which is above 0.
    """
    size, room = len(ptr) - 1, 0
    for u in range(start, stop):
        room += min(size, 2 * len(weight) * (ptr[u + 1] - ptr[u]))
    column, value = np.empty(room + 1, np.int32), np.empty(room, np.float32)
    length = np.empty(stop - start, np.int64)
    total, marks = np.zeros(size), np.zeros(size // 64 + 1, np.uint64)
    end = 0
    for u in range(start, stop):
        first = end
        for i in range(ptr[u], ptr[u + 1]):
            prefetch(text, place[min(i + _AHEAD, len(place) - 1)])
            for side in (-1, 1):
                for d in range(len(weight)):
                    v = text[uint64(place[i] + side * (d + 1))]
                    if v < 0:
                        break
                    column[end] = v
                    end += total[uint32(v)] == 0
                    total[uint32(v)] += weight[d]
        if 32 * (end - first) < len(marks):
            column[first:end].sort()
        else:
            _sort_distinct(column, first, end, marks)
        for j in range(first, end):
            value[j], total[column[j]] = total[column[j]], 0
        length[u - start] = end - first
    return length, column[:end].copy(), value[:end].copy()


@inline
def _sort_distinct(values: ndarray, start: int, stop: int, marks: ndarray) -> None:
    """Sets a bit for each value, and reads the bits back in order."""
    for j in range(start, stop):
        marks[values[j] >> 6] |= uint64(1) << uint64(values[j] & 63)
    for word in range(len(marks)):
        while marks[word]:
            values[start] = 64 * word + np.int64(trailing_zeros(marks[word]))
            marks[word] &= marks[word] - uint64(1)
            start += 1
