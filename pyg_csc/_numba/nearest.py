"""The best candidate for each of many questions that are made of few words."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit_in_place

SPAN = 512


@jit_in_place
def improve(
    product: ndarray,
    offset: ndarray,
    kind: ndarray,
    start: int,
    questions: tuple[ndarray, ndarray, ndarray],
    best: ndarray,
    winner: ndarray,
    score: ndarray,
) -> None:
    """Lets the candidates from ``start`` on beat each question's ``best`` score and ``winner``.

    A candidate scores its ``offset`` plus a weighted sum of its ``product`` with some words. The
    questions are those words' rows, their weights, and the kinds of candidate that they bar. The
    words come in threes, filled up with weights of 0. ``score`` is room for ``SPAN`` numbers.
    """
    rows, weights, barred = questions
    for first in range(0, len(offset), SPAN):
        size = min(SPAN, len(offset) - first)
        for q in range(len(rows)):
            better, bar, base = np.int32(0), best[q], offset[first:]
            for g in range(0, rows.shape[1], 3):
                a, b, c = (
                    product[rows[q, g], first:],
                    product[rows[q, g + 1], first:],
                    product[rows[q, g + 2], first:],
                )
                u, v, w = weights[q, g], weights[q, g + 1], weights[q, g + 2]
                for j in range(size):
                    score[j] = base[j] + u * a[j] + v * b[j] + w * c[j]
                base = score
            for j in range(size):
                better = np.int32(better | (score[j] > bar))
            for j in range(size if better else 0):
                if score[j] > best[q] and not _holds(barred[q], kind[start + first + j]):
                    best[q], winner[q] = score[j], start + first + j


@inline
def _holds(values: ndarray, wanted: int) -> bool:
    found = False
    for i in range(len(values)):
        found |= values[i] == wanted
    return found
