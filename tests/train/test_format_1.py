"""Checkpoints that release 0.1.0 wrote after two epochs, with its defaults, and its end results."""

import shutil
from pathlib import Path

import networkx as nx
import pytest
import torch
from safetensors.torch import load_file

import pyg_csc as csc
from tests.helpers import to_data, topic_sentences

STORED = Path(__file__).parents[1] / 'stored/unfinished-1'
TEXT = csc.data.Corpus.from_sentences(topic_sentences(60), min_count=1)
GRAPH = to_data(nx.karate_club_graph())
IMAGES = torch.arange(640).view(10, 8, 8) % 3 / 3
RUNS = {
    'cbow': (lambda: csc.presets.word2vec(TEXT, 4), {}),
    'skipgram-torch': (
        lambda: csc.presets.word2vec(TEXT, 4, model='skipgram'),
        {'backend': 'torch'},
    ),
    'node2vec': (lambda: csc.presets.node2vec(GRAPH, 4, q=0.5, walk_length=10), {}),
    'awe': (lambda: csc.presets.awe(TEXT, 4, key_dim=4), {}),
    'bert': (lambda: csc.presets.bert(TEXT, 4, num_layers=1, max_length=12), {}),
    'vit': (lambda: csc.presets.vit(IMAGES, 4, num_layers=1), {}),
    'neighbors': (
        lambda: csc.models.LGAL(csc.loader.Neighbors(GRAPH), 'cosine', embedding_dim=4),
        {},
    ),
    'glove': (lambda: csc.models.GloVe(GRAPH, 4, cap=7 / 3), {'epochs': 5}),
    'regression': (lambda: csc.models.MetricRegression(GRAPH, 4), {'epochs': 5}),
    'sne-torch': (lambda: csc.models.SNE(GRAPH, 4), {'epochs': 5, 'backend': 'torch'}),
    'ggal': (lambda: csc.models.GGAL(GRAPH, 2), {'epochs': 5}),
}


@pytest.mark.parametrize('name', RUNS)
def test_the_same_program_ends_where_the_release_did(name, tmp_path):
    (make, options), file = RUNS[name], shutil.copy(STORED / f'{name}.safetensors', tmp_path)
    options = options | {'checkpoint': file, 'resume': True}
    csc.fit(make(), callback=lambda *_: True, **options)  # The file is now of today's format.
    emb = csc.fit(make(), **options)
    assert len(emb.losses) == 5
    expected = load_file(STORED / 'results.safetensors')[name]
    torch.testing.assert_close(emb.vectors, expected, atol=2e-3, rtol=0)


def test_patches_stay_scattered_when_the_run_is_saved_again(tmp_path):
    make, file = RUNS['vit'][0], shutil.copy(STORED / 'vit.safetensors', tmp_path)
    unbroken = csc.fit(csc.load(make(), file), resume=True)
    csc.fit(make(), callback=lambda *_: True, checkpoint=file, resume=True)
    model = make()
    assert torch.equal(csc.fit(model, checkpoint=file, resume=True).vectors, unbroken.vectors)
    assert not model.samples.blockwise


def test_other_images_for_a_file_without_a_codebook_need_that_of_its_training():
    def load(**codebook):
        model = csc.presets.vit(IMAGES[1:], 4, num_layers=1, **codebook)
        return csc.load(model, STORED / 'vit.safetensors')

    with pytest.raises(ValueError, match=r'holds no codebook.*codebook='):
        load()
    same = csc.load(RUNS['vit'][0](), STORED / 'vit.safetensors')
    other = load(codebook=csc.data.Codebook.fit(IMAGES))
    torch.testing.assert_close(other.encode(IMAGES), same.encode(IMAGES))
