import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch, HeteroData
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCN, global_mean_pool
from torch_geometric.transforms import Compose, Constant

from pyg_csc.transforms import AddWLColors, ToWLQuotient
from tests.helpers import cycles, edge_index_of, graph_lists, naive_rounds, numbered, path


def test_colours_are_added_to_a_copy():
    data = path(5)
    assert AddWLColors()(data).wl_color.tolist() == [0, 1, 2, 1, 0]
    assert AddWLColors(1, attr_name='x')(data).x.tolist() == [0, 1, 1, 1, 0]
    assert set(data.keys()) == {'edge_index', 'num_nodes'}


def test_each_node_type_gets_its_colours():
    data = HeteroData(a={'num_nodes': 2}, b={'num_nodes': 1})
    data['a', 'to', 'b'].edge_index = edge_index_of((0, 0))
    assert {k: v.tolist() for k, v in AddWLColors()(data).wl_color_dict.items()} == {
        'a': [0, 1],
        'b': [2],
    }


@given(graph_lists(), st.integers(0, 3), st.sampled_from(['both', 'in', 'out']))
def test_hashed_colours_compare_across_graphs(graphs, rounds, direction):
    transform = AddWLColors(rounds, direction, hashed=True)
    expected = naive_rounds(Batch.from_data_list(graphs), direction)[: rounds + 1][-1]
    assert numbered(torch.cat([transform(data).wl_color for data in graphs])) == expected


def test_hashed_colours_never_change_and_need_a_number_of_rounds():
    assert AddWLColors(2, hashed=True)(path(2)).wl_color.tolist() == [8087930482613502006] * 2
    with pytest.raises(ValueError, match='needs a num_rounds'):
        AddWLColors(hashed=True)


def test_quotients_go_through_a_data_loader():
    graphs, model = [path(20), cycles(9), path(7)], GCN(1, 4, 2)
    (full,) = DataLoader([Constant()(data) for data in graphs], 3)
    (small,) = DataLoader([Compose([Constant(), ToWLQuotient(3)])(data) for data in graphs], 3)
    assert small.num_nodes < full.num_nodes / 2
    lifted = model(small.x, small.edge_index)[small.lift_index]
    torch.testing.assert_close(
        global_mean_pool(lifted, small.batch[small.lift_index]),
        global_mean_pool(model(full.x, full.edge_index), full.batch),
    )
