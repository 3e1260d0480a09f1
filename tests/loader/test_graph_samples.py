from collections import Counter

import networkx as nx
import pytest
import torch
from torch_geometric.data import Data

from pyg_csc.loader import Neighbors, Walks
from tests.helpers import edge_index_of, examples, to_data

CHAIN = Data(edge_index=edge_index_of((0, 1), (1, 2)), num_nodes=4)
WEIGHTED = Data(
    edge_index=edge_index_of((1, 0), (2, 0), (0, 0), (3, 0), (0, 1), (2, 2)),
    edge_weight=torch.tensor([9.0, 1, 5, 0, 2, 1]),
)


def test_windows_on_walks_that_end_early():
    found = examples(Walks(CHAIN, 9, 1, walks_per_node=2).loader())
    assert found == 2 * [(0, [1]), (1, [0, 2]), (2, [1]), (1, [2]), (2, [1])]


def test_walks_can_leave_the_target_out_of_its_context():
    karate = to_data(nx.karate_club_graph())
    for exclude in (False, True):
        found = examples(Walks(karate, walks_per_node=1, exclude_self=exclude).loader())
        assert any(target in context for target, context in found) != exclude


def test_walks_count_visits():
    assert Walks(CHAIN).count.tolist() == [1, 2, 3, 1]


def test_whole_neighbourhoods_carry_weights_and_no_self_loops():
    (batch,) = Neighbors(WEIGHTED, -1).loader()
    assert examples([batch]) == [(0, [1, 2]), (1, [0])]
    assert batch.edge_weight.tolist() == [9, 1, 2]


def test_sampled_neighbours_follow_weights_and_carry_none():
    (batch,) = Neighbors(WEIGHTED, 4, contexts_per_node=3000).loader(10_000)
    count = Counter(v for target, context in examples([batch]) if target == 0 for v in context)
    assert count == pytest.approx({1: 10_800, 2: 1200}, rel=0.1)
    assert batch.edge_weight is None


@pytest.mark.parametrize('kind', [Walks, Neighbors])
def test_keys_and_bad_graphs(kind):
    assert kind(CHAIN).keys == ['0', '1', '2', '3']
    assert kind(Data(edge_index=CHAIN.edge_index, node_names=list('wxyz'))).keys == list('wxyz')
    with pytest.raises(ValueError, match='no edge'):
        kind(Data(edge_index=edge_index_of(), num_nodes=3))
    with pytest.raises(ValueError, match='node_names must name each of 4'):
        kind(Data(edge_index=CHAIN.edge_index, num_nodes=4, node_names=['a']))
    with pytest.raises(TypeError, match='must be a Data'):
        kind(CHAIN.edge_index)
