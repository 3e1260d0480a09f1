import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_csc.data import Embeddings
from pyg_csc.io import read_vectors


def floats(*values):
    return np.array(values, '<f4').tobytes()


@pytest.mark.parametrize(
    'content',
    [
        'a 1 2\nb -0.5 4e0\n',
        '2 2\na 1 2 \nb -0.5 4 \n\n',
        '\ufeff2 2\r\n\r\na\t1\t2\r\nb\t-0.5\t4',
        b'2 2\na ' + floats(1, 2) + b'b ' + floats(-0.5, 4),
        b'2 2\na ' + floats(1, 2) + b'\nb ' + floats(-0.5, 4) + b'\n',
    ],
)
def test_glove_text_and_binary(write, content):
    emb = read_vectors(write(content))
    assert (emb.keys, emb.vectors.tolist()) == (['a', 'b'], [[1, 2], [-0.5, 4]])


def test_a_glove_key_with_spaces(write):
    assert read_vectors(write('a 1 2\n. . . 3 4\n'))['. . .'].tolist() == [3, 4]


@given(st.lists(st.sampled_from(b'\n 1.\x00\x3f\xbf'), min_size=8, max_size=8))
def test_binary_floats_may_look_like_spaces_and_line_ends(write, content):
    emb = read_vectors(write(b'1 2\na ' + bytes(content) + b'\n'), binary=True)
    assert emb.vectors.numpy().tobytes() == bytes(content)


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        ('', 'is empty'),
        ('3 2\na 1 2\n', 'holds 1 vectors, but its header says 3'),
        ('1000000000 300\n', 'header says 1,000,000,000'),
        ('1 0\na 1 2\n', 'a vector has 0 numbers'),
        ('2 2\na 1 2\nb 1\n', 'line 3: expected a key and 2 numbers'),
        ('a 1 2\nb 1 2 3\n', 'line 2'),
        ('1 2\na 1 x\n', 'line 2'),
        ('a 1 2\nb 1 nan\n', "'b' holds NaN"),
        (b'1 2\na ' + floats(1, 2)[:-1], 'cut short'),
        (b'1 2\ncaf\xe9 ' + floats(1, 2), '--encoding'),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_vectors(write(content))


@pytest.mark.parametrize('binary', [False, True])
@pytest.mark.parametrize('bad', [b'', 'é'.encode(), 'naïveté'.encode()[:-1]])
def test_one_bad_key_costs_only_its_row(write, bad, binary):
    keys = ['é'.encode(), bad, b'7']
    rows = [floats(i, 1) if binary else b'%d 1' % i for i in range(3)]
    content = b'3 2\n' + b''.join(k + b' ' + row + b'\n' for k, row in zip(keys, rows, strict=True))
    with pytest.warns(UserWarning, match='of 3 keys, 1 such as'):
        emb = read_vectors(write(content), encoding='utf-8')
    assert (emb.keys, emb.vectors.tolist()) == (['é', '7'], [[0, 1], [2, 1]])


def test_many_bad_keys_are_refused_until_their_encoding_is_named(write):
    keys = ['a', 'b', 'c', 'José', 'Zoë']
    path = write(b'5 2\n' + b''.join(key.encode('cp1252') + b' ' + floats(1, 2) for key in keys))
    with pytest.raises(ValueError, match='--encoding'):
        read_vectors(path)
    assert read_vectors(path, encoding='cp1252').keys == keys


def test_the_keys_follow_the_row_numbers_of_pandas(write):
    assert read_vectors(write(',airport,x,y\n0,JFK,1,2\n1,LAX,3,4')).keys == ['JFK', 'LAX']


def test_no_key_in_a_csv_is_a_formula_and_each_comes_back(tmp_path):
    keys = ['=1+1', "'=1+1", 'a,@b', 'a;+b', '"-2"', 'a-b', "'em"]
    Embeddings(keys, np.ones((7, 2))).save(path := tmp_path / 'v.csv')
    assert not re.search(r'(^|[,;"])[-=+@]', path.read_text(), re.MULTILINE)
    assert read_vectors(path).keys == keys
