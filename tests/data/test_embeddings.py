import os
import re
import stat

import numpy as np
import pytest
import torch

import pyg_csc as csc
from pyg_csc.data import Embeddings

KEYS = ['king', '007', '7', 'Valjéan', '東京', 'no\xa0break', '</s>', '#', '1e5']
NAMES = ['v.txt', 'v.bin', 'v.txt.gz', 'v.BIN.bz2', 'v.vec.xz']


@pytest.fixture
def emb():
    return Embeddings(KEYS, torch.randn(len(KEYS), 7))


@pytest.mark.parametrize('name', NAMES)
def test_saving_and_reading_give_back_every_bit(emb, tmp_path, name):
    emb.save(tmp_path / name)
    back = csc.io.read_vectors(tmp_path / name)
    assert back.keys == KEYS
    assert torch.equal(back.vectors, emb.vectors)


def test_text_holds_floats_of_every_magnitude_exactly(tmp_path):
    values = np.random.default_rng(0).integers(2**32, size=200_000, dtype=np.uint32).view('f4')
    powers = (10.0 ** np.arange(-45, 39)).astype('f4')
    edges = [powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), [0, np.finfo('f4').max]]
    values = np.concatenate([values[np.isfinite(values)], *edges]).astype('f4')
    Embeddings(['a'], values[None]).save(tmp_path / 'v.txt')
    written = (tmp_path / 'v.txt').read_text().split()[3:]
    assert np.array_equal(np.array([float(text) for text in written], 'f4'), values)


def test_the_text_format(tmp_path):
    Embeddings(['a', 'b'], [[0.5, -12.0], [0.0, 0.03125]]).save(tmp_path / 'v')
    assert (tmp_path / 'v').read_text() == '2 2\na 0.5 -12.0\nb 0.0 0.03125\n'


@pytest.mark.parametrize('binary', [False, True])
def test_gensim_reads_ours_and_we_read_its(emb, tmp_path, binary):
    gensim = pytest.importorskip('gensim')
    emb.save(tmp_path / 'ours', binary=binary)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / 'ours', binary=binary)
    assert theirs.index_to_key == KEYS
    assert np.array_equal(theirs.vectors, emb.vectors)
    assert dict(emb.most_similar('king', 4)) == pytest.approx(
        dict(theirs.most_similar('king', topn=4)), abs=1e-6
    )
    theirs.save_word2vec_format(str(tmp_path / 'theirs'), binary=binary)
    assert torch.equal(csc.io.read_vectors(tmp_path / 'theirs').vectors, emb.vectors)


def test_look_ups():
    emb = Embeddings([5, 'b', 'c'], [[1.0, 0], [3, 4], [0, 0]])
    assert emb[5].tolist() == emb['5'].tolist() == emb[torch.tensor(5)].tolist() == [1, 0]
    assert emb[['b', 5]].tolist() == [[3, 4], [1, 0]]
    assert emb.similarity(5, 'b') == pytest.approx(0.6)
    assert (
        emb.most_similar(5)
        == emb.most_similar(torch.tensor(5))
        == [('b', pytest.approx(0.6)), ('c', 0)]
    )
    assert emb.most_similar(np.array([0, 1.0]), topn=1) == [('b', pytest.approx(0.8))]
    with pytest.raises(KeyError, match="'d' is not among the 3 keys"):
        emb['d']


@pytest.mark.parametrize('binary', [False, True])
@pytest.mark.parametrize(
    ('key', 'value'), [('ice cream', 1), ('a\tb', 1), ('a\nb', 1), ('', 1), ('b', torch.nan)]
)
def test_what_cannot_be_stored_is_refused_by_name(write, key, value, binary):
    path = write('old')
    with pytest.raises(ValueError, match=re.escape(repr(key))):
        Embeddings(['a', key], [[0.0], [value]]).save(path, binary=binary)
    assert path.read_text() == 'old'


def test_a_failure_while_writing_leaves_the_old_file(emb, write, monkeypatch):
    def full(descriptor):
        raise OSError(28, 'No space left on device')

    path = write('old')
    monkeypatch.setattr(os, 'fsync', full)
    with pytest.raises(OSError, match='No space'):
        emb.save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ['old']


def test_saving_keeps_a_link_and_the_permissions(emb, write):
    path = write('old')
    path.chmod(0o600)
    path.with_name('link').symlink_to(path)
    emb.save(path.with_name('link'))
    assert len(csc.io.read_vectors(path)) == len(KEYS)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    'query',
    [
        {'negative': ['a']},
        {'positive': 'a', 'negative': None},
        {'positive': [('a', 2), 'b'], 'negative': [('c', -0.5), 'd']},
        {'positive': np.eye(4, dtype=np.float32)[:2] * [[3], [1]], 'negative': 'a'},
        {'positive': ['a', 'h'], 'restrict_vocab': 5},
        {'positive': 'c', 'clip_start': 2, 'clip_end': 6},
        {'positive': 'c', 'clip_start': 5, 'topn': None},
        {'positive': 'c', 'clip_start': 50},
        {'positive': 'a', 'topn': 0},
        {'positive': 'a', 'topn': None},
    ],
)
def test_most_similar_answers_as_gensim_does(query):
    emb = Embeddings('abcdefgh', torch.randn(8, 4))
    theirs = pytest.importorskip('gensim').models.KeyedVectors(4)
    theirs.add_vectors(list(emb), emb.vectors.numpy())
    found, expected = emb.most_similar(**query), theirs.most_similar(**query)
    if query.get('topn', 1) is None:
        assert found.numpy() == pytest.approx(expected, abs=1e-6)
    else:
        assert found == [(key, pytest.approx(value, abs=1e-6)) for key, value in expected]


@pytest.mark.parametrize(
    'arguments',
    [
        (['a'], ['b']),
        ('a', 'b'),
        (['a', 'c'], ['b'], 3),
        ('a', None, 2),
        ('a', [], 9, 1, 5),
        ('a', np.ones(4, np.float32), 9, 0, None, 4),
    ],
)
def test_most_similar_takes_gensims_arguments_by_position(arguments):
    emb = Embeddings('abcdefgh', torch.randn(8, 4))
    theirs = pytest.importorskip('gensim').models.KeyedVectors(4)
    theirs.add_vectors(list(emb), emb.vectors.numpy())
    expected = [(key, pytest.approx(c, abs=1e-6)) for key, c in theirs.most_similar(*arguments)]
    assert emb.most_similar(*arguments) == expected


def test_a_number_in_the_second_place_is_topn_unless_that_is_given():
    emb = Embeddings(range(8), torch.randn(8, 4))
    assert emb.most_similar(0, 3) == emb.most_similar(0)[:3]
    assert emb.most_similar(0, np.int64(3), negative=[5]) == emb.most_similar([0], [5])[:3]
    assert emb.most_similar(0, None).shape == (8,)
    assert emb.most_similar(0, 3, topn=2) == emb.most_similar(0, negative=3)[:2]
    with pytest.raises(ValueError, match='restrict_vocab is clip_end'):
        emb.most_similar(0, clip_start=1, restrict_vocab=5)


def test_no_keys_no_queries_and_one_query():
    empty, emb = Embeddings([], torch.empty(0, 3)), Embeddings(range(5), torch.randn(5, 3))
    assert empty.most_similar_to_each([]) == emb.most_similar_to_each([]) == []
    assert empty.most_similar_to_each(torch.ones(2, 3)) == [[], []]
    assert empty.most_similar(torch.ones(3)) == []
    for query in (2, '2', emb[2], emb[2].numpy()):
        (found,) = emb.most_similar_to_each(query)
        assert dict(found) == pytest.approx(dict(emb.most_similar(query)), abs=1e-6)
    assert len(emb.most_similar_to_each(torch.arange(3))) == 3


@pytest.mark.parametrize('topn', [0, 3, 150, 999])
def test_many_queries_at_once(topn, monkeypatch):
    monkeypatch.setattr('pyg_csc.data.embeddings._COSINES_AT_ONCE', 1)
    emb = Embeddings(range(200), torch.randn(200, 5))
    cosine = torch.cosine_similarity(emb.vectors[:, None], emb.vectors, dim=2)
    order = cosine.argsort(descending=True)
    found = emb.most_similar_to_each([*range(99), emb[99]], topn)
    expected = [order[i, i < 99 :][:topn].tolist() for i in range(100)]
    assert [[int(key) for key, _ in each] for each in found] == expected
    assert found[5] == [(key, pytest.approx(c, abs=1e-6)) for key, c in emb.most_similar(5, topn)]


def test_a_search_sees_vectors_that_were_changed_in_place():
    emb = Embeddings('abcd', [[0, 0], [1, 0], [1, 1], [0, 1]])
    assert [key for key, _ in emb.most_similar('b', 1)] == ['c']
    emb.vectors.numpy()[[0, 3]] = [[float('nan'), 0], [9, 0]]
    assert emb.most_similar('b', 1) == [('d', pytest.approx(1))]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / 'pipe')
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    Embeddings('a', [[1]]).save(pipe)
    assert os.read(reader, 100).startswith(b'1 1\na 1')
    os.close(reader)
