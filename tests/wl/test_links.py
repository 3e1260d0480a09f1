import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric import EdgeIndex
from torch_geometric.utils import to_torch_csr_tensor, to_undirected

from pyg_csc.wl import link_features, links

PAIRS = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=30)


def as_index(pairs):
    return torch.tensor(pairs, dtype=torch.long).view(-1, 2).T


@pytest.fixture(params=[0, math.inf], ids=['compiled', 'plain'])
def _each_twin(request, monkeypatch):
    monkeypatch.setattr(links, '_SMALL', request.param)


def by_networkx(edges, u, v, num_hops):
    directed = nx.DiGraph([(a, b) for a, b in edges if a != b and {a, b} != {u, v}])
    directed.add_nodes_from(range(12))
    graph, found = directed.to_undirected(), Counter(reverse=int(u != v and (v, u) in edges))
    degree = graph.degree

    def add(name, weight):
        found.update({name: 1, f'{name}_weighted': weight})

    near = [nx.single_source_shortest_path_length(graph, end, num_hops) for end in (u, v)]
    for w in set().union(*near) - {u, v}:
        add('nodes_{}_{}'.format(*(own.get(w, 'far') for own in near)), 1 / degree[w])
    common = set(graph[u]) & set(graph[v])
    found['adamic_adar'] = sum(1 / math.log(max(degree[w], 2)) for w in common)
    among = {
        'edges_among_common': common,
        'triangles_source': graph[u],
        'triangles_target': graph[v],
    }
    for name, nodes in among.items():
        for a, b in graph.subgraph(nodes).edges:
            add(name, (degree[a] * degree[b]) ** -0.5)
    for a, b in itertools.product(graph[u], graph[v]):
        if graph.has_edge(a, b):
            add('paths_3', (degree[a] * degree[b]) ** -0.5)
            found['walks_3'] += 1 / (degree[a] * degree[b])
    ways = {'out': directed.succ, 'in': directed.pred}
    for first, own in ways.items():
        found[f'degree_{first}_source'], found[f'degree_{first}_target'] = len(own[u]), len(own[v])
        for second, other in ways.items():
            found[f'common_{first}_{second}'] = len(set(own[u]) & set(other[v]))
    return found


@pytest.mark.usefixtures('_each_twin')
@given(PAIRS, PAIRS, st.integers(1, 4))
def test_every_column_is_what_networkx_counts_without_the_link(edges, others, num_hops):
    scored = edges[:4] + others[:4]
    features, names = link_features(
        as_index(edges), as_index(scored), num_hops=num_hops, directed=True, return_names=True
    )
    assert features.shape == (len(scored), len(names))
    for row, (u, v) in zip(features.tolist(), scored, strict=True):
        expected = by_networkx(edges, u, v, num_hops)
        assert set(expected) <= set(names)
        assert row == pytest.approx([expected[name] for name in names], rel=1e-6)


@pytest.fixture
def graph():
    edges = torch.tensor(list(nx.powerlaw_cluster_graph(300, 2, 0.5, seed=0).edges)).T
    return to_undirected(edges), torch.cat([edges[:, ::5], torch.randint(310, (2, 150))], dim=1)


def test_the_first_columns_are_the_classical_scores(graph):
    edges, scored = graph[0], graph[1][:, -150:] % 300
    whole, pairs = (
        nx.Graph(edges.T.tolist()),
        [pair for pair in scored.T.tolist() if len(set(pair)) > 1],
    )
    expected = [
        [len(list(nx.common_neighbors(whole, *pair))) for pair in pairs],
        *(
            [s for *_, s in f(whole, pairs)]
            for f in (nx.resource_allocation_index, nx.adamic_adar_index)
        ),
    ]
    assert np.allclose(link_features(edges, as_index(pairs))[:, :3].T, expected)


def test_not_a_bit_depends_on_numbering_order_threads_or_twin(graph, monkeypatch):
    edges, scored = graph
    expected, number = link_features(edges, scored), torch.randperm(310)
    torch.set_num_threads(3)
    assert link_features(number[edges].flip(1), number[scored].flip(0)).equal(expected)
    assert link_features(edges[:, edges[0] < edges[1]], scored, directed=False).equal(expected)
    monkeypatch.setattr(links, '_SMALL', math.inf)
    assert link_features(edges, scored).equal(expected)


def test_a_link_that_is_an_edge_looks_as_it_does_once_held_out(graph):
    edges, scored = graph
    for i, link in enumerate(scored.T[:20]):
        rest = edges[:, ~torch.isin(edges, link).all(dim=0)]
        assert link_features(rest, link[:, None], 310)[0].equal(link_features(edges, scored)[i])


def test_a_bipartite_graph_in_any_form():
    edges, scored = torch.randint(5, (2, 12)) * torch.tensor([[1], [2]]), torch.randint(5, (2, 9))
    shift, shape = torch.tensor([[0], [5]]), (5, 9)
    expected = link_features(edges + shift, scored + shift)
    assert link_features(edges, scored, shape).equal(expected)
    assert link_features(EdgeIndex(edges, sparse_size=shape), scored).equal(expected)
    assert link_features(to_torch_csr_tensor(edges.flip(0), size=shape[::-1]), scored).equal(
        expected
    )


def test_a_star_of_many_leaves(capsys):
    leaves = torch.arange(1, 50_001)
    edges = to_undirected(torch.stack([0 * leaves, leaves]))
    scored = torch.cat([edges[:, :500], leaves[:1000].view(2, -1)], dim=1)
    features, names = link_features(edges, scored, return_names=True, progress=True)
    assert features[:500, names.index('nodes_far_1')].eq(49_999).all()
    assert features[500:, names.index('nodes_2_2')].eq(49_998).all()
    assert 'link' in capsys.readouterr().err


@pytest.mark.parametrize(
    ('scored', 'options', 'message'),
    [
        (torch.tensor([[0, 1, 2]]), {}, r'shape \[2, num_links\]'),
        (torch.ones(2, 1), {}, 'must be integers'),
        (torch.tensor([[0], [-1]]), {}, 'node id -1'),
        (torch.tensor([[0], [3]]), {'num_nodes': 3}, 'node id 3'),
        (torch.tensor([[2], [0]]), {'num_nodes': (2, 3)}, 'node id 2'),
        (torch.tensor([[0], [1]]), {'num_hops': 0}, 'num_hops'),
    ],
)
def test_mistakes(scored, options, message):
    with pytest.raises(ValueError, match=message):
        link_features(torch.tensor([[0], [1]]), scored, **options)
