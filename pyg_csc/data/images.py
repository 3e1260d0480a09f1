"""Images of every usual kind in one form: float32 from 0 to 1, of shape ``[1 or 3, h, w]``."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch_geometric.data import Data

from pyg_csc._utils.checks import need

_SUFFIXES = ('.bmp', '.gif', '.jpeg', '.jpg', '.pgm', '.png', '.ppm', '.tif', '.tiff', '.webp')


def as_images(images: Any) -> list[Tensor]:
    """Takes one image, a stack or a sequence of them, or a folder."""
    if isinstance(images, str | os.PathLike) and Path(images).is_dir():
        images = image_files(images)
    found = [
        _to_image(each, i) for i, each in enumerate([images] if is_one_image(images) else images)
    ]
    if not found:
        raise ValueError('images is empty: give at least one')
    return found


def is_one_image(value: Any) -> bool:
    """Three axes are one image if the first or last could be its channels, else a grey stack."""
    if isinstance(value, Tensor | np.ndarray):
        ends = (value.shape[0], value.shape[-1]) if value.ndim == 3 else ()
        return value.ndim < 3 or any(n in (1, 3, 4) for n in ends)
    if isinstance(value, str | os.PathLike):
        return not Path(value).is_dir()
    return isinstance(value, Data) or hasattr(value, 'getbands')


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The pictures in and below a folder, sorted by path. Hidden files are passed over."""
    paths = sorted(p for p in Path(folder).rglob('*') if p.suffix.lower() in _SUFFIXES)
    paths = [p for p in paths if not any(s.startswith('.') for s in p.relative_to(folder).parts)]
    if not paths:
        raise ValueError(
            f'{folder} holds no image: none of its files ends in {", ".join(_SUFFIXES)}'
        )
    return paths


def to_patches(image: Tensor, size: int, channels: int) -> Tensor:
    """``[rows, columns, channels · size²]``. The last row and column of pixels fill up the edge."""
    if len(image) != channels:
        image = image.mean(dim=0, keepdim=True).expand(channels, -1, -1)
    image = pad(image, (0, -image.size(2) % size, 0, -image.size(1) % size), mode='replicate')
    return image.unfold(1, size, size).unfold(2, size, size).permute(1, 2, 0, 3, 4).flatten(2)


def _to_image(value: Any, index: int) -> Tensor:
    if isinstance(value, Data):
        if 'image' not in value:
            raise ValueError("a Data must hold its picture as 'image'")
        value = value.image
    elif isinstance(value, tuple) and value:  # With its label, as torchvision's data sets give it.
        value = value[0]
    if isinstance(value, str | os.PathLike):
        value = _read(value)
    elif hasattr(value, 'getbands'):
        value = _from_pillow(value)
    shape = list(getattr(value, 'shape', ()))
    if isinstance(value, np.ndarray):
        plain = value.astype(value.dtype.newbyteorder('='))
        value = torch.from_numpy(np.moveaxis(plain, -1, 0) if plain.ndim == 3 else plain)
    if not isinstance(value, Tensor):
        kind = type(value).__name__
        raise TypeError(f'image {index} must be a tensor, array, PIL image or path, got {kind}')
    image = value.detach().cpu()
    image = image[None] if image.dim() == 2 else image
    if image.dim() != 3 or len(image) not in (1, 3, 4) or image.numel() == 0:
        raise ValueError(
            f'image {index} has shape {shape}: it must have a height, a width, and 1, '
            '3 or 4 channels, first in a tensor and last in an array. Several go in a list'
        )
    if not image.is_floating_point():
        image = image.float() / {torch.bool: 1, torch.uint16: 65535}.get(image.dtype, 255)
    if not image.isfinite().all():
        raise ValueError(f'image {index} holds NaN or infinity')
    return image[:3].float()


def _read(path: str | os.PathLike[str]) -> np.ndarray:
    need('PIL', 'pillow', 'an image file')
    from PIL import Image, ImageOps

    with Path(path).open('rb') as file:
        try:
            return _from_pillow(ImageOps.exif_transpose(Image.open(file)))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise ValueError(f'{path} cannot be read as an image: {error}') from None


def _from_pillow(image: Any) -> np.ndarray:
    if image.mode.startswith('I'):  # Conversion would clip 16 bits to 8.
        return np.asarray(image).clip(0, 65535).astype(np.uint16)
    if image.mode == 'F':
        return np.asarray(image)
    if image.has_transparency_data:  # Over white, as a page shows it.
        rgba = np.asarray(image.convert('RGBA'), np.float32) / 255
        return 1 - rgba[..., 3:] * (1 - rgba[..., : 1 if image.mode.startswith('L') else 3])
    return np.asarray(image.convert('L' if image.mode in ('1', 'L') else 'RGB'))
