import inspect
from collections import Counter

import pytest
import torch
import torch_geometric

from pyg_csc.models import Node2Vec
from tests.helpers import both_ways, communities, edge_index_of


def test_pygs_own_usage():
    data = communities()
    model = Node2Vec(
        data.edge_index,
        embedding_dim=16,
        walk_length=20,
        context_size=10,
        walks_per_node=5,
        num_negative_samples=1,
        p=1.0,
        q=0.5,
        sparse=True,
    )
    optimizer = torch.optim.SparseAdam(list(model.parameters()), lr=0.1)
    for _ in range(12):
        for pos_rw, neg_rw in model.loader(batch_size=50, shuffle=True):
            optimizer.zero_grad()
            model.loss(pos_rw, neg_rw).backward()
            optimizer.step()
    assert pos_rw.shape == neg_rw.shape == (50 * 5 * 11, 10)
    z = model()
    assert model.test(z[::2], data.y[::2], z[1::2], data.y[1::2], max_iter=150) > 0.9
    assert torch.equal(model(torch.tensor([3])), z[3:4])
    assert (repr(model), list(model.state_dict())) == ('Node2Vec(200, 16)', ['embedding.weight'])


@pytest.mark.parametrize(
    'method',
    ['__init__', 'forward', 'loader', 'pos_sample', 'neg_sample', 'sample', 'loss', 'test'],
)
def test_the_signatures_are_pygs(method):
    ours, theirs = (
        [
            (p.name, p.default)
            for p in inspect.signature(getattr(kind, method)).parameters.values()
            if p.kind != p.KEYWORD_ONLY
        ]
        for kind in (Node2Vec, torch_geometric.nn.Node2Vec)
    )
    assert ours == theirs


def test_the_loss_is_pygs(device):
    model = Node2Vec(communities().edge_index, 4, 6, 3).to(device)
    sample = [each.to(device) for each in model.sample([0, 1, 2])]
    model.EPS = 0
    torch.testing.assert_close(
        model.loss(*sample), torch_geometric.nn.Node2Vec.loss(model, *sample)
    )


def test_weights_and_p_work():
    edge_index = both_ways((0, 1), (0, 2))
    model = Node2Vec(edge_index, 2, 3, 3, 10_000, p=1 / 9, edge_weight=torch.tensor([9, 1, 9, 1]))
    assert Counter(model.pos_sample(torch.tensor([0]))[:, 1].tolist())[1] == pytest.approx(
        9000, rel=0.02
    )
    assert Counter(model.pos_sample(torch.tensor([2]))[:, 2].tolist())[2] == pytest.approx(
        5000, rel=0.05
    )


def test_a_walk_ends_at_a_sink_and_padding_is_not_trained():
    model = Node2Vec(edge_index_of((1, 2), (2, 3)), 2, 5, 3, num_nodes=5)
    pos_rw = model.pos_sample(torch.tensor([1, 4]))
    assert pos_rw.tolist() == [[1, 2, 3], [2, 3, -1]]
    model.loss(pos_rw, pos_rw[:0]).backward()
    assert model.embedding.weight.grad.any(dim=1).tolist() == [False, True, True, True, False]


def test_workers_draw_different_walks_and_follow_torchs_seed():
    model = Node2Vec(communities().edge_index, 2, 9, 9)
    epochs = []
    for _ in range(2):
        torch.manual_seed(1)
        epochs.append(
            [pos_rw.tolist() for pos_rw, _ in model.loader(sampler=[0, 0], num_workers=2)]
        )
    assert epochs[0] == epochs[1]
    assert epochs[0][0] != epochs[0][1]


def test_a_window_longer_than_the_walk():
    with pytest.raises(ValueError, match='context_size must be at most 3'):
        Node2Vec(edge_index_of((0, 1)), 2, 3, 4)
