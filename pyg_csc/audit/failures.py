"""An error in a user's model or transform, with the graph that caused it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules.module import register_module_forward_pre_hook
from torch_geometric.data import Data


@contextmanager
def report_failing_graph(
    what: str, run: Callable[[Data], Any], graphs: Iterable[tuple[str, Data]]
) -> Iterator[None]:
    """If the block fails on a batch of these named graphs, ``run`` tries each of them alone."""
    try:
        yield
    except (MemoryError, torch.cuda.OutOfMemoryError):
        raise
    except Exception as error:
        named = dict(graphs)
        cause, remark = error, ''
        place = f'a relabelled or batched copy of {_listed(list(named))}'
        for name, graph in named.items():
            own, widths = _attempt(run, graph)
            if own is not None and type(own) is type(error):
                cause, remark = own, widths
                place = f'{name} (num_nodes={graph.num_nodes}, num_edges={graph.num_edges})'
                break
        kind = TypeError if isinstance(cause, TypeError) else ValueError
        told = kind(f'{what} fails on {place}: {type(cause).__name__}: {cause}{remark}')
        raise told.with_traceback(cause.__traceback__) from cause


def _attempt(run: Callable[[Data], Any], graph: Data) -> tuple[Exception | None, str]:
    """Any error, and a remark if the last layer that was called got an input of the wrong width."""
    last = ['']

    def compare_widths(module: Module, inputs: tuple[Any, ...]) -> None:
        wanted = getattr(module, 'in_features', getattr(module, 'in_channels', None))
        last[0] = ''
        x = inputs[0] if inputs and isinstance(inputs[0], Tensor) else torch.empty(0)
        if isinstance(wanted, int) and x.dim() == 2 and 0 < wanted != x.size(1):
            last[0] = (
                f'. A {type(module).__name__} takes {wanted} features and gets '
                f"{x.size(1)}. Build the model for the graphs' num_features, or 1 without any"
            )

    try:
        with register_module_forward_pre_hook(compare_widths):
            run(graph)
    except Exception as error:
        return error, last[0]
    return None, ''


def _listed(names: list[str]) -> str:
    return ', '.join(names[:3]) + (f' or {len(names) - 3} more' if len(names) > 3 else '')
