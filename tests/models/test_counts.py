import copy

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import torch
from scipy import stats
from scipy.spatial import procrustes
from torch.testing import assert_close
from torch_geometric.data import Data

import pyg_csc as csc
from pyg_csc._cooccurrence import factors, spectra
from pyg_csc._cooccurrence.matrices import totals
from pyg_csc.datasets import gaussian_walk
from pyg_csc.models import PMI, SNE, GloVe, MetricRegression
from pyg_csc.train.compiled import padded
from pyg_csc.train.fused_counts import FusedAdaGrad
from tests.helpers import communities, edge_index_of, purity, to_data, topic_purity, topic_sentences

POINTS, SIGMA = np.random.default_rng(0).random((60, 2)), 0.25
NOISY, EXACT = gaussian_walk(POINTS, SIGMA, 10_000), gaussian_walk(POINTS, SIGMA)
MODELS = {
    'regression': lambda g, d: MetricRegression(g, d),
    'untied': lambda g, d: MetricRegression(g, d, tied=False, theta=3),
    'cauchy': lambda g, d: MetricRegression(g, d, kernel='cauchy'),
    'glove': lambda g, d: GloVe(g, d),
    'tied glove': lambda g, d: GloVe(g, d, tied=True, cap=3),
    'distance glove': lambda g, d: GloVe(g, d, form='distance'),
    'sne': lambda g, d: SNE(g, d),
}


def dense(graph):
    matrix = torch.zeros(graph.num_nodes, graph.num_nodes, dtype=torch.float64)
    weight = torch.ones(graph.num_edges) if graph.edge_weight is None else graph.edge_weight
    return matrix.index_put(tuple(graph.edge_index), weight.double(), accumulate=True)


def all_scores(model):
    ids = torch.arange(model.samples.num_nodes)
    return model.score(ids[:, None], ids)


def test_the_gaussian_walk_has_the_kernels_frequencies():
    counts, kernel = (
        dense(gaussian_walk(POINTS[:8], 0.5, 200_001)),
        dense(gaussian_walk(POINTS[:8], 0.5)),
    )
    assert counts.sum() == 200_001
    assert_close(counts / counts.sum(), kernel / kernel.sum(), atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ('name', 'backend', 'counts', 'scale'),
    [
        ('regression', 'numba', NOISY, 2**0.5),
        ('regression', 'torch', NOISY, 2**0.5),
        ('sne', 'numba', NOISY, 1),
        ('distance glove', 'numba', EXACT, 1),
        ('glove', 'numba', EXACT, 2**0.5),
    ],
)
def test_planted_points_are_recovered(name, backend, counts, scale):
    """A log count is -distance² / σ² plus biases. So a score of -‖x - c‖² finds the points over σ,
    and one of half that, or a dot product, finds √2 times as much. GloVe sees no zero, which
    shrinks its map of sampled counts, so it gets the expected ones.
    """
    emb = csc.fit(MODELS[name](counts, 2), 150, seed=0, backend=backend)
    assert procrustes(POINTS, emb.vectors.numpy())[2] < 0.02
    assert emb.vectors.std(0).norm() == pytest.approx(
        scale * np.linalg.norm(POINTS.std(0)) / SIGMA, rel=0.12
    )


def test_on_a_device(device):
    emb = csc.fit(MetricRegression(NOISY, 2).to(device), 60, seed=0)
    assert procrustes(POINTS, emb.vectors.numpy())[2] < 0.02


@pytest.mark.parametrize('name', [*MODELS, 'pmi'])
def test_topics_are_found_in_text(name):
    graph = csc.transforms.TextToGraph()(topic_sentences())
    assert topic_purity(csc.fit(MODELS.get(name, PMI)(graph, 12), 30, seed=0)) > 0.95


@pytest.mark.parametrize('name', MODELS)
def test_steps_of_both_backends_agree(name):
    model = MODELS[name](gaussian_walk(POINTS[:8], SIGMA, 200), 12)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    twin, pairs = copy.deepcopy(model), model.samples.draw_block(0, 0, shuffle=True)
    if name == 'tied glove':  # Autograd would merge a loop's two gradients into one row.
        pairs = pairs.take(np.flatnonzero(pairs.source != pairs.target))
    squares = np.ones((2, 8, 2), np.float32)
    with padded(model.tables()[:2]) as tables:
        loss = FusedAdaGrad(model).step(tables, squares, pairs, (0.1, 0.1))

    total, squares = 0, torch.ones(4, 8)
    for k in range(pairs.size):
        term = twin(pairs.take(np.array([k])).to_data())
        total += term.item()
        weights = [table.weight for table in twin.tables()]
        rows = [pairs.source[k], pairs.target[k]] * 2
        for weight, grad, row, own in zip(
            weights, torch.autograd.grad(term, weights), rows, squares, strict=True
        ):
            own[row] += grad[row].square().mean()
            weight.data[row] -= 0.1 * grad[row] / own[row].sqrt()
    assert loss == pytest.approx(total, rel=1e-4)
    assert_close(model.state_dict(), twin.state_dict(), atol=1e-4, rtol=0)


def test_the_regression_loss_is_the_negative_binomials():
    count, eta = (
        torch.tensor([0.0, 0, 1, 7, 4000]).double(),
        torch.tensor([-3.0, 60, 2, 0, 8]).double(),
    )

    def log_likelihood(mean):
        return stats.nbinom(5, 5 / (5 + mean.numpy())).logpmf(count)

    loss = MetricRegression(NOISY, 2, theta=5).cell_loss(eta, count)
    np.testing.assert_allclose(loss, log_likelihood(count) - log_likelihood(eta.exp()), rtol=1e-9)


@torch.no_grad()
def test_sne_is_the_softmax_and_that_of_dot_products_with_a_bias():
    model, counts = SNE(NOISY, 2, tied=False).double(), dense(NOISY)
    model.row_bias.weight += (counts.sum(1).log() - all_scores(model).logsumexp(1))[
        :, None
    ]  # Its best.
    x, c = model.embedding.weight, model.target_embedding.weight
    logits = 2 * x @ c.T + model.column_bias.weight.T - c.square().sum(1)
    entropy = -counts.xlogy(counts / counts.sum(1, keepdim=True)).sum()
    assert_close(
        model.cell_loss(all_scores(model), counts).sum(),
        -(counts * logits.log_softmax(1)).sum() - entropy,
    )


@pytest.mark.parametrize('loops', [False, True])
def test_drawn_zeros_stand_for_all_of_them(loops):
    matrix = (torch.rand(12, 12) < 0.3) * torch.randint(1, 9, (12, 12)) + torch.eye(12).roll(1, 0)
    matrix.fill_diagonal_(0)[0, 0] = loops
    graph = Data(edge_index=matrix.nonzero().T, edge_weight=matrix[matrix > 0], num_nodes=12)
    (batch,) = MetricRegression(graph, 2, num_zeros=1000).loader(10**6, seed=0)
    weight = torch.zeros(12, 12).index_put(tuple(batch.pair), batch.weight, accumulate=True)
    assert_close(weight, 1 - torch.eye(12) * (not loops), atol=0.4, rtol=0)
    assert torch.equal(batch.count, matrix[tuple(batch.pair)])


def test_centred_pmi_recovers_exact_counts_and_positive_pmi_does_not():
    centred, positive = (csc.fit(PMI(EXACT, 2, centered=c)).vectors for c in (True, False))
    assert_close(
        torch.pdist(centred).double(), torch.pdist(torch.tensor(POINTS)) / SIGMA, atol=1e-4, rtol=0
    )
    assert procrustes(POINTS, positive.numpy())[2] > 0.1


def gram(matrix, dim):
    u, s, _ = torch.linalg.svd(matrix)
    return ((u[:, :dim] * s[:dim]) @ u[:, :dim].T).float()


def test_positive_pmi_is_the_dense_svd():
    counts = dense(NOISY)
    columns = counts.sum(0) ** 0.75
    pmi = (counts / counts.sum(1, keepdim=True) / (columns / columns.sum()) / 2).log().clamp(min=0)
    vectors = csc.fit(PMI(NOISY, 5, shift=2)).vectors
    assert_close(vectors @ vectors.T, gram(pmi, 5), atol=1e-3, rtol=0)


def test_the_pmi_of_walks_is_that_of_their_expected_counts():
    graph = to_data(nx.karate_club_graph())
    a = dense(graph)
    walk = sum(torch.linalg.matrix_power(a / a.sum(1, keepdim=True), t) for t in (1, 2, 3)) / 3
    vectors = csc.fit(PMI(graph, 6, walk_window=3, equal_lengths=False)).vectors
    scaled = csc.fit(PMI(graph, 6, walk_window=3)).vectors
    assert_close(scaled, vectors / vectors.norm(dim=1, keepdim=True) * vectors.norm() / 34**0.5)
    assert_close(
        vectors @ vectors.T,
        gram((walk * a.sum() / a.sum(0)).clamp(min=1).log(), 6),
        atol=1e-3,
        rtol=0,
    )


@pytest.mark.parametrize('dim', [4, 12])
@pytest.mark.parametrize('options', [{}, {'centered': True}, {'walk_window': 5}, None])
def test_the_iterative_solvers_find_communities(dim, options, monkeypatch):
    monkeypatch.setattr(spectra, 'DENSE', 0)
    monkeypatch.setattr(factors, '_RANK', 24)
    monkeypatch.setattr(factors, 'WHOLE', 0)
    monkeypatch.setattr(factors, 'LANDMARKS', 80)
    graph = communities()
    counts = (
        graph if options and 'walk_window' in options else csc.transforms.WalksToGraph(5)(graph)
    )
    model = GloVe(counts, dim) if options is None else PMI(counts, dim, **options)
    assert purity(model.embeddings().vectors, graph.y) > 0.9


@pytest.mark.parametrize('name', [*MODELS, 'pmi'])
@pytest.mark.parametrize('dim', [2, 12])
def test_lone_nodes_sinks_components_and_a_count_of_a_billion(name, dim):
    weight = torch.tensor([1e9, 1e9, 1, 1e-3, 2])
    graph = Data(
        edge_index=edge_index_of((0, 1), (1, 0), (1, 2), (3, 4), (4, 3)),
        edge_weight=weight,
        num_nodes=7,
    )
    assert csc.fit(MODELS.get(name, PMI)(graph, dim), 20, seed=0).vectors.shape == (7, dim)


def test_a_stopped_run_resumes_exactly():
    whole, stopped = MetricRegression(NOISY, 2), MetricRegression(NOISY, 2)
    csc.fit(stopped, 4, seed=0, callback=lambda epoch, _: epoch == 2)
    assert torch.equal(csc.fit(stopped, 4, resume=True).vectors, csc.fit(whole, 4, seed=0).vectors)


def test_a_subclass_is_not_fused():
    class Own(GloVe):
        pass

    assert csc.fit(Own(NOISY, 2), 1).backend == 'torch'


def test_mistakes():
    with pytest.raises(ValueError, match='nothing to fit'):
        GloVe(Data(num_nodes=3))
    with pytest.raises(ValueError, match=r'edge_weight\[0\] is -1'):
        SNE(Data(edge_index=edge_index_of((0, 1)), edge_weight=torch.tensor([-1.0])))
    with pytest.raises(ValueError, match='lower the shift'):
        csc.fit(PMI(NOISY, shift=1e6))


def test_many_small_components_do_not_use_up_the_rank():
    graph = communities()
    pairs = torch.arange(200, 1100).view(-1, 2).T
    whole = Data(edge_index=torch.cat([graph.edge_index, pairs], dim=1), num_nodes=1101)
    vectors = csc.fit(PMI(whole, 8, walk_window=5)).vectors
    assert purity(vectors[:200], graph.y) > 0.9
    assert torch.equal(vectors[200], vectors[201])
    assert not torch.equal(vectors[201], vectors[202])


def test_totals_count_past_the_precision_of_float32():
    column = scipy.sparse.csr_array(np.float32([[2**24], [1], [1]]))
    assert totals(column)[1].tolist() == [2**24 + 2]
