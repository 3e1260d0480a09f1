from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pyg_csc.data import Corpus, Vocab


@given(st.lists(st.lists(st.sampled_from('abcdef'), max_size=6)), st.integers(1, 4))
def test_pruning_equals_a_naive_one(monkeypatch, sentences, min_count):
    monkeypatch.setattr('pyg_csc.data.corpus._SLICE', 5)
    count = Counter(word for sentence in sentences for word in sentence)
    kept = [(word, n) for word, n in count.most_common() if n >= min_count]
    assume(kept)
    corpus = Corpus.from_sentences(iter(sentences), min_count)
    assert list(zip(corpus.vocab, corpus.count.tolist(), strict=True)) == kept
    expected = [[word for word in sentence if count[word] >= min_count] for sentence in sentences]
    assert list(corpus) == [sentence for sentence in expected if sentence]


@pytest.mark.parametrize(
    ('ids', 'offsets', 'message'),
    [
        ([0, 2], [0, 2], 'ids holds 2, out of range'),
        ([-1, 0], [0, 2], 'ids holds -1'),
        ([0, 2**32], [0, 2], 'out of range'),
        ([0.0, 1.0], [0, 2], 'integers'),
        ([0, 1], [0, 3], 'offsets must rise'),
        ([0, 1], [0, 2, 1, 2], 'offsets must rise'),
    ],
)
def test_bad_ids_and_offsets(ids, offsets, message):
    with pytest.raises(ValueError, match=message):
        Corpus(ids, offsets, ['a', 'b'])


def test_a_string_is_not_taken_for_its_letters():
    with pytest.raises(TypeError, match='split it first'):
        Corpus.from_sentences(['red fox'])


def test_vocab():
    vocab = Vocab(['007', 7, 'king'])
    assert (vocab.index('007'), vocab.index(7), vocab[2], 'x' in vocab) == (0, 1, 'king', False)
    with pytest.raises(KeyError, match="but 'king' is"):
        vocab.index('King')
    with pytest.raises(ValueError, match="'7' occurs 2 times"):
        Vocab([7, '7'])
