import math
import pickle

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.utils import subgraph

import pyg_csc as csc
from pyg_csc.data import Corpus
from pyg_csc.loader import Neighbors
from pyg_csc.loader.windows import SPAN
from pyg_csc.nn.tables import grow_rows
from tests.helpers import (
    both_ways,
    communities,
    corpus_of,
    edge_index_of,
    path,
    to_data,
    topic_sentences,
)

GRAPH_MODELS = {
    'node2vec': lambda data: csc.presets.node2vec(data, 16, subsample=0),
    'neighbors': lambda data: csc.models.LGAL(
        Neighbors(data, contexts_per_node=50), embedding_dim=16
    ),
    'glove': lambda data: csc.models.GloVe(data, 16),
    'regression': lambda data: csc.models.MetricRegression(data, 16),
    'pmi': lambda data: csc.models.PMI(data, 16, walk_window=3),
}


@pytest.mark.parametrize('name', GRAPH_MODELS)
def test_a_new_node_starts_from_the_weighted_mean_of_its_neighbours(name):
    model = GRAPH_MODELS[name](path(20, node_names=list('abcdefghijklmnopqrst')))
    old = csc.fit(model, 1, seed=0)
    more = Data(
        edge_index=edge_index_of((0, 1), (2, 0), (0, 3), (3, 4)),
        edge_weight=torch.tensor([3.0, 1, 5, 1]),
        node_names=['x', 'k', 'b', 'y', 'z', 'alone'],
        num_nodes=6,
    )
    grown = model.extend(more, freeze=True)
    start = grown.embeddings()
    assert start.keys[20:] == ['x', 'y', 'z', 'alone']
    for key in 'xyz':
        assert_close(start[key], (3 * old['k'] + old['b']) / 4)
    emb = csc.fit(grown, 2, seed=0)
    assert emb.vectors.isfinite().all()
    assert torch.equal(emb.vectors[:20], old.vectors)


@pytest.mark.parametrize('freeze', [False, True])
@pytest.mark.parametrize('name', GRAPH_MODELS)
def test_new_nodes_join_their_communities(name, freeze):
    data, order = communities(), torch.randperm(200)
    count = csc.transforms.WalksToGraph(2, expected=True) if name == 'glove' else lambda data: data
    whole, y = Data(edge_index=order.argsort()[data.edge_index], num_nodes=200), data.y[order]
    first = Data(edge_index=subgraph(torch.arange(160), whole.edge_index)[0], num_nodes=160)
    model, whole = GRAPH_MODELS[name](count(first)), count(whole)
    old = csc.fit(model, seed=0).vectors
    centres = torch.stack([old[y[:160] == block].mean(dim=0) for block in range(4)]) - old.mean(
        dim=0
    )
    new = csc.fit(model.extend(whole, freeze=freeze), seed=0).vectors[160:] - old.mean(dim=0)
    assert ((new @ centres.T).argmax(dim=1) == y[160:]).float().mean() >= 0.9


@pytest.mark.parametrize('backend', ['numba', 'torch'])
@pytest.mark.parametrize('model', ['cbow', 'skipgram'])
def test_new_words_join_their_topics_again_and_again(model, backend):
    lines = topic_sentences()
    grown = csc.presets.word2vec(Corpus.from_sentences(lines), 16, model=model)
    old = csc.fit(grown, 10, seed=0)
    for topic in (1, 2):
        more = [[*line[:6], f'new{topic}', *line[6:]] for line in lines[topic:40:4]]
        grown = grown.extend(Corpus.from_sentences(more, keep=grown.keys), freeze=True)
        emb = csc.fit(grown, seed=0, backend=backend)
        assert {key[:2] for key, _ in emb.most_similar(f'new{topic}', 5)} == {f't{topic}'}
        assert torch.equal(emb.vectors[: len(old)], old.vectors)
        old = emb
    assert not torch.equal(
        csc.fit(grown.extend(Corpus.from_sentences(lines)), 1)['t0w0'], old['t0w0']
    )


@pytest.mark.parametrize('name', ['node2vec', 'neighbors', 'glove'])
def test_frozen_work_is_in_proportion_to_what_is_new(name):
    def examples(size):
        grown = GRAPH_MODELS[name](path(size)).extend(path(size + 1), freeze=True)
        return sum(batch.batch_size for batch in grown.loader(seed=0))

    assert 0 < examples(1000) < 2 * examples(100)


@pytest.mark.parametrize('sparse', [False, True])
def test_a_loop_of_ones_own_leaves_frozen_rows_and_gets_the_attributes(sparse):
    model = csc.models.LGAL(
        Neighbors(path(3, node_names=list('abc')), -1), embedding_dim=4, sparse=sparse
    )
    more = path(3, node_names=list('dca'), x=torch.tensor([3, 2, 0]))
    grown = pickle.loads(pickle.dumps(model.extend(more, freeze=True)))
    start = grown.embeddings().vectors
    optimizer = (torch.optim.SparseAdam if sparse else torch.optim.Adam)(grown.parameters())
    for batch in grown.loader():
        assert torch.equal(batch.x, batch.n_id)
        grown(batch).backward()
        optimizer.step()
    assert (grown.embeddings().vectors != start).any(dim=1).tolist() == [False] * 3 + [True]


def test_a_new_sink_is_trained():
    model = csc.presets.node2vec(to_data(nx.cycle_graph(9)), 16, subsample=0)
    csc.fit(model, seed=0)
    grown = model.extend(
        Data(edge_index=torch.cat([both_ways((0, 1)), edge_index_of((1, 9))], 1), num_nodes=10),
        freeze=True,
    )
    assert not torch.equal(grown.embeddings()[9], csc.fit(grown, seed=0)[9])


def test_nothing_new_and_nothing_known():
    model = csc.presets.word2vec(corpus_of('red fox'), 4, subsample=0)
    old = csc.fit(model)
    assert torch.equal(
        csc.fit(model.extend(corpus_of('fox red'), freeze=True)).vectors, old.vectors
    )
    with pytest.raises(ValueError, match='none of the known keys'):
        model.extend(corpus_of('RED FOX'))
    assert model.extend(corpus_of('red HEN')).keys == ['red', 'fox', 'HEN']
    with pytest.raises(TypeError, match='must be a Corpus'):
        model.extend(path(3))


def test_a_checkpoint_of_another_extension_is_refused(tmp_path):
    options = {'epochs': 1, 'checkpoint': tmp_path / 'run', 'resume': True}
    first, second = (csc.presets.node2vec(path(5), 16) for _ in range(2))
    csc.fit(second, 1)
    csc.fit(first.extend(path(6), freeze=True), **options)
    csc.fit(first.extend(path(6), freeze=True), **options)
    for model, key in (
        (first.extend(path(6)), 'num_frozen'),
        (second.extend(path(6), freeze=True), 'extends'),
    ):
        with pytest.raises(ValueError, match=key):
            csc.fit(model, **options)


def test_a_new_bias_is_its_neighbours_moved_by_the_log_of_its_count():
    bias, count = torch.nn.Parameter(torch.tensor([[1.0], [5.0]])), torch.tensor([2.0, 9, 8, 6])
    grow_rows(bias, csr_array([[1.0, 0, 0, 0], [0, 0, 0, 0]]), count)
    assert bias[2].item() == pytest.approx(1 + math.log(8 / 2), abs=1e-4)
    assert bias[3].item() == pytest.approx(1 + math.log(6 / 2), abs=1e-4)  # By the median.


def test_a_frozen_model_without_new_keys_takes_no_step():
    model = csc.presets.node2vec(path(5), 4)
    before, after = csc.fit(model, 1), csc.fit(model.extend(path(5), freeze=True))
    assert torch.equal(before.vectors, after.vectors)
    assert after.losses == []


def test_a_new_word_is_context_in_the_spans_on_both_sides():
    for place in (SPAN - 1, SPAN):
        corpus = Corpus(np.eye(4 * SPAN, dtype=np.int32)[place], [0, 4 * SPAN], ['old', 'new'])
        units = csc.loader.Windows(corpus).units_near(np.array([False, True]), None)
        assert units.tolist() == [0, 1]
