"""Adjacency lists in compressed sparse row (CSR) form."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import interpreted_up_to, jit
from pyg_csc._numba.simd import prefetch

_BLOCK = 256


class AdjacencyLists(NamedTuple):
    """Node v has the neighbours ``neighbor[ptr[v] : ptr[v + 1]]``."""

    ptr: ndarray
    neighbor: ndarray
    value: ndarray  # A weight, label or id beside each neighbour; or empty.


@interpreted_up_to(200_000)
@jit
def count_ends(row: ndarray, end: ndarray) -> None:
    """Sets ``end``, which starts as zeros, to where each row ends."""
    for r in row:
        end[uint64(r)] += 1
    for r in range(1, len(end)):
        end[r] += end[r - 1]


@interpreted_up_to(100_000)
@jit
def fill(
    row: ndarray, column: ndarray, label: ndarray, end: ndarray, out: ndarray, out_label: ndarray
) -> None:
    """Puts the edges, in their order, before each row's ``end``, which moves to the first."""
    # Finding some places and then filling them lets their cache misses overlap.
    place = np.empty(_BLOCK, np.uint64)
    for stop in range(len(row), 0, -_BLOCK):
        size = min(stop, _BLOCK)
        for i in range(size):
            r = uint64(row[uint64(stop - 1 - i)])
            end[r] = place[i] = end[r] - 1
            prefetch(out, place[i])
        for i in range(size):
            out[place[i]] = column[uint64(stop - 1 - i)]
        for i in range(size if len(label) else 0):
            out_label[place[i]] = label[uint64(stop - 1 - i)]


@jit
def share_rows(end: ndarray) -> None:
    """Turns the row ends of two halves of the edges into their ends within the joint rows."""
    before = 0
    for r in range(end.shape[1]):
        first, second = end[0, r], end[1, r]
        end[0, r], end[1, r], before = first + before, first + second, second


@interpreted_up_to(200_000)
@jit
def same_ids(a: ndarray, b: ndarray) -> bool:
    """Whether two arrays of one length are equal. NumPy is slow where their types differ."""
    difference = 0
    for i in range(len(a)):
        difference |= a[i] ^ b[i]
    return difference == 0


@interpreted_up_to(100_000)
@jit
def is_mirrored(source: ndarray, target: ndarray, ptr: ndarray, node: ndarray) -> bool:
    """Whether each edge's reverse is listed in one of the usual ways, which take one pass to see.

    Those are the reverses after all edges, or each after its own; or all sorted, so that the rows
    by target, ``ptr`` and ``node``, repeat the list.
    """
    half = len(source) // 2
    for step, gap in ((1, half), (2, 1)):
        i = 0
        while i < step * half and source[i] == target[i + gap] and target[i] == source[i + gap]:
            i += step
        if i == step * half and len(source) % 2 == 0:
            return True
    for i in range(len(source)):
        v = uint64(source[i])
        if node[i] != target[i] or i < ptr[v] or i >= ptr[v + uint64(1)]:
            return False
    return True


@interpreted_up_to(100_000)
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


@interpreted_up_to(30_000)
@jit
def signatures(
    label: ndarray, ptr: ndarray, node: ndarray, values: ndarray, start: int, stop: int
) -> None:
    """For the nodes ``start:stop``, from ``values[ptr[v] + v]`` on: a node's label, and then those
    of its row, sorted so that they stand for their multiset.
    """
    differences = 0
    for v in range(uint64(start), uint64(stop)):
        values[ptr[v] + v] = label[v]
        for edge in range(uint64(ptr[v]), uint64(ptr[v + uint64(1)])):
            values[edge + v + uint64(1)] = own = label[node[edge]]
            differences |= own ^ label[0]
    for v in range(uint64(start), uint64(stop if differences else start)):
        first, last = uint64(ptr[v] + v) + uint64(1), uint64(ptr[v + uint64(1)] + v) + uint64(1)
        if last - first > 32:
            values[first:last].sort()
            continue
        j = first
        while j + uint64(2) <= last:  # Insertion of two at a time, with no branch on the values.
            low, high = min(values[j], values[j + uint64(1)]), max(values[j], values[j + uint64(1)])
            for k in range(first, j):
                middle, values[k] = max(values[k], low), min(values[k], low)
                low, high = min(middle, high), max(middle, high)
            values[j], values[j + uint64(1)], j = low, high, j + uint64(2)
        if j < last:
            rising = values[j]
            for k in range(first, j):
                values[k], rising = min(values[k], rising), max(values[k], rising)
            values[j] = rising
