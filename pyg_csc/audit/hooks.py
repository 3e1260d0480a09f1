"""The conditions that an encoder is audited under, and what its layers give meanwhile."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.nn import Module
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from pyg_csc._graph.encoder import Encoder, is_float
from pyg_csc.audit.layer_states import Flow


class Watch:
    """What the modules did while :func:`watching`.

    Attributes:
        flow: If set, it is told of each module's call.
    """

    def __init__(self) -> None:
        self.flow: Flow | None = None
        self.dtypes: set[torch.dtype] = set()
        self.modes: dict[Module, bool] = {}

    def before(self, module: Module, *_: Any) -> None:
        if getattr(module, 'cached', False) is True:
            raise ValueError(f'{module} keeps the first graph that it sees: set cached=False')
        if module not in self.modes:
            self.modes = {each: each.training for each in module.modules()} | self.modes
            module.eval()
        if self.flow is not None:
            self.flow.enter(module)

    def after(self, module: Module, _: Any, out: Any) -> None:
        out = out[0] if isinstance(out, tuple) and out else out
        if is_float(out):
            self.dtypes.add(out.dtype)
        if self.flow is not None:
            self.flow.leave(module, out)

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
            eager_full_precision(),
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


@contextmanager
def eager_full_precision() -> Iterator[None]:
    """Without ``torch.compile``, and with all the digits of float32, as TF32 keeps only three."""
    with ExitStack() as stack:
        if 'torch._dynamo' in sys.modules:
            stack.enter_context(torch.compiler.set_stance('force_eager'))
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings('ignore', r'Using `torch.compile\(module\)`')
        for owner, key, exact in _precisions():
            stack.callback(setattr, owner, key, getattr(owner, key))
            setattr(owner, key, exact)
        yield


def _precisions() -> list[tuple[Any, str, Any]]:
    """The settings that are lowered, each with its exact value. torch 2.9 renamed them."""
    cuda, cudnn, mkldnn = torch.backends.cuda, torch.backends.cudnn, torch.backends.mkldnn
    if not hasattr(torch.backends, 'fp32_precision'):
        return [(_Matmul(), 'precision', 'highest'), (cudnn, 'allow_tf32', False)]
    kinds = ('matmul', 'conv', 'rnn')
    owners = [getattr(each, kind, None) for each in (cuda, cudnn, mkldnn) for kind in kinds]
    lowered = [each for each in owners if getattr(each, 'fp32_precision', '') in ('tf32', 'bf16')]
    return [(each, 'fp32_precision', 'ieee') for each in lowered]


class _Matmul:
    precision = property(
        lambda _: torch.get_float32_matmul_precision(),
        lambda _, value: torch.set_float32_matmul_precision(value),
    )
