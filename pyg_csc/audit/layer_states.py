"""The state of the nodes after each round of message passing, found by following the tensors."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary
from torch_geometric.nn import MessagePassing

from pyg_csc._graph.encoder import is_float
from pyg_csc._graph.one_hot import as_rows


class State(NamedTuple):
    name: str
    parts: list[Tensor]  # Each has a row for each node.


class Flow(TorchFunctionMode):
    """Gives each tensor a depth: the most layers on any path from the input to it.

    The state at a depth is what its layers give, side by side if there are several, and what skip
    connections then make of that. A layer that holds others, as ``DirGNNConv`` does, is one layer.

    Args:
        num_nodes: Of the batch.
        named: If given, only these modules are read, and each call of one is a state.
    """

    def __init__(self, num_nodes: int, named: Mapping[Module, str] | None) -> None:
        super().__init__()
        self._num_nodes, self._named = num_nodes, named
        self._depths = WeakIdKeyDictionary()
        self._names: dict[int, list[str]] = defaultdict(list)
        self._parts: dict[int, list[Tensor]] = defaultdict(list)
        self._open, self._deepest = 0, 0  # The layers that are running, and their deepest input.
        self.called: set[Module] = set()

    def states(self) -> list[State]:
        depths = range(1, len(self._names) + 1)
        return [State(' + '.join(dict.fromkeys(self._names[k])), self._parts[k]) for k in depths]

    def enter(self, module: Module) -> None:
        self._open += self._named is None and _is_layer(module)

    def leave(self, module: Module, out: Any) -> None:
        if self._named is not None:
            if module in self._named and self._has_nodes(out):
                self.called.add(module)
                self._keep(len(self._names) + 1, out, self._named[module])
        elif _is_layer(module):
            if self._open == 1:
                if self._has_nodes(out):
                    self._depths[out] = self._deepest + 1
                    self._keep(self._deepest + 1, out, type(module).__name__)
                self._deepest = 0
            self._open -= 1

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        out, inputs = function(*args, **kwargs or {}), list(_tensors([args, kwargs]))
        depths = [self._depths.get(each, 0) for each in inputs]
        depth = max(depths, default=0)
        if self._open:
            self._deepest = max(self._deepest, depth)
        elif depth:
            written = args[0] if function is Tensor.__setitem__ else out
            has_skip = any(
                own < depth and self._has_nodes(each) and is_float(each)
                for own, each in zip(depths, inputs, strict=True)
            )
            for each in _tensors(written):
                self._depths[each] = depth
                if has_skip and self._has_nodes(each):
                    self._keep(depth, each)
        return out

    def _has_nodes(self, value: Any) -> bool:
        is_data = isinstance(value, Tensor) and not isinstance(value, Parameter)
        return is_data and value.shape[:1] == (self._num_nodes,) and value.layout == torch.strided

    def _keep(self, depth: int, rows: Tensor, *name: str) -> None:
        self._names[depth] += name
        self._parts[depth].append(as_rows(rows).clone())


def named_layers(model: Module | None, layers: Any) -> dict[Module, str] | None:
    """Takes modules, or their names in the model."""
    if layers is None:
        return None
    known = {} if model is None else dict(model.named_modules())
    names, result = {module: name for name, module in known.items()}, {}
    is_one = isinstance(layers, str) or not hasattr(layers, '__iter__')
    for layer in [layers] if is_one else layers:
        if isinstance(layer, Module):
            result[layer] = names.get(layer) or type(layer).__name__
        elif layer in known:
            result[known[layer]] = layer
        else:
            raise ValueError(
                f'layers names {layer!r}, which the encoder does not have: give the modules '
                'themselves, or their names in named_modules()'
            )
    return result


def _is_layer(module: Module) -> bool:
    return isinstance(module, MessagePassing) or any(
        kind.__module__.startswith('torch_geometric.nn.conv.') and kind.__name__.endswith('Conv')
        for kind in type(module).__mro__
    )


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _tensors(each)
