"""Graph classification on the ten fixed folds of Errica et al. (2020).

In each fold, the epoch and the learning rate are chosen on that fold's validation graphs alone.
"""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import TUDataset
from torch_geometric.transforms import Constant

from benchmarks.harness import mean_and_spread, print_row, timed
from benchmarks.own_model import make_parser, parse, write_record
from pyg_csc.audit.encoder import Encoder
from pyg_csc.audit.stock import make_model

BATCH = 64


class Classifier(torch.nn.Module):
    """A model, the sum over each graph's nodes unless it pools them itself, and a head."""

    def __init__(self, gnn: torch.nn.Module, width: int, num_classes: int) -> None:
        super().__init__()
        self.gnn, self.encoder = gnn, Encoder(gnn)
        self.head = torch.nn.Sequential(
            torch.nn.BatchNorm1d(width), torch.nn.ReLU(), torch.nn.Linear(width, num_classes)
        )

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.head(self.encoder.rows(self.encoder(batch), batch, 'graph'))


def train(
    model: torch.nn.Module, lr: float, epochs: int, batches: list[Batch], held_out: list[Batch]
) -> tuple[float, float, float]:
    """Validation and test accuracy at the best epoch on validation, and an epoch's seconds."""
    optimizer = torch.optim.Adam(model.parameters(), lr, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)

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
    for _ in range(epochs):
        seconds.append(timed(epoch)[0])
        if (score := accuracy(held_out[0])) >= best[0]:
            best = (score, accuracy(held_out[1]))
    return *best, float(np.median(seconds))


def split(graphs: list[Data], fold: dict) -> tuple[list[Batch], list[Batch]]:
    inner = fold['model_selection'][0]
    order = np.random.default_rng(0).permutation(inner['train'])
    training = np.array_split(order, max(len(order) // BATCH, 1))
    parts = [*training, inner['validation'], fold['test']]
    batches = [Batch.from_data_list([graphs[i] for i in part]) for part in parts]
    return batches[:-2], batches[-2:]


def load(folder: Path, name: str) -> tuple[list[Data], list[dict]]:
    """The graphs of ``tu/NAME/raw``, or of that folder in ``tu.tar.xz``, and their folds."""
    folds = json.loads((folder / f'tu_splits/{name}_splits.json').read_text())
    with tempfile.TemporaryDirectory() as copy:
        if (folder / 'tu' / name).is_dir():
            shutil.copytree(folder / 'tu' / name / 'raw', f'{copy}/tu/{name}/raw')
        else:
            with tarfile.open(folder / 'tu.tar.xz') as archive:
                archive.extractall(copy, filter='data')
        graphs = list(TUDataset(f'{copy}/tu', name))
    return [graph if graph.x is not None else Constant()(graph) for graph in graphs], folds


def main() -> None:
    parser = make_parser(__doc__, ['gin', 'csc'], seeds=1)
    parser.add_argument('--sets', nargs='+', default=['PROTEINS_full'], help='TU data sets')
    parser.add_argument('--lr', type=float, nargs='+', default=[0.01, 0.003], help='to choose from')
    parser.add_argument('--epochs', type=int, default=40, help='for each run')
    parser.add_argument('--dim', type=int, default=32, help="the model's width and output")
    parser.add_argument('--layers', type=int, default=4, help='its depth')
    options = parse(parser)
    sizes = {
        'hidden_channels': options.dim,
        'out_channels': options.dim,
        'num_layers': options.layers,
    }
    results = []
    print_row(['Data', 'Model', 'Test accuracy over folds and seeds'], header=True)
    for name in options.sets:
        graphs, folds = load(options.data, name)
        graphs = [graph.to(options.device) for graph in graphs]
        num_classes = max(int(graph.y) for graph in graphs) + 1
        for model in options.model:
            own = []
            for seed, (index, fold) in ((s, f) for s in options.seeds for f in enumerate(folds)):
                parts, tried = split(graphs, fold), {}
                for lr in options.lr:
                    torch.manual_seed(seed * len(folds) + index)
                    gnn = make_model(model, in_channels=graphs[0].num_features, **sizes)
                    classifier = Classifier(gnn, options.dim, num_classes).to(options.device)
                    tried[lr] = train(classifier, lr, options.epochs, *parts)
                lr, (validation, test, _) = max(tried.items(), key=lambda item: item[1][0])
                place = {'data': name, 'model': model, 'seed': seed, 'fold': index}
                own.append(place | {'lr': lr, 'validation': validation, 'test': test})
            print_row([name, model, mean_and_spread(row['test'] for row in own)])
            results += own
            write_record(options, results)


if __name__ == '__main__':
    main()
