import itertools
import subprocess
import sys

import networkx as nx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset

from pyg_csc.wl import WLKernel, classes, distinguishes, fingerprint
from tests.helpers import (
    cycles,
    edge_index_of,
    graph_lists,
    naive_histograms,
    numbered,
    path,
    relabelled,
    to_data,
)

TESTS = ['1-wl', '2-fwl', '3-fwl']
ROOK = to_data(nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4)))
SHRIKHANDE = to_data(
    nx.Graph(
        ((a, b), ((a + i) % 4, (b + j) % 4))
        for a in range(4)
        for b in range(4)
        for i, j in [(0, 1), (1, 0), (1, 1)]
    )
)


def naive_fwl(graphs, k, num_rounds):
    """The definition, on all graphs at once."""

    def atomic_type(data, nodes):
        labels = [0] * data.num_edges if data.edge_attr is None else data.edge_attr.tolist()
        rows = list(zip(data.edge_index.T.tolist(), labels, strict=True))
        between = [
            (u == v, sorted(c for edge, c in rows if edge == [u, v])) for u in nodes for v in nodes
        ]
        return repr((between, None if data.x is None else data.x[list(nodes)].tolist()))

    keys = [
        (g, t)
        for g, data in enumerate(graphs)
        for t in itertools.product(range(data.num_nodes), repeat=k)
    ]
    color = dict(zip(keys, numbered(atomic_type(graphs[g], t) for g, t in keys), strict=True))

    def seen(g, t):
        rows = (
            [color[g, (*t[:i], w, *t[i + 1 :])] for i in range(k)]
            for w in range(graphs[g].num_nodes)
        )
        return color[g, t], repr(sorted(rows))

    for _ in itertools.count() if num_rounds is None else range(num_rounds):
        color, before = dict(zip(keys, numbered(seen(*key) for key in keys), strict=True)), color
        if color == before:
            break
    return numbered(
        repr(sorted(c for key, c in color.items() if key[0] == g)) for g in range(len(graphs))
    )


@given(graph_lists(10), st.sampled_from([None, 0, 1, 2]))
def test_classes_equal_naive_histograms(graphs, num_rounds):
    last = naive_histograms(graphs, 50 if num_rounds is None else num_rounds)[-1]
    expected = numbered(frozenset(count.items()) for count in last)
    assert classes(graphs, num_rounds=num_rounds).tolist() == expected
    if num_rounds is None:
        assert numbered(map(fingerprint, graphs)) == expected


@pytest.mark.parametrize('k', [2, 3])
@settings(max_examples=30)
@given(graph_lists(4), st.sampled_from([None, 0, 1]))
def test_folklore_tests_equal_their_definition(k, graphs, num_rounds):
    assert classes(graphs, f'{k}-fwl', num_rounds).tolist() == naive_fwl(graphs, k, num_rounds)


@pytest.mark.parametrize(
    ('k', 'sizes'), [(2, [(18,), (9, 9), (5, 13), (3, 15)]), (3, [(12,), (6, 6), (3, 9)])]
)
def test_folklore_rounds_are_those_of_the_definition(k, sizes):
    graphs = [cycles(*each) for each in sizes]
    found = [classes(graphs, f'{k}-fwl', rounds).tolist() for rounds in range(4)]
    assert found == [naive_fwl(graphs, k, rounds) for rounds in range(4)]
    assert found[0] != found[3]


def test_the_hierarchy(device):
    graphs = [
        g.clone().to(device)
        for g in (cycles(6), cycles(3, 3), ROOK, SHRIKHANDE, relabelled(ROOK)[0])
    ]
    assert classes(graphs).tolist() == [0, 0, 1, 1, 1]
    assert classes(graphs, '2-fwl').tolist() == classes(graphs, '3-WL').tolist() == [0, 1, 2, 2, 2]
    assert classes(graphs, '3-fwl').tolist() == classes(graphs, '4-wl').tolist() == [0, 1, 2, 3, 2]


@pytest.mark.parametrize('large', [0, 10**9])
def test_threads_and_tiles_change_nothing(monkeypatch, large):
    monkeypatch.setattr('pyg_csc.wl.folklore._LARGE', large)
    torch.set_num_threads(2)
    graphs = [cycles(21), cycles(10, 11), relabelled(cycles(21))[0]]
    assert classes(graphs, '2-fwl').tolist() == classes(graphs, '3-fwl', 9).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ('a', 'b'),
    [
        (path(2, x=torch.tensor([1, 111])), path(2, x=torch.tensor([11, 11]))),
        (path(2, edge_attr=torch.tensor([1, 1])), path(2, edge_attr=torch.tensor([2, 2]))),
        (path(1, x=torch.tensor([2**60 + 1])), path(1, x=torch.tensor([2.0**60]))),
        (path(1, x=['é']), path(1, x=['e'])),
        (
            Data(edge_index=edge_index_of((0, 1), (0, 2)), num_nodes=4),
            Data(edge_index=edge_index_of((0, 1), (2, 3))),
        ),
        (
            Data(edge_index=edge_index_of((0, 1), (0, 2))),
            Data(edge_index=edge_index_of((1, 0), (2, 0))),
        ),
        (Data(edge_index=edge_index_of((0, 1), (0, 1))), Data(edge_index=edge_index_of((0, 1)))),
        (path(9), to_data(nx.disjoint_union(nx.path_graph(6), nx.cycle_graph(3)))),
        (cycles(3), Data(num_nodes=3)),
        (Data(), Data(num_nodes=1)),
    ],
)
def test_pairs_that_everything_tells_apart(a, b):
    for test in TESTS:
        assert distinguishes(a, b, test)
        assert classes([a, b, a, b], test, 4).tolist() == [0, 1, 0, 1]
    assert fingerprint(a) != fingerprint(b)
    gram = WLKernel().fit_transform([a, b])
    assert gram[0, 0] + gram[1, 1] > 2 * gram[0, 1]


def test_labels_count_by_value_whatever_their_form():
    forms = [
        torch.tensor([0, 1]),
        torch.tensor([[1.0], [-0.0]]),
        torch.tensor([True, False]),
        [0, 1.0],
    ]
    graphs = [path(2, x=x) for x in forms]
    assert classes(graphs).tolist() == [0] * 4
    assert len(set(map(fingerprint, graphs))) == 1


@pytest.mark.filterwarnings('ignore:no graph has the attribute')
def test_choosing_the_labels():
    a, b = (
        path(2, x=torch.tensor([0, 1]), z=['p', 'p']),
        path(2, x=torch.tensor([0, 0]), z=['p', 'p']),
    )
    assert [distinguishes(a, b, node_attr=name) for name in ('x', 'z', None)] == [
        True,
        False,
        False,
    ]
    assert fingerprint(a, node_attr=None) == fingerprint(path(2))


def test_fingerprints_never_change():
    labelled = Data(
        edge_index=edge_index_of((0, 1), (1, 2), (2, 2)),
        x=['é', 'é', 7],
        edge_attr=torch.tensor([[0.5, 1]] * 3),
    )
    assert [fingerprint(graph) for graph in (Data(), path(9), labelled)] == [
        'dea37019bac2121a5e6def0008ce7d4c3a9289b74c8cd3180ed7a5b39b38814a',
        'e551044e5f3de481856192009eab9ac9717ddbe2566fed91a0f78561c8b0222e',
        '17d08ba1bb955eefb01295d4c3526dcd1a6a011d6a43336fe957ce0965d0b9c2',
    ]


def test_fingerprints_of_all_graphs_up_to_seven_nodes():
    graphs = [to_data(graph) for graph in nx.graph_atlas_g()]
    assert (
        numbered(fingerprint(relabelled(graph)[0]) for graph in graphs) == classes(graphs).tolist()
    )
    assert classes(graphs, '2-fwl').tolist() == list(range(len(graphs)))


class InMemory(InMemoryDataset):
    def __init__(self, graphs, transform=None):
        super().__init__(None, transform)
        self.data, self.slices = self.collate(graphs)


def test_every_kind_of_collection():
    graphs = [path(3, x=torch.tensor(x)) for x in ([0, 0, 1], [0, 1, 0], [1, 0, 0])]
    matrices = [
        Data(adj_t=torch.tensor([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]]).to_sparse(), x=g.x)
        for g in graphs
    ]
    for collection in (
        tuple(graphs),
        iter(graphs),
        Batch.from_data_list(graphs),
        InMemory(graphs),
        matrices,
    ):
        assert classes(collection).tolist() == [0, 1, 0]
    assert classes(InMemory(graphs)[[2, 0, 1]]).tolist() == [0, 0, 1]
    assert classes(InMemory(graphs, lambda data: data.update({'x': data.x * 0}))).tolist() == [
        0,
        0,
        0,
    ]
    assert classes([], '2-fwl').tolist() == []


@pytest.mark.parametrize(
    ('graphs', 'options', 'error', 'message'),
    [
        (
            [path(2), path(2, x=torch.zeros(2))],
            {},
            ValueError,
            'graph 1 has labels and graph 0 has none',
        ),
        (
            [path(2, x=torch.zeros(3)), path(2, x=torch.zeros(1))],
            {},
            ValueError,
            'graph 0 must have 2 rows',
        ),
        (
            [Data(edge_index=edge_index_of((0, 2)), num_nodes=2), path(3)],
            {},
            ValueError,
            'graph 0 has a node id out',
        ),
        ([HeteroData(a={'num_nodes': 1}), path(2)], {}, TypeError, 'some of each'),
        (path(2), {}, TypeError, 'put it in a list'),
        ([path(2)], {'test': '2-wl'}, ValueError, "'2-fwl', '3-wl'"),
        (
            [path(2), Data(num_nodes=5000)],
            {'test': '3-fwl'},
            ValueError,
            '5,000 nodes needs 5,125.0 GB',
        ),
    ],
)
def test_bad_input(graphs, options, error, message):
    with pytest.raises(error, match=message):
        classes(graphs, **options)


@pytest.mark.skipif(sys.platform != 'linux', reason='needs a limit on the address space')
@pytest.mark.slow
def test_a_memory_limit_is_respected():
    script = """
import resource, psutil
from pyg_csc.wl.folklore import check_size
limit = psutil.Process().memory_info().vms + 2**28
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
check_size(3, 150)
check_size(3, 250)
"""
    result = subprocess.run([sys.executable, '-c', script], capture_output=True, text=True)
    assert '3-FWL on 250 nodes needs 0.6 GB' in result.stderr
