"""The time and memory of an exact G-GAL step on 100,000 nodes, as the edges double. Linux only."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks.harness import THREADS, mean_and_spread, print_row, print_setting, timed, verdict

NODES = 100_000


def memory(field: str) -> float:
    return 1024e-6 * int(re.search(rf'{field}:\s*(\d+)', Path('/proc/self/status').read_text())[1])


def measure(num_edges: int) -> tuple[list[float], float]:
    """The seconds of some steps, and the MB that they add at their peak."""
    torch.set_num_threads(THREADS)
    data = Data(edge_index=torch.randint(NODES, (2, num_edges)), num_nodes=NODES)
    kind, before = csc.models.GGAL, memory('VmRSS')
    model = kind(data, embedding_dim=16)
    return [timed(lambda: model().backward())[0] for _ in range(6)][1:], memory('VmHWM') - before


def main() -> None:
    print_setting('torch-geometric')
    print_row(['Edges', 'Seconds a step', 'Peak memory', 'Target'], header=True)
    costs = []
    for num_edges in (10**6, 2 * 10**6, 4 * 10**6, 8 * 10**6):
        with ProcessPoolExecutor(1, get_context('spawn')) as pool:
            seconds, peak = pool.submit(measure, num_edges).result()
        costs.append(torch.tensor([sum(seconds), peak]))
        time, space = (costs[-1] / costs[0]).tolist()
        target = verdict(
            f'8x the edges cost {time:.1f}x the time and {space:.1f}x the memory',
            max(time, space) <= 8,
        )
        print_row(
            [
                f'{num_edges:,}',
                mean_and_spread(seconds, 2),
                f'{peak:.0f} MB',
                target if len(costs) == 4 else '',
            ]
        )


if __name__ == '__main__':
    main()
