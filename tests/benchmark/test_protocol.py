"""The defaults that the manual states are those that a run gets."""

import pytest
from torch_geometric.nn import GCN

from pyg_csc.audit import benchmark
from tests.benchmark.cases import FOLD, blocks, shapes


def run(level, models=(), **options):
    data, split = (shapes(), {'folds': [FOLD]}) if level == 'graph' else (blocks(), {})
    options = {'baselines': ['gcn'], 'epochs': 1, 'seeds': 1} | split | options
    return benchmark(models or [], data, level=level, **options)


@pytest.mark.parametrize(
    ('level', 'grid', 'batch_size'),
    [
        ('graph', [(4, 0.003, 0)], 64),
        ('node', [(2, 0.01, 5e-4), (5, 0.003, 0)], None),
        ('link', [(2, 0.01, 0)], None),
    ],
)
def test_without_a_search(level, grid, batch_size):
    settings = run(level).settings
    assert [(own['num_layers'], own['lr'], own['weight_decay']) for own in settings['grid']] == grid
    assert (settings['hidden_channels'], settings['batch_size']) == (64, batch_size)


@pytest.mark.parametrize(
    ('level', 'depths', 'most', 'shallow', 'deep'),
    [
        ('graph', (2, 6), 0.5, (0, 0.003, 0), (0, 0.005, 0)),
        ('node', (1, 12), 0.8, (0.5, 0.01, 5e-4), (0.3, 0.005, 0)),
        ('link', (1, 4), 0.5, (0, 0.003, 0), (0, 0.005, 0)),
    ],
)
def test_the_space_of_a_baseline_and_its_first_trials(level, depths, most, shallow, deep):
    pytest.importorskip('optuna')
    result = run(level, trials=2)
    space = result.settings['search']['GCN']
    assert (min(space['num_layers']), max(space['num_layers'])) == depths
    assert list(space['hidden_channels']) == [64, 128, 256]
    assert list(space['weight_decay']) == [0, 5e-5, 5e-4, 5e-3]
    assert space['dropout'] == {'low': 0, 'high': most, 'log': False}
    assert space['lr'] == {'low': 0.001, 'high': 0.02, 'log': True}
    names = ('num_layers', 'residual', 'norm', 'dropout', 'lr', 'weight_decay')
    assert [tuple(trial[name] for name in names) for trial in result.trials] == [
        (2, False, None, *shallow),
        (depths[1], True, 'batch_norm', *deep),
    ]


def test_adams_settings_never_reach_the_model():
    pytest.importorskip('optuna')
    given = []

    def make(in_channels, out_channels, lr=None, **others):
        given.append((lr, others.get('batch_size')))
        return GCN(in_channels, 4, 1, out_channels)

    search = {'lr': [0.1, 0.2], 'batch_size': [8]}
    result = run('graph', {'mine': make, 'built': GCN(1, 4, 1)}, baselines=[], search=search)
    assert (set(given), result.errors) == ({(None, None)}, {})
    assert sorted(trial['lr'] for trial in result.trials) == [0.1, 0.1, 0.2, 0.2]


class Own(GCN):
    def __init__(self, nfeat, nclass, width=4, depth=1):
        super().__init__(nfeat, width, depth, nclass)


@pytest.mark.parametrize(
    ('options', 'missing'),
    [
        ({}, None),
        ({'num_layers': 3}, 'num_layers'),
        ({'trials': 1}, 'hidden_channels or num_layers'),
        ({'search': {'depth': [2]}, 'trials': 1}, None),
    ],
)
def test_a_size_that_a_model_does_not_take_is_not_recorded_but_named(options, missing):
    pytest.importorskip('optuna')
    result = run('node', Own, **options)
    assert ['num_layers' in own for own in result.runs] == [False, True]
    remarks = [line for line in str(result).splitlines() if ' takes no ' in line]
    assert [line.partition(',')[0] for line in remarks] == [f'Own takes no {missing}'] * bool(
        missing
    )


def test_the_latex_keeps_the_protocol_and_the_legend_as_comments():
    result = run('node', {'a\n\\b': Own}, seeds=2, num_layers=2)
    notes = result.to_latex().partition('\\end{tabular}\n')[2].splitlines()
    assert all(line.startswith('% ') for line in notes)
    assert '2 seeds, 1 epoch' in notes[0]
    assert any(line.startswith('% Bold: not told from the best') for line in notes)


def test_your_model_starts_its_search_where_the_baselines_do():
    pytest.importorskip('optuna')
    mine, baseline = run('node', {'mine': GCN}, trials=1).trials
    names = ('hidden_channels', 'num_layers', 'dropout', 'lr', 'weight_decay')
    assert [mine[name] for name in names] == [baseline[name] for name in names]


@pytest.mark.parametrize(('folds', 'is_said'), [(1, False), (2, True), (4, True), (5, False)])
def test_few_splits_are_remarked_on(folds, is_said):
    assert ('so few splits' in str(run('link', folds=folds, baselines=['ra', 'gcn']))) == is_said


def test_no_link_is_a_hit_of_a_model_that_failed():
    with pytest.warns(UserWarning, match='failed'):
        result = run('link', lambda: 1 / 0, baselines=[], metric='hits@50')
    assert 'is a hit' not in str(result)
