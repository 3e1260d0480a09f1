import itertools
import warnings
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import IO, Any

import numpy as np
import regex
from numpy import ndarray

from pyg_csc._numba.pieces import expand, find_pieces
from pyg_csc._numba.sequences import SequenceTable
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.files import UNDECODED, PathLike, read_chars
from pyg_csc._utils.spill import Spool
from pyg_csc.data.corpus import Corpus, number_tokens, pruned
from pyg_csc.io.tokenizers import TOKENIZERS, Tokenizer, portable, resolve_tokenizer, words

_CHUNK = 1 << 18  # Characters read at once.
_LAST_HAN = regex.compile('(?r)[\u4e00-\u9fff]')


def read_text(
    path: PathLike,
    min_count: int = 5,
    *,
    tokenizer: Any = 'words',
    encoding: str | None = None,
    keep: Container[str] = (),
) -> Corpus:
    """Reads a text file. A line is a sentence, however long: no window crosses its end.

    Args:
        path: The file, plain or compressed.
        min_count: Words seen less often are dropped.
        tokenizer: ``'words'`` lower-cases and drops punctuation; ``'whitespace'`` only splits,
            and so keeps tokens as typed; or a function from a line to its tokens, or a
            Hugging Face tokenizer.
        encoding: By default it is detected.
        keep: Words that stay however rare, such as the ``keys`` of a model that is to be extended.

    Example:
        >>> from pathlib import Path
        >>> import pyg_csc as csc
        >>> _ = Path('text.txt').write_text('The fox ran.\\nThe hen sat!\\n')
        >>> csc.io.read_text('text.txt', min_count=1).vocab
        Vocab(['the', 'fox', 'ran', 'hen', 'sat'])
    """
    check_int('min_count', min_count)
    tokenize = resolve_tokenizer(tokenizer)
    with read_chars(path, encoding, errors='surrogateescape') as file:
        if tokenize in TOKENIZERS.values() and isinstance(tokenizer, str):
            numbered = _number_chunks(_checked(_chunks(file, tokenize), path), tokenize)
        else:
            numbered = number_tokens(tokenize(line.rstrip('\n')) for line in _checked(file, path))
    corpus = pruned(Corpus, *numbered, min_count, path, keep)
    if isinstance(stored := portable(tokenizer), str):
        setattr(corpus, 'tokenizer' if stored in TOKENIZERS else 'tokenizer_json', stored)
    return corpus


def _checked(parts: Iterable[str], path: PathLike) -> Iterator[str]:
    """A few stray bytes are usual in a scraped text, and no reason to refuse it."""
    stray = whole = 0
    for part in parts:
        if '\0' in part:
            raise UnicodeError('a binary file, or UTF-16 without a byte-order mark')
        if not part.isascii():
            part, count = UNDECODED.subn(' ', part)
            stray, whole = stray + count, whole + len(part) - len(part.encode('ascii', 'ignore'))
        yield part
    if stray > min(whole, 3 + whole // 100):
        raise UnicodeError(f'{stray:,} of its bytes are not; if it has two encodings, give it one')
    if stray:
        told = f'{path}: {stray:,} stray bytes, which are no characters, are read as spaces'
        warnings.warn(told, stacklevel=1)


def _number_chunks(
    chunks: Iterable[str], tokenizer: Tokenizer
) -> tuple[ndarray, ndarray, list[str]]:
    """As ``number_tokens``, for a tokenizer none of whose tokens spans white space."""
    table: dict[str, int] = defaultdict(itertools.count().__next__)
    ids, offsets = Spool(np.int32), Spool(np.int64)
    offsets.extend([0])
    for part, ends in _encode(chunks, tokenizer, table):
        offsets.extend(len(ids) + ends)
        ids.extend(part)
    return ids.finish(), offsets.finish(), list(table)


def _encode(
    chunks: Iterable[str], tokenizer: Tokenizer, table: dict[str, int]
) -> Iterator[tuple[ndarray, ndarray]]:
    """The token ids and line ends of each chunk. Each distinct piece is tokenised only once."""
    seen = SequenceTable(np.uint8)
    seen.number(np.frombuffer(b'\n', np.uint8), np.array([0]), np.array([1]))  # Piece 0.
    ptr, tokens = array('q', [0, 0]), array('i')
    for chunk in chunks:
        chars, known = np.frombuffer(chunk.encode(), np.uint8), len(seen)
        pieces = seen.number(chars, *find_pieces(chars, tokenizer is words))
        pool, offsets = seen.contents(known)
        fresh = pool.tobytes()
        for start, stop in itertools.pairwise(offsets.tolist()):
            tokens.extend(map(table.__getitem__, tokenizer(fresh[start:stop].decode())))
            ptr.append(len(tokens))
        yield expand(pieces, np.asarray(ptr), np.asarray(tokens))


def _chunks(file: IO[str], tokenizer: Tokenizer) -> Iterator[str]:
    """The text in parts that end between tokens, so that a long line is never held whole."""
    held: list[str] = []
    is_ended = True
    while chunk := file.read(_CHUNK):
        cut, is_ended = max(map(chunk.rfind, ' \t\n')) + 1, chunk.endswith('\n')
        if not cut and tokenizer is words and (han := _LAST_HAN.search(chunk)):
            cut = han.start()
        if cut:
            yield ''.join([*held, chunk[:cut]])
            held.clear()
        held.append(chunk[cut:])
    yield ''.join(held) + '\n' * (not is_ended)
