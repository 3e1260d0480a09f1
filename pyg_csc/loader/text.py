import numpy as np
from numpy import ndarray

from pyg_csc._utils.checks import check_type, read_only
from pyg_csc.data import Corpus
from pyg_csc.data.corpus import check_corpus
from pyg_csc.loader.samples import Samples

_SLICE = 1 << 20


class OfCorpus(Samples):
    """What the samples of a text have in common."""

    corpus: Corpus = read_only()
    has_graph_order = False

    def _read(self, corpus: Corpus) -> None:
        remedy = 'a Corpus, as io.read_text or Corpus.from_sentences gives'
        self.corpus = check_type('corpus', corpus, Corpus, remedy)
        self.count, self.tokenizer = corpus.count, corpus.tokenizer or corpus.tokenizer_json

    def tokens_per_word(self) -> float:
        return float(self.count.sum() / self.count.count_nonzero())

    def arrays(self) -> list[ndarray]:
        return [self.corpus.ids.numpy(), self.corpus.offsets.numpy()]

    def check(self) -> None:
        super().check()
        check_corpus(self.corpus.ids, self.corpus.offsets, self.num_nodes)

    def _places_of(self, is_new: ndarray) -> ndarray:
        """Where in the corpus some words occur."""
        ids = self.corpus.ids.numpy()
        starts = range(0, len(ids), _SLICE)
        return np.concatenate([i + np.flatnonzero(is_new[ids[i : i + _SLICE]]) for i in starts])
