"""Breadth-first searches from both ends of 64 links at once, with a bit of a word for each link.

A hub's edges are then followed once for all 64. Weights are integers, so that no sum depends on
the order of the nodes.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit_in_place

WIDTH = 64
OUT, IN = 1, 2  # The bits of an edge's direction.
# The rows of sums that follow those of the pairs of distances. Each is a count and a weight.
COMMON, PATHS, AMONG_COMMON, TRIANGLES, WEDGES, DEGREES, REVERSE, NUM_ROWS = (
    0,
    1,
    2,
    3,
    5,
    9,
    13,
    14,
)
_ONE = np.uint64(1)


@jit_in_place
def count_links(
    ptr: ndarray,
    neighbor: ndarray,
    direction: ndarray,
    weight: ndarray,
    links: ndarray,
    level: ndarray,
    sides: ndarray,
    nodes: ndarray,
    runs: ndarray,
    sums: ndarray,
) -> None:
    """Adds to ``sums``, [links, rows, 2], for at most 64 links.

    Args:
        ptr, neighbor, direction: The simple undirected graph, and which way each edge leads.
        weight: For each node, 1 / degree, 1 / log(degree), and half the bits of 1 / sqrt(degree).
        links: Of shape [links, 2].
        level: Zeros, [hops + 1, nodes, 2], as they are again at the end. For each of the two ends,
            the links for which a node is at each distance, and lastly at any of them.
        sides: Likewise, [nodes, 4]: the links whose ends have an edge to the node, and from it.
        nodes: Room for three lists, each of all nodes and one more.
        runs: Zeros, [rows, 3].
    """
    hops = len(level) - 1
    seen, first, rest = level[hops], level[0], (hops + 1) ** 2 - 1
    found, front, after = nodes[0], nodes[1], nodes[2]
    num_found = size = 0
    for link in range(len(links)):
        bit = _ONE << np.uint64(link)
        for end in range(2):
            u, v = links[link, end], links[link, 1 - end]
            if not seen[u, 0] | seen[u, 1]:
                found[num_found], num_found = u, num_found + 1
            seen[u, end] |= bit
            for edge in range(ptr[u], ptr[u + 1]):
                y = neighbor[edge]
                if y == v:  # No shortest path from u could use it later.
                    sums[link, rest + REVERSE, 0] |= end & direction[edge] & OUT
                    continue
                if not first[y, 0] | first[y, 1]:
                    front[size], size = y, size + 1
                first[y, end] |= bit
                sides[y, 2 * end] |= bit * np.uint64(direction[edge] & OUT)
                sides[y, 2 * end + 1] |= bit * np.uint64(direction[edge] >> 1)

    for x in front[:size]:
        _count_near(x, ptr, neighbor, weight, first, sides, sums, rest)
    for hop in range(hops):
        here, there, count = level[hop], level[hop + 1], 0
        for x in front[:size]:
            if not seen[x, 0] | seen[x, 1]:
                found[num_found], num_found = x, num_found + 1
            a, b = here[x, 0] & ~seen[x, 0], here[x, 1] & ~seen[x, 1]
            here[x, 0], here[x, 1], seen[x, 0], seen[x, 1] = a, b, seen[x, 0] | a, seen[x, 1] | b
            if hop + 1 < hops and a | b:
                for y in neighbor[ptr[x] : ptr[x + 1]]:
                    after[count] = y
                    count += (there[y, 0] | there[y, 1]) == 0
                    there[y, 0] |= a
                    there[y, 1] |= b
        front, after, size = after, front, count
        if 8 * size > len(seen):  # In order, so that the next hop reads memory in order.
            size = 0
            for y in range(len(seen)):
                front[size] = y
                size += (there[y, 0] | there[y, 1]) != 0

    is_most = 8 * num_found > len(seen)
    for place in range(len(seen) if is_most else num_found):
        x = place if is_most else found[place]
        if seen[x, 0] | seen[x, 1]:
            _count_distances(x, level, weight[x, 0], runs, sums)
    for row in range(rest):
        _add(sums, row, np.uint64(runs[row, 0]), runs[row, 1], runs[row, 2])
        runs[row, 0] = runs[row, 1] = runs[row, 2] = 0


@inline
def _count_near(
    x: int,
    ptr: ndarray,
    neighbor: ndarray,
    weight: ndarray,
    first: ndarray,
    sides: ndarray,
    sums: ndarray,
    rest: int,
) -> None:
    """What a neighbour of an end takes part in, with its edges to other such neighbours."""
    a, b = first[x, 0], first[x, 1]
    _add(sums, rest + COMMON, a & b, 1, weight[x, 1])
    for i in range(4):
        _add(sums, rest + WEDGES + i, sides[x, i >> 1] & sides[x, 2 + (i & 1)], 1, 0)
    for i in range(4):
        _add(sums, rest + DEGREES + i, sides[x, i], 1, 0)
        sides[x, i] = 0
    for y in neighbor[ptr[x] : ptr[x + 1]]:
        c, d = first[y, 0], first[y, 1]
        if (a | b) & (c | d):
            share = weight[x, 2] * weight[y, 2]
            _add(sums, rest + PATHS, a & d, 1, share)
            if x < y:
                _add(sums, rest + AMONG_COMMON, a & b & c & d, 1, share)
                _add(sums, rest + TRIANGLES, a & c, 1, share)
                _add(sums, rest + TRIANGLES + 1, b & d, 1, share)


@inline
def _count_distances(x: int, level: ndarray, weight: int, runs: ndarray, sums: ndarray) -> None:
    """Counts a node, and clears it. Nodes with the same word, as a hub's leaves, are added once."""
    far = len(level) - 1
    level[far, x, 0], level[far, x, 1] = ~level[far, x, 0], ~level[far, x, 1]
    for i in range(far + 1):
        a = level[i, x, 0]
        for j in range((far + (i < far)) * (a != 0)):
            word, row = a & level[j, x, 1], i * (far + 1) + j
            if word:
                if word != np.uint64(runs[row, 0]):
                    _add(sums, row, np.uint64(runs[row, 0]), runs[row, 1], runs[row, 2])
                    runs[row, 0], runs[row, 1], runs[row, 2] = np.int64(word), 0, 0
                runs[row, 1] += 1
                runs[row, 2] += weight
    for i in range(far + 1):
        level[i, x, 0] = level[i, x, 1] = 0


@inline
def _add(sums: ndarray, row: int, word: Any, count: int, weight: int) -> None:
    while word:
        link = trailing_zeros(word)
        sums[link, row, 0] += count
        sums[link, row, 1] += weight
        word &= word - _ONE
