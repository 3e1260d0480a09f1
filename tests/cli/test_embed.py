import gzip
import os
import re
import signal
import subprocess
import sys

import networkx as nx
import pytest
import scipy.io
import torch

import pyg_csc as csc
from pyg_csc.train.plan import identity
from pyg_csc.train.progress import Progress
from tests.helpers import topic_purity, topic_sentences

TEXT = '\n'.join(map(' '.join, topic_sentences()))


@pytest.mark.parametrize('model', ['cbow', 'skipgram'])
def test_text_gives_what_the_library_gives(run, write, model):
    path = write(gzip.compress(TEXT.encode()), 'text.gz')
    flags = '--dim 16 --window 3 --negatives 4 --epochs 3 --subsample 0 --min-count 2 --seed 7'
    result = run(f'embed text.gz -o v.bin --model {model} {flags} --threads 1')
    assert (result.exit_code, result.stdout) == (0, '')
    assert re.fullmatch(r'read text.gz: text; [\d,]+ tokens of \d+ words\n', result.stderr)
    same = csc.presets.word2vec(
        csc.io.read_text(path), 16, model=model, window=3, negatives=4, subsample=0
    )
    emb = csc.io.read_vectors('v.bin')
    assert torch.equal(emb.vectors, csc.fit(same, 3, seed=7).vectors)
    assert topic_purity(emb) > 0.95


def test_an_edge_list_gives_what_the_library_gives(run, write):
    path = write('from,to,weight\n007,7,2\n7,New York,1\nNew York,007,1\n7,007,5\n', 'g.csv')
    flags = '--dim 16 --p 2 --q 0.5 --walk-length 9 --walks-per-node 30 --directed --underscores'
    result = run(f'embed g.csv -o v.txt {flags} --progress')
    assert 'node2vec on 3 nodes and 4 weighted directed edges' in result.stderr
    assert 'backend: numba' in result.stderr
    data = csc.io.read_edge_list(path, directed=True)
    same = csc.presets.node2vec(data, 16, p=2, q=0.5, walk_length=9, walks_per_node=30)
    emb = csc.io.read_vectors('v.txt')
    assert emb.keys == ['007', '7', 'New_York']
    assert torch.equal(emb.vectors, csc.fit(same, seed=0).vectors)


def walk_counts(data):
    return csc.transforms.WalksToGraph(seed=0)(data)


def word_counts(corpus):
    return csc.transforms.TextToGraph(10, distance_weighting=True)(corpus)


@pytest.mark.parametrize(
    ('line', 'make'),
    [
        ('input.txt', csc.presets.word2vec),
        ('input.txt --model skipgram', lambda text: csc.presets.word2vec(text, model='skipgram')),
        ('input.txt --model grams', csc.presets.grams),
        ('input.txt --model awe', csc.presets.awe),
        ('input.txt --model bert', csc.presets.bert),
        ('input.txt --model glove', lambda text: csc.models.GloVe(word_counts(text))),
        ('input.txt --model pmi', lambda text: csc.models.PMI(word_counts(text))),
        ('g.csv', csc.presets.node2vec),
        ('g.csv --model node2vec-cbow', lambda data: csc.presets.node2vec(data, model='cbow')),
        ('g.csv --model metapath2vec', csc.presets.metapath2vec),
        ('g.csv --model pmi', lambda data: csc.models.PMI(data, walk_window=10)),
        ('g.csv --model sne', lambda data: csc.models.SNE(walk_counts(data))),
        ('g.csv --counts', csc.models.MetricRegression),
    ],
)
def test_the_defaults_are_those_of_the_library(run, write, monkeypatch, line, make):
    def schedule(model, epochs=None, **options):
        started.append((identity(model), epochs, options.get('lr'), options.get('batch_size')))
        return model.embeddings()

    text = csc.io.read_text(write(TEXT))
    data = csc.io.read_edge_list(write('source,target\nu:1,i:1\nu:2,i:1\nu:2,i:2\n', 'g.csv'))
    started = []
    monkeypatch.setattr(csc, 'fit', schedule)
    assert run(f'embed {line} -o v.txt').exit_code == 0
    schedule(make(data if 'csv' in line else text))
    assert started[0] == started[1]


def test_roles(run, write):
    write('a b\nb c\nx y\ny z\n', 'g.edges')
    assert run('embed g.edges -o v.txt --model roles --dim 4 --rounds 1').exit_code == 0
    emb = csc.io.read_vectors('v.txt')
    assert emb['a'].tolist() == emb['z'].tolist() != emb['b'].tolist() == emb['y'].tolist()
    assert (
        '--epochs does not apply' in run('embed g.edges -o v.txt --model roles --epochs 2').stderr
    )


@pytest.mark.parametrize(
    ('content', 'line', 'message'),
    [
        ('', 'missing.txt', 'does not exist'),
        ('', 'input.txt', 'is empty'),
        ('red fox', 'input.txt', '--min-count'),
        ('a b -1', 'input.txt --model node2vec', "line 1: the weight '-1'"),
        ('a b nan', 'input.txt --model node2vec', "the weight 'nan'"),
        ('New York,b', 'input.txt --model node2vec', "'New York'"),
        ('a b', 'input.txt --model node2vec --p 0', 'p must be'),
        (TEXT, 'input.txt --p 2', '--p does not apply to --model cbow'),
        (TEXT, 'input.txt --dim 0', '--dim'),
        (TEXT, 'input.txt --encoding nope', 'unknown'),
        (TEXT, 'input.txt -o nowhere/v.txt', 'cannot write nowhere/v.txt'),
        (TEXT, 'input.txt -o input.txt', 'is the input'),
        (TEXT, 'input.txt --lr 99 --dim 16', 'diverged'),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_one_line_and_the_output_stays(run, write, content, line, message):
    path, output = write(content), write('old', 'v.txt')
    result = run(f'embed -o v.txt {line}')
    assert result.exit_code != 0
    (error,) = result.stderr.splitlines()
    assert message in error
    assert output.read_text() == 'old'
    assert set(path.parent.iterdir()) == {path, output}


def test_help_does_not_import_torch():
    command = [sys.executable, '-X', 'importtime', '-m', 'pyg_csc', 'embed', '--help']
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert '--walks-per-node' in result.stdout
    assert 'torch' not in result.stderr
    assert 'numba' not in result.stderr


def test_a_text_that_is_tokenised_once(run, write, tmp_path):
    write(TEXT)
    assert run('tokenize input.txt -o text.safetensors').exit_code == 0
    for name in ('input.txt', 'text.safetensors'):
        assert run(f'embed {name} -o {name}.bin --dim 16 --threads 1').exit_code == 0
    assert (tmp_path / 'input.txt.bin').read_bytes() == (
        tmp_path / 'text.safetensors.bin'
    ).read_bytes()
    assert 'already tokenised' in run('embed text.safetensors -o v.txt --min-count 9').stderr


def test_the_same_command_goes_on_after_ctrl_c(run, write, tmp_path, monkeypatch):
    write(TEXT)
    run('embed input.txt -o whole.bin --dim 16')
    with monkeypatch.context() as patch:
        patch.setattr(Progress, 'after_epoch', lambda _: os.kill(os.getpid(), signal.SIGINT))
        result = run('embed input.txt -o v.bin --dim 16')
    assert (result.exit_code, result.stderr) == (
        130,
        'stopped: the same command goes on from v.bin.checkpoint\n',
    )
    kept = (tmp_path / 'v.bin.checkpoint').read_bytes()
    assert 'going on from' in run('embed input.txt -o v.bin --dim 16 --progress').stderr
    assert (tmp_path / 'v.bin').read_bytes() == (tmp_path / 'whole.bin').read_bytes()
    assert not (tmp_path / 'v.bin.checkpoint').exists()
    write(kept, 'v.bin.checkpoint')
    other = 'embed input.txt -o v.bin --dim 16 --subsample 0'
    assert 'began with subsample=0.001' in run(f'{other} --checkpoint v.bin.checkpoint').stderr
    assert run(other).stderr.startswith('Warning: starting anew')


def test_a_damaged_checkpoint_is_not_written_over(run, write):
    write(TEXT)
    run('embed input.txt -o v.bin --dim 16 --checkpoint run')
    content = write(b'', 'v.bin').with_name('run').read_bytes()[:-1]
    file = write(content, 'v.bin.checkpoint')
    result = run('embed input.txt -o v.bin --dim 16')
    assert (result.exit_code, file.read_bytes()) == (1, content)
    assert re.search('v.bin.checkpoint is cut short or damaged.*delete it', result.stderr)
    file.unlink()
    assert run('embed input.txt -o v.bin --dim 16').exit_code == 0


def test_other_formats_of_graphs(run, tmp_path):
    graph = nx.les_miserables_graph()
    nx.write_graphml(graph, tmp_path / 'g.graphml')
    scipy.io.savemat(tmp_path / 'g.mat', dict.fromkeys('AB', nx.to_scipy_sparse_array(graph)))
    assert '--variable' in run('embed g.mat -o b.txt').stderr
    run('embed g.graphml -o a.txt --dim 16')
    run('embed g.mat -o b.txt --dim 16 --variable B')
    named, numbered = map(csc.io.read_vectors, ('a.txt', 'b.txt'))
    assert named.keys == list(graph)
    assert torch.equal(named.vectors, numbered.vectors)


@pytest.mark.parametrize('model', ['cbow', 'bert', 'glove', 'pmi'])
def test_a_saved_model_is_extended_with_text_read_as_before(run, write, model):
    write(TEXT.upper())
    write('T1W0 New T1W1 T1W2\n' * 5 + 'New T3W3 rare', 'more.txt')
    flags = f'--model {model} --dim 16 --tokenizer whitespace' + ' --epochs 1' * (model != 'pmi')
    assert run(f'embed input.txt -o old.bin {flags} --save-model m').exit_code == 0
    result = run('embed more.txt -o new.bin --extend m --freeze --save-model m')
    assert result.exit_code == 0, result.stderr
    old, new = map(csc.io.read_vectors, ('old.bin', 'new.bin'))
    assert new.keys == [*old.keys, 'New']
    assert torch.equal(new.vectors[:40], old.vectors)
    assert torch.equal(csc.load_model('m').embeddings().vectors, new.vectors)


def test_a_model_from_python_is_extended_with_a_graph(run, write):
    model = csc.presets.node2vec(csc.io.read_edge_list(write('a,b\nb,c\n', 'g.csv')), 16)
    old = csc.fit(model)
    csc.save(model, 'm')
    write('c,d\n', 'more.csv')
    assert run('embed more.csv -o v.txt --extend m').exit_code == 0
    new = csc.io.read_vectors('v.txt')
    assert new.keys == list('abcd')
    assert not torch.equal(new['c'], old['c'])
    for flags, message in [
        ('-o v.txt --extend m --dim 8', '--dim does not apply to --extend'),
        ('-o v.txt --extend m --model glove', '--model does not apply'),
        ('-o v.txt --freeze', '--freeze does not apply'),
        ('-o m --extend m', 'm is the input'),
        ('-o v.txt --save-model v.txt', 'is for the vectors'),
        ('-o v.txt --extend g.csv', 'is not a model'),
    ]:
        assert message in run(f'embed more.csv {flags}').stderr


def test_a_stray_rank_still_writes(run, write, tmp_path, monkeypatch):
    monkeypatch.setenv('RANK', '1')
    write(TEXT)
    run('embed input.txt -o v.txt --dim 16')
    assert (tmp_path / 'v.txt').exists()


def test_a_failed_allocation_is_one_line(run, write, monkeypatch):
    monkeypatch.setattr('pyg_csc.presets.word2vec', lambda *_, **__: torch.empty(2**50))
    write(TEXT)
    assert run('embed input.txt -o v.txt').stderr == 'Error: out of memory: use smaller sizes\n'


TYPED = {
    '--bipartite': 'user,item\n1,1\n2,1\n2,2\n',
    '--directed': 'user:1 item:1\nuser:2 item:1\nuser:2 item:2\n',
    '--columns source_type=from_type,target_type=to_type': (
        'from,from_type,to,to_type\n1,user,1,item\n1,item,2,user\n2,user,2,item\n'
    ),
}


@pytest.mark.parametrize('flags', TYPED)
@pytest.mark.parametrize('model', ['--metapath user,item,user', '--model metapath2vec'])
def test_typed_edge_lists(run, write, flags, model):
    write(TYPED[flags], 'g.csv')
    result = run(f'embed g.csv -o v.txt --dim 4 {model} {flags} --save-model m')
    assert (result.exit_code, 'arning' in result.stderr) == (0, False)
    assert csc.io.read_vectors('v.txt').keys == ['user:1', 'item:1', 'user:2', 'item:2']
    assert run(f'embed g.csv -o w.txt --extend m {flags}').exit_code == 0


def test_a_metapath_of_relations(run, write):
    write('source,target,type\nu:1,i:1,buys\nu:2,i:1,buys\nu:3,i:2,views\n', 'g.csv')
    assert run('embed g.csv -o v.txt --metapath u,[buys],i,[buys],u --save-model m').exit_code == 0
    assert (csc.load_model('m').samples.count > 0).tolist() == [True] * 3 + [False] * 2
    assert "no such edge of the type 'x'" in run('embed g.csv -o v --metapath u,[x],i,[x],u').stderr


def test_the_types_that_a_header_names_are_read(run, write):
    write(list(TYPED.values())[-1], 'g.csv')
    assert '4 nodes of two kinds' in run('embed g.csv -o v.txt --dim 4').stderr
