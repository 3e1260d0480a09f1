"""Products with a sparse matrix, straight into some rows of a dense one."""

from numpy import ndarray

from pyg_csc._numba.jit import jit_in_place
from pyg_csc._numba.simd import load, store

Compressed = tuple[ndarray, ndarray, ndarray]  # Rows, as offsets, indices and values.


@jit_in_place
def set_dense_product(
    a: Compressed, b: ndarray, out: ndarray, rows: tuple[int, int], total: ndarray
) -> None:
    """out = a · b. ``b`` and ``total``, one row of scratch, are from ``zero_rows``."""
    ptr, index, value = a
    width = len(total[0, 0].values)
    for t in range(b.shape[1]):
        for i in range(*rows):
            tile = 0 * load(total, 0, t)
            for entry in range(ptr[i], ptr[i + 1]):
                tile = tile + value[entry] * load(b, index[entry], t)
            store(total, 0, t, tile)
            part = out[i, t * width : (t + 1) * width]
            for j in range(len(part)):
                part[j] = total[0, t].values[j]


@jit_in_place
def add_sparse_product(a: Compressed, b: Compressed, out: ndarray, rows: tuple[int, int]) -> None:
    """out += a · b."""
    for i in range(*rows):
        for entry in range(a[0][i], a[0][i + 1]):
            k, value = a[1][entry], a[2][entry]
            for other in range(b[0][k], b[0][k + 1]):
                out[i, b[1][other]] += value * b[2][other]
