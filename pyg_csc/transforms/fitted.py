"""Transforms that learn from one collection what they then apply to any."""

import copy
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, Self

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pyg_csc._cooccurrence.grams import tokens_of
from pyg_csc._store.container import or_damaged, restore, store
from pyg_csc._store.descriptions import (
    Configurable,
    build,
    checksum,
    describe,
    name_of,
    split_tensors,
)
from pyg_csc._utils.files import PathLike
from pyg_csc.data import Codebook, Embeddings
from pyg_csc.data.vocab import pack, unpack
from pyg_csc.io.tokenizers import portable


class Fitted(Configurable, BaseTransform):
    """The base of the transforms that have a ``fit``, and can be saved."""

    vectors: Embeddings | None = None
    _state: dict[str, Tensor]  # All that fit has learned. Empty before.
    _first_checksum: int | None = None
    _quiet: tuple[str, ...] = ()  # Settings that are shown only where they are not the default.

    def save(self, path: PathLike) -> None:
        """Writes the settings, and what was fitted, to a safetensors file."""
        description, tensors = split_tensors(describe(self))
        store(path, 'transform', tensors, description=description)

    @classmethod
    def load(cls, path: PathLike, parts: Iterable[Any] = ()) -> Self:
        """Reads what :meth:`save` wrote. A tokenizer that is a function goes in ``parts``."""
        tensors, fields = restore(path, 'transform')
        known = {name_of(part): part for part in (cls, Codebook, *parts)}
        with or_damaged(path, 'transform'):
            name, description = fields['description']['class'], fields['description'] | tensors
        if name != cls.__name__:
            raise ValueError(f'{path}: it holds a {name}: use {name}.load')
        return build(description, known, path, 'transform')

    def stored(self) -> dict[str, Any]:
        found = self.config() | {f'fitted_{key}': each for key, each in self._state.items()}
        if self.vectors is not None:
            found |= {'vectors': self.vectors.vectors, 'vector_keys': pack(self.vectors.keys)}
        return {key: portable(each) if key == 'tokenizer' else each for key, each in found.items()}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        state = {k[7:]: stored.pop(k) for k in list(stored) if k.startswith('fitted_')}
        if 'vector_keys' in stored:
            stored['vectors'] = Embeddings(unpack(stored.pop('vector_keys')), stored['vectors'])
        transform = super().restored(stored)
        return transform._set_state(state) if state else transform

    def _set_state(self, state: dict[str, Tensor]) -> Self:
        self._state = state
        return self

    def _check_ids(self, keys: Sequence[str]) -> None:
        """A collection that was numbered by itself must have the ids of the first such."""
        ids = zlib.crc32(ascii(list(keys)).encode())
        if self._first_checksum not in (None, ids):
            raise ValueError(
                f'this {type(self).__name__} is not fitted, so an id would mean one token here and '
                'another in the first collection: call fit on the training data first, or, if the '
                'two are unrelated, use a transform for each'
            )
        self._first_checksum = ids

    def _vectors_of(self, names: Sequence[str], num_tokens: int | None = None) -> Tensor:
        """Zeros for a token that has no vector. A gram has the mean of its tokens' rows."""
        vectors: Any = self.vectors
        ids = torch.tensor([vectors.keys.index(n) if n in vectors else -1 for n in names]).long()
        x, tokens = vectors.vectors[ids] * (ids >= 0).unsqueeze(1), names[:num_tokens]
        row = {name: i for i, name in enumerate(tokens)} if len(tokens) < len(names) else {}
        for i in range(len(tokens), len(names)):
            x[i] = x[[row[token] for token in tokens_of(names[i], row)]].mean(dim=0)
        return x

    def _check_vectors(self, tokens: Sequence[str]) -> None:
        if self.vectors is not None and tokens and not any(map(self.vectors.__contains__, tokens)):
            raise ValueError(
                f'vectors has none of the tokens, such as {tokens[0]!r}: give vectors for them, or '
                f'a tokenizer that spells them as its keys do, which are {self.vectors.keys}'
            )

    def __repr__(self) -> str:
        """With every setting, since PyG tells by it whether a processed data set is stale."""
        usual = type(self).__init__.__kwdefaults__ or {}
        shown = {
            key: name_of(each) if key == 'tokenizer' and not isinstance(each, str) else each
            for key, each in vars(self).items()
            if not key.startswith('_') and (key not in self._quiet or each != usual.get(key))
        }
        if self._state:
            shown['fitted'] = checksum(*(self._state[key] for key in sorted(self._state)))
        return f'{type(self).__name__}({", ".join(f"{k}={each!r}" for k, each in shown.items())})'


def in_place_of(data: Data, key: str, graph: Data) -> Data:
    """The graph that was made of ``data[key]``, with the other attributes."""
    result = copy.copy(data) if type(graph) is Data else type(graph)(**data.to_dict())
    del result[key]
    return result.update(graph.to_dict())


def as_tensors(name: str, matrix: csr_array) -> dict[str, Tensor]:
    """A sparse matrix, for a transform's state."""
    parts = {'data': matrix.data, 'indices': matrix.indices, 'indptr': matrix.indptr}
    return {f'{name}_{key}': torch.tensor(each) for key, each in parts.items()}


def as_matrix(name: str, state: dict[str, Tensor], num_columns: int) -> csr_array:
    parts = tuple(state[f'{name}_{key}'].numpy() for key in ('data', 'indices', 'indptr'))
    matrix = csr_array(parts, (len(parts[2]) - 1, num_columns))
    matrix.check_format()  # One from a damaged file would crash SciPy's loops.
    return matrix
