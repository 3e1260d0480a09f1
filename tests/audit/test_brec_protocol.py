from dataclasses import replace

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
    assert str(result).splitlines()[-1].split() == ['all', '5', '3', '2', 'NO']


def test_encodings_separate_what_message_passing_cannot():
    bicyclopentyl = nx.disjoint_union(nx.cycle_graph(5), nx.cycle_graph(5))
    decalin = nx.cycle_graph(10)
    for graph in (bicyclopentyl, decalin):
        graph.add_edge(0, 5)
    pair = [to_data(bicyclopentyl), to_data(decalin)]
    plain = brec(lambda: GIN(1, 16, 2), pair, epochs=2, seed=2023)
    encoded = brec(
        lambda: GIN(7, 16, 2), pair, epochs=2, transform=AddRandomWalkPE(6, None), seed=2023
    )
    assert (plain.score, encoded.score) == (0, 1)


def test_training_stops_once_the_loss_is_low():
    steps = []

    def make():
        model = csc.models.CSCNet(1, 16, 1)
        model.register_forward_hook(lambda module, *_: steps.append(module.training))
        return model

    brec(make, [cycles(6), cycles(3, 3)], seed=2023)
    assert sum(steps) == 20 * 4
    steps.clear()
    brec(make, [cycles(6), to_data(nx.complete_graph(6))], lr=0.05, seed=2023)
    assert 0 < sum(steps) < 20 * 4


def test_mistakes():
    pair = [cycles(6), cycles(3, 3)]
    with pytest.raises(ValueError, match='for 16 outputs'):
        brec(lambda: GIN(1, 8, 2), pair)
    with pytest.raises(TypeError, match='a new model'):
        brec(GIN(1, 16, 2), pair)
    with pytest.raises(ValueError, match='must be even'):
        brec(lambda: GIN(1, 16, 2), pair[:1])


def test_ten_seeds_without_a_failure_are_comparable():
    pair = [cycles(6), cycles(3, 3)]
    result = brec(Count, pair, batch_size=64)
    assert (list(result.runs), result.is_comparable) == (list(range(100, 1001, 100)), True)
    assert 'NOT comparable' not in str(result)
    assert result.runs[300].t2 == brec(Count, pair, batch_size=64, seed=300).t2
    assert 'NOT comparable with published counts: it has 1 seed' in str(brec(Count, pair, seed=0))
    marked = [graph.update({'pe': torch.rand(6, 2)}) for graph in pair]
    assert 'pe came with the graphs' in str(brec(Count, marked, batch_size=64))


@pytest.mark.parametrize('other', ['a name', 7, torch.tensor(7.0), torch.empty(0, 2)], ids=repr)
def test_attributes_without_rows_are_no_features(other):
    pair = [graph.update({'note': other}) for graph in (cycles(6), cycles(3, 3))]
    assert brec(Count, pair, batch_size=64, seed=0).given == ()


class Count(torch.nn.Module):
    def forward(self, batch):
        return batch.ptr.diff()[:, None] + torch.randn(batch.num_graphs, 16)


def test_a_failure_in_any_seed_counts():
    def run(reliability):
        return BRECResult(torch.tensor([90.0]), torch.tensor([reliability]), ['a'])

    result = replace(run(1.0), runs={seed: run(80.0 if seed == 7 else 1.0) for seed in range(10)})
    assert (result.is_comparable, result.score) == (False, 0)
    assert 'the reliability check fails on 1 pair' in str(result)
    assert result.to_csv().splitlines()[-1].endswith(',NO')
