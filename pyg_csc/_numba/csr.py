"""Arcs as compressed rows."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import jit


@jit
def compress(
    row: ndarray, column: ndarray, label: ndarray, ptr: ndarray, out: ndarray, out_label: ndarray
) -> None:
    """Sorts ``column`` and any ``label`` by ``row`` into the outputs. ``ptr`` starts as zeros."""
    for r in row:
        ptr[r] += 1
    for r in range(1, len(ptr)):
        ptr[r] += ptr[r - 1]
    for arc in range(len(row) - 1, -1, -1):
        place = ptr[row[arc]] - 1
        ptr[row[arc]] = place
        out[place] = column[arc]
        if len(label):
            out_label[place] = label[arc]


@jit
def same_rows(ptr: ndarray, a: ndarray, b: ndarray) -> bool:
    """Whether ``a`` and ``b`` hold the same multiset in every row."""
    surplus = np.zeros(len(ptr), np.int32)
    for r in range(len(ptr) - 1):
        for i in range(ptr[r], ptr[r + 1]):
            surplus[a[i]] += 1
        for i in range(ptr[r], ptr[r + 1]):
            surplus[b[i]] -= 1
            if surplus[b[i]] < 0:
                return False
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
