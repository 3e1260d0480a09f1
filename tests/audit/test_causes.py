import importlib.util
import sys

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GCN, GIN, global_add_pool
from torch_geometric.transforms import AddLaplacianEigenvectorPE, AddRandomWalkPE
from torch_geometric.utils import degree, scatter, to_dense_adj

import pyg_csc as csc
from pyg_csc._study.items import Items
from pyg_csc.audit import assert_expressive, compare, isomorphism
from pyg_csc.wl.equivalence import WLTest
from tests.helpers import cycles, path, relabelled, to_data

ATLAS = list(csc.datasets.Atlas(4))
LAPLACIAN, WALKS = AddLaplacianEigenvectorPE(3, 'pe', True), AddRandomWalkPE(3, 'pe')


class Encoded(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gin = GIN(4, 16, 3)

    def forward(self, x, edge_index, pe, scale=1):
        return self.gin(torch.cat([x, pe], dim=1), edge_index) * scale


def copies(encode, count=6):
    graphs = [to_data(nx.connected_watts_strogatz_graph(12, 4, 0.5, seed=i)) for i in range(count)]
    return [encode(each) for graph in graphs for each in (graph, relabelled(graph)[0])]


@pytest.fixture(params=['igraph', 'search'])
def finder(request, monkeypatch):
    if request.param == 'search':
        find = importlib.util.find_spec
        monkeypatch.setattr(
            importlib.util, 'find_spec', lambda n, *a: n != 'igraph' and find(n, *a)
        )


def test_an_encoding_that_splits_isomorphic_graphs_is_named(finder):
    graphs, model = copies(LAPLACIAN), Encoded()
    for graph in graphs:  # One that it reads to no effect, and one that it does not read.
        graph.scale, graph.y = torch.full((12, 1), 2.0), torch.rand(1)
    report = compare(model, graphs)
    assert (report.is_invariant, report.split_by) == (False, ['pe'])
    assert report.num_split_isomorphic == report.num_split == len(report.pairs('isomorphic')) > 3
    assert all(i // 2 == j // 2 for i, j in report.pairs('isomorphic'))
    assert 'mere rounding' not in str(report)
    assert report.to_csv().splitlines()[1].endswith(',NO')
    with pytest.raises(AssertionError, match=r'isomorphic graphs.*by their pe.*transform='):
        assert_expressive(model, graphs)


def test_the_remedies_for_such_an_encoding():
    assert compare(Encoded(), copies(LAPLACIAN), node_attr='pe').is_invariant
    report = compare(Encoded(), copies(lambda graph: graph, 1), transform=LAPLACIAN, num_copies=8)
    assert (report.num_split, report.varies_with) == (0, ['chance'])


def test_a_sweep_names_it_too():
    table = csc.audit.sweep({'mine': Encoded}, copies(LAPLACIAN))
    assert (table.runs[0]['is_invariant'], table.runs[0]['split_by']) == (False, 'pe')
    assert 'mine splits isomorphic graphs of graphs, by their pe' in str(table)


@pytest.mark.parametrize('dtype', [torch.float32, torch.float64])
@pytest.mark.parametrize('node_attr', ['x', 'pe'])
def test_an_invariant_encoding_is_no_finding(dtype, node_attr, finder):
    graphs = [*copies(WALKS), WALKS(cycles(6)), WALKS(cycles(3, 3))]
    report = assert_expressive(Encoded().to(dtype), graphs, node_attr=node_attr)
    assert report.pairs('split') == [(12, 13)] * (node_attr == 'x')
    assert report.num_undecided == 0


@pytest.mark.parametrize('level', ['node', 'link'])
def test_symmetric_nodes_and_links(level, finder):
    graph = cycles(3, 6).update({'edge_label_index': torch.tensor([[0, 1, 3], [1, 2, 4]])})
    graph.pe = torch.zeros(9, 3).index_fill(0, torch.tensor([0]), 1)
    report = compare(lambda batch: batch.pe, graph, level=level)
    expected = [(0, 1), (0, 2)] if level == 'node' else [(0, 1)]
    assert (report.pairs('isomorphic'), report.split_by) == (expected, ['pe'])
    assert report.num_split > len(expected)


@pytest.mark.parametrize('key', ['x', 'y', 'edge_weight'])
def test_any_attribute_that_the_test_does_not_see(key):
    graphs = [path(2, **{key: torch.full((2,), value)}) for value in (1.0, 2.0)]
    report = compare(lambda b: b[key].view(-1, 2).sum(1), graphs, node_attr=None, edge_attr=None)
    assert report.split_by == [key]


def test_a_random_model_and_a_graph_of_types(finder):
    graphs = [path(3, pe=torch.full((3, 1), value)).to_heterogeneous() for value in (0.0, 0.0, 9.0)]

    def encoder(batch):
        (store,) = batch.node_stores
        return global_add_pool(store.pe + torch.randn_like(store.pe), store.batch)

    report = compare(encoder, graphs)
    assert (report.pairs('isomorphic'), report.split_by) == ([(0, 2), (1, 2)], ['pe'])


def test_only_isomorphism_decides_that_a_random_model_leaves_a_pair_together(finder):
    graphs = [cycles(6), relabelled(cycles(6))[0], cycles(3, 3)]
    report = compare(lambda batch: torch.randn(batch.num_graphs), graphs)
    assert (report.pairs('undecided'), report.num_undecided) == ([(0, 2), (1, 2)], 2)


@pytest.mark.parametrize(
    ('level', 'ordered'), [('graph', None), ('node', None), *[('link', o) for o in (False, True)]]
)
def test_the_search_agrees_with_igraph(level, ordered, monkeypatch):
    pytest.importorskip('igraph')
    graphs = [cycles(6), cycles(3, 3), path(4), *csc.datasets.CFI()[:2]]
    graphs += [path(3, edge_weight=torch.tensor([1.0, 2, 1, w])) for w in (2, 3)]
    graphs = [
        Data(edge_index=g.edge_index, num_nodes=g.num_nodes, edge_weight=g.edge_weight)
        for g in graphs
    ]
    graphs += [relabelled(graph)[0] for graph in graphs]
    for graph in graphs:
        graph.edge_label_index = torch.randint(graph.num_nodes, (2, 8))
    items = Items(graphs, level, ordered)
    expected, ids = items.classes(WLTest('isomorphism'), None), items.classes(WLTest(), None)
    monkeypatch.setattr(importlib.util, 'find_spec', lambda name: None)
    found = isomorphism.isomorphism_classes(items, WLTest(), ids)
    assert np.array_equal(found[:, None] == found, expected[:, None] == expected)


def first_degree(batch):
    return 1 + degree(batch.edge_index[0], batch.num_nodes)[batch.ptr[:-1]]


class Magnifier(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor(1e4))

    def forward(self, batch):
        return 1 + self.gain * global_add_pool(batch.x, batch.batch)


@pytest.mark.parametrize(
    ('encoder', 'causes', 'message'),
    [
        (GIN(1, 16, 3, norm='graph_norm'), ['rebatching'], 'other graphs in the batch'),
        (lambda b: torch.arange(b.num_graphs) + 1.0, ['rebatching'], 'Rebatching causes it'),
        (first_degree, ['relabelling'], 'not permutation invariant. Relabelling causes it'),
        (lambda b: first_degree(b) * b.num_nodes, ['relabelling', 'rebatching'], 'Rebatching'),
        (lambda b: torch.randn(b.num_graphs), ['chance'], 'is random'),
    ],
)
def test_the_cause_of_noise_is_named(encoder, causes, message):
    assert compare(encoder, ATLAS[:8], num_copies=8).varies_with == causes
    with pytest.raises(AssertionError, match=message):
        assert_expressive(encoder, ATLAS[:8], num_copies=8)


def test_the_remedies_for_noise():
    assert compare(GIN(1, 8, 2, norm='layer_norm'), ATLAS[:8], batch_size=1).is_invariant
    x = torch.randn(30, 1)
    graphs = [path(60, x=torch.cat([x, -x]))]
    assert compare(Magnifier(), graphs).varies_with == ['rounding']
    assert compare(Magnifier().double(), graphs).is_invariant


@pytest.mark.parametrize('shape', [(4, 4), (16,), (16, 1)])
def test_a_matrix_over_pairs_of_nodes_is_refused(shape):
    def with_matrix(graph):
        graph.adjacency = to_dense_adj(graph.edge_index).view(shape)
        return graph

    def encoder(batch):
        matrices = batch.adjacency.view(-1, 4, 4)
        return (matrices * to_dense_adj(batch.edge_index, batch.batch)).sum((1, 2))

    with pytest.raises(ValueError, match=r'reads adjacency.*transform='):
        compare(encoder, [with_matrix(path(4))])
    assert compare(encoder, [path(4)], transform=with_matrix).is_invariant


def test_a_list_with_an_item_for_each_node_is_refused():
    def encoder(batch):
        return (torch.tensor(batch.ranks) * degree(batch.edge_index[0]).view(-1, 4)).sum(1)

    with pytest.raises(ValueError, match=r'reads ranks.*transform='):
        compare(encoder, [path(4, ranks=[1.0, 2, 4, 8])])


@pytest.mark.parametrize('other', ['a name', 7, torch.tensor(7.0), torch.empty(0, 2)], ids=repr)
def test_attributes_without_rows_do_not_hide_the_cause(other):
    graphs = [path(2, pe=torch.full((2,), value), note=other) for value in (1.0, 2.0)]
    assert compare(lambda batch: batch.pe.view(-1, 2).sum(1), graphs).split_by == ['pe']


def no_five(graph):
    if ((graph.get('ptr', torch.tensor([0, graph.num_nodes])).diff()) == 5).any():
        raise IndexError('five')
    return graph


@pytest.mark.parametrize('study', [compare, csc.audit.brec])
@pytest.mark.parametrize('part', ['transform', 'model'])
def test_the_graph_that_fails_is_named(study, part):
    class Model(torch.nn.Module):
        def forward(self, batch):
            (no_five if part == 'model' else id)(batch)
            return scatter(batch.x, batch.batch).repeat(1, 16)

    graphs, transform = [path(n) for n in (2, 3, 5, 4)], no_five if part == 'transform' else None
    with pytest.raises(ValueError, match=r'fails on graph 2 \(num_nodes=5.*IndexError: five'):
        study(Model() if study is compare else Model, graphs, transform=transform)


def test_a_sweep_and_a_placement_name_it_too():
    with pytest.warns(UserWarning, match='transform fails on graph 1'):
        csc.audit.sweep('gin', [path(2), path(5), path(6)], transform=no_five)
    with pytest.raises(ValueError, match=r'transform fails on graph G\d+ of the atlas'):
        csc.audit.place(GIN(1, 4, 1), transform=no_five)


@pytest.mark.parametrize('level', ['graph', 'link'])
def test_a_model_of_the_wrong_width(level):
    class Model(torch.nn.Module):
        def __init__(self, width):
            super().__init__()
            self.gcn = GCN(width, 4, 1)

        def forward(self, x, edge_index):
            return self.gcn(x, edge_index)

    graph = path(3, x=torch.rand(3, 2), edge_label_index=torch.tensor([[0], [2]]))
    with pytest.raises(ValueError, match=r'takes 7 features and gets 2.*num_features'):
        compare(Model(7), graph, level=level)
    assert compare(Model(graph.num_features), graph, level=level).is_invariant


def test_an_undecided_pair_fails_the_assertion_as_such():
    with pytest.raises(AssertionError, match='is undecided on 1 of the pairs') as caught:
        assert_expressive(lambda b: 1 + 2e-6 * b.ptr.diff(), [path(2), path(3)])
    assert 'does not tell apart' not in str(caught.value)


def test_a_search_that_is_too_long_asks_for_igraph(monkeypatch):
    pytest.importorskip('igraph')
    graphs = [WALKS(cycles(6)), WALKS(cycles(3, 3))]
    monkeypatch.setattr(isomorphism, '_BUDGET', 0)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, 'igraph', None)
        with pytest.raises(ModuleNotFoundError, match='pip install igraph'):
            compare(Encoded(), graphs)
    assert compare(Encoded(), graphs).is_invariant
