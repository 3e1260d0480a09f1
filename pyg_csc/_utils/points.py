from typing import Any

import numpy as np
from numpy import ndarray
from torch import Tensor


def as_points(name: str, points: Any) -> ndarray:
    """Takes a tensor, an array, nested lists or ``Embeddings``: a finite row for each point."""
    points = getattr(points, 'vectors', points)
    if isinstance(points, Tensor):
        points = (
            (points if points.element_size() > 2 else points.float()).to_dense().numpy(force=True)
        )
    if hasattr(points, 'toarray'):
        raise TypeError(
            f'{name} is a sparse matrix: reduce it first, as TruncatedSVD does, or call toarray()'
        )
    rows = np.asarray(points)
    if rows.ndim != 2 or rows.size == 0 or rows.dtype.kind not in 'biuf':
        raise ValueError(
            f'{name} must be a matrix of numbers, got {rows.dtype} of shape {list(rows.shape)}'
        )
    if not (is_finite := np.isfinite(rows).all(axis=1)).all():
        raise ValueError(f'row {is_finite.argmin()} of {name} holds NaN or infinity')
    return np.array(rows, np.result_type(rows.dtype, np.float32), order='C')
