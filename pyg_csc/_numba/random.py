"""Random numbers without state: the n-th number of a seed is a hash of the two (SplitMix64)."""

from typing import Any

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import inline, interpreted_up_to, jit


@inline
def bits(seed: Any, n: Any) -> Any:
    """64 random bits, which may in turn serve as a seed."""
    z = uint64(seed) + (uint64(n) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@inline
def fold(code: Any, value: Any) -> Any:
    """Adds an integer to the running hash of a sequence, cheaply. :func:`bits` finishes it."""
    return (code + (code >> uint64(29)) + uint64(value) + uint64(1)) * uint64(0x9E3779B97F4A7C15)


@inline
def uniform(seed: Any, n: Any) -> Any:
    """A float in [0, 1)."""
    return np.int64(bits(seed, n) >> uint64(11)) * 2.0**-53


@inline
def below(seed: Any, n: Any, limit: Any) -> Any:
    """An integer in [0, limit)."""
    return np.int64(uniform(seed, n) * limit)


@inline
def bisect(values: ndarray, start: int, stop: int, value: float) -> int:
    """The first position in ``start:stop`` that holds more than ``value``, or else the last."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (values[start + half - 1] <= value)
        size -= half
    return start


@interpreted_up_to(2_000, lambda size, start, stop, seed: stop - start)
@jit
def permutation_slice(size: int, start: int, stop: int, seed: int) -> ndarray:
    """Entries ``start:stop`` of a random permutation of ``size`` that is never stored.

    A Feistel network permutes the next power of four, and is applied until it lands in range.
    """
    half = 1
    while 1 << 2 * half < size:
        half += 1
    mask = (1 << half) - 1
    out = np.empty(stop - start, np.int64)
    for i in range(start, stop):
        value: Any = i
        while True:
            left, right = value >> half, value & mask
            for step in range(6):
                left, right = right, left ^ (np.int64(bits(bits(seed, step), right)) & mask)
            value = left << half | right
            if value < size:
                break
        out[i - start] = value
    return out


@jit
def draw_below(size: int, amount: int, seed: int) -> ndarray:
    out = np.empty(amount, np.int32)
    for i in range(amount):
        out[i] = uniform(seed, i) * size
    return out
