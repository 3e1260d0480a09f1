import json
import math
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.sparse import csr_matrix
from sklearn.metrics import average_precision_score, roc_auc_score
from torch_geometric.nn import GCN, GIN, GINEConv, global_add_pool
from torch_geometric.transforms import RandomLinkSplit

from pyg_csc._benchmark.features import Features
from pyg_csc._benchmark.kernel import Kernel
from pyg_csc._benchmark.targets import Target
from pyg_csc._study.models import STOCK
from pyg_csc.audit import benchmark, bounds
from tests.benchmark.cases import FOLD, QUICK, scores, shapes, stored, without_times
from tests.helpers import communities, cycles, path, to_data


@pytest.mark.slow
def test_only_the_edge_blind_baseline_fails_on_structure():
    found = scores(benchmark([], shapes(), folds=FOLD, **QUICK | {'epochs': 40, 'lr': 0.02}))
    assert list(found) == ['GCN', 'GraphSAGE', 'GIN', 'StableNet', 'WL kernel', 'MLP, no edges']
    assert (found['GIN'], found['WL kernel'], found['MLP, no edges']) == (1, 1, 0.5)


def test_drawn_folds_are_stratified_seeded_and_written_out(tmp_path):
    result = benchmark([], shapes(), baselines=['wl'], folder=tmp_path)
    folds = json.loads((tmp_path / 'folds.json').read_text())
    assert sorted(i for fold in folds for i in fold['test']) == list(range(40))
    for fold in folds:
        assert sorted(fold['train'] + fold['validation'] + fold['test']) == list(range(40))
        assert sum(i % 2 for i in fold['test']) == 2
    again = benchmark([], shapes(), baselines=['wl'], folds=tmp_path / 'folds.json')
    assert without_times(again) == without_times(result)
    assert benchmark([], shapes(), baselines=['wl'], split_seed=1).folds != folds == result.folds


def test_no_choice_depends_on_a_test_label():
    flipped = shapes()
    for graph in flipped[32:]:
        graph.y = 1 - graph.y
    options = QUICK | {'epochs': 6, 'lr': [0.1, 0.001], 'baselines': ['gin', 'wl'], 'folds': FOLD}
    first, second = (benchmark([], graphs, **options).runs for graphs in (shapes(), flipped))
    for one, other in zip(first, second, strict=True):
        assert one['test'] == 1 - other['test']
        assert all(one.get(k) == other.get(k) for k in ('validation', 'epoch', 'lr', 'C'))


def test_a_model_sees_no_label():
    class Curious(GIN):
        def forward(self, data):
            assert data.y is None
            return super().forward(data.x, data.edge_index)

    assert len(scores(benchmark(Curious, shapes(), folds=FOLD, baselines=[], **QUICK))) == 1


def test_the_ceiling_and_the_twins():
    graphs = shapes()
    graphs[36:] = [
        g.update({'y': torch.tensor([y])})
        for g, y in ((cycles(12), 1), (cycles(6, 6), 0), (cycles(14), 1), (cycles(7, 7), 0))
    ]
    (run,) = benchmark([], graphs, folds=FOLD, baselines=['wl']).runs
    assert (run['test'], run['ceiling'], run['num_no_twin'], run['test_no_twin']) == (
        0.75,
        0.75,
        4,
        0.5,
    )
    assert run['ceiling'] == bounds(graphs, test_index=FOLD['test']).accuracy


class Bonds(torch.nn.Module):
    def __init__(self, num_features, out_channels, edge_dim):
        super().__init__()
        self.first = torch.nn.Linear(num_features, 8)
        self.conv = GINEConv(torch.nn.Linear(8, out_channels), edge_dim=edge_dim)

    def forward(self, x, edge_index, edge_attr, batch):
        return global_add_pool(self.conv(self.first(x), edge_index, edge_attr), batch)


def test_regression_on_edge_features_at_any_scale():
    graphs = [
        path(3, edge_attr=torch.full((4,), i % 2), y=torch.tensor([1e4 + 500.5 * (i % 2)]))
        for i in range(40)
    ]
    options = QUICK | {'epochs': 60, 'lr': 0.02, 'baselines': ['gin', 'stable', 'wl', 'sage']}
    result = benchmark(Bonds, graphs, folds=FOLD, **options)
    found = scores(result)
    assert (result.settings['metric'], found.pop('GraphSAGE')) == (
        'mae',
        pytest.approx(250.25, 0.01),
    )
    assert max(found.values()) < 50


def test_nodes_on_their_own_splits():
    data = communities()
    data.x, part = torch.eye(200), torch.stack([torch.randperm(200) % 4 for _ in range(2)], dim=1)
    data.update({'train_mask': part < 2, 'val_mask': part == 2, 'test_mask': part == 3})
    result = benchmark(GCN, data, baselines=['mlp'], epochs=30, hidden_channels=16)
    assert (result.settings['level'], result.folds) == ('node', None)
    assert [run['test'] > 0.7 for run in result.runs] == [True, True, False, False]


@pytest.mark.parametrize('is_split', [False, True])
def test_links(is_split):
    data = to_data(nx.connected_caveman_graph(12, 8), x=torch.eye(96))
    given = RandomLinkSplit(is_undirected=True)(data) if is_split else data
    result = benchmark(GCN, given, level='link', baselines=['wl'], epochs=30, seeds=1)
    assert (result.settings['metric'], scores(result)['GCN'] > 0.9) == ('roc_auc', True)


@pytest.mark.parametrize(
    ('metric', 'peer'), [('roc_auc', roc_auc_score), ('ap', average_precision_score)]
)
def test_tasks_are_scored_without_their_missing_labels(metric, peer):
    y, out = torch.randint(2, (50, 3)).float(), torch.randn(50, 3)
    y[:20, 0], y[:, 2] = math.nan, 1
    target = Target(y, 'graph', metric)
    expected = np.mean([peer(y[20:, 0], out[20:, 0]), peer(y[:, 1], out[:, 1])])
    assert target.score(out, target.y) == pytest.approx(expected)


def test_a_failure_costs_no_other_result():
    class Diverging(GIN):
        def forward(self, x, edge_index):
            return super().forward(x, edge_index) / 0

    models = {'broken': lambda: 1 / 0, 'nan': Diverging}
    with pytest.warns(UserWarning, match='failed'):
        result = benchmark(models, shapes(), folds=FOLD, baselines=['wl'], **QUICK)
    assert ['ZeroDivision' in result.errors['broken'], 'NaN' in result.errors['nan']] == [True] * 2
    assert result.runs[-1]['test'] == 1
    assert 'broken FAILED' in str(result)
    assert len(result.draw().axes) == 1


def test_a_given_model_that_cannot_be_copied():
    class Closed(GIN):
        def __init__(self):
            super().__init__(1, 8, 2)
            self.extra = torch.nn.Linear(8, 8)
            self.last = lambda x: self.extra(x)

        def forward(self, x, edge_index):
            return self.last(super().forward(x, edge_index))

    with pytest.warns(UserWarning, match='give its class'):
        result = benchmark(
            {'built': Closed(), 'class': Closed}, shapes(), folds=FOLD, baselines=[], **QUICK
        )
    assert list(result.errors) == ['built']


def test_a_given_model_is_not_trained_in_place():
    model = GIN(1, 8, 2)
    before = [weight.clone() for weight in model.parameters()]
    assert scores(benchmark(model, shapes(), folds=2, baselines=[], **QUICK))
    assert all(map(torch.equal, before, model.parameters()))


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'folds': FOLD | {'test': [0]}}, 'item 0 is in both train and test'),
        ({'folds': FOLD | {'test': [40]}}, 'from 0 to 39'),
        ({'folds': [{'train': [0]}]}, 'must have the keys'),
        ({'folds': 41}, 'too few'),
        ({'baselines': ['gnn']}, 'each of baselines'),
        ({'baselines': []}, 'nothing to train'),
        ({'level': 'link'}, 'needs one graph'),
        ({'device': 'gpu'}, 'cannot be used'),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        benchmark([], shapes(), **options)


def test_each_column_of_integers_becomes_one_hot():
    x = torch.tensor([[5, 0], [7, 0], [5, 3]])
    assert Features('x', [x])(x).tolist() == [[1, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]]


def test_the_kernel_never_predicts_a_class_that_training_lacks():
    task = SimpleNamespace(target=Target(torch.arange(3), 'graph', None))
    weight, bias = Kernel(task)._solve(csr_matrix(np.eye(2)), np.array([[0.0], [1.0]]), 10)
    assert (weight + bias).argmax(axis=1).tolist() == [0, 1]


def test_one_run_has_no_deviation():
    result = benchmark([], shapes(), folds=FOLD, baselines=['gcn', 'wl'], **QUICK)
    assert '±' not in str(result)
    assert [row['accuracy_std'] for row in json.loads(result.to_json())['summary']] == [None, None]
    gcn, kernel = (
        benchmark([], shapes(), folds=FOLD, baselines=['gcn', 'wl'], **QUICK | {'seeds': 2})
        .to_latex()
        .splitlines()[4:6]
    )
    assert (r'\pm' in gcn, r'\pm' in kernel) == (True, False)


def test_a_model_that_failed_on_some_split_has_no_mean():
    class Choosy(GIN):
        def forward(self, x, edge_index, tag):
            assert not (self.training and tag.eq(0).any())
            return super().forward(x, edge_index)

    graphs = [graph.update({'tag': torch.tensor([i])}) for i, graph in enumerate(shapes())]
    folds = [FOLD, FOLD | {'train': range(1, 24)}]
    with pytest.warns(UserWarning, match='failed'):
        result = benchmark(Choosy, graphs, folds=folds, baselines=[], **QUICK)
    (row,) = result.to_dict()['summary']
    assert (row['runs'], math.isnan(row['accuracy'])) == (1, True)


def test_a_depth_that_only_a_closure_knows_is_still_tried():
    trained = set()

    def make(in_channels, num_layers):
        model = GIN(in_channels, 4, 1)
        model.register_forward_hook(
            lambda own, *_: trained.add(num_layers) if own.training else None
        )
        return model

    benchmark(make, shapes(), folds=FOLD, baselines=[], **QUICK | {'num_layers': [3, 4]})
    assert trained == {3, 4}


@pytest.mark.parametrize(
    ('labels', 'level', 'metric', 'expected'),
    [
        ([-1, 1, 2, 7], 'node', None, [9, 0, 1, 2]),
        ([-100, 0, 1], 'node', None, [9, 0, 1]),
        ([-1.0, 1, 2], 'node', 'accuracy', [9, 0, 1]),
        ([-1, 1, 2], 'graph', None, [9, 0, 1]),
        ([-1, 1], 'node', None, [0, 1]),
        ([-1, 0, 1], 'graph', None, [0, 1, 2]),
        ([-2, -1, 3], 'node', 'mae', [-2, -1, 3]),
    ],
)
def test_a_negative_mark_is_no_class(labels, level, metric, expected):
    assert (
        Target(torch.tensor(labels), level, metric).y.nan_to_num(9).flatten().tolist() == expected
    )


def test_whole_floats_with_a_mark_need_a_metric():
    y = torch.tensor([-1.0, 1, 2, 3])
    with pytest.raises(ValueError, match="metric='accuracy' or metric='mae'"):
        Target(y, 'node', None)
    assert [Target(y, 'node', metric).width for metric in ('accuracy', 'mae')] == [3, 1]


def test_several_negative_classes_of_nodes_are_refused():
    with pytest.raises(ValueError, match='number the classes from 0'):
        Target(torch.arange(-2, 3), 'node', None)
    assert Target(torch.arange(-2, 3) + 2, 'node', None).width == 5


@pytest.mark.parametrize(
    'cut',
    [
        lambda data, own: data[list(own)],
        lambda data, own: torch.utils.data.Subset(data, own),
    ],
)
def test_parts_of_a_set_keep_its_metric_and_their_places(cut):
    data = stored(shapes(), eval_metric='rocauc')
    result = benchmark([], [cut(data, own) for own in FOLD.values()], baselines=['wl'])
    assert (result.settings['metric'], result.runs[0]['num_test']) == ('roc_auc', 8)


@pytest.mark.parametrize(
    ('name', 'labels', 'metric'),
    [('esol', (2.0, 0.5), 'rmse'), ('esol', (2.0, 3.0), 'rmse'), ('muv', (0.0, 1.0), 'ap')],
)
def test_the_metrics_of_molecule_net(name, labels, metric):
    graphs = [graph.update({'y': torch.tensor([[labels[graph.y]]])}) for graph in shapes()]
    result = benchmark([], stored(graphs, 'MoleculeNet', name=name), folds=2, baselines=['wl'])
    assert result.settings['metric'] == metric


def test_links_are_not_scored_by_the_metric_of_the_labels():
    data = stored([communities()], eval_metric='acc')
    assert benchmark([], data, level='link', baselines=['wl']).settings['metric'] == 'roc_auc'


@pytest.mark.parametrize('name', STOCK)
def test_every_stock_model_trains_on_graphs(name):
    assert len(scores(benchmark(name, shapes(), folds=FOLD, baselines=[], **QUICK))) == 1
