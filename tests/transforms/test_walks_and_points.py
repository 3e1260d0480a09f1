import networkx as nx
import numpy as np
import pytest
import torch
from scipy.spatial import procrustes
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs, make_swiss_roll
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.transforms import Compose
from torch_geometric.utils import to_dense_adj

import pyg_csc as csc
from pyg_csc.transforms import PointsToGraph, WalksToGraph
from tests.helpers import edge_index_of, to_data

# Weighted and directed, with a sink and a lone node.
GRAPH = Data(
    edge_index=edge_index_of((0, 1), (0, 2), (1, 0), (1, 3), (2, 1), (2, 2)),
    edge_weight=torch.tensor([3.0, 1, 4, 1, 1, 1]),
    num_nodes=5,
)


def dense(graph):
    return to_dense_adj(
        graph.edge_index, edge_attr=graph.edge_weight, max_num_nodes=graph.num_nodes
    )[0]


@pytest.mark.parametrize(('window', 'length'), [(1, 4), (2, 5), (9, 3)])
@pytest.mark.parametrize('is_large', [False, True])
def test_expected_counts_are_the_sum_over_all_walks(window, length, is_large, monkeypatch):
    monkeypatch.setattr('pyg_csc._cooccurrence.walks._BLOCK', 2)
    monkeypatch.setattr('pyg_csc._cooccurrence.walks._DENSE', 0 if is_large else 9)
    step, expected = torch.nn.functional.normalize(dense(GRAPH), p=1), torch.zeros(5, 5)
    walks = [([v], 1.0) for v in range(5)]
    for _ in range(length - 1):
        walks = [
            ([*w, v], p * step[w[-1], v]) for w, p in walks for v in range(5) if step[w[-1], v]
        ]
        for walk, chance in walks:
            for u in walk[-1 - window : -1]:
                expected[u, walk[-1]] += chance
    assert_close(
        dense(WalksToGraph(window, length, 7, expected=True)(GRAPH)), 7 * (expected + expected.T)
    )


def test_sampled_counts_tend_to_them(monkeypatch):
    monkeypatch.setattr('pyg_csc.transforms.walks_to_graph._NODES_AT_ONCE', 50_000)
    sampled, expected = (
        dense(WalksToGraph(2, 6, 20_000, expected=e)(GRAPH)) for e in (False, True)
    )
    assert_close(sampled, expected, rtol=0.04, atol=0)
    assert torch.equal(sampled, sampled.round())


def test_nodes_keep_their_attributes_and_edges_lose_theirs():
    graph = to_data(
        nx.cycle_graph(4), y=torch.arange(4), node_names=list('abcd'), edge_attr=torch.ones(8, 2)
    )
    counts = WalksToGraph(q=2, expected=None)(graph)
    assert (counts.node_names, counts.y.tolist(), counts.edge_attr) == (
        list('abcd'),
        [0, 1, 2, 3],
        None,
    )
    assert graph.num_edges == 8


@pytest.mark.parametrize('options', [{'k': 3}, {'radius': 0.3}])
def test_neighbours_are_those_of_all_distances(options):
    points = torch.rand(30, 2)
    distance = torch.cdist(points, points).fill_diagonal_(9)
    expected = distance <= options.get('radius', distance.kthvalue(3, keepdim=True).values)
    for form in (points, points.tolist(), Data(x=points), Data(pos=points, x=torch.ones(30, 1))):
        assert torch.equal(dense(PointsToGraph(**options)(form)) > 0, expected)
    assert torch.equal(
        dense(PointsToGraph(**options, directed=False)(points)) == 1, expected | expected.T
    )
    weight = dense(PointsToGraph(**options, weighted=True)(points))
    assert_close(weight.sum(1), expected.any(1).float())
    assert torch.equal(weight.argmax(1)[expected.any(1)], distance.argmin(1)[expected.any(1)])


def test_equal_points_are_neighbours():
    graph = PointsToGraph(2, weighted=True, directed=False)(np.zeros((3, 2)))
    assert graph.edge_weight.tolist() == [1] * 6


def test_varadhans_formula():
    points = np.random.default_rng(0).random((1000, 2))
    step = dense(PointsToGraph(20)(points)).double() / 20
    inner = np.argsort(np.abs(points - 0.5).max(axis=1))[:150]
    centre, square = np.eye(150) - 1 / 150, ((points[inner, None] - points[inner]) ** 2).sum(-1)
    for t in (16, 32, 64):
        log_chance = torch.linalg.matrix_power(step, t).log().numpy()[np.ix_(inner, inner)]
        pair = [(centre @ each @ centre).ravel() for each in (-log_chance, square)]
        assert np.corrcoef(*pair)[0, 1] > 0.9


def test_a_rolled_up_sheet_is_flattened():
    flat = np.random.default_rng(0).random((500, 2)) * [4.5, 3]
    rolled = np.stack([np.cos(flat[:, 0]), np.sin(flat[:, 0]), flat[:, 1]], axis=1)
    counts = Compose([PointsToGraph(radius=0.4), WalksToGraph(3, min_weight=1)])(rolled)
    assert (
        procrustes(
            flat, csc.fit(csc.models.MetricRegression(counts, 2), 30, seed=0).vectors.numpy()
        )[2]
        < 0.03
    )


def test_the_manifold_embedder_sets_digits_apart():
    x, y = (each[:600] for each in load_digits(return_X_y=True))
    embedder = clone(csc.manifold.WalkEmbedding(epochs=40, random_state=0))
    assert csc.metrics.purity(embedder.fit_transform(x), y) > 0.93
    assert embedder.fit_transform(x[:3]).shape == (3, 2)
    with pytest.raises(ValueError, match='row 1 of X'):
        embedder.fit([[0, 1], [np.nan, 1]])


def test_walk_embedding_follows_scikit_learn():
    points = np.random.default_rng(0).random((30, 4))

    def embed(random):
        embedder = csc.manifold.WalkEmbedding(n_neighbors=5, epochs=2, random_state=random)
        return embedder.set_output(transform='pandas').fit_transform(points)

    random = np.random.RandomState(0)
    first = embed(random)
    assert list(first.columns) == ['walkembedding0', 'walkembedding1']
    assert first.equals(embed(np.random.RandomState(0)))
    assert not first.equals(embed(random))


def test_the_swiss_roll_is_unrolled_and_new_points_follow():
    x, t = make_swiss_roll(1400, random_state=0)
    flat = np.c_[(t * np.sqrt(1 + t * t) + np.arcsinh(t)) / 2, x[:, 1]]  # By the edge length.
    embedder = csc.manifold.WalkEmbedding(kernel='gaussian', epochs=30, random_state=0)
    found = np.r_[embedder.fit_transform(x[:1200]), embedder.transform(x[1200:])]
    assert procrustes(flat, found)[2] < 0.01
    assert np.array_equal(embedder.transform(x[:9]), found[:9])


@pytest.mark.parametrize('kernel', ['cauchy', 'gaussian'])
def test_new_points_land_in_their_cluster(kernel):
    x, y = make_blobs(200, 5, centers=3, random_state=0)  # The neighbour graph falls apart.
    embedder = csc.manifold.WalkEmbedding(kernel=kernel, epochs=20, random_state=0)
    with pytest.raises(NotFittedError):
        embedder.transform(x)
    pipeline = make_pipeline(embedder, KNeighborsClassifier()).fit(x[:150], y[:150])
    assert pipeline.score(x[150:], y[150:]) == 1


def test_graphs_that_memory_cannot_hold_are_refused(monkeypatch):
    monkeypatch.setattr('pyg_csc._utils.resources.available_memory', lambda: 10**8)
    data = PointsToGraph(2)(points := torch.rand(3000, 2))
    with pytest.raises(ValueError, match='use a smaller k'):
        PointsToGraph(2500)(points)
    for expected in (False, True):
        with pytest.raises(ValueError, match='use shorter walks'):
            WalksToGraph(10**4, 10**9, expected=expected)(data)


@pytest.mark.parametrize('transform', [PointsToGraph(2), WalksToGraph(2, 5)])
def test_no_attribute_of_the_old_edges_stays(transform):
    ring = PointsToGraph(1)(torch.rand(6, 2))  # It has as many edges as nodes.
    found = transform(
        ring.update(dict.fromkeys(['weight', 'edge_type', 'y'], torch.ones(6).long()))
    )
    assert {'weight', 'edge_type', 'y'} & set(found.keys()) == {'y'}
