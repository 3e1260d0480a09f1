"""Text of any form that the transforms take, as ids."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._utils.files import format_suffix
from pyg_csc.data import Corpus, Vocab
from pyg_csc.data.corpus import check_corpus, line_offsets, number_tokens
from pyg_csc.io.tokenizers import Tokenizer


class Documents(NamedTuple):
    ids: ndarray
    offsets: ndarray  # Where each line starts among the ids.
    starts: ndarray  # Each document's first line.
    keys: Sequence[str]
    is_ranked: bool = False  # Whether the order of the keys is to be kept.

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def occurrences(self) -> ndarray:
        return torch.from_numpy(self.ids).bincount(minlength=len(self.keys)).numpy()

    def frequent(self, min_count: int) -> list[str]:
        """The keys that occur at least ``min_count`` times, the commonest first."""
        count = self.occurrences()
        order = np.arange(len(count)) if self.is_ranked else np.argsort(-count, kind='stable')
        return [self.keys[i] for i in order[(count[order] >= min_count) | (min_count == 1)]]

    def in_ids_of(self, vocab: Vocab, unknown: int = -1) -> 'Documents':
        """A word that ``vocab`` lacks gets the id ``unknown``. At -1 it is taken out."""
        new = np.array([vocab.index(k) if k in vocab else unknown for k in self.keys], np.int32)
        if np.array_equal(new, np.arange(len(new))):
            return self._replace(keys=vocab)
        ids = new[self.ids]
        offsets = self.offsets - np.searchsorted(np.flatnonzero(ids < 0), self.offsets)
        return Documents(ids[ids >= 0], offsets, self.starts, vocab, True)


def read_documents(text: Any, tokenize: Tokenizer) -> Documents:
    """Takes a ``Corpus``, whose lines are the documents; one string; or several documents."""
    if isinstance(text, Corpus):
        check_corpus(text.ids, text.offsets, len(text.vocab))
        offsets = line_offsets(text)
        return Documents(text.ids.numpy(), offsets, np.arange(len(offsets)), text.vocab, True)
    if isinstance(text, str) and format_suffix(text) and os.path.isfile(text):  # noqa: PTH113
        raise ValueError(
            f'{text!r} names a file, and a string is taken as the text: call io.read_text'
        )
    if isinstance(text, Mapping) or hasattr(text, 'columns'):  # A loop would give only the keys.
        raise TypeError(f'text must be documents, got a {type(text).__name__}: take them out of it')
    if not isinstance(text, Iterable) or hasattr(text, '__fspath__'):
        raise TypeError(
            f'text must be a Corpus or strings, got {type(text).__name__}: for a file, call '
            'io.read_text first'
        )
    starts = [0]

    def lines() -> Iterator[Iterable[str]]:
        for index, document in enumerate([text] if isinstance(text, str) else text):
            if isinstance(document, str):
                own = list(map(tokenize, document.splitlines()))
            elif isinstance(document, list | tuple):
                own = [map(str, document)]
            else:
                raise TypeError(
                    f'document {index} must be a string or tokens, got {document!r:.40}'
                )
            starts.append(starts[-1] + len(own))
            yield from own

    ids, offsets, keys = number_tokens(lines())
    return Documents(ids, offsets, np.array(starts), keys)


def text_of(data: Data) -> Any:
    if 'text' not in data:
        raise ValueError("a Data must hold its string or tokens as 'text'")
    return data.text


def unwrapped(documents: Any) -> Any:
    """For ``fit``, which also takes the items of a data set."""
    is_list = isinstance(documents, list | tuple | Iterator | torch.utils.data.Dataset)
    return (text_of(d) if isinstance(d, Data) else d for d in documents) if is_list else documents
