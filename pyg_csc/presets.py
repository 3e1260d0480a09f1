"""The named models. Each only chooses the parts of :class:`~pyg_csc.models.LGAL`."""

from collections.abc import Sequence
from typing import Any

from torch_geometric.data import Data

from pyg_csc._common.checks import MAX_NODES, check_choice, check_int
from pyg_csc.data import Codebook, Corpus
from pyg_csc.data.typed import flattened, typed_by_names
from pyg_csc.io.tokenizers import in_ids_of
from pyg_csc.loader import (
    GramEdges,
    GramWindows,
    GraphColors,
    MetaPathWalks,
    Patches,
    Samples,
    Sentences,
    Walks,
    Windows,
)
from pyg_csc.models import LGAL
from pyg_csc.nn import (
    AWEAggregator,
    HierarchicalSoftmaxLoss,
    LogisticLoss,
    MaskedLMAggregator,
    MetricLoss,
    TransformerAggregator,
)
from pyg_csc.nn.matching import covers_all, resolve_loss
from pyg_csc.nn.names import resolve_similarity
from pyg_csc.sampler import Negatives, UnigramNegatives
from pyg_csc.sampler.seeds import seeded_torch

__all__ = ['awe', 'bert', 'grams', 'graph2vec', 'metapath2vec', 'node2vec', 'vit', 'word2vec']

_CONTEXTS = {'cbow': 'whole', 'skipgram': 'single'}
_FOREIGN = {  # What gensim and PyG call things.
    'alpha': 'fit(lr=)',
    'context_size': 'window=, the reach on each side',
    'epochs': 'fit(epochs=)',
    'hs': "loss='hierarchical_softmax'",
    'min_count': 'that of read_text or Corpus.from_sentences',
    'negative': 'negatives=',
    'num_negative_samples': 'negatives=',
    'sample': 'subsample=',
    'seed': 'fit(seed=)',
    'sg': "model='skipgram' or 'cbow'",
    'vector_size': 'embedding_dim=',
    'workers': 'torch.set_num_threads',
}
_NEGATIVES = 5


def word2vec(
    corpus: Corpus,
    embedding_dim: int = 100,
    *,
    model: str = 'cbow',
    window: int = 5,
    negatives: Any = _NEGATIVES,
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
    if check_choice('model', model, [*_CONTEXTS, 'table1']) != 'table1':
        samples = Windows(corpus, window, subsample=subsample)
        return _negative_sampling(samples, embedding_dim, model, negatives, kwargs)
    if (window, subsample) != (5, 1e-3):
        raise ValueError("model='table1' takes whole sentences: leave out window and subsample")
    samples = Windows(corpus, MAX_NODES, subsample=0, shrink=False)
    parts = {'aggr': 'sum', 'loss': 'hierarchical_softmax'} | kwargs
    return _negative_sampling(samples, embedding_dim, 'cbow', negatives, parts)


def grams(
    data: Corpus | Data,
    embedding_dim: int = 100,
    *,
    gram_depth: int | None = None,
    window: int | None = None,
    negatives: Any = _NEGATIVES,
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
    return _negative_sampling(samples, embedding_dim, 'cbow', negatives, kwargs)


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
    negatives: Any = _NEGATIVES,
    subsample: float | None = None,
    **kwargs: Any,
) -> LGAL:
    """node2vec: word2vec on biased random walks.

    Reference: `Grover and Leskovec, 2016 <https://arxiv.org/abs/1607.00653>`_.

    Args:
        data: The graph. ``edge_weight`` is honoured, and ``node_names`` become the keys. It may
            be typed, as for :class:`~pyg_csc.loader.Walks`.
        embedding_dim: The length of a vector.
        p: The higher, the less often a walk turns back.
        q: The higher, the closer a walk stays to where it was.
        model: ``'skipgram'`` is node2vec as published. ``'cbow'`` is what the stable-colouring
            paper calls node2vec: a node is predicted from its whole context, here by the mean.
        walk_length: The nodes in a walk, its start included.
        walks_per_node: Walks from each node in an epoch.
        window: The farthest that a context reaches on each side.
        negatives: How many for each target; or a name or a ``Negatives``, as ``LGAL`` takes.
        subsample: The share of all visits above which a node is thinned; 0 keeps all. The default
            is that of :class:`~pyg_csc.loader.Walks` for ``None``.
        **kwargs: For ``LGAL``, such as ``cannot_link``, ``tied`` and ``loss``. With two tables,
            negative sampling and no constraints, ``target_share`` is 0.6 by default: that brings
            a node's neighbours closer to it.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> model = csc.presets.node2vec(KarateClub()[0], embedding_dim=16, q=0.5)
        >>> csc.fit(model, epochs=1).vectors.shape
        torch.Size([34, 16])
    """
    walks = Walks(
        data, walk_length, window, walks_per_node=walks_per_node, p=p, q=q, subsample=subsample
    )
    return _on_walks(walks, embedding_dim, model, negatives, kwargs)


def metapath2vec(
    data: Any,
    embedding_dim: int = 128,
    *,
    metapath: Sequence[Any] | None = None,
    metapath_weights: Sequence[float] | None = None,
    walk_length: int = 80,
    walks_per_node: int = 2,
    window: int = 5,
    negatives: Any = _NEGATIVES,
    subsample: float | None = None,
    **kwargs: Any,
) -> LGAL:
    """metapath2vec++: skip-gram on walks that follow a pattern of node types.

    Each negative is of its target's type. ``fit(...).of_type(name)`` has a row for each node of a
    type, in the graph's order.

    Reference: `Dong et al., 2017
    <https://ericdongyx.github.io/papers/KDD17-dong-chawla-swami-metapath2vec.pdf>`_.

    Args:
        data: A ``HeteroData``, or a typed ``Data`` such as ``read_edge_list`` gives.
            ``edge_weight`` is honoured.
        embedding_dim: The length of a vector.
        metapath: One or several, as in :class:`~pyg_csc.loader.MetaPathWalks`. By default walks
            start from every node, and take any edge.
        metapath_weights: For each metapath, a factor on its number of walks.
        walk_length: The nodes in a walk, its start included.
        walks_per_node: Walks in an epoch from each node of a metapath's first type.
        window: The farthest that a context reaches on each side.
        negatives: How many for each target; or a name or a ``Negatives``, as ``LGAL`` takes.
        subsample: As in :func:`node2vec`.
        **kwargs: Likewise.

    Example:
        >>> import torch
        >>> from torch_geometric.data import HeteroData
        >>> import pyg_csc as csc
        >>> data = HeteroData()
        >>> data['author', 'writes', 'paper'].edge_index = torch.tensor([[0, 1, 2], [0, 0, 1]])
        >>> model = csc.presets.metapath2vec(data, 8, metapath=['author', 'paper', 'author'])
        >>> csc.fit(model).of_type('author').vectors.shape
        torch.Size([3, 8])
    """
    options: dict[str, Any] = {'walks_per_node': walks_per_node, 'subsample': subsample}
    if metapath is not None:
        options |= {'metapath_weights': metapath_weights}
        walks: Walks = MetaPathWalks(data, metapath, walk_length, window, **options)
    elif metapath_weights is None:
        walks = Walks(typed_by_names(flattened(data)), walk_length, window, **options)
    else:
        raise ValueError('metapath_weights has one for each metapath: give metapath= too')
    return _on_walks(walks, embedding_dim, 'skipgram', negatives, kwargs)


def graph2vec(
    graphs: Any,
    embedding_dim: int = 128,
    *,
    num_rounds: int = 3,
    min_count: int = 2,
    negatives: Any = _NEGATIVES,
    subsample: float = 1e-3,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
    **kwargs: Any,
) -> LGAL:
    """graph2vec: a graph's vector learns to predict its 1-WL colours.

    ``fit`` gives a row for each graph, in order and centred. ``extend`` puts new graphs after them.

    Reference: `Narayanan et al., 2017 <https://arxiv.org/abs/1707.05005>`_.

    Args:
        graphs: A sequence of ``Data`` or ``HeteroData``, a ``Dataset`` or a ``Batch``.
        embedding_dim: The length of a vector.
        num_rounds: As in :class:`~pyg_csc.loader.GraphColors`.
        min_count: Likewise.
        negatives: How many for each colour; or a name or a ``Negatives``, as ``LGAL`` takes.
        subsample: The frequency above which colours are thinned; 0 keeps all.
        node_attr: The attribute with the node labels, or ``None``. The default may be absent.
        edge_attr: The attribute with the edge labels, likewise.
        **kwargs: For ``LGAL``, such as ``cannot_link`` and ``loss``.

    Example:
        >>> import pyg_csc as csc
        >>> graphs = csc.datasets.Atlas(max_nodes=6)
        >>> model = csc.presets.graph2vec(graphs[:200], 16)
        >>> old, grown = csc.fit(model), csc.fit(model.extend(graphs[200:], freeze=True))
        >>> len(old), grown.vectors[len(old) :].shape
        (200, torch.Size([8, 16]))
    """
    labels: dict[str, Any] = {'node_attr': node_attr, 'edge_attr': edge_attr}
    samples = GraphColors(graphs, num_rounds, min_count=min_count, subsample=subsample, **labels)
    return _negative_sampling(samples, embedding_dim, 'skipgram', negatives, kwargs)


def awe(
    corpus: Corpus,
    embedding_dim: int = 100,
    *,
    key_dim: int = 50,
    literal: bool = False,
    window: int = 5,
    negatives: Any = _NEGATIVES,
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
    model = _negative_sampling(samples, embedding_dim, 'cbow', negatives, {'aggr': aggr} | kwargs)
    return model.with_own_aggr() if model.aggr is aggr else model


def bert(
    corpus: Corpus,
    embedding_dim: int = 128,
    *,
    num_layers: int = 2,
    num_heads: int | None = None,
    linear: bool = False,
    max_length: int = 64,
    mask_rate: float = 0.15,
    tokenizer: Any = None,
    pretrained: Any = None,
    **kwargs: Any,
) -> LGAL:
    """A masked language model in the manner of BERT.

    ``model.encode(texts)`` gives contextual vectors, and ``fit`` returns the tokens' own.

    Reference: `Devlin et al., 2019 <https://arxiv.org/abs/1810.04805>`_.

    Args:
        corpus: The text. Each step takes a softmax over all its words, so keep them few.
        embedding_dim: The length of a vector.
        num_layers: The depth of the :class:`~pyg_csc.nn.TransformerAggregator`.
        num_heads: Its heads; by default one for every 32 dimensions.
        linear: Whether it is the linear stack of Theorem 6.2.
        max_length: A longer line is cut into equal parts.
        mask_rate: The share of tokens that are masked.
        tokenizer: The one that the corpus was read with, unless it is built in.
        pretrained: A Hugging Face masked language model, to train in place of a new transformer,
            whose four arguments must then be left out. ``tokenizer`` must be its own.
        **kwargs: For ``LGAL``, such as ``loss`` and ``similarity``.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> model = csc.presets.bert(corpus, 32)
        >>> tokens = csc.fit(model, epochs=1)
        >>> model.encode(['the red fox'])[0].shape
        torch.Size([3, 32])
    """
    if pretrained is None:
        samples = Sentences(corpus, max_length, mask_rate=mask_rate, tokenizer=tokenizer)
        return _masked(samples, embedding_dim, num_layers, num_heads, linear, kwargs)
    if getattr(tokenizer, 'mask_token_id', None) is None:
        raise ValueError(
            "a pretrained model needs its tokenizer=, from transformers' AutoTokenizer"
        )
    if (embedding_dim, num_layers, num_heads, linear) != (128, 2, None, False):
        raise ValueError(
            'a pretrained model has its own shape: leave out embedding_dim, num_layers, num_heads '
            'and linear'
        )
    around = tokenizer('')['input_ids']
    aggr = MaskedLMAggregator(pretrained, tokenizer.mask_token_id, around)
    corpus = in_ids_of(tokenizer, corpus, pretrained.get_output_embeddings().out_features)
    check_int('max_length', max_length, 2, tokenizer.model_max_length - len(around))
    samples = Sentences(corpus, max_length, mask_rate=mask_rate, tokenizer=tokenizer)
    parts: dict[str, Any] = {'aggr': aggr, 'loss': 'softmax'}
    return LGAL(samples, **parts | kwargs)


def vit(
    images: Any,
    embedding_dim: int = 64,
    *,
    patch_size: int = 4,
    num_codes: int = 256,
    codebook: Codebook | None = None,
    num_layers: int = 3,
    num_heads: int | None = None,
    linear: bool = False,
    mask_rate: float = 0.4,
    blockwise: bool = True,
    **kwargs: Any,
) -> LGAL:
    """Masked patch modelling with a vision transformer: :func:`bert` on the codes of patches.

    ``model.encode(images)`` gives a vector for each patch. It is not the original ViT, which is
    trained on labels and reads raw pixels.

    Reference: Table 1 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        images: Tensors, arrays, PIL images or a folder.
        embedding_dim: The length of a vector.
        patch_size: The side of a patch, in pixels.
        num_codes: The size of the codebook.
        codebook: By default one is fitted to the images. It is ``model.samples.codebook``.
        num_layers: As in :func:`bert`.
        num_heads: Likewise.
        linear: Likewise.
        mask_rate: The share of patches that are masked.
        blockwise: Whether they lie together, which makes the model learn the whole picture.
        **kwargs: For ``LGAL``, such as ``loss`` and ``similarity``.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> model = csc.presets.vit(torch.rand(8, 3, 16, 16), 32, num_codes=8)
        >>> codes = csc.fit(model, epochs=1)
        >>> model.encode(torch.rand(3, 8, 12))[0].shape
        torch.Size([2, 3, 32])
    """
    samples = Patches(
        images, patch_size, num_codes, codebook=codebook, mask_rate=mask_rate, blockwise=blockwise
    )
    return _masked(samples, embedding_dim, num_layers, num_heads, linear, kwargs)


def _on_walks(walks: Walks, dim: int, model: str, negatives: Any, kwargs: dict[str, Any]) -> LGAL:
    lgal = _negative_sampling(walks, dim, model, negatives, kwargs)
    is_usual = isinstance(lgal.loss, LogisticLoss) and lgal.cannot_link is None and not lgal.tied
    if is_usual and 'target_share' not in kwargs:
        lgal.target_share = 0.6
    return lgal


def _masked(
    samples: Sentences | Patches,
    dim: int,
    depth: int,
    heads: int | None,
    linear: bool,
    kwargs: dict[str, Any],
) -> LGAL:
    with seeded_torch(0):  # The model draws its start.
        aggr = TransformerAggregator(
            check_int('embedding_dim', dim), samples.grid, depth, heads, linear=linear
        )
    parts = _with_loss(samples, {'aggr': aggr, 'loss': 'softmax'} | kwargs)
    usual: dict[str, Any] = {
        'tied': not isinstance(parts['loss'], HierarchicalSoftmaxLoss),
        'bias': not isinstance(parts['loss'], MetricLoss),
    }
    model = LGAL(samples, embedding_dim=dim, **usual | parts)
    return model.with_own_aggr() if model.aggr is aggr else model


def _negative_sampling(
    samples: Samples, embedding_dim: int, model: str, negatives: Any, kwargs: dict[str, Any]
) -> LGAL:
    if name := next((key for key in kwargs if key in _FOREIGN), None):
        raise TypeError(f'there is no {name}= here: use {_FOREIGN[name]}')
    context = _CONTEXTS[check_choice('model', model, _CONTEXTS)]
    parts = _with_loss(samples, {'context': context, 'loss': 'logistic'} | kwargs)
    if isinstance(negatives, str | Negatives):
        parts['negatives'] = negatives
    elif not covers_all(parts['loss']):
        amount = check_int('negatives', negatives)
        parts['negatives'] = UnigramNegatives(
            samples.count, amount, node_type=samples.type_numbers()
        )
    elif negatives != _NEGATIVES:
        raise ValueError(
            f'negatives={negatives} has no use, as this loss covers all nodes: leave it out, or '
            "use loss='sampled_softmax'"
        )
    return LGAL(samples, embedding_dim=embedding_dim, **parts)


def _with_loss(samples: Samples, parts: dict[str, Any]) -> dict[str, Any]:
    """With the loss as an instance, so that its name and an instance of it are treated alike."""
    similarity = resolve_similarity(parts.get('similarity', 'dot'))
    return parts | {
        'similarity': similarity,
        'loss': resolve_loss(parts['loss'], similarity, samples),
    }
