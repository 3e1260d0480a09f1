"""``LinkNet`` with its defaults in a plain loop, beside heuristics, a tuned GCN and MPLP."""

import argparse
import copy
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import scipy.io
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import Data
from torch_geometric.utils import negative_sampling, to_undirected

import pyg_csc as csc
from benchmarks.harness import (
    data_path,
    in_processes,
    mean_and_error,
    print_row,
    print_setting,
    verdict,
)
from benchmarks.public_sets import node_set
from pyg_csc._benchmark.ranks import Ranks

# Hits@50, from Tables 1 and 2 of Dong, Guo and Chawla (2024).
MPLP = {'USAir': 92.12, 'PB': 52.55, 'Celegans': 74.28, 'Power': 32.66, 'Photo': 58.08}
SPLITS = dict.fromkeys(MPLP, 10) | {'Photo': 3, 'Cora': 5, 'CiteSeer': 5, 'random': 5}
HEURISTICS = {'common neighbours': 0, 'resource allocation': 1, 'Adamic-Adar': 2}
WHOLE, BATCH = 16_384, 4096  # More positive links than the first are taken in batches.

Folds = dict[str, dict[str, Tensor]]


def load(name: str) -> Data:
    if name in ('Photo', 'Cora', 'CiteSeer'):
        data = node_set(name)
        return Data(data.x, data.edge_index)
    if name == 'random':
        net = nx.to_scipy_sparse_array(nx.gnm_random_graph(1000, 5000, seed=0), format='coo')
    else:
        net = scipy.io.loadmat(data_path(f'seal/{name}.mat'))['net'].tocoo()
    return Data(
        edge_index=torch.tensor(np.stack([net.row, net.col])).long(), num_nodes=net.shape[0]
    )


def split(data: Data, seed: int) -> Folds:
    """70, 10 and 20% of the edges, each with as many uniform non-edges."""
    torch.manual_seed(seed)
    edges, size = data.edge_index[:, data.edge_index[0] < data.edge_index[1]], data.num_nodes
    others = torch.randint(size, (2, 3 * edges.size(1))).sort(dim=0).values.unique(dim=1)
    is_edge = torch.isin(others[0] * size + others[1], edges[0] * size + edges[1])
    count, others = edges.size(1), others[:, ~is_edge & (others[0] != others[1])]
    folds: Folds = {part: {} for part in ('train', 'validation', 'test')}
    for sign, own in (('positive', edges), ('negative', others)):
        own = own.T[torch.randperm(own.size(1))[:count]]
        for part, some in zip(
            folds, own.tensor_split([7 * count // 10, 8 * count // 10]), strict=True
        ):
            folds[part][sign] = some
    return folds


def figures(logits: Tensor) -> np.ndarray:
    """Hits@50, Hits@20, MRR and ROC AUC in percent, where the first half are the positives."""
    ranks = Ranks.of(np.arange(len(logits)) < len(logits) // 2, logits.numpy(), None)
    auc = 1 - (ranks.middle - 1) / len(ranks.above)
    return 100 * np.mean([ranks.hits(50), ranks.hits(20), 1 / ranks.middle, auc], axis=1)


def link_net(data: Data, folds: Folds) -> dict[str, Tensor]:
    """The step is chosen by the validation links' ROC AUC. Training knows of no held-out edge."""
    train, (validation, test) = folds['train']['positive'].T, _links(folds)
    edges, model = to_undirected(train), csc.models.LinkNet(data.num_features, 64, 2)
    optimizer, best, state = torch.optim.Adam(model.parameters(), 0.01), -1.0, {}
    is_whole = train.size(1) <= WHOLE
    steps, size = (100, WHOLE) if is_whole else (300, BATCH)
    for step in range(1, steps + 1):
        if not is_whole:
            optimizer.param_groups[0]['lr'] = 0.01 * np.cos(np.pi / 2 * (step - 1) / steps) ** 2
        positive = train[:, torch.randperm(train.size(1))[:size]]
        links = torch.cat([positive, negative_sampling(edges, data.num_nodes, positive.size(1))], 1)
        labels = (torch.arange(links.size(1)) < positive.size(1)).float()
        optimizer.zero_grad()
        binary_cross_entropy_with_logits(model.train()(data.x, edges, links), labels).backward()
        optimizer.step()
        if step % (steps // 10) == 0:
            with torch.no_grad():
                score = figures(model.eval()(data.x, edges, validation))[-1]
            if score > best:
                best, state = score, copy.deepcopy(model.state_dict())
    model.load_state_dict(state)
    more = to_undirected(torch.cat([train, folds['validation']['positive'].T], dim=1))
    with torch.no_grad():
        return {
            'LinkNet': model.eval()(data.x, edges, test),
            'LinkNet, with the validation edges': model(data.x, more, test),
        }


def peers(data: Data, folds: Folds, gcn: dict[str, Any] | None) -> dict[str, Tensor]:
    edges = to_undirected(folds['train']['positive'].T)
    features = csc.wl.link_features(edges, _links(folds)[1], data.num_nodes, num_hops=1)
    found = {name: features[:, column] for name, column in HEURISTICS.items()}
    if gcn is not None:  # Without features, each node has a vector of its own.
        x = torch.eye(data.num_nodes) if data.x is None else data.x
        result = csc.audit.benchmark(
            [],
            Data(x, data.edge_index),
            level='link',
            folds=folds,
            baselines=['gcn'],
            seeds=1,
            **gcn,
        )
        found['GCN'] = torch.tensor(result.predictions()['logit'].to_numpy())
    return found


def _links(folds: Folds) -> list[Tensor]:
    return [torch.cat(list(folds[part].values())).T for part in ('validation', 'test')]


def one_split(name: str, seed: int) -> dict[str, np.ndarray]:
    data = load(name)
    gcn = {'trials': 12 if data.x is not None else 4, 'epochs': 100, 'num_layers': [1, 2, 3]}
    gcn |= {'metric': 'hits@50', 'hidden_channels': 64 if data.x is None else None}
    folds = split(data, seed)
    found = link_net(data, folds) | peers(data, folds, None if name in ('Photo', 'random') else gcn)
    return {model: figures(logits) for model, logits in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data', choices=SPLITS, nargs='+', default=list(SPLITS))
    options = parser.parse_args()
    print_setting('torch-geometric', 'optuna', threads=1)
    print_row(
        ['Data, splits', 'Model', 'Hits@50', 'Hits@20', 'MRR', 'ROC AUC', 'Target'], header=True
    )
    leads = {}
    for name in options.data:
        found = in_processes(partial(one_split, name), range(SPLITS[name]))
        runs = {model: [each[model] for each in found] for model in found[0]}
        ours, others = (
            np.mean(runs['LinkNet'], 0),
            [np.mean(own, 0) for own in list(runs.values())[2:]],
        )
        target = verdict('ahead of all', bool((ours > np.array(others)).all()))
        if name in MPLP:
            leads[name] = ours[0] - MPLP[name]
            target = verdict(f'{leads[name]:+.1f} to MPLP', leads[name] > 0)
        elif name == 'random':
            target = verdict('chance', abs(ours[-1] - 50) < 1.5)
        for model, own in runs.items():
            cells = [*map(mean_and_error, np.array(own).T), target * (model == 'LinkNet')]
            print_row([f'{name}, {len(own)}', model, *cells])
    if all(name in leads for name in list(MPLP)[:4]):
        lead = np.mean([leads[name] for name in list(MPLP)[:4]])
        print(verdict(f'{lead:+.1f} on average on the first four, at least 4', bool(lead >= 4)))


if __name__ == '__main__':
    main()
