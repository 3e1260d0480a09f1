import json
import sys

import pytest

from tests.helpers import tu_folder

OWN = """
from torch_geometric.nn import GraphConv

class Net(GraphConv):
    def __init__(self, in_channels, hidden_channels):
        super().__init__(in_channels, hidden_channels)

def broken():
    raise RuntimeError('no luck')
"""
LINE = 'benchmark TOY --model own_net:Net --baselines wl,mlp --folds 3 --epochs 2 --dim 4'


@pytest.fixture(autouse=True)
def _files(tmp_path, write, monkeypatch):
    monkeypatch.setattr('sys.path', list(sys.path))
    write(OWN, 'own_net.py')
    tu_folder(tmp_path)


def test_the_table_and_a_second_call(run, tmp_path):
    first = run(f'{LINE} --seeds 2 -o a.tex')
    assert [line.split()[0] for line in first.stdout.splitlines()[2:6]] == [
        'model',
        'own_net:Net',
        'WL',
        'MLP,',
    ]
    assert len(json.loads((tmp_path / 'TOY-benchmark/folds.json').read_text())) == 3
    assert r'$\pm$' in (tmp_path / 'a.tex').read_text()
    second = run(f'{LINE} --seeds 2 --json')
    assert '15 runs had finished' in second.stderr
    assert [row['runs'] for row in json.loads(second.stdout)['summary']] == [6, 3, 6]


@pytest.mark.filterwarnings('always::UserWarning')
def test_a_failure_is_reported_with_the_results(run):
    result = run(f'{LINE} --model own_net:broken --json')
    report = json.loads(result.stdout)
    assert (result.exit_code, [row['runs'] for row in report['summary']]) == (1, [3, 0, 3, 3])
    assert 'no luck' in report['errors']['own_net:broken']
    assert 'own_net.py, line 9' in result.stderr


@pytest.mark.parametrize(
    ('line', 'message'),
    [
        ('.', 'must hold one data set'),
        ('TOY --model gnn', 'module:callable'),
        ('TOY --folds own_net.py', 'must be JSON'),
        ('TOY -o a.doc', 'extension'),
    ],
)
def test_mistakes(run, line, message):
    result = run(f'benchmark {line}')
    assert (result.exit_code, result.stderr.count('\n')) == (1, 1)
    assert message in result.stderr


def test_the_flag_that_a_readers_error_names(run, write):
    write(''.join(f'{i},{(i + 1) % 30},{1990 - i % 7}\n' for i in range(30)), 'ring.csv')
    line = 'benchmark ring.csv --level link --baselines wl'
    assert '--unweighted' in run(line).stderr
    assert '60 links' in run(f'{line} --unweighted').stdout


SETS = """
from torch_geometric.datasets import KarateClub

def club():
    return KarateClub()

def typed():
    data = KarateClub()[0]
    return data.to_heterogeneous(data.y * 0, data.edge_index.sum(dim=0) % 2)

def wrong(truth, guess):
    return (truth != guess).mean()
"""


@pytest.mark.slow
def test_a_search_on_several_sets_with_all_tables(run, write, tmp_path):
    write(SETS, 'own_sets.py')
    result = run(
        'benchmark own_sets.py:club own_sets.py:typed --model gat --baselines mlp --epochs 2 '
        '--dim 4 --seeds 2 --metric own_sets.py:wrong --search lr=1e-3:1e-1:log --trials 2 '
        '--search heads=1,2 --search residual=true --neighbors 3,3 --differences '
        '--breakdown degree --predictions all.csv --progress'
    )
    assert result.exit_code == 0, result.output
    assert all(
        word in result.stdout for word in ('mean_rank', 'p_value', 'forced', 'wrong, where lower')
    )
    saved = json.loads((tmp_path / 'club+typed-benchmark/results.json').read_text())
    space = saved['settings']['sets']['typed']['search']['gat']
    assert (space['heads'], space['residual'], space['lr']['log']) == ([1, 2], [True], True)
    assert len((tmp_path / 'all.csv').read_text().splitlines()) == 1 + 2 * 2 * 2 * 30
    for mistake in ('lr', 'lr=1 --search lr=2'):
        assert run(f'benchmark own_sets.py:club --search {mistake}').exit_code == 2
