import json

import pytest

import pyg_csc as csc
from tests.helpers import communities, purity, topic_purity, topic_sentences

MODELS = ['regression', 'glove', 'sne', 'pmi']


@pytest.mark.parametrize('model', MODELS)
def test_models_of_counts_on_a_text_a_graph_and_a_file_of_counts(run, write, model):
    write('\n'.join(map(' '.join, topic_sentences())))
    flags = f'-o v.txt --model {model} --dim 12' + ' --epochs 3' * (model != 'pmi')
    run('graph input.txt -o counts.csv')
    for source in ('input.txt', 'counts.csv --counts'):
        assert run(f'embed {source} {flags}').exit_code == 0
        assert topic_purity(csc.io.read_vectors('v.txt')) > 0.95
    graph = communities()
    write(''.join(f'{u} {v}\n' for u, v in graph.edge_index.T.tolist()))
    assert run(f'embed input.txt {flags} --window 5').exit_code == 0
    assert purity(csc.io.read_vectors('v.txt')[list(range(200))], graph.y) > 0.9


def test_train_score_and_draw(run, write, tmp_path):
    write('\n'.join(map(' '.join, topic_sentences())))
    run('embed input.txt -o v.bin --model glove --dim 12 --epochs 9 --losses losses.png')
    write(''.join(f't{t}w{w},{t}\n' for t in range(4) for w in range(10)), 'labels.csv')
    write(': s\nt0w0 t0w1 | t0w2 | t1w2\nt0w0 none | t0w2 | t1w2', 'kinds.txt')
    write('t0w0 t0w1 9\nt0w0 t1w1 1', 'pairs.txt')
    write(''.join(f't{t}w0 t{t}w{w}\n' for t in range(4) for w in range(1, 10)), 'links.txt')
    line = 'evaluate v.bin --labels labels.csv --classification kinds.txt'
    line += ' --similarity pairs.txt --links links.txt'
    rows = json.loads(run(f'{line} --json').stdout)
    score = {row['measure']: row['score'] for row in rows}
    assert min(score[name] for name in ('macro-F1', 'purity', 'spearman', 'hits@10')) > 0.99
    assert (score['AUC'] > 0.75, score['MRR'] > 1 / 9) == (True, True)
    assert rows[0] == {
        'task': 'classification',
        'source': 'kinds.txt',
        'measure': 'accuracy',
        'score': 1,
        'answered': 1,
        'items': 2,
    }
    assert 'macro-F1' in run(line).stdout
    assert run('plot v.bin -o v.png --labels labels.csv --method pca').exit_code == 0
    assert all((tmp_path / name).read_bytes()[1:4] == b'PNG' for name in ('v.png', 'losses.png'))
    assert 'name what to score' in run('evaluate v.bin').stderr
    assert 'zebra' in run('plot v.bin -o v.png --keys t0w0,zebra').stderr


@pytest.mark.parametrize('mark', ['?', 'NA'])
def test_a_missing_label_is_no_class(run, write, mark):
    write(''.join(f'n{i} {10 * (i % 2)} {i / 100}\n' for i in range(30)), 'v.txt')
    write(''.join(f'n{i},{"ab"[i % 2] if i % 3 else mark}\n' for i in range(30)), 'labels.csv')
    rows = json.loads(run('evaluate v.txt --labels labels.csv --json').stdout)
    assert {(row['score'], row['items']) for row in rows} == {(1, 20)}
