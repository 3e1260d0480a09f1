"""The Wikipedia text that several benchmarks share, and gensim's run on it as their yardstick."""

import itertools
import lzma
import re
import tempfile
from functools import partial
from pathlib import Path

from gensim.models import KeyedVectors, Word2Vec

from benchmarks.harness import THREADS, data_path, timed

# gensim's learning rate: what the original word2vec uses for each model.
PEER_LR = {'cbow': 0.05, 'skipgram': 0.025, 'hierarchical': 0.05}
PAIRS = ('wordsim353.tsv', 'simlex999.txt', 'EN-MEN-TR-3k.txt')


def corpus_file(max_lines: int | None = None) -> Path:
    """Lower-cased runs of a-z, a paragraph a line. It is kept among the temporary files."""
    path = Path(tempfile.gettempdir()) / f'pyg_csc_enwiki_{max_lines or "all"}.txt'
    if not path.exists():
        with lzma.open(data_path('enwiki/enwiki_AA.txt.xz'), 'rt', encoding='utf-8') as source:
            lines = (line for line in source if not line.startswith(('<doc', '</doc')))
            paragraphs = filter(None, (re.findall('[a-z]+', line.lower()) for line in lines))
            text = ''.join(' '.join(p) + '\n' for p in itertools.islice(paragraphs, max_lines))
        path.with_suffix('.part').write_text(text)
        path.with_suffix('.part').replace(path)
    return path


def train_gensim(
    model: str = 'cbow', dim: int = 100, epochs: int = 5
) -> tuple[float, KeyedVectors]:
    """Building the vocabulary is not timed."""
    peer = Word2Vec(
        vector_size=dim,
        window=5,
        negative=0 if model == 'hierarchical' else 5,
        hs=int(model == 'hierarchical'),
        sample=1e-4,
        min_count=5,
        sg=int(model == 'skipgram'),
        alpha=PEER_LR[model],
        workers=THREADS,
    )
    path = str(corpus_file())
    peer.build_vocab(corpus_file=path)
    train = partial(
        peer.train, corpus_file=path, total_words=peer.corpus_total_words, epochs=epochs
    )
    return timed(train)[0], peer.wv
