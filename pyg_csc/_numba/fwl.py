"""Rounds of the folklore Weisfeiler-Leman tests, on 64-bit hashes of the colours of tuples.

k-FWL gives a tuple the multiset, over nodes w, of the colours of its k copies with one node
replaced by w. Two facts make that cheap. A tuple's colour decides that of its permutations, so w
may always stand last, where it runs along a row. And with a random number for each colour and
place, the multiset is summed up by Σ_w Π_place number: a product of two or three rows.
The sum is taken twice in 32 bits, which CPUs multiply many at a time, and not once in 64.
"""

from numpy import ndarray, uint32, uint64

from pyg_csc._numba.jit import inline, jit_in_place
from pyg_csc._numba.random import bits

TILE = 16  # Tuples are done in squares or cubes of this side, whose rows stay in the cache.


@jit_in_place
def pair_colors(
    color: ndarray, source: ndarray, target: ndarray, label: ndarray, out: ndarray
) -> None:
    """Hashes each pair's labels, whether it is one node twice, and its edges in each direction."""
    out.fill(0)
    for edge in range(len(source)):
        out[source[edge], target[edge]] += bits(1, label[edge])
        out[target[edge], source[edge]] += bits(2, label[edge])
    for u in range(len(color)):
        for v in range(len(color)):
            out[u, v] = bits(bits(bits(out[u, v], u == v), color[u]), color[v])


@jit_in_place
def triple_colors(pair: ndarray, out: ndarray) -> None:
    for u in range(len(pair)):
        for v in range(len(pair)):
            for x in range(len(pair)):
                out[u, v, x] = bits(bits(bits(pair[u, v], 0), pair[u, x]), pair[v, x])


@jit_in_place
def randomize(color: ndarray, seed: int, out: ndarray) -> None:
    """Two random numbers for each colour: ``[rows, n]`` fills ``[rows, 2, :n]``."""
    key = bits(seed, 0)
    for row in range(len(color)):
        colors, low, high = color[row], out[row, 0], out[row, 1]
        for w in range(len(colors)):
            both = bits(colors[w] ^ key, 0)
            low[w], high[w] = uint32(both), uint32(both >> uint64(32))


@jit_in_place
def refine_pairs(color: ndarray, number: ndarray, start: int, stop: int) -> None:
    """Updates the pairs whose first node is in ``start:stop``, from ``number[place]``."""
    n = len(color)
    for corner in range(0, n, TILE):
        for u in range(start, stop):
            for v in range(corner, min(corner + TILE, n)):
                low = high = uint32(0)
                for w in range(number.shape[-1]):
                    low = uint32(low + number[0, v, 0, w] * number[1, u, 0, w])
                    high = uint32(high + number[0, v, 1, w] * number[1, u, 1, w])
                color[u, v] = _updated(color[u, v], low, high)


@jit_in_place
def refine_triples(color: ndarray, number: ndarray, start: int, stop: int) -> None:
    """Updates the triples whose first node is in ``start:stop``, from ``number[place]``."""
    n = len(color)
    for v_corner in range(0, n, TILE):
        for x_corner in range(0, n, TILE):
            for u in range(start, stop):
                for v in range(v_corner, min(v_corner + TILE, n)):
                    for x in range(x_corner, min(x_corner + TILE, n)):
                        low, high = _sums(number[0, v, x], number[1, u, x], number[2, u, v])
                        color[u, v, x] = _updated(color[u, v, x], low, high)


@inline
def _sums(a: ndarray, b: ndarray, c: ndarray) -> tuple[uint32, uint32]:
    low = high = uint32(0)
    for w in range(a.shape[1]):
        low = uint32(low + a[0, w] * b[0, w] * c[0, w])
        high = uint32(high + a[1, w] * b[1, w] * c[1, w])
    return low, high


@inline
def _updated(color: uint64, low: uint32, high: uint32) -> uint64:
    return bits(bits(color, 0), uint64(high) << uint64(32) | uint64(low))
