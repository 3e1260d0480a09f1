import itertools
import math
import pickle

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data

from pyg_csc.transforms import AddPatternCounts
from pyg_csc.wl.patterns import meter
from tests.helpers import cycles, edge_index_of, multigraphs, to_data

SMALL = [g for g in nx.graph_atlas_g()[3:53] if nx.is_connected(g)]


def counts(data, patterns, level='graph', kind='subgraph'):
    return AddPatternCounts(patterns, level, kind=kind, attr_name='c')(data).c


def by_products(monkeypatch):
    monkeypatch.setattr('pyg_csc.wl.patterns.counter._STEPS', 0)
    monkeypatch.setattr('pyg_csc.wl.patterns.counter._steps_per_edge', lambda _: 0)


def brute_force(data, pattern, kind):
    links = [frozenset(ends) for ends in data.edge_index.T.tolist()]
    edges, first = {link for link in links if len(link) == 2}, next(iter(pattern.edges))
    nodes = range(data.num_nodes)
    maps = (
        dict(zip(pattern, each, strict=True))
        for each in itertools.product(nodes, repeat=len(pattern))
    )
    maps = [f for f in maps if all({f[u], f[v]} in edges for u, v in pattern.edges)]
    if kind == 'homomorphism':
        ends = [[f[v] for v in first] for f in maps]
        return (
            [sum(e[0] == v for e in ends) for v in nodes],
            list(map(ends.count, data.edge_index.T.tolist())),
            [len(maps)],
        )
    maps = [f for f in maps if len(set(f.values())) == len(f)]
    copies = {frozenset(frozenset((f[u], f[v])) for u, v in pattern.edges) for f in maps}
    of_nodes = [sum(any(v in edge for edge in copy) for copy in copies) for v in nodes]
    return of_nodes, [sum(link in copy for copy in copies) for link in links], [len(copies)]


@pytest.mark.parametrize('kind', ['subgraph', 'homomorphism'])
@pytest.mark.parametrize('products', [False, True])
@settings(max_examples=30)
@given(multigraphs(6), st.sampled_from(SMALL), st.integers(0, 9))
def test_equal_to_brute_force(monkeypatch, kind, products, data, pattern, seed):
    if products:
        by_products(monkeypatch)
    more = nx.gnp_random_graph(data.num_nodes, 0.6, seed).edges
    data = Data(
        edge_index=torch.cat([data.edge_index, edge_index_of(*more)], 1), num_nodes=data.num_nodes
    )
    found = [
        counts(data, pattern, level, kind)[:, 0].tolist() for level in ('node', 'edge', 'graph')
    ]
    assert found == list(brute_force(data, pattern, kind))


@pytest.mark.parametrize('products', [False, True])
def test_cycles_and_cliques_equal_networkx(monkeypatch, products):
    if products:
        by_products(monkeypatch)
    graph = nx.compose(nx.gnp_random_graph(10, 0.4, seed=2), nx.complete_graph(5))
    expected = np.zeros((10, 8), int)
    for cycle in nx.simple_cycles(graph, 8):
        expected[cycle, len(cycle) - 3] += 1
    for clique in (each for each in nx.enumerate_all_cliques(graph) if len(each) in (4, 5)):
        expected[clique, len(clique) + 2] += 1
    names = [*(f'cycle{k}' for k in range(3, 9)), 'clique4', 'clique5']
    assert expected.any(axis=0).all()
    assert counts(to_data(graph), names, 'node').tolist() == expected.tolist()


def test_counts_too_many_to_list_are_exact():
    """The star has 2e19 homomorphisms, which do not fit in 64 bits."""
    assert counts(to_data(nx.star_graph(70_000)), nx.star_graph(4)).item() == math.comb(70_000, 4)
    dense = to_data(nx.complete_graph(40))
    assert counts(dense, 'cycle7').item() == math.perm(40, 7) // 14
    assert counts(dense, 'cycle8', kind='homomorphism').item() == 39**8 + 39
    with pytest.raises(ValueError, match=f'{3000**6 + 3000:,}, which int64 cannot hold'):
        counts(to_data(nx.star_graph(3000)), nx.star_graph(6), kind='homomorphism')


def test_where_the_counts_go(device):
    data = cycles(3, 4).to(device)
    count = pickle.loads(pickle.dumps(AddPatternCounts(['cycle3', 'cycle4'])))
    assert count(data).x.tolist() == [[1, 0]] * 3 + [[0, 1]] * 4
    assert count(data).x.dtype == torch.float32
    assert data.x is None
    data.x = torch.full((7,), 5, dtype=torch.uint8, device=device)
    assert (count(data).x[0].tolist(), count(data).x.dtype) == ([5, 1, 0], torch.int64)
    logs = AddPatternCounts('cycle3', 'edge', log=True)(data).edge_attr
    assert logs.sum().item() == pytest.approx(6 * math.log(2))
    batch = AddPatternCounts('cycle3', 'graph')(Batch.from_data_list([cycles(3, 3), cycles(6)]))
    assert batch.pattern_counts.tolist() == [[2], [0]]
    assert count(Data(num_nodes=0)).x.shape == (0, 2)
    assert repr(AddPatternCounts(nx.path_graph(4))) != repr(AddPatternCounts(nx.star_graph(3)))


@pytest.mark.parametrize('attr_name', [None, 'c'])
@pytest.mark.parametrize('level', ['node', 'edge'])
def test_a_batch_is_counted_at_once_and_comes_apart(level, attr_name, monkeypatch):
    monkeypatch.setattr('pyg_csc.wl.patterns.counter._MANY', 0)
    torch.set_num_threads(2)
    graphs, count = (
        [cycles(3, 4), cycles(6), cycles(5)],
        AddPatternCounts(level=level, attr_name=attr_name),
    )
    batch, key = (
        Batch.from_data_list(graphs),
        attr_name or {'node': 'x', 'edge': 'edge_attr'}[level],
    )
    for found, graph in zip(count(batch).to_data_list(), graphs, strict=True):
        assert torch.equal(found[key], count(graph)[key])
    assert key not in batch.to_data_list()[0]


@pytest.mark.parametrize('dtype', [None, torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize('level', ['node', 'edge'])
def test_floats_widen_to_hold_a_count(monkeypatch, level, dtype):
    by_products(monkeypatch)
    data, key = to_data(nx.complete_graph(30)), {'node': 'x', 'edge': 'edge_attr'}[level]
    size = data.num_nodes if level == 'node' else data.num_edges
    data[key] = None if dtype is None else torch.ones(size, 1, dtype=dtype)
    expected = math.perm(29, 7) // 2 if level == 'node' else math.perm(28, 6)
    assert set(AddPatternCounts('cycle8', level)(data)[key][:, -1].tolist()) == {expected}
    assert AddPatternCounts('cycle5', level)(data)[key].dtype in (dtype, torch.float32)


def test_a_count_that_no_float_holds_is_refused(monkeypatch):
    by_products(monkeypatch)
    data, star = to_data(nx.star_graph(30_007)), nx.star_graph(4)
    with pytest.raises(ValueError, match='log=True, or an attr_name'):
        AddPatternCounts(star)(data)
    assert counts(data, star, 'node')[0].item() == math.comb(30_007, 4)
    logs = AddPatternCounts(star, log=True)(data).x
    assert logs[0].item() == pytest.approx(math.log(math.comb(30_007, 4)))


@pytest.mark.parametrize('progress', [None, True, False])
@pytest.mark.parametrize('way', ['one by one', 'by matrix products'])
def test_a_long_count_gives_an_estimate_and_a_bar(monkeypatch, capsys, way, progress):
    data, count = to_data(nx.complete_graph(40)), AddPatternCounts('clique6', progress=progress)
    if way != 'one by one':
        by_products(monkeypatch)
        count = AddPatternCounts('cycle5', progress=progress)
    monkeypatch.setattr('pyg_csc.wl.patterns.meter._QUIET', 0)
    monkeypatch.setattr('pyg_csc.wl.patterns.meter._LONG', 0)
    assert count(data).x[0].item() in (math.comb(39, 5), math.perm(39, 4) // 2)
    shown = capsys.readouterr().err
    assert shown.count(f'{way}: an estimated') == (progress is not False)
    assert ('%|' in shown) == bool(progress)


def test_the_bar_shows_the_share_that_is_done(monkeypatch, capsys):
    monkeypatch.setattr(meter, '_QUIET', 0)
    with meter.Meter('counting', show=True) as own:
        own.update(0.25)
    assert '25%|' in capsys.readouterr().err


def test_a_short_count_is_silent(capsys):
    assert AddPatternCounts(progress=True)(cycles(3)).x[0, 0] == 1
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    'pattern', ['cycle2', 'ring', nx.empty_graph(3), nx.DiGraph([(0, 1)]), nx.path_graph(11), [3]]
)
def test_a_bad_pattern_is_named(pattern):
    with pytest.raises(ValueError, match='a pattern must be'):
        AddPatternCounts(pattern)
