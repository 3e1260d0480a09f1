"""The threads and the memory that a call may use."""

import contextlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import psutil
import torch

A = TypeVar('A')
B = TypeVar('B')

_CGROUP_LIMITS = ('/sys/fs/cgroup/memory.max', '/sys/fs/cgroup/memory/memory.limit_in_bytes')


def map_in_threads(
    function: Callable[[A], B], items: Iterable[A], worth_it: bool = True
) -> list[B]:
    """``map`` on as many threads as torch has. Ctrl-C waits only for the items under way."""
    if not worth_it or torch.get_num_threads() == 1:
        return list(map(function, items))
    pool = ThreadPoolExecutor(torch.get_num_threads())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def check_memory(needed: int, work: str, remedy: str) -> None:
    """Refuses work at once, rather than let it swap or be killed."""
    if needed > 1 << 26 and needed > (free := available_memory()):
        raise ValueError(
            f'{work} needs {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free: {remedy}'
        )


def available_memory() -> int:
    """The least of what the machine, a container and ``ulimit -v`` leave, in bytes."""
    process = psutil.Process()
    free = [psutil.virtual_memory().available]
    for name in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # No such file, or it says "max".
            free.append(int(Path(name).read_text()) - process.memory_info().rss)
    if hasattr(psutil, 'RLIMIT_AS') and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(limit - process.memory_info().vms)
    return max(min(free), 0)
