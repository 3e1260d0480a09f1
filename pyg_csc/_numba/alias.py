"""Walker's alias method: draws from a fixed distribution in constant time."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import interpreted_up_to, jit
from pyg_csc._numba.random import uniform


@interpreted_up_to(100_000)
@jit
def build(probability: ndarray) -> tuple[ndarray, ndarray]:
    """Returns ``keep`` and ``alias``: slot i gives i with chance ``keep[i]``, else ``alias[i]``."""
    size = len(probability)
    keep = probability * size
    alias = np.full(size, np.argmax(probability), np.int32)
    # Two stacks: the slots below 1 from the left, and the others from the right.
    waiting = np.empty(size, np.int32)
    small, large = 0, size
    for slot in range(size):
        if keep[slot] < 1:
            waiting[small], small = slot, small + 1
        else:
            waiting[large - 1], large = slot, large - 1
    while small > 0 and large < size:
        poor, rich = waiting[small - 1], waiting[large]
        alias[poor] = rich
        keep[rich] -= 1 - keep[poor]
        if keep[rich] < 1:  # It takes the place of the slot that it has filled.
            waiting[small - 1], large = rich, large + 1
        else:
            small -= 1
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


@jit
def draw_within(
    keep: ndarray, alias: ndarray, order: ndarray, spans: ndarray, amount: int, seed: int
) -> ndarray:
    """A row for each span ``first, size``, from the slots ``order[first : first + size]``."""
    out = np.empty((len(spans), amount), np.int32)
    for i in range(len(spans)):
        for k in range(amount):
            point = uniform(seed, i * amount + k) * spans[i, 1]
            slot = order[spans[i, 0] + int(point)]
            out[i, k] = alias[slot] + (slot - alias[slot]) * (point - int(point) < keep[slot])
    return out
