"""Opening users' files: reads see through compression, and writes are all or nothing."""

import codecs
import io
import logging
import os
import re
import secrets
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

PathLike = str | os.PathLike[str]

log = logging.getLogger('pyg_csc.io')  # Each reader says here what it understood.
UNDECODED = re.compile('[\udc80-\udcff]')  # What errors='surrogateescape' makes of a stray byte.

_COMPRESSED = ('.gz', '.bz2', '.xz')
# Each decompressor has an error of its own, and xopen chooses among several.
_DAMAGE = ('EOFError', 'BadGzipFile', 'BadZipFile', 'IsalError', 'LZMAError', 'ZstdError', 'error')
# Unicode, and the code pages of Windows. Rarer ones would cost accuracy on small files of names.
_ENCODINGS = ['utf-8', 'utf-8-sig', 'utf-16', 'utf-32', *(f'cp{n}' for n in range(1250, 1257))]
_ENCODINGS += ['cp874', 'cp932', 'cp949', 'gb18030', 'big5']
_PRIORS: dict[Any, int] = {'Windows-1252': 2, 'Windows-1254': 2}  # Or Muñoz may become Muńoz.


def format_suffix(path: PathLike) -> str:
    """The extension under any compression, in lower case: ``.csv`` for ``a.CSV.gz``."""
    name = Path(os.fspath(path).lower())
    return Path(name.stem).suffix if name.suffix in (*_COMPRESSED, '.zip', '.zst') else name.suffix


@contextmanager
def read_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """Opens a file or pipe, compressed or a zip of one file whatever its name, so that it seeks."""
    with ExitStack() as stack:
        file: Any = stack.enter_context(Path(path).open('rb'))
        if not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        file.raw.name = None  # Or xopen would trust the extension.
        try:
            if file.peek(4).startswith(b'PK\x03\x04'):
                archive = zipfile.ZipFile(file)
                names = [n for n in archive.namelist() if n[-1:] != '/' and '__MACOSX/' not in n]
                if len(names) != 1:
                    raise ValueError(f'{path} holds {len(names)} files: unpack the one to read')
                file = stack.enter_context(archive.open(names[0]))
            yield stack.enter_context(xopen(file, 'rb', threads=0))
        except Exception as error:
            if type(error).__name__ in _DAMAGE or getattr(error, 'errno', 1) is None:  # bzip2's.
                raise ValueError(f'{path} is cut short or damaged: {error}') from None
            raise


@contextmanager
def read_chars(path: PathLike, encoding: str | None = None, **options: Any) -> Iterator[IO[str]]:
    """Opens a text file, compressed or not. Every kind of line end arrives as a line feed."""
    with read_bytes(path) as file, decoding(file, path, encoding, **options) as text:
        yield text


def read_string(path: PathLike, encoding: str | None = None) -> str:
    with read_chars(path, encoding) as file:
        if '\0' in (text := file.read()):
            raise UnicodeError('a binary file, or UTF-16 without a byte-order mark')
        return text


@contextmanager
def decoding(
    file: Any, path: PathLike, encoding: str | None, errors: str = 'strict'
) -> Iterator[IO[str]]:
    try:
        ''.encode(codec := _detect_encoding(file, path) if encoding is None else encoding)
    except LookupError:
        raise ValueError(f"encoding {encoding!r} is unknown: try 'utf-16' or 'cp1252'") from None
    try:
        is_utf8 = codecs.lookup(codec).name == 'utf-8'
        yield io.TextIOWrapper(file, 'utf-8-sig' if is_utf8 else codec, errors)
    except UnicodeError as error:
        raise ValueError(
            f'{path} is not {encoding or "plain"} text ({error}): name its encoding, such as '
            'utf-16-le or latin-1 (encoding=, --encoding)'
        ) from None


def _detect_encoding(file: IO[bytes], path: PathLike) -> str:
    """From the first lines that are not ASCII, however late they come."""
    import chardet

    blocks = iter(lambda: file.read(1 << 18) + file.readline(1 << 12), b'')
    block = next((each for each in blocks if not each.isascii()), b'')
    file.seek(0)
    sample = b''.join([line for line in block.splitlines(True) if not line.isascii()][:20])
    sample += b'\0' * (-len(sample) % 4) * (b'\0' in sample)  # UTF-32 is cut between characters.
    ranked = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    best = max(ranked, key=lambda each: each['confidence'] * _PRIORS.get(each['encoding'], 1))
    if not (found := best['encoding'] or 'utf-8').lower().startswith('utf'):
        log.info(f'{path}: in the encoding {found}')
    return found


def check_writable(path: PathLike) -> None:
    """Raises now what :func:`write_atomically` would raise after the work is done."""
    if not is_stream(path):
        _create_beside(path).unlink()


@contextmanager
def write_atomically(path: PathLike) -> Iterator[IO[bytes]]:
    """Opens a file that takes the place of ``path`` once it is whole. ``.gz`` and such compress."""
    if is_stream(path):
        with Path(path).open('ab') as stream:
            yield stream
        return
    suffix = Path(path).suffix.lower()
    format = suffix[1:] if suffix in _COMPRESSED else None
    with replacing(path) as temporary, xopen(temporary, 'wb', threads=0, format=format) as file:
        yield file


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A new path to write to, whose file then takes the place of ``path``."""
    if is_stream(path):
        raise ValueError(f'cannot write {path}: this format needs a file')
    target, temporary = Path(path).resolve(), _create_beside(path)
    try:
        mode = (target if target.exists() else temporary).stat().st_mode
        yield temporary
        with temporary.open('rb+') as file:
            os.fsync(file.fileno())
        temporary.chmod(mode)
        temporary.replace(target)
    except OSError as error:
        error.filename = error.filename or os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def is_stream(path: PathLike) -> bool:
    """Pipes and devices, such as /dev/stdout, are written to and never replaced."""
    is_named = os.fspath(path).startswith(('/dev/stdout', '/dev/stderr', '/dev/fd/'))
    return is_named or Path(path).is_fifo() or Path(path).is_char_device()


def _create_beside(path: PathLike) -> Path:
    target = Path(path).resolve()
    if target.suffix.lower() == '.zip':
        raise ValueError(f'cannot write {path}: to compress, end its name in .gz, .bz2 or .xz')
    if target.is_dir():
        raise IsADirectoryError(f'cannot write {path}: it is a folder')
    temporary = target.with_name(f'.{secrets.token_hex(8)}.part')
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise type(error)(f'cannot write {path}: {error.strerror}: {target.parent}') from None
    return temporary
