import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GCN, GIN, GraphConv, GraphSAGE, global_add_pool
from torch_geometric.utils import from_networkx, one_hot, scatter, to_torch_csr_tensor

import pyg_csc as csc
from pyg_csc.wl import approximate, coarsen, refine, splitting

DIRECTIONS = st.sampled_from(['in', 'out', 'both'])


@st.composite
def graphs(draw, continuous=True):
    n, m = draw(st.integers(1, 14)), draw(st.integers(0, 30))
    random = torch.Generator().manual_seed(draw(st.integers(0, 10**6)))
    data = Data(edge_index=torch.randint(n, (2, m), generator=random), num_nodes=n)
    if draw(st.booleans()):
        x = torch.randn(n, 3, generator=random, dtype=torch.float64)
        data.x = x if continuous else x[:, :1].sign()
    if continuous and draw(st.booleans()):
        data.edge_weight = torch.randn(m, generator=random, dtype=torch.float64)
    return data


def dense(data):
    """A row for each target."""
    weight = data.get('edge_weight', torch.ones(data.num_edges)).double()
    empty = torch.zeros(data.num_nodes, data.num_nodes, dtype=torch.float64)
    return empty.index_put(tuple(data.edge_index.flip(0)), weight, accumulate=True)


def naive_errors(data, color, direction):
    adj = dense(data)
    both = [adj] if torch.equal(adj, adj.T) else [adj, adj.T]
    sides = {'in': [adj], 'out': [adj.T], 'both': both}[direction]
    seen = torch.cat([each @ one_hot(color).double() for each in sides], dim=1)
    x = data.get('x', torch.zeros(len(color), 1)).double()
    of_x, of_edges = (each - scatter(each, color, reduce='mean')[color] for each in (x, seen))
    return torch.maximum(of_x.norm(dim=1), of_edges.abs().sum(dim=1))


def noisy(graph, noise):
    data = Data(edge_index=from_networkx(graph).edge_index, num_nodes=len(graph))
    data.x = 1 + noise * torch.randn(data.num_nodes, 4, dtype=torch.float64)
    data.edge_weight = 1 + noise * torch.randn(data.num_edges, dtype=torch.float64)
    return data


def communities(n=600, classes=3):
    y, source = torch.arange(n) % classes, torch.randint(n, (4 * n,))
    inside = torch.randint(n // classes, source.shape) * classes + source % classes
    target = torch.where(torch.rand(4 * n) < 0.8, inside, torch.randint(n, source.shape))
    edge_index = torch.stack([torch.cat([source, target]), torch.cat([target, source])])
    x = torch.randn(n, 80) + 0.25 * torch.randn(classes, 80)[y]
    is_train = torch.arange(n) < 45
    return Data(x=x, edge_index=edge_index, y=y, train_mask=is_train, test_mask=~is_train)


@given(graphs(), st.integers(1, 15), DIRECTIONS)
def test_the_errors_are_those_of_the_definition(data, count, direction):
    found = approximate(data, count, direction=direction)
    assert torch.allclose(found.node_error, naive_errors(data, found.color, direction), atol=1e-9)
    assert found.num_colors == len(found.color.unique()) <= count
    assert found.num_colors == count or found.is_stable


@given(graphs(), st.floats(0.01, 3), DIRECTIONS)
def test_a_tolerance_is_kept(data, tolerance, direction):
    found = approximate(data, tolerance=tolerance, direction=direction)
    assert naive_errors(data, found.color, direction).max() <= tolerance + 1e-9


@given(graphs(continuous=False), st.sampled_from([0, 1e-6]), DIRECTIONS)
def test_at_tolerance_0_and_near_it_it_is_refine(data, tolerance, direction):
    found = approximate(data, tolerance=tolerance, direction=direction)
    assert torch.equal(found.color, refine(data, direction=direction).color)
    assert (found.error, found.is_stable) == (0, True)


@given(graphs(), st.integers(1, 10))
def test_the_colourings_are_nested(data, count):
    coarse, fine = approximate(data, count), approximate(data, count + 3)
    for each in (coarse.color, *map(fine.color_at, range(fine.num_rounds))):
        assert torch.stack([each, fine.color]).unique(dim=1).size(1) == fine.num_colors


@pytest.mark.parametrize('graph', [nx.balanced_tree(3, 4), nx.grid_2d_graph(9, 9)])
def test_noise_hides_no_symmetry(graph):
    data = noisy(graph, 0.01)
    exact = refine(data.edge_index)
    assert refine(data).num_colors == len(graph)
    assert torch.equal(approximate(data, tolerance=0.3).color, exact.color)
    assert torch.equal(approximate(data, exact.num_colors).color, exact.color)


@pytest.mark.parametrize(
    ('options', 'count'), [({'tolerance': 0.5}, 1500), ({'num_colors': 900}, 900)]
)
def test_a_long_path_takes_few_passes(monkeypatch, options, count):
    calls, each = [], splitting.Splitting._each
    monkeypatch.setattr(splitting, '_STEPS', 0)
    monkeypatch.setattr(splitting.Splitting, '_each', lambda *a: calls.append(each(*a)))
    data = Data(edge_index=from_networkx(nx.path_graph(3000)).edge_index, num_nodes=3000)
    found = approximate(data, **options)
    assert torch.equal(found.color, refine(data, num_rounds=count - 1).color)
    assert len(calls) < 220


def test_threads_matrices_and_devices_change_nothing(device):
    data = communities(15_000).coalesce()
    expected = approximate(data, 50).color, coarsen(data).lift_index
    torch.set_num_threads(2)
    data.adj_t = to_torch_csr_tensor(data.pop('edge_index').flip(0), size=data.num_nodes)
    data.edge_weight, data = None, data.to(device)
    assert torch.equal(approximate(data, 50).color.cpu(), expected[0])
    assert coarsen(data).x.device.type == device.type


@pytest.mark.parametrize('noise', [1e-4, 1e-2, 0.3])
@pytest.mark.parametrize('graph', [nx.balanced_tree(2, 5), nx.gnm_random_graph(60, 120, seed=0)])
def test_the_error_bounds_the_change_in_a_lipschitz_gnn(graph, noise):
    data = noisy(graph, noise)
    small = coarsen(data, coloring=approximate(data, 6, direction='in'))
    error, degree = float(small.error.max()), dense(data).abs().sum(dim=1).max()
    whole, h, bound = data.x, small.x, error
    with torch.no_grad():
        for conv in (GraphConv(4, 4).double() for _ in range(3)):
            own, seen = (torch.linalg.norm(w.weight, 2) for w in (conv.lin_root, conv.lin_rel))
            bound = (own + seen * degree) * bound + seen * error * h.norm(dim=1).max()
            whole = conv(whole, data.edge_index, data.edge_weight).tanh()
            h = conv(h, small.edge_index, small.edge_weight).tanh()
            assert 0 < (whole - h[small.lift_index]).norm(dim=1).max() <= bound
    assert not (nx.is_tree(graph) and noise < 1e-3) or bound < 0.2  # There it says something.


@given(graphs(), st.integers(1, 15))
def test_each_node_is_within_the_error_of_the_small_graph(data, count):
    small = coarsen(data, num_colors=count)
    lift = small.lift_index
    of_edges = (dense(data) @ one_hot(lift).double() - dense(small)[lift]).abs().sum(dim=1)
    of_x = (data.x - small.x[lift]).norm(dim=1) if 'x' in data else of_edges
    assert (torch.maximum(of_x, of_edges) <= small.error[lift] * (1 + 1e-6) + 1e-6).all()
    assert small.validate()
    assert small.num_nodes <= count
    assert torch.equal(small.count, lift.bincount())


@given(graphs(continuous=False))
def test_with_room_for_all_colours_it_is_the_exact_quotient(data):
    small, exact = coarsen(data, 1.0), csc.wl.quotient(data, twins=False)
    assert torch.equal(small.lift_index, exact.lift_index)
    assert torch.equal(dense(small), dense(exact))
    assert small.num_edges == exact.num_edges
    assert not small.error.any()


@pytest.mark.parametrize('guess', [True, False])
@pytest.mark.parametrize('kind', ['classes', 'column', 'numbers', 'several'])
def test_only_training_labels_are_read(kind, guess):
    data = communities()
    y = data.y
    data.y = {'classes': y, 'column': y[:, None], 'numbers': y / 2, 'several': one_hot(y)}[kind]
    other = data.clone()
    other.y[data.test_mask] = 7 + data.y[data.test_mask].roll(1, 0)
    first, second = (coarsen(each, guess=guess) for each in (data, other))
    assert 'test_mask' not in first
    assert (first.y.dtype, first.y.shape) == (data.y.dtype, (30, *data.y.shape[1:]))
    assert all(torch.equal(*(torch.as_tensor(d[k]) for d in (first, second))) for k, _ in first)
    del data.train_mask
    assert 'y' not in coarsen(data)


@pytest.mark.parametrize('compress', [coarsen, lambda data: csc.transforms.Coarsen()(data)])
def test_nothing_passes_that_was_not_asked_for(compress):
    data = communities()
    y, source = data.y, data.edge_index[0]
    data.update(
        {'label': y, 'y_onehot': one_hot(y).float(), 'tags': y.tolist(), 'of_edges': y[source]}
    )
    data.update({'y_test': y[data.test_mask], 'answers': {'all': y}})
    made = {'edge_index', 'edge_weight', 'num_nodes', 'lift_index', 'count', 'error'}
    assert set(compress(data).keys()) == made | {'x', 'y', 'train_mask'}


@pytest.mark.parametrize('guess', [True, False])
@pytest.mark.parametrize(
    ('form', 'labels'),
    [
        (lambda y: y.float(), None),
        (lambda y: y.double()[:, None] + 1, None),
        (lambda y: one_hot(y, 3).float(), None),
        (lambda y: one_hot(y, 3), None),
        (lambda y: 10.0 * y, 'classes'),
    ],
)
def test_classes_in_any_form_stay_classes(form, labels, guess):
    data = communities()
    data.y = torch.where(torch.rand(len(data.y)) < 0.3, 2 - data.y, data.y)
    expected = coarsen(data, guess=guess)
    small = coarsen(data.update({'y': form(data.y)}), guess=guess, labels=labels)
    assert torch.equal(small.train_mask, expected.train_mask)
    assert torch.equal(small.y[small.train_mask], form(expected.y)[small.train_mask])


def test_whole_floats_that_may_be_amounts_are_refused_until_it_is_said():
    data = Data(x=torch.zeros(4, 1), y=torch.tensor([10, 10, 40, torch.nan]), train_mask=[1] * 4)
    with pytest.raises(ValueError, match="labels='classes' or labels='numbers'"):
        coarsen(data)
    assert coarsen(data, labels='numbers').y.tolist() == [20]
    assert csc.transforms.Coarsen(labels='classes', guess=False)(data).y.tolist() == [10]


def test_each_of_several_labels_has_its_own_vote():
    y = torch.tensor([[1, 1, torch.nan], [1, 0, torch.nan], [0, 0, torch.nan], [0, 1, 1]])
    data = Data(x=torch.tensor([[0.0], [0], [0], [1]]), y=y, train_mask=torch.ones(4))
    assert coarsen(data, num_colors=2).y.nan_to_num(-1).tolist() == [[1, 0, -1], [0, 1, 1]]


def test_a_graph_of_one_node_keeps_its_target():
    assert coarsen(Data(x=torch.ones(1, 1), y=torch.tensor([7]))).y.tolist() == [7]


def test_a_colour_has_the_label_of_its_training_nodes():
    x = torch.tensor([0, 0, 0, 0, 5, 5, 9.0])[:, None]
    data, train = Data(x=x, y=torch.tensor([4, 8, 8, 4, -1, 4, 8])), [0, 1, 2, 4, 5]
    small = coarsen(data, num_colors=3, train_mask=train, guess=False)
    assert (small.y[:2].tolist(), small.train_mask.tolist()) == ([8, 4], [True, True, False])
    data.y = torch.tensor([1, 2, torch.nan, 9, 3, 5, 9])
    assert coarsen(data, num_colors=3, train_mask=train).y[:2].tolist() == [1.5, 4]


@pytest.mark.parametrize('kind', [GCN, GraphSAGE, GIN, csc.models.StableNet])
def test_a_model_learns_the_whole_from_the_small_graph(kind):
    data = communities()
    small, model = csc.transforms.Coarsen(0.1)(data), kind(80, 16, 2, 3)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)
    for _ in range(60):
        optimizer.zero_grad()
        out = model(small.x, small.edge_index)[small.train_mask]
        torch.nn.functional.cross_entropy(out, small.y[small.train_mask]).backward()
        optimizer.step()
    is_right = model.eval()(data.x, data.edge_index).argmax(dim=1) == data.y
    assert is_right[data.test_mask].float().mean() > 0.85


def test_attributes_follow_and_the_input_stays():
    data = KarateClub()[0]
    data.update({'pos': torch.randn(34, 2), 'names': list(range(34)), 'title': 'club'})
    data.edge_attr, before, state = data.edge_index.T.clone(), data.x.clone(), torch.get_rng_state()
    small = coarsen(data, 0.3, attrs=['names', 'title'])
    assert torch.allclose(small.pos, scatter(data.pos, small.lift_index, reduce='mean'))
    assert small.lift_index[small.names].tolist() == list(range(10))
    assert torch.equal(small.lift_index[small.edge_attr.T], small.edge_index)
    assert small.title == 'club'
    assert torch.equal(data.x, before)
    assert torch.equal(torch.get_rng_state(), state)


def test_labels_in_x_are_never_mixed():
    data = KarateClub()[0]
    data.x = torch.arange(34) % 5
    for found in (approximate(data, 7).color, (small := coarsen(data)).lift_index):
        assert torch.stack([found, data.x]).unique(dim=1).size(1) == len(found.unique())
    assert torch.equal(small.x[small.lift_index], data.x)


def test_graphs_batch_and_pool():
    parts = [noisy(nx.star_graph(n), 0.1).update({'y': torch.tensor([n])}) for n in (9, 19)]
    whole = Batch.from_data_list(parts)
    small = coarsen(whole, 0.3)
    assert (small.y.tolist(), small.ptr.tolist()) == ([9, 19], [0, 3, 9])
    assert torch.allclose(
        csc.nn.quotient_pool(small.x, small), global_add_pool(whole.x, whole.batch)
    )


@pytest.mark.parametrize(
    ('change', 'call', 'message'),
    [
        ({}, approximate, 'give num_colors or tolerance'),
        ({}, lambda d: approximate(d, tolerance=-1), 'tolerance'),
        ({}, lambda d: approximate(HeteroData(), 3), 'to_homogeneous'),
        ({}, lambda d: coarsen(d, 10), 'or use num_colors'),
        ({}, lambda d: coarsen(d, num_colors=3), 'no colour mixes the 4'),
        ({}, lambda d: coarsen(d, train_mask=[99]), 'out of range'),
        ({}, lambda d: coarsen(Data()), 'no nodes'),
        ({}, lambda d: coarsen(d, attrs='pe'), "attrs names 'pe'"),
        ({}, lambda d: coarsen(d, attrs='y'), "attrs names 'y'"),
        ({'test_idx': torch.arange(3)}, lambda d: coarsen(d, attrs='test_idx'), 'holds ids'),
        ({}, lambda d: coarsen(d, labels='class'), 'labels must be one of'),
        ({'x': torch.eye(34).long()}, lambda d: approximate(d, 5), r'x\.float'),
        ({'x': torch.eye(34).log()}, coarsen, 'row 0 of x holds NaN or infinity'),
        ({'edge_weight': torch.ones(3)}, coarsen, 'each of 156 edges'),
        ({'edge_weight': torch.full((156,), np.nan)}, coarsen, 'edge_weight holds NaN'),
        ({'train_mask': torch.ones(34, 10).bool()}, coarsen, 'choose one split'),
        ({'train_mask': torch.zeros(34).bool()}, coarsen, 'no node with a label'),
    ],
)
def test_mistakes(change, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(KarateClub()[0].update(change))


@pytest.mark.parametrize('key', ['weight', 'node_type'])
def test_at_tolerance_0_it_sees_the_weights_and_types_that_refine_sees(key):
    data = from_networkx(nx.path_graph(3))
    data[key] = torch.tensor({'weight': [1, 1, 5, 5], 'node_type': [0, 0, 1]}[key])
    assert approximate(data, tolerance=0).num_colors == refine(data).num_colors == 3
