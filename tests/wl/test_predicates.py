import itertools

import networkx as nx
import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyg_csc.wl import is_equitable, is_weak, refine
from tests.helpers import cycles, edge_index_of, multigraphs, naive_seen, numbered, path, to_data


@given(multigraphs(6), st.sampled_from(['both', 'in', 'out']), st.integers(0, 3))
def test_both_equal_their_definitions(data, direction, rounds):
    color = refine(data, num_rounds=rounds).color.tolist()
    pairs = list(
        itertools.combinations(zip(color, naive_seen(data, color, direction), strict=True), 2)
    )
    arguments = (data.edge_index, color, data.edge_attr, direction)
    assert is_equitable(*arguments) == all(a[1] == b[1] for a, b in pairs if a[0] == b[0])
    assert is_weak(*arguments) == all(a[0] == b[0] for a, b in pairs if a[1] == b[1])


def test_a_uniform_start_ends_equitable_and_weak_on_all_small_graphs():
    for graph in map(to_data, nx.graph_atlas_g()[:209]):
        color = refine(graph).color
        assert is_equitable(graph, color)
        assert is_weak(graph, color)


def test_labels_can_keep_a_stable_colouring_from_being_weak():
    color = refine(path(3), torch.tensor([0, 1, 2])).color
    assert is_equitable(path(3), color)
    assert not is_weak(path(3), color)


def test_a_six_cycle_is_stable_with_one_colour_or_six():
    for color in ([0] * 6, list(range(6))):
        assert is_equitable(cycles(6), color)
        assert is_weak(cycles(6), color)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.integers(0, 99), st.booleans())
def test_equal_rows_and_columns_of_a_count_matrix_are_a_stable_colouring(kinds, seed, symmetric):
    base = np.random.default_rng(seed).integers(3, size=(4, 4))
    matrix = (base + symmetric * base.T)[np.ix_(kinds, kinds)]
    color = numbered(map(tuple, np.hstack([matrix, matrix.T]).tolist()))
    edge_index, count = edge_index_of(*np.argwhere(matrix).tolist()), matrix[matrix > 0]
    assert is_equitable(edge_index, color, count)
    assert is_weak(edge_index, color, count)
