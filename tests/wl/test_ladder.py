"""The tests between 1-WL and 2-FWL, and isomorphism, against their definitions."""

import itertools

import networkx as nx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Data

import pyg_csc as csc
from pyg_csc.datasets.generated import furer
from pyg_csc.wl import classes
from pyg_csc.wl.equivalence import WLTest
from tests.helpers import (
    cycles,
    edge_index_of,
    graph_lists,
    numbered,
    path,
    relabelled,
    typed_graph,
)

LOCAL = ['spd-wl', 'subgraph-wl', 'sswl', 'local-2-fwl']


def naive(graphs, test, direction, num_rounds):
    """The colours of all nodes and of all pairs, by (graph, node) and (graph, node, node)."""
    near, label, steps = {}, {}, {}
    for g, data in enumerate(graphs):
        attr = [0] * data.num_edges if data.edge_attr is None else data.edge_attr.tolist()
        rows = list(zip(data.edge_index.T.tolist(), attr, strict=True))
        sides = {'in': [(v, u, c) for (u, v), c in rows], 'out': [(u, v, c) for (u, v), c in rows]}
        sides = {side: own for side, own in sides.items() if direction in (side, 'both')}
        for v in range(data.num_nodes):
            label[g, v] = 0 if data.x is None else int(data.x[v])
            near[g, v] = [(w, side, c) for side, own in sides.items() for u, w, c in own if u == v]
            links = (nx.DiGraph([(v, v), *(row[:2] for row in own)]) for own in sides.values())
            steps[g, v] = [nx.shortest_path_length(each, v) for each in links]
    keys = [(g, u, v) for g, u in label for v in range(graphs[g].num_nodes)]

    def named(keys, describe):
        return dict(zip(keys, numbered(repr(describe(*key)) for key in keys), strict=True))

    def start(g, u, v):
        whole = label[g, u], sorted(edge[1:] for edge in near[g, u] if edge[0] == v)
        far = [each.get(v) for each in steps[g, u]] if test == 'spd-wl' else None
        return label[g, v], u == v, None if test == 'subgraph-wl' else whole, far

    def seen(g, u, v):
        if test == 'local-2-fwl':
            both = {w for w, *_ in near[g, u] + near[g, v]}
            return c[g, u, v], sorted((c[g, u, w], c[g, w, v]) for w in both)
        across = sorted((*edge, c[g, w, v]) for w, *edge in near[g, u]) if test == 'sswl' else None
        return c[g, u, v], sorted((*edge, c[g, u, w]) for w, *edge in near[g, v]), across

    def far(g, u):
        return node[g, u], sorted((c[g, u, v], node[g, v]) for v in range(graphs[g].num_nodes))

    c, node = named(keys, start), dict(label)
    for _ in range(30 if num_rounds is None else num_rounds):
        c, node = (c, named(label, far)) if test == 'spd-wl' else (named(keys, seen), node)
    if test != 'spd-wl':
        node = named(label, lambda g, u: sorted(c[g, u, v] for v in range(graphs[g].num_nodes)))
    return node, {(g, u, v): (c[g, u, v], node[g, u], node[g, v]) for g, u, v in keys}


def all_pairs(graphs):
    return [edge_index_of(*itertools.product(range(g.num_nodes), repeat=2)) for g in graphs]


@pytest.mark.parametrize('test', LOCAL)
@settings(max_examples=25)
@given(graph_lists(5), st.sampled_from(['both', 'in', 'out']), st.sampled_from([None, 0, 1, 2]))
def test_graphs_nodes_and_links_equal_the_definition(test, graphs, direction, num_rounds):
    if test == 'local-2-fwl':
        direction = 'both'
    node, pair = naive(graphs, test, direction, num_rounds)
    spec = WLTest(test, direction=direction)
    whole = [sorted(c for key, c in node.items() if key[0] == g) for g in range(len(graphs))]
    assert classes(graphs, test, num_rounds, direction=direction).tolist() == numbered(
        map(repr, whole)
    )
    assert numbered(spec.of_nodes(graphs, [num_rounds])[0]) == numbered(node.values())
    assert numbered(spec.of_pairs(graphs, all_pairs(graphs), num_rounds)) == numbered(pair.values())


@settings(max_examples=25)
@given(graph_lists(5))
def test_isomorphism_equals_trying_every_permutation(graphs):
    pytest.importorskip('igraph')

    def form(data, *marked):
        x = [0] * data.num_nodes if data.x is None else data.x.tolist()
        attr = [0] * data.num_edges if data.edge_attr is None else data.edge_attr.tolist()
        rows = list(zip(data.edge_index.T.tolist(), attr, strict=True))
        return repr(
            min(
                (
                    [new[v] for v in marked],
                    sorted(zip(new, x, strict=True)),
                    sorted((new[u], new[v], c) for (u, v), c in rows),
                )
                for new in itertools.permutations(range(data.num_nodes))
            )
        )

    spec, pairs = WLTest('isomorphism'), all_pairs(graphs)
    assert classes(graphs, 'isomorphism').tolist() == numbered(map(form, graphs))
    nodes = (form(g, v) for g in graphs for v in range(g.num_nodes))
    assert numbered(spec.of_nodes(graphs, [None])[0]) == numbered(nodes)
    links = (
        form(g, *ends) for g, own in zip(graphs, pairs, strict=True) for ends in own.T.tolist()
    )
    assert numbered(spec.of_pairs(graphs, pairs, None)) == numbered(links)


def test_the_patterns_that_each_test_counts():
    """Zhang et al. (2024) have 6, 51, 55 and 56."""
    bases = [g for g in nx.graph_atlas_g() if len(g) == 6 and nx.is_connected(g)]
    graphs = [furer(base, twisted) for base in bases for twisted in (False, True)]
    ids = [classes(graphs, test) for test in ('1-wl', *LOCAL, '2-fwl')]
    assert [int((each[::2] != each[1::2]).sum()) for each in ids] == [6, 30, 51, 55, 56, 56]


@pytest.mark.parametrize(
    ('test', 'count'), [*zip(LOCAL, (83, 251, 267, 267), strict=True), ('isomorphism', 400)]
)
@pytest.mark.slow
def test_brec(data_path, test, count):
    pytest.importorskip('igraph')
    ids = classes(csc.io.read_graphs(data_path('brec/brec_pairs.g6')), test)
    assert (ids[::2] != ids[1::2]).sum() == count


@pytest.mark.parametrize('test', [*LOCAL, 'isomorphism'])
def test_empty_typed_and_threaded(test, monkeypatch):
    pytest.importorskip('igraph')
    monkeypatch.setattr('pyg_csc.wl.local._PART', 50)
    torch.set_num_threads(2)
    empty = Data(num_nodes=0)
    graphs = [empty, cycles(21), cycles(10, 11), relabelled(cycles(21))[0], empty]
    assert classes(graphs, test).tolist() == [0, 1, 2, 1, 0]
    assert WLTest(test).of_nodes(graphs, [None])[0].max() == 2
    assert classes([], test).tolist() == []
    assert classes([typed_graph(0), typed_graph(1), typed_graph(0)], test).tolist() == [0, 1, 0]


@pytest.mark.parametrize('test', LOCAL[1:])
def test_a_marked_root_sees_more_along_in_edges_than_1_wl(test):
    fork, apart = (
        Data(edge_index=edge_index_of(*each), num_nodes=4)
        for each in ([(0, 1), (0, 2)], [(0, 1), (3, 2)])
    )
    assert csc.wl.distinguishes(fork, apart, test, direction='in')
    assert not csc.wl.distinguishes(fork, apart, direction='in')


def test_bad_use(monkeypatch):
    with pytest.raises(ValueError, match='has no rounds'):
        classes([path(2)], 'isomorphism', 3)
    with pytest.raises(ValueError, match='sees both directions'):
        classes([path(2)], 'isomorphism', direction='in')
    monkeypatch.setattr('pyg_csc._utils.resources.available_memory', lambda: 10**9)
    with pytest.raises(ValueError, match=r'SSWL on 100,000,000 pairs of nodes needs 2\.5 GB'):
        classes([Data(num_nodes=10_000)], 'sswl')


@pytest.mark.parametrize('test', ['spd-wl', 'sswl'])
def test_a_few_pairs_do_not_decide_that_it_is_stable(test, monkeypatch):
    graphs = list(csc.datasets.CFI()[:8])
    expected = csc.wl.classes(graphs, test), WLTest(test).of_nodes(graphs, [None])[0]
    monkeypatch.setattr('pyg_csc.wl.local._SAMPLE', 2)
    assert torch.equal(csc.wl.classes(graphs, test), expected[0])
    assert torch.equal(WLTest(test).of_nodes(graphs, [None])[0], expected[1])
