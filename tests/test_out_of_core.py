"""With the limits made tiny, what goes through the disk gives the same results."""

import tempfile
import tracemalloc
from pathlib import Path

import pytest
import torch

import pyg_csc as csc
from pyg_csc.data import Corpus
from tests.helpers import corpus_of, topic_sentences

LINES = [*topic_sentences(200), ['t0w0', 't3w3'] * 150]


@pytest.fixture
def shrink(monkeypatch):
    def apply():
        monkeypatch.setattr('pyg_csc._utils.spill.SMALL', 100)
        monkeypatch.setattr('pyg_csc.data.corpus._SLICE', 77)
        monkeypatch.setattr('pyg_csc._cooccurrence.windows._TOKENS_AT_ONCE', 100)
        monkeypatch.setattr('pyg_csc._cooccurrence.matrices._CELLS_AT_ONCE', 50)
        monkeypatch.setattr('pyg_csc._cooccurrence.matrices.SMALL', 0)
        monkeypatch.setattr('pyg_csc._cooccurrence.matrices.available_memory', lambda: 0)

    return apply


@pytest.mark.parametrize('tokenizer', ['words', str.split])
def test_reading_counting_and_training(tokenizer, write, shrink):
    path, results = write('\n'.join(map(' '.join, LINES))), []
    for _ in range(2):
        corpus = csc.io.read_text(path, 55, tokenizer=tokenizer)
        graph = csc.transforms.TextToGraph(4)(corpus)
        vectors = csc.fit(csc.presets.word2vec(corpus, 16), 1, seed=0).vectors
        results.append([corpus.ids, corpus.offsets, graph.edge_index, graph.edge_weight, vectors])
        shrink()
    torch.testing.assert_close(*results, atol=0, rtol=0)


def test_a_large_corpus_is_not_held_in_memory(write, monkeypatch):
    monkeypatch.setattr('pyg_csc._utils.spill.SMALL', 1 << 16)
    monkeypatch.setattr('pyg_csc.data.corpus._SLICE', 1 << 14)
    monkeypatch.setattr('pyg_csc.io.text._CHUNK', 1 << 12)
    path = write('a b c d ' * 500_000)
    csc.io.read_text(write('a', 'warm.txt'), 1)
    tracemalloc.start()
    corpus = csc.io.read_text(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < corpus.num_tokens == 2_000_000


def test_a_missing_temporary_folder_is_named(shrink, monkeypatch, tmp_path):
    shrink()
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path / 'gone'))
    with pytest.raises(OSError, match='set TMPDIR'):
        Corpus.from_sentences(LINES)


def test_a_corpus_is_saved_and_mapped(tmp_path):
    corpus = corpus_of('red fox red', 'Ελλάς "hen"')
    corpus.save(tmp_path / 'corpus.safetensors')
    for path in (
        tmp_path / 'corpus.safetensors',
        Path(__file__).parent / 'stored/corpus-1.safetensors',
    ):
        assert list(Corpus.load(path)) == list(corpus)
