import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from pyg_csc._numba.windows import slide, subsample
from pyg_csc._utils.checks import MAX_NODES, check_int, check_share, checked, read_only
from pyg_csc.data import Corpus
from pyg_csc.loader.contexts import Contexts
from pyg_csc.loader.text import OfCorpus

SPAN = 256  # Consecutive tokens in a unit. Windows reach across spans, but not across lines.
_OFTEN = 80  # The mean count of a word from which CBOW takes its full step.
_FEW = 200  # A subsampled text needs more examples than this in each of five epochs.
_ENOUGH = 20_000  # The number of examples that a run on a small text has by default.
_MAX_EPOCHS = 1000  # The most that a run has by default.


class Windows(OfCorpus):
    r"""Each token of a corpus as a target, with the tokens around it as its context.

    Args:
        corpus: The text. No window crosses the end of a sentence.
        window: The farthest that a context reaches on each side.
        subsample: The threshold :math:`t` of word2vec's subsampling; 0 keeps every token. In each
            epoch a word of frequency :math:`f` stays with chance :math:`\sqrt{t/f} + t/f`.
            Windows close over the gaps.
        shrink: Whether each target's reach is drawn from 1 to ``window``, which gives near
            tokens more weight.
        exclude_self: Whether a context also leaves out other occurrences of its target.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> samples = csc.loader.Windows(corpus, window=1, subsample=0)
        >>> batch = next(iter(samples.loader(batch_size=2)))
        >>> [corpus.vocab[i] for i in batch.n_id], batch.edge_index.tolist()
        (['the', 'red', 'red', 'the', 'fox'], [[2, 3, 4], [0, 1, 1]])
    """

    window: int = checked(check_int, maximum=MAX_NODES)
    subsample: float = read_only()

    def __init__(
        self,
        corpus: Corpus,
        window: int = 5,
        *,
        subsample: float = 1e-3,
        shrink: bool = True,
        exclude_self: bool = False,
    ) -> None:
        self._read(corpus)
        self.window = window
        self.subsample = check_share('subsample', subsample)
        self.shrink, self.exclude_self = bool(shrink), bool(exclude_self)
        self._longest = int(corpus.offsets.diff().max())
        if self._longest < 2:
            raise ValueError('no line of the corpus has two words, so no word has a context')
        unit_size = SPAN * min(2 * self.window, self._longest)
        super().__init__(corpus.vocab, -(-corpus.num_tokens // SPAN), unit_size)

    @cached_property
    def _keep(self) -> ndarray:
        return keep_probability(self.count.numpy(), self.subsample)

    @property
    def cbow_lr(self) -> float | None:  # type: ignore[override]
        """Steps are shorter where words are rare, since long ones would fit the noise."""
        return round(0.05 * min(max(self.tokens_per_word() / _OFTEN, 0.25), 1), 4)

    def _kept(self) -> tuple[float, float]:
        """About how many tokens an epoch keeps, and how many of those have a context."""
        kept = float(self._keep @ self.corpus.count.numpy())
        return kept, kept * -math.expm1(-kept / len(self.corpus))

    def default_epochs(self, context: str) -> int:
        # Many passes over a little new text would undo what the old one taught.
        if self._renumbering is not None or not self.has_data:
            return super().default_epochs(context)
        examples = max(self._kept()[1], _ENOUGH / _MAX_EPOCHS)
        return max(super().default_epochs(context), math.ceil(_ENOUGH / examples))

    def too_few_examples_message(self, epochs: int) -> str | None:
        (kept, examples), count = self._kept(), self.corpus.count.numpy()
        least = max(_FEW, 2 * int(np.count_nonzero(count)))
        if kept > count.sum() / 2 or examples * max(epochs / 5, 1) > least:
            return None
        return (
            f'subsample={self.subsample:g} keeps about {kept:,.0f} of {count.sum():,} tokens in an '
            'epoch. For a small text, keep every word (subsample=0, --subsample 0), and leave '
            'the epochs to the default'
        )

    def units_near(self, is_new: ndarray, adjacency: Any) -> ndarray:
        places, reach = self._places_of(is_new), min(self.window, SPAN)
        near = np.r_[places - reach, places, places + reach].clip(0, self.corpus.num_tokens - 1)
        return np.unique(near // SPAN)

    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Contexts:
        ids, offsets = self.corpus.ids.numpy(), self.corpus.offsets.numpy()
        spans = np.minimum(np.stack([units, units + 1], axis=1) * SPAN, len(ids))
        margin = min(self.window, self._longest)
        kept, segments = subsample(ids, offsets, self._keep, spans, margin, epoch_seed)
        return Contexts(*slide(kept, segments, self.window, self.shrink, self.exclude_self, seed))


def keep_probability(count: ndarray, share: float) -> ndarray:
    """word2vec's chance to keep a token. It thins the words above a share of all tokens."""
    if share == 0:
        return np.ones(len(count), np.float32)
    ratio = share * count.sum() / np.maximum(count, 1)
    return np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32)
