import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pyg_csc.io import read_text
from pyg_csc.io.tokenizers import TOKENIZERS

TEXT = 'red fox\nthe café'
SENTENCES = [['red', 'fox'], ['the', 'café']]


def zipped(content, names=('text',)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, 'w', zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@pytest.mark.parametrize(
    'content',
    [
        TEXT,
        TEXT + '\n',
        '\ufeff' + TEXT,
        TEXT.replace('\n', '\r\n'),
        TEXT.replace('\n', '\r'),
        '\n Red,\tFOX! \n\n---\nThe\xa0cafe\u0301.',
        *(compress(TEXT.encode()) for compress in COMPRESSORS),
    ],
)
def test_forms_of_one_text(write, content):
    assert list(read_text(write(content), min_count=1)) == SENTENCES


@pytest.mark.parametrize('encoding', ['utf-16-le', 'utf-16-be'])
def test_other_encodings_must_be_named(write, encoding):
    path = write(TEXT.encode(encoding))
    with pytest.raises(ValueError, match='--encoding'):
        read_text(path, min_count=1)
    assert list(read_text(path, min_count=1, encoding=encoding)) == SENTENCES


@pytest.mark.parametrize(
    ('text', 'tokens'),
    [
        ("Don’t 'quote' new_york, B2B", ["don't", 'quote', 'new_york', 'b2b']),
        ('Привет, 👨\u200d🔬 мир', ['привет', 'мир']),
        ('हिन्दी भाषा।', ['हिन्दी', 'भाषा']),
        ('東京のタワー', ['東', '京', 'の', 'タワー']),
    ],
)
def test_words_of_any_script(write, text, tokens):
    assert list(read_text(write(text), min_count=1)) == [tokens]


def test_other_tokenizers(write):
    path = write('A <unk>;b\n')
    assert list(read_text(path, 1, tokenizer='whitespace')) == [['A', '<unk>;b']]
    assert list(read_text(path, 1, tokenizer=lambda line: line.split(';'))) == [['A <unk>', 'b']]


@pytest.mark.parametrize('name', TOKENIZERS)
@given(st.text("abAé東 \t\n.'\x0c\x85", max_size=80), st.integers(1, 9))
def test_chunks_of_any_size_give_the_tokens_of_each_line(write, monkeypatch, name, text, chunk):
    monkeypatch.setattr('pyg_csc.io.text._CHUNK', chunk)
    expected = list(filter(None, map(TOKENIZERS[name], text.split('\n'))))
    assume(expected)
    assert list(read_text(write(text), 1, tokenizer=name)) == expected


def test_one_line_of_twenty_million_tokens(write):
    path = write(b'a b c d ' * 5_000_000 + b'late word')
    read_text(write('compile first', 'small.txt'), 1)
    tracemalloc.start()
    corpus = read_text(path, min_count=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert corpus.count.tolist() == [5_000_000] * 4 + [1, 1]
    assert peak < 7 * corpus.num_tokens


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        ('', 'is empty'),
        (' \n...\n', 'is empty'),
        ('a b a', 'min_count=5 leaves the vocabulary empty.* count of 2'),
        (zipped('a', names='xy'), 'holds 2 files'),
        *((compress(b'a b c ' * 99)[:-9], 'cut short') for compress in COMPRESSORS),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_text(write(content))


def test_wikitext_has_its_published_number_of_tokens(data_path):
    corpus = read_text(data_path('wikitext2/valid.txt.gz'), 1, tokenizer='whitespace')
    assert corpus.num_tokens == 213_886


def test_a_stray_byte_in_utf_8_is_told_and_spoils_no_other_word(write):
    with pytest.warns(UserWarning, match='1 stray bytes'):
        corpus = read_text(write('café\n'.encode() * 30 + b'a\xffb'), 1)
    assert list(corpus) == [['café']] * 30 + [['a', 'b']]
    path = write(b'a\xffb caf\xc3\xa9')
    with pytest.warns(UserWarning, match='1 stray bytes'):
        assert list(read_text(path, 1, encoding='utf-8')) == [['a', 'b', 'café']]


def test_a_text_of_two_encodings_is_refused(write):
    with pytest.raises(ValueError, match='two encodings'):
        read_text(write('café\n'.encode() * 30 + 'café\n'.encode('cp1252') * 30), 1)
