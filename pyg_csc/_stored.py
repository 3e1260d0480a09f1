"""The container of everything that is stored: safetensors, with one JSON text in its metadata."""

import json
from collections.abc import Mapping
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from pyg_csc._files import PathLike, read_bytes, write_atomically

FORMAT = 1


def store(path: PathLike, kind: str, tensors: Mapping[str, Tensor], **fields: Any) -> None:
    text = json.dumps({'format': FORMAT, 'kind': kind, **fields})
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with write_atomically(path) as file:
        file.write(safetensors.torch.save(plain, {'pyg_csc': text}))


def restore(path: PathLike, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the fields of a file. Reading runs no code."""
    with read_bytes(path) as file:
        content = file.read()
    try:
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], 'little')])
        fields = json.loads(header['__metadata__']['pyg_csc'])
        is_newer, found = fields['format'] > FORMAT, fields['kind']
        tensors = {} if is_newer else safetensors.torch.load(content)
    except (ValueError, KeyError, TypeError, RecursionError, SafetensorError):
        raise ValueError(f'{path} is not a {kind} of pyg_csc, or is cut short or damaged') from None
    if is_newer:
        raise ValueError(
            f'{path} has format {fields["format"]}, and this release reads up to format {FORMAT}: '
            'upgrade pyg_csc'
        )
    if found != kind:
        raise ValueError(f'{path} holds a {found!r}, not a {kind}')
    return tensors, fields
