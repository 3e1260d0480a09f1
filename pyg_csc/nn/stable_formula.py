"""``StableConv`` in plain torch, before and after its sums over the neighbours of one direction."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch_geometric.typing import OptTensor

from pyg_csc.nn.precision import wide_linear
from pyg_csc.nn.sines import damping, ramps, read_sines


class Weights(NamedTuple):
    """The docstring of ``StableConv`` has the symbols. Each gain is multiplied in."""

    sender: Tensor  # W over B.
    receiver: Tensor  # R over A.
    inner_bias: Tensor  # c.
    offsets: Tensor  # From the ramps of the degree to the output, over those to the phases.
    read_out: Tensor  # O.
    loop: Tensor  # λ.


def project(x: Tensor, weight: Tensor, out_channels: int) -> tuple[Tensor, Tensor]:
    """The linear terms, which autocast may lower, and the phases, which it may not."""
    return linear(x, weight[:out_channels]), wide_linear(x, weight[out_channels:], None)


def update(
    total: Tensor,
    sines: Tensor,
    degree: Tensor,
    message: OptTensor,
    receiver: OptTensor,
    weights: Weights,
    frequency: Tensor,
    knots: Tensor,
) -> Tensor:
    """The output, from the sums of the messages, of their sines and of the edges' weights.

    ``message`` is the receiver's own, if the caller has it.
    """
    out_channels, degree = weights.read_out.size(0), degree.abs()
    scale = damping(degree)
    sines, terms = sines * scale * frequency, ramps(degree, knots, 0.0 if receiver is None else 1.0)
    if receiver is None:
        out = read_sines(sines, terms, None, weights.offsets, weights.read_out)
        return torch.addcmul(out, total, scale)
    if message is None and receiver.size(-1) == weights.sender.size(1):
        message = linear(receiver, weights.sender[:out_channels])
    if message is not None:
        total = torch.addcmul(total, message, weights.loop)
    root, own = project(receiver, weights.receiver, out_channels)
    out = read_sines(sines, terms, own, weights.offsets, weights.read_out)
    return torch.addcmul(out + root, total, scale)
