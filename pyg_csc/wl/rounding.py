"""Finds the floats that are one value, computed in several ways."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc.wl.chains import LONG_CHAIN, chained, spans
from pyg_csc.wl.labels import label_ids

_ERRORS: dict[type, float] = {np.float32: 1e-6, np.float64: 1e-14}  # As shares of a value.
_BANDS = (1, 4, 16, 64)  # The tolerances that are tried, in units of those errors.
_DIGITS = 6  # Numbers with no more were typed or rounded, and are exact.
_FEW = 4  # Fewer close values than this may be chance.
_SAMPLE = 1 << 22  # Number of entries from which the tolerance is estimated.


def by_rounding(points: ndarray, kind: ndarray) -> ndarray | None:
    """Groups of distinct rows that are one value, computed in several ways. None if none are."""
    if (points == points.round()).all():
        return None
    dtype = _precision(points)
    order = np.lexsort((points @ np.random.default_rng(0).uniform(1, 2, points.shape[1]), kind))
    count, error = max(_SAMPLE // points.shape[1], 1024), _ERRORS[dtype]
    # Rows that are close lie side by side in that order.
    rows, is_same_kind = points[order[:count]], np.diff(kind[order[:count]]) == 0
    largest = np.maximum(points.max(axis=0), -points.min(axis=0))
    step, zero = abs(np.diff(rows, axis=0)), error * np.minimum(largest, 1)
    if not (step <= _BANDS[-1] * error * largest).all(axis=1).any():
        return None
    is_exact = _are_short(rows[:64], dtype)
    is_exact[is_exact] = _are_short(points[:, is_exact], dtype)
    is_same_kind &= ~step[:, is_exact].any(axis=1)

    # The evidence is gaps that are tiny beside the values themselves: 1e-9 and 1e-12 are none.
    size = np.maximum(abs(rows[1:]), abs(rows[:-1]))
    is_noise = (size <= zero) & _have_noisy_zeros(rows, zero)
    gap = np.where(is_noise, 0, step / (size + 1e-300)).max(axis=1) / error
    if not (tolerance := _tolerance(np.where(is_same_kind, gap, np.inf))):
        return None

    # A small entry may then be a difference of ordinary ones, and have their error.
    typical = np.median(abs(points[order[:: len(order) // count + 1]]), axis=0)
    scale = np.where(typical > zero, typical, np.minimum(largest, 1)) + 1e-300
    with np.errstate(over='ignore'):
        ratio = (np.where(abs(points) > zero, points, 0) / scale).clip(-1e300, 1e300)
    places = np.arcsinh(ratio[:, ~is_exact]) / error
    gap = abs(np.diff(places[order[:count]], axis=0)).max(axis=1)
    tolerance = max(tolerance, _tolerance(np.where(is_same_kind, gap, np.inf)))
    kind = label_ids('labels', np.c_[kind, points[:, is_exact]], torch.device('cpu')).numpy()
    group = chained(places, kind, tolerance)
    is_continuous = spans(places, group)[group] > LONG_CHAIN * tolerance
    group[is_continuous] = len(group) + np.flatnonzero(is_continuous)
    return np.unique(group, return_inverse=True)[1] if not is_continuous.all() else None


def _have_noisy_zeros(points: ndarray, zero: ndarray) -> ndarray:
    """Which columns have entries around 0, as a cancellation leaves, and none a little larger."""
    tiny = np.where(is_tiny := abs(points) <= zero, points, 0)
    is_around = (tiny < 0).any(axis=0) & (tiny > 0).any(axis=0)
    is_beside = (points == 0).any(axis=0) & (abs(tiny).max(axis=0) > zero / 1000)
    return (is_around | is_beside) & (is_tiny | (abs(points) > 100 * zero)).all(axis=0)


def _are_short(points: ndarray, dtype: type) -> ndarray:
    """Which columns hold only whole numbers, and decimals of a few digits."""
    with np.errstate(all='ignore'):
        shift = 10.0 ** (_DIGITS - np.ceil(np.log10(abs(points))))
        is_short = ((points * shift).round() / shift).astype(dtype) == points
    return (is_short | (points == points.round())).all(axis=0)


def _tolerance(gap: ndarray) -> int:
    """The widest band that holds far more of the gaps between neighbours than chance puts there.

    Among many continuous values some lie close by chance, but then as many lie a little further
    apart: their gaps are exponential, with a rate that the wider ones show. Returns 0 for no band.
    """
    found = 0
    for low, high in zip((-1, *_BANDS), _BANDS, strict=False):
        open_, wider = gap[gap > low], gap[gap > high]
        rate = max(
            np.count_nonzero(wider <= end) / max((wider.clip(max=end) - high).sum(), high)
            for end in (2 * high, 16 * high, 128 * high)
        )
        by_chance = -len(open_) * np.expm1(-rate * (high - max(low, 0)))
        # A lone gap of many rounding errors is a real one.
        least = 2 * by_chance + 5 * by_chance**0.5 + (0 if high <= 4 or found == low else _FEW)
        if len(open_) - len(wider) > least:
            found = high
    return found


def equal_in_copies(labels: Any, sizes: Tensor) -> Any:
    """The labels of graphs end to end, in which those that hold the same numbers hold equal ones.

    Two graphs whose sorted columns agree but for rounding show how large its errors are, however
    densely the values lie. Only the labels of such graphs change.
    """
    if not (isinstance(labels, Tensor) and labels.is_floating_point() and labels.numel()):
        return labels
    if labels.layout != torch.strided or len(sizes.unique()) == len(sizes):
        return labels
    rows = labels.detach().cpu().reshape(len(labels), -1)
    if rows.equal(rows.round()) or not rows.sum().isfinite():
        return labels
    points = rows.to(torch.promote_types(rows.dtype, torch.float32)).numpy()
    dtype, size = _precision(points), sizes.numpy()
    limit, owner = _BANDS[-1] * _ERRORS[dtype], np.repeat(np.arange(len(size)), size)
    total = np.bincount(owner, abs(points).sum(axis=1), len(size))
    order, start = np.lexsort((total, size)), size.cumsum() - size
    is_near = (np.diff(size[order]) == 0) & (np.diff(total[order]) <= limit * total[order[1:]])
    pairs = np.c_[order[:-1], order[1:]][is_near]
    is_copy, error = np.zeros(len(size), bool), np.zeros(points.shape[1])
    for n in np.unique(size[pairs[:, 0]].clip(_FEW)):
        own = pairs[size[pairs[:, 0]] == n]
        first, second = np.sort(points[start[own.T, None] + np.arange(n)], axis=2)
        step, scale = abs(first - second), np.maximum(abs(first), abs(first).mean(1, keepdims=True))
        agree = (step <= limit * scale).all(axis=(1, 2)) & (step.any(axis=2).sum(axis=1) >= _FEW)
        is_copy[own[agree]] = True
        error = np.maximum(error, step[agree].max(axis=(0, 1), initial=0))
    chosen = np.flatnonzero(is_copy[owner])
    is_exact = _are_short(values := points[chosen].astype(np.float64), dtype)
    if is_exact[error > 0].all():
        return labels
    # Sorting pairs values that nearly tie with one another, and so understates the error.
    error = np.maximum(error, 2 * _ERRORS[dtype] * abs(values).mean(axis=0))
    distinct, ids = np.unique(values, axis=0, return_inverse=True)
    kind = label_ids('labels', distinct[:, is_exact], torch.device('cpu')).numpy()
    group = chained(distinct[:, ~is_exact] / error[~is_exact], kind, 2)
    member = chosen[np.unique(ids, return_index=True)[1]][np.unique(group, return_index=True)[1]]
    source = np.arange(len(points))
    source[chosen] = member[group[ids.ravel()]]
    return labels[torch.from_numpy(source).to(labels.device)]


def relative_error(points: ndarray) -> float:
    return _ERRORS[_precision(points)]


def _precision(points: ndarray) -> type:
    """A float64 may be a float32 that was cast."""
    with np.errstate(over='ignore'):
        return np.float32 if (points.astype(np.float32) == points).all() else np.float64
