"""Inputs and settings on which training once went wrong in silence."""

import os
import signal

import networkx as nx
import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

import pyg_csc as csc
from pyg_csc import models, nn, presets
from pyg_csc.data import Corpus
from pyg_csc.loader import Neighbors, Walks, Windows
from tests.helpers import both_ways, corpus_of, examples, path, to_data, topic_sentences

pytestmark = pytest.mark.filterwarnings('error::UserWarning')
TEXT = Corpus.from_sentences(topic_sentences(100))
PRESETS = {
    'word2vec': lambda **parts: presets.word2vec(TEXT, 16, subsample=0, **parts),
    'node2vec': lambda **parts: presets.node2vec(path(9), 16, subsample=0, walk_length=9, **parts),
    'awe': lambda **parts: presets.awe(TEXT, 16, key_dim=16, subsample=0, **parts),
    'bert': lambda **parts: presets.bert(TEXT, 8, **parts),
    'vit': lambda **parts: presets.vit(torch.arange(640).view(10, 8, 8) % 7 / 7, 8, **parts),
    'ggal': lambda: models.GGAL(path(9), 2),
}


@pytest.mark.parametrize('subsample', [None, 0])
@pytest.mark.parametrize('window', [20, 30])
@pytest.mark.parametrize('graph', [nx.star_graph(1000), nx.Graph((i, -i) for i in range(1, 200))])
def test_nodes_that_fill_a_window_do_not_diverge(graph, window, subsample):
    model = presets.node2vec(
        to_data(graph), 16, window=window, subsample=subsample, walks_per_node=2
    )
    assert max(csc.fit(model, 2, seed=0).losses) < 4.2


@pytest.mark.parametrize('epochs', [1, None])
def test_counts_of_very_different_sizes_diverge_only_at_a_high_rate(epochs):
    data = Data(
        edge_index=both_ways((0, 1), (1, 2)), edge_weight=torch.tensor([1e9, 1] * 2), num_nodes=3
    )
    csc.fit(models.GloVe(data, 2), epochs, seed=0)
    with pytest.raises(ValueError, match=r'diverged.*lr='):
        csc.fit(models.GloVe(data, 2), epochs, seed=0, lr=1000)


def test_valjean_is_near_those_whom_he_meets_most():
    data = from_networkx(graph := nx.les_miserables_graph())
    data.edge_weight, data.node_names = data.weight, list(graph)
    lists = (
        csc.fit(presets.node2vec(data), seed=seed).most_similar('Valjean', 76) for seed in range(5)
    )
    ranks = [
        max(map(list(dict(each)).index, ['Cosette', 'Marius', 'Javert'])) + 1 for each in lists
    ]
    assert np.median(ranks) <= 11  # gensim's, on such walks.


@pytest.mark.parametrize('name', PRESETS)
def test_torchs_seed_decides_the_start_and_fits_seed_the_result(name):
    built = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        built.append(PRESETS[name]())
    starts = [torch.nn.utils.parameters_to_vector(each.parameters()) for each in built]
    assert torch.equal(*starts[:2])
    assert (starts[0] != starts[2]).float().mean() > 0.4
    assert torch.equal(*(csc.fit(each, 1, seed=0).vectors for each in built[1:]))


def test_a_start_of_ones_own_is_kept():
    built = []
    for seed in (1, 2):
        torch.manual_seed(seed)
        built.append(PRESETS['word2vec']())
        built[-1].embedding.weight.data.fill_(0.25)
    first, second = (csc.fit(each, 1, seed=0, lr=1e-6).vectors for each in built)
    assert torch.equal(first, second)
    assert_close(first, torch.full_like(first, 0.25), atol=1e-3, rtol=0)


@pytest.mark.parametrize('name', ['word2vec', 'node2vec', 'bert', 'vit'])
@pytest.mark.parametrize(
    ('slot', 'called', 'make'),
    [
        ('loss', 'softmax', lambda _: nn.SoftmaxLoss()),
        ('loss', 'logistic', lambda _: nn.LogisticLoss()),
        ('loss', 'hierarchical_softmax', nn.HierarchicalSoftmaxLoss),
        ('similarity', 'cosine', lambda _: nn.CosineSimilarity()),
        ('negatives', 'unigram', csc.sampler.UnigramNegatives),
    ],
)
def test_a_preset_takes_a_part_by_name_or_as_an_instance(name, slot, called, make):
    named = PRESETS[name](**{slot: called})
    given = PRESETS[name](**{slot: (part := make(named.samples.count))})
    assert getattr(given, slot) is part
    assert torch.equal(*(csc.fit(each, 1, seed=0).vectors for each in (named, given)))


def test_an_argument_that_has_no_use_is_refused():
    with pytest.raises(ValueError, match='negatives=9 has no use'):
        PRESETS['word2vec'](loss='softmax', negatives=9)
    assert PRESETS['word2vec'](loss='sampled_softmax', negatives=9).negatives.amount == 9
    codebook = csc.data.Codebook(torch.rand(5, 1, 2, 2))
    for other in ({'patch_size': 8}, {'num_codes': 3}):
        with pytest.raises(ValueError, match='do not fit Codebook'):
            PRESETS['vit'](codebook=codebook, **other)
    assert len(PRESETS['vit'](codebook=codebook).keys) == 5


@pytest.mark.parametrize('make', [PRESETS['word2vec'], lambda: models.SNE(path(40), 16)])
def test_a_table_of_ones_own_gives_the_result(make):
    class Zeros(torch.nn.Embedding):
        def forward(self, ids):
            return 0 * super().forward(ids)

    model = make()
    model.embedding = model.target_embedding = Zeros(40, 16)
    assert not csc.fit(model, 1).vectors.any()


def test_a_stray_world_size_starts_no_group(monkeypatch):
    monkeypatch.setenv('WORLD_SIZE', '4')
    csc.fit(PRESETS['word2vec'](), 1)
    assert not torch.distributed.is_initialized()


def test_sigterm_leaves_a_checkpoint(tmp_path):
    options = {'epochs': 3, 'seed': 0, 'checkpoint': tmp_path / 'run', 'resume': True}
    with pytest.raises(SystemExit, match='143'):
        csc.fit(
            PRESETS['awe'](), callback=lambda *_: os.kill(os.getpid(), signal.SIGTERM), **options
        )
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    assert csc.load_model(tmp_path / 'run').last_run.epoch == 1
    whole = csc.fit(PRESETS['awe'](), 3, seed=0)
    assert torch.equal(csc.fit(PRESETS['awe'](), **options).vectors, whole.vectors)


@pytest.mark.parametrize('size', [30, 1100])  # The larger is not solved as a dense matrix.
@pytest.mark.parametrize(
    'make',
    [
        lambda data: models.GloVe(data, 16),
        lambda data: models.MetricRegression(
            csc.transforms.WalksToGraph(2, expected=True)(data), 2
        ),
        lambda data: models.PMI(data, 4),
        lambda data: models.PMI(data, 16, walk_window=2),
        lambda data: models.PMI(data, 16, centered=True),
    ],
)
def test_counts_under_torchs_other_settings(make, size):
    data = to_data(nx.disjoint_union(nx.barabasi_albert_graph(size, 2, seed=0), nx.path_graph(3)))
    plain = csc.fit(make(data), 1, seed=0).vectors
    with torch.autocast('cpu', torch.bfloat16):
        assert torch.equal(csc.fit(make(data), 1, seed=0).vectors, plain)
        assert torch.is_autocast_enabled('cpu')
    torch.set_default_dtype(torch.float64)
    try:
        double = csc.fit(make(data), 1, seed=0).vectors
    finally:
        torch.set_default_dtype(torch.float32)
    assert torch.cosine_similarity(double.flatten(), plain.flatten(), dim=0) > 0.7


@pytest.mark.parametrize(
    'make',
    [
        lambda: Windows(TEXT),
        lambda: Walks(path(5)),
        lambda: Neighbors(path(5)),
        lambda: csc.loader.Sentences(TEXT),
        lambda: models.SNE(path(5), 2).samples,
        lambda: csc.sampler.RandomWalk(path(5)),
        lambda: csc.sampler.UnigramNegatives([1, 2]),
    ],
)
def test_no_number_can_be_set_to_nonsense(make):
    part = make()
    names = [k for k, v in vars(part).items() if type(v) in (int, float) and k[0] != '_']
    assert names
    for name in [*names, *{'keys', 'corpus', 'walk', 'matrix'} & vars(part).keys()]:
        with pytest.raises((AttributeError, ValueError), match=name):
            setattr(part, name, -5)


def test_a_setting_that_may_change_takes_effect():
    model = models.LGAL(Windows(corpus_of('a b c'), subsample=0)).extend(corpus_of('a b c d'))
    model.samples.window = 1
    assert examples(model.loader()) == [(0, [1]), (1, [0, 2]), (2, [1, 3]), (3, [2])]


@pytest.mark.parametrize('dtype', [np.uint8, np.uint16, np.uint32, np.uint64])
def test_unsigned_ids(dtype):
    assert Corpus(np.array([1, 0], dtype), np.array([0, 2], dtype), 'ab')[0] == ['b', 'a']


def test_sentences_of_other_types():
    walks = torch.randint(4, (9, 9))
    expected = Corpus.from_sentences(walks.numpy())
    for given in (walks, list(walks), [list(row) for row in walks]):
        corpus = Corpus.from_sentences(given)
        assert (corpus.vocab, corpus.ids.tolist()) == (expected.vocab, expected.ids.tolist())
    with pytest.raises(TypeError, match=r"dict with the fields \['text'"):
        Corpus.from_sentences([{'text': 'a b', 'label': 1}] * 6)


def test_pmi_gives_two_nodes_one_vector_only_if_they_have_the_same_neighbours_or_only_each_other():
    small = [nx.path_graph(size) for size in (2, 3, 4)]
    data = to_data(nx.disjoint_union_all([*small, nx.cycle_graph(1100)]))
    vectors = csc.fit(models.PMI(data, 16, walk_window=10)).vectors[:9]
    assert (torch.cdist(vectors, vectors) < 1e-3).triu(1).nonzero().tolist() == [[0, 1], [2, 4]]


@pytest.mark.parametrize(
    ('drawn', 'message'),
    [
        (None, r'must return \(targets, contexts\)'),
        (([0], [[1], [0]]), '2 contexts'),
        (([0], [[-1]]), 'out of range'),
        ((['a'], [['b']]), 'must give ids'),
        (([0], [[1]], [[1.0, 2]]), 'a weight for each'),
    ],
)
def test_samples_of_ones_own_are_checked(drawn, message):
    class Fixed(csc.loader.Samples):
        def draw(self, units, seed, epoch_seed):
            return drawn

    with pytest.raises((TypeError, ValueError), match=message):
        models.LGAL(Fixed('ab', 1))
