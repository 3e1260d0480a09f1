import pytest
import torch
from torch_geometric.datasets import TUDataset

from pyg_csc.audit import bounds
from tests.helpers import cycles, path

GRAPHS = [cycles(6), cycles(3, 3), cycles(6), path(6), path(6), path(2)]
LABELS = ['a', 'b', 'a', 'c', 'c', 'a']


def test_conflicts_limit_accuracy():
    result = bounds(GRAPHS, y=LABELS)
    assert (result.num_classes, result.accuracy, result.conflicts) == (3, 5 / 6, [[0, 1, 2]])
    assert bounds(GRAPHS, '2-fwl', y=LABELS).accuracy == 1
    assert bounds(GRAPHS, num_rounds=0, y=LABELS).num_correct == 3


@pytest.mark.parametrize('train', [[0, 3], torch.arange(6) % 3 == 0])
def test_test_graphs_that_were_seen(train):
    result = bounds(GRAPHS, y=LABELS, train_index=train)
    assert (result.seen, result.num_items, result.num_correct) == ({1: 0, 2: 0, 4: 3}, 4, 3)


def test_nodes():
    result = bounds(path(5, y=torch.tensor([0, 1, 2, 1, 1])), level='node')
    assert (result.num_correct, result.conflicts) == (4, [[0, 4]])


@pytest.mark.parametrize(
    ('options', 'message'),
    [({}, 'no y'), ({'y': [1]}, 'each of 6 graphs'), ({'y': LABELS, 'test_index': [6]}, '0 to 5')],
)
def test_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        bounds(GRAPHS, **options)


@pytest.mark.parametrize(
    ('name', 'expected'),
    [
        ('MUTAG', [(90, 180), (167, 187), (171, 188)]),
        ('NCI1', [(3906, 4091), (4027, 4102), (4039, 4103)]),
        ('PROTEINS_full', [(1069, 1110)] * 3),
        ('IMDB-BINARY', [(537, 886)] * 3),
    ],
)
def test_reference_values(name, expected, tu_root):
    graphs = list(TUDataset(str(tu_root), name))
    found = [bounds(graphs, num_rounds=k, edge_attr=None) for k in (1, 2, 3)]
    assert [(each.num_classes, each.num_correct) for each in found] == expected
