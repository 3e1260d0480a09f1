import csv
import json
import statistics

import pandas as pd
import pytest
import torch
from torch_geometric.nn import GIN, GraphSAGE
from torch_geometric.transforms import AddRandomWalkPE

import pyg_csc as csc
from pyg_csc.audit import BRECResult, bounds, compare, sweep
from pyg_csc.plot.tables import draw_lines
from tests.helpers import cycles, path, typed_graph

ATLAS = list(csc.datasets.Atlas(5))
HEXAGONS = [cycles(6), cycles(3, 3)]
NAME = '=<b>a_b & $c^%'


def test_each_run_is_the_audit_of_that_seed():
    table = sweep({'gin': GIN}, {'atlas': ATLAS}, [1, 2], 3, hidden_channels=2, num_rounds='layers')
    assert [(r['num_layers'], r['seed']) for r in table.runs] == [
        (k, s) for k in (1, 2) for s in range(3)
    ]
    for run in table.runs:
        torch.manual_seed(run['seed'])
        report = compare(
            GIN(1, 2, run['num_layers'], 2), ATLAS, '1-wl', run['num_layers'], seed=run['seed']
        )
        assert (run['num_merged'], run['num_separated']) == (
            report.num_merged,
            report.num_separated,
        )
    merged, last = [run['num_merged'] for run in table.runs[3:]], table.to_dict()['summary'][1]
    assert last['num_merged'] == pytest.approx(statistics.mean(merged))
    assert last['num_merged_std'] == pytest.approx(statistics.pstdev(merged)) != 0


@pytest.mark.parametrize(('paired', 'pairs'), [(True, [2, 1, 3]), (None, [6, 1, 7])])
def test_categories(paired, pairs):
    graphs = [g.clone().update({'category': 'hard'}) for g in HEXAGONS * 2]
    graphs += [g.update({'category': 'easy'}) for g in (path(3), cycles(3))]
    table = sweep(['gin', '2-FWL'], {'suite': graphs}, 2, paired=paired)
    rows = table.to_dict()['summary']
    assert [row['category'] for row in rows] == ['hard', 'easy', 'all'] * 2
    assert [row['num_pairs'] for row in rows] == pairs * 2
    split = 2 if paired else 4
    assert [row['num_split'] for row in rows] == [0, 0, 0, split, 0, split]
    assert len(table.runs) == 4


def test_a_suite_of_pairs_is_paired():
    graphs = csc.datasets.CFI()[:4]
    assert sweep('1-wl', graphs).runs[0]['num_pairs'] == 2


def test_a_transform_for_one_model_sets_its_width():
    encode = {'encoded': AddRandomWalkPE(4, None)}
    table = sweep({'plain': GIN, 'encoded': GIN}, HEXAGONS, 2, transform=encode)
    assert [run['num_split'] for run in table.runs] == [0, 1]
    with pytest.raises(ValueError, match="'encoded', which is none of"):
        sweep(GIN, HEXAGONS, transform=encode)


def test_labels_and_types_reach_the_models():
    atoms = [path(2, x=torch.tensor([0, i])) for i in range(4)]
    bonds = [path(2, edge_attr=torch.tensor([i, i])) for i in range(3)]
    table = sweep('stable', {'atoms': atoms, 'bonds': bonds}, 1)
    assert [run['num_separated'] for run in table.runs] == [6, 3]
    assert sweep(GraphSAGE, [typed_graph(i) for i in range(3)], 2).runs[0]['num_separated'] == 3


def test_a_failure_costs_no_other_result():
    with pytest.warns(UserWarning, match='broken failed on graphs: ZeroDivisionError'):
        table = sweep({'broken': lambda: 1 / 0, 'gin': GIN}, HEXAGONS, [1, 2])
    assert [run.get('num_pairs') for run in table.runs] == [None, None, 1, 1]
    assert 'broken FAILED' in str(table)
    assert len(table.draw().axes) == 1


@pytest.mark.parametrize(
    'make',
    [
        lambda: sweep({NAME: GIN}, {NAME: HEXAGONS}, [1, 2]),
        lambda: sweep({NAME: GIN, 'b': GIN}, {NAME: HEXAGONS}, 1).summary(),
        lambda: BRECResult(torch.tensor([torch.nan]), torch.ones(1), [NAME]),
        lambda: bounds(HEXAGONS, y=torch.rand(2, 2)),
    ],
    ids=['runs', 'summary', 'brec', 'bounds'],
)
def test_every_result_exports_alike(make, tmp_path):
    result = make()
    for suffix in ('json', 'csv', 'tex', 'html', 'svg'):
        result.save(tmp_path / f'a.{suffix}')
    assert json.loads((tmp_path / 'a.json').read_text(), parse_constant=pytest.fail)
    rows = list(csv.reader(result.to_csv().splitlines()))
    assert len(rows) == 3
    assert not any(cell.startswith('=') for row in rows for cell in row)
    assert result.to_latex().count(r'\\') == 3
    assert '<b>' not in (tmp_path / 'a.html').read_text() + result.to_latex()
    pytest.importorskip('pandas')
    assert (list(result.to_pandas().columns), len(result.to_pandas())) == (rows[0], 2)


def test_a_category_that_is_a_number_makes_no_groups():
    graphs = [path(n, category=torch.tensor([n])) for n in (2, 3, 4)]
    rows = sweep({'test': '1-wl'}, {'paths': graphs}, num_layers=[1], seeds=1).to_pandas()
    assert len(rows) == 1


def test_each_line_of_a_picture_has_its_own_models_values():
    rows = [('a', 1, 3), ('a', 2, 4), ('b', 1, 8), ('b', 2, 9)]
    table = pd.DataFrame(rows, columns=['model', 'depth', 'n']).assign(panel='data', n_std=0)
    (ax,) = draw_lines(table, 'depth', 'n', 'title').axes
    lines = [container.lines[0] for container in ax.containers]
    assert [list(line.get_ydata()) for line in lines] == [[3, 4], [8, 9]]
    assert [[round(x) for x in line.get_xdata()] for line in lines] == [[1, 2], [1, 2]]
    assert ax.get_xlim()[1] > max(lines[1].get_xdata())


def test_a_model_that_is_missing_from_a_panel_leaves_it_its_width():
    rows = [('one', 'a', 1, 3), ('two', 'a', 1, 4), ('two', 'b', 1, 8), ('three', 'a', 1, 9)]
    table = pd.DataFrame(rows, columns=['panel', 'model', 'depth', 'n']).assign(n_std=0)
    figure = draw_lines(table, 'depth', 'n', 'title')
    figure.draw_without_rendering()
    assert min(ax.get_position().width for ax in figure.axes) > 0.2


def test_the_picture_keeps_undecided_pairs_apart():
    pytest.importorskip('matplotlib')
    models = {'close': lambda batch: 1 + 2e-6 * batch.ptr.diff()}
    axes = csc.audit.sweep(models, {'two': csc.datasets.Atlas(2)[:2]}).draw().axes
    widths = {ax.get_xlabel().strip(): ax.patches[0].get_width() for ax in axes}
    assert widths == {'two': 0, 'two: undecided': 1}
