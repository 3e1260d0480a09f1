"""The three trained models of a graph of counts (Hashimoto, Alvarez-Melis and Jaakkola, 2015)."""

import math

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._numba.cells import MAX_ETA, Objective
from pyg_csc._utils.checks import check_choice, check_int, check_positive, read_only
from pyg_csc.models.count_model import CountModel


class MetricRegression(CountModel):
    r"""Metric recovery: finds points whose distances explain co-occurrence counts, zeros included.

    A count is negative binomial with the mean :math:`\lambda_{ij} = \exp(-\lVert x_i - x_j
    \rVert^2 / 2 + a_i + b_j)`. The loss is by how much its log likelihood falls short of the best.

    Reference: Section 3.1 of `Hashimoto et al., 2015 <https://arxiv.org/abs/1509.05808>`_.

    Args:
        data: The counts as ``edge_weight``, such as ``TextToGraph`` or ``WalksToGraph`` gives.
        embedding_dim: The length of a vector.
        theta: The variance is λ + λ²/θ, so counts above θ weigh little more than it.
        kernel: ``'cauchy'`` puts :math:`\ln(1 + \lVert x_i - x_j \rVert^2)` in place of half the
            squared distance. Like t-SNE, it gives clusters room in a picture, but recovers no
            metric.
        tied: Whether rows and columns share their points.
        num_zeros: Pairs drawn for each count in an epoch, to stand for the zeros.

    Example:
        >>> import torch
        >>> from scipy.spatial import procrustes
        >>> import pyg_csc as csc
        >>> points = torch.rand(30, 2)
        >>> counts = csc.datasets.gaussian_walk(points, sigma=0.3, num_steps=100_000)
        >>> emb = csc.fit(csc.models.MetricRegression(counts, embedding_dim=2), epochs=100)
        >>> bool(procrustes(points.numpy(), emb.vectors.numpy())[2] < 0.02)
        True
    """

    theta: float = read_only()
    kernel: str = read_only()

    def __init__(
        self,
        data: Data,
        embedding_dim: int = 100,
        *,
        theta: float = 10.0,
        kernel: str = 'gaussian',
        tied: bool = True,
        num_zeros: int = 1,
    ) -> None:
        is_cauchy = check_choice('kernel', kernel, ('gaussian', 'cauchy')) == 'cauchy'
        objective = Objective(
            1.0 if is_cauchy else 0.5, is_cauchy, 0.0, 0.0, check_positive('theta', theta)
        )
        super().__init__(data, embedding_dim, tied, check_int('num_zeros', num_zeros), objective)
        self.theta, self.kernel, self.num_zeros = objective.theta, kernel, num_zeros

    def cell_loss(self, eta: Tensor, count: Tensor) -> Tensor:
        theta = self.objective.theta
        excess = torch.logaddexp(eta, eta.new_full((), math.log(theta))) - (count + theta).log()
        return count.xlogy(count) - count * eta + (count + theta) * excess


class GloVe(CountModel):
    r"""GloVe: weighted least squares on the logs of the non-zero co-occurrence counts.

    A cell's loss is :math:`\min(C / cap, 1)^{power} (\eta - \ln C)^2`.

    Reference: `Pennington et al., 2014 <https://aclanthology.org/D14-1162>`_.

    Args:
        data: The counts as ``edge_weight``. For text, GloVe has ``distance_weighting=True``.
        embedding_dim: The length of a vector.
        form: ``'dot'`` scores a pair by its dot product, and ``'distance'`` by minus its squared
            distance. The biases make the two equivalent.
        cap: The count from which cells weigh the same. 100 suits billions of tokens.
        power: How the weight falls below that.
        tied: Whether rows and columns share their vectors.

    Example:
        >>> import pyg_csc as csc
        >>> counts = csc.transforms.TextToGraph(distance_weighting=True)('the fox saw the hen')
        >>> csc.fit(csc.models.GloVe(counts, embedding_dim=2), epochs=10).keys
        Vocab(['the', 'fox', 'saw', 'hen'])
    """

    form: str = read_only()
    cap: float = read_only()
    power: float = read_only()

    def __init__(
        self,
        data: Data,
        embedding_dim: int = 100,
        *,
        form: str = 'dot',
        cap: float = 10.0,
        power: float = 0.75,
        tied: bool = False,
    ) -> None:
        closeness = float(check_choice('form', form, ('dot', 'distance')) == 'distance')
        weights = (check_positive('cap', cap), check_positive('power', power, or_zero=True))
        super().__init__(data, embedding_dim, tied, 0, Objective(closeness, False, *weights, 0.0))
        self.form, (self.cap, self.power) = form, weights

    def cell_loss(self, eta: Tensor, count: Tensor) -> Tensor:
        trust = (count / self.objective.cap).clamp(max=1) ** self.objective.power
        return trust * (eta - count.where(count > 0, 1).log()).square() * (count > 0)


class SNE(CountModel):
    r"""word2vec's full softmax on distances: stochastic neighbour embedding, weighted by counts.

    It minimises :math:`-\sum C_{ij} \ln \operatorname{softmax}_j(-\lVert x_i - c_j \rVert^2 +
    b_j)`. That is Poisson regression with a free bias for each row, which stands for the softmax's
    denominator. So no step sums over all nodes.

    Reference: Section 3 of `Hashimoto et al., 2015 <https://arxiv.org/abs/1509.05808>`_.

    Args:
        data: The counts as ``edge_weight``.
        embedding_dim: The length of a vector.
        tied: Whether rows and columns share their points.
        num_zeros: Pairs drawn for each count in an epoch, to stand for the zeros.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> counts = csc.transforms.WalksToGraph(window=2)(KarateClub()[0])
        >>> csc.fit(csc.models.SNE(counts, embedding_dim=2), epochs=10).vectors.shape
        torch.Size([34, 2])
    """

    def __init__(
        self, data: Data, embedding_dim: int = 100, *, tied: bool = True, num_zeros: int = 1
    ) -> None:
        objective = Objective(1.0, False, 0.0, 0.0, math.inf)
        super().__init__(data, embedding_dim, tied, check_int('num_zeros', num_zeros), objective)
        self.num_zeros = num_zeros

    def cell_loss(self, eta: Tensor, count: Tensor) -> Tensor:
        return count.xlogy(count) - count * eta + eta.clamp(max=MAX_ETA).exp() - count
