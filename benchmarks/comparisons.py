"""Whether ``benchmark`` can be trusted, and what it costs on large graphs and on two cores."""

import argparse
import functools
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    in_processes,
    mean_and_error,
    print_row,
    print_setting,
    run_python,
    timed,
    verdict,
)
from benchmarks.public_sets import node_set, scores
from pyg_csc._benchmark.targets import Target


def communities(size: int, num_edges: int, noise: float = 2, width: int = 16) -> Data:
    """Four classes with noisy features. Half of the edges are drawn within a class."""
    y, (source, target) = torch.arange(size) % 4, torch.randint(size, (2, num_edges))
    target = target.where(torch.rand(num_edges) < 0.5, target - target % 4 + y[source])
    x = torch.eye(4, width)[y] + noise * torch.randn(size, width)
    return Data(x, torch.stack([torch.cat([source, target]), torch.cat([target, source])]), y=y)


def _reseeded(seed: int, in_channels: int, out_channels: int) -> GraphSAGE:
    torch.manual_seed(torch.initial_seed() + 1000 * seed)
    return GraphSAGE(in_channels, 16, 2, out_channels, dropout=0.5)


class _Blind(GraphSAGE):
    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return super().forward(x, edge_index[:, :0])


def _differences(folds: Any, repeat: int) -> list[list[float]]:
    """On a new graph, the gap and its p-value: to the same model, and to it without the edges."""
    torch.manual_seed(repeat)
    data, found = communities(200, 400, noise=1), []
    mine, twin = (functools.partial(_reseeded, 2 * repeat + i) for i in (1, 2))
    for other in (twin, functools.partial(_Blind, hidden_channels=16, num_layers=2, dropout=0.5)):
        models = {'1': mine, '2': other}
        result = csc.audit.benchmark(models, data, baselines=[], epochs=10, lr=0.03, folds=folds)
        found.append(result.differences()[['difference', 'p_value']].iloc[0].tolist())
    return found


def false_alarms(repeats: int = 200) -> None:
    """A test that never rejects would pass too, so the share of real gaps that it finds follows."""
    head = ['Runs', 'Below p = 0.05, of a model and itself', 'Gap to an edge-blind one', 'Below']
    print_row([*head, 'Target'], header=True)
    one = [(range(100), range(100, 140), range(140, 200))]
    for name, folds in (('5 folds', 5), ('1 split, 3 seeds', one)):
        found = np.array(in_processes(functools.partial(_differences, folds), range(repeats)))
        (false, true), gap = (found[..., 1] < 0.05).mean(axis=0), 100 * found[:, 1, 0].mean()
        cells = [f'{false:.1%}', f'{gap:.1f}', f'{true:.1%}']
        print_row([name, *cells, verdict('at most 7%', false <= 0.07)])


def against_ogb(repeats: int = 300) -> None:
    """Scores with many ties, against shared negatives and against each positive's own."""
    sys.modules['outdated'] = None  # type: ignore[assignment]  # Else ogb asks PyPI for news.
    from ogb.linkproppred import Evaluator

    gaps: dict[str, list[float]] = {}
    for repeat in range(repeats):
        torch.manual_seed(repeat)
        count, each, levels = (int(torch.randint(2, most, ())) for most in (40, 12, 30))
        positive, negative = (torch.randint(levels, n).float() for n in ((count,), (count, each)))
        y, logit = torch.arange(count * (1 + each)) < count, torch.cat([positive, negative.ravel()])
        shared = {'y_pred_pos': positive, 'y_pred_neg': negative.ravel()}
        own = Evaluator('ogbl-citation2').eval(shared | {'y_pred_neg': negative})
        every = shared | {'y_pred_neg': negative.ravel().expand(count, -1)}
        expected = {
            ('hits@20', False): Evaluator('ogbl-ddi').eval(shared)['hits@20'],
            ('hits@50', False): Evaluator('ogbl-collab').eval(shared)['hits@50'],
            ('roc_auc', False): Evaluator('ogbl-vessel').eval(shared)['rocauc'],
            ('mrr', False): Evaluator('ogbl-citation2').eval(every)['mrr_list'].mean(),
            ('mrr', True): own['mrr_list'].mean(),
            ('hits@3', True): own['hits@3_list'].mean(),
        }
        for (metric, is_own), value in expected.items():
            target, out = Target(y.float(), 'link', metric), torch.stack([0 * logit, logit], dim=1)
            owner = np.r_[range(count), np.arange(count).repeat(each)] if is_own else None
            gap = abs(target.score(out, target.y, owner) - float(value))
            gaps.setdefault(f'{metric}, {"own" if is_own else "shared"} negatives', []).append(gap)
    print_row(['Metric', 'Largest difference', 'Target'], header=True)
    for name, own in gaps.items():
        print_row([name, f'{max(own):.0e}', verdict('equal in float32', max(own) < 1e-6)])


def tuning() -> None:
    """On Wisconsin's ten splits, which chose none of the search's constants."""
    run = functools.partial(csc.audit.benchmark, [], node_set('wisconsin'), jobs=THREADS)
    found = [scores(run(baselines=['gcn'], trials=trials))['GCN'] for trials in (None, 10)]
    print_row(['GCN without a search', 'With 10 trials', 'Gain'], header=True)
    print_row(list(map(mean_and_error, [*found, found[1] - found[0]])))


def random_labels() -> None:
    torch.manual_seed(0)
    data = communities(1000, 2500).update({'y': torch.randperm(1000) % 4})
    options = {'baselines': ['gcn'], 'trials': 20, 'epochs': 30, 'hidden_channels': 32}
    result = csc.audit.benchmark([], data, **options)
    test, validation = scores(result)['GCN'], 100 * scores(result, 'validation')['GCN']
    print_row(['Validation', 'Test', 'Target'], header=True)
    is_chance = abs(test.mean() - 25) < 2 * 100 * (0.25 * 0.75 / 1000) ** 0.5
    print_row([mean_and_error(validation), mean_and_error(test), verdict('chance, 25', is_chance)])


def sampled() -> None:
    """Each size has its own process, whose peak memory includes the graph and the ceiling."""
    head = ['Fan-outs, batch', 'Nodes', 'Edges', 'Accuracy', 'Epoch (s)', 'Whole call (s)', 'GB']
    print_row([*head, 'Target'], header=True)
    for sampling in ((5, 5, 512), (15, 10, 1024)):
        epochs = []
        for size in (10**5, 10**6):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, 'figures')
                seconds, memory = run_python('-m', __spec__.name, '--sample', path, size, *sampling)
                accuracy, epoch = map(float, path.read_text().split())
            ratio = epoch / epochs[0] if epochs else 1
            target = verdict(f'{ratio:.1f}x, at most 13x', ratio <= 13) * len(epochs)
            figures = [f'{each:.1f}' for each in (accuracy, epoch, seconds, memory)]
            cells = [*figures, f'{verdict("4 GB", memory < 4)} {target}']
            print_row([sampling, f'{size:,}', f'{10 * size:,}', *cells])
            epochs.append(epoch)


def _sample(path: str, size: int, first: int, second: int, batch_size: int) -> None:
    """A tenth of the nodes are in each part. An epoch's time includes scoring the other two."""
    torch.manual_seed(0)
    data, part = communities(size, 10 * size, width=64), torch.randint(10, (size,))
    data.update({'train_mask': part < 1, 'val_mask': part == 1, 'test_mask': part == 2})
    options = {'num_neighbors': [first, second], 'batch_size': batch_size, 'epochs': 1, 'seeds': 1}
    result = csc.audit.benchmark(GraphSAGE, data, baselines=[], **options)
    Path(path).write_text(f'{scores(result)["GraphSAGE"][0]} {result.runs[0]["seconds"]}')


def two_jobs() -> None:
    data = node_set('Cora')
    run = functools.partial(csc.audit.benchmark, [], data, baselines=['gcn'], num_layers=2)
    run(epochs=1, seeds=1)
    print_row(['Jobs', 'Seconds', 'Speed', 'Same scores', 'Target'], header=True)
    alone, expected = timed(lambda: scores(run(seeds=20, jobs=1))['GCN'])
    print_row([1, f'{alone:.1f}', '', '', ''])
    for name in ('2, with starting the workers', '2, again'):
        seconds, found = timed(lambda: scores(run(seeds=20, jobs=2))['GCN'])
        target = verdict('1.7x', alone / seconds >= 1.7)
        print_row(
            [name, f'{seconds:.1f}', f'{alone / seconds:.2f}x', (found == expected).all(), target]
        )


PARTS = {
    own.__name__: own
    for own in (tuning, false_alarms, against_ogb, random_labels, sampled, two_jobs)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--parts', choices=PARTS, nargs='+', default=list(PARTS))
    parser.add_argument('--sample', nargs=5, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.sample:
        return _sample(options.sample[0], *map(int, options.sample[1:]))
    print_setting('torch-geometric', 'joblib', threads=1)
    for name in options.parts:
        PARTS[name]()
        print()


if __name__ == '__main__':
    main()
