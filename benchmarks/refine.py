"""1-WL beside PyG's WLConv, dejavu and networkx, on graphs of 24 nodes to 100 million edges."""

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import torch
import torch_geometric
from torch_geometric.utils import from_networkx, remove_self_loops, to_undirected

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    in_turns,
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
ORDERS = ('sorted', 'unsorted', 'shuffled')


def three_rounds(options: argparse.Namespace) -> None:
    n = 200_000
    pairs = torch.randint(n, (2, 1_000_000), generator=torch.Generator().manual_seed(0))
    both = torch.cat([pairs, pairs.flip(0)], dim=1)
    forms = to_undirected(pairs), both, both[:, torch.randperm(both.size(1))]
    for order in options.orders:
        against_wlconv(f'{order} edges', forms[ORDERS.index(order)], n)
    graph = nx.Graph(pairs.T.tolist())
    with warnings.catch_warnings(action='ignore'):
        seconds, _ = timed(lambda: nx.weisfeiler_lehman_subgraph_hashes(graph, iterations=3))
    print_row(['3 rounds: networkx', f'{seconds:.1f} s', '', ''])


def against_wlconv(form: str, edge_index: torch.Tensor, n: int) -> None:
    copies = [edge_index.clone() for _ in range(20)]  # So that each stack builds its own lists.

    def stack(layer: type) -> torch.Tensor:
        x, edges = torch.zeros(n, dtype=torch.long), copies.pop()
        for _ in range(3):
            x = layer()(x, edges)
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
        least = {'refine': 150, 'our WLConv': 100}.get(name)
        is_same = torch.equal(color, expected)
        target = verdict(f'{least}x', is_same and peer / seconds >= least) if least else ''
        result = f'{peer / seconds:.0f}x, same colours: {is_same}'
        print_row([f'3 rounds, {form}: {name}', f'{seconds:.3f} s', result, target])


def shapes() -> dict[str, torch.Tensor]:
    n, random = 1_000_000, torch.Generator().manual_seed(0)
    child, grid = torch.arange(1, n), torch.arange(250_000).view(500, 500)
    rows = [torch.stack([g[:-1].flatten(), g[1:].flatten()]) for g in (grid, grid.T)]
    edges = {
        'A random tree': torch.stack([(torch.rand(n - 1, generator=random) * child).long(), child]),
        'A grid': torch.cat(rows, dim=1),
        'A path': torch.stack([child - 1, child]),
        'A random graph': torch.randint(n // 5, (2, n), generator=random),
    }
    return {name: to_undirected(remove_self_loops(each)[0]) for name, each in edges.items()}


def stability(options: argparse.Namespace) -> None:
    for name, edge_index in shapes().items():
        ours, theirs, target, size = [], [], '', int(edge_index.max()) + 1
        with tempfile.NamedTemporaryFile() as file:
            np.concatenate([[size, edge_index.size(1)], *edge_index.numpy()]).tofile(file.name)
            for _ in range(7):
                seconds, coloring = timed(partial(csc.wl.refine, edge_index))
                ours.append(seconds)
                if options.dejavu:
                    theirs.append(subprocess.check_output([options.dejavu, file.name]).split())
        if theirs:
            lists, refining, count = np.median(np.array(theirs, float), axis=0)
            ratio, is_same = (lists + refining) / np.median(ours), count == coloring.num_colors
            peer = f'dejavu, {lists + refining:.3f} s, or {refining:.3f} s without its lists'
            target = verdict(f'{peer}; {ratio:.2f}x, at least 1.2x', is_same and ratio >= 1.2)
        result = f'{coloring.num_colors:,} colours in {coloring.num_rounds:,} rounds'
        result += f'; dejavu has {count:,.0f}' if theirs else ''
        print_row([f'{name} of {size:,} nodes', f'{np.median(ours):.3f} s', result, target])


def small(_: argparse.Namespace) -> None:
    """One call for each of 300 graphs of 24 nodes and 36 edges."""
    sources = [nx.gnm_random_graph(24, 36, seed) for seed in range(300)]
    plain = [from_networkx(graph) for graph in sources]
    labelled = [g.clone().update({'x': torch.eye(7)[torch.randint(7, (24,))]}) for g in plain]
    calls = {
        'fingerprint': csc.wl.fingerprint,
        'distinguishes, for each of two': lambda graph: csc.wl.distinguishes(graph, graph),
        'AddWLColors': csc.transforms.AddWLColors(),
        'AddWLColors, hashed': csc.transforms.AddWLColors(3, hashed=True),
        'ToWLQuotient': csc.transforms.ToWLQuotient(),
        'Roles': csc.models.Roles(),
    }

    def over(call: Callable[[Any], Any], graphs: list[Any]) -> Callable[[], Any]:
        return lambda: [call(graph) for graph in graphs]

    for name, call in calls.items():
        with warnings.catch_warnings(action='ignore'):
            peer = over(nx.weisfeiler_lehman_graph_hash, sources)
            found = in_turns(peer, over(call, plain), over(call, labelled))
        theirs, *ours = (seconds / 0.3 for seconds, _ in found)
        ours = [each / (2 if 'two' in name else 1) for each in ours]
        target = verdict(f'networkx, {theirs:.3f} ms', ours[0] < theirs) if name != 'Roles' else ''
        print_row([name, f'{ours[0]:.3f} ms', f'{ours[1]:.3f} ms with one-hot labels', target])


def large(_: argparse.Namespace) -> None:
    """In a process of its own, whose peak memory Linux reports."""
    seconds, ratio, colors = map(
        float, subprocess.check_output([sys.executable, '-c', LARGE]).split()
    )
    target = verdict(f'{ratio:.1f}x its edge_index on top, at most 3x', ratio <= 3)
    print_row(
        [
            '10 million nodes, 100 million edges',
            f'{seconds:.0f} s',
            f'{colors:,.0f} colours',
            target,
        ]
    )


def main() -> None:
    parts = {part.__name__: part for part in (three_rounds, stability, small, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--only', choices=parts, nargs='+', default=list(parts))
    parser.add_argument('--orders', choices=ORDERS, nargs='+', default=ORDERS)
    parser.add_argument(
        '--dejavu',
        metavar='PROGRAM',
        help='reads a file of int64 (nodes, edges, sources, targets), and prints the seconds '
        "to build its lists, those of dejavu's initialize_coloring and refine_coloring_first, and "
        'the cells',
    )
    options = parser.parse_args()
    torch.set_num_threads(THREADS)
    print_setting('torch-geometric', 'networkx')
    print_row(['Work', 'Time', 'Result', 'Target'], header=True)
    for name in options.only:
        parts[name](options)


if __name__ == '__main__':
    main()
