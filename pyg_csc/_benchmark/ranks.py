"""Where each positive stands among the negatives, with ties as in OGB's evaluator."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Ranks(NamedTuple):
    """For each positive, how many of its negatives have a higher score, and how many the same."""

    above: ndarray
    level: ndarray
    is_shared: bool  # Whether all have the same negatives.

    @classmethod
    def of(cls, is_positive: ndarray, score: ndarray, owner: ndarray | None) -> 'Ranks':
        """With an ``owner``, a positive meets only the negatives that have its own."""
        keys = np.unique(score, return_inverse=True)[1]
        start = np.zeros_like(keys) if owner is None else owner * len(keys)
        negatives, own = np.sort((start + keys)[~is_positive]), (start + keys)[is_positive]
        lower, upper = negatives.searchsorted(own), negatives.searchsorted(own, 'right')
        end = negatives.searchsorted(start[is_positive] + len(keys))
        return cls(end - upper, upper - lower, owner is None)

    @property
    def middle(self) -> ndarray:
        """The mean of the best and the worst rank that the ties allow."""
        return 1 + self.above + self.level / 2

    def hits(self, count: int) -> ndarray:
        """A tie with a shared negative is lost, and one with a positive's own counts half."""
        return (self.above + self.level < count if self.is_shared else self.middle <= count) * 1.0


def best_hits(classes: ndarray, is_positive: ndarray, count: int) -> float:
    """Hits@K if all items of a class have one score: a knapsack that holds K - 1 negatives."""
    classes = np.unique(classes, return_inverse=True)[1]
    gains, costs = np.bincount(classes, is_positive), np.bincount(classes, ~is_positive).astype(int)
    best = np.full(min(count, costs.sum() + 1), gains[costs == 0].sum())
    for i in np.flatnonzero((gains > 0) & (costs > 0) & (costs < len(best))):
        best[costs[i] :] = np.maximum(best[costs[i] :], best[: -costs[i]] + gains[i])
    return float(best[-1] / gains.sum())
