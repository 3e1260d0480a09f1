"""CSCNet against a GIN of the same size and budget, on the ten folds of Errica et al. (2020)."""

import argparse
import json
import tarfile
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import TUDataset
from torch_geometric.nn import GIN, global_add_pool

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    mean_and_spread,
    print_row,
    print_setting,
    timed,
    verdict,
)

MODELS = {'CSCNet': csc.models.CSCNet, 'GIN': GIN}
EPOCHS, WIDTH, DEPTH, BATCH = 40, 32, 4, 64
# The learning rate and norm of each model that did best on validation data: see docs/benchmarks.md.
SETTINGS = {
    'NCI1': {'CSCNet': (0.003, 'batch_norm'), 'GIN': (0.01, 'batch_norm')},
    'PROTEINS_full': {'CSCNet': (0.01, None), 'GIN': (0.01, 'batch_norm')},
}


class Classifier(torch.nn.Module):
    def __init__(self, name: str, in_channels: int, norm: str | None) -> None:
        super().__init__()
        self.gnn = MODELS[name](in_channels, WIDTH, DEPTH, WIDTH, jk='cat', norm=norm)
        self.head = torch.nn.Sequential(
            torch.nn.BatchNorm1d(WIDTH), torch.nn.ReLU(), torch.nn.Linear(WIDTH, 2)
        )

    def forward(self, batch: Data) -> torch.Tensor:
        return self.head(global_add_pool(self.gnn(batch.x, batch.edge_index), batch.batch))


def train(
    model: Classifier, lr: float, batches: list[Batch], held_out: list[Batch]
) -> tuple[float, float, float]:
    """Validation and test accuracy at the best epoch on validation, and an epoch's seconds."""
    optimizer = torch.optim.Adam(model.parameters(), lr, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)

    def epoch() -> None:
        for i in torch.randperm(len(batches)):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model.train()(batches[i]), batches[i].y).backward()
            optimizer.step()
        schedule.step()

    @torch.no_grad()
    def accuracy(batch: Batch) -> float:
        return 100 * (model.eval()(batch).argmax(1) == batch.y).float().mean().item()

    best, seconds = (0.0, 0.0), []
    for _ in range(EPOCHS):
        seconds.append(timed(epoch)[0])
        if (score := accuracy(held_out[0])) >= best[0]:
            best = (score, accuracy(held_out[1]))
    return *best, float(np.median(seconds))


def split(graphs: list[Data], fold: dict) -> tuple[list[Batch], list[Batch]]:
    inner = fold['model_selection'][0]
    order = np.random.default_rng(0).permutation(inner['train'])
    parts = [*np.array_split(order, len(order) // BATCH), inner['validation'], fold['test']]
    batches = [Batch.from_data_list([graphs[i] for i in part]) for part in parts]
    return batches[:-2], batches[-2:]


def run_fold(root: Path, name: str, index: int) -> dict[str, tuple[float, float, float]]:
    """Both models in turn, on one thread. The fold's number is the seed."""
    torch.set_num_threads(1)
    graphs = list(TUDataset(str(root), name))
    parts = split(graphs, json.loads(data_path(f'tu_splits/{name}_splits.json').read_text())[index])
    results = {}
    for model, (lr, norm) in SETTINGS[name].items():
        torch.manual_seed(index)
        results[model] = train(Classifier(model, graphs[0].num_features, norm), lr, *parts)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data', choices=SETTINGS, nargs='+', default=list(SETTINGS))
    options = parser.parse_args()
    print_setting('torch-geometric')
    print_row(['Data', 'Model', 'Test accuracy', 'Epoch', 'Target'], header=True)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(data_path('tu.tar.xz')) as archive:
        archive.extractall(folder, filter='data')
        for name in options.data:
            root = Path(folder) / 'tu'
            TUDataset(str(root), name)  # Processed once, before the workers start.
            with ProcessPoolExecutor(THREADS, get_context('spawn')) as pool:
                folds = list(pool.map(run_fold, [root] * 10, [name] * 10, range(10)))
            ours, peer = (np.array([fold[model] for fold in folds]) for model in MODELS)
            ratio = ours[:, 2].mean() / peer[:, 2].mean()
            target = verdict(
                f'no lower; {ratio:.2f}x the time, at most 1.1x',
                ours[:, 1].mean() >= peer[:, 1].mean() and ratio <= 1.1,
            )
            for model, rows, note in (('CSCNet', ours, target), ('GIN', peer, '')):
                print_row(
                    [name, model, mean_and_spread(rows[:, 1]), f'{rows[:, 2].mean():.2f} s', note]
                )


if __name__ == '__main__':
    main()
