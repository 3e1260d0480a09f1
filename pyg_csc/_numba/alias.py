"""Walker's alias method: draws from a fixed distribution in constant time."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import jit
from pyg_csc._numba.random import uniform


@jit
def build(probability: ndarray) -> tuple[ndarray, ndarray]:
    """Returns ``keep`` and ``alias``: slot i gives i with chance ``keep[i]``, else ``alias[i]``."""
    size = len(probability)
    keep = probability * size
    alias = np.full(size, np.argmax(probability), np.int32)
    small = list(np.flatnonzero(keep < 1))
    large = list(np.flatnonzero(keep >= 1))
    while small and large:
        poor, rich = small.pop(), large[-1]
        alias[poor] = rich
        keep[rich] -= 1 - keep[poor]
        if keep[rich] < 1:
            small.append(large.pop())
    return keep.astype(np.float32), alias


@jit
def draw(keep: ndarray, alias: ndarray, amount: int, seed: int) -> ndarray:
    out = np.empty(amount, np.int32)
    for i in range(amount):
        point = uniform(seed, i) * len(keep)
        slot = int(point)
        other = alias[slot]
        out[i] = other + (slot - other) * (point - slot < keep[slot])  # No branch to mispredict.
    return out
