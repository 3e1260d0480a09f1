"""The weights of 0.1.0's ``StableConv`` and ``StableAggregation``, as a point in today's.

That layer had fixed shares of 0.8, half a loop, terms linear in ln(1 + d), and one read-out whose
amplitudes depended on its sizes. Its weights have a ``read_out.weight`` without a ``start``.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

State = dict[str, Any]

_ARGUMENTS = ('channels', 'in_channels', 'out_channels', 'edge_dim', 'directed', 'flow')


class Migrating:
    """The first base of those two layers. It lets them read such a ``state_dict`` or pickle."""

    def _load_from_state_dict(self, state_dict: State, prefix: str, *args: Any) -> None:
        _upgrade(self, state_dict, prefix)
        super()._load_from_state_dict(state_dict, prefix, *args)  # type: ignore[misc]

    def __setstate__(self: Any, attributes: State) -> None:
        super().__setstate__(attributes)  # type: ignore[misc]
        if _is_former(self, state := self.state_dict(keep_vars=True), ''):
            kept = {name: attributes[name] for name in _ARGUMENTS if name in attributes}
            kind: Any = next(kind for kind in type(self).__mro__ if Migrating in kind.__bases__)
            with torch.random.fork_rng(devices=[]):
                kind.__init__(self, **kept, bias=any('size_bias' in key for key in state))
            first = next(each for each in state.values() if not is_lazy(each))
            self.to(first).requires_grad_(first.requires_grad).train(attributes['training'])
            for name in ('_modules', '_parameters', '_buffers'):  # A subclass may have more.
                vars(self)[name] = attributes[name] | vars(self)[name]
            self.load_state_dict(state)


def upgrade_weights(model: torch.nn.Module, weights: State, optimizer: State) -> None:
    """Upgrades a file's tensors in place. Adam starts anew on a layer whose weights change."""
    for name, module in model.named_modules():
        prefix = f'{name}.' if name else ''
        if isinstance(module, Migrating) and _upgrade(module, weights, prefix):
            for key in [key for key in optimizer if key.startswith(prefix)]:
                del optimizer[key]


def _sides(layer: Any, prefix: str) -> dict[str, Any]:
    """What holds a ``read_out``, by the start of its keys."""
    if not hasattr(layer, 'sides'):
        return {prefix: layer}
    return {f'{prefix}sides.{i}.': side for i, side in enumerate(layer.sides)}


def _is_former(layer: Any, state: State, prefix: str) -> bool:
    keys = (f'{name}read_out.' for name in _sides(layer, prefix))
    return all(f'{key}weight' in state and f'{key}start' not in state for key in keys)


def _upgrade(layer: Any, state: State, prefix: str) -> bool:
    if not _is_former(layer, state, prefix):
        return False
    if not hasattr(layer, 'sides'):
        _upgrade_read_out(layer.read_out, state, f'{prefix}read_out.', layer.channels, None)
        return True
    like, part = state[f'{prefix}sides.0.read_out.weight'], 0.8 / len(layer.sides)
    state[f'{prefix}mix'], state[f'{prefix}loop'] = like.new_zeros(2), like.new_full([1], 0.5)
    root, share = map(float, layer._gains(torch.zeros(2, dtype=torch.float64, device='cpu')))
    _scale(state, f'{prefix}lin_root.weight', part / root)
    bias, phase = (state.pop(f'{prefix}{name}.bias', None) for name in ('lin_root', 'root_phases'))
    constant = None if bias is None else torch.cat([part * bias.double(), phase.double()])
    for name, side in _sides(layer, prefix).items():
        weight = state.get(f'{name}lin.weight')
        in_channels = 1 if weight is None or is_lazy(weight) else weight.size(1)
        _upgrade_read_out(side.read_out, state, f'{name}read_out.', in_channels, constant)
        for lin in ('lin', 'lin_edge'):
            _scale(state, f'{name}{lin}.weight', 0.8 / share)
    return True


def _scale(state: State, key: str, factor: float) -> None:
    if key in state and not is_lazy(state[key]):
        state[key] = state[key].detach() * factor


@torch.no_grad()
def _upgrade_read_out(
    read_out: Any, state: State, prefix: str, in_channels: int, constant: Tensor | None
) -> None:
    like = state[f'{prefix}weight']
    weight, ratio = like.double(), min(1.0, len(like) / in_channels)
    is_slow = torch.arange(32, device='cpu') < 24
    slow = is_slow / 24**0.5 / 0.3 * max(ratio**4, 0.12)
    fast = ~is_slow * 1.5 / read_out.frequency**2 / 8**0.5 / 0.3 * ratio
    new = {
        'weight': (weight * slow.to(weight))[:, :24] / read_out.rate(in_channels),
        'start': weight * fast.to(weight),
        'fade': weight.new_full([1], 0.25),  # Where the gate of start is 1.
    }
    if f'{prefix}size_bias' in state:
        of_output, of_phase = (state.pop(f'{prefix}size_{name}') for name in ('bias', 'phase'))
        slope = torch.cat([0.25 * of_output.double(), max(ratio, 1 / 3) * of_phase.double()])
        bias = new['bias'] = slope[:, None].repeat(1, read_out.gains.size(1))
        bias[:, 0] = 0 if constant is None else constant
        if bias.shape == read_out.gains.shape:  # Or else torch names the sizes that differ.
            bias /= read_out.gains.to(bias)
    state.update({f'{prefix}{name}': value.to(like) for name, value in new.items()})
