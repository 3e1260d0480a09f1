"""f_agg in the paper's A(X, S, f_agg, NS): one vector from the vectors of a context."""

import inspect
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import Aggregation
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size

from pyg_csc.nn.layer import Layer


class Aggregator(Layer):
    r"""Reduces each node's in-neighbours: :math:`z_i = \bigoplus_{j \to i} x_j`.

    It takes no ``edge_weight``, but the values of a sparse matrix scale the messages, as in PyG.

    Args:
        aggr: :math:`\bigoplus`: ``'sum'``, ``'mean'``, any other name that PyG knows, or an
            ``Aggregation``.
        **kwargs: For ``MessagePassing``.

    Shapes:
        ``[num_nodes, d]``, or a pair of sources and targets, to ``[num_targets, d]``.
    """

    def __init__(self, aggr: str | Aggregation = 'mean', **kwargs: Any) -> None:
        super().__init__(aggr, **kwargs)

    def forward(self, x: Tensor | OptPairTensor, edge_index: Adj, size: Size = None) -> Tensor:
        return self._reduce(self._ends(x), edge_index, None, size)

    def __repr__(self) -> str:
        return f'{type(self).__name__}({self.aggr})'


class WeightedSumAggregator(Layer):
    r""":math:`z_i = \sum_{j \to i} w_{ji} x_j`, with :math:`w = 1` where no weights are given.

    Args:
        **kwargs: For ``MessagePassing``.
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
        return self._reduce(self._ends(x), edge_index, edge_weight, size)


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
    return 'edge_weight' in inspect.signature(layer.forward).parameters
