"""Draws some of the edges that arrive at each node, in time that does not depend on the graph."""

from typing import Any

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit
from pyg_csc._numba.random import below, bisect, bits, uniform

_TRIALS = 4  # Weighted draws for each wanted edge, before the rest of a row is scanned.


@jit
def draw_edges(
    ptr: ndarray,
    weight: ndarray,
    cumulative: ndarray,
    nodes: ndarray,
    amount: int,
    replace: bool,
    seed: int,
) -> tuple[ndarray, ndarray]:
    """The positions of ``amount`` edges in each node's row, and for each the index of its node.

    An ``amount`` of -1 takes the whole row. ``weight`` is positive, or empty for equal chances,
    and ``cumulative`` is each row's running share of it.
    """
    ends, most = np.zeros(len(nodes) + 1, np.int64), 0
    for i, node in enumerate(nodes):
        degree = ptr[node + 1] - ptr[node]
        is_whole = amount < 0 or degree == 0 or (degree <= amount and not replace)
        ends[i + 1] = ends[i] + (degree if is_whole else amount)
        most = most if is_whole or replace else amount
    place, owner = np.empty(ends[-1], np.int64), np.empty(ends[-1], np.int64)
    size = 4
    while size < 4 * most:
        size *= 2
    taken = np.empty(size, np.int64)  # An open hash set of one node's positions.
    for i, node in enumerate(nodes):
        start, stop, out = ptr[node], ptr[node + 1], place[ends[i] : ends[i + 1]]
        owner[ends[i] : ends[i + 1]], own_seed = i, bits(seed, i)
        if amount < 0 or (len(out) == stop - start and not replace):
            for k in range(len(out)):
                out[k] = start + k
        elif replace:
            for k in range(len(out)):
                if len(weight):
                    out[k] = bisect(cumulative, start, stop, uniform(own_seed, k))
                else:
                    out[k] = start + below(own_seed, k, stop - start)
        elif len(weight):
            _distinct_by_weight(weight, cumulative, start, stop, taken, own_seed, out)
        else:
            _distinct(start, stop, taken, own_seed, out)
    return place, owner


@inline
def _distinct(start: int, stop: int, taken: ndarray, seed: Any, out: ndarray) -> None:
    """Floyd's algorithm: each subset is equally likely, for one random number an element."""
    _clear(taken)
    for k in range(len(out)):
        last = stop - len(out) + k
        edge = start + below(seed, k, last + 1 - start)
        if taken[_slot(taken, edge)] == edge:
            edge = last
        taken[_slot(taken, edge)] = out[k] = edge


@jit
def _distinct_by_weight(
    weight: ndarray,
    cumulative: ndarray,
    start: int,
    stop: int,
    taken: ndarray,
    seed: Any,
    out: ndarray,
) -> None:
    """Draws one after another, each by weight among those that are left.

    Repeats are drawn again. Where a few edges have nearly all the weight that would not end, so the
    rest are the first to ring of exponential clocks (Efraimidis and Spirakis), which is the same.
    """
    _clear(taken)
    count = 0
    for trial in range(_TRIALS * len(out)):
        edge = bisect(cumulative, start, stop, uniform(seed, trial))
        slot = _slot(taken, edge)
        if taken[slot] != edge:
            taken[slot] = out[count] = edge
            count += 1
            if count == len(out):
                return
    log_time = np.full(stop - start, np.inf)
    for edge in range(start, stop):
        if taken[_slot(taken, edge)] != edge:
            log_time[edge - start] = np.log(-np.log1p(-uniform(seed, -1 - edge)))
            log_time[edge - start] -= np.log(weight[edge])
    for k in range(count, len(out)):
        first = log_time.argmin()
        out[k], log_time[first] = start + first, np.inf


@inline
def _clear(taken: ndarray) -> None:
    for slot in range(len(taken)):
        taken[slot] = -1


@inline
def _slot(taken: ndarray, edge: int) -> int:
    """The slot that holds ``edge``, or else the free one where it belongs."""
    slot = edge & (len(taken) - 1)
    while taken[slot] != edge and taken[slot] >= 0:
        slot = (slot + 1) & (len(taken) - 1)
    return slot
