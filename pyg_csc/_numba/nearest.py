"""The best candidate for each of many questions that are made of few words."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import jit

_SPAN = 256


@jit
def improve(
    product: ndarray,
    offset: ndarray,
    kind: ndarray,
    start: int,
    questions: tuple[ndarray, ndarray, ndarray],
    best: ndarray,
    winner: ndarray,
) -> None:
    """Lets the candidates from ``start`` on beat each question's ``best`` score and ``winner``.

    A candidate scores its ``offset`` plus a weighted sum of its ``product`` with some words. The
    questions are those words' rows, their weights, and the kinds of candidate that they bar.
    """
    (rows, weights, barred), score = questions, np.empty(_SPAN, np.float32)
    for first in range(0, len(offset), _SPAN):
        size = min(_SPAN, len(offset) - first)
        for q in range(len(rows)):
            base = offset[first:]
            for j in range(size):
                score[j] = base[j]
            for g in range(rows.shape[1]):
                row, weight = product[rows[q, g], first:], weights[q, g]
                for j in range(size):
                    score[j] += weight * row[j]
            better, bar = 0, best[q]
            for j in range(size):
                better += score[j] > bar
            for j in range(size if better else 0):
                if score[j] > best[q] and kind[start + first + j] not in barred[q]:
                    best[q], winner[q] = score[j], start + first + j
