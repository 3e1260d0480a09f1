"""Vectors of nodes from a GNN or from walks, and of whole graphs from their colours."""

from collections.abc import Sequence
from typing import Any

from torch.nn import Module
from torch_geometric.data import Data

from pyg_csc.data.typed import flattened, typed_by_names
from pyg_csc.loader import GraphColors, MetaPathWalks, Walks
from pyg_csc.models import LGAL, SelfSupervised
from pyg_csc.presets.parts import NEGATIVES, negative_sampling


def self_supervised(
    data: Any,
    encoder: Module | None = None,
    *,
    embedding_dim: int | None = None,
    num_neighbors: list[int] | None = None,
) -> SelfSupervised:
    """L-GAL on a GNN, for a graph with features. It reads no label.

    The encoder sees half of the edges. Each node's output is pulled toward the aggregate of the
    features around it (:class:`~pyg_csc.nn.FeatureContexts`), and other nodes are pushed from that.
    A vector is the sum of the two, and the last epoch is the one to use.

    :func:`pyg_csc.fit` takes a step an epoch on the whole graph. It samples batches if the graph is
    large, or if it is given a ``batch_size``.

    Args:
        data: A ``Data`` with ``x``, or a ``HeteroData`` in which some type has it. ``edge_weight``
            is honoured, and ``node_names`` become the keys.
        encoder: A module that takes ``x`` and ``edge_index``, their dictionaries, or the graph, and
            gives a row a node. It is trained in place, from the weights that it has.
        embedding_dim: The length of a vector: the encoder's width, or without one 512.
        num_neighbors: For each hop of a sampled batch, the edges drawn into a node. By default
            15, 10, 5 and 5, as far as the encoder's ``num_layers``, or else for two hops.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric.nn import GCN
        >>> import pyg_csc as csc
        >>> data, encoder = KarateClub()[0], GCN(34, 64, num_layers=2)
        >>> csc.fit(csc.presets.self_supervised(data, encoder), seed=0).vectors.shape
        torch.Size([34, 64])
    """
    return SelfSupervised(data, encoder, embedding_dim=embedding_dim, num_neighbors=num_neighbors)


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
    negatives: Any = NEGATIVES,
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
    negatives: Any = NEGATIVES,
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
    negatives: Any = NEGATIVES,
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
    return negative_sampling(samples, embedding_dim, 'skipgram', negatives, kwargs)


def _on_walks(walks: Walks, dim: int, model: str, negatives: Any, kwargs: dict[str, Any]) -> LGAL:
    lgal = negative_sampling(walks, dim, model, negatives, kwargs)
    is_usual = lgal.loss.is_logistic and lgal.cannot_link is None and not lgal.tied
    if is_usual and 'target_share' not in kwargs:
        lgal.target_share = 0.6
    return lgal
