"""The twin of ``LGAL.forward`` with an ``AWEAggregator``: a step for each target, without locks."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from pyg_csc._numba.contrast import (
    Block,
    exp_minus,
    follow_slopes,
    gather,
    logistic,
    make_scratch,
    prefetch_rows,
    scatter,
    score_rows,
    set_scores,
    set_signs,
)
from pyg_csc._numba.jit import inline, jit_in_place
from pyg_csc._numba.simd import load, store, where_positive

MAX_EXPONENT = 1.5
# The learning rate of keys and queries, as a share of the words'. At the full rate they learn to
# predict by themselves, by muting a context, and the word vectors learn next to nothing.
ATTENTION_RATE = 0.1
_MAX_WEIGHT = math.exp(MAX_EXPONENT)


def descend_with_attention(
    tables: tuple[ndarray, ...], block: Block, undivided: bool, lr: tuple[float, float]
) -> float:
    """As ``logistic.descend``. The tables are of contexts, targets, queries and keys."""
    longest = int(np.diff(block.ptr).max(initial=1))
    words, attention = (make_scratch(longest, tables[i], block) for i in (0, 2))
    return _descend(tables, block, undivided, lr, words, attention, score_rows(1, block))


@jit_in_place
def _descend(
    tables: Any, block: Block, undivided: bool, lr: Any, words: Any, attention: Any, sign: Any
) -> float:
    sources, targets, queries, keys = tables
    count, loss = len(block.candidate), 0.0
    for i in range(count):
        prefetch_rows(sources, targets, block, i)
        prefetch_rows(queries, keys, block, i)
        candidate, first, last = block.candidate[i], block.ptr[i], block.ptr[i + 1]
        set_signs(block, i, sign)
        gather(sources, block, first, last, words)
        gather(queries, block, first, last, attention)
        set_scores(targets, candidate, last - first, words)
        set_scores(keys, candidate, last - first, attention)
        rate = lr[0] + (lr[1] - lr[0]) * i / count
        loss += _set_slopes(words.score, attention.score, last - first, load(sign, 0, 0), rate)
        follow_slopes(targets, candidate, last - first, words, block.num_frozen)
        follow_slopes(keys, candidate, last - first, attention, block.num_frozen)
        scatter(sources, block, first, last, words, last - first if undivided else 1)
        scatter(queries, block, first, last, attention, 1)
    return loss


@inline
def _set_slopes(product: Any, exponent: Any, size: int, sign: Any, rate: float) -> Any:
    """The loss of the mean of exp(exponent) · product. Each gives way to its step."""
    total = 0 * sign
    for c in range(size):
        room = MAX_EXPONENT - load(exponent, c, 0)
        weight = _MAX_WEIGHT / size * exp_minus(where_positive(room, room, 0))
        term = weight * load(product, c, 0)
        total = total + term
        store(product, c, 0, weight)
        store(exponent, c, 0, where_positive(room, term, 0))
    loss, slope = logistic(total, sign)
    for c in range(size):
        store(product, c, 0, rate * slope * load(product, c, 0))
        store(exponent, c, 0, ATTENTION_RATE * rate * slope * load(exponent, c, 0))
    return loss
