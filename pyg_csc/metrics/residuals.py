"""How far an embedding is from a continuous stable colouring."""

import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc._utils.devices import in_double
from pyg_csc.data import Embeddings
from pyg_csc.nn.named_parts import Aggr, resolve_aggr
from pyg_csc.nn.neighborhoods import context_edges, neighborhoods

_COLLAPSED = 1e-3
_VALUES_AT_ONCE = 1 << 22


def _angle(x: Tensor, y: Tensor) -> Tensor:
    x, y = normalize(x), normalize(y)
    return 2 * torch.atan2((x - y).norm(dim=1), (x + y).norm(dim=1))  # acos loses small angles.


# Only true metrics: the bound of the gap by the residuals is the triangle inequality.
_DISTANCES = {
    'euclidean': lambda x, y: (x - y).norm(dim=1),
    'l1': lambda x, y: (x - y).abs().sum(dim=1),
    'angle': _angle,
}


class CollapseWarning(UserWarning):
    """All vectors are nearly the same, so their small residuals mean nothing.

    Example:
        >>> import warnings
        >>> import torch
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> with warnings.catch_warnings(action='ignore', category=csc.metrics.CollapseWarning):
        ...     result = csc.metrics.stability(torch.ones(34, 2), KarateClub()[0].edge_index)
        >>> result.is_collapsed
        True
    """


@dataclass(frozen=True)
class Stability:
    """What :func:`stability` returns. Distances are in units of ``scale``.

    Attributes:
        residual: For each node, its distance from the aggregate of its neighbours: its L-GAL term.
            NaN for a node with no neighbour, so use ``residual.nanmean()``.
        gap: The G-GAL term, averaged over pairs: by how much the distance between two nodes
            differs from that between their aggregates. It is at most twice the mean residual.
        scale: The mean distance between two nodes.
        is_collapsed: Whether ``scale`` is below 0.001, or below 0.001 of the mean length.

    Example:
        >>> import torch
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> result = csc.metrics.stability(torch.rand(34, 8), KarateClub()[0].edge_index)
        >>> result.residual.shape, bool(result.gap <= 2 * result.residual.mean())
        (torch.Size([34]), True)
    """

    residual: Tensor
    gap: float
    scale: float
    is_collapsed: bool


@torch.no_grad()
def stability(
    x: Any,
    edge_index: Any,
    edge_weight: Tensor | None = None,
    *,
    aggr: Aggr = 'mean',
    distance: str = 'euclidean',
    max_pairs: int = 1_000_000,
) -> Stability:
    """Measures how stable an embedding is on a graph, and warns if it has collapsed.

    Only nodes with an in-neighbour other than themselves count.

    Reference: Theorem 5.2 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        x: A tensor, an array or ``Embeddings``, with a row for each node.
        edge_index: The edges, in any of PyG's forms.
        edge_weight: Weights for the mean or the sum.
        aggr: ``'mean'``, ``'sum'``, an ``Aggregation`` or its name, or a ``MessagePassing`` layer.
            Given weights, ``'mean'`` is ``'weighted_mean'`` here, and ``'sum'`` ``'weighted_sum'``.
        distance: ``'euclidean'``, ``'l1'`` or ``'angle'``.
        max_pairs: With more pairs than this, this many are drawn, the same in every call.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])  # A path of three nodes.
        >>> x = torch.tensor([[0.0], [3.0], [6.0]])
        >>> csc.metrics.stability(x, edge_index).residual.tolist()
        [0.75, 0.0, 0.75]
    """
    measure = _DISTANCES[check_choice('distance', distance, _DISTANCES)]
    x = torch.as_tensor(x.vectors if isinstance(x, Embeddings) else x)
    x = in_double(x) if isinstance(aggr, str) else x  # A given layer has a dtype of its own.
    edges = context_edges(x, edge_index, edge_weight)
    if not x.isfinite().all():
        raise ValueError(
            f'row {int(x.isfinite().all(dim=1).byte().argmin())} of x holds NaN or infinity'
        )
    if len(edges.nodes) < 2:
        raise ValueError(f'at least two nodes must have a neighbour, got {len(edges.nodes)}')
    own, z = in_double(x[edges.nodes]), in_double(neighborhoods(resolve_aggr(aggr), x, edges))

    pairs = _pairs(len(own), check_int('max_pairs', max_pairs)).to(own.device)
    scale = gap = 0.0
    for u, v in pairs.split(max(1, _VALUES_AT_ONCE // x.size(1)), dim=1):
        apart = measure(own[u], own[v])
        scale += float(apart.sum()) / pairs.size(1)
        gap += float((apart - measure(z[u], z[v])).abs().sum()) / pairs.size(1)

    is_collapsed = scale < _COLLAPSED * max(1.0, float(measure(own, 0 * own).mean()))
    if is_collapsed:
        warnings.warn(
            f'the embedding has collapsed: its vectors are {scale:.1e} apart on average. Train '
            'with negatives or whitening',
            CollapseWarning,
            stacklevel=3,
        )
    unit = scale or 1.0
    residual = own.new_full((len(x),), torch.nan)
    residual[edges.nodes.to(own.device)] = measure(own, z) / unit
    return Stability(residual, gap / unit, scale, is_collapsed)


def _pairs(size: int, most: int) -> Tensor:
    if size * (size - 1) // 2 <= most:
        return torch.triu_indices(size, size, 1)
    generator = torch.Generator().manual_seed(0)
    u = torch.randint(size, (most,), generator=generator)
    return torch.stack([u, (u + torch.randint(1, size, (most,), generator=generator)) % size])
