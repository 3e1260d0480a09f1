"""The part that ``StableConv`` and ``StableAggregation`` share: sums of sines, and their read-out.

The constants were chosen on validation data. The fast sines are faint: they lift the smallest
differences above float32's rounding.
"""

import math

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import pad
from torch_geometric.typing import OptTensor

from pyg_csc.nn.precision import Phases, wide_linear, widened

NUM_SLOW, NUM_FAST = 24, 8
WIDTH = NUM_SLOW + NUM_FAST
# A fast sine has this frequency twice, inside the sum and outside it: 100 to 2,000 in all.
_FAST = [10 ** (1 + (math.log10(2000) / 2 - 1) * i / (NUM_FAST - 1)) for i in range(NUM_FAST)]
FREQUENCY = torch.tensor([2.0] * NUM_SLOW + _FAST, dtype=torch.float32, device='cpu')
_FAST_SLOPE = 2.1  # Amplitude times frequency. More lets a deep model's first gradients explode.

# The terms in the degree are linear in ln(1 + d) between these degrees, which are common fan-outs.
_DEGREES = [0, 2, 5, 10, 15, 25, 50, 100, 250, math.inf]
KNOTS = torch.tensor(_DEGREES, dtype=torch.float32, device='cpu').log1p()
_GAINS = [0.1, 0.03, 0.03, 0.3, 1, 5, 5, 5, 5, 5]  # Of the constant term, and then of each slope.


def damping(count: Tensor) -> Tensor:
    """What a sum of ``count`` terms is multiplied by: about 1/√count at first, then 2/count."""
    return ((1 + count) * (1 + count / 4)).rsqrt()


def ramps(count: Tensor, knots: Tensor, constant: float) -> Tensor:
    """The constant, and then the part of ln(1 + count) that lies between each knot and the next.

    A ramp that no node reaches in training gets no gradient, and its weights stay at zero.
    """
    parts = (count.log1p() - knots[:-1]).relu().clamp(max=knots.diff())
    return pad(parts, [1, 0], value=constant)


def read_sines(
    sines: Tensor, terms: Tensor, own: OptTensor, offsets: Tensor, weight: Tensor
) -> Tensor:
    """The output for the phases ``sines`` from the sum, the ramps ``terms``, and a node's own."""
    offset, phase = wide_linear(terms, offsets, None).split([weight.size(0), weight.size(1)], -1)
    phase = sines + phase if own is None else sines + phase + own
    return offset + wide_linear(phase.sin(), weight, None)


def with_count(x: Tensor) -> Tensor:
    """A last column of ones, whose sum is the size of a multiset."""
    return pad(x, [0, 1], value=1.0)


class InnerPhases(Phases):
    """The phases of an element's sines. The fast ones are so by their first weights alone, since a
    constant factor would multiply their learning rate too.
    """

    def __init__(self, in_channels: int, bias: bool) -> None:
        super().__init__(in_channels, WIDTH, bias)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.in_channels > 0:
            self.weight.data[NUM_SLOW:] *= FREQUENCY[NUM_SLOW:, None].to(self.weight.device)
        if self.bias is not None:
            self.bias.data[:NUM_SLOW] = 0


class ReadOut(torch.nn.Module):
    """The weights that lead from a multiset's sum of sines, and its size, to the output.

    The sines have two read-outs. ``weight`` is learnt, and starts weak. ``start`` is random, fixed
    and strong, which makes an untrained layer as fine as 1-WL in float32. To a model that trains
    it is noise, so its gate ``fade`` starts on a narrow peak, which the first steps leave.
    """

    start: Tensor

    def __init__(self, out_channels: int, bias: bool, has_edge_features: bool = False) -> None:
        super().__init__()
        self.has_edge_features = has_edge_features  # Only the sines combine them with a node's.
        self.weight = Parameter(torch.empty(out_channels, NUM_SLOW))
        self.register_buffer('start', torch.empty(out_channels, WIDTH))
        self.fade, self.peak = Parameter(torch.empty(1)), 0.25  # Weight decay leads away from it.
        # From the ramps to the outputs, over those to the phases. Without it, zeros give zeros.
        self.bias = Parameter(torch.empty(out_channels + WIDTH, len(KNOTS))) if bias else None
        # Plain tensors, not buffers, which a cast would round and to_empty would wipe.
        self.frequency, self.knots = FREQUENCY, KNOTS
        self.gains = pad(KNOTS.new_tensor([_GAINS] * out_channels), [0, 0, 0, WIDTH], value=1.0)

    @torch.no_grad()
    def initialize(self, in_channels: int) -> None:
        """Draws the first weights, which depend on the size of the layer's input."""
        out_channels = len(self.weight)
        bound = 0.5 if self.has_edge_features else 0.08
        self.weight.uniform_(-bound, bound)
        slow = self.strength(in_channels) / NUM_SLOW**0.5
        fast = min(1, out_channels / in_channels) * _FAST_SLOPE / NUM_FAST**0.5
        amplitude = [slow] * NUM_SLOW + [fast / each**2 for each in _FAST]
        self.start.uniform_(-(3**0.5), 3**0.5).mul_(self.start.new_tensor(amplitude))
        self.fade.fill_(self.peak)
        if self.bias is not None:
            phases = self.bias.zero_()[out_channels:, 1:]
            turns = torch.empty_like(phases[:, :1]).uniform_(-3, 3)
            phases[NUM_SLOW:] = turns[NUM_SLOW:]
            if self.has_edge_features or in_channels < out_channels:
                phases[:NUM_SLOW, :2] = turns[:NUM_SLOW]  # Up to 5, which sampling leaves alone.

    def strength(self, in_channels: int) -> float:
        """A layer that narrows its input, as on bags of words, would memorise with strong sines."""
        return 0.12 + 0.88 * min(1.0, self.weight.size(0) / in_channels) ** 4

    def rate(self, in_channels: int) -> float:
        """What ``weight`` is multiplied by, and so its learning rate too."""
        return (0.7 if self.has_edge_features else 0.3) * self.strength(in_channels)

    def of_sines(self, in_channels: int) -> Tensor:
        """The matrix from the sines to the output."""
        # The gate is shut 3e-5 from its peak, which is tilted so that it has a gradient.
        step = widened(self.fade) - self.peak
        gate = torch.exp(16 * step - (65536 * step) ** 4)
        learnt = pad(widened(self.weight), [0, self.start.size(1) - self.weight.size(1)])
        start = gate * self.start.clone()  # DistributedDataParallel rewrites buffers.
        return torch.add(start, learnt, alpha=self.rate(in_channels))

    def of_ramps(self) -> Tensor:
        """The matrix from :func:`ramps` to the output and the phases."""
        gains, bias = self.gains.to(self.weight.device, non_blocking=True), self.bias
        if bias is None:
            return torch.zeros_like(gains, dtype=widened(self.fade).dtype)
        return gains * bias

    def constants(self) -> tuple[Tensor, Tensor]:
        """``FREQUENCY`` and ``KNOTS``, for a script and on the device of the weights."""
        device = self.weight.device
        return self.frequency.to(device, non_blocking=True), self.knots.to(
            device, non_blocking=True
        )
