"""The dense product of two sparse matrices whose columns range from full to almost empty."""

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_matrix

from pyg_csc._numba.gram import add_product
from pyg_csc._resources import check_memory, map_in_threads

_DENSE = 1 / 100  # The share of the result that a column must reach to be worth a dense product.
_ROWS_AT_ONCE = 256


def gram(a: csr_matrix, b: csr_matrix) -> ndarray:
    """a · bᵀ in float64."""
    (n, width), m = a.shape, b.shape[0]
    check_memory(8 * n * m, f'a Gram matrix of {n:,} by {m:,}', "use output='features'")
    reach = np.bincount(a.indices, minlength=width) * np.bincount(b.indices, minlength=width)
    is_dense = reach > max(_DENSE * n * m, n + m)
    out = np.empty((n, m))
    left, right = (torch.from_numpy(each[:, is_dense].toarray()) for each in (a, b))
    torch.mm(left, right.T, out=torch.from_numpy(out))
    rows, columns = (
        (each.indptr, each.indices, each.data)
        for each in (a[:, ~is_dense], b[:, ~is_dense].T.tocsr())
    )
    map_in_threads(
        lambda start: add_product(rows, columns, out, start, min(start + _ROWS_AT_ONCE, n)),
        range(0, n, _ROWS_AT_ONCE),
        n > _ROWS_AT_ONCE,
    )
    return out
