"""Counts the pairs of points that lie close, without looking at the others."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, interpreted_up_to, jit


def count_close(
    point: ndarray, radius: ndarray, height: ndarray, group: ndarray, far: float
) -> ndarray:
    """For each point, how many others of its group lie within, and within ``far`` times, the sum
    of their two radii. Points come sorted by group and then by ``height``, a projection.

    A run of points that each reach its first one are all close, and count as one where that
    settles it. So a million copies of one output cost no more than a million distinct ones.
    """
    start, slack, reach = _runs(point, radius, group, far)
    count = np.zeros((len(point), 2), np.int64)
    shared = np.diff(start) - 1  # The close points that all of a run have.
    _count_close(point, radius, height, group, far, (start, slack, reach), shared, count)
    return count + shared.repeat(np.diff(start))[:, None]


@interpreted_up_to(8_000_000, lambda point, *_: len(point) ** 2 * (point.shape[1] + 8))
@jit
def _count_close(
    point: ndarray,
    radius: ndarray,
    height: ndarray,
    group: ndarray,
    far: float,
    runs: tuple[ndarray, ndarray, ndarray],
    shared: ndarray,
    count: ndarray,
) -> None:
    start, slack, reach = runs
    for a in range(len(slack)):
        for step in (-1, 1):
            b = a + step
            while 0 <= b < len(slack) and group[start[b]] == group[start[a]]:
                if abs(height[start[b]] - height[start[a]]) > 2 * reach[a]:
                    break
                if reach[b] < reach[a] or (reach[b] == reach[a] and b < a):  # Each pair once.
                    distance = _distance(point, start[a], start[b])
                    if distance <= slack[a] + slack[b]:
                        shared[a] += start[b + 1] - start[b]
                        shared[b] += start[a + 1] - start[a]
                    elif distance <= reach[a] + reach[b]:
                        _count_between(point, radius, start, a, b, far, count)
                b += step


@interpreted_up_to(200_000)
@jit
def _runs(
    point: ndarray, radius: ndarray, group: ndarray, far: float
) -> tuple[ndarray, ndarray, ndarray]:
    """Where each run starts; and around its first point, a ball inside all its members' balls
    and one that holds all their far ones.
    """
    start = np.empty(len(point) + 1, np.int64)
    slack, reach = np.empty(len(point)), np.empty(len(point))
    run = -1
    for i in range(len(point)):
        distance = np.inf
        if run >= 0 and group[i] == group[start[run]]:
            distance = _distance(point, i, start[run])
        if distance > radius[i]:
            run, distance = run + 1, 0.0
            start[run], slack[run], reach[run] = i, np.inf, 0.0
        slack[run] = min(slack[run], radius[i] - distance)
        reach[run] = max(reach[run], far * radius[i] + distance)
    start[run + 1] = len(point)
    return start[: run + 2], slack[: run + 1], reach[: run + 1]


@inline
def _count_between(
    point: ndarray, radius: ndarray, start: ndarray, a: int, b: int, far: float, count: ndarray
) -> None:
    for i in range(start[a], start[a + 1]):
        for j in range(start[b], start[b + 1]):
            distance, both = _distance(point, i, j), radius[i] + radius[j]
            for end in (i, j):
                count[end, 0] += distance <= both
                count[end, 1] += distance <= far * both


@inline
def _distance(point: ndarray, i: int, j: int) -> float:
    total = 0.0
    for c in range(point.shape[1]):
        gap = point[i, c] - point[j, c]
        total += gap * gap
    return np.sqrt(total)
