from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from pyg_csc._store.container import or_damaged, restore, store
from pyg_csc._store.descriptions import Configurable
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.files import PathLike
from pyg_csc.data.images import as_images, to_patches

_MAX_SAMPLE = 50_000  # The most patches that k-means sees.


class Codebook(Configurable):
    """A vocabulary for images. Raw patches almost never repeat, so each is named by the nearest.

    An image is a tensor with its channels first, an array with them last, a PIL image or a path.
    Integers are scaled to [0, 1]. Several are a stack, a sequence or a folder, of any sizes.

    Args:
        patches: The typical patches, of shape ``[num_codes, channels, size, size]``.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> codebook = csc.data.Codebook.fit(torch.rand(10, 3, 16, 16), patch_size=4, num_codes=8)
        >>> codebook.encode(torch.rand(3, 8, 12))[0].shape
        torch.Size([2, 3])
    """

    def __init__(self, patches: Tensor) -> None:
        self.patches = torch.as_tensor(patches).detach().to('cpu', torch.float32)
        shape = list(self.patches.shape)
        if len(shape) != 4 or 0 in shape or shape[1] not in (1, 3) or shape[2] != shape[3]:
            raise ValueError(
                f'patches must have shape [num_codes, 1 or 3, size, size], got {shape}'
            )

    @classmethod
    def fit(cls, images: Any, num_codes: int = 256, patch_size: int = 4, *, seed: int = 0) -> Self:
        """Finds the patches by k-means, the commonest first. There may be fewer distinct ones."""
        from sklearn.cluster import KMeans

        check_int('num_codes', num_codes)
        check_int('patch_size', patch_size, maximum=1024)
        images, random = as_images(images), np.random.default_rng(check_int('seed', seed, 0))
        channels = max(map(len, images))
        share = _MAX_SAMPLE * patch_size**2 / sum(image[0].numel() for image in images)
        grids = (to_patches(image, patch_size, channels).flatten(0, 1).numpy() for image in images)
        sample = np.concatenate([rows[random.random(len(rows)) < share] for rows in grids])
        centres, count = np.unique(sample, axis=0, return_counts=True)
        if len(centres) > num_codes:
            means = KMeans(num_codes, max_iter=30, random_state=random.integers(2**32))
            labels = means.fit_predict(centres, sample_weight=count)
            centres, count = means.cluster_centers_, np.bincount(labels, count, num_codes)
        centres = centres[np.argsort(-count, kind='stable')]
        return cls(torch.from_numpy(centres).view(-1, channels, patch_size, patch_size))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Reads what :meth:`save` wrote."""
        tensors, _ = restore(path, 'codebook')
        with or_damaged(path, 'codebook'):
            return cls(tensors['patches'])

    def save(self, path: PathLike) -> None:
        """Writes a safetensors file."""
        store(path, 'codebook', {'patches': self.patches})

    @property
    def patch_size(self) -> int:
        return self.patches.size(-1)

    def encode(self, images: Any) -> list[Tensor]:
        """For each image, the codes of its patches, as ``[rows, columns]``. None overlap."""
        centres = self.patches.flatten(1).double()
        half_square, grids = centres.square().sum(dim=1) / 2, []
        for image in as_images(images):
            patches = to_patches(image, self.patch_size, self.patches.size(1))
            rows = patches.flatten(0, 1).double().split(4096)
            codes = torch.cat([(part @ centres.T - half_square).argmax(dim=1) for part in rows])
            grids.append(codes.view(patches.shape[:2]))
        return grids

    def __len__(self) -> int:
        return len(self.patches)

    def __repr__(self) -> str:
        return f'Codebook(num_codes={len(self)}, patch_size={self.patch_size})'
