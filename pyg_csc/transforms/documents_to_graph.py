import copy
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import block_array, csr_array
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._cooccurrence.matrices import to_graph
from pyg_csc._cooccurrence.windows import sliding_pmi
from pyg_csc._graph.attributes import attributes_of
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.resources import available_memory, check_memory
from pyg_csc.data import Vocab
from pyg_csc.data.vocab import pack, unpack
from pyg_csc.io.tokenizers import resolve_tokenizer
from pyg_csc.io.vectors import as_embeddings
from pyg_csc.transforms.documents import Documents, read_documents, unwrapped
from pyg_csc.transforms.fitted import Fitted, as_matrix, as_tensors

_TYPES = ('document', 'word')
_BYTES_PER_PAIR = 48  # While its PMI is computed.


class DocumentsToGraph(Fitted):
    r"""One graph of documents and words, as in Text GCN (`Yao et al., 2019
    <https://arxiv.org/abs/1809.05679>`_).

    The nodes are the documents, in order, and then the words; ``node_type`` is 0 and 1. A document
    and a word are joined by their TF-IDF, :math:`tf \cdot \ln(N / df)`. Two words are joined by
    their pointwise mutual information (PMI) over sliding windows, where it is positive. There are
    no loops: ``GCNConv`` adds them.

    ``x`` is each word's id, and ``len(vocab)`` for every document. An ``Embedding`` of it takes the
    place of a first layer's weights on one-hot features. Until it is fitted, the transform numbers
    one collection, and refuses another with other words.

    Args:
        window: The tokens in a sliding window. A shorter document is one window.
        min_count: Rarer words are taken out before windows are laid.
        tokenizer: For strings, as in :func:`pyg_csc.io.read_text`.
        vectors: Word vectors to be the ``x``, as in :class:`TextToGraph`. A document then has the
            mean of its words', weighted by TF-IDF.

    Attributes:
        vocab: The words, once fitted.

    Example:
        >>> import pyg_csc as csc
        >>> transform = csc.transforms.DocumentsToGraph().fit(['red fox', 'red hen'])
        >>> graph = transform(['red fox', 'red hen'])
        >>> transform.attach(graph, ['a fox']).node_names
        ['document:0', 'document:1', 'red', 'fox', 'hen', 'document:2']
    """

    vocab: Vocab | None = None

    def __init__(
        self, window: int = 20, *, min_count: int = 1, tokenizer: Any = 'words', vectors: Any = None
    ) -> None:
        self.window, self.min_count = check_int('window', window), check_int('min_count', min_count)
        self.tokenizer, self._tokenize = tokenizer, resolve_tokenizer(tokenizer)
        self.vectors, self._state = None if vectors is None else as_embeddings(vectors), {}

    def fit(self, documents: Any) -> Self:
        """Fixes the words, their inverse document frequencies, and the edges among them.

        A later call joins its documents to those words, and leaves out any others.
        """
        return self._fit(self._read(unwrapped(documents)))

    def __call__(self, documents: Any) -> Any:
        return self.forward(documents)  # PyG would make a copy first, which no generator allows.

    def forward(self, documents: Any) -> Data:
        text, fitted = self._read(documents), self
        if not self._state:
            fitted = copy.copy(self)._fit(text)
            if self.vectors is None:
                self._check_ids(fitted._words)
        weights, words = fitted._tf_idf(text), fitted._words
        size = [text.size, len(words)]
        return to_graph(
            block_array([[None, weights], [weights.T, fitted._pmi]], format='csr').sorted_indices(),
            x=torch.cat([fitted._features(weights), fitted._word_features()]),
            node_names=[*_names(0, text.size), *words],
            node_type=torch.arange(2).repeat_interleave(torch.tensor(size)),
            node_type_names=Vocab(_TYPES),
        )

    def attach(self, graph: Data, documents: Any) -> Data:
        """A copy of a graph of this transform, with new documents as its last nodes.

        Their edges come from the words, and none leads back. So a GNN's output for the old nodes
        stays as it was, and the new documents do not affect each other. Other attributes of the
        nodes are padded: masks with ``False``, integers such as ``y`` with -1, and the rest with 0.
        """
        if not self._state:
            raise ValueError('attach needs the words of the graph: call fit(documents) first')
        words = (graph.node_type == 1).nonzero()[:, 0].cpu()
        if self._words != [graph.node_names[i] for i in words.tolist()]:
            raise ValueError('the graph has other words: make it with this transform, after fit')
        weights, size = self._tf_idf(self._read(documents)), graph.num_nodes
        cells, added = weights.tocoo(), weights.shape[0]
        new = {
            'x': self._features(weights),
            'node_type': torch.zeros(added, dtype=torch.long),
            'edge_weight': torch.from_numpy(cells.data),
        }
        result = copy.copy(graph)
        nodes, edges, _ = attributes_of(graph._store, size, graph.num_edges)
        for amount, attributes in ((added, nodes), (cells.nnz, edges)):
            for key, (old, dim) in attributes.items():
                if isinstance(old, Tensor) and dim == 0:
                    blank = -1 if old.dtype.is_signed and not old.is_floating_point() else 0
                    more = new.get(key, torch.full((amount, *old.shape[1:]), blank))
                    if more.shape[1:] != old.shape[1:]:
                        raise ValueError(f"the graph's {key} was replaced: attach before that")
                    result[key] = torch.cat([old, more.to(old)])
        new_edges = torch.stack([words[cells.col], size + torch.from_numpy(cells.row).long()])
        result.edge_index = torch.cat([graph.edge_index, new_edges.to(graph.edge_index)], dim=1)
        result.node_names = [*graph.node_names, *_names(size - len(words), added)]
        return result.update({'num_nodes': size + added})

    def _read(self, documents: Any) -> Documents:
        if isinstance(documents, str | Data):
            raise TypeError(
                f'documents must be a list of them or a Corpus, got one {type(documents).__name__}.'
                ' Compose hands over the items of a list one by one, so call this transform first'
            )
        return read_documents(documents, self._tokenize)

    def _fit(self, text: Documents) -> Self:
        words = Vocab(text.frequent(self.min_count))
        if not words:
            raise ValueError(f'the text has no word that occurs min_count={self.min_count} times')
        self._check_vectors(words)
        text = text.in_ids_of(words)
        holders = np.bincount(_frequencies(text).indices, minlength=len(words))
        idf = np.log(text.size / holders.clip(1)).astype(np.float32)
        _check_window(text, self.window)
        pmi = sliding_pmi(text.ids, text.offsets[text.starts], len(words), self.window)
        state = {'vocab': torch.as_tensor(pack(words)), 'idf': torch.from_numpy(idf)}
        return self._set_state(state | as_tensors('pmi', pmi))

    def _set_state(self, state: dict[str, Tensor]) -> Self:
        self.vocab = self._words = unpack(state['vocab'])
        self._pmi = as_matrix('pmi', state, len(self._words))
        return super()._set_state(state)

    def _tf_idf(self, text: Documents) -> csr_array:
        weights = _frequencies(text.in_ids_of(self._words))
        weights.data *= self._state['idf'].numpy()[weights.indices]
        weights.eliminate_zeros()
        return weights

    def _word_features(self) -> Tensor:
        words = self._words
        return torch.arange(len(words)) if self.vectors is None else self._vectors_of(words)

    def _features(self, weights: csr_array) -> Tensor:
        if self.vectors is None:
            return torch.full(weights.shape[:1], len(self._words))
        total = weights @ self._word_features().numpy()
        return torch.from_numpy(total / weights.sum(axis=1).clip(1e-30)[:, None])


def _frequencies(text: Documents) -> csr_array:
    """A row for each document."""
    parts = np.ones(len(text.ids), np.int32), text.ids.copy(), text.offsets[text.starts]
    matrix = csr_array(parts, (text.size, len(text.keys)))
    matrix.sum_duplicates()  # In float32, a count would stop at 2²⁴.
    return matrix.astype(np.float32)


def _check_window(text: Documents, window: int) -> None:
    """Refuses more pairs of words than memory holds.

    Where a bound does not fit, it counts the partners of some words, from the commonest to the
    rarest, and interpolates.
    """
    count, bounds = text.occurrences(), text.offsets[text.starts]
    size, reach = len(count), min(window, int(np.diff(bounds).max())) - 1
    cells = int(np.minimum(count * (2.0 * reach), size).sum())
    if cells * _BYTES_PER_PAIR <= available_memory():
        return
    ranks, partners = np.unique(np.geomspace(1, size, 40).astype(int)) - 1, []
    for word in np.argsort(-count, kind='stable')[ranks]:
        at = np.flatnonzero(text.ids == word)
        document = bounds.searchsorted(at, 'right') - 1
        stop = np.minimum(at + reach + 1, bounds[document + 1])
        start = np.maximum(np.maximum(at - reach, bounds[document]), np.r_[0, stop[:-1]])
        length = stop - start
        near = np.repeat(stop - length.cumsum(), length) + np.arange(length.sum())
        partners.append(np.count_nonzero(np.bincount(text.ids[near])))
    cells = int(np.interp(np.arange(size), ranks, partners).sum())
    work = f'with window={window:,}, a graph of about {cells:,} pairs of words'
    check_memory(cells * _BYTES_PER_PAIR, work, 'use a smaller window or a higher min_count')


def _names(first: int, amount: int) -> list[str]:
    return [f'{_TYPES[0]}:{i}' for i in range(first, first + amount)]
