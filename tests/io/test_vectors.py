import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        ('a 1 2\na 1 2\n', "'a' occurs 2 times"),
        (b'1 2\na ' + floats(1, 2)[:-1], 'cut short'),
        (b'1 2\ncaf\xe9 ' + floats(1, 2), '--encoding'),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_vectors(write(content))
