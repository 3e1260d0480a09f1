"""One way to call any encoder, and to watch the modules that it runs."""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch_geometric.data import Batch
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import scatter


class Encoder:
    """A function of a ``Batch``, or a model that takes ``x`` and ``edge_index`` as PyG's do."""

    def __init__(self, function: Any, edge_attr: str | None = 'edge_attr') -> None:
        if not callable(function) or isinstance(function, type):
            raise TypeError(f'encoder must be a model or a function of a Batch, got {function!r}')
        self.function, self._edge_attr = function, edge_attr
        owner = getattr(function, '__self__', function)
        self.module = owner if isinstance(owner, Module) else None
        self.name = getattr(function, '__name__', type(function).__name__)
        self._parameters = _parameters(function)
        self._is_stock = list(self._parameters)[1:2] in (['edge_index'], ['adj_t'])

    def __call__(self, batch: Batch) -> Any:
        weights = () if self.module is None else self.module.parameters()
        weight = next((each for each in weights if each.is_floating_point()), None)
        if weight is not None:
            batch = batch.to(weight.device).apply(
                lambda value: value.to(weight.dtype) if _is_float(value) else value
            )
        if not self._is_stock:
            return self.function(batch)
        x = self._features(batch.x, torch.get_default_dtype() if weight is None else weight.dtype)
        # It gets what it cannot do without; and if it can take them, the test's edge labels.
        options = {
            key: batch[key]
            for key, each in list(self._parameters.items())[2:]
            if key in batch and (each or key == 'batch')
        }
        key = self._edge_attr if self._edge_attr in self._parameters else 'edge_attr'
        if key in self._parameters and self._edge_attr in batch:
            labels, sizes = batch[self._edge_attr], self._edge_dims()
            if key == 'edge_attr' and any(sizes) and not self._has_table():
                options[key] = _as_rows(labels, next(filter(None, sizes))).to(x.dtype)
            elif key != 'edge_attr' or not sizes or any(sizes) or self._parameters[key]:
                options[key] = labels
        return self.function(x, batch.adj_t if 'adj_t' in batch else batch.edge_index, **options)

    def rows(self, out: Any, batch: Batch, level: str, dtype: torch.dtype | None = None) -> Tensor:
        """An output as a matrix. Where a model gave nodes, their sum is their graph's row."""
        if not isinstance(out, Tensor) or out.dim() == 0 or out.is_complex():
            found = f'shape {list(out.shape)}' if isinstance(out, Tensor) else type(out).__name__
            raise TypeError(
                f'the encoder must return a real tensor with a row a {level}, got {found}'
            )
        out = out.to_dense().unsqueeze(-1).flatten(1).to(dtype or out.dtype)
        wanted = batch.num_graphs if level == 'graph' else batch.num_nodes
        if level == 'graph' and self._is_stock and len(out) == batch.num_nodes != wanted:
            return scatter(out, batch.batch.to(out.device), dim_size=wanted)
        if len(out) != wanted or out.size(1) == 0:
            remedy = 'pool the nodes' if level == 'graph' else 'leave out the pooling'
            raise ValueError(
                f'the encoder must return a row for each of {wanted} {level}s, got shape '
                f'{list(out.shape)}: {remedy}, or choose the other level='
            )
        return out

    def _features(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        """Constant features are repeated to the model's width, and integer labels made one-hot."""
        width = getattr(self.module, 'in_channels', None)
        if not isinstance(x, Tensor):
            raise TypeError(f'x must be a tensor, for a model to take it, got {type(x).__name__}')
        if not x.is_floating_point() and (width is None or self._has_table()):
            return x  # For an embedding table.
        x = _as_rows(x, width)
        if not isinstance(width, int) or width in (-1, x.size(1)):
            return x.to(dtype)
        if x.size(1) == 1 and x.is_floating_point() and (x == 1).all():
            return x.to(dtype).repeat(1, width)
        raise ValueError(f'the model has in_channels={width}, but x has shape {list(x.shape)}')

    def _edge_dims(self) -> list[Any]:
        """Some models list ``edge_attr``, but read it only if built with an ``edge_dim``."""
        layers = () if self.module is None else self.module.modules()
        return [layer.edge_dim for layer in layers if hasattr(layer, 'edge_dim')]

    def _has_table(self) -> bool:
        layers = () if self.module is None else self.module.modules()
        return any(isinstance(layer, torch.nn.Embedding) for layer in layers)


class Watch:
    """What the modules did while :func:`watching`.

    Attributes:
        layers: The name and the output of each message-passing layer since it was last cleared.
    """

    def __init__(self) -> None:
        self.layers: list[tuple[str, Any]] = []
        self.dtypes: set[torch.dtype] = set()
        self.modes: dict[Module, bool] = {}

    def before(self, module: Module, *_: Any) -> None:
        if getattr(module, 'cached', False) is True:
            raise ValueError(f'{module} keeps the first graph that it sees: set cached=False')
        if module not in self.modes:
            self.modes = {each: each.training for each in module.modules()} | self.modes
            module.eval()

    def after(self, module: Module, _: Any, out: Any) -> None:
        out = out[0] if isinstance(out, tuple) and out else out
        if _is_float(out):
            self.dtypes.add(out.dtype)
        if isinstance(module, MessagePassing):
            self.layers.append((type(module).__name__, out))

    def epsilon(self, dtype: torch.dtype) -> float:
        """The coarsest rounding behind an output. A float64 may be a float32 that was cast."""
        if not dtype.is_floating_point:
            return torch.finfo(torch.float64).eps
        return max(torch.finfo(each).eps for each in (dtype, *(self.dtypes or [torch.float32])))


@contextmanager
def watching(encoder: Encoder) -> Iterator[Watch]:
    """Runs every module in eval mode, even one inside a lambda, and then puts its mode back."""
    watch, thread = Watch(), threading.get_ident()

    def here(hook: Callable[..., None]) -> Callable[..., None]:
        return lambda *arguments: hook(*arguments) if threading.get_ident() == thread else None

    try:
        with (
            register_module_forward_pre_hook(here(watch.before)),
            register_module_forward_hook(here(watch.after)),
            torch.no_grad(),
        ):
            if encoder.module is not None:
                watch.before(encoder.module)
            yield watch
    finally:
        for module, was_training in watch.modes.items():
            module.training = was_training


def _parameters(function: Any) -> dict[str, bool]:
    """The name of each, and whether it is required."""
    function = getattr(function, '_orig_mod', function)  # Under torch.compile.
    if hasattr(getattr(function, 'signature', None), 'param_dict'):  # PyG's Sequential.
        return dict.fromkeys(function.signature.param_dict, True)
    try:
        found = inspect.signature(getattr(function, 'forward', function)).parameters
    except ValueError:  # A built-in.
        return {}
    return {name: each.default is each.empty for name, each in found.items()}


def _as_rows(labels: Tensor, width: Any) -> Tensor:
    """A matrix. One column of integers is made one-hot, if they fit the width that is wanted."""
    rows = labels.unsqueeze(-1).flatten(1)
    is_column = rows.size(1) == 1 and not rows.is_floating_point()
    if is_column and isinstance(width, int) and width > 1 and ((rows >= 0) & (rows < width)).all():
        return torch.nn.functional.one_hot(rows[:, 0].long(), width)
    return rows


def _is_float(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()
