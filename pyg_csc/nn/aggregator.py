"""f_agg in the paper's A(X, S, f_agg, NS): one vector from the vectors of a context."""

from typing import Any

from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import Aggregation
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size


class Aggregator(MessagePassing):
    r"""Reduces each node's in-neighbours: :math:`z_i = \bigoplus_{j \to i} x_j`.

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
        # propagate_type: (x: OptPairTensor)
        return self.propagate(edge_index, x=(x, x) if isinstance(x, Tensor) else x, size=size)

    def __repr__(self) -> str:
        return f'{type(self).__name__}({self.aggr})'


class WeightedSumAggregator(MessagePassing):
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
        pair = (x, x) if isinstance(x, Tensor) else x
        # propagate_type: (x: OptPairTensor, edge_weight: OptTensor)
        return self.propagate(edge_index, x=pair, edge_weight=edge_weight, size=size)

    def message(self, x_j: Tensor, edge_weight: OptTensor) -> Tensor:
        return x_j if edge_weight is None else edge_weight.to(x_j.dtype).view(-1, 1) * x_j
