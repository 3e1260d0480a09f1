"""Writes word2vec's two formats: a line ``count dim``, then each key, a space and its vector."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy import ndarray

from pyg_csc._numba.decimal import format_rows
from pyg_csc._utils.files import PathLike, format_suffix, write_atomically
from pyg_csc._utils.resources import map_in_threads

SEPARATORS = re.compile(r'\s+', re.ASCII)
# Where a spreadsheet starts a cell, before what it would run as a formula.
_CELL, _FORMULA = '(?<![^,;"])', "(?='*[-=+@])"
_VALUES_AT_ONCE = 1 << 17
_PARTS_AT_ONCE = 16


def check_keys(keys: Iterable[str], remedy: str = "rename it, for instance with '_'") -> None:
    for key in keys:
        if not key or SEPARATORS.search(key):
            raise ValueError(
                f'cannot save the key {key!r}: word2vec files hold no key that is empty or has a '
                f'space, tab or line break; {remedy}'
            )


def unescaped(key: str) -> str:
    """Without the apostrophes that keep a key text in a ``.csv``."""
    return re.sub(f"{_CELL}'{_FORMULA}", '', key)


def write_word2vec(path: PathLike, keys: Sequence[str], vectors: ndarray, binary: bool) -> None:
    check_keys(keys)
    finite = np.isfinite(vectors.min(axis=1)) & np.isfinite(vectors.max(axis=1))
    if not finite.all():
        raise ValueError(f'cannot save {keys[finite.argmin()]!r}: its vector holds NaN or infinity')
    if format_suffix(path) == '.csv':
        keys = [re.sub(_CELL + _FORMULA, "'", key) for key in keys]
    count, dim = vectors.shape
    step = max(1, _VALUES_AT_ONCE // dim)

    def lines(start: int) -> bytes:
        part = np.ascontiguousarray(vectors[start : start + step], '<f4')
        if binary:
            rows = [b' ' + row.tobytes() + b'\n' for row in part]
        else:
            rows = format_rows(part).tobytes().splitlines(keepends=True)
        names = keys[start : start + step]
        return b''.join(key.encode() + row for key, row in zip(names, rows, strict=True))

    starts = range(0, count, step)
    with write_atomically(path) as file:
        file.write(f'{count} {dim}\n'.encode())
        for first in range(0, len(starts), _PARTS_AT_ONCE):
            file.writelines(
                map_in_threads(lines, starts[first : first + _PARTS_AT_ONCE], len(starts) > 1)
            )
