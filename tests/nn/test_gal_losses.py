from functools import partial

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCN, GraphSAGE, SAGEConv, to_hetero
from torch_geometric.transforms import ToUndirected

import pyg_csc as csc
from pyg_csc.nn import GGALLoss, LGALLoss
from tests.helpers import communities, edge_index_of, purity

# Node 0 has two neighbours and a loop, and nothing reaches node 4.
EDGES, WEIGHT = (
    edge_index_of((1, 0), (2, 0), (0, 0), (0, 1), (3, 2), (4, 3)),
    torch.tensor([1.0, 3, 9, 2, 1, 1]),
)


def contexts(z, weighted=False):
    return torch.stack([(z[1] + 3 * z[2]) / 4 if weighted else (z[1] + z[2]) / 2, z[0], z[3], z[4]])


@pytest.mark.parametrize('weighted', [False, True])
def test_lgal_is_cross_entropy_from_each_context_to_its_node(weighted, device):
    z, weight = torch.randn(5, 3, device=device), WEIGHT.to(device) if weighted else None
    score = functional.normalize(contexts(z, weighted)) @ functional.normalize(z).T / 0.5
    expected = functional.cross_entropy(score, torch.arange(4, device=device))
    criterion = LGALLoss(csc.nn.CosineSimilarity(0.5), num_neighbors=-1)
    assert_close(criterion(z, EDGES.to(device), weight), expected)
    values = WEIGHT if weighted else torch.ones(6)
    adj_t = torch.sparse_coo_tensor(EDGES.flip(0), values, (5, 5), check_invariants=True)
    assert_close(criterion(z, adj_t.to(device).to_sparse_csr()), expected)


def test_on_a_batch_it_equals_the_model():
    model = csc.models.LGAL(
        csc.loader.Neighbors(communities(), 3), 'cosine', loss='softmax', tied=True
    )
    (batch,) = model.loader(seed=0)
    criterion = LGALLoss(model.similarity, loss='softmax', num_negatives=-1, num_neighbors=-1)
    assert_close(criterion(model.embedding.weight, batch.n_id[batch.edge_index]), model(batch))


def test_only_the_first_nodes_of_a_batch_are_targets_and_copies_are_no_negatives():
    z = torch.randn(3, 4)[[0, 1, 0, 2]]
    loss = LGALLoss('dot')(
        z, edge_index_of((1, 0), (3, 1)), batch_size=1, n_id=torch.tensor([0, 1, 0, 2])
    )
    assert_close(loss, functional.cross_entropy(z[[0, 1, 3]] @ z[1], torch.tensor(0)))


@pytest.mark.parametrize('aggr', ['mean', 'sum'])
@pytest.mark.parametrize('weight', [None, WEIGHT])
def test_drawn_neighbours_estimate_the_aggregate(aggr, weight):
    z = torch.randn(5, 3) / 2
    drawn, exact = (LGALLoss('dot', aggr, num_neighbors=n)(z, EDGES, weight) for n in (20_000, -1))
    assert drawn.item() == pytest.approx(exact.item(), abs=0.01)


@pytest.mark.parametrize(
    'options',
    [
        {},
        {'num_negatives': 40},
        {'loss': 'logistic'},
        {'similarity': 'euclidean', 'loss': 'metric'},
        {'aggr': SAGEConv(8, 8)},
    ],
)
def test_a_gcn_learns_communities_from_noise(options):
    data, x = communities(), torch.randn(200, 64)
    gnn, criterion = GCN(64, 8, 1), LGALLoss(**options)
    before = purity(gnn(x, data.edge_index), data.y)
    optimizer = torch.optim.Adam([*gnn.parameters(), *criterion.parameters()], 0.03)
    for _ in range(150):
        optimizer.zero_grad()
        criterion(gnn(x, data.edge_index), data.edge_index).backward()
        optimizer.step()
    assert purity(gnn(x, data.edge_index), data.y) > max(0.85, before + 0.2)


@pytest.mark.parametrize(
    'criterion',
    [LGALLoss(), LGALLoss('euclidean', loss='metric'), GGALLoss(), GGALLoss(num_pairs=9)],
)
def test_identical_vectors_and_zero_weights_stay_finite(criterion):
    z = torch.ones(5, 2, requires_grad=True)
    loss = criterion(z, EDGES, WEIGHT * torch.tensor([0, 0, 1, 1, 1, 1]))
    loss.backward()
    assert loss.isfinite()
    assert z.grad.isfinite().all()


def test_no_edges_give_a_loss_of_zero():
    assert LGALLoss()(torch.randn(3, 2), edge_index_of()) == 0


def test_cannot_link_adds_its_weighted_term():
    z, pairs = torch.randn(5, 3), [(0, 4), (1, 2)]
    dots, distances = (z[[0, 1]] * z[[4, 2]]).sum(1), (z[[0, 1]] - z[[4, 2]]).norm(dim=1)
    for options, terms in (
        ({'similarity': 'dot'}, -(1 - dots.sigmoid()).log()),
        ({'similarity': 'euclidean', 'loss': 'metric'}, -(1 - (-distances).exp()).log()),
    ):
        criterion = LGALLoss(**options, cannot_link_weight=3, num_neighbors=-1)
        assert_close(criterion(z, EDGES, cannot_link=pairs) - criterion(z, EDGES), 3 * terms.mean())


def test_ggal_equals_the_sum_over_all_pairs(device):
    x = (torch.randn(5, 3, dtype=torch.float64) + 100).to(device).requires_grad_()
    own, z = x[:4], contexts(x, weighted=True)
    squares = [(each[:, None] - each).square().sum(-1) for each in (own, z)]
    expected = (squares[0] - squares[1]).square().mean()
    loss = GGALLoss(whiten=False)(x, EDGES.to(device), WEIGHT.to(device))
    assert_close(*((each, torch.autograd.grad(each, x)) for each in (loss, expected)))
    drawn = GGALLoss(whiten=False, num_pairs=200_000)(x, EDGES.to(device), WEIGHT.to(device))
    assert drawn.item() == pytest.approx(
        (squares[0].sqrt() - squares[1].sqrt()).abs().mean().item(), rel=0.02
    )


def test_shrinking_lowers_ggal_only_without_whitening():
    x, edge_index = torch.randn(200, 3), communities().edge_index
    assert GGALLoss(whiten=False)(x * 1e-4, edge_index) < 1e-12
    assert_close(
        GGALLoss()(x * torch.tensor([1e-4, 1e-4, 1e-5]), edge_index), GGALLoss()(x, edge_index)
    )
    assert_close(GGALLoss().whitened(x, edge_index).T.cov(correction=0), torch.eye(3))


@pytest.mark.parametrize('num_pairs', [None, 1000])
def test_each_dead_dimension_raises_ggal(num_pairs):
    x, edge_index = torch.randn(200, 4), communities().edge_index
    losses = [
        GGALLoss(num_pairs=num_pairs)(x * (torch.arange(4) >= dead), edge_index)
        for dead in range(5)
    ]
    assert (torch.stack(losses).diff() > 0).all()


@pytest.mark.parametrize(
    ('call', 'message'),
    [
        (lambda z: LGALLoss()(z[:3], EDGES), 'out of range for 3 nodes'),
        (lambda z: LGALLoss()(z, EDGES, -WEIGHT), r'edge_weight\[0\] is -1'),
        (lambda z: LGALLoss()(z, EDGES, WEIGHT[:2]), 'each of 6 edges'),
        (lambda z: LGALLoss(aggr='max', num_neighbors=-1)(z, EDGES, WEIGHT), 'takes no weights'),
        (lambda z: LGALLoss()(z, EDGES, cannot_link=edge_index_of((1, 1))), 'two different nodes'),
        (lambda z: LGALLoss(num_negatives=0), 'or -1 for all'),
        (lambda z: GGALLoss()(z, EDGES), 'use fewer dimensions'),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(torch.randn(5, 4))


def test_a_bipartite_pair_has_no_loops_and_draws_its_negatives_from_the_targets():
    users, items = torch.randn(2, 3), torch.randn(4, 3)
    edge_index, criterion = edge_index_of((0, 0), (1, 0), (1, 3)), LGALLoss('dot', num_neighbors=-1)
    score = torch.stack([users.mean(0), users[1]]) @ items.T
    expected = functional.cross_entropy(score, torch.tensor([0, 3]))
    assert_close(criterion((users, items), edge_index), expected)
    adj_t = torch.sparse_coo_tensor(
        edge_index.flip(0), torch.ones(3), (4, 2), check_invariants=True
    )
    assert_close(criterion((users, items), adj_t), expected)
    with pytest.raises(ValueError, match='sources of edge_index is out of range for 2'):
        criterion((users, items), edge_index.flip(0))


def test_dictionaries_give_the_mean_over_the_examples_of_all_edge_types():
    z, criterion = {'a': torch.randn(5, 3), 'b': torch.randn(2, 3)}, LGALLoss(num_neighbors=-1)
    edges = {('a', 'to', 'a'): EDGES, ('a', 'in', 'b'): edge_index_of((1, 1), (4, 1))}
    inner, across = (
        criterion(z['a'], EDGES, WEIGHT),
        criterion((z['a'], z['b']), edges['a', 'in', 'b']),
    )
    assert_close(criterion(z, edges, {('a', 'to', 'a'): WEIGHT}), (4 * inner + across) / 5)
    assert_close(criterion(z, edges, batch_size={'b': 2}), across)
    assert criterion(z, edges, cannot_link={'b': [(0, 1)]}) > criterion(z, edges)
    for options, message in (
        ({'batch_size': 2}, 'batch.batch_size_dict'),
        ({'n_id': {'c': torch.arange(2)}}, "the type 'c'"),
        ({'z': {'b': z['b']}}, "no vectors for 'a'"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            criterion(**{'z': z, 'edge_index': edges} | options)


def test_a_to_hetero_model_learns_on_batches():
    y, data = torch.arange(200) // 50, HeteroData()
    data['user'].x, data['item'].x = torch.randn(2, 200, 32)
    data['user', 'likes', 'item'].edge_index = communities().edge_index
    data = ToUndirected()(data)
    model, criterion = to_hetero(GraphSAGE(32, 16, 2), data.metadata()), LGALLoss()
    before = purity(model(data.x_dict, data.edge_index_dict)['user'], y)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    loader = csc.loader.NeighborLoader(data, [10, 10], 'user', batch_size=100, shuffle=True)
    for batch in (batch for _ in range(40) for batch in loader):
        optimizer.zero_grad()
        z = model(batch.x_dict, batch.edge_index_dict)
        criterion(z, batch.edge_index_dict, batch_size=batch.batch_size_dict).backward()
        optimizer.step()
    assert purity(model(data.x_dict, data.edge_index_dict)['user'], y) > max(0.8, before + 0.3)


def test_by_default_the_outer_nodes_of_a_batch_are_no_negatives():
    z = torch.randn(50, 3, requires_grad=True)
    LGALLoss()(z, torch.stack([torch.arange(20, 40), torch.arange(20)])).backward()
    assert z.grad.any(dim=1).tolist() == [True] * 40 + [False] * 10


def test_the_weighted_mean_has_one_name_everywhere():
    z, layer = torch.randn(5, 3), csc.nn.Aggregator('weighted_mean')
    assert_close(
        layer(z, EDGES[:, [0, 1, 3, 4, 5]], WEIGHT[[0, 1, 3, 4, 5]])[:4], contexts(z, True)
    )
    for make in (partial(LGALLoss, num_neighbors=-1), partial(GGALLoss, whiten=False)):
        assert_close(make(aggr='weighted_mean')(z, EDGES, WEIGHT), make()(z, EDGES, WEIGHT))
    samples = csc.loader.Neighbors(Data(edge_index=EDGES, edge_weight=WEIGHT, num_nodes=5), -1)
    model = csc.models.LGAL(
        samples, aggr='weighted_mean', loss='softmax', embedding_dim=3, tied=True
    )
    expected = LGALLoss('dot', num_neighbors=-1)(model.embedding.weight, EDGES, WEIGHT)
    assert_close(model(next(iter(model.loader()))), expected)
