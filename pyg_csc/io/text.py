import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy import ndarray

from pyg_csc._checks import check_int
from pyg_csc._files import PathLike, read_chars
from pyg_csc._numba.pieces import expand, find_pieces
from pyg_csc._numba.sequences import SequenceTable
from pyg_csc.data.corpus import Corpus, prune
from pyg_csc.io.tokenizers import Tokenizer, resolve_tokenizer

_CHUNK = 1 << 18  # Characters read at once.


def read_text(
    path: PathLike,
    min_count: int = 5,
    *,
    tokenizer: Any = 'words',
    encoding: str = 'utf-8',
) -> Corpus:
    """Reads a text file. A line is a sentence, however long: no window crosses its end.

    Args:
        path: The file, plain or compressed.
        min_count: Words seen less often are dropped.
        tokenizer: ``'words'`` lower-cases and drops punctuation; ``'whitespace'`` only splits,
            and so keeps tokens as typed; or a function from a line to its tokens, or a
            Hugging Face tokenizer.
        encoding: The file's text encoding.
    """
    check_int('min_count', min_count)
    tokenize = resolve_tokenizer(tokenizer)
    table: dict[str, int] = defaultdict(itertools.count().__next__)
    ids, offsets = array('i'), array('q', [0])
    with read_chars(path, encoding) as file:
        if not isinstance(tokenizer, str):
            for line in file:
                ids.extend(map(table.__getitem__, tokenize(line.rstrip('\n'))))
                offsets.append(len(ids))
        else:
            for part, ends in _encode(_chunks(file), tokenize, table):
                offsets.frombytes((len(ids) + ends).tobytes())
                ids.frombytes(part.tobytes())
    return Corpus(*prune(np.asarray(ids), np.asarray(offsets), list(table), min_count, path))


def _encode(
    chunks: Iterable[str], tokenizer: Tokenizer, table: dict[str, int]
) -> Iterator[tuple[ndarray, ndarray]]:
    """The token ids and line ends of each chunk. Each distinct piece is tokenised only once."""
    seen = SequenceTable(np.uint8)
    seen.number(np.frombuffer(b'\n', np.uint8), np.array([0]), np.array([1]))  # Piece 0.
    ptr, tokens = array('q', [0, 0]), array('i')
    for chunk in chunks:
        if '\0' in chunk:
            raise UnicodeError('a binary file, or UTF-16 without a byte-order mark')
        chars, known = np.frombuffer(chunk.encode(), np.uint8), len(seen)
        pieces = seen.number(chars, *find_pieces(chars))
        pool, offsets = seen.contents(known)
        fresh = pool.tobytes()
        for start, stop in itertools.pairwise(offsets.tolist()):
            tokens.extend(map(table.__getitem__, tokenizer(fresh[start:stop].decode())))
            ptr.append(len(tokens))
        yield expand(pieces, np.asarray(ptr), np.asarray(tokens))


def _chunks(file: IO[str]) -> Iterator[str]:
    """The text in parts that end at white space, so that a long line is never held whole."""
    held: list[str] = []
    while chunk := file.read(_CHUNK):
        cut = max(map(chunk.rfind, ' \t\n')) + 1
        if cut:
            yield ''.join([*held, chunk[:cut]])
            held.clear()
        held.append(chunk[cut:])
    yield ''.join(held)
