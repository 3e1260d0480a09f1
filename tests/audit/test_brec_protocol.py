import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.nn import GIN
from torch_geometric.transforms import AddRandomWalkPE

import pyg_csc as csc
from pyg_csc.audit import BRECResult, brec
from pyg_csc.audit.brec_protocol import t_squared
from tests.helpers import cycles, to_data


def test_the_statistic():
    x, y = torch.randn(2, 32, 16, dtype=torch.float64)
    difference = (x - y).numpy()
    mean = difference.mean(0)
    assert t_squared(x, y) == pytest.approx(mean @ np.linalg.solve(np.cov(difference.T), mean))
    assert t_squared(torch.ones(32, 16), torch.zeros(32, 16)) == 0  # Its known blind spot.


def test_the_decision():
    t2, reliability = torch.tensor([[72.0, 1], [73, 1], [500, 500], [500, 73], [90, 2]]).T
    result = BRECResult(t2, reliability, ['a', 'a', 'b', 'b', 'b'])
    assert result.is_separated.tolist() == [False, True, False, True, True]
    assert result.score == 1
    assert str(result).splitlines()[-1].split() == ['all', '5', '3', '2']


def test_encodings_separate_what_message_passing_cannot():
    bicyclopentyl = nx.disjoint_union(nx.cycle_graph(5), nx.cycle_graph(5))
    decalin = nx.cycle_graph(10)
    for graph in (bicyclopentyl, decalin):
        graph.add_edge(0, 5)
    pair = [to_data(bicyclopentyl), to_data(decalin)]
    plain = brec(lambda: GIN(1, 16, 2), pair, epochs=2)
    encoded = brec(lambda: GIN(7, 16, 2), pair, epochs=2, transform=AddRandomWalkPE(6, None))
    assert (plain.score, encoded.score) == (0, 1)


def test_training_stops_once_the_loss_is_low():
    steps = []

    def make():
        model = csc.models.CSCNet(1, 16, 1)
        model.register_forward_hook(lambda module, *_: steps.append(module.training))
        return model

    brec(make, [cycles(6), cycles(3, 3)])
    assert sum(steps) == 20 * 4
    steps.clear()
    brec(make, [cycles(6), to_data(nx.complete_graph(6))], lr=0.05)
    assert 0 < sum(steps) < 20 * 4


def test_mistakes():
    pair = [cycles(6), cycles(3, 3)]
    with pytest.raises(ValueError, match='for 16 outputs'):
        brec(lambda: GIN(1, 8, 2), pair)
    with pytest.raises(TypeError, match='a new model'):
        brec(GIN(1, 16, 2), pair)
    with pytest.raises(ValueError, match='must be even'):
        brec(lambda: GIN(1, 16, 2), pair[:1])
