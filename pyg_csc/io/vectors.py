import itertools
import re
from array import array
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from numpy import ndarray

from pyg_csc._files import PathLike, read_bytes
from pyg_csc.data import Embeddings

_HEADER = re.compile(rb'\s*(\d{1,18})\s+(\d{1,18})\s*')
_CONTROL = re.compile(rb'[\x00-\x08\x0e-\x1f]')


def read_vectors(path: PathLike, *, binary: bool | None = None) -> Embeddings:
    """Reads word2vec's text or binary format, or GloVe's, which is the text without a header.

    Args:
        path: The file, plain or compressed. Its keys are UTF-8.
        binary: Whether the vectors are raw floats. By default the first one tells.
    """
    keys: list[str] = []
    values = array('f')  # Grows with what is there, whatever a header claims.
    with read_bytes(path) as file:
        first = file.readline().removeprefix(b'\xef\xbb\xbf')
        if first.startswith((b'\xff\xfe', b'\xfe\xff')):
            raise ValueError(f'{path} is UTF-16: save it as UTF-8')
        header = _HEADER.fullmatch(first)
        if header:
            count, dim = map(int, header.groups())
            second = file.readline()
            if binary is None:
                binary = _is_binary(second, dim)
            lines = enumerate(itertools.chain([second], file), 2)
            rows = _binary_rows(second, file, dim, path) if binary else _text_rows(lines, dim, path)
        elif binary:
            raise ValueError(f'{path} does not start with "count dim", as a binary file does')
        else:
            rows = _text_rows(enumerate(itertools.chain([first], file), 1), None, path)
        for key, vector in rows:
            keys.append(_decode(key, len(keys), path))
            values.frombytes(vector.tobytes())
    if header and len(keys) != count:
        raise ValueError(f'{path} holds {len(keys):,} vectors, but its header says {count:,}')
    if not header and not keys:
        raise ValueError(f'{path} is empty: it holds no vectors')
    vectors = np.asarray(values).reshape(len(keys), dim if header else -1)
    finite = np.isfinite(vectors).all(axis=1)
    if not finite.all():
        raise ValueError(f'{path}: the vector of {keys[finite.argmin()]!r} holds NaN or infinity')
    try:
        return Embeddings(keys, vectors)
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None


def _is_binary(row: bytes, dim: int) -> bool:
    """Whether the bytes from the first key to the first line feed are other than a text row."""
    fields = row.split()[1:]
    if not row.strip() or (len(fields) >= dim and _numbers(fields[-dim:]) is not None):
        return False
    # A text row with a mistake should be reported as one. Floats are seldom printable for long.
    rest = row.partition(b' ')[2]
    return not rest.isascii() or _CONTROL.search(rest) is not None or len(fields) < 2


def _text_rows(
    lines: Iterable[tuple[int, bytes]], dim: int | None, path: PathLike
) -> Iterator[tuple[bytes, ndarray]]:
    for number, line in lines:
        if not (fields := line.split()):
            continue
        dim = dim or max(len(fields) - 1, 1)
        key, vector = fields[:-dim], _numbers(fields[-dim:])
        # Some of GloVe's own keys hold spaces, but a number there means a row that is too long.
        if not key or vector is None or (len(key) > 1 and _numbers(key[-1:]) is not None):
            shown = line.strip()[:50].decode(errors='replace')
            raise ValueError(
                f'{path}, line {number}: expected a key and {dim} numbers, got {len(fields)} '
                f'fields, starting {shown!r}'
            )
        yield b' '.join(key), vector


def _binary_rows(
    buffer: bytes, file: IO[bytes], dim: int, path: PathLike
) -> Iterator[tuple[bytes, ndarray]]:
    start = 0
    while True:
        space = buffer.find(b' ', start)
        if space >= 0 and (end := space + 1 + 4 * dim) <= len(buffer):
            vector = np.frombuffer(buffer, '<f4', dim, space + 1).astype(np.float32)
            yield buffer[start:space].lstrip(b'\n'), vector
            start = end
        elif more := file.read(max(1 << 20, len(buffer) - start)):
            buffer, start = buffer[start:] + more, 0
        elif buffer[start:].strip():
            raise ValueError(f'{path} is cut short: it ends within a vector of {dim} floats')
        else:
            return


def _numbers(fields: list[bytes]) -> ndarray | None:
    try:
        with np.errstate(over='ignore'):
            return np.array(fields, np.float32)
    except ValueError:
        return None


def _decode(key: bytes, row: int, path: PathLike) -> str:
    try:
        return key.decode()
    except UnicodeDecodeError:
        raise ValueError(
            f'{path}: the key of vector {row + 1}, {key[:40]!r}, is not UTF-8'
        ) from None
