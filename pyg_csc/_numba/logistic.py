"""Stochastic gradient descent on L-GAL with dot products and the logistic loss.

The twin of ``LGAL.forward``: each target is one step down the exact gradient of its own loss.
Threads update the tables without locks (Hogwild).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit_in_place
from pyg_csc._numba.simd import dot, load, prefetch, store, where_positive, zero_rows

# Single-element contexts share their target's negatives, this many to a step. Without a limit,
# the neighbours of a hub would add up to one enormous step.
MAX_SHARED = 32


class Block(NamedTuple):
    """Examples as in ``Contexts``, with the ids to score each against."""

    ptr: ndarray
    context: ndarray
    weight: ndarray
    candidate: ndarray  # A row for each target: itself, then its negatives.


class _Scratch(NamedTuple):
    z: ndarray  # A row for each aggregated context,
    step: ndarray  # and the step that it takes.
    score: ndarray  # For each of those, a tile of scores against the candidates; then of slopes.
    sign: ndarray  # One tile: 1 for the target, -1 for a negative, 0 for a masked one or padding.


def descend(
    tables: tuple[ndarray, ndarray], block: Block, single: bool, mean: bool, lr: tuple[float, float]
) -> float:
    """Takes a step for each target of a block, and returns the summed loss.

    Args:
        tables: The rows of contexts and of targets, from ``zero_rows``. They may be one array.
        block: The examples.
        single: Whether each element of a context is scored alone.
        mean: Whether a whole context is divided by its size.
        lr: The learning rates at the block's start and end.
    """
    dim, width = tables[0][0].nbytes // 4, block.candidate.shape[1]
    scratch = _Scratch(
        z=zero_rows(MAX_SHARED, dim),
        step=zero_rows(MAX_SHARED, dim),
        score=zero_rows(MAX_SHARED, width, max_vectors=width),
        sign=zero_rows(1, width, max_vectors=width),
    )
    return _descend(tables, block, single, mean, lr, scratch)


@jit_in_place
def _descend(
    tables: Any, block: Block, single: bool, mean: bool, lr: Any, scratch: _Scratch
) -> float:
    count = len(block.candidate)
    loss = 0.0
    for i in range(count):
        _look_ahead(tables, block, min(i + 1, count - 1))
        rate = lr[0] + (lr[1] - lr[0]) * i / count
        first, last = block.ptr[i], block.ptr[i + 1]
        if single:
            for start in range(first, last, MAX_SHARED):
                loss += _single_step(
                    tables, block, i, start, min(start + MAX_SHARED, last), rate, scratch
                )
        else:
            loss += _whole_step(
                tables, block, i, 1 / (last - first) if mean else 1.0, rate, scratch
            )
    return loss


@jit_in_place
def push_apart(table: ndarray, pairs: ndarray, lr: float) -> float:
    """A step down softplus(u · v) for each row (u, v) of ``pairs``. Returns the summed loss."""
    loss = 0.0
    for i in range(len(pairs)):
        u, v, score = pairs[i, 0], pairs[i, 1], 0.0
        for t in range(table.shape[1]):
            score += dot(load(table, u, t), load(table, v, t))
        term = np.logaddexp(score, 0.0)
        loss, rate = loss + term, lr * np.exp(score - term)
        for t in range(table.shape[1]):
            a, b = load(table, u, t), load(table, v, t)
            store(table, u, t, a - rate * b)
            store(table, v, t, b - rate * a)
    return loss


@inline
def _whole_step(tables: Any, block: Block, i: int, scale: float, rate: float, scratch: Any) -> Any:
    """CBOW: the context is one vector."""
    sources, targets = tables
    ptr, context, weight, candidate = block
    for t in range(sources.shape[1]):
        z = weight[ptr[i]] * load(sources, context[ptr[i]], t)
        for j in range(ptr[i] + 1, ptr[i + 1]):
            z = z + weight[j] * load(sources, context[j], t)
        store(scratch.z, 0, t, scale * z)
    loss = _contrast(targets, candidate[i], 1, rate, scratch)
    for t in range(sources.shape[1]):
        step = scale * load(scratch.step, 0, t)
        for j in range(ptr[i], ptr[i + 1]):
            store(sources, context[j], t, load(sources, context[j], t) + weight[j] * step)
    return loss


@inline
def _single_step(
    tables: Any, block: Block, i: int, start: int, stop: int, rate: float, scratch: Any
) -> Any:
    """Skip-gram: the elements ``start:stop`` of the context are a vector each."""
    sources, targets = tables
    _, context, weight, candidate = block
    for t in range(sources.shape[1]):
        for j in range(start, stop):
            store(scratch.z, j - start, t, weight[j] * load(sources, context[j], t))
    loss = _contrast(targets, candidate[i], stop - start, rate, scratch)
    for t in range(sources.shape[1]):
        for j in range(start, stop):
            step = load(scratch.step, j - start, t)
            store(sources, context[j], t, load(sources, context[j], t) + weight[j] * step)
    return loss


@inline
def _contrast(targets: Any, candidate: ndarray, count: int, rate: float, scratch: Any) -> Any:
    """Scores ``count`` rows of z. Moves the candidates, and leaves the steps of z in scratch."""
    z, step, score, sign = scratch
    for k in range(len(candidate)):
        sign[0, 0].values[k] = 1 if k == 0 else -np.int32(candidate[k] != candidate[0])
    for t in range(targets.shape[1]):
        for k in range(len(candidate)):
            y = load(targets, candidate[k], t)
            for c in range(count):
                score[c, 0].values[k] = dot(y, load(z, c, t)) + (
                    score[c, 0].values[k] if t else np.float32(0)
                )
    loss = np.float32(0)
    for c in range(count):
        term, slope = _logistic(load(score, c, 0), load(sign, 0, 0))
        loss += term
        store(score, c, 0, rate * slope)
    for t in range(targets.shape[1]):
        for c in range(count):
            total = score[c, 0].values[0] * load(targets, candidate[0], t)
            for k in range(1, len(candidate)):
                total = total + score[c, 0].values[k] * load(targets, candidate[k], t)
            store(step, c, t, total)
        for k in range(len(candidate)):
            y = load(targets, candidate[k], t)
            for c in range(count):
                y = y + score[c, 0].values[k] * load(z, c, t)
            store(targets, candidate[k], t, y)
    return loss


@inline
def _logistic(score: Any, sign: Any) -> Any:
    """Σ softplus(-sign · score) where sign is not 0, and minus its derivative."""
    margin = sign * score
    wrong = where_positive(margin, 0, 0 - margin)
    e = _exp_minus(where_positive(margin, margin, wrong))
    return dot(sign * sign, wrong + _log1p(e)), sign * where_positive(margin, e, 1) / (1 + e)


@inline
def _exp_minus(x: Any) -> Any:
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


@inline
def _look_ahead(tables: Any, block: Block, i: int) -> None:
    """Fetches the candidates of a coming step, and the one row that a sliding window gains."""
    tiles = tables[0].shape[1]
    for t in range(tiles):
        for k in range(block.candidate.shape[1]):
            prefetch(tables[1], block.candidate[i, k] * tiles + t)
        prefetch(tables[0], block.context[block.ptr[i + 1] - 1] * tiles + t)
