import tracemalloc
from collections import Counter, defaultdict

import networkx as nx
import pytest
import torch
from torch_geometric.data import Data

from pyg_csc.sampler import RandomWalk
from tests.helpers import both_ways, edge_index_of, path, to_data


def walks(data, start, seed=0, **options):
    nodes, offsets = RandomWalk(data, **options)(start, seed)
    return [walk.tolist() for walk in nodes.split(offsets.diff().tolist())]


@pytest.mark.parametrize(
    'data',
    [
        Data(edge_index=edge_index_of((0, 1), (0, 2)), edge_weight=torch.tensor([9.0, 1])),
        Data(
            edge_index=edge_index_of((0, 2), (0, 1), (0, 0)),
            edge_weight=torch.tensor([1e37, 9e37, 0]),
        ),
        Data(edge_index=edge_index_of(*[(0, 1)] * 9, (0, 2))),
    ],
)
def test_steps_follow_weights(data):
    steps = Counter(walk[1] for walk in walks(data, [0] * 20_000, walk_length=2))
    assert set(steps) == {1, 2}
    assert steps[1] / 20_000 == pytest.approx(0.9, abs=0.01)


TRIANGLE_WITH_TAIL = both_ways((0, 1), (1, 2), (0, 2), (2, 3))
DIRECTED = edge_index_of((0, 1), (1, 0), (1, 2), (1, 3), (0, 2), (3, 0), (2, 2), (2, 0), (2, 1))


@pytest.mark.parametrize(
    ('p', 'q'), [(0.5, 2), (1, 1), (4, 0.25), (0.01, 1), (1e9, 1e9), (1, 1e-9)]
)
@pytest.mark.parametrize(
    ('edge_index', 'weight'),
    [
        (TRIANGLE_WITH_TAIL, [1, 2, 3, 4] * 2),
        (TRIANGLE_WITH_TAIL, [1] * 8),
        (DIRECTED, range(1, 10)),
        (DIRECTED, [1, 3, 1, 2, 2, 1, 1, 4, 1]),
    ],
)
def test_step_frequencies_are_the_exact_second_order_ones(edge_index, weight, p, q):
    data = Data(edge_index=edge_index, edge_weight=torch.tensor(weight))
    weight = dict(zip(map(tuple, edge_index.T.tolist()), weight, strict=True))
    seen = defaultdict(Counter)
    for walk in walks(data, torch.arange(4).repeat(5000), walk_length=5, p=p, q=q):
        for t, v, x in zip(walk, walk[1:], walk[2:], strict=False):
            seen[t, v][x] += 1
    assert set(seen) == set(weight)
    for (t, v), count in seen.items():
        bias = [1 / p if x == t else 1 if (t, x) in weight else 1 / q for x in range(4)]
        mass = [weight.get((v, x), 0) * bias[x] for x in range(4)]
        for x in range(4):
            share, total = mass[x] / sum(mass), count.total()
            assert (
                abs(count[x] - share * total) <= 4.5 * (total * share * (1 - share)) ** 0.5 + 1e-3
            )


def test_a_walk_ends_at_a_sink_or_a_lone_node():
    data = Data(edge_index=edge_index_of((1, 2), (2, 3)), num_nodes=5)
    assert walks(data, [1, 4, 3], walk_length=9, q=2) == [[1, 2, 3], [4], [3]]


def test_walk_length_counts_nodes():
    assert walks(path(2), [0], walk_length=3) == [[0, 1, 0]]


def test_a_star_needs_memory_linear_in_its_edges():
    data = to_data(nx.star_graph(50_000))
    walks(path(3), [0], q=2)  # Compiles.
    tracemalloc.start()
    found = walks(data, [1, 2], q=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [walk[1::2] for walk in found] == [[0] * 40] * 2
    assert peak < 100 * data.num_edges


def test_seeds():
    data = to_data(nx.complete_graph(9))
    assert walks(data, [0], seed=1) == walks(data, [0], seed=1) != walks(data, [0], seed=2)


@pytest.mark.parametrize(
    ('attributes', 'options', 'message'),
    [
        ({'edge_weight': torch.tensor([1, -1.0])}, {}, r'edge_weight\[1\] is -1'),
        ({'edge_weight': torch.tensor([torch.nan, 1])}, {}, r'edge_weight\[0\] is nan'),
        ({'edge_weight': torch.ones(3)}, {}, 'each of 2 edges'),
        ({'num_nodes': 1}, {}, 'out of range'),
        ({}, {'p': 0}, 'p must be finite and above 0'),
        ({}, {'q': float('nan')}, 'q must be finite'),
        ({}, {'start': [2]}, 'start holds 2'),
    ],
)
def test_bad_input(attributes, options, message):
    with pytest.raises(ValueError, match=message):
        walks(Data(edge_index=both_ways((0, 1)), **attributes), **{'start': [0], **options})
