from typing import Any

from torch import Tensor
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size

from pyg_csc._utils.checks import check_int
from pyg_csc.nn.arguments import check_directed, reverse, sort_extras
from pyg_csc.nn.layer import Layer
from pyg_csc.nn.precision import Phases


class CSCConv(Layer):
    r"""Aggregate and update for continuous stable colouring (CSC), as expressive as 1-WL.

    .. math:: x'_i = \sin\Big(A x_i + b + \sum_{j \to i} w_{ji} \sin(B x_j + C e_{ji} + c)\Big)

    The aggregation is injective on multisets for almost all weights (`Amir et al., 2023
    <https://arxiv.org/abs/2306.06529>`_), so even an untrained layer is as expressive as one round
    of 1-WL. A ReLU is not injective. So stack these layers with no activation between them. Outputs
    lie in [-1, 1]; end a classifier with a linear layer.

    This is the pure form, for studies of expressiveness. Nothing in it averages, so on wide
    features it overfits: in place of ``GCNConv`` or ``SAGEConv``, use :class:`StableConv`.

    Reference: Definition 5.1 of `Desai et al., 2021
    <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    With very high degrees or large features the sines turn fast, which makes training noisy and
    lets rounding grow: scale the inputs, or pass weights such as 1/√degree.

    Args:
        in_channels: The size of a node's input; -1 to infer it; or a pair for a bipartite graph.
        out_channels: The size of its output.
        edge_dim: The size of the edge features :math:`e`, if there are any; -1 to infer it.
        directed: Whether to add a second sum, with its own weights, over the edges that leave.
        bias: Whether there are :math:`b` and :math:`c`. Without them opposite features cancel.
        **kwargs: For ``MessagePassing``, such as ``flow``.

    Shapes:
        ``x``: ``[num_nodes, in_channels]``, or a pair of sources and targets. ``edge_weight``:
        ``[num_edges]``. ``edge_attr``: ``[num_edges, edge_dim]``, for a sparse matrix in the order
        of its entries. The result: ``[num_targets, out_channels]``.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> data = KarateClub()[0]
        >>> csc.nn.CSCConv(34, 16)(data.x, data.edge_index).shape
        torch.Size([34, 16])
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        *,
        edge_dim: int | None = None,
        directed: bool = False,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{'aggr': 'sum', **kwargs})
        self.in_channels, self.out_channels = in_channels, check_int('out_channels', out_channels)
        self.edge_dim, self.directed = edge_dim, directed
        sender, receiver = self._channels(in_channels)
        width = out_channels * (2 if directed else 1)  # Inward, then outward.
        self.lin_root = Phases(receiver, out_channels, bias)
        self.lin_message = Phases(sender, width, bias)
        self.lin_edge = (
            None if edge_dim is None else Phases(check_int('edge_dim', edge_dim, -1), width, bias)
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
        edge_weight, size, edge_attr = sort_extras(edge_weight, size, edge_attr, self.edge_dim)
        sender, receiver = self._ends(x)
        message = self.lin_message(sender)
        edge: OptTensor = None
        if self.lin_edge is not None and edge_attr is not None:
            edge = self.lin_edge(edge_attr)
        else:
            message = message.sin()  # Once a node, so that the sum is a sparse product.
        if self.directed:
            check_directed(sender, receiver, edge_index)
            inward, outward = message.chunk(2, dim=-1)
            own = None if edge is None else edge[..., : self.out_channels]
            total = self._reduce((inward, receiver), edge_index, edge_weight, size, own)
            edges, edge_weight, size = reverse(edge_index, edge_weight, size)
            own = None if edge is None else edge[..., self.out_channels :]
            total = total + self._reduce((outward, receiver), edges, edge_weight, size, own)
        else:
            total = self._reduce((message, receiver), edge_index, edge_weight, size, edge)
        if receiver is not None:
            total = total + self.lin_root(receiver)
        return total.sin().to(self.lin_message.weight.dtype)

    def _with_edge(self, x_j: Tensor, edge_attr: Tensor) -> Tensor:
        return (x_j + edge_attr).sin()


_Phases = Phases  # A model that was pickled whole may know it by this name.
