"""Node classification on Planetoid's public splits.

The epoch and the learning rate are chosen on the validation nodes alone.
"""

import shutil
import tempfile
from pathlib import Path

import torch
from torch_geometric.data import Batch
from torch_geometric.datasets import Planetoid
from torch_geometric.transforms import NormalizeFeatures

from benchmarks.harness import mean_and_spread, print_row
from benchmarks.own_model import make_parser, parse, write_record
from pyg_csc.audit.encoder import Encoder
from pyg_csc.audit.stock import make_model


def load(folder: Path, name: str) -> Batch:
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder / 'planetoid' / name / 'raw', f'{copy}/{name}/raw')
        return Batch.from_data_list([Planetoid(copy, name, transform=NormalizeFeatures())[0]])


def train(model: torch.nn.Module, data: Batch, lr: float, epochs: int) -> tuple[float, float]:
    """Validation and test accuracy at the best epoch on validation."""
    encoder, best = Encoder(model), (0.0, 0.0)
    optimizer = torch.optim.Adam(model.parameters(), lr, weight_decay=5e-4)
    for _ in range(epochs):
        model.train().zero_grad()
        out = encoder.rows(encoder(data), data, 'node')
        torch.nn.functional.cross_entropy(out[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            is_right = 100.0 * (encoder(data).argmax(dim=1) == data.y)
        if (score := is_right[data.val_mask].mean().item()) > best[0]:
            best = (score, is_right[data.test_mask].mean().item())
    return best


def main() -> None:
    parser = make_parser(__doc__, ['gcn', 'sage', 'gat'], seeds=3)
    parser.add_argument('--sets', nargs='+', default=['Cora', 'CiteSeer'], help='Planetoid sets')
    parser.add_argument('--lr', type=float, nargs='+', default=[0.01, 0.003], help='to choose from')
    parser.add_argument('--epochs', type=int, default=200, help='for each run')
    parser.add_argument('--dim', type=int, default=32, help="the model's width")
    parser.add_argument('--layers', type=int, default=2, help='its depth')
    options = parse(parser)
    results = []
    print_row(['Data', 'Model', 'Test accuracy over seeds'], header=True)
    for name in options.sets:
        data = load(options.data, name).to(options.device)
        sizes = {'in_channels': data.num_features, 'out_channels': int(data.y.max()) + 1}
        sizes |= {'hidden_channels': options.dim, 'num_layers': options.layers}
        for model in options.model:
            own = []
            for seed in options.seeds:
                tried = {}
                for lr in options.lr:
                    torch.manual_seed(seed)
                    network = make_model(model, **sizes).to(options.device)
                    tried[lr] = train(network, data, lr, options.epochs)
                lr, (validation, test) = max(tried.items(), key=lambda item: item[1][0])
                place = {'data': name, 'model': model, 'seed': seed}
                own.append(place | {'lr': lr, 'validation': validation, 'test': test})
            print_row([name, model, mean_and_spread(row['test'] for row in own)])
            results += own
            write_record(options, results)


if __name__ == '__main__':
    main()
