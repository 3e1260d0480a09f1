"""1-WL against PyG's WLConv and networkx; then on long paths and on 100 million arcs."""

import argparse
import subprocess
import sys
import warnings
from functools import partial

import networkx as nx
import torch
import torch_geometric

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    in_turns,
    median_time,
    print_row,
    print_setting,
    timed,
    verdict,
)

LARGE = f"""
import re, time, torch, pyg_csc as csc
from pathlib import Path
def memory(field):
    return 1024 * int(re.search(field + r':\\s*(\\d+)', Path('/proc/self/status').read_text())[1])
torch.set_num_threads({THREADS})
edge_index = torch.randint(10**7, (2, 10**8), generator=torch.Generator().manual_seed(0))
csc.wl.refine(edge_index[:, :9] % 9)
before, start = memory('VmRSS'), time.perf_counter()
coloring = csc.wl.refine(edge_index, num_nodes=10**7)
seconds = time.perf_counter() - start
print(seconds, (memory('VmHWM') - before) / edge_index.nbytes, coloring.num_colors)
"""


def three_rounds() -> None:
    n = 200_000
    pairs = torch.randint(n, (2, 1_000_000), generator=torch.Generator().manual_seed(0))
    against_wlconv('sorted arcs', torch_geometric.utils.to_undirected(pairs), n)
    against_wlconv('unsorted arcs', torch.cat([pairs, pairs.flip(0)], dim=1), n)
    graph = nx.Graph(pairs.T.tolist())
    with warnings.catch_warnings(action='ignore'):
        seconds, _ = timed(lambda: nx.weisfeiler_lehman_subgraph_hashes(graph, iterations=3))
    print_row(['3 rounds: networkx', f'{seconds:.1f} s', '', ''])


def against_wlconv(form: str, edge_index: torch.Tensor, n: int) -> None:
    def stack(layer: type) -> torch.Tensor:
        x = torch.zeros(n, dtype=torch.long)
        for _ in range(3):
            x = layer()(x, edge_index)
        return x

    refine = partial(csc.wl.refine, edge_index, num_nodes=n, num_rounds=3)
    (peer, expected), *ours = in_turns(
        partial(stack, torch_geometric.nn.WLConv),
        lambda: refine().color,
        partial(stack, csc.nn.WLConv),
    )
    ours.append(timed(lambda: refine(backend='torch').color))
    print_row(
        [f"3 rounds, {form}: PyG's WLConv", f'{peer:.1f} s', f'{expected.max() + 1} colours', '']
    )
    for name, (seconds, color) in zip(
        ('refine', 'our WLConv', 'refine in torch'), ours, strict=True
    ):
        is_same = torch.equal(color, expected)
        target = verdict('100x', is_same and peer / seconds >= 100) if name == 'refine' else ''
        result = f'{peer / seconds:.0f}x, same colours: {is_same}'
        print_row([f'3 rounds, {form}: {name}', f'{seconds:.3f} s', result, target])


def paths() -> None:
    seconds = []
    for n in (100_000, 1_000_000):
        pairs = torch.stack([torch.arange(n - 1), torch.arange(1, n)])
        elapsed, coloring = median_time(
            partial(csc.wl.refine, torch.cat([pairs, pairs.flip(0)], dim=1))
        )
        seconds.append(elapsed)
        ratio = seconds[-1] / seconds[0]
        target = (
            verdict(f'{ratio:.1f}x the shorter, at most 15x', ratio <= 15) if n > 100_000 else ''
        )
        print_row(
            [
                f'A path of {n:,} nodes',
                f'{elapsed:.3f} s',
                f'{coloring.num_rounds:,} rounds',
                target,
            ]
        )


def large() -> None:
    """In a process of its own, whose peak memory Linux reports."""
    seconds, ratio, colors = map(
        float, subprocess.check_output([sys.executable, '-c', LARGE]).split()
    )
    target = verdict(f'{ratio:.1f}x its edge_index on top, at most 3x', ratio <= 3)
    print_row(
        ['10 million nodes, 100 million arcs', f'{seconds:.0f} s', f'{colors:,.0f} colours', target]
    )


def main() -> None:
    parts = {part.__name__: part for part in (three_rounds, paths, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--only', choices=parts, nargs='+', default=list(parts))
    options = parser.parse_args()
    torch.set_num_threads(THREADS)
    print_setting('torch-geometric', 'networkx')
    print_row(['Work', 'Time', 'Result', 'Target'], header=True)
    for name in options.only:
        parts[name]()


if __name__ == '__main__':
    main()
