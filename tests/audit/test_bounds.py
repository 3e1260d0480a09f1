import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from torch_geometric.datasets import TUDataset

from pyg_csc.audit import bounds, compare
from tests.helpers import cycles, path, typed_graph, with_types_as_labels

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
@pytest.mark.slow
def test_reference_values(name, expected, tu_root):
    graphs = list(TUDataset(str(tu_root), name))
    found = [bounds(graphs, num_rounds=k, edge_attr=None) for k in (1, 2, 3)]
    assert [(each.num_classes, each.num_correct) for each in found] == expected


@pytest.mark.parametrize('seed', range(3))
def test_the_least_errors(seed):
    y = torch.randn(6, generator=torch.Generator().manual_seed(seed)).double()
    result, groups = bounds(GRAPHS, y=y), y.split([3, 2, 1])
    assert result.mae == pytest.approx(sum(min((g - v).abs().sum() for v in g) for g in groups) / 6)
    assert result.mse == pytest.approx(sum((g - g.mean()).square().sum() for g in groups) / 6)
    assert math.isnan(result.accuracy)
    assert 'right' not in str(result)


def test_each_task_has_a_bound_without_its_missing_labels():
    nan = math.nan
    y = torch.tensor([[1, 0, 1, 0, 0, nan], [1, nan, 1, 0, 1, 0], [nan] * 6]).T
    result = bounds(GRAPHS, y=y)
    assert [(t.num_items, t.num_correct) for t in result.tasks] == [(5, 4), (5, 4), (0, None)]
    assert result.auc == pytest.approx((5 / 6 + 11 / 12) / 2)
    assert len(result.to_csv().splitlines()) == 4


@given(st.lists(st.booleans(), min_size=6, max_size=6).filter(lambda y: 0 < sum(y) < 6))
def test_no_ranking_of_the_classes_has_a_better_auc(y):
    rankings = itertools.permutations(range(3))
    best = max(roc_auc_score(y, [rank[i] for i in (0, 0, 0, 1, 1, 2)]) for rank in rankings)
    assert bounds(GRAPHS, y=y).auc == pytest.approx(best)


def test_the_labelled_type_is_scored():
    data = typed_graph(0, size=12)
    data['item'].y = y = torch.arange(11) % 2
    expected = bounds(
        with_types_as_labels(data),
        level='node',
        y=[0] * 12 + y.tolist(),
        test_index=range(12, 23),
        num_rounds=1,
    )
    found = bounds(data, num_rounds=1, level='node')
    assert (found.num_items, found.num_correct) == (11, expected.num_correct)


@pytest.mark.parametrize('y', ['ab', 3])
def test_labels_must_be_a_collection(y):
    with pytest.raises(TypeError, match='y must be a tensor, an array or a list'):
        bounds([path(2), path(3)], y=y)


def test_a_node_without_a_label_is_not_scored():
    result = bounds(cycles(6), level='node', y=torch.tensor([-1, -1, -1, 1, 1, 7]))
    assert (result.num_items, result.num_correct) == (3, 2)


def test_labels_of_nodes_are_not_taken_for_tasks_of_a_graph():
    data = path(4, y=torch.tensor([0, 1, 0, 0]))
    with pytest.raises(ValueError, match="level='node'"):
        bounds(data)
    assert bounds(data, level='node').accuracy == 0.75
    assert len(bounds(data, y=data.y[None]).tasks) == 4
    assert "pass level='node'" in str(compare(lambda batch: batch.ptr.diff() * 1.0, data))
