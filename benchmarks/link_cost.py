"""What ``wl.link_features`` costs, and the temporal sampler beside a naive one."""

import argparse
import bisect
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import k_hop_subgraph, to_scipy_sparse_matrix

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    print_row,
    print_setting,
    run_python,
    timed,
    verdict,
)
from benchmarks.link_prediction import load


def seal_labels(data: Data, link: list[int]) -> Tensor:
    """SEAL's subgraph of two hops without the link, and its double-radius labels."""
    nodes, edges, (u, v), _ = k_hop_subgraph(link, 2, data.edge_index, True, data.num_nodes)
    is_link = ((edges[0] == u) & (edges[1] == v)) | ((edges[0] == v) & (edges[1] == u))
    matrix, distances = to_scipy_sparse_matrix(edges[:, ~is_link], None, len(nodes)).tocsr(), []
    for end, other in ((int(u), int(v)), (int(v), int(u))):
        kept = np.delete(np.arange(len(nodes)), other)
        found = shortest_path(
            matrix[kept][:, kept], 'D', False, False, True, indices=end - (end > other)
        )
        distances.append(torch.from_numpy(np.insert(found, other, 0)))
    half, odd = sum(distances) // 2, sum(distances) % 2
    return (1 + torch.minimum(*distances) + half * (half + odd - 1)).nan_to_num(0, 0).long()


def some_links(data: Data, count: int) -> Tensor:
    """Edges and random pairs in turn."""
    edges = data.edge_index[:, torch.randint(data.num_edges, (count // 2,))]
    return torch.stack([edges, torch.randint(data.num_nodes, edges.shape)], dim=2).flatten(1)


def against_seal() -> None:
    print_row(['Graph', 'Ours (µs a link)', "SEAL's", 'Target'], header=True)
    for name in ('Cora', 'Power', 'PB', 'Photo'):
        data = load(name)
        links = some_links(data, 100_000)
        csc.wl.link_features(data.edge_index, links[:, :100])
        ours = timed(lambda: csc.wl.link_features(data.edge_index, links))[0] / 100_000  # noqa: B023
        sample = [link for link in links.T[:200].tolist() if link[0] != link[1]]
        theirs = timed(lambda: [seal_labels(data, link) for link in sample])[0] / len(sample)  # noqa: B023
        target = verdict(f'{theirs / ours:.0f}x, at least 100x', theirs / ours >= 100)
        print_row([name, f'{1e6 * ours:.1f}', f'{1e6 * theirs:,.0f}', target])


def power_law(num_edges: int) -> Data:
    """Chung and Lu's graph with the exponent 2.5, and ten edges a node."""
    size = num_edges // 10
    ends = (torch.rand(2, num_edges, dtype=torch.float64) ** 3 * size).long()
    ends = torch.randperm(size)[ends]
    return Data(edge_index=torch.cat([ends, ends.flip(0)], dim=1), num_nodes=size)


def large(num_links: int) -> None:
    """Each has its own process. Its memory is less that of one with a tiny graph."""
    print_row(
        ['Edges', 'Largest degree', 'Links', 'Hops', 'µs a link', 'GB', 'Bytes an edge'],
        header=True,
    )
    for num_edges, num_hops in ((10**4, 3), (10**6, 3), (10**7, 3), (10**7, 2)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, 'figures')
            memory = run_python('-m', __spec__.name, '--one', path, num_edges, num_links, num_hops)[
                1
            ]
            degree, seconds = map(float, path.read_text().split())
        if num_edges == 10**4:
            base = memory
            continue
        cells = f'{1e6 * seconds / num_links:,.0f}', f'{memory - base:.2f}'
        sizes = [f'{each:,.0f}' for each in (num_edges, degree, num_links, num_hops)]
        print_row([*sizes, *cells, f'{1e9 * (memory - base) / num_edges:.0f}'])


def _one(path: str, num_edges: int, num_links: int, num_hops: int) -> None:
    data = power_law(num_edges)
    links = some_links(data, num_links)
    seconds = timed(lambda: csc.wl.link_features(data.edge_index, links, num_hops=num_hops))[0]
    Path(path).write_text(f'{int(data.edge_index[0].bincount().max())} {seconds}')


def temporal(count: int = 2000) -> None:
    """The ten latest messages to each node within two hops of a message, before it."""
    path = data_path('collegemsg/CollegeMsg.txt.xz')
    data = csc.io.read_edge_list(path, directed=True, columns='source=0,target=1,time=2')
    chosen, (sources, targets) = torch.randperm(data.num_edges)[:count], data.edge_index.tolist()
    links, until, inbox = data.edge_index[:, chosen], data.edge_time[chosen] - 1, {}
    for edge, time in sorted(enumerate(data.edge_time.tolist()), key=lambda each: each[1]):
        inbox.setdefault(targets[edge], []).append((time, edge))

    def naive(node: int, time: float) -> set[int]:
        found, frontier, seen = set(), {node}, {node}
        for _ in range(2):
            rows = [inbox.get(own, []) for own in frontier]
            drawn = {e for row in rows for _, e in row[: bisect.bisect(row, (time, np.inf))][-10:]}
            frontier = {sources[edge] for edge in drawn} - seen
            found, seen = found | drawn, seen | frontier
        return found

    options = {'time_attr': 'edge_time', 'temporal_strategy': 'last', 'batch_size': count}
    loader = csc.loader.LinkNeighborLoader(data, [10, 10], links, edge_label_time=until, **options)
    ours, batch = timed(lambda: next(iter(loader)))
    asked = list(zip(links.T.tolist(), until.tolist(), strict=True))
    theirs, expected = timed(lambda: [naive(u, time) | naive(v, time) for (u, v), time in asked])
    owner = batch.batch[batch.edge_index[1]]
    is_same = [set(batch.e_id[owner == i].tolist()) for i in range(count)] == expected
    print(
        f'{count:,} links: {ours:.3f} s, and naively {theirs:.3f} s;',
        verdict('the same edges', is_same),
    )
    subprocess.run(
        [sys.executable, Path(__file__).parents[1] / 'examples/temporal_links.py', path], check=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ('seal', 'large', 'temporal')
    parser.add_argument('--parts', choices=parts, nargs='+', default=parts)
    parser.add_argument('--links', type=int, default=100_000, help='on the large graphs')
    parser.add_argument('--one', nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(THREADS)
    if options.one:
        return _one(options.one[0], *map(int, options.one[1:]))
    print_setting('torch-geometric', 'scipy')
    for name in options.parts:
        {'seal': against_seal, 'large': lambda: large(options.links), 'temporal': temporal}[name]()
        print()


if __name__ == '__main__':
    main()
