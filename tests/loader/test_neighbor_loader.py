"""NeighborLoader against a breadth-first search, exact chances, and PyG's own where that runs."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
import scipy.sparse
import torch
import torch_geometric
from hypothesis import assume, given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkNeighborLoader
from torch_geometric.nn import GraphSAGE, to_hetero
from torch_geometric.transforms import RandomLinkSplit, ToSparseTensor

import pyg_csc as csc
from pyg_csc.loader import NeighborLoader
from tests.helpers import communities, edge_index_of, multigraphs, path


def first(data, num_neighbors, **options):
    return next(iter(NeighborLoader(data, num_neighbors, **{'batch_size': 10**6} | options)))


def featured():
    data = communities()
    return data.update({'x': torch.randn(200, 3), 'edge_attr': torch.randn(data.num_edges, 2)})


def typed():
    data = HeteroData(
        paper={'x': torch.randn(30, 3), 'y': torch.arange(30)},
        author={'x': torch.randn(20, 3)},
        venue={'x': torch.randn(2, 3)},
    )
    writes = torch.stack([torch.randint(20, (80,)), torch.randint(30, (80,))])
    data['author', 'writes', 'paper'].update({'edge_index': writes, 'w': torch.rand(80)})
    data['paper', 'rev_writes', 'author'].edge_index = writes.flip(0)
    data['paper', 'cites', 'paper'].edge_index = torch.randint(30, (2, 60))
    data['paper', 'in', 'venue'].edge_index = torch.randint(2, (2, 5))
    return data


@given(
    multigraphs(), st.lists(st.integers(-1, 3), max_size=3), st.booleans(), st.booleans(), st.data()
)
def test_each_hop_draws_the_right_edges(data, amounts, replace, disjoint, draw):
    seeds = draw.draw(st.lists(st.integers(0, data.num_nodes - 1), min_size=1, max_size=4))
    assume(not len(seeds) == data.num_nodes > 2 > max(seeds))  # That is a mask.
    batch = first(data, amounts, input_nodes=seeds, replace=replace, disjoint=disjoint)
    assert batch.n_id[: batch.batch_size].tolist() == seeds
    assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
    example = batch.batch if disjoint else torch.zeros_like(batch.n_id)
    assert torch.equal(*example[batch.edge_index])
    keys = list(zip(example.tolist(), batch.n_id.tolist(), strict=True))
    assert len(set(keys)) == len(keys) - len(seeds) + len(set(keys[: len(seeds)]))

    degree = data.edge_index[1].bincount(minlength=data.num_nodes)[batch.n_id].tolist()
    ends = np.cumsum([0, *batch.num_sampled_nodes])
    hops = torch.cat([batch.edge_index, batch.e_id[None]]).split(batch.num_sampled_edges or 1, 1)
    assert ends[-1] == batch.num_nodes
    for hop, (amount, (source, target, e_id)) in enumerate(zip(amounts, hops, strict=False)):
        wanted = {
            v: degree[v]
            if amount < 0
            else amount * (degree[v] > 0)
            if replace
            else min(amount, degree[v])
            for v in range(ends[hop], ends[hop + 1])
        }
        assert Counter(target.tolist()) == Counter(wanted)
        assert {v for v in source.tolist() if v >= ends[hop + 1]} == set(
            range(*ends[hop + 1 : hop + 3])
        )
        assert replace or torch.stack([target, e_id]).unique(dim=1).size(1) == len(e_id)


@given(multigraphs(), st.booleans())
def test_induced_and_bidirectional_subgraphs(data, disjoint):
    def pairs(subgraph_type):
        torch.manual_seed(0)
        seeds = sorted({0, data.num_nodes - 1})
        batch = first(
            data, [2, 1], input_nodes=seeds, subgraph_type=subgraph_type, disjoint=disjoint
        )
        return batch, Counter(map(tuple, batch.edge_index.T.tolist()))

    batch, drawn = pairs('directional')
    assert set(pairs('bidirectional')[1]) == set(drawn) | {(v, u) for u, v in drawn}
    edges, ids = Counter(map(tuple, data.edge_index.T.tolist())), batch.n_id.tolist()
    assert pairs('induced')[1] == Counter(
        {
            (u, v): edges[ids[u], ids[v]]
            for u, v in itertools.product(range(len(ids)), repeat=2)
            if not disjoint or batch.batch[u] == batch.batch[v]
        }
    )


def chance_in_turn(weight, order):
    left = [sum(w for i, w in enumerate(weight) if i not in order[:k]) for k in range(len(order))]
    return np.prod([weight[i] / rest for i, rest in zip(order, left, strict=True)])


@pytest.mark.parametrize('replace', [False, True])
@pytest.mark.parametrize('weight', [None, [1, 2, 0, 3, 4], [1e30, 1, 2, 3, 0], [30, 1, 2, 1, 1]])
def test_subsets_have_their_exact_chances(weight, replace):
    data = Data(edge_index=edge_index_of(*[(i + 1, 0) for i in range(5)]), num_nodes=6, w=weight)
    options = {'replace': replace, 'disjoint': True, 'weight_attr': weight and 'w'}
    batch = first(data, [3], input_nodes=[0] * 20_000, **options)
    found = Counter(map(tuple, batch.e_id.view(-1, 3).sort().values.tolist()))
    weight, exact = weight or [1] * 5, Counter()
    for order in itertools.product(range(5), repeat=3):
        if replace:
            exact[tuple(sorted(order))] += np.prod([weight[i] / sum(weight) for i in order])
        elif len(set(order)) == 3:
            exact[tuple(sorted(order))] += chance_in_turn(weight, order)
    assert all(exact[subset] > 0 for subset in found)
    assert max(abs(found[subset] / 20_000 - exact[subset]) for subset in exact) < 0.012


def test_an_edge_of_weight_zero_is_taken_only_by_minus_one():
    data = Data(edge_index=edge_index_of((1, 0), (2, 0)), w=torch.tensor([0, 1.0]), num_nodes=3)
    for amount, e_id in ((5, [1]), (-1, [0, 1])):
        assert first(data, [amount], weight_attr='w').e_id.tolist() == e_id


@pytest.mark.parametrize('kind', [GraphSAGE, csc.models.StableNet])
def test_whole_neighbourhoods_give_the_full_graphs_output(kind, device):
    data, model = featured().to(device), kind(3, 8, 2).to(device).eval()
    expected = model(data.x, data.edge_index)
    for batch in NeighborLoader(data, [-1, -1], data.y == 1, batch_size=16, shuffle=True):
        size = batch.batch_size
        assert torch.equal(batch.input_id, batch.n_id[:size])
        assert (batch.y[:size] == 1).all()
        assert torch.equal(batch.edge_attr.cpu(), data.edge_attr.cpu()[batch.e_id])
        hops = {
            'num_sampled_nodes_per_hop': batch.num_sampled_nodes,
            'num_sampled_edges_per_hop': batch.num_sampled_edges,
        }
        for options in ({}, hops):
            out = model(batch.x, batch.edge_index, **options)[:size]
            assert_close(out, expected[batch.n_id[:size]], atol=1e-4, rtol=0)
    by_layer = model.inference(NeighborLoader(data, [-1], batch_size=64), device)
    assert_close(by_layer, expected.cpu(), atol=1e-4, rtol=0)


@pytest.mark.parametrize('options', [{}, {'disjoint': True}, {'subgraph_type': 'induced'}])
def test_types(options):
    data = typed()
    model = to_hetero(GraphSAGE(3, 4, 2), data.metadata())
    batch = first(data, [-1, -1], input_nodes=('paper', torch.tensor([7, 3])), **options)
    assert batch['paper'].y[: batch['paper'].batch_size].tolist() == [7, 3]
    assert batch['venue'].num_nodes == 0
    assert torch.equal(batch['writes'].w, data['writes'].w[batch['writes'].e_id])
    assert_close(
        model(batch.x_dict, batch.edge_index_dict)['paper'][:2],
        model(data.x_dict, data.edge_index_dict)['paper'][[7, 3]],
    )


def test_amounts_and_weights_by_type():
    data = typed()
    data['writes'].w[::2] = 0
    amounts = {kind: [3 * (kind[1] == 'writes')] for kind in data.edge_types}
    batch = first(data, amounts, input_nodes='paper', weight_attr='w')
    assert batch.num_edges == batch['writes'].num_edges > 0
    assert batch['writes'].w.all()


@pytest.mark.filterwarnings('ignore:Using .NeighborSampler')
@pytest.mark.parametrize('subgraph_type', ['directional', 'bidirectional', 'induced'])
@pytest.mark.parametrize('form', ['plain', 'adj_t', 'typed'])
def test_batches_equal_pygs(form, subgraph_type):
    pytest.importorskip('torch_sparse')
    data, seeds = (typed(), ('paper', [4, 9])) if form == 'typed' else (featured(), [4, 90])
    data = ToSparseTensor()(data) if form == 'adj_t' else data
    options = {'input_nodes': seeds, 'batch_size': 2, 'subgraph_type': subgraph_type}
    (theirs,) = torch_geometric.loader.NeighborLoader(data, [-1, -1], **options)
    ours = first(data, [-1, -1], **options)
    assert set(theirs.keys()) <= set(ours.keys())
    for a, b in zip(ours.stores, theirs.stores, strict=True):
        for key in {'n_id', 'input_id'} & set(b):
            assert sorted(a[key].tolist()) == sorted(b[key].tolist())
        if 'e_id' in b and subgraph_type != 'bidirectional':
            assert sorted(a.e_id.tolist()) == sorted(b.e_id.tolist())
    assert ours.num_edges == theirs.num_edges


@pytest.mark.parametrize(
    'options', [{}, {'num_workers': 2}, {'num_workers': 1, 'multiprocessing_context': 'spawn'}]
)
def test_torchs_seed_fixes_the_draws_and_each_epoch_has_new_ones(options):
    loader, epochs = NeighborLoader(featured(), [2], batch_size=50, **options), []
    for seed in (0, None, 0)[: 1 if 'multiprocessing_context' in options else 3]:
        if seed is not None:
            torch.manual_seed(seed)
        epochs.append(torch.cat([batch.e_id for batch in loader]).tolist())
    assert len(epochs[0]) == 400
    assert len(epochs) == 1 or epochs[0] == epochs[2] != epochs[1]


def test_lists_and_sparse_tensors_follow(write):
    data = csc.io.read_edge_list(write('ann bob\nbob cy\ncy dee\n'))
    data.x, data.word = torch.eye(4).to_sparse_csr(), np.array(list('abcd'))
    data.bag = scipy.sparse.eye_array(4)
    data.edge_name = [f'{u}{v}' for u, v in data.edge_index.T.tolist()]
    batch = first(data, [-1], input_nodes=[3], transform=lambda b: b.update({'n': b.node_names}))
    assert batch.n == batch.node_names == ['dee', 'cy']
    assert (batch.word.tolist(), batch.edge_name) == (['d', 'c'], ['23'])
    assert torch.equal(batch.x.to_dense(), torch.eye(4)[[3, 2]])
    assert batch.bag.toarray().argmax(1).tolist() == [3, 2]
    assert len(data.node_names) == 4


@pytest.mark.parametrize('layout', [None, torch.sparse_coo, torch.sparse_csr])
def test_an_adjacency_matrix_gives_one(layout):
    data = featured()
    data.edge_weight, conv = torch.rand(data.num_edges), csc.nn.CSCConv(3, 4, edge_dim=2)
    batch = first(ToSparseTensor(layout=layout)(data), [-1], input_nodes=[150, 7])
    assert_close(
        conv(batch.x, batch.adj_t, edge_attr=batch.edge_attr)[:2],
        conv(data.x, data.edge_index, data.edge_weight, edge_attr=data.edge_attr)[[150, 7]],
    )


def test_other_forms_of_input():
    data = path(4)
    assert first(data, (1,), input_nodes=np.arange(4) == 3).n_id.tolist() == [3, 2]
    assert list(NeighborLoader(data, [1], [])) == []
    assert first(Data(x=torch.ones(3, 1)), [2]).n_id.tolist() == [0, 1, 2]
    data.edge_index = data.edge_index.int()
    loader = pickle.loads(pickle.dumps(NeighborLoader(data, [1], [0])))
    loader.node_sampler.num_neighbors = [-1, -1]
    assert next(iter(loader)).n_id.tolist() == [0, 1, 2]


def test_its_sampler_serves_pygs_loader_of_links():
    data = featured()
    sampler = NeighborLoader(data, [2]).node_sampler
    batch = next(iter(LinkNeighborLoader(data, [2], batch_size=9, neighbor_sampler=sampler)))
    assert torch.equal(batch.n_id[batch.edge_label_index], data.edge_index[:, :9])


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'time_attr': 't'}, 'time_attr'),
        ({'input_time': torch.zeros(4)}, 'input_time'),
        ({'temporal_strategy': 'last'}, 'temporal_strategy'),
        ({'fanout': 3}, 'fanout'),
        ({'data': (None, None)}, 'data must be a Data'),
        ({'data': Data(edge_index=edge_index_of((0, 4)), num_nodes=4)}, 'out of range for 4'),
        ({'num_neighbors': 5}, 'a number for each hop'),
        ({'num_neighbors': [-2]}, 'num_neighbors must be at least -1'),
        ({'input_nodes': [4]}, 'id 4 in input_nodes'),
        ({'input_nodes': [-1]}, 'id -1 in input_nodes'),
        ({'input_nodes': torch.ones(3, dtype=bool)}, 'a mask of 4 nodes'),
        ({'input_nodes': torch.ones(4, 10, dtype=bool)}, r'shape \[4, 10\]'),
        ({'input_nodes': [0.5]}, 'a vector of ids'),
        ({'input_nodes': torch.ones(3, dtype=torch.uint8)}, 'a mask of 4 nodes'),
        ({'subgraph_type': 'full'}, 'subgraph_type must be one of'),
        ({'weight_attr': 'w'}, "weight_attr='w'"),
        ({'data': path(2, w=torch.tensor([1, -1])), 'weight_attr': 'w'}, r'\[1\] is -1'),
        ({'data': typed()}, 'a node type or'),
        ({'data': typed(), 'input_nodes': 'papers'}, "got 'papers'"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        NeighborLoader(**{'data': path(4), 'num_neighbors': [2]} | options)


def test_only_some_edge_types_have_a_matrix():
    data = typed()
    data['cites'].adj_t = torch.eye(30).roll(1, 1).to_sparse_csr()
    del data['cites'].edge_index
    batch = first(data, [-1], input_nodes=('paper', [3]))
    assert batch['cites'].adj_t.to_dense().tolist() == [[0, 1], [0, 0]]
    assert batch['writes'].edge_index.size(1) == (data['writes'].edge_index[1] == 3).sum()
    with pytest.raises(ValueError, match='replace=True'):
        NeighborLoader(data, [2], 'paper', replace=True)


@pytest.mark.parametrize(
    'form',
    [
        *(lambda m, t=t: m.to(t) for t in (torch.uint8, torch.int32, torch.long, torch.float32)),
        lambda mask: mask.numpy().astype(np.uint8),
        lambda mask: mask.long().tolist(),
        lambda mask: mask.tolist(),
        lambda mask: mask.nonzero()[:, 0].to(torch.uint8),
    ],
)
def test_a_mask_in_any_dtype(form):
    nodes = form(torch.arange(30) % 10 == 7)
    assert first(path(30), [0], input_nodes=nodes).n_id.tolist() == [7, 17, 27]
    assert first(typed(), [0], input_nodes=('paper', nodes))['paper'].y.tolist() == [7, 17, 27]


def ring(**attributes):
    return Data(
        edge_index=edge_index_of(*[(i, (i + 1) % 6) for i in range(6)]), num_nodes=6, **attributes
    )


@pytest.mark.parametrize('form', [torch.tensor, list])
@pytest.mark.parametrize(
    ('key', 'weight_attr'), [('weight', 'weight'), ('weight', None), ('w', 'w'), ('edge_w', None)]
)
def test_as_many_edges_as_nodes(key, weight_attr, form):
    data = ring(**dict.fromkeys([key, 'y', 'node_w', 'walk_pe'], form(range(1, 7))))
    batch = first(data, [1], input_nodes=[3], weight_attr=weight_attr)
    assert list(batch[key]) == [3]
    assert list(batch.y) == list(batch.node_w) == list(batch.walk_pe) == [4, 3]


@pytest.mark.parametrize(
    'use',
    [
        lambda data: first(data, [1], input_nodes=[3]),
        lambda data: csc.wl.quotient(data),
        csc.transforms.ToPairGraph(),
        lambda data: csc.wl.coarsen(
            data, 0.5, attrs=set(data.keys()) - {'edge_index', 'num_nodes'}
        ),
    ],
)
def test_an_attribute_that_may_be_of_nodes_or_of_edges_is_refused(use):
    with pytest.raises(ValueError, match='name it node_cost or edge_cost'):
        use(ring(cost=torch.ones(6)))
    found = use(ring(node_cost=torch.ones(6), edge_cost=torch.ones(6), weight=torch.ones(6)))
    assert len(found.node_cost) == found.num_nodes
    assert len(found.edge_cost) == len(found.weight) == found.num_edges


def test_attributes_follow_a_matrix_with_as_many_entries_as_nodes():
    data = ring(edge_name=list('abcdef'))
    data.adj_t = torch.eye(6).roll(1, 1).to_sparse_csr()
    del data.edge_index
    batch = first(data, [-1], input_nodes=[4, 2, 0, 5, 3, 1])
    targets = batch.n_id[batch.adj_t.to_sparse_coo().indices()[0]]
    assert batch.e_id.tolist() == targets.tolist()
    assert batch.edge_name == ['abcdef'[i] for i in targets]


@pytest.mark.parametrize('is_typed', [False, True])
def test_no_id_of_the_whole_graph_enters_a_batch(is_typed):
    """The links to be scored are as many as the edges, so they look like an attribute of those."""
    data = RandomLinkSplit(is_undirected=True)(communities())[0]
    assert len(data.edge_label) == data.num_edges
    ids = {'train_idx': torch.arange(9), 'parent_index': torch.arange(200).roll(1)}
    data.update(ids | {'node_index': torch.arange(200), 'title': 'kept'})
    if is_typed:
        nodes = {key: data[key] for key in (*ids, 'node_index', 'y')}
        edges = {key: data[key] for key in ('edge_index', 'edge_label_index', 'edge_label')}
        data = HeteroData({'a': nodes, ('a', 'to', 'a'): edges}, title='kept')
    batches = [first(data, [2], input_nodes=('a', [150]) if is_typed else [150])]
    if not is_typed:
        batches.append(next(iter(csc.loader.Neighbors(data).loader(8))))
    for batch in batches:
        assert not {'edge_label_index', 'edge_label', *ids} & set(batch.keys())
        assert torch.equal(batch.node_stores[0].node_index, batch.node_stores[0].n_id)
        assert batch.title == 'kept'


def test_the_loader_keeps_the_users_graph_and_follows_its_changes():
    data = path(4, x=torch.eye(4).to_sparse())
    loader = NeighborLoader(data, [1], [3])
    assert loader.data is data
    assert next(iter(loader)).x.to_dense().argmax(dim=1).tolist() == [3, 2]
    data.x = 10 * torch.arange(4)
    assert next(iter(loader)).x.tolist() == [30, 20]


def test_more_draws_than_memory_holds_are_refused(monkeypatch):
    monkeypatch.setattr('pyg_csc._utils.resources.available_memory', lambda: 10**9)
    with pytest.raises(ValueError, match=r'num_neighbors of 1,000,000,000.*draw fewer'):
        NeighborLoader(path(4), [10**9], replace=True)
    with pytest.raises(ValueError, match=r'a hop of 20,000,000 edges.*smaller batch_size'):
        first(path(200), [10**5], replace=True)
    assert first(path(200), [10**5], replace=True, batch_size=1).num_edges == 10**5
    assert first(path(4), [10**9]).num_edges == 6
