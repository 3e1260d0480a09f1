import math
from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import Linear
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size
from torch_geometric.utils import is_sparse

from pyg_csc._checks import check_int
from pyg_csc.nn.layer import Layer, to_arcs


class CSCConv(Layer):
    r"""Aggregate and update for continuous stable colouring (CSC), as fine as 1-WL untrained.

    .. math:: x'_i = \sin\Big(A x_i + b + \sum_{j \to i} w_{ji} \sin(B x_j + C e_{ji} + c)\Big)

    A sum of sines with random weights tells different multisets apart, where ReLU's linear pieces
    often give them one sum. So stack these layers with no activation between them. Outputs lie
    in [-1, 1]; end a classifier with a linear layer.

    Args:
        in_channels: The size of a node's input; -1 to infer it; or a pair for a bipartite graph.
        out_channels: The size of its output.
        edge_dim: The size of the edge features :math:`e`, if there are any; -1 to infer it.
        directed: Whether to add a second sum, with its own weights, over the arcs that leave.
        **kwargs: For ``MessagePassing``, such as ``flow``.

    Shapes:
        ``x``: ``[num_nodes, in_channels]``, or a pair of sources and targets. ``edge_weight``:
        ``[num_edges]``. ``edge_attr``: ``[num_edges, edge_dim]``, for a sparse matrix in the order
        of its entries. The result: ``[num_targets, out_channels]``.
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        *,
        edge_dim: int | None = None,
        directed: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{'aggr': 'sum', **kwargs})
        self.in_channels, self.out_channels = in_channels, check_int('out_channels', out_channels)
        self.edge_dim, self.directed = edge_dim, directed
        sizes = tuple(in_channels) if isinstance(in_channels, tuple | list) else (in_channels,) * 2
        sender, receiver = (check_int('in_channels', size, -1) for size in self._ends(sizes))
        width = out_channels * (2 if directed else 1)  # Inward, then outward.
        self.lin_root = _Phases(receiver, out_channels)
        self.lin_message = _Phases(sender, width)
        self.lin_edge = (
            None if edge_dim is None else _Phases(check_int('edge_dim', edge_dim, -1), width)
        )

    def reset_parameters(self) -> None:
        super().reset_parameters()
        for lin in (self.lin_root, self.lin_message, self.lin_edge):
            if lin is not None:
                lin.reset_parameters()

    def forward(
        self,
        x: Tensor | OptPairTensor,
        edge_index: Adj,
        edge_weight: OptTensor = None,
        size: Size = None,
        edge_attr: OptTensor = None,
    ) -> Tensor:
        sender, receiver = self._ends(x)
        message, edge = self.lin_message(sender), self._edge_phases(edge_attr)
        if edge is None:
            message = message.sin()  # Once a node, so that the sum is a sparse product.
        if not self.directed:
            total = self._reduce((message, receiver), edge_index, edge_weight, size, edge)
        elif sender is not receiver:
            raise ValueError('directed=True needs one set of nodes: use a layer for each direction')
        else:
            messages = message.chunk(2, dim=-1)
            edges = (None, None) if edge is None else edge.chunk(2, dim=-1)
            total = self._reduce((messages[0], receiver), edge_index, edge_weight, size, edges[0])
            if is_sparse(edge_index):
                edge_index, edge_weight, size = to_arcs(edge_index)
            backward = (
                edge_index.as_tensor() if isinstance(edge_index, EdgeIndex) else edge_index
            ).flip(0)
            total = total + self._reduce(
                (messages[1], receiver), backward, edge_weight, size, edges[1]
            )
        return (total if receiver is None else total + self.lin_root(receiver)).sin()

    def _edge_phases(self, edge_attr: OptTensor) -> OptTensor:
        if (edge_attr is None) != (self.lin_edge is None):
            found = None if edge_attr is None else f'a tensor of shape {list(edge_attr.shape)}'
            raise ValueError(
                f'edge_dim={self.edge_dim} and edge_attr is {found}: give both or neither'
            )
        if edge_attr is None or self.lin_edge is None:
            return None
        return self.lin_edge(edge_attr.unsqueeze(-1) if edge_attr.dim() == 1 else edge_attr)

    def _with_edge(self, x_j: Tensor, edge_attr: Tensor) -> Tensor:
        return (x_j + edge_attr).sin()


class _Phases(Linear):
    """A linear map that starts by keeping the variance of its input.

    With torch's smaller default, what a node learns from far away fades below float32's rounding.
    """

    def reset_parameters(self) -> None:
        if self.in_channels > 0:
            bound = math.sqrt(3 / self.in_channels)
            torch.nn.init.uniform_(self.weight, -bound, bound)
        torch.nn.init.uniform_(self.bias, -1, 1)
