"""A run gives vectors of some use, or an error."""

import shutil
from pathlib import Path

import networkx as nx
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch_geometric.datasets import Planetoid
from torch_geometric.utils import from_networkx

import pyg_csc as csc
from pyg_csc import models, presets
from pyg_csc.loader import Neighbors, Walks
from tests.helpers import communities, corpus_of, purity, to_data, topic_purity, topic_sentences

pytestmark = pytest.mark.filterwarnings('error::UserWarning')
STORED = Path(__file__).parents[1] / 'stored/unfinished-2'
TEXT = csc.data.Corpus.from_sentences(topic_sentences(30), min_count=1)
COUNTS, GRAPH = csc.transforms.TextToGraph()(TEXT), communities()
WALKS = Walks(GRAPH, 5, 2, walks_per_node=1)
COMPILED = {
    'cbow': lambda: presets.word2vec(TEXT, 16, subsample=0),
    'tree': lambda: presets.word2vec(TEXT, 16, subsample=0, loss='hierarchical_softmax'),
    'awe': lambda: presets.awe(TEXT, 16, key_dim=16, subsample=0),
    'skipgram': lambda: models.LGAL(WALKS, context='single', embedding_dim=16),
    'glove': lambda: models.GloVe(COUNTS, 2),
    'regression': lambda: models.MetricRegression(COUNTS, 2),
    'sne': lambda: models.SNE(COUNTS, 2),
}
MODELS = COMPILED | {
    'cosine': lambda: models.LGAL(WALKS, 'cosine', loss='sampled_softmax', embedding_dim=8),
    'metric': lambda: models.LGAL(WALKS, 'euclidean', loss='metric', embedding_dim=8),
    'bert': lambda: presets.bert(TEXT, 8),
    'vit': lambda: presets.vit(torch.arange(640).view(10, 8, 8) % 7 / 7, 8),
    'ggal': lambda: models.GGAL(GRAPH, 3),
}


@pytest.mark.parametrize('epochs', [1, 4])
@pytest.mark.parametrize(
    ('name', 'backend'), [*((n, 'numba') for n in COMPILED), *((n, 'torch') for n in MODELS)]
)
def test_diverged_vectors_are_neither_returned_nor_saved(name, backend, epochs, tmp_path):
    options = {'epochs': epochs, 'seed': 0, 'backend': backend, 'checkpoint': tmp_path / 'run'}
    with pytest.raises(ValueError, match=r'diverged.*a lower one \(lr='):
        csc.fit(MODELS[name](), lr=1000, **options)
    assert list(tmp_path.iterdir()) == []
    assert len(csc.fit(MODELS[name](), **options).losses) == epochs


def test_a_loss_that_ends_above_that_of_random_vectors_is_refused():
    with pytest.raises(ValueError, match=r'diverged: the loss went from 4\.'):
        csc.fit(MODELS['skipgram'](), 3, seed=0, lr=1, backend='torch')


def test_a_high_rate_that_works_and_more_training_are_not_refused():
    model = MODELS['glove']()
    assert topic_purity(csc.fit(model, seed=0, lr=10)) > 0.9
    model = models.LGAL(Neighbors(GRAPH), embedding_dim=16)
    first, second = csc.fit(model, seed=0), csc.fit(model, 1, seed=1)
    assert min(purity(each.vectors, GRAPH.y) for each in (first, second)) > 0.8


def test_measuring_the_loss_leaves_the_modes_and_torchs_generator():
    model, state = MODELS['bert'](), torch.get_rng_state()
    csc.fit(model.eval(), 1, seed=0)
    assert not any(part.training for part in model.modules())
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize('model', ['cbow', 'skipgram'])
def test_a_small_text_is_learned_by_default(model):
    assert topic_purity(csc.fit(presets.word2vec(TEXT, 16, model=model), seed=0)) > 0.95


def test_too_few_examples_are_refused_before_any_step():
    model = presets.word2vec(TEXT, 16, model='skipgram')
    with pytest.raises(ValueError, match=r'too few examples.*subsample=0,'):
        csc.fit(model, 5, callback=pytest.fail)
    with pytest.raises(ValueError, match='too few examples'):
        csc.fit(presets.word2vec(corpus_of('red fox'), 16))
    assert topic_purity(csc.fit(presets.word2vec(TEXT, 16, subsample=0), seed=0)) > 0.95


@pytest.mark.parametrize('context', ['whole', 'single'])
def test_neighbors_find_the_communities_of_a_sparse_graph_by_default(context):
    graph = to_data(nx.planted_partition_graph(4, 100, 0.04, 0.001, seed=0))
    emb = csc.fit(models.LGAL(Neighbors(graph), context=context), seed=0)
    assert purity(emb.vectors, torch.arange(400) // 100) > 0.8
    assert models.LGAL(Neighbors(graph, contexts_per_node=100)).schedule().epochs == 5


def test_edges_of_grams_and_colours_of_graphs_are_learned_by_default():
    emb = csc.fit(models.LGAL(csc.loader.GramEdges(GRAPH)), seed=0)
    assert purity(emb.vectors, GRAPH.y) > 0.8
    kinds = (lambda s: nx.barabasi_albert_graph(40, 1, s), lambda s: nx.gnm_random_graph(40, 39, s))
    graphs = [to_data(kinds[i % 2](i)) for i in range(60)]
    emb = csc.fit(models.LGAL(csc.loader.GraphColors(graphs)), seed=0)
    assert purity(emb.vectors, torch.arange(60) % 2) > 0.8


def test_neighbors_of_cora_by_default(data_path, tmp_path):
    shutil.copytree(data_path('planetoid/Cora/raw'), tmp_path / 'Cora/raw')
    data = Planetoid(tmp_path, 'Cora')[0]
    x = csc.fit(models.LGAL(Neighbors(data)), seed=0).vectors
    probe = LogisticRegression().fit(x[data.train_mask], data.y[data.train_mask])
    assert probe.score(x[data.test_mask], data.y[data.test_mask].numpy()) >= 0.55


def karate():
    data = from_networkx(nx.karate_club_graph())
    del data.weight  # The runs below began without it.
    return data


UNFINISHED = {
    'neighbors': lambda: models.LGAL(Neighbors(karate()), embedding_dim=16, context='single'),
    'cbow': lambda: presets.word2vec(TEXT, 16),
}


@pytest.mark.parametrize('name', UNFINISHED)
def test_a_run_of_format_2_keeps_the_defaults_that_it_began_with(name, tmp_path):
    options = {'checkpoint': shutil.copy(STORED / f'{name}.safetensors', tmp_path), 'resume': True}
    csc.fit(UNFINISHED[name](), callback=lambda *_: True, **options)
    emb = csc.fit(UNFINISHED[name](), **options)
    assert len(emb.losses) == 5
    expected = csc.io.read_vectors(STORED / f'{name}.bin').vectors
    torch.testing.assert_close(emb.vectors, expected, atol=1e-5, rtol=0)
