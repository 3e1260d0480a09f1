"""What every benchmark needs: the data, a clock, and a table with the targets beside it."""

import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar('T')

THREADS = 2

# A child inherits its parent's peak memory, so a small process stands between.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def data_folder() -> Path:
    return Path(os.environ.get('PYG_CSC_DATA', Path(__file__).parents[2] / 'shared/data'))


def data_path(name: str) -> Path:
    path = data_folder() / name
    if not path.exists():
        sys.exit(f'{path} is missing: set PYG_CSC_DATA (see docs/benchmarks.md)')
    return path


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def median_time(work: Callable[[], T], repeats: int = 9) -> tuple[float, T]:
    """The median leaves out a first call that compiles."""
    seconds = [timed(work)[0] for _ in range(repeats - 1)]
    last, result = timed(work)
    return statistics.median([*seconds, last]), result


def in_turns(peer: Callable[[], Any], *ours: Callable[[], Any]) -> list[tuple[float, Any]]:
    """The median time and the result of each. They take turns, as a machine's speed drifts."""
    works = (peer, *ours)
    seconds: list[list[float]] = [[] for _ in works]
    results = [None] * len(works)
    for _ in range(5):
        for i, work in enumerate(works):
            for _ in range(3 if i else 1):
                elapsed, results[i] = timed(work)
                seconds[i].append(elapsed)
    return list(zip(map(statistics.median, seconds), results, strict=True))


def in_processes(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """``map`` in a process for each core, each with one thread."""
    with ProcessPoolExecutor(THREADS, get_context('spawn'), _one_thread) as pool:
        return list(pool.map(work, items))


def _one_thread() -> None:
    import threadpoolctl
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Weight decay leaves many, and they are slow.
    threadpoolctl.threadpool_limits(1)


def run_command(*arguments: Any) -> tuple[float, float]:
    return run_python('-m', 'pyg_csc', *arguments)


def run_python(*arguments: Any) -> tuple[float, float]:
    """Returns the seconds and the peak memory in GB of a new process."""
    command = [sys.executable, '-c', _PEAK, sys.executable, *map(str, arguments)]
    seconds, output = timed(lambda: subprocess.check_output(command, text=True))
    return seconds, int(output.split()[-1]) * (1 if sys.platform == 'darwin' else 1024) / 1e9


def processor() -> str:
    info = Path('/proc/cpuinfo')
    found = re.search(r'model name\s*: (.*)', info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


def print_setting(*packages: str, threads: int = THREADS) -> None:
    versions = ', '.join(f'{name} {version(name)}' for name in ('torch', 'numba', *packages))
    print(f'{processor()}, threads: {threads}; {versions}\n')


def print_row(cells: Sequence[object], header: bool = False) -> None:
    print('| ' + ' | '.join(map(str, cells)) + ' |', flush=True)
    if header:
        print('|' + '---|' * len(cells))


def mean_and_spread(values: Iterable[float], digits: int = 1) -> str:
    numbers = list(map(float, values))
    return f'{statistics.mean(numbers):.{digits}f} ± {statistics.pstdev(numbers):.{digits}f}'


def mean_and_error(values: Iterable[float], digits: int = 1) -> str:
    """The mean and its standard error."""
    numbers = list(map(float, values))
    error = statistics.stdev(numbers) / len(numbers) ** 0.5
    return f'{statistics.mean(numbers):.{digits}f} ± {error:.{digits}f}'


def verdict(target: str, is_met: bool) -> str:
    return f'{target}: {"met" if is_met else "MISSED"}'
