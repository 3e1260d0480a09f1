import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data, HeteroData

import pyg_csc as csc
from pyg_csc.wl.compiled import refine_compiled
from pyg_csc.wl.graph import to_graph
from pyg_csc.wl.portable import refine_portable
from pyg_csc.wl.small import as_small
from tests.helpers import (
    both_ways,
    edge_index_of,
    multigraphs,
    naive_rounds,
    numbered,
    path,
    relabelled,
    to_data,
)

directions = st.sampled_from(['both', 'in', 'out'])


@pytest.fixture(autouse=True, params=[1, 16], ids=['pushing', 'pulling'])
def _both_kinds_of_round(request, monkeypatch):
    """By default, graphs as small as these would hardly ever push."""
    monkeypatch.setattr('pyg_csc._numba.refine._PULL', request.param)
    monkeypatch.setattr('pyg_csc._numba.refine._SMALL', 0)


backends = pytest.mark.parametrize('backend', ['numba', 'torch'])
NO_EDGES = edge_index_of()


@backends
@settings(max_examples=300)
@given(multigraphs(), directions)
def test_every_round_equals_the_naive_refinement(backend, data, direction):
    expected = naive_rounds(data, direction)
    c = csc.wl.refine(
        data.edge_index, data.x, data.edge_attr, data.num_nodes, None, direction, backend=backend
    )
    assert [c.color_at(i).tolist() for i in range(c.num_rounds + 1)] == expected
    assert (c.color.tolist(), c.num_colors, c.is_stable) == (
        expected[-1],
        max(expected[-1]) + 1,
        True,
    )


@backends
@given(multigraphs(), st.integers(0, 4))
def test_a_number_of_rounds(backend, data, rounds):
    expected = naive_rounds(data)
    c = csc.wl.refine(data, num_rounds=rounds, backend=backend)
    assert c.num_rounds == min(rounds, len(expected) - 1)
    assert c.color.tolist() == expected[c.num_rounds]
    assert c.is_stable == (rounds >= len(expected) - 1)


@given(multigraphs())
def test_relabelling_keeps_the_partition(data):
    copy, new = relabelled(data)
    assert numbered(csc.wl.refine(copy).color[new]) == csc.wl.refine(data).color.tolist()


@pytest.mark.parametrize('run', [refine_compiled, refine_portable])
@settings(max_examples=200)
@given(multigraphs(), directions, st.sampled_from([0, 1, 3]))
def test_forced_hash_collisions_change_nothing(run, data, direction, mask):
    lineage = run(to_graph(data, None, None, None), direction, data.num_nodes, hash_mask=mask)
    assert [numbered(lineage.at(i)) for i in range(len(lineage.counts))] == naive_rounds(
        data, direction
    )


@pytest.mark.parametrize(
    'graph',
    [
        nx.random_labeled_tree(400, seed=0),
        nx.grid_2d_graph(9, 14),
        nx.gnm_random_graph(600, 500, seed=1),
    ],
)
def test_larger_graphs_on_each_device(graph, device):
    expected = naive_rounds(to_data(graph))
    for backend in ('auto', 'numba', 'torch'):
        c = csc.wl.refine(to_data(graph).to(device), backend=backend)
        assert (c.color.tolist(), c.num_rounds) == (expected[-1], len(expected) - 1)
        assert c.color.device.type == device.type


def test_a_long_path_is_coloured_by_distance_from_its_ends():
    n = 700_001  # Round by round, this would take 10^11 steps.
    left = torch.arange(n - 1)
    torch.set_num_threads(2)
    c = csc.wl.refine(torch.stack([torch.cat([left, left + 1]), torch.cat([left + 1, left])]))
    assert torch.equal(c.color, torch.minimum(torch.arange(n), n - 1 - torch.arange(n)))
    assert c.num_rounds == n // 2


def as_matrix(edge_index, n, values=None):
    values = torch.ones(edge_index.size(1)) if values is None else values
    return torch.sparse_coo_tensor(edge_index.flip(0), values, (n, n), check_invariants=True)


def as_sparse_tensor(edge_index, n):
    return pytest.importorskip('torch_sparse').SparseTensor.from_edge_index(
        edge_index.flip(0), None, (n, n)
    )


FORMS = {
    'int64': lambda index, n: index,
    'int32': lambda index, n: index.int(),
    'strided': lambda index, n: index.T.contiguous().T,
    'EdgeIndex': lambda index, n: EdgeIndex(index, sparse_size=(n, n)),
    'COO': as_matrix,
    'CSR': lambda index, n: as_matrix(index, n).to_sparse_csr(),
    'CSC': lambda index, n: as_matrix(index, n).to_sparse_csc(),
    'BSR': lambda index, n: as_matrix(index, n).to_dense().to_sparse_bsr((2, 2)),
    'BSC': lambda index, n: as_matrix(index, n).to_dense().to_sparse_bsc((2, 2)),
    'SparseTensor': as_sparse_tensor,
}


@pytest.mark.parametrize('form', FORMS.values(), ids=FORMS)
def test_every_form_of_the_edges(form):
    c = csc.wl.refine(form(path(4).edge_index, 4), torch.tensor([0, 0, 0, 1]), num_rounds=1)
    assert c.num_colors == 4
    fan = form(edge_index_of((0, 1), (0, 2)), 4)
    assert csc.wl.refine(fan, num_nodes=4, direction='in').color.tolist() == [0, 1, 1, 0]
    assert csc.wl.refine(fan, num_nodes=4, direction='out').color.tolist() == [0, 1, 1, 1]


def test_a_matrix_gives_its_size_and_its_values_as_labels():
    matrix = as_matrix(both_ways((0, 1), (2, 3)), 5, torch.tensor([1.0, 2, 1, 2]))
    assert csc.wl.refine(matrix).color.tolist() == [0, 0, 1, 1, 2]


LONG_ROWS = torch.zeros(2, 3001).index_put_(
    (torch.tensor(1), torch.tensor(1500)), torch.tensor(1.0)
)


@pytest.mark.parametrize(
    'x',
    [
        torch.tensor([-1, -2]),
        torch.tensor([0, 2**61 - 1]),
        torch.tensor([2**62, 2**62 + 1]),
        torch.tensor([[0.6, 0.4], [1, 0]]),
        torch.tensor([1, 1 + 1e-12], dtype=torch.float64),
        torch.tensor([1, 2], dtype=torch.bfloat16),
        torch.tensor([torch.inf, -torch.inf]),
        torch.tensor([1 + 1j, 1 + 2j]),
        torch.tensor([True, False]),
        LONG_ROWS,
        LONG_ROWS.to_sparse(),
        np.array([2**63, 2**63 + 1], np.uint64),
        np.array(['Valjéan', 'Valjean']),
        [-1, -2],
        [10**30, 10**30 + 1],
        ['1', 1],
        [[1, 111], [11, 11]],
    ],
)
def test_labels_that_differ(x):
    assert csc.wl.refine(NO_EDGES, x).num_colors == 2
    assert csc.wl.refine(edge_index_of((0, 0), (1, 1)), edge_attr=x).num_colors == 2


@pytest.mark.parametrize(
    'x', [torch.tensor([0.0, -0.0]), torch.tensor([[3], [3]]), [0.0, -0.0], torch.empty(2, 0)]
)
def test_labels_that_are_equal(x):
    assert csc.wl.refine(NO_EDGES, x).color.tolist() == [0, 0]


def test_multisets_not_sets():
    assert csc.wl.refine(both_ways((0, 1), (0, 1), (2, 3))).color.tolist() == [0, 0, 1, 1]
    stars = Batch.from_data_list([to_data(nx.star_graph(2)), to_data(nx.star_graph(3))])
    color = csc.wl.refine(stars, num_rounds=1).color
    assert color[0] != color[3]


@backends
def test_degenerate_graphs(backend):
    def colors(*args, **kwargs):
        return csc.wl.refine(*args, **kwargs, backend=backend).color.tolist()

    assert colors(NO_EDGES) == colors(Data()) == []
    assert colors(NO_EDGES, num_nodes=1) == [0]
    assert colors(NO_EDGES, num_nodes=3) == [0, 0, 0]
    assert colors(both_ways((0, 1)), num_nodes=4) == [0, 0, 1, 1]
    assert colors(edge_index_of((1, 1)), num_nodes=3) == [0, 1, 0]


@backends
def test_types_of_nodes_and_edges_are_kept_apart(backend):
    data = HeteroData()
    data['author'].num_nodes = 4
    data['paper'].x = torch.zeros(3, 2)
    data['venue'].x = ['a', 'b', 'a']
    data['author', 'writes', 'paper'].edge_index = edge_index_of((0, 0), (1, 0))
    data['author', 'reviews', 'paper'].edge_index = edge_index_of((2, 1), (3, 1))
    color = csc.wl.refine(data, backend=backend).color
    assert {k: v.tolist() for k, v in color.items()} == {
        'author': [0, 0, 1, 1],
        'paper': [2, 3, 4],
        'venue': [5, 6, 5],
    }
    data['author', 'writes', 'paper'].edge_attr = torch.tensor([1, 2])
    c = csc.wl.refine(data.edge_index_dict, data.x_dict, data.edge_attr_dict, backend=backend)
    assert numbered(c.color['author']) == [0, 1, 2, 2]


@pytest.mark.parametrize(
    ('arguments', 'error', 'message'),
    [
        ({'x': torch.tensor([[0, 0], [0, torch.nan]])}, ValueError, 'row 1 of x holds NaN'),
        ({'edge_attr': [float('nan')]}, ValueError, 'row 0 of edge_attr holds NaN'),
        ({'edge_attr': torch.zeros(3)}, ValueError, 'each of 1 edges, got 3'),
        ({'x': torch.zeros(3), 'num_nodes': 2}, ValueError, 'each of 2 nodes, got 3'),
        ({'num_nodes': 1}, ValueError, 'node id 1, out of range'),
        ({'edge_index': edge_index_of((0, -1))}, ValueError, 'node id -1'),
        ({'edge_index': edge_index_of((0, 10**15))}, ValueError, 'renumber'),
        ({'edge_index': torch.zeros(3, 2).long()}, ValueError, r'shape \[2, num_edges\]'),
        ({'edge_index': torch.zeros(2, 2)}, TypeError, 'integers'),
        ({'edge_index': torch.ones(2, 3).to_sparse()}, ValueError, 'square'),
        (
            {'edge_index': {('a', 'r', 'b'): edge_index_of((0, 2))}, 'num_nodes': {'b': 2}},
            ValueError,
            "type 'b'",
        ),
        ({'num_rounds': -1}, ValueError, 'num_rounds'),
        ({'direction': 'up'}, ValueError, "'both', 'in', 'out'"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        csc.wl.refine(**{'edge_index': edge_index_of((0, 1)), **arguments})


def test_a_round_that_was_not_run_is_refused():
    with pytest.raises(ValueError, match='only 1 were run'):
        csc.wl.refine(path(9), num_rounds=1).color_at(2)


@given(st.data(), st.sampled_from(['both', 'in', 'out']), st.sampled_from([None, 1]))
def test_the_path_for_small_graphs_agrees_with_the_general_one(draws, direction, rounds):
    def graph():
        pairs = draws.draw(st.lists(st.tuples(*[st.integers(0, 4)] * 2), min_size=1, max_size=6))
        labels = [torch.randint(2, (n, 2)).to(dtype) for n in (5, len(pairs))]
        x, edge_attr = (each if has else None for each, has in zip(labels, kinds, strict=True))
        return Data(x, torch.tensor(pairs).T, edge_attr, num_nodes=5)

    def results(a, b):
        return (
            csc.wl.refine(a, num_rounds=rounds, direction=direction).color.tolist(),
            csc.wl.fingerprint(a, direction=direction),
            csc.wl.distinguishes(a, b, num_rounds=rounds, direction=direction),
            csc.transforms.AddWLColors(2, direction, hashed=True)(a).wl_color.tolist(),
        )

    dtype = draws.draw(st.sampled_from([torch.bool, torch.long, torch.float]))
    kinds, pair = draws.draw(st.tuples(st.booleans(), st.booleans())), []
    pair += [graph(), graph()]
    assert as_small(pair)
    found = results(*pair)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr('pyg_csc.wl.small.MAX_SIZE', 0)
        assert found == results(*pair)


@pytest.mark.parametrize('layout', ['halves', 'pairs', 'sorted', 'shuffled'])
@pytest.mark.parametrize('is_broken', [False, True])
def test_undirected_graphs_of_any_layout_on_two_threads(layout, is_broken, monkeypatch):
    for module in ('_graph.adjacency', 'wl.compiled'):
        monkeypatch.setattr(f'pyg_csc.{module}.WORTH_A_THREAD', 0)
    torch.set_num_threads(2)
    ring = torch.stack([torch.arange(30), torch.arange(1, 31) % 30])
    index = torch.cat([ring, ring.flip(0)], dim=1)
    if is_broken:  # Every in-degree stays 2, so only the out-edges show it.
        index[0, -1] = 7
    orders = {'halves': torch.arange(60), 'pairs': torch.arange(60).view(2, 30).T.flatten()}
    orders |= {'sorted': (30 * index[0] + index[1]).argsort(), 'shuffled': torch.randperm(60)}
    found, expected = (
        csc.wl.refine(index[:, orders[layout]], backend=b) for b in ('numba', 'torch')
    )
    assert torch.equal(found.color, expected.color)
    assert (found.num_colors > 1) == is_broken
