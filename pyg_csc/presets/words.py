"""Vectors of words from the windows of a text."""

from typing import Any

from torch_geometric.data import Data

from pyg_csc._utils.checks import MAX_NODES, check_choice
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.data import Corpus
from pyg_csc.loader import GramEdges, GramWindows, Samples, Windows
from pyg_csc.models import LGAL
from pyg_csc.nn import AWEAggregator
from pyg_csc.presets.parts import CONTEXTS, NEGATIVES, negative_sampling


def word2vec(
    corpus: Corpus,
    embedding_dim: int = 100,
    *,
    model: str = 'cbow',
    window: int = 5,
    negatives: Any = NEGATIVES,
    subsample: float = 1e-3,
    **kwargs: Any,
) -> LGAL:
    """word2vec with negative sampling. The defaults are gensim's.

    :func:`pyg_csc.fit` takes more than gensim's five epochs if the text is very small.

    Reference: `Mikolov et al., 2013 <https://arxiv.org/abs/1310.4546>`_.

    Args:
        corpus: The text, from :func:`pyg_csc.io.read_text`.
        embedding_dim: The length of a vector.
        model: ``'cbow'`` predicts a word from the mean of its context, ``'skipgram'`` from each
            word of it. ``'table1'`` is word2vec as Table 1 of the stable-colouring paper has it:
            from the sum of the whole sentence, by a hierarchical softmax. It takes no ``window``,
            ``negatives`` or ``subsample``.
        window: The farthest that a context reaches on each side.
        negatives: How many for each target; or a name or a ``Negatives``, as ``LGAL`` takes.
        subsample: The frequency above which words are thinned; 0 keeps all.
        **kwargs: For ``LGAL``, such as ``cannot_link``, ``tied`` and ``loss``.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> model = csc.presets.word2vec(corpus, 16, model='skipgram', subsample=0)
        >>> csc.fit(model, epochs=1)['fox'].shape
        torch.Size([16])
    """
    if check_choice('model', model, [*CONTEXTS, 'table1']) != 'table1':
        samples = Windows(corpus, window, subsample=subsample)
        return negative_sampling(samples, embedding_dim, model, negatives, kwargs)
    if (window, subsample) != (5, 1e-3):
        raise ValueError("model='table1' takes whole sentences: leave out window and subsample")
    samples = Windows(corpus, MAX_NODES, subsample=0, shrink=False)
    parts = {'aggr': 'sum', 'loss': 'hierarchical_softmax'} | kwargs
    return negative_sampling(samples, embedding_dim, 'cbow', negatives, parts)


def grams(
    data: Corpus | Data,
    embedding_dim: int = 100,
    *,
    gram_depth: int | None = None,
    window: int | None = None,
    negatives: Any = NEGATIVES,
    subsample: float | None = None,
    **kwargs: Any,
) -> LGAL:
    """L-GAL with higher-order tokens, as in section 6 of the stable-colouring paper.

    A token is predicted from each gram near it. A gram has no row of its own: its vector is built
    from those of its tokens, by their mean or another ``aggr``. So depth 1 is skip-gram, and a gram
    as wide as the window is CBOW. The result has the tokens' vectors.

    Reference: Section 6.1 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        data: A ``Corpus``, whose grams are never stored; or a graph of grams, from ``TextToGraph``
            or ``ImagesToGraph``.
        embedding_dim: The length of a vector.
        gram_depth: For a corpus, the most tokens in a gram; by default 2.
        window: For a corpus, the farthest that a context reaches on each side; by default 5.
        negatives: How many for each target; or a name or a ``Negatives``, as ``LGAL`` takes.
        subsample: For a corpus, the frequency above which words are thinned; by default 0.001.
        **kwargs: For ``LGAL``, such as ``aggr`` and ``loss``.

    Example:
        >>> import pyg_csc as csc
        >>> graph = csc.transforms.TextToGraph(gram_depth=2)(['the red fox ran'] * 100)
        >>> words = csc.fit(csc.presets.grams(graph, 8))
        >>> words[['red', 'fox']].mean(dim=0).shape  # The vector of the gram red+fox.
        torch.Size([8])
    """
    options: dict[str, Any] = {'gram_depth': gram_depth, 'window': window, 'subsample': subsample}
    options = {name: value for name, value in options.items() if value is not None}
    if not isinstance(data, Data):
        samples: Samples = GramWindows(data, **options)
    elif options:
        raise ValueError(f'a graph has its grams already: leave out {", ".join(options)}')
    else:
        samples = GramEdges(data)
    return negative_sampling(samples, embedding_dim, 'cbow', negatives, kwargs)


def awe(
    corpus: Corpus,
    embedding_dim: int = 100,
    *,
    key_dim: int = 50,
    literal: bool = False,
    window: int = 5,
    negatives: Any = NEGATIVES,
    subsample: float = 1e-3,
    **kwargs: Any,
) -> LGAL:
    """Attention Word Embedding: CBOW with a learned weight for each word.

    Reference: `Sonkar et al., 2020 <https://arxiv.org/abs/2006.00988>`_.

    Args:
        corpus: The text.
        embedding_dim: The length of a vector.
        key_dim: The length of a key and of a query.
        literal: The authors' form, which leaks the label: see :class:`~pyg_csc.nn.AWEAggregator`.
            It trains on the torch backend only.
        window: The farthest that a context reaches on each side.
        negatives: How many for each target; or a name or a ``Negatives``, as ``LGAL`` takes.
        subsample: The frequency above which words are thinned; 0 keeps all.
        **kwargs: For ``LGAL``, such as ``tied``.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> csc.fit(csc.presets.awe(corpus, 16, subsample=0), epochs=1)['fox'].shape
        torch.Size([16])
    """
    samples = Windows(corpus, window, subsample=subsample)
    with seeded_torch(0):  # The model draws its start.
        aggr = AWEAggregator(samples.num_nodes, key_dim, literal=literal)
    model = negative_sampling(samples, embedding_dim, 'cbow', negatives, {'aggr': aggr} | kwargs)
    return model.with_own_aggr() if model.aggr is aggr else model
