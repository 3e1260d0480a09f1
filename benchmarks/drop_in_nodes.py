"""StableConv beside PyG's layers, in four ordinary models of nodes and links."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import BatchNorm1d, LayerNorm, Linear, ModuleList
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, dropout
from torch_geometric import seed_everything
from torch_geometric.data import Data
from torch_geometric.nn import MLP, GATConv, GCNConv, GINConv, SAGEConv
from torch_geometric.transforms import NormalizeFeatures, RandomLinkSplit
from torch_geometric.utils import to_torch_csr_tensor

import pyg_csc as csc
from benchmarks.harness import in_processes, mean_and_error, print_row, print_setting, verdict
from benchmarks.public_sets import node_set


class FastSAGE(SAGEConv):
    """The same function, with the mean taken after the linear map, where rows are short."""

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        sent = x @ self.lin_l.weight.T
        return self.propagate(edge_index, x=(sent, sent)) + self.lin_l.bias + self.lin_r(x)


OURS = 'StableConv'
LAYERS: dict[str, Any] = {
    'GCN': partial(GCNConv, cached=True),
    'GraphSAGE': FastSAGE,
    'GAT': GATConv,
    'GIN': lambda size, out: GINConv(MLP([size, max(out, 32), out], norm=None)),
    OURS: csc.nn.StableConv,
}
# The rate, width, depth, dropout, weight decay and norm of Luo, Shi and Wu (2024); our epochs.
DEEP = {
    'minesweeper': (0.01, 64, 12, 0.2, 0, BatchNorm1d, 250),
    'Photo': (0.001, 256, 6, 0.5, 5e-5, LayerNorm, 60),
    'squirrel': (0.01, 256, 4, 0.7, 5e-4, BatchNorm1d, 60),
}


class Model(torch.nn.Module):
    def __init__(
        self, layer: Any, in_channels: int, hidden_channels: int, out_channels: int, p: float = 0.5
    ) -> None:
        super().__init__()
        self.first, self.p = layer(in_channels, hidden_channels), p
        self.second = layer(hidden_channels, out_channels)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        x = dropout(self.first(x, edge_index).relu(), self.p, self.training)
        return self.second(x, edge_index)


class Residual(torch.nn.Module):
    def __init__(self, layer: Any, sizes: list[int], classes: int, p: float, norm: Any) -> None:
        super().__init__()
        self.blocks: Any = ModuleList(
            ModuleList([layer(size, sizes[-1]), Linear(size, sizes[-1]), norm(sizes[-1])])
            for size in sizes
        )
        self.head, self.p = Linear(sizes[-1], classes), p

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        for conv, skip, norm in self.blocks:
            x = dropout(norm(conv(x, edge_index) + skip(x)).relu(), self.p, self.training)
        return self.head(x)


def fastest_form(layer: str, data: Data) -> Tensor:
    if layer in (OURS, 'GAT'):
        return data.edge_index
    return to_torch_csr_tensor(data.edge_index.flip(0), size=data.size())


def train(model: Any, losses: Iterator[Tensor], look: Any, every: int, **options: float) -> float:
    """The test score, in percent, at the best look at the validation data."""
    optimizer, found = torch.optim.Adam(model.parameters(), fused=True, **options), []  # type: ignore[arg-type]
    for step, loss in enumerate(losses, 1):
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % every == 0:
            with torch.no_grad():
                found.append(look(model.eval()))
            model.train()
    return 100 * max(found, key=lambda each: each[0])[1]


def node_scores(data: Data, graph: Tensor, model: Any) -> list[float]:
    """Accuracy, or ROC AUC for two classes."""
    out, masks = model(data.x, graph), (data.val_mask, data.test_mask)
    if out.size(1) == 2:
        return [roc_auc_score(data.y[mask], out[mask].diff()) for mask in masks]
    return [(out.argmax(1) == data.y)[mask].float().mean().item() for mask in masks]


def full_batch(model: Any, layer: str, data: Data, epochs: int, **options: float) -> float:
    graph, mask = fastest_form(layer, data), data.train_mask
    losses = (cross_entropy(model(data.x, graph)[mask], data.y[mask]) for _ in range(epochs))
    return train(model, losses, partial(node_scores, data, graph), 5, **options)


def two_layers(layer: str, data: Data) -> float:
    model = Model(LAYERS[layer], data.num_features, 32, data.num_classes)
    epochs = 200 if data.name in ('minesweeper', 'Photo') or data.is_normalized else 100
    return full_batch(model, layer, data, epochs, lr=0.01, weight_decay=5e-4)


def deep(layer: str, data: Data) -> float:
    lr, width, depth, p, decay, norm, epochs = DEEP[data.name]
    sizes = [data.num_features] + [width] * (depth - 1)
    model = Residual(LAYERS[layer], sizes, data.num_classes, p, norm)
    return full_batch(model, layer, data, epochs, lr=lr, weight_decay=decay)


def sampled(layer: str, data: Data) -> float:
    model = Model(LAYERS[layer], data.num_features, 64, data.num_classes)
    loader = csc.loader.NeighborLoader(data, [5, 5], data.train_mask, batch_size=256, shuffle=True)
    losses = (
        cross_entropy(model(b.x, b.edge_index)[: b.batch_size], b.y[: b.batch_size])
        for _ in range(10)
        for b in loader
    )
    look = partial(node_scores, data, fastest_form(layer, data))
    return train(model, losses, look, len(loader), lr=0.01, weight_decay=5e-4)


def links(layer: str, data: Data) -> float:
    """The model and the split of PyG's example ``link_pred.py``."""
    split = RandomLinkSplit(0.05, 0.1, is_undirected=True, add_negative_train_samples=False)
    seen, *held_out = split(Data(data.x, data.edge_index))
    model = Model(LAYERS[layer], data.num_features, 128, 64, p=0)
    graph, positive = fastest_form(layer, seen), seen.edge_label_index
    labels = torch.tensor([1.0, 0]).repeat_interleave(positive.size(1))

    def logits(z: Tensor, pairs: Tensor) -> Tensor:
        return (z.index_select(0, pairs[0]) * z.index_select(0, pairs[1])).sum(dim=1)

    def loss() -> Tensor:
        pairs = torch.cat([positive, torch.randint_like(positive, data.num_nodes)], dim=1)
        return binary_cross_entropy_with_logits(logits(model(data.x, graph), pairs), labels)

    def look(model: Any) -> list[float]:
        z = model(data.x, graph)
        return [roc_auc_score(d.edge_label, logits(z, d.edge_label_index)) for d in held_out]

    lr = 0.001 if data.name == 'Photo' else 0.01  # On Photo, 0.01 kills the peers' ReLUs.
    return train(model, (loss() for _ in range(100)), look, 5, lr=lr)


class Part(NamedTuple):
    score: Callable[[str, Data], float]
    runs: dict[str, int]  # For each set, the number of its splits, or of seeds if it has one split.
    margins: dict[str, float]  # For each peer that a target names, the least lead over it.
    others: tuple[str, ...] = ()


PARTS = {
    'two': Part(
        two_layers,
        dict.fromkeys(['Photo', 'CiteSeer', 'actor', 'Cora', 'minesweeper'], 5)
        | dict.fromkeys(['squirrel', 'chameleon', 'wisconsin'], 10),
        {'GCN': -1, 'GraphSAGE': -1},
        ('GAT', 'GIN'),
    ),
    'deep': Part(deep, {'Photo': 2, 'minesweeper': 2, 'squirrel': 5}, {'GCN': 0, 'GraphSAGE': 0}),
    'sampled': Part(sampled, {'Photo': 5, 'squirrel': 10, 'dense': 5}, {'GraphSAGE': 0}),
    'links': Part(links, {'Photo': 2, 'CiteSeer': 5, 'Cora': 5}, {'GCN': -1, 'GraphSAGE': 0}),
}


def run(normalize: bool, job: tuple[str, str, str]) -> np.ndarray:
    (part, name, layer), scores = job, []
    warnings.filterwarnings('ignore', 'Sparse ')
    whole = NormalizeFeatures()(node_set(name)) if normalize else node_set(name)
    whole.update({'name': name, 'is_normalized': normalize, 'num_classes': int(whole.y.max()) + 1})
    for seed in range(PARTS[part].runs[name]):
        data = whole.clone()
        for key in ('train_mask', 'val_mask', 'test_mask'):
            data[key] = data[key][:, seed] if data[key].dim() > 1 else data[key]
        seed_everything(seed)
        scores.append(PARTS[part].score(layer, data))
    return np.array(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--part', choices=PARTS, nargs='+', default=list(PARTS))
    parser.add_argument('--data', nargs='+', help='only these sets')
    parser.add_argument('--normalize', action='store_true', help='scale each row of x to sum 1')
    parser.add_argument('--short', action='store_true', help='only the peers that a target names')
    options = parser.parse_args()
    print_setting('torch-geometric', threads=1)
    for part in options.part:
        _, runs, margins, others = PARTS[part]
        names = [name for name in runs if name in (options.data or runs)]
        layers, leads = [*margins, *(() if options.short else others), OURS], []
        jobs = list(product([part], names, reversed(layers)))
        found = dict(zip(jobs, in_processes(partial(run, options.normalize), jobs), strict=True))
        print_row([part, *layers, 'Lead over the better', 'Target'], header=True)
        for name in names:
            lead = {peer: found[part, name, OURS] - found[part, name, peer] for peer in margins}
            leads.append(min(lead.values(), key=np.mean))
            is_met = all(lead[peer].mean() >= least for peer, least in margins.items())
            target = ', '.join(f'{peer} {least:+}' for peer, least in margins.items())
            cells = (mean_and_error(found[part, name, layer]) for layer in layers)
            print_row([name, *cells, mean_and_error(leads[-1]), verdict(target, is_met)])
        mean = np.mean([each.mean() for each in leads])
        means = (np.mean([found[part, name, layer].mean() for name in names]) for layer in layers)
        print_row(['Mean', *(f'{each:.1f}' for each in (*means, mean)), ''])
        is_whole = part == 'two' and not options.data
        print(verdict(f'Mean lead {mean:.2f}, at least 1', mean >= 1) if is_whole else '')


if __name__ == '__main__':
    main()
