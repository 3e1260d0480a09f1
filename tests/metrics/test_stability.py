import itertools
import math

import networkx as nx
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from torch.nn.functional import one_hot

import pyg_csc as csc
from pyg_csc.metrics import CollapseWarning, stability
from pyg_csc.nn import Aggregator
from tests.helpers import communities, edge_index_of, multigraphs, path, to_data


def test_a_case_worked_by_hand(device):
    x = torch.tensor([[0.0], [1], [4], [99]], device=device)
    result = stability(x, path(3).edge_index.to(device))  # The aggregates are 1, 2 and 1.
    assert result.scale == pytest.approx(8 / 3)
    assert (result.residual * result.scale).tolist() == pytest.approx(
        [1, 1, 3, math.nan], nan_ok=True
    )
    assert result.gap * result.scale == pytest.approx((0 + 4 + 2) / 3)
    assert not result.is_collapsed


def test_theorem_5_1_with_the_delta_similarity_a_csc_is_a_stable_colouring():
    found = set()
    for data in map(to_data, nx.graph_atlas_g()[2:19]):
        for color in map(torch.tensor, itertools.product(range(3), repeat=data.num_nodes)):
            x = one_hot(color, 3).float()
            z = Aggregator('sum')(x, data.edge_index)  # Injective on multisets of one-hot rows.
            is_csc = torch.equal(*((each[:, None] == each).all(-1) for each in (x, z)))
            assert is_csc == (csc.wl.is_equitable(data, color) and csc.wl.is_weak(data, color))
            found.add(is_csc)
    assert found == {False, True}


@given(
    multigraphs(), st.sampled_from(['euclidean', 'l1', 'angle']), st.sampled_from(['mean', 'sum'])
)
def test_theorem_5_2_ggal_is_at_most_n_minus_1_times_lgal(data, distance, aggr):
    source, target = data.edge_index
    n = len(target[source != target].unique())
    assume(n >= 2)
    result = stability(
        torch.randn(data.num_nodes, 3), data.edge_index, aggr=aggr, distance=distance
    )
    assert result.gap * math.comb(n, 2) <= (n - 1) * result.residual.nansum() + 1e-9


def test_the_bound_is_tight():
    result = stability([[0.0], [1], [0.25], [0.75]], edge_index_of((2, 0), (3, 1)))
    assert result.gap == pytest.approx(result.residual.nansum().item())


def test_the_papers_constant_fails_for_ordered_pairs():
    result = stability(torch.eye(20), to_data(nx.complete_graph(20)).edge_index)
    assert result.gap * 20 * 19 / result.residual.max().item() == pytest.approx(496, abs=1)


def test_the_converse_fails():
    x = torch.randn(6, 2).double()
    result = stability(x - x.mean(0), to_data(nx.complete_graph(6)).edge_index, aggr='sum')
    assert result.gap < 1e-12
    assert result.residual.min() > 0.05


def test_drawn_pairs_estimate_the_gap_at_any_scale():
    x, edge_index = torch.randn(200, 4), communities().edge_index
    exact, drawn = stability(x, edge_index), stability(50 * x.numpy(), edge_index, max_pairs=10_000)
    assert (drawn.gap, drawn.scale) == pytest.approx((exact.gap, 50 * exact.scale), rel=0.02)


@pytest.mark.parametrize(
    'x', [torch.zeros(9, 2), 1e-5 * torch.arange(9.0)[:, None], 1e5 + torch.arange(9.0)[:, None]]
)
def test_collapse_is_flagged(x):
    with pytest.warns(CollapseWarning, match='negatives or whitening'):
        result = stability(x, path(9).edge_index)
    assert result.is_collapsed
    assert result.residual.isfinite().all()


def test_bad_input():
    with pytest.raises(ValueError, match='row 1 of x holds NaN'):
        stability([[0.0], [math.nan]], path(2).edge_index)
    with pytest.raises(ValueError, match='at least two nodes'):
        stability(torch.randn(3, 2), edge_index_of((0, 1)))
