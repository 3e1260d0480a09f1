"""What an audit costs, whether rounding ever fools it, and BREC's own protocol."""

import argparse
import copy
import functools
import itertools
import resource
from collections.abc import Iterator
from typing import Any

import networkx as nx
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_networkx

import pyg_csc as csc
from benchmarks.expressiveness import load_suites
from benchmarks.harness import THREADS, data_folder, print_row, print_setting, timed, verdict
from pyg_csc._study.models import make_model

PLAIN = ('gcn', 'sage', 'gat', 'gin', 'csc')
SIZES = [('gin', 64), ('sage', 64), ('stable', 64), ('gin', 256)]


def build(name: str, in_channels: int = 1, width: int = 32, depth: int = 5) -> torch.nn.Module:
    return make_model(name, in_channels=in_channels, hidden_channels=width, num_layers=depth)


@torch.no_grad()
def one_pass(model: torch.nn.Module, graphs: list[Data]) -> float:
    """The seconds in the model alone, with the batches ready."""
    batches = list(DataLoader(graphs, 256))
    return timed(lambda: [model(b.x, b.edge_index).sum() for b in batches])[0]


def audited(name: str, width: int, graphs: list[Data]) -> tuple[float, Any, torch.nn.Module]:
    torch.manual_seed(0)
    model = build(name, width=width).eval()
    csc.audit.compare(model, graphs[:3000])  # Enough to compile.
    return *timed(lambda: csc.audit.compare(model, graphs)), model


def cost() -> None:
    graphs = list(csc.datasets.Graph8c(data_folder()))
    print_row(['Model', 'One pass', 'Audit', 'Pairs', 'Merged', 'Undecided', 'Target'], header=True)
    for name, width in SIZES:
        seconds, report, model = audited(name, width, graphs)
        forward = one_pass(model, graphs)
        counts = (f'{n:,}' for n in (report.num_pairs, report.num_merged, report.num_undecided))
        target = verdict('2 passes + 5 s', seconds <= 2 * forward + 5)
        print_row(
            [f'{name}, {width} wide', f'{forward:.1f} s', f'{seconds:.1f} s', *counts, target]
        )
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f'\nPeak memory on graph8c: {memory:.2f} GB; {verdict("under 2 GB", memory < 2)}\n')


def growth() -> None:
    graphs = list(csc.datasets.Graph8c(data_folder()))
    # Every copy of the set gets a feature of its own, so that its graphs are new ones.
    many = [copy.copy(g).update({'x': g.x * (1 + i / 10)}) for i in range(10) for g in graphs]
    print_row(['Model', 'Ten times the graphs', 'Target'], header=True)
    for name, width in SIZES:
        ratio = audited(name, width, many)[0] / audited(name, width, graphs)[0]
        print_row([f'{name}, {width} wide', f'{ratio:.1f}x', verdict('15x', ratio <= 15)])


def dense_copies(seed: int) -> list[Data]:
    """G(200, 0.3) and three copies with other node numbers and another order of edges."""
    edges = from_networkx(nx.gnp_random_graph(200, 0.3, seed)).edge_index
    shuffled = [torch.randperm(200)[edges][:, torch.randperm(edges.size(1))] for _ in range(3)]
    return [Data(torch.ones(200, 1), each) for each in (edges, *shuffled)]


class RandomFeatures(torch.nn.Module):
    """A model with a column of noise beside its features: normal, or a coin's."""

    def __init__(self, name: str, in_channels: int, is_discrete: bool) -> None:
        super().__init__()
        self.gnn, self.is_discrete = build(name, in_channels + 1), is_discrete

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        noise = torch.randn_like(x[:, :1])
        return self.gnn(torch.cat([x, noise.sign() if self.is_discrete else noise], 1), edge_index)


def shuffled(graph: Data) -> Data:
    order = torch.randperm(graph.num_nodes)
    return Data(
        graph.x[order], order.argsort()[graph.edge_index][:, torch.randperm(graph.num_edges)]
    )


def trials(name: str, suite: Any, seed: int, is_random: bool) -> Iterator[tuple[Any, Any, bool]]:
    """Models, each with graphs that it cannot split, and whether those come in pairs.

    Random features rightly split some graphs that 1-WL does not, so they get isomorphic ones.
    """
    graphs = list(suite) if suite else dense_copies(seed)
    if not is_random:
        for model in PLAIN:
            torch.manual_seed(seed)
            depth = 8 if name == 'dense' else 5
            yield build(model, graphs[0].num_features, depth=depth), graphs, name in ('BREC', 'EXP')
        return
    for model, is_discrete in (('gin', False), ('gin', True), ('sage', False)):
        torch.manual_seed(seed)
        few = [graphs[i] for i in torch.randperm(len(graphs))[: 8 if suite else 1]]
        pairs = [each for graph in few for each in (shuffled(graph), shuffled(graph))]
        yield RandomFeatures(model, graphs[0].num_features, is_discrete), pairs, True


def false_splits(seeds: int) -> None:
    suites: dict[str, Any] = load_suites(data_folder())
    # Only graphs that 1-WL leaves together can be split. In graph8c, that is few of them.
    ids = csc.wl.classes(suites['graph8c'])
    suites['graph8c'] = suites['graph8c'][ids.bincount()[ids] > 1]
    header = ['Graphs', 'Features', 'Type', 'Equal pairs', 'Split', 'Undecided, of all', 'Target']
    print_row(header, header=True)
    cases = itertools.product([*suites, 'dense'], (False, True), (torch.float32, torch.bfloat16))
    for name, is_random, dtype in cases:
        equal = split = undecided = 0
        for seed in range(seeds):
            for encoder, graphs, paired in trials(name, suites.get(name), seed, is_random):
                report = csc.audit.compare(encoder.to(dtype), graphs, paired=paired, seed=seed)
                equal += report.num_pairs - report.num_separated_by_test
                split, undecided = split + report.num_split, undecided + report.num_undecided
        case = [name, 'random' if is_random else 'plain', str(dtype)[6:]]
        print_row([*case, f'{equal:,}', split, f'{undecided:,}', verdict('none', not split)])


def protocol() -> None:
    for name in ('gin', 'gin-rw'):
        make = functools.partial(build, name, width=16, depth=4)
        seconds, result = timed(
            functools.partial(csc.audit.brec, make, csc.datasets.BREC(data_folder()), seed=2023)
        )
        print(f'\n{name}: {result.score} of 400, in {seconds:.0f} s\n{result}')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ['cost', 'growth', 'splits', 'brec']
    parser.add_argument('--part', choices=parts, nargs='+', default=parts)
    parser.add_argument('--seeds', type=int, default=10)
    parser.add_argument('--threads', type=int, default=THREADS)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    print_setting('torch-geometric', threads=options.threads)
    splits = functools.partial(false_splits, options.seeds)
    for part in options.part:
        {'cost': cost, 'growth': growth, 'splits': splits, 'brec': protocol}[part]()


if __name__ == '__main__':
    main()
