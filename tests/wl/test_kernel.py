import pickle

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_adj

from pyg_csc.wl import WLKernel
from tests.helpers import graph_lists, naive_histograms, path, to_data

KINDS = {'subtree': int.__mul__, 'assignment': min}


def naive_gram(graphs, num_rounds, kind='subtree', normalize=False):
    gram = np.sum(
        [
            [[sum(KINDS[kind](g[c], h[c]) for c in g) for h in counts] for g in counts]
            for counts in naive_histograms(graphs, num_rounds)
        ],
        axis=0,
    )
    return gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())) if normalize else gram


def random_graphs(count):
    return [
        to_data(nx.gnm_random_graph(9, 4 + i % 9, seed=i), x=torch.randint(3, (9,)))
        for i in range(count)
    ]


@given(graph_lists(8), st.integers(0, 4), st.sampled_from(list(KINDS)), st.booleans())
def test_fitted_and_unseen_graphs_get_the_entries_of_the_joint_matrix(
    graphs, rounds, kind, normalize
):
    expected = naive_gram(graphs, rounds, kind, normalize)
    kernel = WLKernel(rounds, normalize, kind=kind)
    np.testing.assert_allclose(kernel.fit_transform(graphs), expected)
    np.testing.assert_allclose(kernel.fit(graphs[:2]).transform(graphs[1:]), expected[1:, :2])
    fitted = kernel.set_params(output='features').fit_transform(graphs[:2])
    np.testing.assert_allclose(
        (kernel.transform(graphs[1:]) @ fitted.T).toarray(), expected[1:, :2]
    )


def test_dense_and_sparse_columns_add_up_on_two_threads(monkeypatch):
    monkeypatch.setattr('pyg_csc.wl.gram_matrix._ROWS_AT_ONCE', 7)
    torch.set_num_threads(2)
    graphs = random_graphs(60)
    assert np.array_equal(WLKernel(2).fit_transform(graphs), naive_gram(graphs, 2))


def test_counts_too_large_for_float32_stay_exact():
    sizes = np.array([4097, 5001, 3, 4099])
    gram = WLKernel(0).fit_transform([Data(num_nodes=size) for size in sizes])
    assert np.array_equal(gram, np.outer(sizes, sizes))


def test_a_star_against_a_fitted_path():
    kernel = pickle.loads(pickle.dumps(WLKernel(1).fit([path(3)])))
    assert kernel.transform([to_data(nx.star_graph(3)), Data()]).tolist() == [[4 * 3 + 3 * 2], [0]]
    assert kernel.transform([]).shape == (0, 1)


@pytest.mark.parametrize('normalize', [False, True])
@pytest.mark.parametrize('kind', KINDS)
def test_grakel_agrees_entry_for_entry(kind, normalize):
    grakel = pytest.importorskip('grakel')
    graphs = random_graphs(30)
    theirs = [
        [to_dense_adj(g.edge_index, max_num_nodes=9)[0].numpy(), dict(enumerate(g.x.tolist()))]
        for g in graphs
    ]
    peer = (
        grakel.WeisfeilerLehman if kind == 'subtree' else grakel.WeisfeilerLehmanOptimalAssignment
    )
    expected = peer(n_iter=3, normalize=normalize).fit_transform(theirs)
    np.testing.assert_allclose(WLKernel(3, normalize, kind=kind).fit_transform(graphs), expected)


@pytest.mark.parametrize(
    ('output', 'svm'), [('gram', SVC(kernel='precomputed', C=100)), ('features', LinearSVC(C=100))]
)
def test_a_grid_search_finds_that_a_round_is_needed(output, svm):
    graphs = [to_data(make(n)) for n in range(6, 18) for make in (nx.path_graph, nx.cycle_graph)]
    search = GridSearchCV(
        make_pipeline(WLKernel(output=output), svm), {'wlkernel__num_rounds': [0, 1]}, cv=3
    )
    search.fit(graphs, [0, 1] * 12)
    assert (search.best_params_, search.best_score_) == ({'wlkernel__num_rounds': 1}, 1)


def test_bad_use(monkeypatch):
    with pytest.raises(NotFittedError):
        WLKernel().transform([path(2)])
    with pytest.raises(ValueError, match="kind must be one of 'subtree'"):
        WLKernel(kind='oa').fit([path(2)])
    with pytest.raises(ValueError, match='node_attr=None'):
        WLKernel().fit([path(2, x=[0, 1])]).transform([path(2)])
    monkeypatch.setattr('pyg_csc._utils.resources.available_memory', lambda: 10**8)
    with pytest.raises(ValueError, match=r"needs 0\.2 GB.*output='features'"):
        WLKernel().fit_transform([path(2)] * 5000)


@pytest.mark.parametrize('kind', KINDS)
@pytest.mark.parametrize('output', ['gram', 'features'])
def test_each_column_has_a_name(kind, output):
    kernel = WLKernel(2, kind=kind, output=output)
    with pytest.raises(NotFittedError):
        kernel.get_feature_names_out()
    width = kernel.fit([path(3), path(5)]).transform([path(4)]).shape[1]
    assert kernel.get_feature_names_out().tolist() == [f'wlkernel{i}' for i in range(width)]
