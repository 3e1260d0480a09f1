"""Float labels that are one label: those within ``atol``, or that differ only by rounding."""

from numbers import Real
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._utils.checks import check_positive
from pyg_csc.wl.chains import LONG_CHAIN, chained, spans
from pyg_csc.wl.coloring import first_members
from pyg_csc.wl.labels import label_ids, label_rows
from pyg_csc.wl.rounding import by_rounding


def check_atol(atol: float | None) -> float | None:
    return None if atol is None else check_positive('atol', atol, or_zero=True)


def close_ids(name: str, labels: Any, atol: float | None, device: torch.device) -> Tensor:
    """Like ``label_ids``, but rows share an id if a chain of steps within ``atol`` joins them.

    Without an ``atol``, those do that differ only by rounding.
    """
    rows = label_rows(name, labels)
    ids = label_ids(name, rows, device)
    if atol == 0 or (isinstance(rows, Tensor) and not rows.is_floating_point()):
        return ids
    first = first_members(ids)
    if isinstance(rows, Tensor):
        points, kind = (
            rows[first.to(rows.device)].cpu().double().numpy(force=True),
            np.zeros(len(first)),
        )
    else:
        points, kind = _numbers([rows[i] for i in first.tolist()])
    points = points.clip(-1e300, 1e300)
    if len(points) < 2 or points.size == 0:
        return ids
    if atol is None:
        group = by_rounding(points, kind)
        return ids if group is None else torch.from_numpy(group).to(device)[ids]
    group = chained(points, kind, atol)
    if (span := spans(points, group).max()) > LONG_CHAIN * atol:
        raise ValueError(
            f'with atol={atol:g}, a chain of close labels in {name} would join two that are '
            f'{span:.2g} apart: lower atol (--atol), or leave it out'
        )
    return torch.from_numpy(group).to(device)[ids]


def _numbers(rows: list[tuple[Any, ...]]) -> tuple[ndarray, ndarray]:
    """The numbers in rows of any values, and an id for what else each row holds."""
    if not any(isinstance(value, float) for row in rows for value in row):
        return np.empty((len(rows), 0)), np.zeros(len(rows))
    points = np.zeros((len(rows), max(map(len, rows))))
    for point, row in zip(points, rows, strict=True):
        point[: len(row)] = [value if isinstance(value, Real) else 0 for value in row]
    rest = [[0 if isinstance(value, Real) else value for value in row] for row in rows]
    return points, label_ids('labels', rest, torch.device('cpu')).numpy()
