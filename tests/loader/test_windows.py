from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pyg_csc.data import Corpus
from pyg_csc.loader import Windows
from tests.helpers import corpus_of, examples


def naive_windows(sentences, window, exclude_self=False):
    found = []
    for ids in sentences:
        for i, target in enumerate(ids):
            context = ids[max(0, i - window) : i] + ids[i + 1 : i + 1 + window]
            found.append((target, [v for v in context if not (exclude_self and v == target)]))
    return [example for example in found if example[1]]


@given(
    st.lists(st.lists(st.integers(0, 4), max_size=12), max_size=6),
    st.sampled_from([1, 2, 3, 10**9]),
    st.booleans(),
    st.booleans(),
)
def test_windows_equal_naive_ones(monkeypatch, sentences, window, exclude_self, shuffle):
    assume(any(len(sentence) > 1 for sentence in sentences))
    monkeypatch.setattr('pyg_csc.loader.windows.SPAN', 3)
    monkeypatch.setattr('pyg_csc.loader.samples._BLOCK', 20)
    offsets = [sum(map(len, sentences[:i])) for i in range(len(sentences) + 1)]
    corpus = Corpus([v for sentence in sentences for v in sentence], offsets, 'abcde')
    windows = Windows(corpus, window, subsample=0, shrink=False, exclude_self=exclude_self)
    order = sorted if shuffle else list
    assert order(examples(windows.loader(4, shuffle))) == order(
        naive_windows(sentences, window, exclude_self)
    )


def test_windows_close_over_dropped_tokens_across_spans(monkeypatch):
    monkeypatch.setattr('pyg_csc.loader.windows.SPAN', 7)
    monkeypatch.setattr('pyg_csc.loader.samples._BLOCK', 100)
    corpus = Corpus(range(900), [0, 900], range(900))
    found = examples(Windows(corpus, 3, subsample=1e-4, shrink=False).loader())
    kept = [target for target, _ in found]
    assert 250 < len(kept) < 450
    assert found == naive_windows([kept], 3)


def test_subsampling_follows_word2vec():
    corpus = corpus_of(('the ' * 90 + 'of ' * 9 + 'fox ') * 500)
    count = Counter(target for target, _ in examples(Windows(corpus, 1, subsample=0.01).loader()))
    assert count[0] / 45_000 == pytest.approx((1 / 90) ** 0.5 + 1 / 90, rel=0.05)
    assert count[1] / 4_500 == pytest.approx(1 / 3 + 1 / 9, rel=0.05)
    assert count[2] == 500


def test_shrinking_draws_each_reach_equally_often():
    found = examples(Windows(corpus_of('a b ' * 10_000), 4, subsample=0).loader())[4:-4]
    sizes = Counter(len(context) for _, context in found)
    assert sizes == pytest.approx(dict.fromkeys([2, 4, 6, 8], 5000), rel=0.06)


def test_every_token_of_a_long_line_is_a_target():
    corpus = corpus_of('a b ' * 150_000 + 'late word')
    loader = Windows(corpus, subsample=0).loader(2**16, shuffle=True)
    count = sum(batch.n_id[: batch.batch_size].bincount(minlength=4) for batch in loader)
    assert count.tolist() == [150_000, 150_000, 1, 1]


def test_bad_input():
    with pytest.raises(ValueError, match='no line of the corpus has two words'):
        Windows(corpus_of('a', 'b'))
    with pytest.raises(ValueError, match='window must be at least 1, got 0'):
        Windows(corpus_of('a b'), 0)
    with pytest.raises(TypeError, match='must be a Corpus'):
        Windows('wiki.txt')
