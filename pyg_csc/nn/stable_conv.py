from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch_geometric.nn import Linear
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size

from pyg_csc._graph.inward import check_whole
from pyg_csc._store.layer_migrations import Migrating
from pyg_csc._utils.checks import check_int
from pyg_csc.nn.arguments import check_directed, lasting_part, reverse, sort_extras, to_edge_index
from pyg_csc.nn.damped_lists import Graph
from pyg_csc.nn.layer import Layer
from pyg_csc.nn.precision import Phases, widened
from pyg_csc.nn.sines import WIDTH, InnerPhases, ReadOut, with_count
from pyg_csc.nn.stable_formula import Weights, project, update
from pyg_csc.nn.stable_fused import is_plain, stable_conv

_FUSE_FROM = 256  # Number of edges. A toy graph need not wait for the builder of lists to compile.


class StableConv(Migrating, Layer):
    r"""A graph convolution that smooths as GCN does, and is as expressive as 1-WL untrained.

    It stands in for ``GCNConv``, ``SAGEConv``, ``GINConv`` or ``GINEConv``, with the activation,
    dropout, normalisation and optimiser that the model already has.

    .. math::
        x'_i &= \alpha R x_i + \beta \Big(\tfrac{\lambda}{s(d_i)} W x_i
        + \langle W x_j + E e_{ji} \rangle\Big) + v(d_i) \\
        &+ O \sin\big(A x_i + u(d_i) + \omega \langle \sin(B x_j + C e_{ji} + c) \rangle\big)

    Here :math:`\langle y_j \rangle = \sum_{j \to i} w_{ji} y_j / s(d_i)` is a damped sum over the
    in-neighbours, :math:`d_i` the weighted in-degree and :math:`s(d) = \sqrt{(1 + d)(1 + d/4)}`.
    The linear terms do the work of GCN and GraphSAGE, in shares :math:`\alpha` and :math:`\beta`
    that are learnt quickly. The biases :math:`u` and :math:`v` are piecewise linear in
    :math:`\ln(1 + d)`. The 32 sines are injective on multisets for almost all weights (`Amir et
    al., 2023 <https://arxiv.org/abs/2306.06529>`_), so a layer is one round of 1-WL. In a bipartite
    graph, :math:`W x_i` is there only if the two kinds of node have equally many features.

    Args:
        in_channels: The size of a node's input; -1 to infer it; or a pair for a bipartite graph.
        out_channels: The size of its output.
        edge_dim: The size of the edge features :math:`e`, if there are any; -1 to infer it.
        bias: Whether there are the terms :math:`c, u, v`, which do not depend on features.
        directed: Whether the edges that leave a node are summed too, with weights of their own.
            A sampled batch and a quotient lack those edges, and are refused.
        cached: Whether the layer itself keeps the adjacency lists, for an ``edge_index`` that is
            made anew in each step. Otherwise they last as long as that tensor. Either way, another
            graph gets lists of its own.
        add_self_loops: Whether :math:`\lambda` is 1, or 0.
        improved: Whether :math:`\lambda` is 2.
        normalize: Only ``True``, in ``GCNConv``'s sense: sums are divided by the degree.
        root_weight: Only ``True``.
        **kwargs: For ``MessagePassing``, such as ``flow``.

    Shapes:
        ``x``: ``[num_nodes, in_channels]``, or a pair of sources and targets. ``edge_weight``:
        ``[num_edges]``. ``edge_attr``: ``[num_edges, edge_dim]``, for a sparse matrix in the order
        of its entries. ``size`` or a matrix ``edge_attr`` may also come third, as in other
        layers. The result: ``[num_targets, out_channels]``.

    Notes:
        The constants were chosen on validation data, and are the same for all data.

        - The shares start small and are learnt quickly: a link encoder should stay close to
          smoothed features, and a heterophilous graph needs the root within a few steps.
        - Over a few neighbours, dividing by :math:`s` keeps the variance. Over many it gives twice
          the mean, so hubs, large weights and sampled neighbourhoods keep their scale.
        - Only a node's own degree is read, unlike in GCN. So a layer needs one hop of a batch, and
          works on bipartite graphs.
        - The bias stays flat over degrees that training never sees, so a model that is trained on
          sampled batches can be tested on the whole graph.
        - Part of :math:`O` is random, and fades in the first steps. Adam leaves it in at a rate
          below 3e-5, or below 1e-3 if the weights themselves are in bfloat16.
        - With ``bias=False`` the layer is odd, so neighbours with opposite features cancel.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> conv = csc.nn.StableConv(16, 32)
        >>> conv(torch.randn(3, 16), torch.tensor([[0, 1, 2], [1, 2, 0]])).shape
        torch.Size([3, 32])
    """

    loop: Tensor

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        edge_dim: int | None = None,
        bias: bool = True,
        *,
        directed: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = True,
        improved: bool = False,
        normalize: bool = True,
        root_weight: bool = True,
        **kwargs: Any,
    ) -> None:
        if (aggr := kwargs.pop('aggr', 'sum')) not in ('sum', 'add'):
            raise ValueError(f'StableConv has its own aggregation: leave out aggr={aggr!r}')
        if not normalize:
            raise ValueError('StableConv always divides by the degree: leave out normalize=False')
        if not root_weight:
            raise ValueError("StableConv learns the root's share: leave out root_weight=False")
        super().__init__('sum', **kwargs)
        self.in_channels, self.out_channels = in_channels, check_int('out_channels', out_channels)
        self.edge_dim = None if edge_dim is None else check_int('edge_dim', edge_dim, -1)
        self.directed, self.cached = directed, cached
        # Not add_self_loops, for which to_hetero would refuse a layer between two kinds of node.
        self.num_loops = (2 if improved else 1) if add_self_loops or add_self_loops is None else 0
        sender, receiver = self._channels(in_channels)
        self.lin_root = _Linear(receiver, out_channels, base=1.1)
        self.root_phases = Phases(receiver, WIDTH, bias=False)
        self.mix = Parameter(torch.empty(2))
        self.register_buffer('loop', torch.empty(1))
        self.sides: Any = torch.nn.ModuleList(  # Inward, then outward.
            _Side(sender, out_channels, edge_dim, bias) for _ in range(2 if directed else 1)
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.lin_root.reset_parameters()
        self.root_phases.reset_parameters()
        for side in self.sides:
            side.reset_parameters()
        self._align_root()
        torch.nn.init.zeros_(self.mix)
        self.loop.fill_(self.num_loops)

    def _align_root(self) -> None:
        """A layer that narrows its input starts as GCN does, with one matrix for a node and for its
        neighbours. One with as few outputs as a classifier has two, for neighbours that differ.
        """
        root, lin = self.lin_root, self.sides[0].lin
        if 32 <= self.out_channels < lin.in_channels == root.in_channels:
            root.weight.data.copy_(lin.weight.data * (root.gain() / lin.gain()))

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
        if not torch.jit.is_scripting():
            self._prepare_weights(sender, receiver)
            fused = self._fused(sender, receiver, edge_index, edge_weight, size)
            if fused is not None:
                return fused
        root, share = self._shares(receiver)
        terms: list[Tensor] = []
        for i, side in enumerate(self.sides):
            if i > 0:
                edge_index, edge_weight, size = reverse(edge_index, edge_weight, size)
            weights = side.weights(root, share, self.loop)
            message, phases = project(sender, weights.sender, self.out_channels)
            phases, edge = phases + weights.inner_bias, side.of_edges(edge_attr)
            # Without edge features the sines are taken once a node, and not once an edge.
            phases = with_count(phases.sin()) if edge is None else phases
            sums = self._reduce((phases, receiver), edge_index, edge_weight, size, edge)
            total = self._reduce((message, receiver), edge_index, edge_weight, size)
            own = message if receiver is sender else None
            terms.append(side(total, sums, own, receiver, weights, share))
        out = terms[0] + terms[1] if self.directed else terms[0]
        return out.to(self.mix.dtype)

    def _shares(self, receiver: OptTensor) -> tuple[Tensor, Tensor]:
        """Each direction's matrix for the receiver, and the share of the neighbours.

        The shares start at 0.2 and 0.3, can grow sixfold, and move ten times as fast as a weight.
        """
        root, share = (10 * self.mix - 1.6).sigmoid().unbind()
        root, share = root * (0.6 if self.directed else 1.2), share * 1.8
        if receiver is None:
            return root.new_empty(0), share
        return torch.cat([root * self.lin_root.weight, self.root_phases.weight]), share

    def _with_edge(self, x_j: Tensor, edge_attr: Tensor) -> Tensor:
        width = x_j.size(-1)
        sines = with_count((x_j + edge_attr[..., :width]).sin())
        features = edge_attr[..., width:].expand(list(sines.shape[:-1]) + [-1])  # noqa: RUF005
        return torch.cat([sines, features], dim=-1)

    def _prepare_weights(self, sender: Tensor, receiver: OptTensor) -> None:
        if receiver is not None:
            _run_pre_hooks(receiver, self.lin_root, self.root_phases)
        for side in self.sides:
            is_lazy = side.lin.in_channels < 1
            _run_pre_hooks(sender, side.lin, side.inner)
            if is_lazy:
                side.reset_parameters()
                self._align_root()

    def _fused(
        self, sender: Tensor, receiver: OptTensor, graph: Any, edge_weight: OptTensor, size: Size
    ) -> OptTensor:
        """The output by the fused operator, or ``None`` where that could differ or cannot serve."""
        if (
            receiver is None
            or type(self) is not StableConv
            or self.edge_dim is not None
            or not self._is_as_written()
            or not all(is_plain(x) and x.dim() == 2 for x in (sender, receiver))
        ):
            return None
        edges, edge_weight, size = to_edge_index(graph, edge_weight, size)
        if (
            edges.size(-1) < _FUSE_FROM
            or not all(is_plain(each) for each in (edges, edge_weight) if each is not None)
            or (edge_weight is not None and edge_weight.requires_grad)
            or (size is not None and size != self._size(sender, receiver, graph))
        ):
            return None
        if is_reversed := self.flow != 'source_to_target':
            check_whole(graph, "flow='target_to_source'", 'or flip the edges first')
        root, share = self._shares(receiver)
        x = widened(sender), None if receiver is sender else widened(receiver)
        edge_weight = None if edge_weight is None else edge_weight.to(x[0].dtype)
        owner, terms = self.loop if self.cached else lasting_part(graph), []
        for side, goes_back in zip(self.sides, (is_reversed, not is_reversed), strict=False):
            weights = Weights(*map(widened, side.weights(root, share, self.loop)))
            terms.append(stable_conv(*x, weights, Graph(edges, edge_weight, owner, goes_back)))
        return sum(terms[1:], terms[0]).to(self.mix.dtype)


def _run_pre_hooks(x: Tensor, *lins: Linear) -> None:
    """These are read, not called. Their hooks infer sizes, and prune or normalise the weights."""
    for lin in lins:
        for hook in list(lin._forward_pre_hooks.values()):
            hook(lin, (x,))


class _Side(torch.nn.Module):
    """The weights for the neighbours in one direction."""

    def __init__(
        self, in_channels: int, out_channels: int, edge_dim: int | None, bias: bool
    ) -> None:
        super().__init__()
        self.lin = _Linear(in_channels, out_channels, base=0.9, extra=0.7)
        self.inner = InnerPhases(in_channels, bias)
        self.read_out = ReadOut(out_channels, bias, edge_dim is not None)
        self.lin_edge = None if edge_dim is None else _Linear(edge_dim, out_channels, base=0.9)
        self.edge_phases = None if edge_dim is None else Phases(edge_dim, WIDTH, bias=False)

    def reset_parameters(self) -> None:
        for lin in (self.lin, self.inner, self.lin_edge, self.edge_phases):
            if lin is not None:
                lin.reset_parameters()
        self.read_out.initialize(max(self.lin.in_channels, 1))

    def weights(self, receiver: Tensor, share: Tensor, loop: Tensor) -> Weights:
        sender, inner_bias = self.inner.weight, self.inner.bias
        return Weights(
            torch.cat([share * self.lin.weight, sender]),
            receiver,
            sender.new_zeros(sender.size(0)) if inner_bias is None else inner_bias,
            self.read_out.of_ramps(),
            self.read_out.of_sines(sender.size(1)),
            loop.clone(),  # DistributedDataParallel rewrites buffers.
        )

    def of_edges(self, edge_attr: OptTensor) -> OptTensor:
        """The phases of the edges, and beside them their features."""
        if self.edge_phases is not None and edge_attr is not None:
            phases = self.edge_phases(edge_attr)
            return torch.cat([phases, edge_attr.to(phases.dtype)], dim=-1)
        return None

    def forward(
        self,
        total: Tensor,
        sums: Tensor,
        message: OptTensor,
        receiver: OptTensor,
        weights: Weights,
        share: Tensor,
    ) -> Tensor:
        """``sums`` has those of the sines, of ones, and of any edge features."""
        width = self.inner.out_channels
        sines, degree, edges = sums.split([width, 1, sums.size(-1) - width - 1], dim=-1)
        if self.lin_edge is not None:
            total = total + share * self.lin_edge(edges.to(share.dtype))
        frequency, knots = self.read_out.constants()
        return update(total, sines, degree, message, receiver, weights, frequency, knots)


class _Linear(Linear):
    """Starts at Glorot's weights times ``base``, and ``extra`` more unless it narrows its input."""

    def __init__(self, in_channels: int, out_channels: int, base: float, extra: float = 0) -> None:
        self.base, self.extra = base, extra
        super().__init__(in_channels, out_channels, bias=False)

    def gain(self) -> float:
        return self.base + self.extra * min(1, self.out_channels / self.in_channels) ** 4

    def reset_parameters(self) -> None:
        if self.in_channels > 0:
            torch.nn.init.xavier_uniform_(self.weight, self.gain())
