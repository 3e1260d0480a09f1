"""Losses that set a target's score against the scores of its negatives."""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from pyg_csc._store.descriptions import Configurable

_MIN_DISTANCE = 1e-6


class Loss(Configurable, torch.nn.Module):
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


class LogisticLoss(Loss):
    r"""word2vec's negative sampling: :math:`-\ln \sigma(s^+) - \sum \ln \sigma(-s^-)`.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.nn.LogisticLoss()(torch.zeros(1), torch.zeros(1, 2))  # 3 ln 2
        tensor([2.0794])
    """

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        return softplus(-positive) + softplus(negative).sum(-1)


class SoftmaxLoss(Loss):
    r"""Cross-entropy: :math:`-s^+ + \ln (e^{s^+} + \sum e^{s^-})`.

    With all nodes as negatives this is the full softmax; with sampled ones it is InfoNCE.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.nn.SoftmaxLoss()(torch.zeros(1), torch.zeros(1, 3))  # ln 4
        tensor([1.3863])
    """

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        return -torch.cat([positive.unsqueeze(-1), negative], dim=-1).log_softmax(-1)[..., 0]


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

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        return super().forward(positive, negative - log_rate)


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

    def forward(self, positive: Tensor, negative: Tensor, log_rate: Tensor | float = 0.0) -> Tensor:
        return self.max_score - positive + self.repulsion(negative).sum(-1)

    def repulsion(self, score: Tensor) -> Tensor:
        """The term of each negative."""
        return -torch.log(-torch.expm1(-(self.max_score - score).clamp(min=_MIN_DISTANCE)))
