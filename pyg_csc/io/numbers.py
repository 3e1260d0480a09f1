"""Tables of numbers without a header, as TU and OGB keep their graphs."""

import re
import warnings

import numpy as np
from numpy import ndarray

from pyg_csc._utils.files import PathLike, read_chars


def read_numbers(
    path: PathLike, columns: int | None = None, dtype: type = np.int64, gaps: bool = False
) -> ndarray:
    """Commas or spaces part the numbers. With ``gaps``, an empty cell or line is NaN."""
    with read_chars(path) as file:
        lines = file.read().splitlines()
    if gaps:
        lines = [re.sub(r'(^|(?<=,))\s*(""\s*)?(?=,|$)', 'nan', line) for line in lines]
    lines = [line.replace(',', ' ') for line in lines]
    # NumPy's integer parser reads some characters past ASCII as digits, and crashes on others.
    for number, line in enumerate(lines, 1):
        if not line.isascii() and not ''.join(row := line.partition('#')[0].split()).isascii():
            wanted = 'whole numbers' if dtype is np.int64 else 'numbers'
            raise ValueError(f'{path}, line {number}: expected {wanted}, got {row!r:.60}')
    try:
        with warnings.catch_warnings(action='ignore'):  # About an empty file.
            table: ndarray = np.loadtxt(lines, dtype, ndmin=2)
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None
    if len(table) and columns not in (None, table.shape[1]):
        raise ValueError(f'{path} must have {columns} numbers a row, got {table.shape[1]}')
    return table.reshape(len(table), columns or table.shape[1])
