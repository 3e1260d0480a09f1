import functools
import json

import numpy as np
import pytest
import torch
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE

from pyg_csc._benchmark.architectures import make_searched
from pyg_csc._benchmark.blocks import BlockEnd
from pyg_csc.audit import benchmark
from tests.benchmark.cases import FOLD, QUICK, blocks, scores, shapes, without_times

SMALL = {'epochs': 6, 'hidden_channels': 8, 'seeds': 1, 'baselines': []}
SEARCH = {'hidden_channels': [4, 8], 'dropout': (0.0, 0.7), 'lr': (1e-3, 1e-1, 'log')}


class Switch(torch.nn.Linear):
    """It can learn only if it is ``on``."""

    def __init__(self, in_channels, out_channels, state='off'):
        super().__init__(in_channels, out_channels)
        self.state = state

    def forward(self, x, edge_index):
        if self.state == 'broken':
            raise RuntimeError('so it is')
        return super().forward(x * {'on': 1, 'off': 0, 'wild': torch.nan}[self.state])


def test_the_best_trial_is_trained_and_named(capfd):
    result = benchmark(GCN, blocks(), search=SEARCH, trials=9, **SMALL | {'epochs': 12, 'seeds': 2})
    finished = [own for own in result.trials if own['state'] == 'complete']
    best = max(own['validation'] for own in finished)
    assert (len(result.trials), len(result.runs), len(finished) < 9) == (9, 2, True)
    for run in result.runs:
        (trial,) = (own for own in finished if all(own[key] == run[key] for key in SEARCH))
        assert trial['validation'] == best
    assert all(
        1e-3 <= own['lr'] <= 0.1 and own['hidden_channels'] in (4, 8) for own in result.trials
    )
    assert f'dropout={run["dropout"]:.3g}' in str(result)
    assert capfd.readouterr() == ('', '')


def test_few_choices_are_each_tried_once_and_failures_cost_only_themselves():
    search = {'state': ['broken', 'off', 'wild', 'on']}
    with pytest.warns(UserWarning, match='a trial of Switch failed.*so it is'):
        result = benchmark(Switch, blocks(0.1), search=search, lr=0.3, **SMALL)
    assert [own['state'] for own in result.trials] == ['failed', 'complete', 'diverged', 'complete']
    assert (result.runs[0]['chosen_state'], scores(result)) == ('on', {'Switch': 1})
    with pytest.warns(UserWarning, match='failed'):
        result = benchmark(Switch, blocks(), search={'state': ['wild']}, **SMALL)
    assert 'no trial finished' in result.errors['Switch']


def test_each_baseline_has_as_many_trials_in_its_own_space():
    options = QUICK | {'num_layers': [1, 2], 'baselines': ['sage', 'wl'], 'folds': [FOLD, FOLD]}
    result = benchmark(GAT, shapes(), search={'heads': [1, 2], 'lr': (0.5, 1)}, trials=2, **options)
    spaces = result.settings['search']
    assert [own['model'] for own in result.trials] == [name for name in spaces for _ in range(4)]
    assert {'residual', 'norm', 'dropout'} < set(spaces['GraphSAGE'])
    assert (spaces['GraphSAGE']['num_layers'], spaces['GraphSAGE']['lr']['high']) == ([1, 2], 0.02)
    assert json.loads(result.to_json())['versions']['optuna']
    assert not result.errors


def test_a_search_meets_no_test_graph_and_no_test_label():
    seen = []

    class Spy(GIN):
        def forward(self, x, edge_index, tag):
            seen.append(bool((tag >= 32).any() and len(tag) > 2))
            return super().forward(x, edge_index)

    graphs = [graph.update({'tag': torch.tensor([i])}) for i, graph in enumerate(shapes())]
    options = QUICK | {
        'folds': FOLD,
        'baselines': [],
        'search': {'lr': (1e-3, 1, 'log')},
        'trials': 3,
    }
    first = benchmark(Spy, graphs, **options)
    assert seen.index(True) == len(seen) - 1
    for graph in graphs[32:]:
        graph.y = 1 - graph.y
    second = benchmark(Spy, graphs, **options)
    assert first.runs[0]['lr'] == second.runs[0]['lr']
    assert first.runs[0]['test'] == 1 - second.runs[0]['test']


def test_a_name_goes_to_the_models_that_know_it():
    models = {'gat': GAT, 'gcn': GCN, 'built': GCN(4, 8, 2, 4)}
    result = benchmark(models, blocks(), search={'heads': [3, 2]}, trials=1, **SMALL)
    assert ['heads' in own for own in result.settings['search'].values()] == [True, False, False]
    search = {'gcn': {'act': [torch.nn.PReLU()]}, 'mlp': {'dropout': [0.25]}}
    search |= {'wl': {'num_layers': [7]}, 'lr': np.array([0.5])}
    options = SMALL | {'baselines': ['mlp', 'wl'], 'trials': 1}
    gcn, mlp, kernel = benchmark({'gcn': GCN}, blocks(), search=search, **options).runs
    assert (gcn['act'], mlp['dropout']) == ('PReLU(num_parameters=1)', 0.25)
    assert (gcn['lr'], mlp['lr'], kernel['num_layers']) == (0.5, 0.01, 7)
    assert search['gcn']['act'][0].weight.item() == 0.25


def test_a_choice_reaches_the_model_and_adam(monkeypatch):
    built, adam = [], torch.optim.Adam

    def make(num_features, hidden, act):
        built.append((hidden, act))
        return GCN(num_features, hidden, 2, act=act)

    def spy(weights, **options):
        built.append(options['betas'])
        return adam(weights, **options)

    monkeypatch.setattr(torch.optim, 'Adam', spy)
    search = {'hidden_channels': [5], 'act': ['tanh'], 'betas': [(0.5, 0.6)]}
    assert scores(benchmark(make, blocks(), search=search, **SMALL))
    assert set(built) == {(5, 'tanh'), (0.5, 0.6)}


@pytest.mark.parametrize(
    ('model', 'search', 'message'),
    [
        (GCN, {'dropuot': [0.1]}, "'dropuot', which is no argument"),
        (Switch, {'num_layers': [1, 2]}, "'num_layers', which is no argument"),
        (GCN(4, 8, 2), {'dropout': [0.1]}, "give the model's class"),
        (GCN, {'batch_size': [8]}, "'batch_size', which is no argument"),
        (GCN, {'GAT': {'lr': [0.1]}}, 'each model in search'),
        ('gcn', {'act': ['tanh']}, "'act', which is no argument"),
        ([GCN, lambda: 1 / 0], {'dropot': [0.1]}, "'dropot', which is no argument"),
        (GCN, {'lr': 0.1}, 'must be a list of choices'),
        (GCN, {'lr': []}, 'must be a list of choices'),
        (GCN, {'num_layers': (1, 2, 3)}, 'must be a list of choices'),
        (GCN, {'lr': (0, 1, 'log')}, '0 < low <= high'),
        (GCN, {'out_channels': [1]}, 'follows from the data'),
    ],
)
def test_mistakes(model, search, message):
    with pytest.raises(ValueError, match=message):
        benchmark(model, blocks(), search=search, **SMALL)


@pytest.mark.slow
def test_a_search_goes_on_from_its_kept_trials(tmp_path):
    data = blocks()
    search = functools.partial(benchmark, GCN, data, search=SEARCH, **SMALL)
    search(trials=5, folder=tmp_path)
    longer, plain = search(trials=10, folder=tmp_path), search(trials=10)
    assert longer.settings['num_resumed'] >= 5
    assert without_times(longer) == without_times(plain)
    assert [own['validation'] for own in longer.trials] == [
        own['validation'] for own in plain.trials
    ]
    assert search(trials=10, folder=tmp_path).settings['num_resumed'] == 11


def test_a_file_that_only_a_later_choice_reads_is_part_of_the_key(tmp_path):
    def make(in_channels, out_channels, reads):
        return Switch(
            in_channels, out_channels, (tmp_path / 'state').read_text() if reads else 'off'
        )

    data, options = blocks(0.1), SMALL | {'search': {'reads': [False, True]}, 'lr': 0.3}
    for state in ('on', 'off'):
        (tmp_path / 'state').write_text(state)
        found = scores(benchmark(make, data, folder=tmp_path, **options))
        assert (found['make'] == 1) == (state == 'on')


@pytest.mark.slow
def test_a_search_on_random_labels_finds_nothing():
    data = blocks().update({'y': torch.randint(2, (200,)), 'x': torch.randn(200, 16)})
    options = SMALL | {'baselines': ['gcn'], 'metric': 'accuracy', 'num_layers': [1, 2]}
    table = benchmark([], data, folds=5, trials=12, **options).to_pandas()
    assert abs(table['test'].mean() - 0.5) < 0.07


@pytest.mark.parametrize('kind', [GCN, GraphSAGE, GIN])
@pytest.mark.parametrize('density', [0.02, 1])
def test_the_sparse_products_are_pygs_layers(kind, density):
    model = make_searched(kind, 'node', 60, 8, 2, 3, None, True, 'layer_norm', 0).double()
    for size in (20, 30):  # A second graph must not get the matrix of the first.
        x = torch.randn(size, 60).double() * (torch.rand(size, 60) < density)
        edges, weight = torch.randint(size, (2, 70)), torch.rand(70).double()
        expected = x
        for layer, end in zip(model.layers, model.ends, strict=True):
            expected = end(layer(expected, edges, weight), expected)
        outs = model(x, edges, weight), model.head(expected)
        grads = [torch.autograd.grad(out.sin().sum(), list(model.parameters())) for out in outs]
        torch.testing.assert_close((outs[0], grads[0]), (outs[1], grads[1]))


def test_dropout_drops_its_share_and_keeps_the_mean():
    end, ones = BlockEnd(3, 3, False, None, 0.3), torch.ones(33_333, 3)
    out = end(ones, ones)
    assert np.allclose([(out == 0).float().mean(), out.mean()], [0.3, 1], atol=0.01)
    assert end.eval()(ones, ones).equal(ones)
