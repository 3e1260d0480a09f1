"""Each command says how it read its input, and takes no table for prose in silence."""

import json
import os
import subprocess
import sys

import pytest

import pyg_csc as csc

FAST = '-o v.txt --dim 4 --epochs 1'


@pytest.mark.parametrize(
    ('name', 'content', 'keys'),
    [
        ('g.txt', '0,1,2\na,b,5', 'ab'),
        ('g.txt', 'a\tb\nb\tc\nc\ta', 'abc'),
        ('g.txt', 'a b 0.5\nb c 2', 'abc'),
        ('g.txt', '1 2 1700000000\n2 3 1700000005', '123'),
        ('g.txt', '1 2 5 1700000000', '12'),
        ('g.txt', 'protein1 protein2 a b c combined_score\nP Q 0 0 0 9', 'PQ'),
        ('out.x', '% sym unweighted\n1 2', '12'),
        ('g.sif', '1 pp 2', '12'),
        ('g.net', '*Vertices 2\n*Edges\n1 2', '12'),
        ('g.adjlist', '1 2 3', '123'),
    ],
)
def test_embed_finds_a_graph(run, write, name, content, keys):
    write(content, name)
    result = run(f'embed {name} {FAST}')
    assert csc.io.read_vectors('v.txt').keys == list(keys)
    assert f'{len(keys)} nodes' in result.stderr
    assert ('--format text' in result.stderr) == (name in ('g.txt', 'out.x'))


@pytest.mark.parametrize(
    ('content', 'model', 'format'),
    [
        ('brca1 brca2\ntp53 mdm2\nmdm2 brca1', '', 'edgelist'),
        ('1 2\n2 3 4 5 6\n3 4 5', '', 'adjlist'),
        ('Wu Li,Kim Jo\nKim Jo,Al\nAl,Wu Li', '', 'edgelist --underscores'),
        ('1 2\n2 3', '--model skipgram', 'edgelist'),
    ],
)
def test_what_may_be_a_table_or_a_text_is_refused_and_both_remedies_work(
    run, write, content, model, format
):
    write(content)
    line = f'embed input.txt {FAST} {model} --min-count 1 --subsample 0'
    assert (run(line).exit_code, 'looks like a table' in run(line).stderr) == (1, True)
    assert run(f'{line} --format text').stderr.startswith('read input.txt: text; ')
    assert 'undirected edges' in run(f'embed input.txt {FAST} --format {format}').stderr


def test_columns_and_two_kinds(run, write):
    write('day,user id,item,stars\n7,1,1,5\n9,2,1,3', 'g.csv')
    flags = 'g.csv --columns 1,item,stars,time=day --bipartite'
    told = (
        'read g.csv: an edge list with the columns time=day,source=user id,target=item,'
        'weight=stars; 3 nodes of two kinds, 2 weighted undirected edges\n'
    )
    assert run(f'embed {flags} {FAST}').stderr == told
    assert csc.io.read_vectors('v.txt').keys == ['user_id:1', 'item:1', 'user_id:2']
    assert run(f'embed {flags} {FAST} --quiet').stderr == ''
    result = run(f'color {flags} --json --labels nodes')
    assert (result.stderr, json.loads(result.stdout)['num_colors']) == (told, 2)
    pytest.importorskip('matplotlib')
    assert 'read v.txt: 3 vectors of length 4' in run('plot v.txt -o v.png --method pca').stderr


def test_labels_are_read_from_the_columns_that_are_named(run, write):
    write(''.join(f'n{i} {i % 2} {1 - i % 2}\n' for i in range(20)), 'v.txt')
    write('port,size,land\n' + ''.join(f'n{i},s{i % 2},l{i % 3}\n' for i in range(20)), 'y.csv')
    line = 'evaluate v.txt --labels y.csv --json'
    assert '--label-columns' in run(line).stderr
    scores = json.loads(run(f'{line} --label-columns port,size').stdout)
    assert [row['score'] for row in scores] == [1, 1, 1]


def test_types_are_compared_by_name(run, write):
    for name, kind in zip('abc', ('pp', 'pd', 'pp'), strict=True):
        write(f'x {kind} y', f'{name}.sif')
    assert json.loads(run('compare a.sif b.sif c.sif --json').stdout)['classes'] == [0, 1, 0]


def test_a_code_page_that_lacks_a_name(write):
    command = [sys.executable, '-m', 'pyg_csc', 'color', write('東京 b')]
    done = subprocess.run(
        command, env=os.environ | {'PYTHONIOENCODING': 'cp437'}, capture_output=True
    )
    assert (done.returncode, rb'\u6771' in done.stdout) == (0, True)
