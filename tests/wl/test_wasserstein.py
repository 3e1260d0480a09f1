import pickle

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

from pyg_csc._numba.quantiles import set_quantiles
from pyg_csc.wl import WLKernel, wasserstein


def graph(n, seed, width=3, shift=0.0):
    edge_index = from_networkx(nx.gnm_random_graph(n, n + seed % 5, seed)).edge_index
    return Data(edge_index=edge_index, x=shift + torch.randn(n, width, dtype=torch.float64))


def kernel(output='distance', num_rounds=2, **options):
    return WLKernel(num_rounds, kind='wasserstein', output=output, **options)


def clouds(graphs, num_rounds):
    every, found = torch.cat([each.x for each in graphs]).numpy(), []
    for data in graphs:
        rounds, (source, target) = (
            [(data.x.numpy() - every.mean(0)) / every.std(0)],
            data.edge_index,
        )
        for _ in range(num_rounds):
            near = [source[target == v].tolist() or [v] for v in range(data.num_nodes)]
            rounds.append((rounds[-1] + np.array([rounds[-1][u].mean(0) for u in near])) / 2)
        found.append(np.hstack(rounds))
    return found


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=20), st.integers(1, 9))
def test_quantiles(values, parts):
    out = np.empty((1, 1, parts))
    set_quantiles(np.array([values]), np.array([0, len(values)]), out)
    assert np.allclose(out[0, 0], np.sort(values).repeat(parts).reshape(parts, -1).mean(1))


def test_it_is_the_transport_on_a_line_and_below_it_in_space():
    for width, rounds in ((1, 0), (2, 1)):
        graphs = [graph(16, seed, width, seed / 2) for seed in range(5)]
        points, found = clouds(graphs, rounds), kernel(num_rounds=rounds).fit_transform(graphs)
        costs = [cdist(a, b, 'sqeuclidean') for a in points for b in points]
        exact = np.sqrt([c[linear_sum_assignment(c)].mean() for c in costs]).reshape(5, 5)
        assert np.allclose(found, exact) if width == 1 else (found <= exact + 1e-9).all()
        assert np.corrcoef(found.ravel(), exact.ravel())[0, 1] > 0.95


def test_single_points_keep_their_distances():
    graphs = [graph(1, 0, 8) for _ in range(6)]
    points = np.vstack(clouds(graphs, 3))
    assert np.allclose(kernel(num_rounds=3).fit_transform(graphs), cdist(points, points))


def test_the_outputs_agree_whatever_the_order_and_the_lots(monkeypatch):
    graphs = [graph(5 + seed, seed) for seed in range(12)]
    features, distance, gram = (
        kernel(each).fit_transform(graphs) for each in ('features', 'distance', 'gram')
    )
    assert np.allclose(distance, cdist(features, features))
    assert np.allclose(gram, np.exp(-distance / np.sqrt((distance**2).mean())))
    assert np.linalg.eigvalsh(gram).min() > 0
    monkeypatch.setattr(wasserstein, '_AT_ONCE', 20)
    order, fitted = torch.randperm(16), pickle.loads(pickle.dumps(kernel().fit(graphs)))
    shuffled = Data(x=graphs[-1].x[order], edge_index=order.argsort()[graphs[-1].edge_index])
    assert np.allclose(fitted.transform([graphs[3], shuffled]), distance[[3, -1]])
    assert fitted.transform([]).shape == (0, 12)
    assert (
        len(clone(fitted).set_params(output='features').fit(graphs).get_feature_names_out()) == 4096
    )


def test_it_learns_from_attributes_where_the_subtree_kernel_cannot():
    graphs, y = [graph(12, i, shift=i % 2) for i in range(40)], [0, 1] * 20
    models = (make_pipeline(k, SVC(kernel='precomputed')) for k in (kernel('gram'), WLKernel(2)))
    ours, subtree = (cross_val_score(each, graphs, y, cv=2).mean() for each in models)
    assert ours > 0.9 > 0.7 > subtree


def test_labels_degrees_weights_and_direction_count():
    edges, x = torch.tensor([[0, 1], [2, 2]]), torch.tensor([0.0, 1.0, 5.0])
    for first, second, options in (
        ({'x': ['a', 'b', 'c']}, {'x': ['a', 'c', 'b']}, {}),
        ({'edge_index': edges[:, :1]}, {}, {}),
        ({'edge_index': edges[:, :1], 'x': 0 * x}, {'x': 0 * x}, {}),
        ({'x': x, 'w': x[1:]}, {'x': x, 'w': x[1:].flip(0)}, {'edge_attr': 'w'}),
    ):
        a, b = (Data(**{'edge_index': edges, 'num_nodes': 3} | each) for each in (first, second))
        assert kernel(**options).fit_transform([a, b])[0, 1] > 0.01
    a, b = (Data(x=x, edge_index=each) for each in (edges, edges.flip(0)))
    assert kernel(direction='in').fit_transform([a, b])[0, 1] > 0.1
    assert kernel().fit_transform([a, b])[0, 1] == 0


@pytest.mark.parametrize('options', [{}, {'normalize': True}, {'kind': 'wasserstein'}])
def test_nearest_graphs(options, monkeypatch):
    monkeypatch.setattr('pyg_csc.wl.kernel._AT_ONCE', 50)
    graphs = [graph(5 + seed, seed) for seed in range(12)]
    fitted = WLKernel(2, output='features', node_attr=None, **options)
    rows = fitted.fit_transform(graphs)
    rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
    expected = cdist(rows, rows)
    distance, index = fitted.kneighbors(n_neighbors=3)
    assert np.allclose(distance, np.sort(expected)[:, 1:4])
    assert np.allclose(distance, np.take_along_axis(expected, index, 1))
    assert fitted.kneighbors(graphs[4:6], 1)[1].tolist() == [[4], [5]]


@pytest.mark.parametrize(
    ('other', 'message'),
    [
        (Data(x=torch.ones(2, 5)), 'have 3 features, and these 5'),
        (Data(x=torch.ones(2, 3).long()), 'both have labels, or both floats'),
        (Data(x=torch.full((2, 3), torch.nan)), 'holds NaN'),
        (Data(x=torch.ones(0, 3)), 'graph 0 has no nodes'),
        (Data(num_nodes=2), 'these have none'),
    ],
)
def test_mistakes(other, message):
    with pytest.raises(ValueError, match=message):
        kernel().fit([graph(5, 0)]).transform([other])


def with_x(x):
    return Data(x=x, edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), num_nodes=3)


@pytest.mark.parametrize('rounds', [0, 3])
def test_attributes_that_never_varied_in_the_fit_count(rounds):
    fitted = kernel(num_rounds=rounds).fit([with_x(torch.ones(3, 2))])
    found = fitted.transform([with_x(torch.full((3, 2), value)) for value in (1.0, 100.0)])
    assert found[:, 0] == pytest.approx([0, 99 * (2 * rounds + 2) ** 0.5])
    with pytest.raises(ValueError, match='have 2 features, and these 1'):
        fitted.transform([with_x(torch.ones(3, 1))])


@pytest.mark.parametrize('known', ['a', 'ab'])
def test_an_unseen_label_is_as_far_as_any_other(known):
    graphs = {label: with_x([label] * 3) for label in 'abcd'}
    fitted = kernel('features', 0, num_slices=2048).fit([graphs[label] for label in known])
    rows = np.vstack([fitted.transform([graphs[label]]) for label in 'acd'])
    assert cdist(rows, rows) == pytest.approx(2**0.5 * (1 - np.eye(3)), rel=0.05)


def test_attributes_beside_a_fit_without_any_are_refused():
    plain, other = [with_x(None)], [with_x(torch.rand(3, 1))]
    with pytest.raises(ValueError, match='node_attr=None'):
        kernel().fit(plain).transform(other)
    assert kernel(node_attr=None).fit(plain).transform(other) == 0


def test_rounding_is_not_standardised():
    x = torch.tensor([[0.3, 1], [0.3, 2], [0.3, 3]])
    assert kernel().fit_transform([with_x(x), with_x(x + torch.tensor([4e-8, 0]))])[0, 1] < 1e-6


def test_weights_are_read_under_any_name_and_in_any_form():
    x, weight = torch.tensor([0.0, 1.0, 5.0]), torch.tensor([1, 1, 5, 5])

    def distance(key, weight, **options):
        graphs = [with_x(x).update({key: each}) for each in (weight, weight.flip(0))]
        return kernel(**options).fit_transform(graphs)[0, 1]

    expected = distance('edge_attr', weight.float())
    assert distance('edge_weight', weight) == distance('w', weight[:, None], edge_attr='w')
    assert distance('edge_weight', weight) == expected > 0.01
    with pytest.raises(ValueError, match='w does not hold a number for each edge'):
        distance('w', torch.rand(4, 2), edge_attr='w')
