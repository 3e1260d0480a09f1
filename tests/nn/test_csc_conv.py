import networkx as nx
import pytest
import torch
from hypothesis import given
from torch_geometric.data import Batch
from torch_geometric.nn import AttentionalAggregation, global_add_pool

import pyg_csc as csc
from pyg_csc.nn import CSCConv
from tests.helpers import cycles, edge_index_of, multigraphs, partition, path, to_data


def test_the_formula():
    conv, x, e = CSCConv(2, 3, edge_dim=1), torch.randn(3, 2), torch.randn(2, 1)
    out = conv(x, edge_index_of((1, 0), (2, 0)), torch.tensor([2.0, 3]), edge_attr=e)
    message = (conv.lin_message(x[1:]) + conv.lin_edge(e)).sin()
    torch.testing.assert_close(
        out[0], (conv.lin_root(x[0]) + 2 * message[0] + 3 * message[1]).sin()
    )


@pytest.mark.parametrize('directed', [False, True])
@given(multigraphs(10))
def test_each_untrained_layer_is_one_round_of_1_wl(directed, data):
    x = torch.zeros(data.num_nodes, 1) if data.x is None else data.x[:, None].float()
    edge_attr = None if data.edge_attr is None else data.edge_attr.float()
    coloring = csc.wl.refine(data, direction='both' if directed else 'in')
    for rounds in (1, 2, 3):
        conv = CSCConv(-1, 32, edge_dim=None if edge_attr is None else 1, directed=directed)
        x = conv(x, data.edge_index, edge_attr=edge_attr)
        assert partition(x, 1e-3) == coloring.color_at(rounds).tolist()


def test_labels_with_equal_sums_are_told_apart():
    x = torch.tensor([0.0, 1, 3, 0, 2, 2])[:, None]
    out = CSCConv(1, 32)(x, edge_index_of((1, 0), (2, 0), (4, 3), (5, 3)))
    assert (out[0] - out[3]).norm() > 0.1


def graph_partition(graphs):
    batch = Batch.from_data_list(graphs)
    out = csc.models.CSCNet(1, 32, 5)(torch.ones(batch.num_nodes, 1), batch.edge_index)
    return partition(global_add_pool(out, batch.batch), 1e-3)


def test_untrained_it_is_as_fine_as_1_wl_on_all_graphs_up_to_seven_nodes():
    graphs = [to_data(graph) for graph in nx.graph_atlas_g()[1:]]
    assert graph_partition(graphs) == csc.wl.classes(graphs).tolist()


@pytest.mark.slow
def test_untrained_it_is_as_fine_as_1_wl_on_graph8c(data_path):
    graphs = csc.io.read_graphs(data_path('graph8c/graph8c.g6'))
    assert graph_partition(graphs) == csc.wl.classes(graphs).tolist()


def test_the_model_learns():
    batch = Batch.from_data_list([make(n) for n in range(4, 12) for make in (path, cycles)])
    x, y = torch.ones(batch.num_nodes, 1), torch.tensor([0, 1] * 8)
    model = csc.models.CSCNet(1, 16, 2, out_channels=2)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(100):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(
            global_add_pool(model(x, batch.edge_index), batch.batch), y
        )
        loss.backward()
        optimizer.step()
    assert loss < 0.05


def test_edge_features_must_be_announced():
    with pytest.raises(ValueError, match='edge_dim=None and edge_attr is a tensor'):
        CSCConv(1, 2)(torch.ones(2, 1), edge_index_of((0, 1)), edge_attr=torch.ones(1, 3))


def test_a_learned_aggregation_keeps_its_dtype():
    conv, x = CSCConv(4, 4, aggr=AttentionalAggregation(torch.nn.Linear(4, 1))), torch.randn(3, 4)
    expected = conv(x, path(3).edge_index).bfloat16()
    found = conv.bfloat16()(x.bfloat16(), path(3).edge_index)
    torch.testing.assert_close(found, expected, atol=0.05, rtol=0)
