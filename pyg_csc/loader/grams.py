"""Samples whose contexts are grams, each given as its tokens."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._cooccurrence.grams import tokens_of
from pyg_csc._graph.adjacency import count_matrix
from pyg_csc._numba import alias
from pyg_csc._utils.checks import check_int, checked
from pyg_csc.data import Corpus
from pyg_csc.data.vocab import node_keys
from pyg_csc.loader.contexts import Contexts, elements_of, rows_and_places
from pyg_csc.loader.samples import Samples
from pyg_csc.loader.windows import Windows

_MAX_PER_EDGE = 100  # The most examples that an epoch has for each edge.


class GramWindows(Windows):
    """:class:`Windows` whose contexts are cut into grams: runs of up to ``gram_depth`` tokens.

    Each gram is an example of its own. The first cut falls at random, so every run occurs.

    Args:
        corpus: The text.
        window: The farthest that a context reaches on each side.
        gram_depth: The most tokens in a gram.
        subsample: As in :class:`Windows`.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([list('abcdefg')], min_count=1)
        >>> samples = csc.loader.GramWindows(corpus, gram_depth=2, subsample=0)
        >>> int(next(iter(samples.loader())).edge_index[1].bincount().max())
        2
    """

    cbow_lr = None  # A gram is no window: its tokens share their mean's step.
    gram_depth: int = checked(check_int, maximum=1000)

    def __init__(
        self, corpus: Corpus, window: int = 5, *, gram_depth: int = 2, subsample: float = 1e-3
    ) -> None:
        super().__init__(corpus, window, subsample=subsample)
        self.gram_depth = gram_depth

    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Contexts:
        target, ptr, context, _ = super().draw(units, seed, epoch_seed)
        depth = self.gram_depth
        skipped = np.random.default_rng(seed).integers(depth, size=len(target))
        amount = -(-(np.diff(ptr) + skipped) // depth)
        owner, number = rows_and_places(amount)
        start = ptr[owner] + (number * depth - skipped[owner]).clip(0)
        return Contexts(target[owner], np.r_[start, ptr[-1]], context)


class GramEdges(Samples):
    """The edges of a graph of grams, drawn by weight: a token as the target, and a gram as context.

    The keys are the tokens. An epoch has as many examples as the weights add up to.

    Args:
        data: From ``TextToGraph`` or ``ImagesToGraph`` with a ``gram_depth``. A gram is known by
            its name, such as ``'red+fox'``.

    Example:
        >>> import pyg_csc as csc
        >>> graph = csc.transforms.TextToGraph(gram_depth=2)('the red fox')
        >>> graph.num_nodes, csc.loader.GramEdges(graph).keys
        (6, Vocab(['the', 'red', 'fox']))
    """

    def __init__(self, data: Data) -> None:
        matrix = count_matrix(data)
        names = node_keys(data, matrix.shape[0])
        is_token = np.array([not tokens_of(name, names) for name in names])
        row = {name: i for i, name in enumerate(np.array(names, object)[is_token])}
        parts = [[row[token] for token in tokens_of(name, row) or [name]] for name in names]
        self._ptr = np.cumsum([0, *map(len, parts)])
        self._token = np.concatenate(parts, dtype=np.int32)
        edges = matrix[:, is_token].tocoo()
        if edges.nnz == 0:
            raise ValueError('no edge of the graph ends at a token, so there is no target')
        weight = edges.data.astype(np.float64)
        self._gram, self._target = edges.row, edges.col.astype(np.int32)
        self._table = alias.build(weight / weight.sum())
        super().__init__(row, int(np.clip(weight.sum(), edges.nnz, _MAX_PER_EDGE * edges.nnz)))
        self.count = torch.from_numpy(np.bincount(self._target, weight, len(row)))

    def default_epochs(self, context: str) -> int:
        return self._epochs_for_each_node(self._num_units / self.num_nodes)

    def arrays(self) -> list[Any]:
        return [self._ptr, self._token, self._gram, self._target, *self._table]

    def sgd_lr(self, epochs: int) -> float:
        """Most contexts are a single token, as in skip-gram."""
        return 0.035

    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Contexts:
        edge = alias.draw(*self._table, len(units), seed)
        ptr, place = elements_of(self._ptr, self._gram[edge])
        return Contexts(self._target[edge], ptr, self._token[place])
