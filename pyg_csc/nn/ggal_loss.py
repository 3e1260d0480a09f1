from typing import Any

import torch
from torch import Tensor

from pyg_csc._utils.checks import check_int
from pyg_csc._utils.devices import in_double
from pyg_csc.nn.named_parts import Aggr, resolve_aggr
from pyg_csc.nn.neighborhoods import context_edges, neighborhoods

_DEAD_COST = 16


class GGALLoss(torch.nn.Module):
    r"""Global general aggregate learning: two nodes should be as far apart as their neighbourhoods.

    With :math:`z_u` the aggregate of the neighbours of :math:`u`, the loss is the mean of
    :math:`(\lVert x_u - x_v \rVert^2 - \lVert z_u - z_v \rVert^2)^2` over all ordered pairs of
    nodes that have a neighbour. It is computed exactly, in O(nd² + md) and in float64.

    A constant embedding would make it zero, so ``x`` is first whitened, and a dimension without
    variance of its own is penalised. What the loss then favours is close to a spectral embedding.

    Reference: Section 5.2 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        aggr: ``'mean'``, ``'sum'``, an ``Aggregation`` or its name, or a ``MessagePassing`` layer.
            Given weights, ``'mean'`` is ``'weighted_mean'`` here, and ``'sum'`` ``'weighted_sum'``.
        num_pairs: If given, the paper's own form on that number of drawn pairs: the mean of
            :math:`|\lVert x_u - x_v \rVert - \lVert z_u - z_v \rVert|`.
        whiten: Turn it off only if something else keeps the embedding from collapsing.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric.nn import GCN
        >>> import pyg_csc as csc
        >>> data = KarateClub()[0]
        >>> z = GCN(34, 4, num_layers=2)(data.x, data.edge_index)
        >>> csc.nn.GGALLoss()(z, data.edge_index).backward()
    """

    def __init__(
        self, aggr: Aggr = 'mean', *, num_pairs: int | None = None, whiten: bool = True
    ) -> None:
        super().__init__()
        self.aggr = resolve_aggr(aggr)
        self.num_pairs = None if num_pairs is None else check_int('num_pairs', num_pairs)
        self.whiten = whiten

    def forward(self, x: Tensor, edge_index: Any, edge_weight: Tensor | None = None) -> Tensor:
        """The loss of ``x``, of shape ``[num_nodes, d]``. The embedding is :meth:`whitened`."""
        edges = context_edges(x, edge_index, edge_weight)
        nodes = edges.nodes
        if self.whiten:
            x = _whiten(x, nodes)
        x, z = x[nodes], neighborhoods(self.aggr, x, edges)
        if len(nodes) == 0:
            return x.sum()
        if self.num_pairs is None:
            loss = _all_pairs(in_double(x), in_double(z)).to(x.dtype).to(x.device)
        else:
            u, v = torch.randint(len(nodes), (2, self.num_pairs), device=x.device)
            loss = ((x[u] - x[v]).norm(dim=1) - (z[u] - z[v]).norm(dim=1)).abs().mean()
        if not self.whiten:
            return loss
        # Whitening cannot revive a dimension that is constant or a copy, and without one the loss
        # would be lower. So each costs more than it adds to the loss of random vectors.
        dead = x.size(1) - in_double(x).square().sum() / len(x)
        return loss + _DEAD_COST * x.size(1) * (dead * (dead > 0.01)).to(x.dtype).to(x.device)

    def whitened(self, x: Tensor, edge_index: Any, edge_weight: Tensor | None = None) -> Tensor:
        """``x`` under the affine map that gives it mean 0 and covariance I.

        Both are taken over the nodes that have a neighbour: the others are not in the loss, and
        would otherwise take up all the variance.
        """
        return _whiten(x, context_edges(x, edge_index, edge_weight).nodes)


def _whiten(x: Tensor, nodes: Tensor) -> Tensor:
    if x.size(1) >= len(nodes):
        raise ValueError(
            f'whitening {x.size(1)} dimensions needs more nodes with a neighbour than '
            f'{len(nodes)}: use fewer dimensions'
        )
    centred = in_double(x) - in_double(x[nodes]).mean(dim=0)
    rows = centred[nodes.to(centred.device)]
    covariance = rows.T @ rows / len(nodes)
    # The ridge is relative, so that shrinking x cannot lower the loss.
    ridge = 1e-9 * covariance.diagonal().mean() + 1e-300
    root = torch.linalg.cholesky_ex(
        covariance + ridge * torch.eye(x.size(1), dtype=rows.dtype, device=rows.device)
    )[0]
    whitened = torch.linalg.solve_triangular(root.T, centred, upper=True, left=False)
    return whitened.to(x.dtype).to(x.device)


def _all_pairs(x: Tensor, z: Tensor) -> Tensor:
    x, z, n = x - x.mean(dim=0), z - z.mean(dim=0), len(x)
    s = x.square().sum(dim=1) - z.square().sum(dim=1)
    grams = (x.T @ x).square().sum() - 2 * (x.T @ z).square().sum() + (z.T @ z).square().sum()
    return (2 * n * s.square().sum() + 2 * s.sum().square() + 4 * grams) / n**2
