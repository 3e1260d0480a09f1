"""The threads and the memory that a call may use."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil
import torch

from pyg_csc._utils.checks import MAX_DEPTH, MAX_WIDTH, check_int

A = TypeVar('A')
B = TypeVar('B')

_OWN_CGROUPS, _CGROUPS = Path('/proc/self/cgroup'), Path('/sys/fs/cgroup')


def map_in_threads(
    function: Callable[[A], B], items: Iterable[A], worth_it: bool = True
) -> list[B]:
    """``map`` on as many threads as torch has. After Ctrl-C, items under way end unseen."""
    if not worth_it or torch.get_num_threads() == 1:
        return list(map(function, items))
    with _pool(torch.get_num_threads()) as pool:
        return list(pool.map(function, items))


def run_in_threads(works: Sequence[Callable[[], B]]) -> list[B]:
    """For a few short calls. This thread takes the first: were it only to start the others, two
    of them would share a core until the system moves one.
    """
    if len(works) == 1:
        return [works[0]()]
    with _pool(len(works) - 1) as pool:
        others = list(map(pool.submit, works[1:]))
        return [works[0](), *(each.result() for each in others)]


def in_ranges(work: Callable[[int, int], B], size: int, worth_it: bool = True) -> list[B]:
    """Gives each thread an equal part of a range."""
    if not worth_it:
        return [work(0, size)]
    parts = torch.get_num_threads()
    bounds = itertools.pairwise(size * i // parts for i in range(parts + 1))
    return run_in_threads([partial(work, *own) for own in bounds])


def interruptibly(work: Callable[[], B], is_long: bool) -> B:
    """Runs a compiled call aside, so that Ctrl-C need not wait for it. It must change no input."""
    if not is_long:
        return work()
    with _pool(1) as pool:
        return pool.submit(work).result()


@contextlib.contextmanager
def _pool(size: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(size)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def check_tables(count: int, num_nodes: int, dim: int) -> None:
    check_memory(
        4 * count * num_nodes * dim,
        f'a model of {num_nodes:,} vectors of length {dim:,}',
        'use fewer dimensions or nodes',
    )


def check_network(
    num_layers: int, width: int, matrices: int, name: str = 'hidden_channels'
) -> None:
    """Checks the memory for layers that each hold this many square ``matrices``."""
    depth = check_int('num_layers', num_layers, 1, MAX_DEPTH)
    width = check_int(name, width, 1, MAX_WIDTH)
    check_memory(
        4 * matrices * depth * width**2,
        f'a network of {depth:,} layers of width {width:,}',
        'use fewer layers or dimensions',
    )


def check_nodes(count: int, place: object) -> None:
    """Before a reader makes a name, or a node of networkx, for as many as a file claims."""
    check_memory(500 * count, f'{place}: a graph of {count:,} nodes', 'check the file')


def check_memory(needed: int, work: str, remedy: str) -> None:
    """Refuses work at once, rather than let it swap or be killed."""
    if needed > 1 << 26 and needed > (free := available_memory()):
        raise ValueError(
            f'{work} needs {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free: {remedy}'
        )


def available_memory() -> int:
    """The least of what the machine, the process's cgroups and ``ulimit -v`` leave, in bytes."""
    process = psutil.Process()
    free = [psutil.virtual_memory().available]
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):  # No such file, or it says "max".
            free.append(int(path.read_text()) - process.memory_info().rss)
    if hasattr(psutil, 'RLIMIT_AS') and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(limit - process.memory_info().vms)
    return max(min(free), 0)


def _limit_files() -> Iterator[Path]:
    """Of the process's cgroup, in version 1 or 2, and those above it: Slurm limits a whole job."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, name = line.split(':', 2)
        for group in (own := Path(name.lstrip('/')), *own.parents):
            if not controllers:
                yield _CGROUPS / group / 'memory.max'
            elif 'memory' in controllers.split(','):
                yield _CGROUPS / 'memory' / group / 'memory.limit_in_bytes'
