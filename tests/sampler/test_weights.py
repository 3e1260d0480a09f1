"""Everything that reads weights finds them under their usual names, or asks."""

import networkx as nx
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import from_networkx

import pyg_csc as csc
from pyg_csc import loader, models
from tests.helpers import edge_index_of, examples

pytestmark = pytest.mark.filterwarnings('error::UserWarning')
FORK = nx.Graph([(0, 1, {'weight': 9}), (0, 2, {'weight': 1})])


def drawn(samples):
    return torch.cat([batch.n_id for batch in samples.loader(seed=0)])


USES = {
    'Walks': lambda g: drawn(loader.Walks(g, 5, 1)),
    'Neighbors': lambda g: drawn(loader.Neighbors(g, 5)),
    'whole': lambda g: next(iter(loader.Neighbors(g, -1).loader())).edge_weight,
    'GramEdges': lambda g: loader.GramEdges(g).count,
    'GGAL': lambda g: csc.fit(models.GGAL(g, 2), 2, seed=0).vectors,
    'GloVe': lambda g: models.GloVe(g, 2).embeddings().vectors,
    'SNE': lambda g: models.SNE(g, 2).embeddings().vectors,
    'MetricRegression': lambda g: models.MetricRegression(g, 2).embeddings().vectors,
    'PMI': lambda g: csc.fit(models.PMI(g, 2)).vectors,
    'Roles': lambda g: models.Roles(4)(g).vectors,
    'WalksToGraph': lambda g: csc.transforms.WalksToGraph(2, expected=True)(g).edge_weight,
    'extend': lambda g: (
        models.PMI(g.subgraph(torch.arange(30)), 2).extend(g, freeze=True).embeddings().vectors
    ),
}


def share_of_heavy_steps(data, first=0, heavy=1):
    samples = loader.Walks(data, 2, 1, walks_per_node=1000)
    ends = [end for start, (end,) in examples(samples.loader(seed=0))[::2] if start == first]
    return ends.count(heavy) / len(ends)


@pytest.mark.parametrize('name', ['weight', 'weights', 'edge_weights'])
@pytest.mark.parametrize('form', [torch.clone, torch.Tensor.tolist, lambda w: w[:, None].numpy()])
def test_weights_of_9_and_1_give_nine_tenths_of_the_steps(name, form):
    data = from_networkx(FORK)
    data[name] = form(data.pop('weight'))
    assert share_of_heavy_steps(data) == pytest.approx(0.9, abs=0.03)
    assert 'edge_weight' not in data


@pytest.mark.parametrize('name', USES)
def test_networkxs_weight_is_edge_weight(name):
    data = from_networkx(nx.karate_club_graph())
    plain = Data(edge_index=data.edge_index, num_nodes=34)
    found = USES[name](data)
    assert torch.equal(
        found, USES[name](plain.clone().update({'edge_weight': data.weight.float()}))
    )
    assert not torch.equal(found, USES[name](plain))


def test_typed_graphs_have_them_too():
    edges = {'edge_index': edge_index_of((0, 0), (0, 1)), 'weight': torch.tensor([9, 1])}
    typed = HeteroData({('user', 'buys', 'item'): edges})
    for data in (typed, Data(x_s=torch.ones(1, 1), x_t=torch.ones(2, 1), **edges)):
        assert share_of_heavy_steps(data) == pytest.approx(0.9, abs=0.03)
    named = from_networkx(FORK).update({'node_names': ['user:0', 'item:0', 'item:1']})
    for data in (typed, named):
        count = loader.MetaPathWalks(data, ['user', 'item', 'user']).count
        assert count[1] / count[1:].sum() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(
    ('data', 'name', 'reason'),
    [
        (
            from_networkx(nx.DiGraph([*FORK.edges(data=True), (1, 0, {'weight': 1})])),
            'weight',
            '3 nodes',
        ),
        (from_networkx(FORK, group_edge_attrs=['weight']), 'edge_attr', 'or features'),
        (
            Data(None, edge_index_of((0, 1), (0, 2)), torch.tensor([0.9, 0.1])),
            'edge_attr',
            'or features',
        ),
        (from_networkx(FORK).update({'weights': torch.ones(4)}), 'weight', 'differs'),
    ],
)
def test_what_may_or_may_not_be_weights_is_asked_about(data, name, reason):
    with pytest.raises(ValueError, match=rf'{reason}.*data\.edge_weight = data\.{name};'):
        loader.Walks(data)
    for weight, share in ((data[name], 0.9), (torch.ones(data.num_edges), 0.5)):
        chosen = data.clone().update({'edge_weight': weight})
        assert share_of_heavy_steps(chosen) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(
    'attributes',
    [
        {'weight': torch.tensor([5.0, 9, 1])},  # Of the nodes.
        {'edge_attr': torch.tensor([2, 1])},
        {'edge_attr': torch.tensor([[1], [0]])},
        {'edge_attr': torch.tensor([[9.0, 1], [1, 1]])},
    ],
)
def test_labels_and_features_are_no_weights(attributes):
    data = Data(edge_index=edge_index_of((0, 1), (0, 2)), num_nodes=3, **attributes)
    assert share_of_heavy_steps(data) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(('weight', 'message'), [(-1, r'weight\[1\] is -1'), ('x', 'a number')])
def test_bad_weights_are_named(weight, message):
    data = from_networkx(nx.Graph([(0, 1, {'weight': 9}), (0, 2, {'weight': weight})]))
    with pytest.raises(ValueError, match=message):
        loader.Walks(data)
