import itertools
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._store.container import or_damaged, restore, store
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.files import PathLike
from pyg_csc._utils.spill import Spool
from pyg_csc.data.vocab import Vocab, pack, unpack

_SLICE = 1 << 20  # Tokens handled at once, so that temporary arrays stay small.

C = TypeVar('C', bound='Corpus')


class Corpus:
    """Sentences of token ids, stored end to end: four bytes a token.

    :func:`pyg_csc.io.read_text` and :meth:`from_sentences` make one from text. A large one lies
    in a temporary file, from which it is streamed; :meth:`save` keeps it for another day.

    Args:
        ids: Every token's id, in order.
        offsets: Sentence ``i`` is ``ids[offsets[i] : offsets[i + 1]]``.
        vocab: The key of each id.

    Attributes:
        count: How often each id occurs.
        tokenizer: The name of the built-in one that ``read_text`` used, if it used one.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'fox'], ['the', 'hen']], min_count=1)
        >>> corpus.vocab, corpus.count
        (Vocab(['the', 'fox', 'hen']), tensor([2, 1, 1]))
    """

    tokenizer_json: str | None = None  # That of Hugging Face, if read_text used one.
    # The numbers of the lines that were left with no token, and so are not among the sentences.
    _empty_lines: Tensor = torch.empty(0, dtype=torch.long)

    def __init__(self, ids: Any, offsets: Any, vocab: Iterable[str]) -> None:
        self.vocab = vocab if isinstance(vocab, Vocab) else Vocab(vocab)
        ids, offsets = _integers('ids', ids), _integers('offsets', offsets).long()
        check_corpus(ids, offsets, len(self.vocab))
        self.ids: Tensor = ids.int().contiguous()
        self.offsets: Tensor = offsets.contiguous()
        self.tokenizer: str | None = None
        self.count: Tensor = self.ids.bincount(minlength=len(self.vocab))

    @classmethod
    def from_sentences(
        cls, sentences: Iterable[Iterable[str]], min_count: int = 5, *, keep: Container[str] = ()
    ) -> Self:
        """Builds a corpus from lists of tokens, in one pass, so a generator will do.

        Tokens seen fewer than ``min_count`` times are dropped, unless they are in ``keep``, such as
        the ``keys`` of a model that is to be extended. Ids follow falling frequency.
        """
        check_int('min_count', min_count)
        return pruned(cls, *number_tokens(sentences), min_count, 'sentences', keep)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Maps a file of :meth:`save` into memory. It is checked, but never held whole."""
        tensors, fields = restore(path, 'corpus')
        with or_damaged(path, 'corpus'):
            corpus = cls(tensors['ids'], tensors['offsets'], unpack(tensors['vocab']))
        corpus._empty_lines = tensors.get('empty_lines', corpus._empty_lines)
        corpus.tokenizer = fields.get('tokenizer')
        corpus.tokenizer_json = fields.get('tokenizer_json')
        return corpus

    def save(self, path: PathLike) -> None:
        """Writes a safetensors file."""
        vocab = torch.as_tensor(pack(Vocab(list(self.vocab))))
        empty = {'empty_lines': self._empty_lines} if len(self._empty_lines) else {}
        store(
            path,
            'corpus',
            {'ids': self.ids, 'offsets': self.offsets, 'vocab': vocab, **empty},
            tokenizer=self.tokenizer,
            tokenizer_json=self.tokenizer_json,
        )

    @property
    def num_tokens(self) -> int:
        return len(self.ids)

    def __len__(self) -> int:
        """The number of sentences."""
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[str]:
        """The tokens of a sentence."""
        index = range(len(self))[index]
        return [
            self.vocab[i] for i in self.ids[self.offsets[index] : self.offsets[index + 1]].tolist()
        ]

    def __repr__(self) -> str:
        return f'Corpus(sentences={len(self)}, tokens={self.num_tokens}, vocab={len(self.vocab)})'


def check_corpus(ids: Tensor, offsets: Tensor, num_keys: int) -> None:
    for extreme in ids.aminmax():
        if not 0 <= extreme < num_keys:
            raise ValueError(f'ids holds {extreme}, out of range for {num_keys} keys')
    if offsets[0] != 0 or offsets[-1] != len(ids) or (offsets.diff() < 0).any():
        raise ValueError(f'offsets must rise from 0 to the number of ids, {len(ids)}')


def number_tokens(sentences: Iterable[Iterable[str]]) -> tuple[ndarray, ndarray, list[str]]:
    """The ids of all tokens, in order of first appearance; each sentence's offset; and the keys."""
    table: dict[str, int] = defaultdict(itertools.count().__next__)
    ids, recent, offsets = Spool(np.int32), array('i'), array('q', [0])
    for sentence in sentences:
        known = len(recent)
        recent.extend(map(table.__getitem__, as_tokens(sentence)))
        offsets.append(offsets[-1] + len(recent) - known)
        if len(recent) > _SLICE:
            ids.extend(recent)
            recent = array('i')
    ids.extend(recent)
    return ids.finish(), np.asarray(offsets), list(table)


def as_tokens(sentence: Any) -> Iterable[Any]:
    if isinstance(sentence, str | bytes):
        raise TypeError(
            f'each sentence must be a list of tokens, got the string {sentence[:40]!r}: '
            'split it first'
        )
    if isinstance(sentence, Mapping) or hasattr(sentence, 'to_namedtuple'):  # Or a Data.
        raise TypeError(
            f'each sentence must be a list of tokens, got a {type(sentence).__name__} with the '
            f'fields {list(sentence.keys())[:5]}: take the tokens out of it'
        )
    if isinstance(sentence, list | tuple) and sentence and isinstance(sentence[0], Tensor):
        return [token.item() for token in sentence]  # Equal tensors have different hashes.
    return sentence.tolist() if isinstance(sentence, Tensor) else sentence


def pruned(
    kind: type[C],
    ids: ndarray,
    offsets: ndarray,
    keys: Sequence[str],
    min_count: int,
    origin: object,
    keep: Container[str],
) -> C:
    """Drops rare tokens and empty sentences, and renumbers by frequency. Overwrites ``ids``."""
    if len(ids) == 0:
        raise ValueError(f'{origin} is empty: it holds no words')
    count = torch.from_numpy(ids).bincount().numpy()
    is_kept, order = count >= min_count, np.argsort(-count, kind='stable')
    if keep:
        is_kept |= [key in keep for key in keys[: len(count)]]
    order = order[is_kept[order]]
    if len(order) == 0:
        raise ValueError(
            f'min_count={min_count} leaves the vocabulary empty: the commonest word in {origin} '
            f'has a count of {count.max()}. Lower it (min_count=, --min-count)'
        )
    rank = np.full(len(count), -1, np.int32)
    rank[order] = np.arange(len(order))
    end, starts = 0, []
    for start in range(0, len(ids), _SLICE):
        part = rank[ids[start : start + _SLICE]]
        kept = np.flatnonzero(part >= 0)
        low, high = np.searchsorted(offsets, [start, start + len(part)])
        starts.append(end + np.searchsorted(kept, offsets[low:high] - start))
        ids[end : end + len(kept)] = part[kept]
        end += len(kept)
    lines = np.concatenate([*starts, np.full(len(offsets) - offsets.searchsorted(len(ids)), end)])
    corpus = kind(ids[:end], np.unique(lines), [keys[i] for i in order])
    corpus._empty_lines = torch.from_numpy(np.flatnonzero(np.diff(lines) == 0))
    return corpus


def line_offsets(corpus: Corpus) -> ndarray:
    """The offsets of all lines of the text, the empty ones too."""
    offsets, empty = corpus.offsets.numpy(), corpus._empty_lines.numpy()
    before = empty - np.arange(len(empty))
    return np.insert(offsets, before, offsets[before]) if len(empty) else offsets


def _integers(name: str, values: Any) -> Tensor:
    tensor = torch.as_tensor(values).cpu()
    if tensor.dim() != 1 or len(tensor) == 0 or tensor.is_floating_point():
        raise ValueError(
            f'{name} must be a non-empty vector of integers, got {tensor.dtype} of shape '
            f'{list(tensor.shape)}'
        )
    if tensor.dtype in (torch.uint16, torch.uint32, torch.uint64):  # Torch cannot compare these.
        return tensor.to(torch.int32 if tensor.dtype == torch.uint16 else torch.int64)
    return tensor
