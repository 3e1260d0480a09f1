from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Embedding
from torch_geometric.data import Data

from pyg_csc._checks import check_choice, check_int, check_positive, check_type
from pyg_csc.data import Embeddings
from pyg_csc.loader import Samples
from pyg_csc.models import parts
from pyg_csc.nn import HierarchicalSoftmaxLoss, Loss, Similarity
from pyg_csc.nn.aggregator import aggregate
from pyg_csc.nn.cannot_link import cannot_link_loss
from pyg_csc.nn.names import Aggr, resolve_aggr, resolve_similarity
from pyg_csc.sampler import Negatives


class LGAL(torch.nn.Module):
    r"""Learns a vector for each node by node-local general aggregate learning (L-GAL).

    A context :math:`N(u)` is aggregated to :math:`z = f_{agg}(\{E(v) : v \in N(u)\})`. The loss
    then raises :math:`S(z, E'(u))`, the score of its target, and lowers :math:`S(z, E'(w))` for
    each negative :math:`w \ne u`.

    A new model always starts from the same tables, so that the seed of :func:`pyg_csc.fit` alone
    decides the result. :meth:`reset_parameters` draws others.

    Args:
        samples: The targets and their contexts: ``Windows``, ``Walks`` or ``Neighbors``.
        similarity: :math:`S`: ``'dot'``, ``'cosine'``, ``'euclidean'`` or a ``Similarity``.
        aggr: :math:`f_{agg}`: ``'mean'``, ``'sum'``, ``'weighted_sum'``, any ``Aggregation`` of
            PyG or its name, or a ``MessagePassing`` layer that keeps the dimension. A layer sees
            zeros in place of the targets, and is given ``edge_weight`` if it takes one.
        negatives: ``'unigram'``, ``'uniform'`` (five of either), ``'all'`` or a ``Negatives``. By
            default ``'all'`` for the full and the hierarchical softmax, else ``'unigram'``.
        loss: ``'logistic'``, ``'softmax'``, ``'sampled_softmax'``, ``'hierarchical_softmax'``,
            ``'metric'`` or an instance.
        embedding_dim: The length of a vector.
        context: ``'whole'`` scores a context as one (CBOW). ``'single'`` makes an example of each
            of its elements (skip-gram); they share the target's negatives.
        tied: Whether :math:`E' = E`, as in the paper. word2vec has two tables.
        sparse: Whether the tables get sparse gradients in a loop of your own.
        cannot_link: Nodes whose vectors must not be similar: pairs of keys, or a tensor of ids in
            the shape of an ``edge_index``.
        cannot_link_weight: The weight of their mean term, beside the mean loss of the examples.

    Attributes:
        embedding: :math:`E`, the vectors that are the result.
        target_embedding: :math:`E'`. Under a hierarchical softmax its rows are the tree's forks.
    """

    cannot_link: Tensor | None

    def __init__(
        self,
        samples: Samples,
        similarity: str | Similarity = 'dot',
        aggr: Aggr = 'mean',
        negatives: str | Negatives | None = None,
        loss: str | Loss | HierarchicalSoftmaxLoss = 'logistic',
        embedding_dim: int = 128,
        *,
        context: str = 'whole',
        tied: bool = False,
        sparse: bool = False,
        cannot_link: Any = None,
        cannot_link_weight: float = 0.1,
    ) -> None:
        super().__init__()
        self.samples = check_type('samples', samples, Samples, 'Windows, Walks or Neighbors')
        self.embedding_dim = check_int('embedding_dim', embedding_dim)
        self.context = check_choice('context', context, ('whole', 'single'))
        self.similarity = resolve_similarity(similarity)
        self.aggr = resolve_aggr(aggr)
        self.loss = parts.resolve_loss(loss, self.similarity, samples)
        self.negatives = parts.resolve_negatives(negatives, self.loss, samples)
        if tied and isinstance(self.loss, HierarchicalSoftmaxLoss):
            raise ValueError('a hierarchical softmax has a table of its own: leave out tied=True')
        self.register_buffer(
            'cannot_link', parts.resolve_pairs(cannot_link, samples), persistent=False
        )
        self.cannot_link_weight = check_positive(
            'cannot_link_weight', cannot_link_weight, or_zero=True
        )

        def table() -> Embedding:
            weight = torch.empty(samples.num_nodes, self.embedding_dim)
            return Embedding.from_pretrained(weight, freeze=False, sparse=sparse)

        self.embedding = table()
        self.target_embedding = self.embedding if tied else table()
        self._reset_tables(torch.Generator().manual_seed(0xC5C))

    @property
    def tied(self) -> bool:
        return self.target_embedding.weight is self.embedding.weight

    def reset_parameters(self) -> None:
        """Draws the tables and the aggregator's parameters anew, from torch's generator."""
        self._reset_tables(None)
        self.aggr.reset_parameters()

    def _reset_tables(self, generator: torch.Generator | None) -> None:
        # The result starts near 0, as word2vec's does, so that little noise is left in it. The
        # targets start larger than word2vec's zeros, so that the first steps already move it.
        dim = self.embedding_dim
        for table, bound in ((self.target_embedding, dim**-0.5), (self.embedding, 1 / dim)):
            torch.nn.init.uniform_(table.weight, -bound, bound, generator=generator)

    def loader(
        self, batch_size: int = 1024, shuffle: bool = False, **kwargs: Any
    ) -> Iterable[Data]:
        """Batches for :meth:`forward`: see :meth:`pyg_csc.loader.Samples.loader`."""
        return self.samples.loader(batch_size, shuffle, **kwargs)

    def forward(self, batch: Data, negative: Tensor | None = None) -> Tensor:
        """The mean loss of a batch's examples. A target without a context is no example.

        Args:
            batch: From :meth:`loader`, or any ``Data`` laid out like it.
            negative: A row of ids for each target, in place of drawn ones.
        """
        target = batch.n_id[: batch.batch_size]
        z, owner = self._aggregate(batch)
        if isinstance(self.loss, HierarchicalSoftmaxLoss):
            score = self._score(z, self.loss.forks(target), owner)
            loss = self.loss(score, target[owner])
        else:
            negative = self.negatives(target) if negative is None else negative
            positive = self._score(z, target.unsqueeze(1), owner).squeeze(1)
            score = self._score(z, negative, owner)
            negative = negative[owner] if negative.dim() == 2 else negative
            score = score.masked_fill(negative == target[owner].unsqueeze(1), -torch.inf)
            loss = self.loss(positive, score, self.negatives.log_rate(negative))
        loss = loss.sum() / max(len(loss), 1)
        if self.cannot_link is None:
            return loss
        term = cannot_link_loss(self.embedding, self.cannot_link, self.similarity, self.loss)
        return loss + self.cannot_link_weight * term

    def _aggregate(self, batch: Data) -> tuple[Tensor, Tensor]:
        """A vector for each example, and the position in the batch of its target."""
        source, target = batch.edge_index
        # A self-loop would give the target away.
        wanted = (target < batch.batch_size) & (source != target)
        source, target = source[wanted], target[wanted]
        if self.context == 'single':
            owner, example = target, torch.arange(len(target), device=target.device)
        else:
            owner, example = target.unique(return_inverse=True)
        x = self.embedding(batch.n_id[source])
        edge_index = torch.stack([torch.arange(len(x), device=x.device), example])
        weight = None if batch.edge_weight is None else batch.edge_weight[wanted]
        return aggregate(self.aggr, x, edge_index, len(owner), weight), owner

    def _score(self, z: Tensor, candidate: Tensor, owner: Tensor) -> Tensor:
        """Scores each example against its target's row of candidates, or against a shared row."""
        y = self.target_embedding(candidate)
        if candidate.dim() == 1:
            return self.similarity.pairwise(z, y)
        return self.similarity(z.unsqueeze(1), y.index_select(0, owner))

    def embeddings(self) -> Embeddings:
        """A copy of the vectors as they stand, with their keys."""
        weight = self.embedding.weight.detach()
        copy = weight.to('cpu', torch.float32, copy=True, memory_format=torch.contiguous_format)
        return Embeddings(self.samples.keys, copy)

    def extra_repr(self) -> str:
        return f'{self.samples}, context={self.context!r}, tied={self.tied}'
