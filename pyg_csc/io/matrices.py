"""Adjacency matrices in Matrix Market and MATLAB files, which SciPy parses."""

import io
import pickle
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from torch_geometric.data import Data

from pyg_csc._utils.files import PathLike, read_bytes, read_chars
from pyg_csc._utils.resources import check_nodes
from pyg_csc.io.conversion import from_matrix

_NAMES = ('node_names', 'names', 'nodes', 'nodename', 'Problem.aux.nodename')
# SciPy reads 1,5 as 1, and crashes on a zero byte.
_STRAY = re.compile(rb'%[^\0\n]*|([^-+.\deE\s])')
_LOAD_MATLAB = """
import io, pickle, sys, scipy.io
try:
    found = scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()))
except NotImplementedError:
    sys.exit("it has format 7.3, so save it with '-v7'")
pickle.dump(found, sys.stdout.buffer)
"""


def read_matrix_market(path: PathLike) -> list[Data]:
    """The nodes are named by their numbers in the file, which start at 1."""
    with read_chars(path) as file:
        content = file.read().encode(errors='replace') + b'\n'
    try:
        _check_characters(content)
        _check_size_line(content)
        rows, columns = scipy.io.mminfo(io.BytesIO(content))[:2]
        check_nodes(max(rows, columns), 'its size line')
        if rows != columns:
            raise ValueError(f'an adjacency matrix is square, and this is {rows} by {columns}')
        with warnings.catch_warnings(action='ignore'):  # About the type that it will return.
            matrix = scipy.io.mmread(io.BytesIO(content))
        return [from_matrix(matrix, [str(i + 1) for i in range(rows)])]
    except (ValueError, OverflowError) as error:
        raise ValueError(f'{path} cannot be read as Matrix Market: {error}') from None


def _check_characters(content: bytes) -> None:
    if stray := next((found for found in _STRAY.finditer(content) if found[1]), None):
        line = content.count(b'\n', 0, stray.start()) + 1
        raise ValueError(f'line {line} holds {stray[1].decode("latin-1")!r} among its numbers')


def _check_size_line(content: bytes) -> None:
    lines = re.findall(rb'(?m)^[ \t]*[^%\s].*', content)
    size = lines[0].split() if lines else []
    if b'coordinate' not in content.partition(b'\n')[0].lower():
        if len(size) == 2 and int(size[0]) * int(size[1]) > 2 * len(content):
            raise ValueError(f'its size line claims {int(size[0]) * int(size[1]):,} entries')
    elif len(size) != 3 or not b''.join(size).isdigit() or int(size[2]) != len(lines) - 1:
        claim = (
            f'claims {int(size[2]):,}' if size[2:] and size[2].isdigit() else 'gives no count of'
        )
        raise ValueError(
            f'its size line, "rows columns entries", is missing or wrong: the first line of '
            f'numbers {claim} entries, and {max(len(lines) - 1, 0):,} follow'
        )


def read_matlab(path: PathLike, variable: str | None = None) -> list[Data]:
    """The one square matrix, or the named one; with the node names in a cell array ``names``."""
    found = dict(_flattened(_load_matlab(path)))
    square = [name for name, value in found.items() if _is_square(value)]
    if variable is None:
        variable = square[0] if len(square) == 1 else 'Problem.A'  # As SuiteSparse has it.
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
    names = [str(np.squeeze(cell)).rstrip() for cell in cells[0]] if cells else None
    try:
        check_nodes(size, 'its size')
        return [from_matrix(found[variable], names)]
    except ValueError as error:
        raise ValueError(f'{path}, variable {variable}: {error}') from None


def _load_matlab(path: PathLike) -> dict[str, Any]:
    """In a process of its own, because one wrong byte can give SciPy a segmentation fault."""
    with read_bytes(path) as file:
        command = [sys.executable, '-P', '-W', 'ignore', '-c', _LOAD_MATLAB]
        child = subprocess.run(command, input=file.read(), capture_output=True, check=False)
    if child.returncode:
        cause = child.stderr.decode(errors='replace').strip().rpartition('\n')[2]
        raise ValueError(f'{path} cannot be read as MATLAB: {cause or "it is damaged"}')
    return pickle.loads(child.stdout)


def _flattened(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """With the fields of each struct, as ``struct.field``."""
    for name, value in variables.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            yield from _flattened(
                {f'{name}.{key}': value[key].flat[0] for key in value.dtype.names}
            )
        yield name, value


def _is_square(value: Any) -> bool:
    is_matrix = scipy.sparse.issparse(value) or (isinstance(value, np.ndarray) and value.ndim == 2)
    return is_matrix and value.dtype.kind in 'biuf' and value.shape[0] == value.shape[1] > 1
