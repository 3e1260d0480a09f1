"""The container of everything that is stored: safetensors, with one JSON text in its metadata.

The first field of that text is the SHA-256 of the whole file, taken with zeros in its own place.
"""

import errno
import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from pyg_csc._utils.files import PathLike, replacing

FORMATS = {'model': 4, 'corpus': 2, 'codebook': 2, 'transform': 2}
_LAST_WITHOUT_CHECKSUM = {'model': 2, 'corpus': 1, 'codebook': 1, 'transform': 1}

_BLANK = '0' * 64
_KEY = rb'{"__metadata__":{"pyg_csc":"{\"sha256\": \"'  # What a header has before its checksum.
_LENGTH = 8  # Bytes before the header, which hold its length.


def store(path: PathLike, kind: str, tensors: Mapping[str, Tensor], **fields: Any) -> None:
    """No two of the tensors may share memory."""
    text = json.dumps({'sha256': _BLANK, 'format': FORMATS[kind], 'kind': kind, **fields})
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as temporary:
        try:
            save_file(plain, temporary, {'pyg_csc': text})
        except SafetensorError as error:
            raise OSError(errno.EIO, f'cannot write it: {error}') from None
        with temporary.open('rb+') as file:
            _, actual = _checksums(file)
            file.seek(_LENGTH + len(_KEY))
            file.write(actual)


def restore(
    path: PathLike, kind: str, may_hold_nan: Collection[str] = ()
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors of a file, mapped from it, and its fields. Reading runs no code.

    In a format without a checksum, NaN counts as damage, but for the tensors in ``may_hold_nan``.
    """
    with Path(path).open('rb') as raw:
        has_checksum = raw.read(_LENGTH + len(_KEY))[_LENGTH:] == _KEY
        if has_checksum and len(set(_checksums(raw))) > 1:
            raise ValueError(
                f'{path} is cut short or damaged: its checksum does not match. Use another copy, '
                'or make it again'
            )
    try:
        with safe_open(path, 'pt') as file:
            fields = json.loads(file.metadata()['pyg_csc'])
            found, newest = fields['kind'], FORMATS.get(fields['kind'], FORMATS[kind])
            is_newer = fields['format'] > newest
            tensors = {name: file.get_tensor(name) for name in ([] if is_newer else file.keys())}
    except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError):
        raise damaged(path, kind) from None
    if is_newer:
        raise ValueError(
            f'{path} has format {fields["format"]}, and this release reads up to format {newest}: '
            'upgrade pyg_csc'
        )
    if found != kind:
        raise ValueError(f'{path} holds a {found!r}, not a {kind}')
    if not has_checksum:
        if fields['format'] > _LAST_WITHOUT_CHECKSUM[kind]:
            raise damaged(path, kind)
        for name, tensor in tensors.items():
            if name not in may_hold_nan and has_nan(tensor):
                raise ValueError(
                    f'{path} is damaged: its {name} holds NaN. Use another copy, or make it again'
                )
    return tensors, fields


def damaged(path: PathLike, kind: str) -> ValueError:
    return ValueError(f'{path} is not a {kind} of pyg_csc, or is cut short or damaged')


@contextmanager
def or_damaged(path: PathLike, kind: str) -> Iterator[None]:
    """Reports a field or a tensor that is missing, or of the wrong kind, as damage to the file."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged(path, kind) from None


def has_nan(tensor: Tensor) -> bool:
    parts = tensor.flatten().split(1 << 22) if tensor.is_floating_point() else ()
    return any(part.isnan().any() for part in parts)


def _checksums(file: BufferedIOBase) -> tuple[bytes, bytes]:
    """The one that a file states, and the one that it has. It is read a piece at a time."""
    file.seek(0)
    before, stated = file.read(_LENGTH + len(_KEY)), file.read(len(_BLANK))
    digest = hashlib.file_digest(file, lambda: hashlib.sha256(before + _BLANK.encode()))
    return stated, digest.hexdigest().encode()
