"""Each node's aggregated neighbours in a whole graph: what both GAL losses compare it with."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from pyg_csc._graph.edges import to_edges, typed_edges, weight_vector
from pyg_csc._utils.checks import check_type, check_weights
from pyg_csc._utils.devices import in_double
from pyg_csc.nn.aggregator import WeightedSumAggregator, aggregate, reduction, takes_weight

_WEIGHTED_SUM = WeightedSumAggregator()


class ContextEdges(NamedTuple):
    """Edges from ``source`` to ``nodes[example]``, without self-loops and edges of weight 0."""

    nodes: Tensor
    source: Tensor
    example: Tensor
    weight: Tensor | None


def context_edges(
    z: Tensor,
    edge_index: Any,
    edge_weight: Tensor | None,
    num_targets: int | None = None,
    z_target: Tensor | None = None,
) -> ContextEdges:
    """Checks a graph over the rows of ``z``, and keeps the edges into its first ``num_targets``.

    With another tensor as ``z_target``, the edges lead to the rows of that, and none is a loop.
    """
    z_target = z if z_target is None else z_target
    for each in (z, z_target):
        if check_type('z', each, Tensor, 'a tensor').dim() != 2 or not each.is_floating_point():
            raise ValueError(
                f'z must be a matrix of floats, got {each.dtype} of shape {list(each.shape)}'
            )
    if z.size(1) != z_target.size(1):
        raise ValueError(
            f'the sources and targets in z must be equally wide, got {z.size(1)} and '
            f'{z_target.size(1)}'
        )
    source, target, value, size = (
        to_edges(edge_index, len(z))
        if z_target is z
        else typed_edges(edge_index, len(z), len(z_target))
    )
    source, target = source.to(z.device), target.to(z.device)
    weight = value if edge_weight is None else edge_weight
    wanted = target < (size if num_targets is None else num_targets)
    if z_target is z:
        wanted &= source != target
    if weight is not None:
        weight = weight_vector(weight, len(source)).to(z.device)
        if not ((weight >= 0) & weight.isfinite()).all():
            check_weights('edge_weight', weight.cpu().double().numpy(force=True))
        wanted &= weight > 0
        weight = weight[wanted].to(torch.promote_types(z.dtype, torch.float32))
    nodes, example = target[wanted].long().unique(return_inverse=True)
    return ContextEdges(nodes, source[wanted].long(), example, weight)


def neighborhoods(
    layer: MessagePassing, z: Tensor, edges: ContextEdges, num_neighbors: int = -1
) -> Tensor:
    """The aggregate for each of ``edges.nodes``, of all neighbours or of ``num_neighbors`` drawn.

    A mean or a sum becomes a weighted one where there are weights.
    """
    nodes, source, example, weight = edges
    kind = (reduction(layer) or '').removeprefix('weighted_')
    if num_neighbors > 0:  # Draws already follow the weights. Only a sum needs their total.
        edge, each = _draw(example, weight, len(nodes), num_neighbors), None
        if kind == 'sum':
            each = (
                _totals(example, z.new_ones(len(example)) if weight is None else weight)[edge]
                / num_neighbors
            )
        source, example, weight = source[edge], example[edge], each
    if weight is not None and kind:
        weight = weight / _totals(example, weight) if kind == 'mean' else weight
        layer = _WEIGHTED_SUM
    elif weight is not None and not takes_weight(layer) and (weight != 1).any():
        raise ValueError(f'aggr={layer} takes no weights: give the graph without them')
    return aggregate(layer, z, torch.stack([source, example]), len(nodes), weight)


def _totals(example: Tensor, weight: Tensor) -> Tensor:
    """For each edge, the total weight of its example."""
    return torch.zeros_like(weight).index_add(0, example, weight)[example]


def _draw(example: Tensor, weight: Tensor | None, size: int, amount: int) -> Tensor:
    """``amount`` edges into each example, with replacement."""
    share = in_double(torch.ones_like(example) if weight is None else weight.detach())
    device, example = example.device, example.to(share.device)
    order = example.argsort(stable=True)
    share = share / _totals(example, share)
    # The shares of example i add up to 1, so they cover the stretch from i to i + 1.
    point = torch.arange(size, device=example.device)[:, None] + torch.rand(
        size, amount, dtype=torch.float64, device=example.device
    )
    count = example.bincount(minlength=size)[:, None]
    stop = count.cumsum(0)
    return order[
        torch.searchsorted(share[order].cumsum(0), point).clamp(stop - count, stop - 1).flatten()
    ].to(device)
