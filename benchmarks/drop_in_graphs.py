"""StableConv beside GINConv, or GINEConv where bonds have types, in one model of whole graphs."""

import argparse
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import MLP, GINConv, GINEConv, global_add_pool

import pyg_csc as csc
from benchmarks.harness import (
    data_path,
    in_processes,
    mean_and_error,
    print_row,
    print_setting,
    verdict,
)
from benchmarks.public_sets import on_errica_folds, scores, zinc

WIDTH, DEPTH = 32, 4
# Each set's seeds and epochs.
SETS = {
    'NCI1': (1, 25),
    'PROTEINS_full': (1, 25),
    'ogbg_molbace': (6, 25),
    'ogbg_molbbbp': (6, 25),
    'ogbg_molesol': (6, 50),
    'zinc': (4, 20),
}


def gin(in_channels: int, out_channels: int, edge_dim: int | None) -> torch.nn.Module:
    """As in PyG's ``GIN`` with ``norm='batch_norm'``."""
    mlp = MLP([in_channels, out_channels, out_channels])
    return GINEConv(mlp, edge_dim=edge_dim) if edge_dim else GINConv(mlp)


class Model(torch.nn.Module):
    def __init__(
        self, layer: Any, in_channels: int, out_channels: int, edge_dim: int | None
    ) -> None:
        super().__init__()
        sizes = [in_channels] + [WIDTH] * (DEPTH - 1)
        self.convs = torch.nn.ModuleList(layer(size, WIDTH, edge_dim) for size in sizes)
        self.norms = torch.nn.ModuleList(torch.nn.BatchNorm1d(WIDTH) for _ in sizes)
        self.head = MLP([WIDTH, WIDTH, out_channels], norm=None)

    def forward(
        self, x: Tensor, edge_index: Tensor, batch: Tensor, edge_attr: Tensor | None = None
    ) -> Tensor:
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(conv(x, edge_index, edge_attr)).relu()
        return self.head(global_add_pool(x, batch))


def run(name: str) -> csc.audit.Benchmark:
    models = {'GIN': partial(Model, gin), 'StableConv': partial(Model, csc.nn.StableConv)}
    options: dict[str, Any] = {'seeds': SETS[name][0], 'epochs': SETS[name][1], 'baselines': []}
    if name == 'zinc' or name.startswith('ogbg'):
        data = zinc() if name == 'zinc' else data_path(f'ogb/{name}')
        return csc.audit.benchmark(models, data, **options)
    return on_errica_folds(models, name, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data', choices=SETS, nargs='+', default=list(SETS))
    options = parser.parse_args()
    print_setting('torch-geometric', threads=1)
    print_row(['Data', 'Measure', 'GIN or GINE', 'StableConv', 'Target'], header=True)
    for name, result in zip(options.data, in_processes(run, options.data), strict=True):
        measure, (peer, ours) = result.settings['metric'], scores(result).values()
        sign = -1 if measure in ('mae', 'rmse') else 1
        is_met = sign * (ours.mean() - peer.mean()) >= -max(ours.std(), peer.std())
        cells = (mean_and_error(each, 1 if sign > 0 else 3) for each in (peer, ours))
        print_row([name, measure, *cells, verdict('no worse, beyond the spread', is_met)])


if __name__ == '__main__':
    main()
