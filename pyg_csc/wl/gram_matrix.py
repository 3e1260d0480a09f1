"""The dense product of two sparse matrices whose columns range from full to almost empty."""

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_matrix

from pyg_csc._numba.gram import Compressed, add_sparse_product, set_dense_product
from pyg_csc._numba.simd import zero_rows
from pyg_csc._utils.resources import check_memory, map_in_threads

_DENSE = 1 / 10  # A column is made dense if more than this share of the graphs have its feature.
_ROWS_AT_ONCE = 128


def check_gram(n: int, m: int) -> None:
    check_memory(8 * n * m, f'a Gram matrix of {n:,} by {m:,}', "use output='features'")


def gram(a: csr_matrix, b: csr_matrix) -> ndarray:
    """a · bᵀ in float64, exactly, for matrices of counts."""
    n, m = a.shape[0], b.shape[0]
    check_gram(n, m)
    columns = b.T.tocsr()
    is_dense = _dense_columns(a, columns)
    dense = zero_rows(int(is_dense.sum()), m)
    dense.view(np.float32)[:, :m] = columns[is_dense].toarray()
    common, rare, sparse = map(_compressed, (a[:, is_dense], a[:, ~is_dense], columns[~is_dense]))
    out = np.empty((n, m))

    def fill(start: int) -> None:
        rows = (start, min(start + _ROWS_AT_ONCE, n))
        set_dense_product(common, dense, out, rows, zero_rows(1, m))
        add_sparse_product(rare, sparse, out, rows)

    map_in_threads(fill, range(0, n, _ROWS_AT_ONCE), n > _ROWS_AT_ONCE)
    return out


def _dense_columns(a: csr_matrix, columns: csr_matrix) -> ndarray:
    """The common features, as far as their products add up in float32 without rounding."""
    is_dense = np.diff(columns.indptr) > max(_DENSE * columns.shape[1], 2)
    common = np.flatnonzero(is_dense)
    if a.shape[0] and len(common):
        most = a[:, common].max(axis=0).toarray()[0] * columns[common].max(axis=1).toarray()[:, 0]
        order = most.argsort()
        is_dense[common[order[most[order].cumsum() > 2**24]]] = False
    return is_dense


def _compressed(matrix: csr_matrix) -> Compressed:
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data
