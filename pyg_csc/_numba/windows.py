"""From sequences of ids to targets and the windows around them."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, interpreted_up_to, jit
from pyg_csc._numba.random import below, bits, uniform


@interpreted_up_to(40_000)
@jit
def subsample(
    ids: ndarray, offsets: ndarray, keep: ndarray, spans: ndarray, window: int, seed: int
) -> tuple[ndarray, ndarray]:
    """Drops tokens from some spans of a corpus: one with id i stays with chance ``keep[i]``.

    Whether a token stays depends on its position and the seed alone, so spans agree where they
    meet. Each brings up to ``window`` kept tokens from either side, to serve as context only.

    Returns:
        The kept ids and their segments, as :func:`slide` takes them.
    """
    size = (spans[:, 1] - spans[:, 0]).sum()
    kept = np.empty(size + 2 * window * len(spans) + 1, np.int32)
    segments = np.empty((size, 4), np.int64)
    end = count = 0
    for first, span_end in spans:
        line = np.searchsorted(offsets, first, side='right') - 1
        while first < span_end:
            last = min(span_end, offsets[line + 1])
            if first < last:
                left, margin = first, 0
                while left > offsets[line] and margin < window:
                    left -= 1
                    margin += uniform(seed, left) < keep[ids[left]]
                start = end
                end = _copy_kept(ids, keep, left, last, seed, kept, end, len(kept))
                segments[count, 0], segments[count, 1] = start, start + margin
                segments[count, 2] = end
                end = _copy_kept(ids, keep, last, offsets[line + 1], seed, kept, end, end + window)
                segments[count, 3] = end
                count += 1
            first, line = last, line + 1
    return kept[:end], segments[:count]


@inline
def _copy_kept(
    ids: ndarray, keep: ndarray, start: int, stop: int, seed: int, out: ndarray, end: int, full: int
) -> int:
    for position in range(start, stop):
        if end == full:
            break
        out[end] = ids[position]
        end += uniform(seed, position) < keep[ids[position]]
    return end


@jit
def slide(
    ids: ndarray, segments: ndarray, window: int, shrink: bool, exclude_self: bool, seed: int
) -> tuple[ndarray, ndarray, ndarray]:
    """Returns ``target``, ``ptr`` and ``context``. A target with no context is left out.

    A segment ``start, first, last, stop`` has the targets ``ids[first:last]``, whose contexts
    lie within ``ids[start:stop]``.
    """
    size = capacity = 0
    for start, first, last, stop in segments:
        size += last - first
        capacity += (last - first) * min(2 * window + 1, stop - start)
    target = np.empty(size, np.int32)
    ptr = np.zeros(size + 1, np.int64)
    context = np.empty(capacity, np.int32)
    stream = bits(seed, -1)
    count = end = 0
    for start, first, last, stop in segments:
        for centre in range(first, last):
            reach = 1 + below(stream, centre, window) if shrink else window
            for position in range(max(start, centre - reach), min(stop, centre + reach + 1)):
                context[end] = ids[position]
                end += ids[position] != ids[centre] if exclude_self else position != centre
            if end > ptr[count]:
                target[count] = ids[centre]
                count += 1
                ptr[count] = end
    return target[:count], ptr[: count + 1], context[:end]
