import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._cooccurrence.grams import Counted, count_grams, windows_of_lines
from pyg_csc._cooccurrence.matrices import to_graph, weighed
from pyg_csc._cooccurrence.windows import count_offsets, count_windows
from pyg_csc._utils.checks import check_int, check_positive
from pyg_csc.data import Vocab
from pyg_csc.data.vocab import pack, unpack
from pyg_csc.io.tokenizers import resolve_tokenizer
from pyg_csc.io.vectors import as_embeddings
from pyg_csc.transforms.documents import Documents, read_documents, text_of, unwrapped
from pyg_csc.transforms.fitted import Fitted, as_matrix, as_tensors, in_place_of
from pyg_csc.transforms.hypergraph import of_lines

UNKNOWN = '<unk>'


class TextToGraph(Fitted):
    """Turns text into the graph of its words' co-occurrences.

    By default ``edge_weight`` counts how often two words lie within ``window`` of each other in a
    line, and both directions have it. A word near itself gets a loop, with 2 for each such pair.
    The graph also has ``node_names``, and each node's ``count`` in the text.

    It takes a ``Corpus``; a string; or documents, each a string or a list of tokens. As a data
    set's ``pre_transform`` it takes a ``Data`` with a ``text``, and keeps the other attributes.
    ``Compose`` hands over the items of a list one by one, and a ``Corpus`` as a whole. Until it is
    fitted or has a ``vocab``, it numbers one collection, and refuses another with other words.

    Args:
        window: How far a word reaches on each side; ``None`` for its whole line.
        distance_weighting: Whether a pair d places apart counts 1/d, as in GloVe.
        pmi: Whether the weights are the positive pointwise mutual information (PMI) of the counts.
        directed: Whether edges run from each word to later ones only, one for each offset, which
            is their ``edge_attr``.
        min_count: Rarer words are taken out before windows are laid. Rarer grams are dropped.
        min_weight: Edges whose co-occurrence count is below it are dropped.
        gram_depth: Sets of up to this many distinct words are nodes too, named as ``'red+fox'``.
            Two are joined where they share no word and all lie within ``window``.
        per_document: Whether to return a list, with a graph for each document or line of a
            ``Corpus``, in order. An empty one has no nodes. ``x`` is each word's id.
        tokenizer: For strings, as in :func:`pyg_csc.io.read_text`.
        vocab: The words to keep, however rare. It fixes the ids, and so ``x``, across calls.
        vectors: Word vectors to be the ``x``: ``Embeddings``, a file, or gensim's ``KeyedVectors``.
            A word without one gets zeros, and a gram the mean of its words.
        hyperedges: Whether each line is a hyperedge instead. ``edge_index`` then has a word and a
            line in each column, for PyG's ``HypergraphConv``.

    Example:
        >>> import pyg_csc as csc
        >>> transform = csc.transforms.TextToGraph(per_document=True).fit(['red fox', 'red hen'])
        >>> transform.vocab
        Vocab(['red', 'fox', 'hen', '<unk>'])
        >>> [graph.x.tolist() for graph in transform(['a red hen', ''])]
        [[0, 2, 3], []]
    """

    _quiet = ('vectors', 'hyperedges')

    def __init__(
        self,
        window: int | None = 5,
        *,
        distance_weighting: bool = False,
        pmi: bool = False,
        directed: bool = False,
        min_count: int = 1,
        min_weight: float = 0.0,
        gram_depth: int = 1,
        per_document: bool = False,
        tokenizer: Any = 'words',
        vocab: Iterable[str] | None = None,
        vectors: Any = None,
        hyperedges: bool = False,
    ) -> None:
        self.window = None if window is None else check_int('window', window)
        self.distance_weighting, self.pmi, self.directed = distance_weighting, pmi, directed
        self.min_count = check_int('min_count', min_count)
        self.min_weight = check_positive('min_weight', min_weight, or_zero=True)
        self.gram_depth, self.per_document = check_int('gram_depth', gram_depth), per_document
        self.vocab = self._given_vocab = None if vocab is None else Vocab(vocab)
        self.tokenizer, self._tokenize = tokenizer, resolve_tokenizer(tokenizer)
        self.vectors = None if vectors is None else as_embeddings(vectors)
        self.hyperedges, self._state = hyperedges, {}
        if gram_depth > 1 and (directed or distance_weighting):
            raise ValueError(
                'a set of words has no one place: with a gram_depth, leave out directed and '
                'distance_weighting'
            )
        if hyperedges and (distance_weighting or pmi or directed or min_weight or gram_depth > 1):
            raise ValueError(
                'hyperedges=True counts no pairs: leave out distance_weighting, pmi, directed, '
                'min_weight and gram_depth'
            )

    def fit(self, documents: Any) -> Self:
        """Fixes ``vocab``, and so the ids, for all later calls.

        It holds the words of at least ``min_count``, then ``'<unk>'``, which from now on stands for
        any other, and then any grams. With ``per_document``, a word that has one of the ``vectors``
        is known too, and a pair's PMI is that of these documents.
        """
        text = read_documents(unwrapped(documents), self._tokenize)
        given = self._given_vocab if self._state else self.vocab
        words = text.frequent(self.min_count) if given is None else list(given)
        if not words:
            raise ValueError(f'the text has no word that occurs min_count={self.min_count} times')
        self._check_vectors(words)
        more = self.vectors.keys if self.vectors and self.per_document and given is None else ()
        known = Vocab(dict.fromkeys([*words, *more, UNKNOWN]))
        names, state = list(known), {'num_words': torch.tensor(len(known))}
        if self.gram_depth > 1 or (self.pmi and self.per_document):
            text = text.in_ids_of(known, known.index(UNKNOWN))
            counted = self._count(text.ids, text.offsets, known, self.min_count)
            names = counted.names
            for offset, counts in counted.counts.items() if self.pmi and self.per_document else ():
                state |= as_tensors(f'pmi{offset}', weighed(counts, self.min_weight, pmi=True))
        self._given_vocab = given
        return self._set_state(state | {'vocab': torch.as_tensor(pack(Vocab(names)))})

    def _set_state(self, state: dict[str, Tensor]) -> Self:
        vocab = self.vocab = unpack(state['vocab'])
        self._words = Vocab(vocab[: int(state['num_words'])])
        names = (key.removesuffix('_data') for key in state if key.endswith('_data'))
        self._pmi = {int(name[3:]): as_matrix(name, state, len(vocab)) for name in names}
        return super()._set_state(state)

    def config(self) -> dict[str, Any]:
        given = self._given_vocab if self._state else self.vocab
        return super().config() | {'vocab': None if given is None else list(given)}

    def __call__(self, text: Any) -> Any:
        return self.forward(text)  # PyG would make a copy first, which no generator allows.

    def forward(self, text: Any) -> Any:
        is_one = isinstance(text, str | Data)
        documents = read_documents(
            [text_of(text)] if isinstance(text, Data) else text, self._tokenize
        )
        if self._state:
            documents = documents.in_ids_of(self._words, self._words.index(UNKNOWN))
        elif self.vocab is not None:
            documents = documents.in_ids_of(self.vocab)
        else:
            documents = documents.in_ids_of(Vocab(documents.frequent(self.min_count)))
            if not is_one:
                self._check_vectors(documents.keys)
                if self.vectors is None and self.per_document:
                    self._check_ids(documents.keys)
        if isinstance(text, Data):
            return in_place_of(text, 'text', self._each(documents, self.vocab is not None)[0])
        if self.per_document:
            graphs = self._each(documents, self.vocab is not None or not is_one)
            return graphs[0] if is_one else graphs
        graph = self._whole(documents)
        if not (self._state or is_one):
            self._check_ids(graph.node_names)
        return graph

    def _whole(self, text: Documents) -> Data:
        if len(text.ids) == 0:
            raise ValueError(f'the text has no word that occurs min_count={self.min_count} times')
        if text.size > 1 and np.diff(text.offsets).max() < 2:
            raise ValueError(
                'no line has two words: each item is a document, so put tokens in a list'
            )
        counted = self._count(text.ids, text.offsets, text.keys, 1 if self._state else None)
        if self._state and self.gram_depth > 1:
            counted = counted.with_nodes(self.vocab or ())
        return self._graph(counted, text.ids, text.offsets, len(text.keys))

    def _each(self, text: Documents, with_ids: bool) -> list[Data]:
        graphs, vocab = [], self.vocab or Vocab(())
        for first, last in itertools.pairwise(text.starts):
            lines = text.offsets[first : last + 1]
            x, own = np.unique(text.ids[lines[0] : lines[-1]], return_inverse=True)
            own, lines, words = own.astype(np.int32), lines - lines[0], [text.keys[i] for i in x]
            counted = self._count(own, lines, words, 1 if self._state else None)
            if self._state and self.gram_depth > 1:
                counted = counted.with_nodes([name for name in counted.names if name in vocab])
            grams = counted.names[len(words) :]  # Unless fitted, all have the id after the words'.
            ids = [vocab.index(name) if self._state else len(text.keys) for name in grams]
            x = np.r_[x, ids].astype(np.int64)
            graph = self._graph(counted, own, lines, len(words), x if self._state else None)
            if with_ids and self.vectors is None:
                graph.x = torch.from_numpy(x)
            graphs.append(graph)
        return graphs

    def _count(
        self, ids: ndarray, offsets: ndarray, words: Sequence[str], min_count: int | None
    ) -> Counted:
        """With the grams of at least ``min_count``, by default this transform's."""
        text = (ids, offsets, len(words), self.window)
        if self.gram_depth > 1 and len(ids):
            windows = windows_of_lines(ids, offsets, self.window, self.gram_depth)
            return count_grams(windows, words, self.gram_depth, min_count or self.min_count)
        counts: dict[int, csr_array] = {}
        if self.directed:
            counts = count_offsets(*text)
            counts = (
                {d: each / d for d, each in counts.items()} if self.distance_weighting else counts
            )
        elif not self.hyperedges:
            counts = {0: count_windows(*text, self.distance_weighting)}
        count = torch.from_numpy(ids).bincount(minlength=len(words)).numpy()
        return Counted(counts, list(words), count)

    def _graph(
        self,
        counted: Counted,
        ids: ndarray,
        offsets: ndarray,
        num_words: int,
        known_as: ndarray | None = None,
    ) -> Data:
        """``known_as`` has the nodes' ids in the fitted vocabulary, by which their PMI is found."""
        weights = {}
        for offset, counts in counted.counts.items():
            if known_as is not None and self._pmi:
                pmi = self._pmi.get(offset, csr_array((len(self.vocab or ()),) * 2, dtype='f'))
                weights[offset] = pmi[known_as][:, known_as].multiply(counts > 0).tocsr()
            else:
                weights[offset] = weighed(counts, self.min_weight, self.pmi)
        if self.hyperedges:
            graph = of_lines(ids, offsets, num_words)
        else:
            graph = to_graph(weights if self.directed else weights[0])
        if self.vectors is not None:
            graph.x = self._vectors_of(counted.names, num_words)
        return graph.update(
            {'node_names': counted.names, 'count': torch.from_numpy(counted.occurrences)}
        )
