"""f_agg in the paper's A(X, S, f_agg, NS): one vector from the vectors of a context."""

import inspect
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import Aggregation, MeanAggregation, SumAggregation
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size

from pyg_csc._store.descriptions import kept_arguments
from pyg_csc.nn.arguments import sort_extras
from pyg_csc.nn.layer import Layer
from pyg_csc.nn.precision import widened
from pyg_csc.nn.sines import with_count
from pyg_csc.nn.traits import named

WEIGHTED = ('weighted_sum', 'weighted_mean')


class Aggregator(Layer):
    r"""Reduces each node's in-neighbours: :math:`z_i = \bigoplus_{j \to i} x_j`.

    ``'mean'`` is the plain mean: it divides by the number of edges, even where the values of a
    sparse matrix scale the messages, as in PyG. ``'weighted_mean'`` divides by their total weight.

    Args:
        aggr: :math:`\bigoplus`: ``'sum'``, ``'mean'``, any other name that PyG knows, or an
            ``Aggregation``; or ``'weighted_sum'`` or ``'weighted_mean'``, which alone take an
            ``edge_weight``.
        **kwargs: For ``MessagePassing``.

    Shapes:
        ``[num_nodes, d]``, or a pair of sources and targets, to ``[num_targets, d]``.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> x, edge_index = torch.tensor([[0.0], [1], [5]]), torch.tensor([[1, 2], [0, 0]])
        >>> csc.nn.Aggregator('weighted_mean')(x, edge_index, torch.tensor([3.0, 1]))[0]
        tensor([2.])
    """

    weighted = ''
    factorizes = True  # With the other two default parts, it factorises a matrix.

    def __init__(self, aggr: str | Aggregation = 'mean', **kwargs: Any) -> None:
        weighted = aggr if isinstance(aggr, str) and aggr in WEIGHTED else ''
        super().__init__('sum' if weighted else aggr, **kwargs)
        self.weighted = weighted

    def forward(
        self,
        x: Tensor | OptPairTensor,
        edge_index: Adj,
        size: Size = None,
        edge_weight: OptTensor = None,
    ) -> Tensor:
        if not torch.jit.is_scripting() and isinstance(size, Tensor):
            size, edge_weight = edge_weight, size
        edge_weight, size, _ = sort_extras(edge_weight, size, None, None)
        if edge_weight is not None and self.weighted == '':
            raise ValueError(
                f'Aggregator({self.aggr}) takes a size, and neither edge_weight nor edge_attr: '
                "for weights, use 'weighted_mean' or 'weighted_sum'"
            )
        sender, receiver = self._ends(x)
        if self.weighted != 'weighted_mean':
            return _like(self._reduce((sender, receiver), edge_index, edge_weight, size), sender)
        total = self._reduce((with_count(widened(sender)), receiver), edge_index, edge_weight, size)
        total, weight = total.split([sender.size(-1), 1], dim=-1)
        return _like(total / weight.masked_fill(weight == 0, 1), sender)

    def config(self) -> dict[str, Any]:
        return kept_arguments(self) | {'aggr': self.weighted or reduction(self) or self.aggr_module}

    def __repr__(self) -> str:
        return f'{type(self).__name__}({self.weighted or self.aggr})'


@named('weighted_sum')
class WeightedSumAggregator(Layer):
    r"""The weighted sum :math:`z_i = \sum_{j \to i} w_{ji} x_j`; without weights, :math:`w = 1`.

    Args:
        **kwargs: For ``MessagePassing``.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> x, edge_index = torch.tensor([[1.0], [10.0], [0.0]]), torch.tensor([[0, 1], [2, 2]])
        >>> csc.nn.WeightedSumAggregator()(x, edge_index, torch.tensor([2.0, 3.0]))[2]
        tensor([32.])
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__('sum', **kwargs)

    def forward(
        self,
        x: Tensor | OptPairTensor,
        edge_index: Adj,
        edge_weight: OptTensor = None,
        size: Size = None,
    ) -> Tensor:
        edge_weight, size, _ = sort_extras(edge_weight, size, None, None)
        sender, receiver = self._ends(x)
        return _like(self._reduce((sender, receiver), edge_index, edge_weight, size), sender)


def _like(total: Tensor, x: Tensor) -> Tensor:
    return total.to(x.dtype) if x.is_floating_point() else total


def reduction(layer: Any) -> str | None:
    """``'sum'``, ``'mean'`` or one of ``WEIGHTED``, if a layer is exactly that."""
    if type(layer) is WeightedSumAggregator:
        return 'weighted_sum'
    if type(layer) is not Aggregator:
        return None
    names = {SumAggregation: 'sum', MeanAggregation: 'mean'}
    return layer.weighted or names.get(type(layer.aggr_module))


def aggregate(
    layer: MessagePassing, x: Tensor, edge_index: Tensor, size: int, weight: OptTensor
) -> Tensor:
    """Runs any layer from the rows of ``x`` to ``size`` examples, which it sees as zeros.

    A layer that read the targets' own vectors could simply copy them.
    """
    blank = x.new_zeros(size, x.size(1))
    options = (
        {'edge_weight': weight.to(x.dtype)} if weight is not None and takes_weight(layer) else {}
    )
    if type(layer) in (Aggregator, WeightedSumAggregator):
        return layer((x, blank), edge_index, **options)
    shifted = torch.stack([edge_index[0] + size, edge_index[1]])
    z = layer(torch.cat([blank, x]), shifted, **options)[:size]
    if z.size(-1) != x.size(-1):
        raise ValueError(f'aggr must return vectors of length {x.size(-1)}, got {z.size(-1)}')
    return z


def takes_weight(layer: MessagePassing) -> bool:
    if type(layer).forward is Aggregator.forward:
        return bool(layer.weighted)
    return 'edge_weight' in inspect.signature(layer.forward).parameters
