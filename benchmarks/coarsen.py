"""GCN and GraphSAGE trained on a coarsened graph, and tested on the whole."""

import argparse
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

import pyg_csc as csc
from benchmarks.drop_in_nodes import FastSAGE, Model
from benchmarks.harness import (
    THREADS,
    in_processes,
    mean_and_spread,
    print_row,
    print_setting,
    timed,
    verdict,
)
from benchmarks.public_sets import heterophilous, planetoid
from pyg_csc.wl.coloring import Coloring, Lineage

LAYERS = {'GCN': GCNConv, 'GraphSAGE': FastSAGE}
HOMOPHILOUS, OTHERS = {0.05: 0, 0.02: 1}, {0.1: 3}  # The points that each ratio may lose.
SETS = {'Cora': HOMOPHILOUS, 'CiteSeer': HOMOPHILOUS} | dict.fromkeys(
    ['minesweeper', 'chameleon_filtered', 'squirrel_filtered'], OTHERS
)


def score(out: Tensor, y: Tensor) -> float:
    if out.size(1) == 2:
        return 100 * roc_auc_score(y, out[:, 1] - out[:, 0])
    return 100 * float((out.argmax(dim=1) == y).float().mean())


def train(layer: Any, small: Data, whole: Data, seed: int) -> float:
    """The test score at the best of every twentieth epoch on validation data."""
    torch.manual_seed(seed)
    model = Model(layer, whole.num_features, 32, int(whole.y.max()) + 1)
    optimizer, found = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4), []
    for epoch in range(1, 201):
        optimizer.zero_grad()
        out = model.train()(small.x, small.edge_index)
        cross_entropy(out[small.train_mask], small.y[small.train_mask]).backward()
        optimizer.step()
        if epoch % 20 == 0:
            with torch.no_grad():
                out = model.eval()(whole.x, whole.edge_index)
            found.append([score(out[m], whole.y[m]) for m in (whole.val_mask, whole.test_mask)])
    return max(found, key=lambda each: each[0])[1]


def by_colors(data: Data, color: np.ndarray) -> Data:
    ids = torch.from_numpy(np.unique(color, return_inverse=True)[1])
    count = int(ids.max()) + 1
    lineage = Lineage(ids, torch.arange(count), [count])
    return csc.wl.coarsen(data, coloring=Coloring(lineage, None, None))


def run(work: tuple[str, int]) -> dict[tuple[str, float], list[float]]:
    name, seed = work
    if name[0].isupper():
        data = planetoid(name)
    else:
        masks = ('train_mask', 'val_mask', 'test_mask')
        data = heterophilous(name).apply(lambda mask: mask[:, seed], *masks)
    graphs = {('whole', 1.0): data}
    for ratio in SETS[name]:
        graphs['ours', ratio] = small = csc.wl.coarsen(data, ratio)
        drawn = np.random.default_rng(seed).integers(small.num_nodes, size=data.num_nodes)
        means = KMeans(small.num_nodes, n_init=1, random_state=seed).fit_predict(data.x)
        graphs['random', ratio], graphs['k-means', ratio] = (
            by_colors(data, c) for c in (drawn, means)
        )
    guessed = {'y': small.y[small.lift_index], 'train_mask': torch.ones_like(data.train_mask)}
    graphs['guessed', 1.0] = data.clone().update(guessed)
    return {
        k: [train(layer, g, data, seed) for layer in LAYERS.values()] for k, g in graphs.items()
    }


def real(seeds: int) -> None:
    names = ['Whole', 'Whole, guessed labels', 'Random', 'k-means', 'coarsen']
    print_row(['Data', 'Model', 'Nodes', *names, 'Target'], header=True)
    runs = iter(in_processes(run, [(name, seed) for name in SETS for seed in range(seeds)]))
    for name, ratios in SETS.items():
        own = [next(runs) for _ in range(seeds)]
        for i, layer in enumerate(LAYERS):
            for ratio, allowed in ratios.items():
                keys = [('whole', 1.0), ('guessed', 1.0)]
                keys += [(key, ratio) for key in ('random', 'k-means', 'ours')]
                found = np.array([[each[key][i] for each in own] for key in keys])
                gap = found[-1].mean() - found[0].mean()
                target = verdict(f'{gap:+.1f}, at least {-allowed}', gap >= -allowed)
                print_row([name, layer, f'{ratio:.0%}', *map(mean_and_spread, found), target])


def generated(num_nodes: int) -> Data:
    """Ten classes. Half the edges stay in one, and features are noisy about its centre."""
    torch.manual_seed(0)
    y, source = torch.arange(num_nodes) % 10, torch.randint(num_nodes, (10 * num_nodes,))
    target = torch.randint(num_nodes // 10, source.shape) * 10
    target += torch.where(torch.rand(len(source)) < 0.45, source % 10, target.roll(1) // 10 % 10)
    x = torch.randn(num_nodes, 64).add_(0.1 * torch.randn(10, 64)[y])
    edge_index = torch.stack([torch.cat([source, target]), torch.cat([target, source])])
    return Data(x=x, edge_index=edge_index, y=y, train_mask=torch.rand(num_nodes) < 0.1)


class _Symmetric(torch.autograd.Function):
    """A product with a symmetric matrix. torch would transpose it in each backward pass."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix @ x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix @ gradient


class _FastGCN(GCNConv):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels, normalize=False)

    def forward(self, x: Tensor, matrix: Tensor) -> Tensor:
        return _Symmetric.apply(matrix, self.lin(x)) + self.bias


def _matrix(data: Data) -> Tensor:
    edge_index, weight = gcn_norm(data.edge_index, num_nodes=data.num_nodes)
    return to_torch_csr_tensor(edge_index.flip(0), weight, data.num_nodes)


def _fit(layer: Any, data: Data, edges: Tensor) -> dict[str, Tensor]:
    model = Model(layer, 64, 32, 10)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)
    for _ in range(100):
        optimizer.zero_grad()
        cross_entropy(model(data.x, edges)[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()
    return model.state_dict()


def _whole(data: Data) -> dict[str, Tensor]:
    return _fit(_FastGCN, data, _matrix(data))


def _small(data: Data) -> dict[str, Tensor]:
    small = csc.wl.coarsen(data, 0.01)
    return _fit(partial(GCNConv, cached=True), small, small.edge_index)


def _measured(method: Callable[[Data], Any], num_nodes: int) -> tuple[float, float, float]:
    """Seconds, the process's peak memory in GB, and the accuracy on the other nodes."""
    torch.set_num_threads(THREADS)
    method(generated(2000))  # Compiles.
    seconds, weights = timed(partial(method, data := generated(num_nodes)))
    peak, model = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, Model(_FastGCN, 64, 32, 10)
    model.load_state_dict(weights)
    with torch.no_grad():
        out = model.eval()(data.x, _matrix(data))
    return seconds, peak / 1e6, score(out[~data.train_mask], data.y[~data.train_mask])


def large() -> None:
    with ProcessPoolExecutor(1, get_context('spawn'), max_tasks_per_child=1) as pool:
        tenth, ours, peer = pool.map(_measured, (_small, _small, _whole), (10**5, 10**6, 10**6))
    speed, growth = peer[0] / ours[0], ours[0] / tenth[0]
    is_met = speed >= 10 and ours[1] < peer[1] and ours[2] >= peer[2] - 1
    print_row(['GCN, 100 epochs', 'Time', 'Peak memory', 'Accuracy', 'Target'], header=True)
    for name, (seconds, peak, accuracy), target in (
        ('whole', peer, ''),
        (
            '1%',
            ours,
            verdict(f'{speed:.1f}x, at least 10x, in less memory, within a point', is_met),
        ),
        ('1% of a tenth', tenth, verdict(f'{growth:.1f}x, at most 13x', growth <= 13)),
    ):
        print_row([name, f'{seconds:.1f} s', f'{peak:.1f} GB', f'{accuracy:.1f}', target])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--part', choices=['real', 'large'], nargs='+', default=['real', 'large'])
    parser.add_argument('--seeds', type=int, default=5, help='or splits')
    options = parser.parse_args()
    print_setting('torch-geometric')
    for name in options.part:
        real(options.seeds) if name == 'real' else large()


if __name__ == '__main__':
    main()
