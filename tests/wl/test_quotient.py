import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE
from torch_geometric.nn.resolver import aggregation_resolver

from pyg_csc.nn import quotient_pool
from pyg_csc.wl import coarsen, quotient, refine
from tests.helpers import cycles, multigraphs, path, to_data

# Each model, the rounds that it needs beyond its depth, and whether it needs twins.
MODELS = [(GIN, 0, False), (GraphSAGE, 0, False), (GAT, 0, True), (GCN, 1, True)]


def with_features(data):
    labels = torch.zeros(data.num_nodes, dtype=torch.long) if data.x is None else data.x
    data.x = torch.randn(2, 3, dtype=torch.float64)[labels]
    return data


def outputs_and_gradients(model, data, weight):
    out = model(data.x, data.edge_index, edge_weight=data.edge_weight, edge_attr=data.edge_attr)
    out = out[data.lift_index] if 'lift_index' in data else out
    return out, torch.autograd.grad((out * weight).sum(), list(model.parameters()))


def assert_same(model, data, small):
    weight = torch.randn(data.num_nodes, 4, dtype=torch.float64, device=data.x.device)
    torch.testing.assert_close(
        *(outputs_and_gradients(model, each, weight) for each in (small, data))
    )


@pytest.mark.parametrize(('kind', 'extra', 'twins'), MODELS)
@pytest.mark.parametrize('depth', [1, 2])
@settings(max_examples=40)
@given(multigraphs())
def test_an_unchanged_model_gives_the_same_outputs_and_gradients(kind, extra, twins, depth, data):
    options = {}
    if data.edge_attr is not None and kind is GCN:
        data.edge_weight, data.edge_attr = data.edge_attr.double() + 1, None
        is_loop = data.edge_index[0] == data.edge_index[1]
        data.edge_weight[is_loop] = 2  # Of several loops at a node, GCN keeps whichever is last.
    elif data.edge_attr is not None:
        data.edge_attr, options = (
            data.edge_attr.double()[:, None],
            {'edge_dim': 1} if kind is GAT else {},
        )
    model = kind(3, 4, depth, act='tanh', **options).double()
    assert_same(model, with_features(data), quotient(data, depth + extra, twins=twins))


@pytest.mark.parametrize(('kind', 'extra', 'twins'), MODELS)
def test_a_batch_shares_nodes_between_its_graphs(kind, extra, twins, device):
    graphs = [path(n, y=torch.tensor([n])) for n in range(2, 30)]
    batch = with_features(Batch.from_data_list(graphs)).to(device)
    small = quotient(batch, 3 + extra)
    assert small.num_nodes < batch.num_nodes / 10
    assert small.count.tolist() == small.lift_index.bincount(minlength=small.num_nodes).tolist()
    assert torch.equal(small.y, batch.y)
    assert torch.equal(small.batch, batch.batch)
    assert_same(kind(3, 4, 3).double().to(device), batch, small)


def test_the_extra_round_and_the_twins_are_needed():
    data = with_features(to_data(nx.lollipop_graph(4, 6)))
    model = GCN(3, 4, 1).double()
    for small in (quotient(data, 1), quotient(data, 2, twins=False)):
        with pytest.raises(AssertionError):
            assert_same(model, data, small)


@given(multigraphs())
def test_without_twins_there_is_one_node_a_colour(data):
    small, coloring = quotient(data, twins=False), refine(data, direction='in')
    assert small.num_nodes == coloring.num_colors
    assert torch.equal(small.lift_index, coloring.color)


def test_small_cases():
    assert quotient(cycles(6), twins=False).edge_index.tolist() == [[0, 0], [0, 0]]
    assert quotient(cycles(6)).edge_index.tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]
    assert quotient(path(3, x=['a', 'b', 'a'])).x == ['a', 'b']
    assert quotient(Data()).num_nodes == 0


def test_every_attribute_follows_and_colours():
    pe, bond = torch.tensor([0, 1, 1, torch.nan, 1, 1, 0])[:, None], torch.zeros(12)
    data = path(7, x=torch.ones(7, 1), pe=pe, bond=bond, y=torch.arange(7), mask=pe[:, 0] > 0)
    data.node_names, data.n_id = list('abcdefg'), torch.arange(7)
    small = quotient(data, 0, twins=False)
    assert small.lift_index.tolist() == [0, 1, 1, 2, 1, 1, 0]
    torch.testing.assert_close(small.pe[small.lift_index], pe, equal_nan=True)
    assert (small.node_names, small.n_id.tolist()) == (['a', 'b', 'd'], [0, 1, 3])
    assert len(small.bond) == small.num_edges
    assert small.y is data.y
    assert small.mask is data.mask
    assert quotient(data, twins=False).num_nodes == 4
    bond[0] = 1
    assert quotient(data, twins=False).num_nodes == 7


def test_attrs_chooses_what_colours():
    data = path(3, x=torch.ones(3), pos=torch.randn(3, 2), y=torch.tensor([0, 1, 0]))
    assert quotient(data).num_nodes == 3
    small = quotient(data, attrs=['x', 'y'])
    assert (small.y.tolist(), small.pos.tolist()) == ([0, 1], data.pos[:2].tolist())
    with pytest.raises(ValueError, match="attrs names 'pe'"):
        quotient(data, attrs=['pe'])


@pytest.mark.parametrize('aggr', ['sum', 'mean', 'max', 'median'])
def test_pooling_gives_the_original_graphs_rows(aggr):
    graphs = [path(9), cycles(5), path(2), to_data(nx.star_graph(7))]
    for data in graphs:
        data.x, data.pe = torch.ones(data.num_nodes, 1), (torch.arange(data.num_nodes) < 1)[:, None]
    model, full = GIN(2, 4, 3), Batch.from_data_list(graphs)

    def nodes(data):
        return model(torch.cat([data.x, data.pe], dim=1), data.edge_index)

    expected = aggregation_resolver(aggr)(nodes(full), full.batch)
    for small in (quotient(full, 3), Batch.from_data_list([quotient(g, 3) for g in graphs])):
        torch.testing.assert_close(quotient_pool(nodes(small), small, aggr), expected)
    small = quotient(graphs[3], 3)
    torch.testing.assert_close(quotient_pool(nodes(small), small, aggr), expected[3:])
    with pytest.raises(ValueError, match='each of the 2 nodes of the quotient'):
        quotient_pool(nodes(graphs[3]), small)
    with pytest.raises(ValueError, match='no lift_index'):
        quotient_pool(nodes(full), full)


@pytest.mark.parametrize('compress', [quotient, coarsen])
def test_a_second_compression_is_refused(compress):
    with pytest.raises(ValueError, match='compress the original graph'):
        compress(quotient(path(5)))


@pytest.mark.parametrize('form', [torch.tensor, np.array, list])
def test_no_node_gets_the_label_of_another(form):
    data = path(4, x=torch.ones(4, 1), label=form([0, 1, 2, 3]))
    assert quotient(data, attrs='x').label is data.label
    small = quotient(data)
    lifted = small.label if form is list else small.label[small.lift_index]
    assert list(lifted) == [0, 1, 2, 3]


def test_a_batch_of_quotients_has_the_links_of_the_originals():
    graphs = [path(n, edge_label_index=torch.tensor([[0], [n - 1]])) for n in (5, 6)]
    typed = [each.to_heterogeneous() for each in map(path, (5, 6))]
    for graph, each in zip(graphs, typed, strict=True):
        each.edge_stores[0].edge_label_index = graph.edge_label_index
    for own in (graphs, typed):
        small = Batch.from_data_list(list(map(quotient, own)))
        assert small.edge_stores[0].edge_label_index.tolist() == [[0, 5], [4, 10]]
