"""The time and the peak memory of StableConv's forward and backward pass, beside SAGEConv's."""

import statistics
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.profiler import profile
from torch_geometric.data import Batch
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import to_torch_csr_tensor

import pyg_csc as csc
from benchmarks.drop_in_nodes import FastSAGE
from benchmarks.harness import THREADS, print_row, print_setting, timed, verdict
from benchmarks.public_sets import planetoid, zinc


def step(layer: torch.nn.Module, x: Tensor, graph: Tensor, is_new: bool = False) -> None:
    layer(x, graph.clone() if is_new else graph).relu().sum().backward()
    layer.zero_grad()
    x.grad = None


def peak_memory(work: Callable[[], None]) -> float:
    """The most megabytes that torch holds at once beyond the inputs, and the most that NumPy does.

    The two peaks need not coincide, so for a layer that uses NumPy this is an upper bound.
    """
    with profile(profile_memory=True) as record:
        tracemalloc.start()
        work()
        in_numpy = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    events = [each for each in record.profiler.kineto_results.events() if each.name() == '[memory]']
    changes = [each.nbytes() for each in sorted(events, key=lambda each: each.start_ns())]
    return (torch.tensor(changes).cumsum(0).max().item() + in_numpy) / 1e6


def milliseconds(works: list[Callable[[], None]], rounds: int) -> list[float]:
    """Medians. They take turns, and each timed call follows one of its own kind."""
    times = [[(work(), timed(work))[1][0] for work in works] for _ in range(rounds)]
    return [1000 * statistics.median(each) for each in zip(*times, strict=True)]


def main() -> None:
    warnings.filterwarnings('ignore', 'Sparse ')
    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    print_setting('torch-geometric')
    cora, molecules = planetoid('Cora'), Batch.from_data_list(zinc()[1][:128])

    def random(num_nodes: int, num_edges: int, width: int) -> tuple[Tensor, Tensor, int]:
        x = torch.randn(num_nodes, width, requires_grad=True)
        return x, torch.randint(num_nodes, (2, num_edges)), width

    hidden = torch.randn(molecules.num_nodes, 128, requires_grad=True)
    cases = {
        '128 molecules, width 128': (hidden, molecules.edge_index, 128, 1.15),
        '10,000 nodes with 40 edges each, width 64': (*random(10_000, 400_000, 64), 0.8),
        'A million edges on 100,000 nodes, width 128': (*random(100_000, 10**6, 128), 0.8),
        'Cora, 1,433 to 16': (cora.x, cora.edge_index, 16, None),
    }
    names = ['SAGEConv', 'SAGEConv on CSR', 'StableConv', 'StableConv, a new graph each time']
    names.append('SAGEConv on CSR, rewritten to narrow first')
    print_row(['Work', *names, 'Ratios to the faster SAGEConv', 'Target'], header=True)
    for name, (x, edge_index, width, target) in cases.items():
        peer, ours = (kind(x.size(1), width) for kind in (SAGEConv, csc.nn.StableConv))
        adj_t = to_torch_csr_tensor(edge_index.flip(0), size=len(x))
        calls = (peer, x, edge_index), (peer, x, adj_t), (ours, x, edge_index)
        works: list = [partial(step, *call) for call in (*calls, (*calls[2], True))]
        if is_narrow := width < x.size(1):
            works.append(partial(step, FastSAGE(x.size(1), width), x, adj_t))
        times, memory = milliseconds(works, 9 if len(x) > 10**4 else 40), [*map(peak_memory, works)]
        best = int(times[1] < times[0])
        time, space = times[2] / times[best], memory[3] / memory[best]  # With the lists.
        cells = [f'{t:,.1f} ms, {m:,.0f} MB' for t, m in zip(times, memory, strict=True)]
        cells += [''] * (not is_narrow)
        is_met = target is not None and time <= target and (target > 1 or space <= 1)
        goal = verdict(f'{target}x', is_met) if target else ''
        print_row([name, *cells, f'{time:.2f}x the time, {space:.2f}x the memory', goal])


if __name__ == '__main__':
    main()
