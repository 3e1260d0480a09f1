"""What every model promises, whatever its parts: ours, PyG's, and those in the examples."""

import copy

import networkx as nx
import pytest
import torch
from torch_geometric.nn import SAGEConv, aggr

import pyg_csc as csc
from examples.own_aggregator import GatedMean
from examples.own_loss import MarginLoss
from examples.own_samples import Baskets
from pyg_csc import models, nn, presets
from pyg_csc.loader import Neighbors, Walks
from pyg_csc.sampler import UniformNegatives
from tests.helpers import to_data, topic_sentences

LINES = topic_sentences(40)
KARATE = nx.karate_club_graph()
IMAGES = torch.arange(640).view(10, 8, 8) % 7 / 7


def two_types(graph):
    names = [f'{"even" if node % 2 == 0 else "odd"}:{node}' for node in graph]
    return to_data(graph).update({'node_names': names})


def grams_of(lines):
    return csc.transforms.TextToGraph(2, gram_depth=2)(lines)


# For each kind: the first data, more of it, and how many keys that adds.
DATA = {
    'lines': (LINES, [['t0w0', 'new', 't0w1']] * 9, 1),
    'text': (*(csc.data.Corpus.from_sentences(x, 1) for x in (LINES, [['new', *LINES[1]]] * 9)), 1),
    'graph': (to_data(KARATE.subgraph(range(30))), to_data(KARATE), 4),
    'graphs': (list(map(to_data, nx.nonisomorphic_trees(7))), [to_data(KARATE)], 1),
    'typed': (two_types(KARATE.subgraph(range(30))), two_types(KARATE), 4),
    'grams': (*map(grams_of, (LINES, [['new', *LINES[1]]] * 9)), 1),
    'images': (IMAGES, 1 - IMAGES, 0),
}


def lgal(**parts):
    def make(data):
        return models.LGAL(Neighbors(data, 2), embedding_dim=4, **copy.deepcopy(parts))

    return 'graph', make


class Doubled(torch.nn.Embedding):
    def forward(self, ids):
        return 2 * super().forward(ids)


def with_own_table(data):
    model = models.LGAL(Neighbors(data), embedding_dim=4)
    model.embedding = Doubled(data.num_nodes, 4)
    return model


MODELS = {
    'cbow': ('text', lambda text: presets.word2vec(text, 4, subsample=0, window=2)),
    'constrained skipgram': (
        'text',
        lambda text: presets.word2vec(
            text, 4, model='skipgram', subsample=0.01, cannot_link=[LINES[1][:2]]
        ),
    ),
    'awe': ('text', lambda text: presets.awe(text, 4, key_dim=4, subsample=0)),
    'bert': ('text', lambda text: presets.bert(text, 8, num_heads=2, max_length=8)),
    'vit': ('images', lambda images: presets.vit(images, 8, num_codes=3, num_layers=1)),
    'node2vec': ('graph', lambda data: presets.node2vec(data, 4, q=0.5, walk_length=6)),
    'metapath2vec': (
        'typed',
        lambda data: presets.metapath2vec(data, 4, metapath=['odd', 'even', 'even', 'odd']),
    ),
    'grams': ('text', lambda text: presets.grams(text, 4, gram_depth=3, subsample=0)),
    'gram edges': ('grams', lambda graph: presets.grams(graph, 4)),
    'graph2vec': ('graphs', lambda graphs: presets.graph2vec(graphs, 4, subsample=0)),
    'walks': ('graph', lambda data: models.LGAL(Walks(data, 4, 2), embedding_dim=4, tied=True)),
    'glove': ('graph', lambda data: models.GloVe(data, 4, form='distance', cap=3)),
    'regression': ('graph', lambda data: models.MetricRegression(data, 4, kernel='cauchy')),
    'sne': ('graph', lambda data: models.SNE(data, 4, num_zeros=2)),
    'ggal': ('graph', lambda data: models.GGAL(data, 2, aggr='sum')),
    'pmi': ('graph', lambda data: models.PMI(data, 4, walk_window=2)),
    'euclidean': lgal(similarity='euclidean', loss='metric', negatives='uniform', aggr='max'),
    'temperature': lgal(similarity=nn.CosineSimilarity(0.3, learn=True), loss='sampled_softmax'),
    'softmax': lgal(loss='softmax', bias=True, aggr='weighted_mean'),
    'tree': lgal(loss='hierarchical_softmax', aggr='weighted_sum'),
    'uniform': lgal(negatives=UniformNegatives(30, 2), aggr='sum'),
    'aggregation': lgal(aggr=aggr.SoftmaxAggregation(learn=True)),
    'layer': lgal(aggr=SAGEConv(4, 4, 'max')),
    'own table': ('graph', with_own_table, Doubled),
    'own aggregator': (*lgal(aggr=GatedMean(4)), GatedMean),
    'own loss': (*lgal(loss=MarginLoss(2.0)), MarginLoss),
    'own samples': ('lines', lambda x: models.LGAL(Baskets(x, 2), embedding_dim=4), Baskets),
}
TRAINED = [name for name in MODELS if name != 'pmi']


def new(name):
    kind, make, *_ = MODELS[name]
    torch.manual_seed(0)
    return make(DATA[kind][0])


def reloaded(name, model, file):
    csc.save(model, file)
    return csc.load_model(file, MODELS[name][2:])


def assert_same(a, b):
    assert a.keys == b.keys
    assert torch.equal(a.vectors, b.vectors)


@pytest.mark.parametrize('name', MODELS)
def test_its_config_builds_it_again(name):
    model = new(name)
    csc.fit(model, 1, seed=0)
    twin = type(model)(**copy.deepcopy(model.config()))
    if name == 'own table':
        twin.embedding = copy.deepcopy(model.embedding)
    twin.load_state_dict(model.state_dict())
    assert_same(csc.fit(twin, 1, seed=1), csc.fit(model, 1, seed=1))


@pytest.mark.parametrize('name', TRAINED)
def test_a_resumed_run_equals_an_unbroken_one(name, tmp_path):
    options = {'epochs': 3, 'seed': 0, 'checkpoint': tmp_path / 'run', 'resume': True}
    whole, half = (
        csc.fit(new(name), 3, seed=0),
        csc.fit(new(name), callback=lambda *_: True, **options),
    )
    assert not torch.equal(half.vectors, whole.vectors)
    assert_same(csc.fit(new(name), **options), whole)


@pytest.mark.parametrize('name', MODELS)
def test_its_file_stands_alone(name, tmp_path):
    model = new(name)
    emb, state = csc.fit(model, 2, seed=0), torch.get_rng_state()
    loaded = reloaded(name, reloaded(name, model, tmp_path / 'a'), tmp_path / 'b')
    assert_same(loaded.embeddings(), emb)
    assert torch.equal(torch.get_rng_state(), state)
    assert type(loaded).__name__ in repr(loaded)
    if name in ('bert', 'vit'):
        inputs = ['t0w1 unknown t2w2'] if name == 'bert' else IMAGES[:1]
        assert torch.equal(loaded.encode(inputs)[0], model.encode(inputs)[0])


@pytest.mark.parametrize('freeze', [False, True])
@pytest.mark.parametrize('backend', ['auto', 'torch'])
@pytest.mark.parametrize('name', [name for name in TRAINED if name != 'ggal'])
@pytest.mark.slow
def test_it_is_extended(name, backend, freeze, tmp_path):
    model, (_, more, num_new) = new(name), DATA[MODELS[name][0]]
    old = csc.fit(model, 2, seed=0)
    grown = reloaded(name, model, tmp_path / 'a').extend(more, freeze=freeze)
    start = grown.embeddings()
    assert (start.keys[: len(old)], len(start)) == (list(old.keys), len(old) + num_new)
    assert torch.equal(start.vectors[: len(old)], old.vectors)

    emb = csc.fit(grown := copy.deepcopy(grown), 2, seed=0, backend=backend)
    assert torch.equal(emb.vectors[: len(old)], old.vectors) == freeze
    assert not num_new or not torch.equal(emb.vectors[len(old) :], start.vectors[len(old) :])
    assert_same(csc.fit(model.extend(more, freeze=freeze), 2, seed=0, backend=backend), emb)
    assert_same(reloaded(name, grown, tmp_path / 'b').embeddings(), emb)
    assert_same(model.embeddings(), old)
    if freeze:  # Nor has anything else moved that the known vectors are scored with.
        for key, value in model.state_dict().items():
            own = grown.state_dict()[key]
            assert name == 'tree' or torch.equal(own[: len(value)] if own.dim() else own, value)
