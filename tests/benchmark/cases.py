"""What the tests of ``benchmark`` share."""

import json

import torch
from torch_geometric.data import InMemoryDataset

from tests.helpers import communities, cycles, path

QUICK = {'epochs': 2, 'hidden_channels': 8, 'num_layers': 2, 'seeds': 1}
FOLD = {'train': range(24), 'validation': range(24, 32), 'test': range(32, 40)}


def shapes():
    """Paths and cycles of the same sizes: only the edges tell which."""
    return [
        (path, cycles)[i % 2](4 + i // 2 % 5).update({'y': torch.tensor([i % 2])})
        for i in range(40)
    ]


def stored(graphs, kind='Stored', **attributes):
    dataset = type(kind, (InMemoryDataset,), attributes)()
    dataset.data, dataset.slices = dataset.collate(graphs)
    return dataset


def scores(result, key='test'):
    assert not result.errors
    return {run['model']: run[key] for run in result.runs}


def without_times(result):
    return [json.dumps(run | {'seconds': 0}) for run in result.runs]


def blocks(noise=1.0):
    """Four communities with noisy features, and one split of their nodes."""
    data, part = communities(), torch.arange(200) % 4
    data.x = torch.eye(4)[data.y] + noise * torch.randn(200, 4)
    return data.update({'train_mask': part < 2, 'val_mask': part == 2, 'test_mask': part == 3})
