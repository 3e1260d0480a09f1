"""Products of sparse matrices, straight into a dense one."""

from numpy import ndarray

from pyg_csc._numba.jit import jit

Compressed = tuple[ndarray, ndarray, ndarray]  # Offsets, indices and values.


@jit
def add_product(a: Compressed, b: Compressed, out: ndarray, start: int, stop: int) -> None:
    """Adds the rows ``start:stop`` of a · b to ``out``. Both are in compressed rows."""
    for i in range(start, stop):
        for entry in range(a[0][i], a[0][i + 1]):
            k, value = a[1][entry], a[2][entry]
            for other in range(b[0][k], b[0][k + 1]):
                out[i, b[1][other]] += value * b[2][other]
