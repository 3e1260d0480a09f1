"""Stochastic gradient descent on L-GAL with dot products, and the logistic loss or a tree of them.

The twin of ``LGAL.forward``: each target is one step down the gradient of its own loss.
Threads update the tables without locks (Hogwild).
"""

from typing import Any

import numpy as np
from numpy import ndarray

from pyg_csc._numba.contrast import (
    Block,
    follow_slopes,
    gather,
    logistic,
    make_scratch,
    num_candidates,
    prefetch_rows,
    scatter,
    score_rows,
    set_scores,
    set_signs,
)
from pyg_csc._numba.jit import inline, jit_in_place
from pyg_csc._numba.simd import dot, load, store

# Single-element contexts share their target's negatives, this many to a step. Without a limit,
# the neighbours of a hub would add up to one enormous step.
MAX_SHARED = 20


def descend(
    tables: tuple[ndarray, ...],
    block: Block,
    single: bool,
    mean: bool,
    undivided: bool,
    lr: tuple[float, float],
) -> float:
    """Takes a step for each target of a block, and returns the summed loss.

    Args:
        tables: The rows of contexts and of targets, from ``zero_rows``. They may be one array.
        block: The examples.
        single: Whether each element of a context is scored alone.
        mean: Whether a whole context is divided by its size.
        undivided: Whether each element of a mean takes the mean's whole step, as in word2vec.
        lr: The learning rates at the block's start and end.
    """
    scratch = make_scratch(MAX_SHARED, tables[0], block)
    if single:
        return _descend_singly(tables, block, lr, scratch, score_rows(1, block))
    return _descend(tables, block, mean, undivided, lr, scratch, score_rows(1, block))


@jit_in_place
def _descend(
    tables: Any, block: Block, mean: bool, undivided: bool, lr: Any, scratch: Any, sign: Any
) -> float:
    sources, targets = tables
    count, loss = len(block.candidate), 0.0
    for i in range(count):
        prefetch_rows(sources, targets, block, i)
        rate = lr[0] + (lr[1] - lr[0]) * i / count
        first, last = block.ptr[i], block.ptr[i + 1]
        set_signs(block, i, sign)
        scale = 1 / (last - first) if mean else 1.0
        _add_up(sources, block, first, last, scale, scratch)
        loss += _contrast(targets, block, i, 1, rate, scratch, sign)
        _share_out(sources, block, first, last, 1.0 if undivided else scale, scratch)
    return loss


@jit_in_place
def _descend_singly(tables: Any, block: Block, lr: Any, scratch: Any, sign: Any) -> float:
    """Skip-gram: each element is a vector of its own. A run compiles only one of the two loops."""
    sources, targets = tables
    count, loss = len(block.candidate), 0.0
    for i in range(count):
        prefetch_rows(sources, targets, block, i)
        rate = lr[0] + (lr[1] - lr[0]) * i / count
        first, last = block.ptr[i], block.ptr[i + 1]
        set_signs(block, i, sign)
        for start in range(first, last, MAX_SHARED):
            stop = min(start + MAX_SHARED, last)
            gather(sources, block, start, stop, scratch)
            loss += _contrast(targets, block, i, stop - start, rate, scratch, sign)
            scatter(sources, block, start, stop, scratch, 1)
    return loss


@jit_in_place
def push_apart(table: ndarray, pairs: ndarray, lr: float, num_frozen: int) -> float:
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
            if u >= num_frozen:
                store(table, u, t, a - rate * b)
            if v >= num_frozen:
                store(table, v, t, b - rate * a)
    return loss


@inline
def _add_up(sources: Any, block: Block, first: int, last: int, scale: float, scratch: Any) -> None:
    context, weight = block.context, block.weight
    for t in range(sources.shape[1]):
        z = weight[first] * load(sources, context[first], t)
        for j in range(first + 1, last):
            z = z + weight[j] * load(sources, context[j], t)
        store(scratch.z, 0, t, scale * z)


@inline
def _share_out(
    sources: Any, block: Block, first: int, last: int, scale: float, scratch: Any
) -> None:
    context, weight = block.context, block.weight
    for t in range(sources.shape[1]):
        step = scale * load(scratch.step, 0, t)
        for j in range(first, last):
            if context[j] >= block.num_frozen:
                store(sources, context[j], t, load(sources, context[j], t) + weight[j] * step)


@inline
def _contrast(
    targets: Any, block: Block, i: int, count: int, rate: float, scratch: Any, sign: Any
) -> Any:
    """Scores ``count`` rows of z. Moves the candidates, and leaves the steps of z in scratch."""
    candidate = block.candidate[i, : num_candidates(block, i)]
    set_scores(targets, candidate, count, scratch)
    loss = np.float32(0)
    for c in range(count):
        term, slope = logistic(load(scratch.score, c, 0), load(sign, 0, 0))
        loss += term
        store(scratch.score, c, 0, rate * slope)
    num_frozen = 0 if block.turn.shape[1] else block.num_frozen  # A new tree has no known fork.
    follow_slopes(targets, candidate, count, scratch, num_frozen)
    return loss
