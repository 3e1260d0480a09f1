from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import RandomLinkSplit, ToSparseTensor, ToUndirected

import pyg_csc as csc
from pyg_csc.loader import MetaPathWalks, Neighbors, Walks
from pyg_csc.sampler import UnigramNegatives

APA, APVPA = [('a', 'writes', 'p'), ('p', 'writes', 'a')], list('apvpa')


def library():
    """Authors 0 and 1 write paper 0, and 1 paper 1 too; author 2 reviews. Both are at one venue."""
    data = HeteroData()
    data['a'].num_nodes = 4
    data['a', 'writes', 'p'].edge_index = torch.tensor([[0, 1, 1], [0, 0, 1]])
    data['a', 'writes', 'p'].edge_weight = torch.tensor([1.0, 3, 1])
    data['a', 'reviews', 'p'].edge_index = torch.tensor([[2], [0]])
    data['p', 'at', 'v'].edge_index = torch.tensor([[0, 1], [0, 0]])
    return data


def shop():
    """60 users and 45 items in three groups. A user has half of the items of their own."""
    is_edge = (torch.arange(60)[:, None] % 3 == torch.arange(45) % 3) & (torch.rand(60, 45) < 0.5)
    data = HeteroData({('user', 'has', 'item'): {'edge_index': is_edge.nonzero().T}})
    data['user'].num_nodes, data['item'].num_nodes = 60, 45
    return data


def walks_of(samples):
    nodes, offsets = samples._walks(np.arange(samples._num_units), 0, 0)
    return [[samples.keys[i] for i in walk] for walk in np.split(nodes.numpy(), offsets[1:-1])]


def test_walks_follow_the_metapath_by_weight():
    samples = MetaPathWalks(library(), APA, 3, walks_per_node=4000)
    assert samples.keys == ['a:0', 'a:1', 'a:2', 'a:3', 'p:0', 'p:1']
    found = Counter(' '.join(key[2:] for key in walk) for walk in walks_of(samples))
    chances = {'0 0 0': 1 / 4, '0 0 1': 3 / 4, '1 0 0': 3 / 16, '1 0 1': 9 / 16, '1 1 1': 1 / 4}
    assert found == pytest.approx({walk: 4000 * p for walk, p in chances.items()}, rel=0.1)


def test_several_metapaths_with_weights():
    samples = MetaPathWalks(library(), [APA, APVPA, list('pvp')], 6, metapath_weights=[1, 2, 0.5])
    found = Counter(''.join(key[0] for key in walk) for walk in walks_of(samples))
    assert found == {'apapap': 2 * 10, 'apvpap': 3 * 20, 'pvpvpv': 2 * 5}


@pytest.mark.parametrize(
    ('metapath', 'message'),
    [
        (['a', 'q', 'a'], "node type 'q'"),
        (APA[:1], 'lead back to the start'),
        ([APA[0], APA[0]], "goes to 'p' and then on from 'a'"),
        (list('ava'), 'no such edge'),
        ([APA[0], ('p', 'cites', 'a')], r"'cites': the types are \['writes'"),
        ('apa', 'must be a list'),
        ([], 'must be a list'),
    ],
)
def test_bad_metapaths(metapath, message):
    with pytest.raises(ValueError, match=message):
        csc.presets.metapath2vec(library(), metapath=metapath)


def test_every_form_of_a_bipartite_graph_gives_the_same_edges():
    ends, weight = torch.tensor([[0, 1, 1], [0, 0, 1]]), torch.tensor([1.0, 2, 3])
    kind, edges = ('source', 'to', 'target'), {'edge_index': ends, 'edge_weight': weight}
    hetero = HeteroData({kind: edges, 'source': {'num_nodes': 2}, 'target': {'num_nodes': 2}})
    table = pd.DataFrame({'source': ends[0], 'target': ends[1], 'weight': weight})
    forms = [hetero, ToUndirected()(hetero), ToSparseTensor(layout=torch.sparse_coo)(hetero)]
    forms += [Data(x_s=torch.ones(2, 1), x_t=torch.ones(2, 3), **edges)]
    forms += [csc.io.as_graph(x, bipartite=True) for x in (table, np.array([[1, 0], [2, 3]]))]
    expected = {
        ('source:0', 'target:0'): 1,
        ('source:1', 'target:0'): 2,
        ('source:1', 'target:1'): 3,
    }
    for form in forms:
        samples = Neighbors(form, -1)
        batch = next(iter(samples.loader()))
        pairs = [tuple(samples.keys[i] for i in edge) for edge in batch.n_id[batch.edge_index].T]
        found = dict(zip(pairs, batch.edge_weight.tolist(), strict=True))
        assert found == expected | {pair[::-1]: w for pair, w in expected.items()}


def test_a_batch_has_the_types_and_shared_attributes():
    data = shop()
    data['user'].x, data['item'].x, data['user'].y = (
        torch.rand(60, 2),
        torch.rand(45, 2),
        torch.ones(60),
    )
    batch = next(iter(Walks(data).loader()))
    assert torch.equal(batch.x, torch.cat([data['user'].x, data['item'].x])[batch.n_id])
    assert torch.equal(batch.node_type, (batch.n_id >= 60).long())


@pytest.mark.parametrize('is_compiled', [False, True])
def test_a_negative_is_of_its_targets_type(is_compiled):
    negatives = UnigramNegatives([1, 0, 3, 4, 0, 0], 20_000, 1, node_type=[5, 2, 5, 7, 2, 7])
    target = torch.tensor([2, 4, 5])
    drawn = negatives.draw_compiled(target.numpy(), 0) if is_compiled else negatives(target).numpy()
    shares = np.array([np.bincount(row, minlength=6) for row in drawn]) / 20_000
    expected = [[0.25, 0, 0.75, 0, 0, 0], [0, 0.5, 0, 0, 0.5, 0], [0, 0, 0, 1, 0, 0]]
    assert shares == pytest.approx(np.array(expected), rel=0.04)
    assert negatives.log_rate(torch.tensor(2)).exp() == pytest.approx(15_000, rel=1e-4)


MODELS = {
    'metapath2vec': lambda d: csc.presets.metapath2vec(d, 16, metapath=['user', 'item', 'user']),
    'any edge': lambda d: csc.presets.metapath2vec(d, 16),
    'node2vec': lambda d: csc.presets.node2vec(d, 16, walks_per_node=2),
    'PMI': lambda d: csc.models.PMI(d, 3),
    'PMI of walks': lambda d: csc.models.PMI(d, 3, walk_window=5),
}


@pytest.mark.parametrize('name', MODELS)
def test_the_groups_of_a_shop_are_found(name, tmp_path):
    types = {'edge_types': ('user', 'has', 'item'), 'rev_edge_types': ('item', 'rev_has', 'user')}
    train, _, test = RandomLinkSplit(0, 0.2, **types)(ToUndirected()(shop()))
    emb = csc.fit(MODELS[name](train), seed=0)
    assert emb.backend == ('torch' if 'PMI' in name else 'numba')
    emb.save(tmp_path / 'vectors.bin')
    users = csc.io.read_vectors(tmp_path / 'vectors.bin').of_type('user')
    assert users.keys == list(map(str, range(60)))
    assert csc.metrics.purity(users, torch.arange(60) % 3, distance='cosine') > 0.95
    near = [key for key, _ in emb.most_similar('user:1', 5, node_type='item')]
    assert set(near) <= {f'item:{i}' for i in range(1, 45, 3)}
    assert csc.metrics.link_prediction(emb, test).hits(12) > 0.95


def test_an_extension_keeps_the_types():
    model, more = csc.presets.node2vec(library(), 4), library()
    more['v', 'in', 'town'].edge_index = torch.tensor([[0, 1], [0, 1]])
    grown = model.extend(more)
    drawn = grown.negatives(torch.arange(len(grown.keys)))
    assert all(
        grown.keys[i][0] == key[0] for key, row in zip(grown.keys, drawn, strict=True) for i in row
    )


def test_mistakes():
    with pytest.raises(ValueError, match='have no types'):
        csc.presets.metapath2vec(Data(edge_index=torch.tensor([[0], [1]])))
    with pytest.raises(ValueError, match=r"the types are \['a', 'p'\]"):
        csc.presets.metapath2vec(library(), metapath=APA).embeddings().of_type('v')
    with pytest.raises(ValueError, match='one for each of 1 metapaths'):
        MetaPathWalks(library(), APA, metapath_weights=[1, 2])
    data = library()
    data['a'].num_nodes = 2
    with pytest.raises(ValueError, match='id 2, out of range'):
        Walks(data)
    data = library()
    data['a:b'].num_nodes = 1
    with pytest.raises(ValueError, match='would be confused'):
        Walks(data)
