"""Rounds of the folklore Weisfeiler-Leman tests, on 64-bit hashes of the colours of tuples.

k-FWL gives a tuple the multiset, over nodes w, of the colours of its k copies with one node
replaced by w. Two facts make that cheap. A tuple's colour decides that of its permutations, so w
may always stand last, where it runs along a row. And with a random number for each colour and
place, the multiset is summed up by Σ_w Π_place number: a product of two or three rows.
"""

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import jit
from pyg_csc._numba.random import bits

TILE = 8  # Tuples are done in squares or cubes of this side, whose rows stay in the cache.


@jit
def pair_colors(
    color: ndarray, source: ndarray, target: ndarray, label: ndarray, out: ndarray
) -> None:
    """Hashes each pair's labels, whether it is one node twice, and its arcs in either direction."""
    out[:] = 0
    for arc in range(len(source)):
        out[source[arc], target[arc]] += bits(1, label[arc])
        out[target[arc], source[arc]] += bits(2, label[arc])
    for u in range(len(color)):
        for v in range(len(color)):
            out[u, v] = bits(bits(bits(out[u, v], u == v), color[u]), color[v])


@jit
def triple_colors(pair: ndarray, out: ndarray) -> None:
    for u in range(len(pair)):
        for v in range(len(pair)):
            for x in range(len(pair)):
                out[u, v, x] = bits(bits(bits(pair[u, v], 0), pair[u, x]), pair[v, x])


@jit
def randomize(color: ndarray, seed: int, out: ndarray) -> None:
    """A random number for each colour of a flat array."""
    key = bits(seed, 0)
    for i in range(len(color)):
        out[i] = bits(color[i] ^ key, 0)


@jit
def refine_pairs(color: ndarray, number: ndarray, start: int, stop: int) -> None:
    """Updates the pairs whose first node is in ``start:stop``, from ``number[place]``."""
    n = len(color)
    for corner in range(0, n, TILE):
        for u in range(start, stop):
            for v in range(corner, min(corner + TILE, n)):
                total = uint64(0)
                for w in range(n):
                    total += number[0, v, w] * number[1, u, w]
                color[u, v] = bits(bits(color[u, v], 0), total)


@jit
def refine_sorted_triples(
    color: ndarray, number: ndarray, rank: ndarray, start: int, stop: int
) -> None:
    """Updates the triples whose ranks do not fall, and whose first node is ``start:stop`` by rank.

    A node's rank follows from its colour. If all differ, that is a sixth of the triples.
    """
    n, order = len(color), np.argsort(rank)
    first = np.searchsorted(rank[order], rank[order])  # Where in order each rank begins.
    for v_corner in range(first[start], n, TILE):
        for x_corner in range(first[v_corner], n, TILE):
            for u in order[start:stop]:
                for v in order[v_corner : v_corner + TILE]:
                    for x in order[x_corner : x_corner + TILE]:
                        if rank[u] <= rank[v] <= rank[x]:
                            total = uint64(0)
                            for w in range(n):
                                total += (
                                    number[0, v, x, w] * number[1, u, x, w] * number[2, u, v, w]
                                )
                            color[u, v, x] = bits(bits(color[u, v, x], 0), total)


@jit
def refine_other_triples(color: ndarray, rank: ndarray, start: int, stop: int) -> None:
    """Gives each other triple the new colour of its sorted permutation, joined with its own."""
    for u in range(start, stop):
        for v in range(len(color)):
            low, high = (u, v) if rank[u] <= rank[v] else (v, u)
            for x in range(len(color)):
                if rank[x] < rank[low]:
                    new = color[x, low, high]
                elif rank[x] < rank[high]:
                    new = color[low, x, high]
                elif low != u:
                    new = color[low, high, x]
                else:
                    continue
                color[u, v, x] = bits(bits(color[u, v, x], 1), new)
