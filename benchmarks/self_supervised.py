"""presets.self_supervised beside DeepGraphInfomax, CCA-SSG and features that need no training.

Every trained row has PyG's GCN of two layers and width 512, unless it says otherwise. The peers get
their papers' settings for each set and a CSR matrix, on which they are fastest. DeepGraphInfomax
also gets the best of three checkpoints on the validation nodes.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data
from torch_geometric.nn import GCN, DeepGraphInfomax
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import dropout_edge, mask_feature, to_torch_csr_tensor

import pyg_csc as csc
from benchmarks.harness import mean_and_spread, print_row, print_setting, timed, verdict
from benchmarks.public_sets import node_set

WIDTH = 512
PUBLISHED = {'Cora': 84.2, 'CiteSeer': 73.4, 'Photo': 93.2}
HETEROPHILOUS = ('chameleon', 'squirrel', 'actor', 'wisconsin')
# Steps, lambda, and the shares of edges and of features that a view lacks (Zhang et al., 2021).
CCA_SSG = {'Cora': (20, 1e-3, 0.4, 0.1), 'CiteSeer': (20, 5e-4, 0.4, 0.0)}
CCA_SSG['Photo'] = (50, 1e-3, 0.3, 0.2)
OURS, DEFAULT, LONG = 'self_supervised', 'with its own encoder', 'with four times the epochs'
SAMPLED, RAW = 'in batches of 1,024', 'raw features'

Candidates = Iterator[tuple[str, Tensor]]  # A row of the table, and vectors for it.


def splits(name: str, data: Data, seed: int) -> list[list[np.ndarray]]:
    """Photo has a tenth each for training and validation. Of ten splits, a seed takes two."""
    if name == 'Photo':
        order = np.random.default_rng(seed).permutation(data.num_nodes)
        return [np.split(order, [len(order) // 10, len(order) // 5])]
    masks = [data[f'{part}_mask'].view(data.num_nodes, -1) for part in ('train', 'val', 'test')]
    columns = [2 * seed % 10, (2 * seed + 1) % 10] if name in HETEROPHILOUS else [0]
    return [[mask[:, i].nonzero()[:, 0].numpy() for mask in masks] for i in columns]


def probe(z: Tensor, y: np.ndarray, split: list[np.ndarray]) -> tuple[float, float]:
    """Validation and test accuracy, with the scaling and the C that do best on validation."""
    z, (train, *others), found = z.detach().cpu(), split, []
    z = z - z.mean(dim=0)
    for rows in ((z / z.square().sum(dim=1).mean().sqrt()).numpy(), normalize(z).numpy()):
        for strength in (0.3, 3, 30, 300):
            model = LogisticRegression(C=strength, max_iter=200).fit(rows[train], y[train])
            found.append([100 * model.score(rows[ids], y[ids]) for ids in others])
    return tuple(max(found, key=lambda pair: pair[0]))


def normalized(edge_index: Tensor, size: int) -> Tensor:
    edge_index, weight = gcn_norm(edge_index, num_nodes=size)
    return to_torch_csr_tensor(edge_index.flip(0), weight, size)


def gcn(data: Data, **options: Any) -> GCN:
    return GCN(data.num_features, WIDTH, num_layers=2, **options).to(data.x.device)


def descend(model: torch.nn.Module, loss: Callable[[], Tensor], steps: int) -> Iterator[int]:
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        yield step


def untrained(name: str, data: Data, seed: int) -> Candidates:
    yield 'the untrained GCN', gcn(data)(data.x, data.edge_index)


def propagated(name: str, data: Data, seed: int) -> Candidates:
    x, matrix = normalize(data.x), normalized(data.edge_index, data.num_nodes)
    for hops in range(1, 9):
        x = matrix @ x
        if hops in (1, 2, 4, 8):
            yield 'propagated features', x


def infomax(name: str, data: Data, seed: int) -> Candidates:
    graph = data.x, normalized(data.edge_index, data.num_nodes)
    model = DeepGraphInfomax(
        WIDTH,
        gcn(data, normalize=False),
        summary=lambda z, *_: z.mean(dim=0).sigmoid(),
        corruption=lambda x, matrix: (x[torch.randperm(len(x))], matrix),
    ).to(data.x.device)
    for step in descend(model, lambda: model.loss(*model(*graph)), 100):
        if step in (25, 50, 100):
            yield 'DeepGraphInfomax', model.encoder(*graph)


def cca_ssg(name: str, data: Data, seed: int) -> Candidates:
    (steps, weight, edges, features), size = CCA_SSG[name], data.num_nodes
    encoder = gcn(data, normalize=False)

    def view() -> Tensor:
        matrix = normalized(dropout_edge(data.edge_index, edges)[0], size)
        z = encoder(mask_feature(data.x, features)[0], matrix)
        return (z - z.mean(dim=0)) / z.std(dim=0) / size**0.5

    def loss() -> Tensor:
        a, b, one = view(), view(), torch.eye(WIDTH, device=data.x.device)
        return -(a * b).sum() + weight * sum((z.T @ z - one).square().sum() for z in (a, b))

    list(descend(encoder, loss, steps))
    yield 'CCA-SSG', encoder(data.x, normalized(data.edge_index, size))


def own_loop(name: str, data: Data, seed: int, is_fixed: bool) -> Candidates:
    encoder, criterion = gcn(data), csc.nn.LGALLoss()
    given = {'edge_index': data.edge_index}
    if is_fixed:
        given = {'context': csc.nn.FeatureContexts(data.num_features, WIDTH).fit(data)(data)}

    def loss() -> Tensor:
        return criterion(encoder(data.x, dropout_edge(data.edge_index)[0]), **given)

    list(descend(encoder, loss, 50))
    yield f'50 steps of LGALLoss, on {next(iter(given))}', encoder(data.x, data.edge_index)


def ours(name: str, data: Data, seed: int, row: str = OURS, **options: Any) -> Candidates:
    encoder = None if row == DEFAULT else gcn(data)
    model = csc.presets.self_supervised(data, encoder).to(data.x.device)
    epochs = 4 * model.schedule().epochs if row == LONG else None
    yield row, csc.fit(model, epochs, seed=seed, **options).vectors
    if row in (OURS, LONG) and name in PUBLISHED:
        yield f'{row}: the GCN alone', encoder(data.x, data.edge_index)
    if row == OURS:
        yield f'{row}: the contexts alone', model.contexts(data)


def methods(name: str) -> list[Callable[..., Candidates]]:
    found = [ours, partial(ours, row=DEFAULT)]
    if name in HETEROPHILOUS:
        return [*found, lambda name, data, seed: iter([(RAW, data.x)])]
    found.append(partial(ours, row=LONG))
    if name == 'Photo':
        found.append(partial(ours, row=SAMPLED, batch_size=1024))
    else:
        found += [partial(own_loop, is_fixed=is_fixed) for is_fixed in (True, False)]
    return [*found, untrained, propagated, cca_ssg, infomax]


def measure(name: str, seed: int, device: str) -> dict[str, tuple[float, float]]:
    """For each row, the test accuracy of its best candidate, and the seconds until that one."""
    data, found = node_set(name), defaultdict(list)
    y, parts = data.y.numpy(), splits(name, data, seed)
    for method in methods(name):
        torch.manual_seed(seed)
        candidates, total = method(name, Data(data.x, data.edge_index).to(device), seed), 0.0

        def following(candidates: Candidates = candidates) -> Any:
            return next(((row, z.detach().cpu()) for row, z in candidates), None)

        while (step := timed(following))[1]:
            total, (row, z) = total + step[0], step[1]
            found[row].append((*np.mean([probe(z, y, split) for split in parts], axis=0), total))
    return {row: max(each, key=lambda scores: scores[0])[1:] for row, each in found.items()}


def verdicts(name: str, found: dict[str, np.ndarray]) -> Iterator[str]:
    score = {row: each[:, 0].mean() for row, each in found.items()}
    if name in HETEROPHILOUS:
        for row in (OURS, DEFAULT):
            yield verdict(
                f'{row}, {score[row] - score[RAW]:+.1f} to the {RAW}', score[row] >= score[RAW]
            )
        return
    peers = ('the untrained GCN', 'propagated features', 'CCA-SSG', 'DeepGraphInfomax')
    best = max(peers[2:], key=score.__getitem__)
    ratio = np.median(found[OURS][:, 1]) / np.median(found[best][:, 1])
    yield verdict(f'within 0.5 of {PUBLISHED[name]}', score[OURS] >= PUBLISHED[name] - 0.5)
    yield verdict('ahead of all peers', all(score[OURS] > score[peer] for peer in peers))
    yield verdict(f'{ratio:.2f} of the time of {best}, at most 0.5', ratio <= 0.5)
    yield verdict('at most 0.5 lost in a long run', score[LONG] >= score[OURS] - 0.5)
    if SAMPLED in score:
        yield verdict('batches within a point', score[SAMPLED] >= score[OURS] - 1)


def main() -> None:
    sets = [*PUBLISHED, *HETEROPHILOUS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--sets', choices=sets, nargs='+', default=sets)
    parser.add_argument('--seeds', type=int, default=5)
    parser.add_argument('--device', default='cpu')
    options, leads = parser.parse_args(), []
    warnings.simplefilter('ignore')
    print_setting('torch-geometric', threads=torch.get_num_threads())
    print_row(['Data', 'Vectors', 'Accuracy', 'Time'], header=True)
    for name in options.sets:
        with threadpool_limits(1, 'blas'):
            runs = [measure(name, seed, options.device) for seed in range(options.seeds)]
        found = {row: np.array([run[row] for run in runs]) for row in runs[0]}
        for row, each in found.items():
            print_row([name, row, mean_and_spread(each[:, 0]), f'{np.median(each[:, 1]):.1f} s'])
        print_row([name, '; '.join(verdicts(name, found)), '', ''])
        leads += [found[DEFAULT][:, 0].mean() - PUBLISHED[name]] if name in PUBLISHED else []
    if leads:
        print(verdict(f'\n{DEFAULT}, {np.mean(leads):+.1f} to the published', np.mean(leads) > 0))


if __name__ == '__main__':
    main()
