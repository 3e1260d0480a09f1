import itertools
import os
import re
import warnings
from array import array
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy import ndarray

from pyg_csc._utils.files import UNDECODED, PathLike, decoding, format_suffix, log, read_bytes
from pyg_csc._utils.points import as_points
from pyg_csc.data import Embeddings
from pyg_csc.data.word2vec_format import unescaped
from pyg_csc.io.table import Table, find_column, is_number, plain_names

_HEADER = re.compile(
    rb'(?:\xef\xbb\xbf)?[ \t]*"?(\d{1,18})"?[ \t,;]+"?(\d{1,18})"?[ \t,;]*(?:\r?\n|\r|$)'
)
_NO_AXIS = '|id|index|label|class|cluster|community'  # pandas' row numbers have no heading.
_RAW = 'surrogateescape'  # The original word2vec cuts a long key, even within a character.

Rows = Iterator[tuple[str, ndarray]]


def read_vectors(
    path: PathLike, *, binary: bool | None = None, encoding: str | None = None
) -> Embeddings:
    """Reads word2vec's text or binary format, GloVe's, or a table with a key and numbers a row.

    A row whose key is blank, was seen before or cannot be decoded is left out, with a warning.
    More than one such row in a hundred is an error.

    Args:
        path: The file, plain or compressed.
        binary: Whether the vectors are raw floats. By default the first one tells.
        encoding: By default it is detected, and UTF-8 in a binary file.

    Example:
        >>> from pathlib import Path
        >>> import pyg_csc as csc
        >>> _ = Path('vectors.txt').write_text('2 2\\nfox 1 0\\nhen 0.5 2\\n')
        >>> csc.io.read_vectors('vectors.txt')['hen']
        tensor([0.5000, 2.0000])
    """
    keys: dict[str, None] = {}
    values, lost = array('f'), []  # They grow with what is there, whatever a header claims.
    with read_bytes(path) as file:
        if re.match(rb'\x80[\x02-\x05]', head := file.read(1 << 18)):
            raise ValueError(
                f"{path} is a pickle, which could run code: if it is gensim's, write it with "
                'wv.save_word2vec_format'
            )
        header: Any = _HEADER.match(head)
        if binary is None:
            binary = bool(header) and _is_binary(head[header.end() :], int(header[2]))
        if binary and not header:
            raise ValueError(f'{path} does not start with "count dim", as a binary file does')
        file.seek(header.end() if binary else 0)
        with decoding(file, path, encoding or ('utf-8' if binary else None), _RAW) as text:
            if binary:
                rows = _binary_rows(file, int(header[2]), path, encoding or 'utf-8')
            else:
                header, rows = _text(text, path)
            for key, vector in rows:
                if not key or key in keys or UNDECODED.search(key):
                    lost.append(key)
                else:
                    keys[key] = None
                    values.frombytes(vector.tobytes())
    if header and (count := len(keys) + len(lost)) != int(header[1]):
        raise ValueError(f'{path} holds {count:,} vectors, but its header says {int(header[1]):,}')
    if lost:
        told = (
            f'{path}: of {len(keys) + len(lost):,} keys, {len(lost):,} such as {lost[0]!a} are '
            'blank, repeated, or in another encoding'
        )
        if len(lost) > min(len(keys), 1 + len(keys) // 100):
            raise ValueError(f'{told}: correct them, or name that (encoding=, --encoding)')
        warnings.warn(f'{told}, and are left out', stacklevel=2)
    if not header and not keys:
        raise ValueError(f'{path} is empty: it holds no vectors')
    if header and not int(header[2]):
        raise ValueError(f'{path}: its header says that a vector has 0 numbers')
    names = list(map(unescaped, keys) if format_suffix(path) == '.csv' else keys)
    if not header and all(re.fullmatch(r'-?\d+[.,]\d+([eE][-+]?\d+)?', key) for key in keys):
        raise ValueError(
            f'{path} has numbers such as {names[0]} for keys: put a key first in a row'
        )
    vectors = np.asarray(values).reshape(len(keys), int(header[2]) if header else -1)
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise ValueError(f'{path}: the vector of {names[finite.argmin()]!r} holds NaN or infinity')
    log.info(f'{path}: {len(keys):,} {"binary " * binary}vectors of length {vectors.shape[1]:,}')
    return Embeddings(names, vectors)


def _is_binary(body: bytes, dim: int) -> bool:
    """Whether the bytes from the first key to the first line feed are other than a text row."""
    row = body.partition(b'\n')[0]
    if row.isascii() and b'\r ' not in row:
        row = row.partition(b'\r')[0]
    fields = re.split(rb'[\s,;"]+', row.strip(b' \r\t,;"'))
    if not row.strip() or (len(fields) >= dim and _numbers(fields[-dim:]) is not None):
        return False
    # A text row with a mistake should be reported as one. Floats are seldom printable for long.
    return len(fields) < 3 or bool(re.search(rb'[^\t-\r -\x7f]', row.partition(b' ')[2]))


def _text(file: IO[str], path: PathLike) -> tuple[Any, Rows]:
    """Any header, and the rows. In word2vec's own layout, even # and " are keys."""
    top = list(itertools.islice(file, 20))
    place = next((i for i, line in enumerate(top) if line.strip() and not line.startswith('# ')), 0)
    if header := _HEADER.fullmatch(''.join(top[place : place + 1]).encode(errors=_RAW)):
        top[: place + 1] = ['\n'] * (place + 1)
    sample = [line.encode(errors=_RAW).split() for line in top if line.strip()][:2]
    lines, dim = itertools.chain(top, file), int(header[2]) if header else None
    is_plain = all(len(row) > 1 and _numbers(row[1:]) is not None for row in sample[:1])
    is_quoted = all(re.fullmatch(b'".+"', row[0]) for row in sample)
    is_headed = not header and any(len(r) > 3 and _is_counting(r[1:]) for r in sample[:1])
    if is_plain and not (is_quoted or is_headed):
        return header, _text_rows(lines, dim, path)
    return header, _table_rows(Table(''.join(lines), path), dim, path)


def _table_rows(table: Table, dim: int | None, path: PathLike) -> Rows:
    """Under a header the keys may stand anywhere, and other columns of words are passed over."""
    first, *rest = table.top or [['']]
    is_headed = (
        _is_counting(first[1:]) or _is_counting(first[2:]) or not any(map(is_number, first[1:]))
    )
    rows, key, unread = iter(table), 0, set()
    if is_headed and dim is None and first[1:] and next(rows):
        words = [
            i for i in range(len(first)) if not any(is_number(''.join(r[i:][:1])) for r in rest)
        ]
        key = find_column(plain_names(first), 'node|vertex|word|token|key', 'id|name') or 0
        if not first[key] and words[:1] == [1] and len({r[1] for r in rest if r[1:]}) == len(rest):
            key = 1  # After pandas' row numbers.
        others = (i for i, name in enumerate(plain_names(first)) if re.fullmatch(_NO_AXIS, name))
        unread = {*words, *others} - {key}
        if names := [first[i] for i in sorted(unread) if first[i] and rest]:
            log.info(f'{path}: without the columns {names}')
    for number, row in rows:
        fields = [f for i, f in enumerate(row) if i != key and i not in unread]
        dim = dim or len(fields)
        vector = _numbers([field.replace(',', '.').replace('−', '-') for field in fields])
        if vector is None or len(fields) != dim or not fields or key >= len(row):
            raise _bad_row(path, number, dim, ' '.join(row))
        yield row[key], vector


def _is_counting(fields: list[Any]) -> bool:
    """As pandas heads its columns."""
    is_whole = len(fields) > 1 and all(field.isascii() and field.isdigit() for field in fields)
    return is_whole and list(map(int, fields)) == list(range(len(fields)))


def _bad_row(path: PathLike, number: int, dim: int, line: str) -> ValueError:
    return ValueError(
        f'{path}, line {number}: expected a key and {dim or "some"} numbers, got '
        f'{len(line.split())} fields, starting {line.strip()[:50]!r}'
    )


def _text_rows(lines: Iterable[str], dim: int | None, path: PathLike) -> Rows:
    for number, line in enumerate(lines, 1):
        if not (fields := line.encode(errors=_RAW).split()):
            continue
        dim = dim or max(len(fields) - 1, 1)
        key, vector = fields[:-dim], _numbers(fields[-dim:])
        is_short = len(fields) < dim + (line[0] not in ' \t')
        # Some of GloVe's own keys hold spaces, but a number there means a row that is too long.
        if is_short or vector is None or (len(key) > 1 and _numbers(key[-1:]) is not None):
            raise _bad_row(path, number, dim, line)
        yield b' '.join(key).decode(errors=_RAW), vector


def _binary_rows(file: IO[bytes], dim: int, path: PathLike, encoding: str) -> Rows:
    buffer, start = b'', 0
    while True:
        space = buffer.find(b' ', start)
        if space >= 0 and (end := space + 1 + 4 * dim) <= len(buffer):
            vector = np.frombuffer(buffer, '<f4', dim, space + 1).astype(np.float32)
            yield buffer[start:space].lstrip(b'\n').decode(encoding, _RAW), vector
            start = end
        elif more := file.read(max(1 << 20, len(buffer) - start)):
            buffer, start = buffer[start:] + more, 0
        elif buffer[start:].strip():
            raise ValueError(f'{path} is cut short: it ends within a vector of {dim} floats')
        else:
            return


def _numbers(fields: list[Any]) -> ndarray | None:
    try:
        with np.errstate(over='ignore'):
            return np.array(fields, np.float32)
    except ValueError:
        return None


def as_embeddings(vectors: Any) -> Embeddings:
    """Takes ``Embeddings``, a file, gensim's ``KeyedVectors``, or a matrix with ids for keys."""
    if isinstance(vectors, str | os.PathLike):
        return read_vectors(vectors)
    rows = as_points('vectors', vectors)
    keys = (
        vectors.keys if isinstance(vectors, Embeddings) else getattr(vectors, 'index_to_key', None)
    )
    return Embeddings(range(len(rows)) if keys is None else keys, rows)
