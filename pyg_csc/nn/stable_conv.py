import functools
import warnings
from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import Linear
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size

from pyg_csc._graph.edges import typed_edges
from pyg_csc._utils.checks import check_int
from pyg_csc.nn.arguments import check_directed, reverse, sort_extras, to_edge_index
from pyg_csc.nn.layer import Layer
from pyg_csc.nn.precision import Phases, widened
from pyg_csc.nn.sines import WIDTH, InnerPhases, ReadOut, damping, with_count

# Above this many message elements, a sparse matmul is faster than scatter on the CPU.
_MATMUL_THRESHOLD = 1 << 22


class StableConv(Layer):
    r"""A graph convolution that smooths as GCN does, and is as expressive as 1-WL untrained.

    It stands in for ``GCNConv``, ``SAGEConv``, ``GINConv`` or ``GINEConv``, with the activation,
    dropout, normalisation and optimiser that the model already has.

    .. math::
        x'_i &= 0.8 \big(R x_i + b + \tfrac{1}{2 s(d_i)} W x_i
        + \langle W x_j + E e_{ji} \rangle\big) + \tfrac{1}{4} v \ell_i \\
        &+ O \sin\big(A x_i + a + u \ell_i + \omega \langle \sin(B x_j + C e_{ji} + c) \rangle\big)

    Here :math:`\langle y_j \rangle = \sum_{j \to i} w_{ji} y_j / s(d_i)` is a damped sum over the
    in-neighbours, :math:`d_i` the weighted in-degree, :math:`s(d) = \sqrt{(1 + d)(1 + d/4)}` and
    :math:`\ell_i = \ln(1 + d_i)`. The linear terms do the work of GCN and GraphSAGE. The 32 sines
    are injective on multisets for almost all weights (`Amir et al., 2023
    <https://arxiv.org/abs/2306.06529>`_), so a layer is one round of 1-WL. In a bipartite graph,
    :math:`W x_i` is there only if the two kinds of node have equally many features.

    Args:
        in_channels: The size of a node's input; -1 to infer it; or a pair for a bipartite graph.
        out_channels: The size of its output.
        edge_dim: The size of the edge features :math:`e`, if there are any; -1 to infer it.
        bias: Whether there are the terms :math:`a, b, c, u, v`, which do not depend on features.
        directed: Whether the edges that leave a node are summed too, with weights of their own.
            A sampled batch and a quotient lack those edges, and are refused.
        **kwargs: For ``MessagePassing``, such as ``flow``.

    Shapes:
        ``x``: ``[num_nodes, in_channels]``, or a pair of sources and targets. ``edge_weight``:
        ``[num_edges]``. ``edge_attr``: ``[num_edges, edge_dim]``, for a sparse matrix in the order
        of its entries. ``size`` or a matrix ``edge_attr`` may also come third, as in other
        layers. The result: ``[num_targets, out_channels]``.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> conv = csc.nn.StableConv(16, 32)
        >>> conv(torch.randn(3, 16), torch.tensor([[0, 1, 2], [1, 2, 0]])).shape
        torch.Size([3, 32])
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        edge_dim: int | None = None,
        bias: bool = True,
        *,
        directed: bool = False,
        **kwargs: Any,
    ) -> None:
        if (aggr := kwargs.pop('aggr', 'sum')) not in ('sum', 'add'):
            raise ValueError(f'StableConv has its own aggregation: leave out aggr={aggr!r}')
        super().__init__('sum', **kwargs)
        self.in_channels, self.out_channels = in_channels, check_int('out_channels', out_channels)
        self.edge_dim = None if edge_dim is None else check_int('edge_dim', edge_dim, -1)
        self.directed = directed
        sender, receiver = self._channels(in_channels)
        self.lin_root = _Linear(receiver, out_channels, bias)
        self.root_phases = Phases(receiver, WIDTH, bias)
        self.sides: Any = torch.nn.ModuleList(  # Inward, then outward.
            _Side(sender, out_channels, edge_dim, bias) for _ in range(2 if directed else 1)
        )

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.lin_root.reset_parameters()
        self.root_phases.reset_parameters()
        for side in self.sides:
            side.reset_parameters()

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
        if self.directed:
            check_directed(sender, receiver, edge_index)
        own = None if receiver is None else self.root_phases(receiver)
        terms: list[Tensor] = []
        for i, side in enumerate(self.sides):
            if i > 0:
                edge_index, edge_weight, size = reverse(edge_index, edge_weight, size)
            message, phases, edge = side.lin(sender), side.inner(sender), side.of_edges(edge_attr)
            if not torch.jit.is_scripting() and edge is None:
                edge_index, edge_weight = self._sorted(
                    (message, receiver), edge_index, edge_weight, size
                )
            # Without edge features the sines are taken once a node, and not once an edge.
            phases = with_count(phases.sin()) if edge is None else phases
            sines = self._reduce((phases, receiver), edge_index, edge_weight, size, edge)
            linear = self._reduce((message, receiver), edge_index, edge_weight, size)
            if receiver is not None and receiver.size(-1) == sender.size(-1):
                linear = linear.add(
                    message if receiver is sender else side.lin(receiver), alpha=0.5
                )
            terms.append(side(linear, sines, own, sender.size(-1)))
        out = terms[0] + terms[1] if self.directed else terms[0]
        if receiver is not None:
            out = out.add(self.lin_root(receiver), alpha=0.8)
        return out.to(self.root_phases.weight.dtype)

    def _with_edge(self, x_j: Tensor, edge_attr: Tensor) -> Tensor:
        width = x_j.size(-1)
        sines = with_count((x_j + edge_attr[..., :width]).sin())
        features = edge_attr[..., width:].expand(list(sines.shape[:-1]) + [-1])  # noqa: RUF005
        return torch.cat([sines, features], dim=-1)

    def _sorted(
        self, x: OptPairTensor, edge_index: Any, edge_weight: OptTensor, size: Size
    ) -> tuple[Any, OptTensor]:
        """Many plain edges as an ``EdgeIndex`` by target, whose sums need no row for each edge."""
        if (
            torch.compiler.is_compiling()
            or torch.jit.is_tracing()
            or torch._C._are_functorch_transforms_active()
            or type(edge_index) is not Tensor
            or edge_index.layout != torch.strided
            or not edge_index.is_cpu
            or edge_index.size(-1) * (self.out_channels + WIDTH) < _MATMUL_THRESHOLD
            or not self._can_fuse(widened(x[0]), edge_weight, None)
            or any([self._message_forward_pre_hooks, self._message_forward_hooks])
            or any([self._aggregate_forward_pre_hooks, self._aggregate_forward_hooks])
            or None in (size or ())
        ):
            return edge_index, edge_weight
        size = size or self._size(x[0], x[1], edge_index)
        _spend_sparse_warnings()
        typed_edges(edge_index, *size)  # A sparse product trusts its ids.
        edges, edge_weight, _ = to_edge_index(edge_index, edge_weight, size)
        edges, order = EdgeIndex(edges.contiguous(), sparse_size=size).sort_by('col')
        return edges, None if edge_weight is None else edge_weight[order]


@functools.cache
def _spend_sparse_warnings() -> None:
    """torch warns once a process about sparse tensors, which this layer's user never made."""
    with warnings.catch_warnings():
        warnings.filterwarnings('ignore', 'Sparse ')
        loop = torch.zeros(2, 1, dtype=torch.long, device='cpu')
        loop = EdgeIndex(loop, sparse_size=(1, 1), sort_order='col')
        loop.matmul(torch.ones(1, 1, device='cpu'), transpose=True)


class _Side(torch.nn.Module):
    """The weights for the neighbours in one direction."""

    def __init__(
        self, in_channels: int, out_channels: int, edge_dim: int | None, bias: bool
    ) -> None:
        super().__init__()
        self.lin = _Linear(in_channels, out_channels, bias=False)
        self.inner, self.read_out = InnerPhases(in_channels, bias), ReadOut(out_channels, bias)
        self.lin_edge = None if edge_dim is None else _Linear(edge_dim, out_channels, bias=False)
        self.edge_phases = None if edge_dim is None else Phases(edge_dim, WIDTH, bias=False)

    def reset_parameters(self) -> None:
        for part in self.children():
            part.reset_parameters()  # type: ignore[operator]

    def of_edges(self, edge_attr: OptTensor) -> OptTensor:
        """The phases of the edges, and beside them their features."""
        if self.edge_phases is not None and edge_attr is not None:
            phases = self.edge_phases(edge_attr)
            return torch.cat([phases, edge_attr.to(phases.dtype)], dim=-1)
        return None

    def forward(self, linear: Tensor, total: Tensor, own: OptTensor, in_channels: int) -> Tensor:
        """``total`` has the sums of the sines, of ones, and of any edge features."""
        width = self.inner.out_channels
        sines, degree, edges = total.split([width, 1, total.size(-1) - width - 1], dim=-1)
        degree = degree.abs()
        scale = damping(degree)
        if self.lin_edge is not None:
            linear = linear + self.lin_edge(edges.to(self.lin_edge.weight.dtype))
        out = self.read_out(sines * scale, degree, own, in_channels)
        return torch.addcmul(out, linear, scale, value=0.8)


class _Linear(Linear):
    """Starts at 0.4 of Glorot's weights, and any bias at 0."""

    def reset_parameters(self) -> None:
        if self.in_channels > 0:
            torch.nn.init.xavier_uniform_(self.weight, gain=0.4)
        if self.bias is not None:
            torch.nn.init.zeros_(self.bias)
