"""Whether two models differ: a paired t-test that knows what their runs have in common."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

LEVEL = 0.05
COLUMNS = ('model', 'other', 'difference', 'low', 'high', 'p_value')
GROUPS = 20


class Estimate(NamedTuple):
    mean: float
    variance: float  # Of the mean.
    freedom: float


def jackknife(score: Callable[[ndarray], float], size: int) -> list[float]:
    """The score without each of 20 groups of the test items, which are the same in every run."""
    group = np.random.default_rng(0).permutation(size) % GROUPS
    return [score(group != each) for each in range(min(size, GROUPS))]


def differences(scores: dict[str, ndarray], overlap: float) -> list[dict[str, Any]]:
    """A row for each pair, with Bonferroni's correction for their number.

    Args:
        scores: For each model, an array [splits, seeds, 1 + groups] with the score of each run and
            then its ``jackknife``. A model that draws no random numbers has one seed.
        overlap: The number of test items over that of the others.
    """
    from scipy.stats import t

    pairs, rows = list(itertools.combinations(scores, 2)), []
    for model, other in pairs:
        mean, variance, freedom = _estimate(scores[model] - scores[other], overlap)
        error = math.sqrt(variance)
        width = error * t.isf(LEVEL / 2 / len(pairs), freedom)
        p_value = float(mean == 0) if error == 0 else 2 * t.sf(abs(mean) / error, freedom)
        cells = mean, mean - width, mean + width, np.minimum(p_value * len(pairs), 1)
        rows.append(dict(zip(COLUMNS, (model, other, *map(float, cells)), strict=True)))
    return rows


def _estimate(gaps: ndarray, overlap: float) -> Estimate:
    scores = gaps[..., 0][~np.isnan(gaps[..., 0]).any(axis=1)]
    if scores.size < 2:
        return Estimate(float(scores.sum()) if scores.size else math.nan, math.nan, math.nan)
    mean, (num_splits, num_seeds) = float(scores.mean()), scores.shape
    of_items = [_of_items(own.mean(axis=0)[1:]) for own in gaps]
    if num_splits > 1:
        # Nadeau and Bengio (2003). A few folds may agree by chance, and their items then do not.
        variance = scores.mean(axis=1).var(ddof=1) * (1 / num_splits + overlap)
        least = sum(own.variance for own in of_items) / len(gaps) ** 2
        return Estimate(mean, max(variance, least), num_splits - 1)
    return _added(mean, [Estimate(0, scores.var(ddof=1) / num_seeds, num_seeds - 1), of_items[0]])


def _of_items(gaps: ndarray) -> Estimate:
    """How much a difference would vary with other test items."""
    gaps = gaps[~np.isnan(gaps)]
    return Estimate(0, gaps.var() * (len(gaps) - 1) if len(gaps) else 0, max(len(gaps) - 1, 1))


def _added(mean: float, parts: Sequence[Estimate]) -> Estimate:
    """By Welch and Satterthwaite."""
    total = sum(own.variance for own in parts)
    shares = sum((own.variance / total) ** 2 / own.freedom for own in parts) if total else 1
    return Estimate(mean, total, 1 / shares)
