"""Each example runs, and shows what it says that it shows."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.helpers import topic_sentences

EXAMPLES = Path(__file__).parents[1] / 'examples'
GOOD = r'(0\.9\d|1\.00)'
EXPECTED = {
    'awe': r'noise, leak-free: loss 2\.[5-7]\d\nnoise, literal: loss (1|2\.[0-3])',
    'document_graphs': r'on 40 later documents: (9\d|100)',
    'temporal_links': r'messages: 0\.9(?s:.*)before": 0\.[5-8]',
    'text_gcn': r'GCN: (9\d|100)\.(?s:.*)SVM: (9\d|100)',
    'metapath2vec': r'accuracy: ((9\d|100)\.\d%,? ?){3}',
    'recommend': r'PMI: \S+ (0\.[6-9]|1).*\n\S+ \S+ (0\.9|1).*\n.*popular: \S+ 0\.[0-3]',
    'bert': r': river\ndistance between the two banks: [1-9]',
    'metric_recovery': r'regression: disparity 0\.00',
    'non_local_means': r'0\.20 before, 0\.0\d after',
    'vit': r'other digits: 0\.(8[5-9]|9)',
    'constraints': rf'free: cosine {GOOD}\nconstrained: cosine -',
    'csc_conv': rf'every pair: True\ntraining accuracy: {GOOD}',
    'demo': r'alike +9\d\.\d% +9\d\.\d%\n.*random +[1-5]\d\.\d% +[6-9]\d\.\d%'
    r'(?s:.*)52 colours(?s:.*)GIN against 1-WL(?s:.*)Wrote out/les_miserables\.txt',
    'ggal': r"G-GAL: residual 0\.[0-2](?s:.*)\[('[1-4]?\d',? ?){5}\]",
    'node2vec': r'test accuracy: (0\.[89]\d|1\.00)',
    'own_aggregator': r"\[('[0134]',? ?){4}\]",
    'own_loss': r"\[('[0134]',? ?){4}\]",
    'own_samples': r"\[('(tea|milk|sugar)',? ?){3}\]",
    'roles': r"president: \[[^]]*'Javert'",
    'self_supervised': r'(0\.[89]\d|1\.00) of the members',
}


def written(name, rows):
    pd.DataFrame(rows).to_csv(name, sep='\t', header=False, index=False)
    return name


def documents():
    rows = [(i % 4, ' '.join(words)) for i, words in enumerate(topic_sentences(200))]
    return written('train.txt', rows[40:]), written('test.txt', rows[:40])


def labelled_lines():
    labels = [(i, 'test' if i < 40 else 'train', i % 4) for i in range(200)]
    return written('text.txt', map(' '.join, topic_sentences(200))), written('labels.txt', labels)


def grouped(rows, columns):
    """Each row has most of the columns of its group."""
    is_alike = np.arange(rows)[:, None] % 8 == np.arange(columns) % 8
    return np.argwhere(is_alike & (np.random.default_rng(0).random((rows, columns)) < 0.7))


def papers():
    written('pa.txt.gz', grouped(80, 80))
    np.save('labels.npy', np.arange(80) % 8)
    for size in (20, 40, 60):
        np.save(f'train_{size}.npy', np.arange(size))
        np.save(f'test_{size}.npy', np.arange(60, 80))
    return '.', 'pap'


def listens():
    return [
        written('plays.txt', [('user', 'artist', 'n'), *((u, a, 1) for u, a in grouped(320, 96))])
    ]


FILES = {
    'document_graphs': documents,
    'text_gcn': labelled_lines,
    'metapath2vec': papers,
    'recommend': listens,
}


@pytest.mark.parametrize('name', sorted(path.stem for path in EXAMPLES.glob('*.py')))
@pytest.mark.slow
def test_example(name, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('sys.argv', [name, *FILES.get(name, list)()])
    runpy.run_path(str(EXAMPLES / f'{name}.py'), run_name='__main__')
    assert re.search(EXPECTED[name], capsys.readouterr().out)
