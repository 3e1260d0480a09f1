import torch
from torch import Tensor
from torch_geometric.nn.aggr import Aggregation
from torch_geometric.typing import OptTensor

from pyg_csc._store.layer_migrations import Migrating
from pyg_csc._utils.checks import check_int
from pyg_csc.nn.precision import widened
from pyg_csc.nn.sines import InnerPhases, ReadOut, damping, ramps, read_sines, with_count


class StableAggregation(Migrating, Aggregation):
    r"""An aggregation that tells multisets apart, for any layer's ``aggr=`` and as a readout.

    .. math::
        z = \frac{1}{s(n)} \sum_j x_j + v(n)
        + O \sin\Big(u(n) + \frac{\omega}{s(n)} \sum_j \sin(B x_j + c)\Big)

    This is the neighbourhood part of :class:`StableConv`, for a multiset of :math:`n` vectors. A
    sum of sines is injective on multisets for almost all weights (`Amir et al., 2023
    <https://arxiv.org/abs/2306.06529>`_), where the sum and the mean merge {1, 3} with {2, 2}. An
    empty multiset gives zeros.

    Args:
        channels: The size of each vector, and of the result. ``SAGEConv`` and ``GINConv`` aggregate
            their input, ``GCNConv`` and ``GATConv`` their output.
        bias: Whether there are the terms :math:`c`, :math:`u` and :math:`v`.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> from torch_geometric.nn import SAGEConv
        >>> conv = SAGEConv(64, 32, aggr=csc.nn.StableAggregation(64))
        >>> readout = csc.nn.StableAggregation(32)
        >>> x = conv(torch.randn(3, 64), torch.tensor([[0, 1], [1, 0]]))
        >>> readout(x, torch.tensor([0, 0, 1])).shape
        torch.Size([2, 32])
    """

    def __init__(self, channels: int, bias: bool = True) -> None:
        super().__init__()
        self.channels = check_int('channels', channels)
        self.inner, self.read_out = InnerPhases(channels, bias), ReadOut(channels, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.inner.reset_parameters()
        self.read_out.initialize(self.channels)

    def forward(
        self,
        x: Tensor,
        index: OptTensor = None,
        ptr: OptTensor = None,
        dim_size: int | None = None,
        dim: int = -2,
    ) -> Tensor:
        if x.size(-1) != self.channels or dim in [-1, x.dim() - 1]:
            raise ValueError(
                f'channels={self.channels} must be the last size of x, and dim another: got shape '
                f'{list(x.shape)} and dim={dim}'
            )
        index = None if index is None else index.long()
        total = self.reduce(with_count(self.inner(x).sin()), index, ptr, dim_size, dim)
        sines, count = total.split([total.size(-1) - 1, 1], dim=-1)
        scale, (frequency, knots) = damping(count), self.read_out.constants()
        weights = self.read_out.of_ramps(), self.read_out.of_sines(self.channels)
        out = read_sines(sines * scale * frequency, ramps(count, knots, 0.0), None, *weights)
        out = torch.addcmul(out, self.reduce(widened(x), index, ptr, dim_size, dim), scale)
        return out.to(self.inner.weight.dtype)

    def __repr__(self) -> str:
        return f'{type(self).__name__}({self.channels})'
