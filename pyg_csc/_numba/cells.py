"""Cells of a matrix of counts: drawn in runs, and fitted by AdaGrad with one rate for each row.

The step is the twin of ``CountModel.forward``. Threads update the tables without locks.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit, jit_in_place
from pyg_csc._numba.random import bisect, uniform
from pyg_csc._numba.simd import dot, load, prefetch, store

RUN = 8  # Cells that are drawn together, so that their row is found and fetched once.
MAX_ETA = 40.0
_AHEAD = 12
_SEARCHES = 128  # Bisections that go on side by side.


class Objective(NamedTuple):
    closeness: float  # The factor of minus the squared distance, or 0 for a dot product.
    heavy_tail: bool  # Whether it is the factor of minus log(1 + the squared distance).
    cap: float  # GloVe's, or 0 for a likelihood.
    power: float
    theta: float  # Infinite for Poisson's.


class Side(NamedTuple):
    """What belongs to the rows, or to the columns."""

    table: ndarray
    bias: ndarray
    squares: ndarray  # The sums of squared gradients: of the table's row, and of the bias.
    num_frozen: int  # The number of frozen leading rows.


@jit
def draw(
    matrix: Any, runs: ndarray, zeros: Any, amount: int, skip_diagonal: bool, seed: int
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The rows, columns, counts and weights of some runs, with zeros from the same rows.

    Each cell brings ``amount`` draws from the alias table in ``zeros``. Those that hit a zero are
    weighted by the inverse of how often they are expected in an epoch.
    """
    (ptr, column, value), (keep, alias, chance) = matrix, zeros
    room = len(runs) * RUN * (1 + amount)
    pair, number = np.empty((2, room), np.int32), np.empty((2, room), np.float32)
    trial = np.empty((3, len(runs) * RUN * amount), np.int64)  # Start, size, and column sought.
    end = tried = 0
    for index, run in enumerate(runs):
        coming = runs[min(index + 2, len(runs) - 1)] * RUN
        prefetch(column, coming)
        prefetch(value, coming)
        i = bisect(ptr, 0, len(ptr), run * RUN) - 1
        for cell in range(run * RUN, min((run + 1) * RUN, len(column))):
            while ptr[i + 1] <= cell:
                i += 1
            pair[0, end], pair[1, end] = i, column[cell]
            number[0, end], number[1, end] = value[cell], 1
            end += 1
            for k in range(amount):
                point = uniform(seed, cell * amount + k) * len(keep)
                slot, size = int(point), ptr[i + 1] - ptr[i]
                j = alias[slot] + (slot - alias[slot]) * (point - slot < keep[slot])
                pair[0, end], pair[1, end] = i, j
                number[0, end], number[1, end] = 0, 1 / (amount * size * chance[j])
                trial[0, tried], trial[1, tried], trial[2, tried] = ptr[i], size, j
                end, tried = end + 1, tried + 1
    if amount:
        for first in range(0, tried, _SEARCHES):
            _bisect_all(column, trial, first, min(first + _SEARCHES, tried))
        end = _keep_zeros(pair, number, trial[0, :tried], column, amount, skip_diagonal)
    return pair[0, :end], pair[1, :end], number[0, :end], number[1, :end]


@jit_in_place
def descend(
    rows: Side, columns: Side, cells: Any, objective: Objective, dim: int, lr: Any
) -> float:
    """Takes a step for each cell, and returns their weighted loss."""
    source, target, count, weight = cells
    tiles, size, loss = rows.table.shape[1], len(source), 0.0
    for k in range(size):
        i, j, coming = source[k], target[k], min(k + _AHEAD, size - 1)
        xc: Any = np.float32(0)
        xx = cc = xc
        prefetch(columns.squares, 2 * target[coming])
        for t in range(tiles):
            if source[coming] != source[coming - 1]:
                prefetch(rows.table, source[coming] * tiles + t)
            prefetch(columns.table, target[coming] * tiles + t)
            x, c = load(rows.table, i, t), load(columns.table, j, t)
            if objective.closeness:
                xx += dot(x - c, x - c)
            else:
                xc, xx, cc = xc + dot(x, c), xx + dot(x, x), cc + dot(c, c)
        score, pull = float(xc), 1.0  # The gradient of the score in x is pull · (c - own · x).
        if objective.closeness:
            score = -objective.closeness * (math.log1p(xx) if objective.heavy_tail else xx)
            pull, cc = 2 * objective.closeness / (1 + xx * objective.heavy_tail), xx
        term, slope = _link(score + rows.bias[i] + columns.bias[j], count[k], objective)
        loss, slope = loss + weight[k] * term, weight[k] * slope
        rate = lr[0] + (lr[1] - lr[0]) * k / size
        for_x = _adapt(rows, i, slope, pull, cc / dim, rate)
        for_c = _adapt(columns, j, slope, pull, xx / dim, rate)
        for t in range(tiles):
            x, c = load(rows.table, i, t), load(columns.table, j, t)
            toward_c, toward_x = (c - x, x - c) if objective.closeness else (c, x)
            if i >= rows.num_frozen:
                store(rows.table, i, t, x - for_x * toward_c)
            if j >= columns.num_frozen:
                store(columns.table, j, t, load(columns.table, j, t) - for_c * toward_x)
    return loss


@inline
def _link(eta: float, count: float, objective: Objective) -> tuple[float, float]:
    """A cell's loss, and its derivative in eta."""
    if objective.cap:
        error, below_cap = eta - np.log(count), min(np.log(count) - math.log(objective.cap), 0)
        trust = np.exp(np.float32(objective.power * below_cap))
        return trust * error**2, 2 * trust * error
    mean, theta = math.exp(min(eta, MAX_ETA)), objective.theta
    fit = count * (math.log(count) - eta) if count else 0.0
    if theta == math.inf:
        return fit + mean - count, mean - count
    loss = fit + (count + theta) * math.log((mean + theta) / (count + theta))
    return loss, theta * (mean - count) / (mean + theta)


@inline
def _adapt(side: Side, i: int, slope: float, pull: float, square: float, rate: float) -> float:
    """Moves a bias, and returns the factor of the step of its row."""
    if i < side.num_frozen or rate == 0:
        return 0.0
    side.squares[i, 0] += (slope * pull) ** 2 * square
    side.squares[i, 1] += slope**2
    side.bias[i] -= np.float32(rate * slope) / np.sqrt(side.squares[i, 1])
    return np.float32(rate * slope * pull) / np.sqrt(side.squares[i, 0])


@inline
def _bisect_all(values: ndarray, trial: ndarray, first: int, last: int) -> None:
    """Moves each start to where its column is, if anywhere. The cache misses overlap."""
    longest = 2
    while longest > 1:
        longest = 0
        for k in range(first, last):
            half = trial[1, k] >> 1
            trial[0, k] += half * (values[np.uint64(trial[0, k] + half)] <= trial[2, k])
            trial[1, k] -= half
            prefetch(values, trial[0, k] + (trial[1, k] >> 1))
            longest = max(longest, trial[1, k])


@inline
def _keep_zeros(
    pair: ndarray, number: ndarray, place: ndarray, column: ndarray, amount: int, no_loops: bool
) -> int:
    """Leaves out the draws that hit a count, and returns how many cells remain."""
    end = 0
    for cell in range(len(place) // amount):
        for k in range(1 + amount):
            old = cell * (1 + amount) + k
            i, j = pair[0, end], pair[1, end] = pair[0, old], pair[1, old]
            number[0, end], number[1, end] = number[0, old], number[1, old]
            is_zero = column[place[cell * amount + max(k - 1, 0)]] != j
            end += (k == 0) | (is_zero & ((i != j) | (not no_loops)))
    return end
