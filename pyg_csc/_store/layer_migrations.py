"""The weights of 0.1.0's ``StableConv`` and ``StableAggregation``, as a point in today's.

That layer had fixed shares of 0.8, half a loop, terms linear in ln(1 + d), and one read-out whose
amplitudes depended on its sizes. Its ``read_out.weight`` has a column for each of the 32 sines.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

State = dict[str, Any]


class Migrating:
    """The first base of those two layers. It lets them read such a ``state_dict`` or pickle."""

    def _load_from_state_dict(self, state_dict: State, prefix: str, *args: Any) -> None:
        _upgrade(self, state_dict, prefix)
        super()._load_from_state_dict(state_dict, prefix, *args)  # type: ignore[misc]

    def __setstate__(self: Any, attributes: State) -> None:
        super().__setstate__(attributes)  # type: ignore[misc]
        if _is_former(self, self.state_dict(), ''):
            new = _rebuilt(self)
            for name, value in vars(new).items():  # Hooks, and what a subclass has, stay.
                if name in ('_modules', '_parameters', '_buffers'):
                    vars(self)[name].update(value)
                vars(self).setdefault(name, value)


def _rebuilt(former: Any) -> torch.nn.Module:
    kind: Any = next(kind for kind in type(former).__mro__ if Migrating in kind.__bases__)
    names = ['in_channels', 'out_channels', 'edge_dim', 'directed', 'flow']
    options = {
        name: getattr(former, name)
        for name in (names if hasattr(former, 'sides') else ['channels'])
    }
    read_out = next(iter(_sides(former, '').values())).read_out
    with torch.random.fork_rng(devices=[]):
        new = kind(**options, bias=read_out.size_bias is not None).to(read_out.weight)
    state = former.state_dict()
    if missing := new.load_state_dict(state, strict=False).missing_keys:
        raise ValueError(f'a pickled layer lacks {missing[0]}: load its state_dict into a new one')
    is_trained = {name: each.requires_grad for name, each in former.named_parameters()}
    for name, each in new.named_parameters():
        each.requires_grad = is_trained.get(name, read_out.weight.requires_grad)
    return new.train(former.training)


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
    weights = (state.get(f'{name}read_out.weight') for name in _sides(layer, prefix))
    return all(each is not None and each.shape[1:] == (32,) for each in weights)


def _upgrade(layer: Any, state: State, prefix: str) -> bool:
    if not _is_former(layer, state, prefix):
        return False
    if not hasattr(layer, 'sides'):
        _upgrade_read_out(layer.read_out, state, f'{prefix}read_out.', layer.channels, None)
        return True
    like = state[f'{prefix}sides.0.read_out.weight']
    mix = [(math.log(0.8 / (bound - 0.8)) + 1.6) / 10 for bound in (1.2, 1.8)]
    state[f'{prefix}mix'], state[f'{prefix}loop'] = like.new_tensor(mix), like.new_full([1], 0.5)
    keys, constant = [f'{prefix}{name}.bias' for name in ('lin_root', 'root_phases')], None
    if all(key in state for key in keys):
        bias, phase = (state.pop(key).double() for key in keys)
        constant = torch.cat([0.8 / len(layer.sides) * bias, phase])
    for name, side in _sides(layer, prefix).items():
        weight = state.get(f'{name}lin.weight')
        size = max(side.lin.in_channels, 1) if weight is None or is_lazy(weight) else weight.size(1)
        _upgrade_read_out(side.read_out, state, f'{name}read_out.', size, constant)
    return True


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
        'fade': weight.new_full([1], read_out.peak),
    }
    if f'{prefix}size_bias' in state:
        of_output, of_phase = (state.pop(f'{prefix}size_{name}') for name in ('bias', 'phase'))
        slope = torch.cat([0.25 * of_output.double(), max(ratio, 1 / 3) * of_phase.double()])
        bias = new['bias'] = slope[:, None].repeat(1, read_out.gains.size(1))
        bias[:, 0] = 0 if constant is None else constant
        if bias.shape == read_out.gains.shape:  # Or else torch names the sizes that differ.
            bias /= read_out.gains.to(bias)
    state.update({f'{prefix}{name}': value.to(like) for name, value in new.items()})
