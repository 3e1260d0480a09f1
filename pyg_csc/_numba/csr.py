"""Arcs as compressed rows."""

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import jit
from pyg_csc._numba.simd import prefetch

_BLOCK = 256


@jit
def compress(
    row: ndarray, column: ndarray, label: ndarray, ptr: ndarray, out: ndarray, out_label: ndarray
) -> None:
    """Sorts ``column`` and any ``label`` by ``row`` into the outputs. ``ptr`` starts as zeros."""
    for r in row:
        ptr[r] += 1
    for r in range(1, len(ptr)):
        ptr[r] += ptr[r - 1]
    # Finding some places and then filling them lets their cache misses overlap.
    place = np.empty(_BLOCK, np.uint32)
    for stop in range(len(row), 0, -_BLOCK):
        size = min(stop, _BLOCK)
        for i in range(size):
            r = uint64(row[uint64(stop - 1 - i)])
            ptr[r] = place[i] = ptr[r] - 1
            prefetch(out, place[i])
        for i in range(size):
            out[place[i]] = column[uint64(stop - 1 - i)]
        for i in range(size if len(label) else 0):
            out_label[place[i]] = label[uint64(stop - 1 - i)]


@jit
def same_rows(ptr: ndarray, a: ndarray, b: ndarray, start: int, stop: int) -> bool:
    """Whether ``a`` and ``b`` hold the same multiset in each of the rows ``start:stop``.

    A row with an entry more than 255 times counts as different.
    """
    surplus = np.zeros(len(ptr), np.uint8)  # Small enough to stay in the cache.
    for r in range(start, stop):
        for i in range(ptr[r], ptr[r + 1]):
            surplus[a[i]] += 1
        for i in range(ptr[r], ptr[r + 1]):
            if surplus[b[i]] == 0:
                return False
            surplus[b[i]] -= 1
    return True


@jit
def signatures(label: ndarray, source: ndarray, target: ndarray) -> tuple[ndarray, ndarray]:
    """Rows of each node's own label and then those of its in-neighbours; and their offsets."""
    ptr = np.ones(len(label) + 1, np.int64)
    ptr[-1] = 0
    for v in target:
        ptr[v] += 1
    for v in range(len(label)):
        ptr[v + 1] += ptr[v]
    values = np.empty(ptr[-1], np.int64)
    for arc in range(len(source)):
        ptr[target[arc]] -= 1
        values[ptr[target[arc]]] = label[source[arc]]
    for v in range(len(label)):
        ptr[v] -= 1
        values[ptr[v]] = label[v]
    return values, ptr
