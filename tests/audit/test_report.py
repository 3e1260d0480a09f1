import csv
import json

import pytest
from torch_geometric.nn import GraphSAGE

import pyg_csc as csc
from tests.helpers import cycles, path

NAME = '=<b>a_b & $c%\x1b'


@pytest.fixture
def report():
    graphs = [path(6), cycles(6), cycles(4), path(4)]
    report = csc.audit.compare(GraphSAGE(1, 8, 2), graphs)
    report.name = NAME
    return report


def test_the_smallest_witness_comes_first(report):
    assert report.witnesses == {'merged': [(3, 2), (0, 1)], 'split': [], 'undecided': []}
    assert 'graph 3 and graph 2' in str(report)


def test_exports_keep_text_as_text(report, tmp_path):
    for suffix in ('json', 'csv', 'tex', 'html', 'png'):
        report.save(tmp_path / f'report.{suffix}')
    stored = json.loads((tmp_path / 'report.json').read_text())
    assert (stored['name'], stored['num_merged'], stored['first_layer_behind']) == (NAME, 2, 1)
    rows = list(csv.DictReader((tmp_path / 'report.csv').read_text().splitlines()))
    assert (len(rows), rows[0]['model'], rows[0]['merged']) == (3, f"'{NAME}", '2')
    assert r'=\textless{}b\textgreater{}a\_b \& \$c\%' in (tmp_path / 'report.tex').read_text()
    assert '<b>' not in (tmp_path / 'report.html').read_text()
    assert '\x1b' not in str(report)
    assert (tmp_path / 'report.png').read_bytes().startswith(b'\x89PNG')


def test_witnesses_are_drawn_side_by_side(report):
    assert [ax.get_title() for ax in report.draw().axes] == [f'graph {i}' for i in (3, 2, 0, 1)]
    agreed = csc.audit.compare(GraphSAGE(1, 8, 2), [path(2), path(3)])
    assert 'No pair is merged or split' in agreed.draw().texts[0].get_text()
