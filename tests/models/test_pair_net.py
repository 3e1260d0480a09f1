import networkx as nx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GIN

import pyg_csc as csc
from pyg_csc.datasets.generated import furer
from pyg_csc.models import PairNet
from pyg_csc.transforms import ToPairGraph
from pyg_csc.wl.equivalence import WLTest
from tests.helpers import cycles, graph_lists, multigraphs, numbered, partition, path, to_data

TESTS = ['subgraph-wl', 'sswl', '2-fwl']


def featured(data):
    x = torch.zeros(data.num_nodes) if data.x is None else data.x
    attr = torch.zeros(data.num_edges) if data.edge_attr is None else data.edge_attr
    return Data(x.double()[:, None], data.edge_index, attr.double()[:, None])


def run(model, graphs):
    batch = Batch.from_data_list(graphs)
    return model(batch.x, batch.edge_index, edge_attr=batch.edge_attr, batch=batch.batch)


@pytest.mark.parametrize(
    ('test', 'direction'), [(t, 'both') for t in TESTS] + [(t, 'in') for t in TESTS[:2]]
)
@settings(max_examples=15)
@given(graph_lists(6))
def test_untrained_nodes_are_the_classes_of_its_test(test, direction, graphs):
    graphs = list(map(featured, graphs))
    model = PairNet(1, 8, 6, test=test, edge_dim=1, directed=direction == 'both').double()
    expected = WLTest(test, direction=direction).of_nodes(graphs, [None])[0]
    assert partition(run(model, graphs), 1e-6) == numbered(expected)


@pytest.mark.parametrize('test', TESTS)
def test_it_reaches_its_rung_and_no_higher(test):
    """Each of these Fürer pairs needs the next test."""
    wide = nx.Graph([(u, (i, k)) for i in range(3) for k in range(2) for u in (i, (i + 1) % 3)])
    bases = [nx.cycle_graph(3), nx.graph_atlas(130), wide, nx.complete_graph(4)]
    graphs = [furer(base, twisted) for base in bases for twisted in (False, True)]
    report = csc.audit.compare(PairNet(1, 8, 10, test=test).double(), graphs, test, paired=True)
    assert (report.num_merged, report.num_split, report.num_undecided) == (0, 0, 0)
    assert report.num_separated == TESTS.index(test) + 1


@pytest.mark.parametrize('test', TESTS)
def test_a_graph_does_not_feel_its_batch_or_its_order(test, device):
    graphs = [featured(g).to(device) for g in (path(7), cycles(3), path(1), cycles(4, 4), path(20))]
    model = PairNet(1, 8, 3, 5, test=test, edge_dim=1).double().to(device)
    alone = torch.cat([run(model, [g]) for g in graphs])
    assert torch.allclose(run(model, graphs), alone)
    batch = Batch.from_data_list(graphs)
    order = torch.randperm(batch.num_nodes, device=device)
    mixed = model(
        batch.x[order], order.argsort()[batch.edge_index], None, batch.edge_attr, batch.batch[order]
    )
    assert torch.allclose(mixed, alone[order])


@pytest.mark.parametrize('test', TESTS)
def test_without_a_batch_vector_each_graph_gets_its_own_rows(test):
    graphs = list(map(featured, (path(7), cycles(3), path(1), cycles(4, 4))))
    model = PairNet(1, 8, 3, test=test, edge_dim=1).double()
    alone = [model(g.x, g.edge_index, g.edge_attr) for g in graphs]
    batch = Batch.from_data_list(graphs)
    assert torch.allclose(model(batch.x, batch.edge_index, batch.edge_attr), torch.cat(alone))
    assert torch.allclose(torch.cat(alone[:3]), run(model, graphs[:3]))
    assert torch.allclose(alone[3], run(model, [featured(cycles(4))] * 2))


def test_it_learns_what_gin_cannot():
    graphs = [cycles(*sizes) for sizes in ((9,), (3, 6), (3, 3, 3), (4, 5))]
    batch, y = Batch.from_data_list(graphs), torch.tensor([0.0, 1, 3, 0])
    model = PairNet(-1, 8, 2, 1)
    model(x := torch.ones(36, 1), batch.edge_index, batch=batch.batch)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(100):
        optimizer.zero_grad()
        loss = (model(x, batch.edge_index, batch=batch.batch).view(4, 9).sum(1) - y).square().mean()
        loss.backward()
        optimizer.step()
    assert loss < 0.01 * y.var()
    assert all(weight.grad.any() for weight in model.parameters())


def test_autocast_weights_and_resets():
    data, model, x = cycles(5), PairNet(1, 8, 2, test='2-fwl'), torch.ones(5, 1)
    plain = model(x, data.edge_index)
    with torch.autocast('cpu'):
        assert torch.allclose(model(x, data.edge_index).float(), plain, atol=0.05)
    doubled = model(x, data.edge_index.repeat(1, 2))
    assert torch.allclose(model(x, data.edge_index, torch.full((10,), 2.0)), doubled)
    before = [weight.clone() for weight in model.parameters()]
    model.reset_parameters()
    assert not any(map(torch.equal, before, model.parameters()))
    assert model(x[:0], data.edge_index[:, :0]).shape == (0, 8)


def test_bad_use(monkeypatch):
    model, data = PairNet(1, 64, 4), cycles(3, 3, 3, 3)
    small = csc.wl.quotient(data)
    with pytest.raises(ValueError, match='PairNet reads the edges that leave'):
        model(torch.ones(2, 1), small.edge_index)
    assert len(model(torch.ones(2, 1), small.edge_index.clone())) == 2
    with pytest.raises(ValueError, match='no edge between two'):
        model(torch.ones(12, 1), data.edge_index, batch=torch.arange(12))
    with pytest.raises(ValueError, match='edge_dim is None'):
        model(torch.ones(12, 1), data.edge_index, edge_attr=torch.ones(24, 1))
    with pytest.raises(ValueError, match="test must be one of 'subgraph-wl'"):
        PairNet(1, 8, 2, test='3-fwl')
    monkeypatch.setattr('pyg_csc._utils.resources.available_memory', lambda: 10**9)
    with pytest.raises(ValueError, match=r'1,000,000 pairs of nodes needs 10\.2 GB'):
        model(torch.ones(1000, 1), path(1000).edge_index)
    with pytest.raises(ValueError, match='use a radius'):
        ToPairGraph()(large := path(5000))
    assert ToPairGraph(2)(large).num_nodes == 5 * 5000 - 6


@given(multigraphs(7), st.sampled_from([None, 1, 2]))
def test_the_graph_of_pairs_is_its_definition(data, radius):
    data = featured(data)
    n, rows = (
        data.num_nodes,
        [
            (*edge, c)
            for edge, (c,) in zip(data.edge_index.T.tolist(), data.edge_attr.tolist(), strict=True)
        ],
    )
    graph = nx.Graph([(v, v) for v in range(n)] + [row[:2] for row in rows])
    kept = [
        (u, v)
        for u in range(n)
        for v in sorted(nx.ego_graph(graph, u, radius) if radius else range(n))
    ]
    pairs = ToPairGraph(radius, across=True)(data)
    assert pairs.x.tolist() == [[data.x[v, 0], u == v] for u, v in kept]
    assert [kept[i] for i in pairs.root_index] == [(u, u) for u, _ in kept]
    for kind, order in (('edge', 1), ('across', -1)):
        index, attr = pairs[f'{kind}_index'].T.tolist(), pairs[f'{kind}_attr'].tolist()
        found = [(kept[i], kept[j], c) for (i, j), (c,) in zip(index, attr, strict=True)]
        expected = [((u, w)[::order], (u, v)[::order], c) for u in range(n) for w, v, c in rows]
        assert sorted(found) == sorted(edge for edge in expected if {*edge[:2]} <= {*kept})


def test_pygs_own_gin_becomes_a_subgraph_gnn():
    graphs = [to_data(g, y=torch.arange(len(g))) for g in (nx.cycle_graph(6), nx.star_graph(2))]
    graphs.append(cycles(3, 3).update({'y': torch.arange(6)}))
    (batch,) = DataLoader(list(map(ToPairGraph(), graphs)), batch_size=3)
    z = csc.nn.pair_pool(GIN(2, 16, 3).double()(batch.x.double(), batch.edge_index), batch)
    assert partition(z, 1e-6) == numbered(WLTest('subgraph-wl').of_nodes(graphs, [None])[0])
    assert batch.y.tolist() == [*range(6), *range(3), *range(6)]


def test_links_of_a_batch_of_pair_graphs_are_those_of_the_nodes():
    graphs = [path(n, edge_label_index=torch.tensor([[0], [n - 1]])) for n in (3, 4)]
    pairs = Batch.from_data_list(list(map(ToPairGraph(), graphs)))
    assert torch.equal(pairs.edge_label_index, Batch.from_data_list(graphs).edge_label_index)
    assert pairs.root_index[9] == 9


def test_the_weights_of_a_matrix_reach_both_kinds_of_edge():
    pairs = ToPairGraph(across=True)(Data(adj_t=torch.tensor([[0, 3.0], [0, 0]]).to_sparse()))
    assert pairs.edge_weight.tolist() == pairs.across_weight.tolist() == [3, 3]
