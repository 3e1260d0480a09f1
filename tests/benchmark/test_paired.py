import math

import numpy as np
import pytest
import torch
from scipy import stats
from torch_geometric.nn import GCN

from pyg_csc._benchmark.paired import differences, jackknife
from pyg_csc.audit import benchmark
from tests.benchmark.cases import FOLD, QUICK, blocks, shapes


def test_the_test_is_nadeau_and_bengios_with_bonferronis_correction():
    scores = {
        name: np.random.default_rng(i).normal(i, 1, (10, 2, 1)) for i, name in enumerate('abc')
    }
    for row in differences(scores, 0):
        peer = stats.ttest_rel(*(scores[row[key]].mean(axis=(1, 2)) for key in ('model', 'other')))
        assert row['p_value'] == pytest.approx(min(3 * peer.pvalue, 1))
        assert (row['low'], row['high']) == pytest.approx(peer.confidence_interval(1 - 0.05 / 3))
    plain, wide = (differences(scores, overlap)[0] for overlap in (0, 1 / 9))
    ratio = (wide['high'] - wide['low']) / (plain['high'] - plain['low'])
    assert ratio == pytest.approx(math.sqrt(1 + 10 / 9))


@pytest.mark.parametrize('num_splits', [1, 3])
def test_models_that_are_as_good_but_err_on_other_items_are_seldom_told_apart(num_splits):
    """Their seeds all agree, so that a test on the runs alone would be sure of any gap."""
    random = np.random.default_rng(0)

    def runs(share):
        rights = random.random((num_splits, 40)) < share
        rows = [
            [own.mean(), *jackknife(lambda kept, own=own: own[kept].mean(), 40)] for own in rights
        ]
        return np.array(rows)[:, None].repeat(3, axis=1)

    def told(share):
        rows = [differences({'a': runs(0.9), 'b': runs(share)}, 0.1)[0] for _ in range(100)]
        assert all((row['p_value'] < 0.05) == (row['low'] * row['high'] > 0) for row in rows)
        return sum(row['p_value'] < 0.05 for row in rows)

    assert (told(0.9) <= 7, told(0.2) > 85) == (True, True)


@pytest.mark.parametrize('metric', ['accuracy', lambda truth, guess: (truth != guess).mean()])
def test_the_table_marks_what_is_not_told_from_the_best(metric):
    options = QUICK | {'epochs': 20, 'seeds': 3, 'lr': 0.05, 'metric': metric}
    result = benchmark({'a': GCN, 'b': GCN}, blocks(), baselines=['mlp'], **options)
    same, *others = result.differences().to_dict('records')
    assert list(same.values()) == ['a', 'b', 0, 0, 0, 1]
    assert all(row['p_value'] < 0.05 for row in others)
    assert (others[0]['low'] > 0) == (metric == 'accuracy')
    assert ['*' in line for line in str(result).splitlines()[3:6]] == [True, True, False]
    assert ['textbf' in line for line in result.to_latex().splitlines()[4:7]] == [True, True, False]


def test_one_run_gives_no_test_and_a_failed_model_no_row():
    with pytest.warns(UserWarning, match='failed'):
        result = benchmark(lambda: 1 / 0, shapes(), folds=FOLD, baselines=['wl', 'mlp'], **QUICK)
    (row,) = result.differences().to_dict('records')
    assert (row['difference'], math.isnan(row['p_value']), '*' in str(result)) == (0.5, True, False)


@pytest.fixture(scope='module')
def overview(tmp_path_factory):
    torch.manual_seed(0)
    amounts = [graph.update({'y': graph.y * 2.5}) for graph in shapes()]
    sets = {'shapes': shapes(), 'a $b$ <c>': amounts, 'blocks': blocks(0)}
    folder = tmp_path_factory.mktemp('overview')
    options = QUICK | {'baselines': ['wl', 'mlp'], 'folder': folder}
    result = benchmark([], sets, folds={'shapes': 2, 'a $b$ <c>': 3}, **options)
    return result, sets, options


def test_several_sets_are_ranked_each_by_its_own_metric(overview):
    result, sets, options = overview
    table = result.summary().to_pandas().set_index('model')
    assert list(table.filter(items=sets)) == list(sets)
    assert table['mean_rank'].to_dict() == {'WL kernel': 1, 'MLP, no edges': 2}
    alone = benchmark([], sets['shapes'], folds=2, **options | {'folder': None})
    assert [run['test'] for run in result['shapes'].runs] == [run['test'] for run in alone.runs]
    for own in (result.to_pandas(), result.differences(), result.breakdown(), result.predictions()):
        assert list(own['data'].unique()) == list(sets)
    again = benchmark([], sets, folds=options['folder'] / 'folds.json', **options)
    assert again.settings['num_resumed'] == len(result.runs)
    assert len({own['data_hash'] for own in result.settings['sets'].values()}) == 3


def test_several_sets_in_every_export(overview, tmp_path):
    expected = {'json': 'a $b$ <c>', 'csv': 'a $b$ <c>', 'tex': r'a \$b\$', 'html': '&lt;c&gt;'}
    for suffix, text in expected.items():
        overview[0].save(path := tmp_path / f'table.{suffix}')
        assert text in path.read_text()
    pytest.importorskip('matplotlib')
    assert [ax.get_xlabel() for ax in overview[0].draw().axes][::3] == [
        'shapes: accuracy',
        'mean_rank',
    ]


@pytest.mark.parametrize(
    ('sets', 'options', 'message'),
    [
        ({'model': shapes()}, {}, "cannot be named 'model'"),
        ({'a': shapes()}, {'metric': {'b': 'f1'}}, 'each key of metric'),
        ({'a': shapes(), 'b': shapes()[:1]}, {}, '^b: the labels have 1'),
        ({}, {}, 'data is empty'),
    ],
)
def test_mistakes_among_several_sets(sets, options, message):
    with pytest.raises(ValueError, match=message):
        benchmark([], sets, baselines=['wl'], **options)
