import networkx as nx
import pytest
import torch
from hypothesis import given, settings
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE

from pyg_csc.wl import quotient, refine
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
