"""Adjacency matrices in Matrix Market and MATLAB files, which SciPy parses."""

import io
import warnings
import zlib
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from torch_geometric.data import Data

from pyg_csc._files import PathLike, read_bytes, read_chars
from pyg_csc._resources import check_memory
from pyg_csc.io.conversion import from_matrix

_BYTES_A_NODE = 200  # With its name.
_NAMES = ('node_names', 'names', 'nodes', 'nodename')


def read_matrix_market(path: PathLike) -> list[Data]:
    """The nodes are named by their numbers in the file, which start at 1."""
    with read_chars(path) as file:
        content = file.read().encode(errors='replace') + b'\n'
    try:
        rows, columns, entries = scipy.io.mminfo(io.BytesIO(content))[:3]
        if entries > len(content):
            raise ValueError(f'its header claims {entries:,} entries')
        check_memory(
            max(rows, columns) * _BYTES_A_NODE, f'a graph of {rows:,} nodes', 'check its header'
        )
        if rows != columns:
            raise ValueError(f'an adjacency matrix is square, and this is {rows} by {columns}')
        with warnings.catch_warnings(action='ignore'):  # About the type that it will return.
            matrix = scipy.io.mmread(io.BytesIO(content))
        return [from_matrix(matrix, [str(i + 1) for i in range(rows)])]
    except (ValueError, OverflowError) as error:
        raise ValueError(f'{path} cannot be read as Matrix Market: {error}') from None


def read_matlab(path: PathLike, variable: str | None = None) -> list[Data]:
    """The one square matrix, or the named one; with the node names in a cell array ``names``."""
    with read_bytes(path) as file:
        content = io.BytesIO(file.read())
    try:
        with warnings.catch_warnings(action='ignore'):
            found = scipy.io.loadmat(content)
    except NotImplementedError:
        raise ValueError(f"{path} is MATLAB's format 7.3: save it with '-v7'") from None
    except (
        ValueError,
        TypeError,
        OSError,
        IndexError,
        ArithmeticError,
        zlib.error,
        scipy.io.matlab.MatReadError,
    ) as error:
        raise ValueError(f'{path} is not a MATLAB file, or is damaged: {error}') from None
    square = [name for name, value in found.items() if _is_square(value)]
    if variable is None and len(square) == 1:
        variable = square[0]
    if variable not in square:
        raise ValueError(
            f'{path} has the square matrices {square}: name one (variable=, --variable)'
        )
    size = found[variable].shape[0]
    cells = [
        found[name].ravel()
        for name in _NAMES
        if name in found and isinstance(found[name], np.ndarray) and found[name].size == size
    ]
    return [
        from_matrix(
            found[variable],
            [str(np.squeeze(cell)).rstrip() for cell in cells[0]] if cells else None,
        )
    ]


def _is_square(value: Any) -> bool:
    is_matrix = scipy.sparse.issparse(value) or (isinstance(value, np.ndarray) and value.ndim == 2)
    return is_matrix and value.dtype.kind in 'biuf' and value.shape[0] == value.shape[1] > 1
