import numpy as np
import pytest
import torch

from pyg_csc._graph.adjacency import adjacency_lists


@pytest.mark.parametrize('threads', [1, 2])
@pytest.mark.parametrize('num_edges', [0, 1, 1001])
def test_adjacency_lists_are_a_stable_sort_by_row(threads, num_edges, monkeypatch):
    monkeypatch.setattr('pyg_csc._graph.adjacency.WORTH_A_THREAD', 0)
    torch.set_num_threads(threads)
    random = np.random.default_rng(0)
    (row, column), weight = random.integers(1, 20, (2, num_edges)), random.random(num_edges)
    ptr, neighbor, value = adjacency_lists(row, column, 25, weight)
    order = row.argsort(kind='stable')
    assert ptr.tolist() == row[order].searchsorted(np.arange(26)).tolist()
    assert (neighbor.tolist(), value.tolist()) == (column[order].tolist(), weight[order].tolist())
