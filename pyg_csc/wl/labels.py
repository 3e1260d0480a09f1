"""Labels of any type as dense ids: two rows get one id exactly when their values are equal."""

import contextlib
import hashlib
import json
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._graph.one_hot import as_rows
from pyg_csc._numba.rows import number_rows
from pyg_csc._utils.checks import check_type


def label_ids(name: str, labels: Any, device: torch.device) -> Tensor:
    """Takes a tensor, an array or a list, with a number, a text or a row of them for each item."""
    rows = label_rows(name, labels)
    if isinstance(rows, Tensor):
        return number(rows).to(device)
    table: dict[Hashable, int] = {}
    ids = [table.setdefault(row, len(table)) for row in rows]
    return torch.tensor(ids, dtype=torch.long, device=device)


def label_rows(name: str, labels: Any) -> Tensor | list[tuple[Any, ...]]:
    """The labels as a matrix or as a list of tuples, with no NaN in them."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in 'biuf' and labels.itemsize <= 8:
        labels = torch.from_numpy(labels.astype(labels.dtype.newbyteorder('=')))
    if isinstance(labels, Tensor):
        if labels.dim() == 0:
            raise ValueError(f'{name} must have a row for each item, got a single number')
        labels = labels.detach().to_dense()
        labels = torch.view_as_real(labels.resolve_conj()) if labels.is_complex() else labels
        matrix = as_rows(labels)
        if matrix.is_floating_point() and matrix.numel() and matrix.amax().isnan():
            raise _not_a_number(name, int(matrix.isnan().any(dim=1).nonzero()[0]))
        return matrix
    if isinstance(labels, str) or not hasattr(labels, '__len__'):
        raise TypeError(f'{name} must be a tensor, an array or a list, got {type(labels).__name__}')
    rows = [flatten(row) for row in labels]
    for i, row in enumerate(rows):
        if any(value != value for value in row):
            raise _not_a_number(name, i)
    return rows


def join_labels(name: str, parts: Sequence[Any], sizes: Sequence[int], kind: str) -> Any:
    """The labels of several graphs end to end, or ``None`` if none has any."""
    present = [i for i, part in enumerate(parts) if part is not None and sizes[i]]
    if not present:
        return None
    for i, (part, size) in enumerate(zip(parts, sizes, strict=True)):
        if part is None and size:
            raise ValueError(
                f'{kind} {present[0]} has labels and {kind} {i} has none: give all of them '
                f'labels, or use none ({name}=None, --labels)'
            )
        if part is not None and (count := count_rows(part)) != size:
            raise ValueError(f'{name} of {kind} {i} must have {size} rows, got {count}')
    parts = [parts[i] for i in present]
    if {type(part) for part in parts} == {Tensor} and len({part.dtype for part in parts}) == 1:
        with contextlib.suppress(RuntimeError):  # Their shapes, layouts or devices differ.
            return torch.cat(parts)
    # No dtype holds all values of two others, but Python's numbers do.
    return [row for part in parts for row in as_tuples(label_rows(name, part))]


def label_hashes(name: str, labels: Any, count: int) -> ndarray:
    """64 bits for each label that depend on its value alone, in every process and release."""
    rows = torch.empty(count, 0) if labels is None else label_rows(name, labels)
    ids = label_ids(name, rows, torch.device('cpu')).numpy()
    first = np.unique(ids, return_index=True)[1]
    distinct = as_tuples(rows[first]) if isinstance(rows, Tensor) else [rows[i] for i in first]
    return np.array([_hash_of(row, name) for row in distinct], np.uint64)[ids]


def row_hashes(rows: ndarray) -> ndarray:
    """The same for a small matrix of int64, cached since the rows of a data set repeat."""
    if rows.shape[1] == 0:
        return np.full(len(rows), _hash_of_bytes(b''), np.uint64)
    return np.fromiter(
        map(_hash_of_bytes, rows.view(f'V{rows[0].nbytes}')[:, 0].tolist()), np.uint64
    )


@lru_cache(maxsize=1024)
def _hash_of_bytes(row: bytes) -> int:
    return _hash_of(np.frombuffer(row, np.int64).tolist(), '')


def _hash_of(row: Sequence[Any], name: str) -> int:
    text = json.dumps([_canonical(name, value) for value in row])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], 'little')


def number(matrix: Tensor) -> Tensor:
    """Ids for the rows of a matrix without NaN, on its device."""
    if matrix.numel() == 0:
        return torch.zeros(len(matrix), dtype=torch.long, device=matrix.device)
    if matrix.is_floating_point():
        matrix = matrix + 0.0  # -0.0 becomes 0.0, and then equal values have equal bits.
    kind = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[matrix.element_size()]
    matrix = matrix.contiguous().view(kind)
    if matrix.device.type == 'cpu':
        return torch.from_numpy(number_rows(matrix.numpy()))
    return matrix.unique(dim=0, return_inverse=True)[1]


def count_rows(labels: Any) -> int | None:
    try:
        return labels.shape[0] if hasattr(labels, 'shape') else len(labels)
    except (IndexError, TypeError):  # A single number.
        return None


def as_tuples(rows: Tensor | list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return list(map(tuple, rows.tolist())) if isinstance(rows, Tensor) else rows


def _canonical(name: str, value: Any) -> Any:
    """One form for values that are equal: 1, 1.0 and True are all 1."""
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if isinstance(value, float):
        return {'float': value.hex()}
    return check_type(f'a label in {name}', value, (str, type(None)), 'a number or a text')


def flatten(row: Any) -> tuple[Any, ...]:
    row = row.tolist() if hasattr(row, 'tolist') else row
    if isinstance(row, list | tuple):
        return tuple(value for part in row for value in flatten(part))
    return (row,)


def _not_a_number(name: str, row: int) -> ValueError:
    return ValueError(f'row {row} of {name} holds NaN, which equals nothing: give it a value')
