"""What the compiled L-GAL steps share: a few rows scored against a few candidates, and moved.

Scores are kept a tile to a row, with an entry for each candidate, so that one vector operation
takes the sigmoid of them all.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline
from pyg_csc._numba.simd import dot, load, prefetch, store, where_positive, zero_rows


class Block(NamedTuple):
    """Examples as in ``Contexts``, with the ids to score each against."""

    ptr: ndarray
    context: ndarray
    weight: ndarray
    candidate: ndarray  # A row for each target: itself, then its negatives; or its forks.
    turn: ndarray  # Beside forks, 1 or -1, and 0 past the root. For negatives it has no columns.
    num_frozen: int  # The number of frozen leading rows in each table.


class Scratch(NamedTuple):
    z: ndarray  # The rows to score,
    step: ndarray  # and the step that each takes.
    score: ndarray  # For each of those, a tile of scores against the candidates; then of slopes.


def make_scratch(count: int, table: ndarray, block: Block) -> Scratch:
    dim = table[0].nbytes // 4
    return Scratch(zero_rows(count, dim), zero_rows(count, dim), score_rows(count, block))


def score_rows(count: int, block: Block) -> ndarray:
    width = block.candidate.shape[1]
    return zero_rows(count, width, max_vectors=width)


@inline
def num_candidates(block: Block, i: int) -> int:
    size = block.candidate.shape[1]
    while block.turn.shape[1] and block.turn[i, size - 1] == 0:
        size -= 1
    return size


@inline
def set_signs(block: Block, i: int, sign: Any) -> None:
    """The turns; or 1 for the target, -1 for a negative, and 0 for one that equals the target."""
    candidate = block.candidate[i]
    for k in range(len(candidate)):
        if block.turn.shape[1]:
            sign[0, 0].values[k] = block.turn[i, k]
        else:
            sign[0, 0].values[k] = 1 if k == 0 else -np.int32(candidate[k] != candidate[0])


@inline
def set_scores(targets: Any, candidate: ndarray, count: int, scratch: Any) -> None:
    z, _, score = scratch
    for t in range(targets.shape[1]):
        for k in range(len(candidate)):
            y = load(targets, candidate[k], t)
            for c in range(count):
                score[c, 0].values[k] = dot(y, load(z, c, t)) + (
                    score[c, 0].values[k] if t else np.float32(0)
                )


@inline
def follow_slopes(
    targets: Any, candidate: ndarray, count: int, scratch: Any, num_frozen: int
) -> None:
    """With a slope in place of each score: moves the candidates, and sets the steps of z."""
    z, step, score = scratch
    for t in range(targets.shape[1]):
        for c in range(count):
            total = score[c, 0].values[0] * load(targets, candidate[0], t)
            for k in range(1, len(candidate)):
                total = total + score[c, 0].values[k] * load(targets, candidate[k], t)
            store(step, c, t, total)
        for k in range(len(candidate)):
            if candidate[k] < num_frozen:
                continue
            y = load(targets, candidate[k], t)
            for c in range(count):
                y = y + score[c, 0].values[k] * load(z, c, t)
            store(targets, candidate[k], t, y)


@inline
def gather(sources: Any, block: Block, start: int, stop: int, scratch: Any) -> None:
    """Copies the elements ``start:stop`` of the contexts to z."""
    for t in range(sources.shape[1]):
        for j in range(start, stop):
            store(scratch.z, j - start, t, block.weight[j] * load(sources, block.context[j], t))


@inline
def scatter(sources: Any, block: Block, start: int, stop: int, scratch: Any, times: int) -> None:
    """Adds a multiple of their steps to them."""
    for t in range(sources.shape[1]):
        for j in range(start, stop):
            if block.context[j] < block.num_frozen:
                continue
            step = np.float32(times) * block.weight[j] * load(scratch.step, j - start, t)
            store(sources, block.context[j], t, load(sources, block.context[j], t) + step)


@inline
def prefetch_rows(sources: Any, targets: Any, block: Block, i: int) -> None:
    """Prefetches the candidates of a coming step, and the rows that enter a sliding window.

    Of a path in a tree, all but the lowest forks are in the cache already.
    """
    tiles, last = sources.shape[1], len(block.candidate) - 1
    soon, later = min(i + 2, last), min(i + 8, last)
    width = block.candidate.shape[1]
    uncached = min(width, 6) if block.turn.shape[1] else width
    for t in range(tiles):
        for k in range(uncached):
            prefetch(targets, block.candidate[soon, k] * tiles + t)
        prefetch(sources, block.context[block.ptr[later + 1] - 1] * tiles + t)
        prefetch(sources, block.context[max(block.ptr[later + 1] - 2, 0)] * tiles + t)


@inline
def logistic(score: Any, sign: Any) -> Any:
    """Σ softplus(-sign · score) where sign is not 0, and minus its derivative."""
    margin = sign * score
    wrong = where_positive(margin, 0, 0 - margin)
    e = exp_minus(where_positive(margin, margin, wrong))
    return dot(sign * sign, wrong + _log1p(e)), sign * where_positive(margin, e, 1) / (1 + e)


@inline
def exp_minus(x: Any) -> Any:
    """exp(-x) for x ≥ 0, within 3e-6, as the 32nd power of a Taylor series."""
    t = where_positive(x - 24, 24, x) * (-1 / 32)
    e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))
    for _ in range(5):
        e = e * e
    return e


@inline
def _log1p(x: Any) -> Any:
    """log(1 + x) for x in [0, 1], within 2e-6, by the series of artanh."""
    t = x / (2 + x)
    s = t * t
    return t * (2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9)))))
