"""Losses that set a target's score against the scores of its negatives."""

import math
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from pyg_csc._store.descriptions import Configurable
from pyg_csc.nn.scores import Scorer
from pyg_csc.nn.similarity import Similarity
from pyg_csc.nn.traits import named, traits_of
from pyg_csc.sampler import AllNegatives, Negatives

_MIN_DISTANCE = 1e-6


class BaseLoss(Configurable, torch.nn.Module):
    """What ``LGAL`` and its presets ask of a loss, be it contrastive or hierarchical."""

    covers_all = False  # Whether it is over all nodes, unless it is given negatives.
    is_hierarchical = False  # Whether it scores the forks of a tree, in place of targets.
    is_logistic = False  # Whether it is word2vec's, whose two tables are best added up.
    is_softmax = False  # Whether scores are logits, so that a bias is a log frequency.
    score_limit = math.inf  # The highest score that it takes.

    @classmethod
    def from_name(cls, similarity: Similarity, samples: Any) -> Self:
        """The instance that its name stands for, beside these parts."""
        return cls()

    def example_losses(self, scorer: Scorer, negatives: Negatives, drawn: Tensor | None) -> Tensor:
        """The loss of each example of a batch. Its negatives may be ``drawn`` already."""
        raise NotImplementedError

    def cannot_link_losses(self, score: Tensor) -> Tensor:
        """-ln(1 - S) for pairs that must not be similar. Here S is the sigmoid of their score."""
        return softplus(score)


class Loss(BaseLoss):
    """The base class of the contrastive losses of L-GAL. A subclass defines :meth:`forward`.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> class Hinge(csc.nn.Loss):
        ...     def forward(self, positive, negative, log_rate=None):
        ...         return (1 + negative - positive.unsqueeze(-1)).relu().sum(dim=-1)
        >>> model = csc.models.LGAL(csc.loader.Neighbors(KarateClub()[0]), loss=Hinge())
        >>> model(next(iter(model.loader()))).backward()
    """

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        """The loss of each of ``n`` examples. The terms of its negatives are summed.

        Args:
            positive: ``[n]``, the scores of the targets.
            negative: ``[n, k]``, the scores of the negatives; minus infinity for a masked one.
            log_rate: For each negative, the log of how often it was expected to be drawn.
        """
        raise NotImplementedError

    def example_losses(self, scorer: Scorer, negatives: Negatives, drawn: Tensor | None) -> Tensor:
        target = scorer.target
        negative = negatives(target) if drawn is None else drawn
        score, owner = scorer(target.unsqueeze(1), negative)
        negative = negative[owner] if negative.dim() == 2 else negative
        others = score[:, 1:].masked_fill(negative == target[owner].unsqueeze(1), -torch.inf)
        return self(score[:, 0], others, negatives.log_rate(negative))


@named('logistic')
class LogisticLoss(Loss):
    r"""word2vec's negative sampling: :math:`-\ln \sigma(s^+) - \sum \ln \sigma(-s^-)`.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.nn.LogisticLoss()(torch.zeros(1), torch.zeros(1, 2))  # 3 ln 2
        tensor([2.0794])
    """

    is_logistic = True
    factorizes = True  # With the other two default parts, it factorises a matrix.

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        return softplus(-positive) + softplus(negative).sum(-1)


@named('softmax')
class SoftmaxLoss(Loss):
    r"""Cross-entropy: :math:`-s^+ + \ln (e^{s^+} + \sum e^{s^-})`.

    With all nodes as negatives this is the full softmax; with sampled ones it is InfoNCE.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.nn.SoftmaxLoss()(torch.zeros(1), torch.zeros(1, 3))  # ln 4
        tensor([1.3863])
    """

    covers_all = is_softmax = True

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        return -torch.cat([positive.unsqueeze(-1), negative], dim=-1).log_softmax(-1)[..., 0]

    def example_losses(self, scorer: Scorer, negatives: Negatives, drawn: Tensor | None) -> Tensor:
        """Over all nodes it is torch's cross-entropy, which needs no copies of a large matrix."""
        is_full = drawn is None and type(self) is SoftmaxLoss and type(negatives) is AllNegatives
        if not is_full or traits_of(scorer.aggr).per_candidate:
            return super().example_losses(scorer, negatives, drawn)
        score, owner = scorer(negatives(scorer.target))
        return cross_entropy(score, scorer.target[owner], reduction='none')


@named('sampled_softmax')
class SampledSoftmaxLoss(SoftmaxLoss):
    """The full softmax, with an unbiased estimate of its denominator.

    Each negative's term is divided by how often it was expected to be drawn.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> log_rate = torch.tensor(0.25).log()  # This negative stands for four.
        >>> csc.nn.SampledSoftmaxLoss()(torch.zeros(1), torch.zeros(1, 1), log_rate)  # ln 5
        tensor([1.6094])
    """

    covers_all = False

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        return super().forward(positive, negative - log_rate)


@named('metric')
class MetricLoss(Loss):
    r"""The L-GAL loss of a metric, with :math:`S = e^{-D}`: :math:`D^+ - \sum \ln (1 - e^{-D^-})`.

    Args:
        max_score: The similarity's highest score, so that :math:`D` = ``max_score`` - score.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.nn.MetricLoss()(torch.tensor([-0.5]), torch.tensor([[-20.0]]))  # D⁺ = 0.5, D⁻ = 20
        tensor([0.5000])
    """

    def __init__(self, max_score: float = 0.0) -> None:
        super().__init__()
        if not math.isfinite(max_score):
            raise ValueError(
                'the metric loss needs a similarity with a highest score, which a dot product '
                "lacks: use similarity='euclidean' or 'cosine'"
            )
        self.max_score = max_score

    @classmethod
    def from_name(cls, similarity: Similarity, samples: Any) -> Self:
        return cls(similarity.max_score)

    @property
    def score_limit(self) -> float:  # type: ignore[override]
        return self.max_score

    def cannot_link_losses(self, score: Tensor) -> Tensor:
        return self.repulsion(score)

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        return self.max_score - positive + self.repulsion(negative).sum(-1)

    def repulsion(self, score: Tensor) -> Tensor:
        """The term of each negative."""
        return -torch.log(-torch.expm1(-(self.max_score - score).clamp(min=_MIN_DISTANCE)))
