"""The layer, refinement and training on a GPU, each beside PyG's own. It needs no data."""

import argparse
import statistics
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch_geometric
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import MetaPath2Vec, SAGEConv
from torch_geometric.utils import to_torch_csr_tensor, to_undirected

import pyg_csc as csc
from benchmarks.harness import print_row, print_setting, timed
from benchmarks.layer_cost import step


def seconds(work: Callable[[], Any], device: torch.device, repeats: int) -> tuple[float, Any]:
    """The median time until the device has finished, and the result."""

    def finished() -> Any:
        result = work()
        torch.get_device_module(device).synchronize()
        return result

    times, results = zip(*(timed(finished) for _ in range(repeats)), strict=True)
    return statistics.median(times), results[-1]


def megabytes(work: Callable[[], Any], device: torch.device) -> str:
    if device.type != 'cuda':
        return ''
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    work()
    return f', {(torch.cuda.max_memory_allocated() - before) / 1e6:,.0f} MB'


def layer(device: torch.device, scale: float) -> None:
    names = 'SAGEConv', 'SAGEConv on CSR', 'StableConv', 'StableConv, a new graph each time'
    print_row(['Forward and backward, width 128', *names, 'To the faster SAGEConv'], header=True)
    for num_nodes, degree in ((3_000, 2), (100_000, 10), (1_000_000, 10)):
        size = max(int(num_nodes * scale), 10)
        x = torch.randn(size, 128, device=device, requires_grad=True)
        edge_index = torch.randint(size, (2, size * degree), device=device)
        peer, ours = (kind(128, 128).to(device) for kind in (SAGEConv, csc.nn.StableConv))
        adj_t = to_torch_csr_tensor(edge_index.flip(0), size=size)
        calls = (peer, x, edge_index), (peer, x, adj_t), (ours, x, edge_index)
        works = [partial(step, *call) for call in (*calls, (*calls[2], True))]
        times = [1000 * seconds(work, device, 21)[0] for work in works]
        cells = [f'{t:.2f} ms{megabytes(w, device)}' for t, w in zip(times, works, strict=True)]
        print_row([f'{size * degree:,} edges', *cells, f'{times[2] / min(times[:2]):.2f}x'])


def refinement(device: torch.device, scale: float) -> None:
    size = int(200_000 * scale)
    edge_index = to_undirected(torch.randint(size, (2, 5 * size), device=device))

    def stack(kind: type) -> Tensor:
        x = edge_index.new_zeros(size)
        for _ in range(3):
            x = kind()(x, edge_index)
        return x

    def refine(edges: Tensor) -> Tensor:
        return csc.wl.refine(edges, num_nodes=size, num_rounds=3).color

    print_row([f'Three rounds on {5 * size:,} edges', 'Time', 'Ratio', 'Same colours'], header=True)
    peer, expected = seconds(partial(stack, torch_geometric.nn.WLConv), device, 1)
    print_row(["PyG's WLConv", f'{peer:.3f} s', '', ''])
    for name, work in {
        'refine': partial(refine, edge_index),
        'refine on the CPU': partial(refine, edge_index.cpu()),
        'Our WLConv': partial(stack, csc.nn.WLConv),
    }.items():
        time, color = seconds(work, device, 7)
        is_same = torch.equal(color.cpu(), expected.cpu())
        print_row([name, f'{time:.3f} s', f'{peer / time:,.0f}x', is_same])


def communities(size: int) -> Data:
    """Twenty classes. Of a node's twenty edges, a third are drawn within its class."""
    y, (source, target) = torch.arange(size) % 20, torch.randint(size, (2, 10 * size))
    target = torch.where(torch.rand(10 * size) < 1 / 3, target - y[target] + y[source], target)
    return Data(edge_index=to_undirected(torch.stack([source, target])), y=y, num_nodes=size)


def walks(device: torch.device, scale: float) -> None:
    """PyG's Node2Vec needs pyg-lib. On one node type, its MetaPath2Vec is the same model."""
    data, kind = communities(20 * int(1000 * scale)), ('node', 'to', 'node')

    def theirs() -> Tensor:
        model = MetaPath2Vec({kind: data.edge_index}, 128, [kind], 40, 6, 10, 1, sparse=True)
        optimizer = torch.optim.SparseAdam(model.to(device).parameters(), 0.05)
        for positive, negative in model.loader(batch_size=128, shuffle=True):
            optimizer.zero_grad()
            model.loss(positive.to(device), negative.to(device)).backward()
            optimizer.step()
        return model('node').detach()

    def ours(where: Any) -> Tensor:
        model = csc.presets.node2vec(data, 128, walk_length=40, walks_per_node=10, window=5)
        return csc.fit(model.to(where), 1, seed=0).vectors

    print_row([f'An epoch of DeepWalk on {data.num_nodes:,} nodes', 'Time', 'Micro-F1'], True)
    for name, (work, repeats) in {
        "PyG's MetaPath2Vec": (theirs, 1),
        'node2vec': (partial(ours, device), 1),
        'node2vec on the CPU': (partial(ours, 'cpu'), 3),
    }.items():
        time, vectors = seconds(work, device, repeats)
        score = csc.metrics.node_classification(vectors.cpu(), data.y).micro
        print_row([name, f'{time:.2f} s', f'{score:.3f}'])


def main(arguments: list[str] | None = None) -> None:
    parts = {part.__name__: part for part in (layer, refinement, walks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        '--only',
        choices=parts,
        nargs='*',
        default=list(parts),
        help='none: only look for the device',
    )
    parser.add_argument('--device', type=torch.device, default='cuda')
    parser.add_argument('--scale', type=float, default=1, help='a factor on the sizes of graphs')
    options = parser.parse_args(arguments)
    if options.device.type == 'cuda':
        if not torch.cuda.is_available():
            sys.exit('torch finds no CUDA device, so nothing was run')
        print(torch.cuda.get_device_name(options.device))
    warnings.filterwarnings('ignore', 'Sparse ')
    print_setting('torch-geometric', threads=torch.get_num_threads())
    for name in options.only:
        torch.manual_seed(0)
        parts[name](options.device, options.scale)
        print()


if __name__ == '__main__':
    main()
