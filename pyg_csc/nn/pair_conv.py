from typing import Any

import torch
from torch import Tensor
from torch_geometric.typing import OptTensor

from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc.nn.precision import Phases, widened, without_autocast
from pyg_csc.nn.sines import damping

PAIR_TESTS = ('subgraph-wl', 'sswl', '2-fwl')
_KEPT = 0.7  # Of a layer's input. With more, a deep net's values grow without bound.


class PairConv(torch.nn.Module):
    r"""A layer on all ordered pairs of nodes, which is one round of a test beyond 1-WL untrained.

    .. math::
        h'_{uv} &= 0.7 h_{uv} + \sin\Big(R h_{uv} + \sum_{w \to v} a_{wv} f_1(h_{uw}) \\
        &+ \sum_{w \to u} a_{wu} f_2(h_{wv}) + \frac{2}{n} \sum_w f_3(h_{uw}) f_4(h_{wv})\Big)

    Each :math:`f(h) = \sin(B h + c)`, and products are by channel. An edge's gate is
    :math:`a_{wv} = 2 (A_{wv} + E e_{wv}) / s(d_v)`, with the damping :math:`s` of
    :class:`StableConv`. ``'subgraph-wl'`` has the first sum, ``'sswl'`` (`Zhang et al., 2023
    <https://arxiv.org/abs/2302.07090>`_) the first two, and ``'2-fwl'`` all three: the last is
    that of PPGN (`Maron et al., 2019 <https://arxiv.org/abs/1905.11136>`_). It is dense, as PyG's
    ``DenseGCNConv`` is, and takes n³ steps a channel. The first ``x`` must mark the pairs (u, u).

    Args:
        channels: The size of a pair's input and output.
        test: Which of those three tests it reaches.
        edge_dim: The size of the edge features :math:`e`, if there are any.
        directed: Whether the edges that leave a node are summed too, with weights of their own.

    Shapes:
        ``x`` and the result: ``[num_graphs, n, n, channels]``. ``adj``: ``[num_graphs, n, n]``, and
        ``edge_attr``: ``[num_graphs, n, n, edge_dim]``, from ``to_dense_adj``. ``mask``:
        ``[num_graphs, n]``, from ``to_dense_batch``. What padding gets has no meaning.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> conv, adj = csc.nn.PairConv(8, 'sswl'), torch.ones(1, 5, 5)
        >>> conv(torch.eye(5).view(1, 5, 5, 1).expand(-1, -1, -1, 8), adj).shape
        torch.Size([1, 5, 5, 8])
    """

    def __init__(
        self,
        channels: int,
        test: str = 'sswl',
        edge_dim: int | None = None,
        *,
        directed: bool = False,
    ) -> None:
        super().__init__()
        self.channels, self.edge_dim = check_int('channels', channels), edge_dim
        self.test, self.directed = check_choice('test', test, PAIR_TESTS), directed
        num_sines = (1 + (test != 'subgraph-wl')) * (1 + directed) + 2 * (test == '2-fwl')
        self.lin_root = Phases(channels, channels)
        self.lins = torch.nn.ModuleList(Phases(channels, channels) for _ in range(num_sines))
        self.lin_edge = (
            None if edge_dim is None else Phases(check_int('edge_dim', edge_dim), channels, False)
        )

    def reset_parameters(self) -> None:
        """Draws the weights anew, from torch's generator."""
        for lin in self.modules():
            if isinstance(lin, Phases):
                lin.reset_parameters()

    def forward(
        self, x: Tensor, adj: Tensor, mask: OptTensor = None, edge_attr: OptTensor = None
    ) -> Tensor:
        if x.dim() != 4 or x.shape != (*adj.shape, self.channels) or x.size(1) != x.size(2):
            raise ValueError(
                f'x must have the shape [num_graphs, n, n, {self.channels}] and adj its first '
                f'three sizes, got {list(x.shape)} and {list(adj.shape)}'
            )
        if (edge_attr is None) != (self.lin_edge is None):
            raise ValueError(f'edge_attr and edge_dim go together, and edge_dim is {self.edge_dim}')
        with without_autocast(x):
            h = widened(x).movedim(-1, 1).contiguous()  # Each channel is a matrix.
            sines = (_mixed(lin, h).sin() for lin in self.lins)
            total, gate = _mixed(self.lin_root, h), (adj := adj.to(h.dtype)[:, None])
            if edge_attr is not None:
                gate = gate + _mixed(self.lin_edge, edge_attr.to(h.dtype).movedim(-1, 1))
            for edges, gates in [(adj, gate), (adj.mT, gate.mT)][: 1 + self.directed]:
                gates = gates * (2 * damping(edges.abs().sum(dim=2, keepdim=True)))
                total = total + _product(next(sines), gates)
                if self.test != 'subgraph-wl':
                    total = total + gates.mT @ next(sines)
            if self.test == '2-fwl':
                is_node = h.new_ones(len(h), h.size(-1)) if mask is None else mask.to(h.dtype)
                share = 2 * is_node / is_node.sum(dim=1, keepdim=True).clamp(min=1)
                total = total + (next(sines) * share[:, None, None]) @ next(sines)
            return total.sin().add(h, alpha=_KEPT).movedim(1, -1).to(x.dtype)

    def __repr__(self) -> str:
        return f'PairConv({self.channels}, {self.test!r})'


def _mixed(lin: Any, h: Tensor) -> Tensor:
    """A linear map of the channels, which come before the pairs."""
    weight, rows = lin.weight.to(h.dtype).expand(len(h), -1, -1), h.flatten(2)
    out = weight @ rows if lin.bias is None else lin.bias.to(h.dtype)[:, None].baddbmm(weight, rows)
    return out.unflatten(2, h.shape[2:])


def _product(h: Tensor, gates: Tensor) -> Tensor:
    """``h @ gates``. Where all channels have the same gates, one larger product is faster."""
    return (h.flatten(1, 2) @ gates[:, 0]).view_as(h) if gates.size(1) == 1 else h @ gates
