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
COMMON, PATHS, WALKS, AMONG_COMMON, TRIANGLES, WEDGES, DEGREES, REVERSE = 0, 1, 2, 3, 4, 6, 10, 14
NUM_ROWS = 15
_FEW = 4  # A word with more bits than this is tallied by its 16 groups of four bits.
_ONE = np.uint64(1)


@jit_in_place
def count_links(
    ptr: ndarray,
    neighbor: ndarray,
    direction: ndarray,
    weight: ndarray,
    unit: float,
    links: ndarray,
    level: ndarray,
    sides: ndarray,
    nodes: ndarray,
    tally: ndarray,
    sums: ndarray,
) -> None:
    """Adds to ``sums``, [links, rows, 2], for at most 64 links.

    Args:
        ptr, neighbor, direction: The simple undirected graph, and which way each edge leads.
        weight: For each node, 1 / degree, 1 / log(degree), and 1 / sqrt(degree).
        unit: What those are multiples of.
        links: Of shape [links, 2].
        level: Zeros, [hops + 1, nodes, 2], as they are again at the end. For each of the two ends,
            the links for which a node is at each distance, and lastly at any of them.
        sides: Likewise, [nodes, 4]: the links whose ends have an edge to the node, and from it.
        nodes: Room for three lists, each of all nodes and one more.
        tally: Zeros, [rows, 256, 2], likewise.
    """
    hops = len(level) - 1
    seen, first, rest = level[hops], level[0], (hops + 1) ** 2 - 1
    found, front, after = nodes[0], nodes[1], nodes[2]
    num_found = size = 0
    for link in range(len(links)):
        for end in range(2):
            u = links[link, end]
            if not seen[u, 0] | seen[u, 1]:
                found[num_found], num_found = u, num_found + 1
            seen[u, end] |= _ONE << np.uint64(link)
    for u in found[:num_found]:
        for edge in range(ptr[u], ptr[u + 1]):
            y = neighbor[edge]
            if not first[y, 0] | first[y, 1]:
                front[size], size = y, size + 1
            for end in range(2):
                first[y, end] |= seen[u, end]
                sides[y, 2 * end] |= seen[u, end] * np.uint64(direction[edge] & OUT)
                sides[y, 2 * end + 1] |= seen[u, end] * np.uint64(direction[edge] >> 1)
    # A shortest path from an end could use the link only as its first edge.
    for link in range(len(links)):
        bit = _ONE << np.uint64(link)
        sums[link, rest + REVERSE, 0] = sides[links[link, 1], 1] & bit != 0
        for end in range(2):
            v = links[link, 1 - end]
            first[v, end] &= ~bit
            sides[v, 2 * end] &= ~bit
            sides[v, 2 * end + 1] &= ~bit

    for x in front[:size]:
        _count_near(x, ptr, neighbor, weight, unit, first, sides, tally, sums, rest)
    for hop in range(hops):
        here, there, num_edges = level[hop], level[hop + 1], 0
        for x in front[:size]:
            if not seen[x, 0] | seen[x, 1]:
                found[num_found], num_found = x, num_found + 1
            a, b = here[x, 0] & ~seen[x, 0], here[x, 1] & ~seen[x, 1]
            here[x, 0], here[x, 1], seen[x, 0], seen[x, 1] = a, b, seen[x, 0] | a, seen[x, 1] | b
            num_edges += ptr[x + 1] - ptr[x]
        if hop + 1 < hops:
            size = _spread(
                ptr, neighbor, front[:size], here, there, after, 4 * num_edges > len(seen)
            )
            front, after = after, front

    is_most = 8 * num_found > len(seen)
    for place in range(len(seen) if is_most else num_found):
        x = place if is_most else found[place]
        if seen[x, 0] | seen[x, 1]:
            _count_distances(x, level, weight[x, 0], tally, sums)
    for row in range(len(tally)):
        for entry in range(256):
            if tally[row, entry, 0]:
                word = np.uint64(entry & 15) << np.uint64(entry >> 4 << 2)
                _add_to_each(sums, row, word, tally[row, entry, 0], tally[row, entry, 1])
                tally[row, entry, 0] = tally[row, entry, 1] = 0


@inline
def _spread(
    ptr: ndarray,
    neighbor: ndarray,
    front: ndarray,
    here: ndarray,
    there: ndarray,
    reached: ndarray,
    reaches_most: bool,
) -> int:
    """Passes the words on to the neighbours, and lists those; if they are many, by a scan."""
    size = 0
    for x in front:
        a, b = here[x, 0], here[x, 1]
        for edge in range(ptr[x], ptr[x + 1] if a | b else 0):
            y = np.uint32(neighbor[np.uint64(edge)])
            if not reaches_most:
                reached[size] = y
                size += (there[y, 0] | there[y, 1]) == 0
            there[y, 0] |= a
            there[y, 1] |= b
    for node in range(len(there) * reaches_most):
        reached[size] = node
        size += (there[node, 0] | there[node, 1]) != 0
    return size


@inline
def _count_near(
    x: int,
    ptr: ndarray,
    neighbor: ndarray,
    weight: ndarray,
    unit: float,
    first: ndarray,
    sides: ndarray,
    tally: ndarray,
    sums: ndarray,
    rest: int,
) -> None:
    """What a neighbour of an end takes part in, with its edges to other such neighbours."""
    a, b = first[x, 0], first[x, 1]
    _add(sums, tally, rest + COMMON, a & b, weight[x, 1])
    for i in range(4):
        _add(sums, tally, rest + WEDGES + i, sides[x, i >> 1] & sides[x, 2 + (i & 1)], 0)
    for i in range(4):
        _add(sums, tally, rest + DEGREES + i, sides[x, i], 0)
        sides[x, i] = 0
    for y in neighbor[ptr[x] : ptr[x + 1]]:
        c, d = first[y, 0], first[y, 1]
        if (a | b) & (c | d):
            share = np.int64(np.float64(weight[x, 2]) * weight[y, 2] * unit)
            _add(sums, tally, rest + PATHS, a & d, share)
            _add(
                sums,
                tally,
                rest + WALKS,
                a & d,
                np.int64(np.float64(weight[x, 0]) * weight[y, 0] * unit),
            )
            if x < y:
                _add(sums, tally, rest + AMONG_COMMON, a & b & c & d, share)
                _add(sums, tally, rest + TRIANGLES, a & c, share)
                _add(sums, tally, rest + TRIANGLES + 1, b & d, share)


@inline
def _count_distances(x: int, level: ndarray, weight: int, tally: ndarray, sums: ndarray) -> None:
    """Counts a node for each link, and clears it."""
    far = len(level) - 1
    level[far, x, 0], level[far, x, 1] = ~level[far, x, 0], ~level[far, x, 1]
    for i in range(far + 1):
        a = level[i, x, 0]
        for j in range((far + (i < far)) * (a != 0)):
            word, row = a & level[j, x, 1], i * (far + 1) + j
            _add(sums, tally, row, word, weight)
    for i in range(far + 1):
        level[i, x, 0] = level[i, x, 1] = 0


@inline
def _add(sums: ndarray, tally: ndarray, row: int, word: Any, weight: Any) -> None:
    """Counts one thing for the links of the word."""
    if not word:
        return
    rest = word
    for _ in range(_FEW):
        rest &= rest - _ONE
    if not rest:
        _add_to_each(sums, row, word, 1, weight)
        return
    own = tally[np.uint64(row)]
    for group in range(16):
        entry = np.uint64(16 * group) + (word >> np.uint64(4 * group) & np.uint64(15))
        own[entry, 0] += 1
        own[entry, 1] += weight


@inline
def _add_to_each(sums: ndarray, row: int, word: Any, count: int, weight: int) -> None:
    while word:
        link = trailing_zeros(word)
        sums[link, row, 0] += count
        sums[link, row, 1] += weight
        word &= word - _ONE
