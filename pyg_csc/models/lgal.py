import math
from collections.abc import Collection
from typing import Any, Self, cast

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import Embedding, Parameter
from torch_geometric.data import Data

from pyg_csc._store.descriptions import (
    Description,
    config_of,
    construct,
    describe,
    difference,
    digest,
    within,
)
from pyg_csc._utils.checks import check_choice, check_int, check_positive, check_type
from pyg_csc._utils.resources import check_tables
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.loader import Samples
from pyg_csc.loader.masked import Masked
from pyg_csc.models.model import Schedule
from pyg_csc.models.table_model import TableModel
from pyg_csc.nn import HierarchicalSoftmaxLoss, Loss, SequenceAggregator, Similarity, sized_parts
from pyg_csc.nn.cannot_link import cannot_link_loss, check_pairs
from pyg_csc.nn.contexts import attend_all
from pyg_csc.nn.modes import in_mode
from pyg_csc.nn.named_parts import Aggr, resolve_loss, resolve_similarity
from pyg_csc.nn.scores import Scorer
from pyg_csc.nn.tables import new_table, read_rows
from pyg_csc.nn.traits import declares, traits_of
from pyg_csc.sampler import Negatives

_ROWS_AT_ONCE = 1 << 16


class LGAL(TableModel):
    r"""Learns a vector for each node by node-local general aggregate learning (L-GAL).

    A context :math:`N(u)` is aggregated to :math:`z = f_{agg}(\{E(v) : v \in N(u)\})`. The loss
    then raises :math:`S(z, E'(u))`, the score of its target, and lowers :math:`S(z, E'(w))` for
    each negative :math:`w \ne u`.

    The tables start as ``torch.manual_seed`` says. :func:`pyg_csc.fit` gives those that are still
    untouched one fixed start, so that its seed alone decides the result.

    Reference: Section 5.3 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        samples: The targets and their contexts: ``Windows``, ``Walks`` or ``Neighbors``; or
            ``Sentences`` or ``Patches``, for a ``SequenceAggregator``.
        similarity: :math:`S`: ``'dot'``, ``'cosine'``, ``'euclidean'`` or a ``Similarity``.
        aggr: :math:`f_{agg}`: ``'mean'`` or ``'sum'``, which ignore weights; ``'weighted_mean'`` or
            ``'weighted_sum'``; any ``Aggregation`` of PyG or its name; or a ``MessagePassing``
            layer that keeps the dimension. A layer sees zeros in place of the targets, and is given
            ``edge_weight`` if it takes one.
        negatives: ``'unigram'``, ``'uniform'`` (five of either), ``'all'`` or a ``Negatives``. By
            default ``'all'`` for the full and the hierarchical softmax, else ``'unigram'``. In a
            typed graph, unigram negatives are of their target's type.
        loss: ``'logistic'``, ``'softmax'``, ``'sampled_softmax'``, ``'hierarchical_softmax'``,
            ``'metric'`` or an instance.
        embedding_dim: The length of a vector.
        context: ``'whole'`` scores a context as one (CBOW). ``'single'`` makes an example of each
            of its elements (skip-gram); they share the target's negatives.
        tied: Whether :math:`E' = E`, as in the paper. word2vec has two tables.
        bias: Whether each target adds a number of its own to its scores.
        sparse: Whether the tables get sparse gradients in a loop of your own.
        cannot_link: Nodes whose vectors must not be similar: pairs of keys, or a tensor of ids in
            the shape of an ``edge_index``.
        cannot_link_weight: The weight of their mean :math:`-\ln(1 - S)`, beside the mean loss.
        target_share: The result is :math:`E` plus so much of :math:`E'`, less so much of that
            sum's mean. At 0, as in word2vec, nodes are close if their contexts are alike. Toward
            1, as in GloVe, they are also close if they are in each other's context. The default
            is 0, and 0.6 for ``Neighbors`` with the default parts: few nodes share a neighbour.

    Attributes:
        embedding: :math:`E`.
        target_embedding: :math:`E'`. Under a hierarchical softmax its rows are the tree's forks.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> samples = csc.loader.Walks(KarateClub()[0], walk_length=10, window=2)
        >>> model = csc.models.LGAL(samples, 'cosine', loss='sampled_softmax', embedding_dim=8)
        >>> model(next(iter(model.loader()))).backward()  # A step of your own loop, or:
        >>> csc.fit(model, epochs=1).vectors.shape
        torch.Size([34, 8])
    """

    cannot_link: Tensor | None
    target_share = 0.0
    incidental = ('sparse', 'target_share')

    def __init__(
        self,
        samples: Samples,
        similarity: str | Similarity = 'dot',
        aggr: Aggr | SequenceAggregator = 'mean',
        negatives: str | Negatives | None = None,
        loss: str | Loss | HierarchicalSoftmaxLoss = 'logistic',
        embedding_dim: int = 128,
        *,
        context: str = 'whole',
        tied: bool = False,
        bias: bool = False,
        sparse: bool = False,
        cannot_link: Any = None,
        cannot_link_weight: float = 0.1,
        target_share: float | None = None,
    ) -> None:
        super().__init__()
        self.samples = check_type('samples', samples, Samples, 'Windows, Walks or other Samples')
        self.embedding_dim = check_int('embedding_dim', embedding_dim)
        self.context = check_choice('context', context, ('whole', 'single'))
        self.similarity = resolve_similarity(similarity)
        self.loss = resolve_loss(loss, self.similarity, samples)
        if self.loss.is_hierarchical:
            sized_parts.check_size('loss', self.loss.num_nodes, samples)
        self.aggr = sized_parts.resolve_aggr(aggr, samples, self.loss, context)
        self.negatives = sized_parts.resolve_negatives(negatives, self.loss, samples)
        if tied and self.loss.is_hierarchical:
            raise ValueError('a hierarchical softmax has a table of its own: leave out tied=True')
        if target_share is None:
            target_share = 0.6 if self._is_one_hop and not tied and cannot_link is None else 0.0
        self.target_share = check_positive('target_share', target_share, or_zero=True)
        if target_share and self.loss.is_hierarchical:
            raise ValueError(
                'a hierarchical softmax has no table of targets: leave out target_share'
            )
        if bias and self.loss.score_limit < math.inf:
            raise ValueError('with a bias, scores have no highest value, as the metric loss needs')
        pairs = sized_parts.resolve_pairs(cannot_link, samples)
        self.register_buffer('cannot_link', pairs, persistent=False)
        self.cannot_link_weight = check_positive(
            'cannot_link_weight', cannot_link_weight, or_zero=True
        )

        check_tables(3 - tied, samples.num_nodes, self.embedding_dim)  # The result is a copy.
        if pretrained := traits_of(self.aggr).pretrained:
            self.embedding, self.target_embedding, self.bias = pretrained()
            self.embedding_dim = self.embedding.embedding_dim
        else:
            self.embedding = new_table(len(self.keys), embedding_dim, sparse)
            self.target_embedding = (
                self.embedding if tied else new_table(len(self.keys), embedding_dim, sparse)
            )
            self.bias = Parameter(torch.zeros(samples.num_nodes)) if bias else None
        self._reset_bias()
        self.start([] if self._is_pretrained else ['embedding.weight', 'target_embedding.weight'])

    @property
    def _is_pretrained(self) -> bool:
        return traits_of(self.aggr).pretrained is not None

    @property
    def _is_one_hop(self) -> bool:
        """Whether it factorises the adjacency matrix. Its tables then never unlearn their noise."""
        parts = (self.similarity, self.aggr, self.loss)
        return self.samples.is_one_hop and all(declares(part, 'factorizes') for part in parts)

    def config(self) -> dict[str, Any]:
        return super().config() | {'bias': self.bias is not None, 'sparse': self.embedding.sparse}

    def schedule(self) -> Schedule:
        usual = self._schedule(self.samples.default_epochs(self.context), lr=0.01, batch_size=256)
        if not self.samples.has_sequences:
            return usual
        lr = 5e-5 if self._is_pretrained else 0.4 / max(self.embedding_dim, 100)
        return usual._replace(lr=lr, batch_size=32, warm_up=0.05, sparse=False)

    def tables(self) -> list[Embedding]:
        return [*super().tables(), *traits_of(self.aggr).tables]

    def parameter_groups(self) -> list[tuple[dict[str, Parameter], float]]:
        rest = dict(self.named_parameters())
        own = {name: rest.pop(name) for name in list(rest) if name.startswith('aggr.')}
        return [(rest, 1.0), (own, traits_of(self.aggr).lr_share)]

    def num_examples(self, batch: Data) -> int:
        return batch.num_edges if self.context == 'single' else batch.batch_size

    def check(self) -> None:
        super().check()
        if self.cannot_link is not None:
            check_pairs(self.cannot_link, len(self.keys))
        if self.negatives.num_nodes != len(self.keys):
            raise ValueError(f'the negatives must have {len(self.keys)} nodes: build a new model')

    def arrays(self) -> list[Any]:
        pairs = [] if self.cannot_link is None else [self.cannot_link.cpu().double()]
        return [*pairs, *super().arrays()]

    def _replaceable(self) -> tuple[str, ...]:
        return () if self._is_pretrained else super()._replaceable()

    def adopt(self, description: Description, path: object) -> None:
        stored = within(description, 'aggr.')
        stored = {k: v for k, v in stored.items() if 'vars.' not in k and 'dropout' not in k}
        if found := difference(digest(stored), digest(describe(self.aggr))):
            key, old, new = found
            raise ValueError(
                f'{path} is of another model: its aggr has {key}={old!r}, not {new!r}. Build this '
                'one with that, or use csc.load_model'
            )
        super().adopt(description, path)
        self.target_share = description.get('target_share', self.target_share)

    def reset_parameters(self) -> None:
        """Draws the tables and the aggregator's parameters anew, from torch's generator."""
        self._reset_tables(None)
        self._reset_bias()
        self.aggr.reset_parameters()

    def with_own_aggr(self) -> Self:
        """For a preset, which built the aggregator: its start is then drawn with the tables'."""
        names = [f'aggr.{name}' for name, _ in self.aggr.named_parameters()]
        self.start([*(self._untouched or ()), *names])
        return self

    def _draw_start(self, seed: int, names: Collection[str]) -> None:
        self._reset_tables(torch.Generator().manual_seed(seed))
        if any(name.startswith('aggr.') for name in names):
            with seeded_torch(seed):
                fresh = construct(type(self.aggr), config_of(self.aggr))
            self.aggr.load_state_dict(fresh.state_dict())

    def _reset_tables(self, generator: torch.Generator | None) -> None:
        if self._is_pretrained:
            return
        # The result starts near 0, as word2vec's does, so that little noise is left in it. The
        # targets start larger than word2vec's zeros, so that the first steps already move it.
        dim = self.embedding_dim
        own = dim**-0.5 if self.samples.has_sequences else 1 / dim
        other = own if self._is_one_hop else dim**-0.5
        for table, bound in ((self.target_embedding, other), (self.embedding, own)):
            weight = table.weight.data
            drawn = weight if weight.is_cpu else torch.empty_like(weight, device='cpu')
            weight.copy_(drawn.uniform_(-bound, bound, generator=generator))

    def _reset_bias(self) -> None:
        """A softmax starts as the unigram model."""
        if self.bias is not None and not self._is_pretrained:
            log_count = (self.samples.count + 1).log()
            self.bias.data.copy_((log_count - log_count.mean()) * self.loss.is_softmax)

    def _node_parameters(self) -> dict[Parameter, bool]:
        found = super()._node_parameters()
        if self.bias is not None:
            found[self.bias] = self.loss.is_softmax
        return found

    def _loose_parameters(self) -> list[Parameter]:
        """A new node changes the whole Huffman tree."""
        forks = [self.target_embedding.weight, *([] if self.bias is None else [self.bias])]
        return forks if self.loss.is_hierarchical else []  # type: ignore[return-value]

    def _grow(self, neighbors: csr_array) -> None:
        has_new, device = neighbors.shape[0] > 0, self.embedding.weight.device
        if self._is_pretrained and has_new:
            raise ValueError(
                f'a pretrained model has no token {self.keys[-1]!r}: read the text with its '
                'tokenizer, as read_text(path, min_count=1, tokenizer=tokenizer)'
            )
        super()._grow(neighbors)
        self.negatives = sized_parts.resized(self.negatives, self.samples).to(device)
        if has_new:
            self.loss = sized_parts.resized(self.loss, self.samples).to(device)
            for parameter in self._loose_parameters():
                parameter.data.zero_()

    def forward(self, batch: Data, negative: Tensor | None = None) -> Tensor:
        """The mean loss of a batch's examples. A target without a context is no example.

        Args:
            batch: From :meth:`loader`, or any ``Data`` laid out like it.
            negative: A row of ids for each target, in place of drawn ones.
        """
        parts = (self.embedding, self.aggr, self.similarity, self.target_embedding, self.bias)
        scorer = Scorer(batch, self.context == 'single', *parts)
        loss = self.loss.example_losses(scorer, self.negatives, negative)
        loss = loss.sum() / max(len(loss), 1)
        if self.cannot_link is None:
            return loss
        term = cannot_link_loss(self.embedding, self.cannot_link, self.similarity, self.loss)
        return loss + self.cannot_link_weight * term

    def encode(self, inputs: Any, batch_size: int = 64, *, grad: bool = False) -> list[Tensor]:
        """Contextual vectors for new input, from a model on ``Sentences`` or ``Patches``.

        Args:
            inputs: Strings or lists of tokens; or images. An unknown token counts as masked.
            batch_size: The sequences that run at once.
            grad: Whether gradients flow back into the model, to fine-tune it in a loop of your own.
                It then runs in the mode that it is in, and otherwise in eval mode.

        Returns:
            For each text ``[num_tokens, d]``, and for each image ``[rows, columns, d]``.

        Example:
            >>> import pyg_csc as csc
            >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox']], min_count=1)
            >>> (tokens,) = csc.presets.bert(corpus, 32).encode(['red fox'], grad=True)
            >>> tokens.shape, tokens.requires_grad
            (torch.Size([2, 32]), True)
        """
        if not self.samples.has_sequences:
            raise TypeError('only Sentences and Patches give contextual vectors: use embeddings()')
        block, nodes = cast(Masked, self.samples).to_sequences(inputs)
        is_recording = grad and torch.is_grad_enabled()
        with in_mode(self, grad and self.training), torch.set_grad_enabled(is_recording):
            vectors = attend_all(
                self.aggr, self.embedding, block, check_int('batch_size', batch_size)
            )
        order = np.concatenate([np.empty(0, np.int64), *(each.ravel() for each in nodes)])
        rows = vectors[order].split([each.size for each in nodes])
        return [own.view(*each.shape, own.size(1)) for own, each in zip(rows, nodes, strict=True)]

    def _vectors(self) -> tuple[Tensor, float]:
        vectors = read_rows(self.embedding)
        for ids in torch.arange(len(vectors)).split(_ROWS_AT_ONCE) if self.target_share else ():
            vectors[ids] += self.target_share * read_rows(self.target_embedding, ids)
        return vectors, self.target_share

    def extra_repr(self) -> str:
        return f'{self.samples}, context={self.context!r}, tied={self.tied}'
