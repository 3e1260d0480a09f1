"""What a run's result depends on besides its arguments. Each is set for a while, and put back."""

import contextlib
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from threadpoolctl import threadpool_limits


@contextlib.contextmanager
def on_threads(count: int) -> Iterator[None]:
    """On one thread, denormal numbers count as 0: weight decay leaves many, and they are slow."""
    before, was_flushing = torch.get_num_threads(), bool(torch.tensor(1e-40).float() * 1 == 0)
    try:
        with threadpool_limits(count, 'blas'):
            torch.set_num_threads(count)
            torch.set_flush_denormal(count == 1 or was_flushing)  # New threads would keep it.
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(before)


@contextlib.contextmanager
def seeded_global(module: Any, get_state: str, set_state: str, seed: int) -> Iterator[None]:
    state = getattr(module, get_state)()
    module.seed(seed % 2**32)
    try:
        yield
    finally:
        getattr(module, set_state)(state)


@contextlib.contextmanager
def deterministic() -> Iterator[None]:
    """Threads then add up in one order. An operator that cannot shows in the result."""
    mode = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode('warn')
    try:
        with warnings.catch_warnings(action='ignore'):
            yield
    finally:
        torch.set_deterministic_debug_mode(mode)


@contextlib.contextmanager
def forgetting_generated_code() -> Iterator[None]:
    """PyG's ``Sequential`` draws a name for its code, so that a second one, built from the same
    seed, would run the code of the first.
    """
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in set(sys.modules) - before:
            if re.search('_[0-9a-f]{6}$', name):
                del sys.modules[name]
