"""The named models. Each only chooses the parts of :class:`~pyg_csc.models.LGAL`."""

from typing import Any

from torch_geometric.data import Data

from pyg_csc._checks import check_choice, check_int
from pyg_csc.data import Corpus
from pyg_csc.loader import Samples, Walks, Windows
from pyg_csc.models import LGAL
from pyg_csc.sampler import UnigramNegatives

__all__ = ['node2vec', 'word2vec']

_CONTEXTS = {'cbow': 'whole', 'skipgram': 'single'}


def word2vec(
    corpus: Corpus,
    embedding_dim: int = 100,
    *,
    model: str = 'cbow',
    window: int = 5,
    negatives: int = 5,
    subsample: float = 1e-3,
    **kwargs: Any,
) -> LGAL:
    """word2vec with negative sampling (Mikolov et al., 2013). The defaults are gensim's.

    Args:
        corpus: The text, from :func:`pyg_csc.io.read_text`.
        embedding_dim: The length of a vector.
        model: ``'cbow'`` predicts a word from the mean of its context, ``'skipgram'`` from each
            word of it.
        window: The farthest that a context reaches on each side.
        negatives: Negatives for each target.
        subsample: The frequency above which words are thinned; 0 keeps all.
        **kwargs: For ``LGAL``, such as ``cannot_link`` and ``tied``.
    """
    return _negative_sampling(
        Windows(corpus, window, subsample=subsample), embedding_dim, model, negatives, **kwargs
    )


def node2vec(
    data: Data,
    embedding_dim: int = 128,
    *,
    p: float = 1.0,
    q: float = 1.0,
    model: str = 'skipgram',
    walk_length: int = 80,
    walks_per_node: int = 10,
    window: int = 10,
    negatives: int = 5,
    **kwargs: Any,
) -> LGAL:
    """node2vec (Grover and Leskovec, 2016): word2vec on biased random walks.

    Args:
        data: The graph. ``edge_weight`` is honoured, and ``node_names`` become the keys.
        embedding_dim: The length of a vector.
        p: The higher, the less often a walk turns back.
        q: The higher, the closer a walk stays to where it was.
        model: ``'skipgram'`` is node2vec as published. ``'cbow'`` is what the stable-colouring
            paper calls node2vec: a node is predicted from its whole context, here by the mean.
        walk_length: The nodes in a walk, its start included.
        walks_per_node: Walks from each node in an epoch.
        window: The farthest that a context reaches on each side.
        negatives: Negatives for each target.
        **kwargs: For ``LGAL``, such as ``cannot_link`` and ``tied``.
    """
    walks = Walks(data, walk_length, window, walks_per_node=walks_per_node, p=p, q=q)
    return _negative_sampling(walks, embedding_dim, model, negatives, **kwargs)


def _negative_sampling(
    samples: Samples, embedding_dim: int, model: str, amount: int, **kwargs: Any
) -> LGAL:
    return LGAL(
        samples,
        context=_CONTEXTS[check_choice('model', model, _CONTEXTS)],
        similarity='dot',
        aggr='mean',
        negatives=UnigramNegatives(samples.count, check_int('negatives', amount)),
        loss='logistic',
        embedding_dim=embedding_dim,
        **kwargs,
    )
