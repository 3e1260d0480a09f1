import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.transforms import AddRandomWalkPE
from torch_geometric.utils import scatter

import pyg_csc as csc
from tests.helpers import edge_index_of, numbered, path, relabelled, to_data


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0.01, 0.03, 0.2]))
def test_labels_are_joined_by_chains_of_close_steps(seed, width, atol):
    x = np.random.default_rng(seed).random((30, width))
    expected = connected_components(abs(x[:, None] - x).max(axis=2) <= atol)[1]
    color = csc.wl.refine(edge_index_of(), torch.from_numpy(x), atol=atol).color
    assert numbered(color) == numbered(expected)


@pytest.mark.parametrize('key', ['x', 'edge_attr', 'edge_weight'])
def test_rounding_makes_no_difference(key):
    graphs = [path(2, **{key: torch.tensor([0.3 + error, 0.7])}) for error in (0, 4e-8)]
    assert not csc.wl.distinguishes(*graphs)
    assert csc.wl.distinguishes(*graphs, atol=0)
    kernel = csc.wl.WLKernel().fit(graphs[:1]).transform(graphs)
    assert kernel[0] == kernel[1]


def with_rank(data, dtype=torch.float32):
    source, target = data.edge_index
    count, rank = source.bincount().to(dtype), torch.ones(data.num_nodes, dtype=dtype)
    for _ in range(20):
        rank = 0.15 + 0.85 * scatter((rank / count)[source], target)
    return data.clone().update({'x': rank})


def with_centred_rank(data):
    x = with_rank(data).x
    return data.clone().update({'x': (x - x.mean()) / x.std()})


def with_weights(data):
    return data.clone().update({'edge_weight': with_rank(data).x[data.edge_index].prod(dim=0)})


ENCODINGS = [
    AddRandomWalkPE(6, attr_name='x'),
    with_rank,
    lambda data: with_rank(data, torch.float64),
    with_centred_rank,
    with_weights,
]


@pytest.mark.parametrize('encode', ENCODINGS)
@pytest.mark.parametrize('graph', [nx.karate_club_graph(), nx.gnp_random_graph(100, 0.5, seed=0)])
def test_computed_labels_leave_copies_in_one_class(graph, encode):
    data, other = to_data(graph), to_data(nx.double_edge_swap(graph.copy(), seed=0))
    graphs = list(map(encode, [data, *(relabelled(data)[0] for _ in range(3)), other]))
    assert csc.wl.classes(graphs).tolist() == [0, 0, 0, 0, 1]
    assert csc.wl.classes(graphs, atol=0).max() > 1


@pytest.mark.parametrize('encode', ENCODINGS)
def test_computed_labels_leave_symmetric_nodes_in_one_class(encode):
    data = relabelled(to_data(nx.grid_2d_graph(7, 10)))[0]
    assert torch.equal(csc.wl.refine(encode(data)).color, color := csc.wl.refine(data).color)
    assert csc.wl.is_equitable(encode(data), color)


def test_copies_are_found_among_values_that_lie_densely():
    x = torch.rand(200_000)
    graphs = [Data(each) for each in (x, x.flip(0) * 3 / 3, x + 1e-3)]
    assert csc.wl.classes(graphs).tolist() == [0, 0, 1]


@pytest.mark.parametrize('width', [1, 8])
@pytest.mark.parametrize('size', [1000, 50_000])
@pytest.mark.parametrize('shape', [torch.clone, torch.exp, lambda x: (-16 * x * x).exp()])
def test_continuous_labels_that_are_close_by_chance_stay_apart(size, width, shape):
    x = shape(torch.randn(size, width))
    assert csc.wl.refine(edge_index_of(), x).num_colors == len(x.unique(dim=0))


@pytest.mark.parametrize(
    'x', [[999.998, 999.999, 0.5], [1e-9, 1e-12, 0.5, 1 / 3, 1], [1 / 3, 1 / 3 + 1e-5, 0.5]]
)
def test_small_differences_that_are_no_rounding_count(x):
    assert csc.wl.refine(edge_index_of(), torch.tensor(x)).num_colors == len(x)


def test_a_long_chain_is_refused():
    x = torch.arange(100) / 100
    with pytest.raises(ValueError, match='lower atol'):
        csc.wl.refine(edge_index_of(), x, atol=0.02)
    assert csc.wl.refine(edge_index_of(), x, atol=0.002).num_colors == 100


def test_new_graphs_do_not_shift_the_columns_of_a_kernel():
    graphs = [path(2, x=torch.tensor([value, 9])) for value in (0.0, 0.2, 0.1)]
    kernel = csc.wl.WLKernel(1, output='features', atol=0.15)
    fitted = kernel.fit_transform(graphs[:2]).toarray()
    assert (kernel.transform(graphs).toarray()[:2] == fitted).all()


def test_a_fingerprint_refuses_labels_that_differ_by_rounding():
    data = to_data(nx.grid_2d_graph(7, 10))
    graphs = [with_rank(relabelled(data)[0]) for _ in range(2)]
    with pytest.raises(ValueError, match=r'only by rounding.*round\(decimals=4\).*atol=0'):
        csc.wl.fingerprint(graphs[0])
    assert len({csc.wl.fingerprint(graph, atol=0) for graph in graphs}) == 2
    assert len({csc.wl.fingerprint(g.update({'x': g.x.round(decimals=4)})) for g in graphs}) == 1


def test_random_walk_encodings_of_imdb(tu_root):
    encode = AddRandomWalkPE(8, attr_name='x')
    graphs = list(map(encode, TUDataset(str(tu_root), 'IMDB-BINARY')))
    found = csc.wl.classes(graphs)
    assert torch.equal(found, csc.wl.classes([g.update({'x': None}) for g in graphs], '2-fwl'))


def test_integer_labels_take_no_tolerance():
    assert (
        csc.wl.refine(edge_index_of((0, 0), (1, 1)), torch.tensor([1, 2]), atol=5).num_colors == 2
    )
