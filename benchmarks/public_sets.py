"""The node-level and molecular data sets, as PyG objects."""

import tarfile
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot
from torch_geometric.data import Data
from torch_geometric.io import read_npz
from torch_geometric.utils import index_to_mask, to_undirected

import pyg_csc as csc
from benchmarks.harness import data_path
from pyg_csc._benchmark.datasets import read_dataset

Parts = list[list[Data]]  # For training, validation and testing.


def planetoid(name: str) -> Data:
    return read_dataset(data_path(f'planetoid/{name}')).graphs[0]


def heterophilous(name: str, num_splits: int = 10) -> Data:
    data = read_dataset(data_path(f'heterophilous/{name}.npz')).graphs[0]
    return data.apply(lambda mask: mask[:, :num_splits], 'train_mask', 'val_mask', 'test_mask')


def node_set(name: str) -> Data:
    """A graph with its public split or splits."""
    if name in ('Cora', 'CiteSeer'):
        return planetoid(name)
    if name == 'dense':
        return _dense_graph()
    if name != 'Photo':
        return heterophilous(f'{name}_filtered' if name in ('chameleon', 'squirrel') else name)
    data, split = read_npz(data_path('photo/amazon_photo.npz')), _arrays('photo/split.npz')
    for key, part in (('train', 'train'), ('val', 'valid'), ('test', 'test')):
        data[f'{key}_mask'] = index_to_mask(split[part], data.num_nodes)
    return data


def _dense_graph(size: int = 6000, degree: int = 100, classes: int = 6) -> Data:
    """Noisy features, log-normal degrees, and a fifth of the edges drawn within a class."""
    torch.manual_seed(1)
    y, weight = torch.arange(size) % classes, torch.randn(size).mul(0.7).exp()
    source, target = torch.multinomial(weight, size * degree, True).view(2, -1)
    alike = target - target % classes + y[source]
    edges = torch.stack([source, alike.where(torch.rand(len(alike)) < 0.2, target)])
    x, part = torch.randn(size, 48) + 0.15 * torch.randn(classes, 48)[y], torch.randint(4, (size,))
    masks = {'train_mask': part < 2, 'val_mask': part == 2, 'test_mask': part == 3}
    return Data(x, to_undirected(edges[:, edges[0] != edges[1]]), y=y, **masks)


def on_errica_folds(models: Any, name: str, **options: Any) -> csc.audit.Benchmark:
    """A TU set, on the ten folds of Errica et al. (2020)."""
    with tempfile.TemporaryDirectory() as folder, tarfile.open(data_path('tu.tar.xz')) as archive:
        archive.extractall(folder, filter='data')
        folds = data_path(f'tu_splits/{name}_splits.json')
        return csc.audit.benchmark(models, Path(folder, 'tu', name), folds=folds, **options)


def scores(result: csc.audit.Benchmark, key: str = 'test') -> dict[str, np.ndarray]:
    """Each model's runs, with accuracy and ROC AUC in percent."""
    if result.errors:
        raise RuntimeError(result.errors)
    is_share = key == 'test' and result.settings['metric'] in ('accuracy', 'roc_auc')
    found: dict[str, list[float]] = {}
    for run in result.runs:
        found.setdefault(run['model'], []).append(run[key] * (100 if is_share else 1))
    return {model: np.array(values) for model, values in found.items()}


def zinc() -> Parts:
    files = (_arrays(f'zinc/{part}.npz') for part in ('train', 'val', 'test'))
    return [
        _molecules(
            one_hot(each['atom_type'].long(), 28),
            one_hot(each['bond_type'].long() - 1, 3),
            *(each[key] for key in ('edges', 'num_nodes', 'num_edges', 'y')),
        )
        for each in files
    ]


def _arrays(name: str) -> dict[str, Tensor]:
    return {key: torch.from_numpy(array) for key, array in np.load(data_path(name)).items()}


def _molecules(
    x: Tensor, bond: Tensor, edges: Tensor, num_nodes: Tensor, num_edges: Tensor, y: Tensor
) -> list[Data]:
    """The files hold each bond once."""
    nodes, bonds = num_nodes.tolist(), num_edges.tolist()
    columns = (
        x.float().split(nodes),
        bond.float().split(bonds),
        edges.long().split(bonds),
        y.float(),
    )
    return [
        Data(x=x, edge_index=torch.cat([e, e.flip(1)]).T, edge_attr=bond.repeat(2, 1), y=y[None])
        for x, bond, e, y in zip(*columns, strict=True)
    ]
