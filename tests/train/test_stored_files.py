"""Every kind of stored file: damage is refused, and those of each format open."""

import hashlib
import tracemalloc
from pathlib import Path

import pytest
import safetensors.torch
import torch

import pyg_csc as csc
from pyg_csc._store.container import FORMATS
from pyg_csc.data import Codebook, Corpus
from pyg_csc.transforms import DocumentsToGraph, ImagesToGraph, Phrases, TextToGraph
from tests.helpers import corpus_of

STORED = Path(__file__).parents[1] / 'stored'
TEXTS = ['red fox ran', 'red fox hid', 'old hen ran']
IMAGES = torch.arange(48).view(3, 4, 4) // 8 % 3 / 2
VECTORS = csc.data.Embeddings(['red', 'fox'], [[1, 2], [3, 4]])
LOADERS = {
    'model': csc.load_model,
    'corpus': Corpus.load,
    'codebook': Codebook.load,
    'transform': TextToGraph.load,
}
TRANSFORMS = {
    'transform-1': lambda: TextToGraph(vectors=VECTORS).fit(TEXTS),
    'transform-2': lambda: TextToGraph(vectors=VECTORS).fit(TEXTS),
    'transform-1-documents': lambda: DocumentsToGraph(2).fit(TEXTS),
    'transform-1-phrases': lambda: Phrases(2, 0.1).fit(TEXTS),
    'transform-1-images': lambda: ImagesToGraph(2, 3).fit(IMAGES),
}


def tiny():
    return csc.presets.word2vec(corpus_of('red fox red hen'), 2, subsample=0)


def written(kind, file):
    if kind == 'model':
        csc.fit(tiny(), 2, seed=0, backend='torch', checkpoint=file)
    elif kind == 'corpus':
        corpus_of(*TEXTS).save(file)
    else:
        (Codebook(IMAGES[:, None]) if kind == 'codebook' else TRANSFORMS['transform-2']()).save(
            file
        )
    return file.read_bytes()


@pytest.mark.parametrize('kind', FORMATS)
def test_any_overwritten_byte_is_refused(kind, tmp_path):
    content = written(kind, file := tmp_path / 'file')
    LOADERS[kind](file)
    with file.open('rb+', buffering=0) as raw:
        for place, byte in enumerate(content):
            raw.seek(place)
            raw.write(b'\n' if byte == ord(' ') else bytes([byte ^ 1]))  # JSON often stays valid.
            with pytest.raises(ValueError, match='damaged'):
                LOADERS[kind](file)
            raw.seek(place)
            raw.write(bytes([byte]))
    for other in (content[:-1], content[:40], content + b'\0', b''):
        file.write_bytes(other)
        with pytest.raises(ValueError, match='cut short or damaged'):
            LOADERS[kind](file)


@pytest.mark.parametrize('kind', FORMATS)
def test_the_newest_format_is_safetensors_with_the_sha256_of_the_file(kind):
    file = STORED / f'{kind}-{FORMATS[kind]}.safetensors'
    stated = safetensors.safe_open(file, 'pt').metadata()['pyg_csc'].split('"')[3].encode()
    blank = file.read_bytes().replace(stated, b'0' * 64)
    assert hashlib.sha256(blank).hexdigest().encode() == stated
    LOADERS[kind](file)


def test_a_large_corpus_is_checked_in_pieces(tmp_path):
    corpus = Corpus(torch.zeros(2_000_000, dtype=torch.int32), [0, 2_000_000], ['a'])
    corpus.save(tmp_path / 'corpus')  # Early versions of safetensors copy what they write.
    tracemalloc.start()
    assert Corpus.load(tmp_path / 'corpus').num_tokens == 2_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize('name', TRANSFORMS)
def test_a_stored_transform_does_what_a_new_one_does(name):
    new = TRANSFORMS[name]()
    old = type(new).load(STORED / f'{name}.safetensors')
    given = IMAGES.flip(1) if 'images' in name else ['the red fox ran', 'old fox']
    found, expected = old(given), new(given)
    if 'phrases' in name:
        assert list(found) == list(expected)
    else:
        assert list(found.node_names) == list(expected.node_names)
        for key in {'x', 'edge_index', 'edge_weight'} & set(expected.keys()):
            torch.testing.assert_close(found[key], expected[key])


@pytest.mark.parametrize(
    ('name', 'load'),
    [
        ('model-1', lambda file: csc.load(tiny(), file)),
        ('model-2', csc.load_model),
        ('codebook-1', Codebook.load),
        ('transform-1', TextToGraph.load),
    ],
)
def test_nan_in_a_file_without_a_checksum_is_refused(name, load, tmp_path):
    with safetensors.safe_open(STORED / f'{name}.safetensors', 'pt') as old:
        tensors, metadata = {k: old.get_tensor(k) for k in list(old.keys())}, old.metadata()
    floats = [key for key, each in tensors.items() if each.is_floating_point() and each.numel()]
    assert floats
    for key in floats:
        broken = tensors[key].clone()
        broken.view(-1)[-1] = torch.nan
        safetensors.torch.save_file(tensors | {key: broken}, tmp_path / 'file', metadata)
        with pytest.raises(ValueError, match=f'damaged: its {key} holds NaN'):
            load(tmp_path / 'file')


def test_a_buffer_that_is_meant_to_hold_nan_or_infinity_opens(tmp_path):
    model = torch.nn.Module()
    model.register_buffer('unset', torch.tensor([torch.nan, 0]))
    model.register_buffer('mask', torch.zeros(1))
    tensors = {'model.unset': torch.tensor([torch.nan, 2]), 'model.mask': -torch.ones(1) / 0}
    text = '{"format": 2, "kind": "model", "nodes": 0}'
    safetensors.torch.save_file(tensors, tmp_path / 'file', {'pyg_csc': text})
    csc.load(model, tmp_path / 'file')
    assert (model.unset[1], model.mask) == (2, -torch.inf)


def test_a_damaged_checkpoint_is_kept_until_it_is_deleted(tmp_path):
    content = written('model', file := tmp_path / 'run')[:-4] + bytes(4 * [7])
    file.write_bytes(content)
    with pytest.raises(ValueError, match=r'cannot resume.*damaged.*delete it'):
        csc.fit(tiny(), 2, checkpoint=file, resume=True)
    assert file.read_bytes() == content
    file.unlink()
    assert len(csc.fit(tiny(), 2, backend='torch', checkpoint=file, resume=True).losses) == 2
