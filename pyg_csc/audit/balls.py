"""An encoder's outputs as balls: each one's mean, and how far its own noise may move it."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._numba.close_pairs import count_close

FAR = 3.0  # Two balls that do not touch at this many times their radii are certainly apart.
_ERRORS = 2.5  # Standard errors in a radius.
_TINY = np.finfo(np.float64).tiny


class Moments:
    """Running sums over the copies of each item, about its first output so that none cancels."""

    def __init__(self, size: int) -> None:
        self.count, self.epsilon = np.zeros(size, np.int64), 0.0

    def add(self, item: ndarray, rows: ndarray, epsilon: float) -> None:
        if not self.epsilon:
            self.first, self.total, self.squares = np.zeros((3, len(self.count), rows.shape[1]))
        if rows.shape[1] != self.first.shape[1]:
            raise ValueError(
                f'the encoder gave rows of length {self.first.shape[1]} and then {rows.shape[1]}: '
                'they must compare across batches'
            )
        is_new = self.count[item] == 0
        self.first[item[is_new]] = rows[is_new]
        change = rows - self.first[item]
        for sums, values in ((self.count, 1), (self.total, change), (self.squares, change**2)):
            np.add.at(sums, item, values)
        self.epsilon = max(self.epsilon, epsilon)

    def balls(self) -> 'Balls':
        count = self.count[:, None]
        mean = self.first + self.total / count
        variance = np.maximum(self.squares - self.total**2 / count, 0) / (count - 1)
        length = _norm(mean)
        noise = np.sqrt(variance.sum(axis=1)) / np.maximum(length, np.median(length) + _TINY**0.5)

        # What rounding may do to each entry, measured or not. A small entry is likely to be a
        # difference of large ones. Half precision keeps its sums in float32, and so errs less.
        typical = np.minimum(length[:, None] / mean.shape[1] ** 0.5, 1)
        rounding = self.epsilon * (4 if self.epsilon < 1e-4 else 1) * np.maximum(abs(mean), typical)
        # Each column in units of its own uncertainty, so that a loud one drowns no quiet one.
        unit = np.sqrt((variance + rounding**2).mean(axis=0))
        unit[unit == 0] = 1
        spread, floor = _norm(np.sqrt(variance) / unit), _norm(rounding / unit)
        # Two copies may agree by luck, so an item is held to be as noisy as most others are.
        is_live = floor > 0
        usual = np.quantile(spread[is_live] / floor[is_live], 0.75) if is_live.any() else 0
        spread = np.where(
            self.count < self.count.max().clip(8), np.maximum(spread, usual * floor), spread
        )
        radius = np.maximum(_ERRORS * spread / np.sqrt(self.count), floor)
        return Balls(mean / unit, radius, noise, self.epsilon, unit, rounding / unit)


class Balls(NamedTuple):
    centre: ndarray
    radius: ndarray
    noise: ndarray  # How much each output varies between copies, as a share of its length.
    epsilon: float
    unit: Any = 1.0  # Of each column.
    rounding: Any = 0.0  # Of each entry.

    @property
    def is_steady(self) -> ndarray:
        """Whose noise is that of rounding: it leaves at least half the digits alone."""
        return self.noise <= self.epsilon**0.5

    @property
    def is_invariant(self) -> bool:
        return bool(self.is_steady.all())

    def gaps(self, item: int, others: ndarray) -> ndarray:
        """Distances in units of the tolerance: up to 1 is alike, and above ``FAR`` is apart."""
        distance = _norm(self.centre[others] - self.centre[item])
        with np.errstate(over='ignore'):
            return distance / np.maximum(self.radius[others] + self.radius[item], _TINY)

    def count_close(self, group: ndarray) -> tuple[ndarray, ndarray]:
        """For each item, how many others of its group are alike, and how many undecided."""
        sample = self.centre[:: len(self.centre) // 512 + 1]
        axis = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
        # A little of every other direction, for columns that the sample does not vary in.
        axis = axis + 0.1 * np.random.default_rng(0).normal(size=len(axis)) / len(axis) ** 0.5
        height = self.centre @ (axis / np.linalg.norm(axis))
        order = np.lexsort((height, group))
        balls = (self.centre[order], self.radius[order])
        count = np.empty((len(order), 2), np.int64)
        count[order] = count_close(*balls, height[order], group[order], FAR)
        return count[:, 0], count[:, 1] - count[:, 0]


def _norm(rows: ndarray) -> ndarray:
    return np.sqrt(np.einsum('ij,ij->i', rows, rows))
