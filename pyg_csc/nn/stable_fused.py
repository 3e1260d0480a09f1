"""``StableConv`` as one operator for the CPU. Its definition is in ``stable_formula.py``.

The operator makes no row for an edge. It goes through the nodes in blocks, and holds only the
phases of the sines from one pass to the other: on a large graph, touching fresh memory costs as
much as a matrix product. That is also why the projections are not made in one wide product.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.typing import OptTensor

from pyg_csc.nn.damped_lists import DampedLists, Graph, damped_lists
from pyg_csc.nn.precision import without_autocast
from pyg_csc.nn.sines import FREQUENCY, KNOTS, WIDTH, with_count
from pyg_csc.nn.stable_formula import Weights, project, update


def is_plain(x: Tensor) -> bool:
    """Whether this is a dense tensor on the CPU, which no tracer or transform has to follow.

    An exported or traced program gets plain torch, and so runs anywhere without this package.
    """
    if torch.compiler.is_compiling():
        # In torch 2.8, is_exporting() is true under torch.compile too.
        is_followed = torch.compiler._is_exporting_flag
    else:
        is_followed = torch.jit.is_tracing() or torch.autograd.forward_ad._current_level >= 0
    return (
        type(x) in (Tensor, torch.nn.Parameter)
        and x.is_cpu
        and x.layout == torch.strided
        and not is_followed
        and not torch._C._are_functorch_transforms_active()
    )


def stable_conv(sender: Tensor, receiver: OptTensor, weights: Weights, graph: Graph) -> Tensor:
    """One direction of the layer. ``receiver`` is ``None`` where it is the sender."""
    if torch.compiler.is_compiling():
        return _operator(sender, receiver, list(weights), *graph)[0]
    return _Eager.apply(graph, sender, receiver, *weights)


def _empty(like: Tensor, num_rows: int, width: int) -> Tensor:
    """A large matrix comes from NumPy, which asks for huge pages: they fault far less often."""
    if (size := num_rows * width * like.element_size()) < 1 << 23:
        return like.new_empty(num_rows, width)
    memory = np.empty(size + 64, np.uint8)
    aligned = memory[-memory.ctypes.data % 64 :][:size].view(f'f{like.element_size()}')
    return torch.from_numpy(aligned.reshape(num_rows, width))


def _forward(
    sender: Tensor, receiver: OptTensor, w: Weights, lists: DampedLists
) -> tuple[Tensor, Tensor, Tensor]:
    """The output, and the phases of the inner and of the outer sines."""
    x, sizes = sender if receiver is None else receiver, [w.read_out.size(0), WIDTH]
    (message, of_sender), (root, of_receiver), (offset, of_degree) = (
        each.T.split_with_sizes(sizes, 1)
        for each in (w.sender, w.receiver, w.offsets[:, : lists.ramps.size(1)])
    )
    out, outer = (_empty(x, len(x), size) for size in sizes)
    inner = torch.addmm(w.inner_bias, sender, of_sender, out=_empty(x, len(sender), WIDTH))
    sines = torch.sin(inner, out=_empty(x, *inner.shape)).mul_(FREQUENCY)
    loop = w.loop * lists.scale
    narrows = sender.size(1) > sizes[0]  # The narrower of a feature and its message is summed.
    table = sender @ message if narrows else sender.detach().contiguous()
    for block in lists.by_target:
        rows = block.rows
        total, own, ramps, y = block.sum(table), x[rows], lists.ramps[rows], out[rows]
        if receiver is None:
            total.addcmul_(table[rows], loop[rows])
        elif x.size(1) == sender.size(1):
            total.addcmul_(own @ message if narrows else own, loop[rows])
        if narrows:
            torch.addmm(total, own, root, out=y)
        else:
            torch.mm(total, message, out=y).addmm_(own, root)
        phases = torch.addmm(block.sum(sines), own, of_receiver, out=outer[rows])
        y.addmm_(phases.addmm_(ramps, of_degree).sin(), w.read_out.T).addmm_(ramps, offset)
    return out, inner, outer


def _backward(
    grad: Tensor,
    inner: Tensor,
    outer: Tensor,
    sender: Tensor,
    receiver: OptTensor,
    w: Weights,
    lists: DampedLists,
    for_features: bool,
) -> list[Tensor]:
    """The gradients of the sender, of the receiver, and of the weights but for the loop's.

    Those of the features are empty unless they are asked for.
    """
    x, grad = sender if receiver is None else receiver, grad.detach().contiguous()
    d_x, d_outer = _empty(x, *x.shape) if for_features else x.new_empty(0), _empty(x, *outer.shape)
    d = Weights(*(each.new_zeros(each.shape) for each in w))
    loop, d_offsets = w.loop * lists.scale, x.new_zeros(lists.ramps.size(1), len(w.offsets))

    def start_rows(rows: slice) -> OptTensor:
        """Sets these rows of ``d_x`` to the receiver's part, to which other parts are added."""
        d_own = d_x[rows].zero_() if for_features else None
        _linear_backward([grad[rows], d_outer[rows]], x[rows], w.receiver, d_own, d.receiver)
        return d_own

    for rows in (block.rows for block in lists.by_target):
        g, phases, ramps = grad[rows], outer[rows], lists.ramps[rows].T
        d_phases = torch.mm(g, w.read_out, out=d_outer[rows]).mul_(phases.cos())
        d.read_out.addmm_(g.T, phases.sin())
        d_offsets += torch.cat([ramps @ g, ramps @ d_phases], dim=1)
        if receiver is not None:
            d_own = start_rows(rows)
            if x.size(1) == sender.size(1):
                _linear_backward([g * loop[rows]], x[rows], w.sender, d_own, d.sender)
    d.offsets[:, : len(d_offsets)] = d_offsets.T
    d_sender = d_x if receiver is None else x.new_zeros(sender.shape if for_features else 0)
    for block in lists.by_source:
        rows = block.rows
        parts = [block.sum(grad), block.sum(d_outer).mul_(inner[rows].cos().mul_(FREQUENCY))]
        if receiver is None:  # Here, its rows are in the cache for the products that follow.
            start_rows(rows)
            parts[0].addcmul_(grad[rows], loop[rows])
        d.inner_bias.add_(parts[1].sum(dim=0))
        d_own = d_sender[rows] if for_features else None
        _linear_backward(parts, sender[rows], w.sender, d_own, d.sender)
    return [d_sender, x.new_empty(0) if receiver is None else d_x, *d[:-1]]


def _linear_backward(
    parts: list[Tensor], x: Tensor, weight: Tensor, d_x: OptTensor, d_weight: Tensor
) -> None:
    """Adds to ``d_x`` and ``d_weight``, for the gradient of ``x @ weight.T`` in ``parts``."""
    if x.size(1) > 2 * len(weight):  # Copying the parts costs less than reading x for each.
        parts = [torch.cat(parts, dim=1)]
    for part, start in zip(parts, (0, parts[0].size(1)), strict=False):
        rows = slice(start, start + part.size(1))
        d_weight[rows].addmm_(part.T, x)
        if d_x is not None:
            d_x.addmm_(part, weight[rows])


def _definition(sender: Tensor, receiver: OptTensor, w: Weights, lists: DampedLists) -> Tensor:
    x, width = sender if receiver is None else receiver, w.read_out.size(0)
    source, target = torch.from_numpy(lists.edges).long()
    message, phases = project(sender, w.sender, width)
    rows = with_count(torch.cat([message, (phases + w.inner_bias).sin()], dim=1))[source]
    rows = rows if lists.weight is None else rows * torch.from_numpy(lists.weight)[:, None]
    sums = rows.new_zeros(x.size(0), rows.size(1)).index_add(0, target, rows)
    total, sines, degree = sums.split([width, WIDTH, 1], dim=1)
    return update(total, sines, degree, None, x, w, FREQUENCY, KNOTS)


def _lists(sender: Tensor, receiver: OptTensor, graph: Graph) -> DampedLists:
    size = sender.size(0), (sender if receiver is None else receiver).size(0)
    return damped_lists(graph, size, sender.dtype)


class _Eager(torch.autograd.Function):
    """Outside ``torch.compile``, where dispatching an operator would slow a small batch."""

    @staticmethod
    def forward(ctx: Any, graph: Graph, sender: Tensor, receiver: OptTensor, *w: Tensor) -> Tensor:
        ctx.lists = _lists(sender, receiver, graph)
        with without_autocast(sender):
            out, inner, outer = _forward(sender, receiver, Weights(*w), ctx.lists)
        ctx.save_for_backward(inner, outer, sender, receiver, *w)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[OptTensor, ...]:
        inner, outer, *inputs = ctx.saved_tensors
        needs, goes_on = ctx.needs_input_grad[1:], torch.is_grad_enabled()
        with without_autocast(inner):
            if not goes_on and not torch._C._functorch.is_legacy_batchedtensor(grad):
                (sender, receiver, *w), for_features = inputs, needs[0] or needs[1]
                grads = _backward(
                    grad, inner, outer, sender, receiver, Weights(*w), ctx.lists, for_features
                )
                return None, *(grads[i] if need else None for i, need in enumerate(needs))
            with torch.enable_grad():  # For a second derivative, or a batch of gradients.
                # Views, so that the gradient of one input leaves out its paths through the others.
                sender, receiver, *w = inputs = [x if x is None else x.view_as(x) for x in inputs]
                out = _definition(sender, receiver, Weights(*w), ctx.lists)
            wanted = [x for x, need in zip(inputs, needs, strict=True) if need]
            found = iter(torch.autograd.grad(out, wanted, grad, create_graph=goes_on))
        return None, *(next(found) if need else None for need in needs)


@torch.library.custom_op('pyg_csc::stable_conv', mutates_args=())
def _operator(
    sender: Tensor,
    receiver: OptTensor,
    weights: list[Tensor],
    edge_index: Tensor,
    edge_weight: OptTensor,
    owner: Tensor,
    is_reversed: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    lists = _lists(sender, receiver, Graph(edge_index, edge_weight, owner, is_reversed))
    with without_autocast(sender):
        return _forward(sender, receiver, Weights(*weights), lists)


@torch.library.custom_op('pyg_csc::stable_conv_backward', mutates_args=())
def _backward_operator(
    grad: Tensor,
    inner: Tensor,
    outer: Tensor,
    sender: Tensor,
    receiver: OptTensor,
    weights: list[Tensor],
    edge_index: Tensor,
    edge_weight: OptTensor,
    owner: Tensor,
    is_reversed: bool,
    for_features: bool,
) -> list[Tensor]:
    lists = _lists(sender, receiver, Graph(edge_index, edge_weight, owner, is_reversed))
    with without_autocast(sender):
        w = Weights(*weights)
        return _backward(grad, inner, outer, sender, receiver, w, lists, for_features)


@_operator.register_fake
def _shapes(sender: Tensor, receiver: OptTensor, weights: list[Tensor], *_: Any) -> Any:
    x, width = sender if receiver is None else receiver, Weights(*weights).read_out.size(0)
    shapes = (x.size(0), width), (sender.size(0), WIDTH), (x.size(0), WIDTH)
    return tuple(x.new_empty(shape) for shape in shapes)


@_backward_operator.register_fake
def _backward_shapes(grad: Tensor, inner: Tensor, outer: Tensor, *rest: Any) -> list[Tensor]:
    sender, receiver, weights, *_, for_features = rest
    shapes = [x.shape if for_features and x is not None else 0 for x in (sender, receiver)]
    return [grad.new_empty(shape) for shape in shapes + [each.shape for each in weights[:-1]]]


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    sender, receiver, weights, *graph, ctx.is_reversed = inputs
    ctx.save_for_backward(*output[1:], sender, receiver, *graph, *weights)


def _differentiate(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Any, ...]:
    inner, outer, sender, receiver, edge_index, edge_weight, owner, *weights = ctx.saved_tensors
    graph, needs = Graph(edge_index, edge_weight, owner, ctx.is_reversed), ctx.needs_input_grad
    d_sender, d_receiver, *d_weights = _backward_operator(
        grad, inner, outer, sender, receiver, weights, *graph, needs[0] or needs[1]
    )
    d_features = d_sender if needs[0] else None, d_receiver if needs[1] else None
    return *d_features, [*d_weights, None], None, None, None, None


_operator.register_autograd(_differentiate, setup_context=_save)
