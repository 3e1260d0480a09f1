import copy
import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._cooccurrence.matrices import add_up, sum_pairs
from pyg_csc._utils.checks import check_int, check_positive
from pyg_csc._utils.spill import Spool
from pyg_csc.data import Corpus, Vocab
from pyg_csc.data.corpus import pruned
from pyg_csc.data.vocab import pack, unpack
from pyg_csc.io.tokenizers import resolve_tokenizer
from pyg_csc.transforms.documents import Documents, read_documents, text_of, unwrapped
from pyg_csc.transforms.fitted import Fitted

_TOKENS_AT_ONCE = 1 << 22

Pairs = dict[tuple[str, str], float]


class Phrases(Fitted):
    r"""Joins words that follow each other far more often than by chance, as in ``new_york``.

    A pair's score is its normalised pointwise mutual information (Bouma, 2009),
    :math:`\ln \frac{p(ab)}{p(a) p(b)} / -\ln p(ab)`, which is 1 if the two never occur apart.
    Pairs are joined from the left, and never across the end of a line.

    It takes text as :class:`TextToGraph` does, and gives it back in the same form: a string as its
    tokens with spaces between them. The first collection is fitted, unless ``fit`` was called.

    Args:
        min_count: A rarer pair is no phrase.
        threshold: The score above which a pair is one, from 0 to 1.
        num_passes: Each further pass may join phrases too, as in ``new_york_times``.
        tokenizer: For strings, as in :func:`pyg_csc.io.read_text`.

    Example:
        >>> import pyg_csc as csc
        >>> phrases = csc.transforms.Phrases(min_count=2).fit(['in New York', 'New York is in'])
        >>> phrases(['a new york day']), list(phrases.scores)
        (['a new_york day'], ['new_york'])
    """

    def __init__(
        self,
        min_count: int = 5,
        threshold: float = 0.6,
        *,
        num_passes: int = 1,
        tokenizer: Any = 'words',
    ) -> None:
        self.min_count = check_int('min_count', min_count)
        self.threshold = check_positive('threshold', threshold, or_zero=True)
        self.num_passes = check_int('num_passes', num_passes, maximum=10)
        self.tokenizer, self._tokenize = tokenizer, resolve_tokenizer(tokenizer)
        self._state, self._passes = {}, list[Pairs]()
        if threshold >= 1:
            raise ValueError(f'threshold must be below 1, which no score exceeds, got {threshold}')

    @property
    def scores(self) -> dict[str, float]:
        """Each fitted phrase with its score, the highest first."""
        found = {'_'.join(pair): s for pairs in self._passes for pair, s in pairs.items()}
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def fit(self, documents: Any) -> Self:
        """Finds the phrases."""
        return self._fit(read_documents(unwrapped(documents), self._tokenize))

    def __call__(self, text: Any) -> Any:
        return self.forward(text)  # PyG would make a copy first, which no generator allows.

    def forward(self, text: Any) -> Any:
        if isinstance(text, str | Data) and not self._state:
            raise ValueError('one document would decide the phrases: call fit(documents) first')
        if isinstance(text, Data):
            return copy.copy(text).update({'text': self([text_of(text)])[0]})
        given = list(text) if isinstance(text, Iterator) else text
        documents = read_documents(given, self._tokenize)
        for pairs in (self if self._state else self._fit(documents))._passes:
            documents = _joined(documents, pairs)
        if isinstance(text, Corpus):
            ids = documents.ids if any(self._passes) else documents.ids.copy()
            corpus = pruned(Corpus, ids, documents.offsets, documents.keys, 1, 'the corpus', ())
            corpus.tokenizer, corpus.tokenizer_json = text.tokenizer, text.tokenizer_json
            return corpus
        tokens = np.array(documents.keys, object)[documents.ids]
        lines = [tokens[a:b].tolist() for a, b in itertools.pairwise(documents.offsets)]
        bounds = itertools.pairwise(documents.starts)
        found = [
            '\n'.join(map(' '.join, lines[a:b])) if isinstance(old, str) else lines[a]
            for old, (a, b) in zip([text] if isinstance(text, str) else given, bounds, strict=True)
        ]
        return found[0] if isinstance(text, str) else found

    def _fit(self, text: Documents) -> Self:
        if len(text.ids) == 0:
            raise ValueError('the text is empty: it holds no words')
        words: dict[str, int] = {}
        rows, pairs = [], Pairs()
        for number in range(self.num_passes):
            pairs = self._find(text := _joined(text, pairs))
            for pair, score in pairs.items():
                rows.append([number, *(words.setdefault(w, len(words)) for w in pair), score])
        table = torch.tensor(rows, dtype=torch.float64).view(-1, 4)
        return self._set_state({'words': torch.as_tensor(pack(Vocab(words))), 'pairs': table})

    def _set_state(self, state: dict[str, Tensor]) -> Self:
        words, self._passes = unpack(state['words']), [{} for _ in range(self.num_passes)]
        for number, a, b, score in state['pairs'].tolist():
            self._passes[int(number)][words[int(a)], words[int(b)]] = score
        return super()._set_state(state)

    def _find(self, text: Documents) -> Pairs:
        size, keys = len(text.keys), text.keys
        parts = (sum_pairs(ids[at], ids[at + 1], size) for ids, at, _ in _slices(text))
        cells = add_up(parts).tocoo()
        a, b, count = (each[cells.data >= self.min_count] for each in (*cells.coords, cells.data))
        single, both = text.occurrences() / len(text.ids), count.astype(float) / len(text.ids)
        score = np.log(both / (single[a] * single[b])) / -np.log(both)
        found = np.flatnonzero(score > self.threshold)
        return {(keys[a[i]], keys[b[i]]): float(score[i]) for i in found}


def _slices(text: Documents) -> Iterator[tuple[ndarray, ndarray, ndarray]]:
    """Runs of whole lines: their ids, the places that have a next word, and each line's end."""
    cuts = text.offsets.searchsorted(np.arange(_TOKENS_AT_ONCE, len(text.ids), _TOKENS_AT_ONCE))
    for first, last in itertools.pairwise(np.unique(np.r_[0, cuts, len(text.offsets) - 1])):
        lines = text.offsets[first : last + 1]
        has_next = np.ones(lines[-1] - lines[0] + 1, bool)
        has_next[lines - lines[0]] = False
        yield text.ids[lines[0] : lines[-1]], np.flatnonzero(has_next[1:]), lines[1:] - lines[0]


def _joined(text: Documents, pairs: Pairs) -> Documents:
    number = {key: i for i, key in enumerate(text.keys)}
    present = [pair for pair in pairs if pair[0] in number and pair[1] in number]
    if not present:
        return text._replace(ids=text.ids.copy()) if pairs else text
    ends = np.array([[number[word] for word in pair] for pair in present]).T
    joint = [1 + number.setdefault('_'.join(pair), len(number)) for pair in present]
    phrase = csr_array((np.array(joint, np.int32), tuple(ends)), (len(text.keys),) * 2)
    new, offsets = Spool(np.int32), [np.zeros(1, np.int64)]
    for ids, at, line_ends in _slices(text):
        found = phrase[ids[at], ids[at + 1]] - 1 if len(at) else at
        at, found = at[found >= 0], found[found >= 0]
        run_start = np.maximum.accumulate(np.where(np.diff(at, prepend=-2) > 1, at, 0))
        is_taken = (at - run_start) % 2 == 0  # Of pairs that overlap, every other one.
        ids, at = ids.copy(), at[is_taken]
        ids[at] = found[is_taken]
        offsets.append(len(new) + line_ends - np.searchsorted(at + 1, line_ends))
        new.extend(np.delete(ids, at + 1))
    return Documents(new.finish(), np.concatenate(offsets), text.starts, list(number))
