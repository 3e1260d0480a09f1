"""Samples in which a masked token's context is all the rest of its sentence or image."""

import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy import ndarray
from numpy.random import Generator
from torch import Tensor

from pyg_csc._utils.checks import check_int, check_positive, check_type, checked, read_only
from pyg_csc.data import Codebook, Corpus, Vocab
from pyg_csc.data.corpus import as_tokens
from pyg_csc.data.images import as_images
from pyg_csc.io.tokenizers import resolve_tokenizer
from pyg_csc.loader.contexts import elements_of, rows_and_places
from pyg_csc.loader.samples import Samples
from pyg_csc.loader.sequences import Sequences
from pyg_csc.loader.text import OfCorpus

_UNIT_SIZE = 1 << 10  # So that a block is 256 sequences: a second or so of a small transformer.

# New input as sequences; and for each item of it, the numbers of its nodes in the shape to return.
Encoded = tuple[Sequences, list[ndarray]]


def _check_rate(name: str, value: float) -> float:
    if check_positive(name, value) >= 1:
        raise ValueError(f'{name} is a share of the tokens, below 1, got {value}')
    return float(value)


class Masked(Samples):
    """What :class:`Sentences` and :class:`Patches` have in common. A batch counts sequences.

    Attributes:
        grid: How many positions there are along each axis.
    """

    has_sequences = True
    grid: tuple[int, ...] = read_only()
    mask_rate: float = checked(_check_rate)

    def __init__(self, keys: Vocab, size: int, grid: tuple[int, ...], mask_rate: float, /) -> None:
        self.grid, self.mask_rate = grid, mask_rate
        super().__init__(keys, size, _UNIT_SIZE)

    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Sequences:
        """Masks the share ``mask_rate`` of each sequence, rounded at random, and at least one."""
        block, random = self._sequences(units), np.random.default_rng(seed)
        length = np.diff(block.ptr)
        amount = np.maximum((length * self.mask_rate + random.random(len(length))).astype(int), 1)
        owner = np.repeat(np.arange(len(length)), length)
        return block._replace(is_masked=self._masking_ranks(block, owner, random) < amount[owner])

    def _masking_ranks(self, block: Sequences, owner: ndarray, random: Generator) -> ndarray:
        """For each token, from 0, its place in the order in which its sequence is masked."""
        return np.lexsort((random.random(len(owner)), owner)) - block.ptr[owner]

    @abstractmethod
    def _sequences(self, units: ndarray) -> Sequences:
        """Those sequences, with nothing masked."""

    @abstractmethod
    def to_sequences(self, inputs: Any) -> Encoded: ...


class Sentences(OfCorpus, Masked):
    """The lines of a corpus, with some tokens masked anew in each epoch.

    Args:
        corpus: The text.
        max_length: A longer line is cut into equal parts.
        mask_rate: The share of each part's tokens that are targets.
        tokenizer: How ``LGAL.encode`` splits new strings. By default as the corpus was read, if by
            a built-in one or one of Hugging Face; or else at white space.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> samples = csc.loader.Sentences(corpus, mask_rate=0.25)
        >>> batch = next(iter(samples.loader(batch_size=2)))
        >>> batch.batch_size, batch.num_nodes  # Masked tokens, and all.
        (2, 8)
    """

    max_length: int = read_only()
    incidental = ('tokenizer',)

    def __init__(
        self,
        corpus: Corpus,
        max_length: int = 64,
        *,
        mask_rate: float = 0.15,
        tokenizer: Any = None,
    ) -> None:
        self._read(corpus)
        self.max_length = check_int('max_length', max_length, 2, 1 << 16)
        self.tokenizer = (self.tokenizer or 'whitespace') if tokenizer is None else tokenizer
        self._tokenize = resolve_tokenizer(self.tokenizer)
        self._ptr = _cut(corpus.offsets.numpy(), max_length)
        super().__init__(corpus.vocab, len(self._ptr) - 1, (max_length,), mask_rate)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        samples = super().restored(stored)
        samples._tokenize = resolve_tokenizer(samples.tokenizer)
        return samples

    def units_near(self, is_new: ndarray, adjacency: Any) -> ndarray:
        return np.unique(np.searchsorted(self._ptr, self._places_of(is_new), side='right') - 1)

    def _sequences(self, units: ndarray) -> Sequences:
        ptr, place = elements_of(self._ptr, units)
        return _lines(ptr, self.corpus.ids.numpy()[place])

    def to_sequences(self, inputs: Iterable[Any]) -> Encoded:
        """A token that is not among the keys is masked, and so is read from its context."""
        texts = [inputs] if isinstance(inputs, str) else inputs
        lines = [
            self._tokenize(text) if isinstance(text, str) else as_tokens(text) for text in texts
        ]
        ids = [[self.keys.index(t) if t in self.keys else -1 for t in line] for line in lines]
        offsets = np.r_[0, np.cumsum([len(line) for line in ids], dtype=np.int64)]
        token = np.fromiter(itertools.chain.from_iterable(ids), np.int64)
        block = _lines(_cut(offsets, self.max_length), token.clip(0))._replace(is_masked=token < 0)
        return block, [np.arange(*ends) for ends in itertools.pairwise(offsets)]


class Patches(Masked):
    """Images as grids of codes, with some masked anew in each epoch.

    Args:
        images: As :class:`~pyg_csc.data.Codebook` takes them. Sizes may differ.
        patch_size: The side of a patch, in pixels.
        num_codes: The size of the codebook.
        codebook: By default one is fitted to the images.
        max_side: An image with more patches along a side is cut into equal tiles.
        mask_rate: The share of each image's patches that are targets.
        blockwise: Whether those lie together, around a random patch, as in BEiT (`Bao et al., 2021
            <https://arxiv.org/abs/2106.08254>`_). Scattered ones can be guessed from their
            neighbours, without seeing the whole.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> samples = csc.loader.Patches(torch.rand(6, 3, 16, 16), patch_size=4, num_codes=8)
        >>> next(iter(samples.loader(batch_size=2))).pos.shape  # Two images of 4 x 4 patches.
        torch.Size([32, 2])
    """

    codebook: Codebook = read_only()
    max_side: int = read_only()
    _images: Any = None
    has_given_codebook = blockwise = False

    def __init__(
        self,
        images: Any,
        patch_size: int = 4,
        num_codes: int = 256,
        *,
        codebook: Codebook | None = None,
        max_side: int = 16,
        mask_rate: float = 0.4,
        blockwise: bool = False,
    ) -> None:
        self.blockwise = bool(blockwise)
        self._images = list(images) if isinstance(images, Iterator) else images
        images = as_images(self._images)
        check_type('codebook', codebook, (Codebook, type(None)), 'a Codebook')
        if codebook and (
            patch_size not in (4, codebook.patch_size) or 256 != num_codes < len(codebook)
        ):
            raise ValueError(
                f'patch_size={patch_size} and num_codes={num_codes} do not fit {codebook}: leave '
                'them out, or the codebook'
            )
        self.has_given_codebook = codebook is not None
        self.codebook = codebook or Codebook.fit(images, num_codes, patch_size)
        self.max_side = check_int('max_side', max_side, 2, 256)
        self._all = self.to_sequences(images)[0]
        keys = Vocab(range(len(self.codebook)))
        super().__init__(keys, self._all.size, (max_side, max_side), mask_rate)

    @cached_property
    def count(self) -> Tensor:
        return torch.from_numpy(np.bincount(self._all.token, minlength=self.num_nodes))

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as for a worker, needs only the codes."""
        return vars(self) | {'_images': None}

    def adopt(self, description: dict[str, Any], path: object) -> None:
        """The weights belong to the codes of the file's codebook, so the images are coded anew."""
        patches = description.get('codebook.patches')
        if patches is None or torch.equal(patches, self.codebook.patches):
            return
        if self._images is None:
            raise ValueError(f'{path} has another codebook: use csc.load_model, or a new model')
        vars(self).update(codebook=Codebook(patches), count=description['count'])
        self._all = self.to_sequences(self._images)[0]
        self._num_units = self._all.size

    def config(self) -> dict[str, Any]:
        sizes = {'patch_size': self.codebook.patch_size, 'num_codes': len(self.codebook)}
        return sizes | super().config()

    def arrays(self) -> list[ndarray]:
        return [self._all.ptr, self._all.token]

    def _sequences(self, units: ndarray) -> Sequences:
        return self._all.take(units)

    def _masking_ranks(self, block: Sequences, owner: ndarray, random: Generator) -> ndarray:
        if not self.blockwise:
            return super()._masking_ranks(block, owner, random)
        centre = block.position[block.ptr[:-1] + random.integers(np.diff(block.ptr))]
        distance = np.linalg.norm(block.position - centre[owner], axis=1)
        order = np.lexsort((distance + random.random(len(owner)), owner))
        return order.argsort() - block.ptr[owner]

    def to_sequences(self, inputs: Any) -> Encoded:
        tiles, nodes, end = [], [], 0
        for grid in self.codebook.encode(inputs):
            nodes.append(np.empty(grid.shape, np.int64))
            cuts = (itertools.pairwise(_cut(np.array([0, n]), self.max_side)) for n in grid.shape)
            for (top, bottom), (left, right) in itertools.product(*cuts):
                tiles.append(tile := grid.numpy()[top:bottom, left:right])
                nodes[-1][top:bottom, left:right] = end + np.arange(tile.size).reshape(tile.shape)
                end += tile.size
        ptr = np.r_[0, np.cumsum([tile.size for tile in tiles])]
        token = np.concatenate([tile.ravel() for tile in tiles], dtype=np.int32)
        position = np.hstack([np.indices(tile.shape, np.int16).reshape(2, -1) for tile in tiles]).T
        return Sequences(ptr, token, position, np.zeros(end, bool)), nodes


def _cut(offsets: ndarray, longest: int) -> ndarray:
    """The offsets of each line's equal parts. An empty line has none."""
    length = np.diff(offsets)
    parts = -(-length // longest)
    line, number = rows_and_places(parts)
    return np.r_[offsets[line] + length[line] * number // parts[line], offsets[-1]]


def _lines(ptr: ndarray, token: ndarray) -> Sequences:
    _, position = rows_and_places(np.diff(ptr))
    return Sequences(ptr, token, position[:, None], np.zeros(len(token), bool))
