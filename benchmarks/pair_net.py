"""PairNet: untrained on BREC beside its own test, and trained to count beside GIN."""

import argparse
from functools import partial

import numpy as np
import torch
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    in_processes,
    mean_and_spread,
    print_row,
    print_setting,
    timed,
    verdict,
)
from benchmarks.public_sets import scores

WIDTH = 16
DEPTHS = {'subgraph-wl': 30, 'sswl': 12, '2-fwl': 12}
CLIQUES = csc.transforms.AddPatternCounts('clique4', level='edge', log=True)


def brec_graphs() -> list[Data]:
    return list(csc.io.read_graphs(data_path('brec/brec_pairs.g6')))


def model(test: str, edge_dim: int | None = None) -> torch.nn.Module:
    return csc.models.PairNet(1, WIDTH, DEPTHS[test], test=test, edge_dim=edge_dim).double()


def untrained() -> None:
    print_row(['Test', 'Layers', 'The test', 'PairNet', 'Split', 'Time', 'Target'], header=True)
    plain = brec_graphs()
    works = [(test, plain, None) for test in DEPTHS] + [('2-fwl', list(map(CLIQUES, plain)), 1)]
    for test, graphs, edge_dim in works:
        torch.manual_seed(0)
        ids = csc.wl.classes(graphs, test)
        own = int((ids[::2] != ids[1::2]).sum())
        audit = partial(csc.audit.compare, model(test, edge_dim), graphs, test, paired=True)
        seconds, report = timed(partial(audit, layers=[]))
        found, least = own - report.num_merged - report.num_undecided, 310 if edge_dim else own - 5
        target = verdict(f'{least}, none split', found >= least and not report.num_split)
        name = test + ', 4-cliques' * bool(edge_dim)
        print_row([name, DEPTHS[test], own, found, report.num_split, f'{seconds:.0f} s', target])


def _score(graphs: list[Data], epochs: int) -> tuple[int, int]:
    make = partial(model, '2-fwl', 1)
    result = csc.audit.brec(make, graphs, transform=CLIQUES, epochs=epochs, seed=2023)
    return int(result.is_separated.sum()), int((~result.is_reliable).sum())


def protocol(epochs: int) -> None:
    graphs = brec_graphs()
    parts = [graphs[i : i + 20] for i in range(0, len(graphs), 20)]
    separated, unreliable = np.sum(in_processes(partial(_score, epochs=epochs), parts), axis=0)
    print_row(["BREC's protocol", 'Separated', 'Unreliable', 'Target'], header=True)
    target = verdict('310', separated - unreliable >= 310)
    print_row([f'2-fwl, 4-cliques, {epochs} epochs', separated, unreliable, target])


def _errors(task: str) -> dict[str, np.ndarray]:
    graphs = csc.io.read_graphs(data_path('counting/randomgraph.g6'))
    counts = np.genfromtxt(data_path('counting/counts.csv'), delimiter=',', names=True)[task]
    y = torch.tensor(counts / counts.std(ddof=1), dtype=torch.float32).view(-1, 1, 1)
    parts = [
        [
            Data(edge_index=graphs[i].edge_index, x=torch.ones(graphs[i].num_nodes, 1), y=y[i])
            for i in np.loadtxt(data_path(f'counting/{part}.txt'), int).tolist()
        ]
        for part in ('train', 'val', 'test')
    ]
    options = {'epochs': 60, 'lr': 0.003, 'batch_size': 16, 'hidden_channels': 32, 'num_layers': 3}
    models = {'PairNet': csc.models.PairNet}
    return scores(csc.audit.benchmark(models, parts, baselines=['gin'], seeds=1, **options))


def counting() -> None:
    tasks = ('triangle', 'cycle4')
    print_row(['Test MAE', 'GIN', 'PairNet', 'Target'], header=True)
    for task, found in zip(tasks, in_processes(_errors, tasks), strict=True):
        peer, ours = found['GIN'], found['PairNet']
        ratio = ours.mean() / peer.mean()
        target = verdict(f'{ratio:.3f} of it, at most a tenth', ratio <= 0.1)
        print_row([task, mean_and_spread(peer, 4), mean_and_spread(ours, 4), target])


def main() -> None:
    names = ['untrained', 'protocol', 'counting']
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--part', choices=names, nargs='+', default=names)
    parser.add_argument('--epochs', type=int, default=0, help="of BREC's protocol, which has 20")
    options = parser.parse_args()
    parts = {
        'untrained': untrained,
        'protocol': partial(protocol, options.epochs),
        'counting': counting,
    }
    torch.set_num_threads(THREADS)
    print_setting('torch-geometric')
    for name in options.part:
        parts[name]()


if __name__ == '__main__':
    main()
