import heapq
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from pyg_csc import nn
from pyg_csc.sampler import UnigramNegatives
from tests.helpers import edge_index_of


class Doubled(nn.DotSimilarity):
    def forward(self, x, y):
        return 2 * super().forward(x, y)


@pytest.mark.parametrize(
    ('similarity', 'expected'),
    [
        (nn.DotSimilarity(), 6),
        (nn.CosineSimilarity(0.5), 1.2),
        (nn.EuclideanSimilarity(), -(17**0.5)),
        (Doubled(), 12),
    ],
)
def test_similarities_by_row_and_for_all_pairs(similarity, expected):
    assert similarity(torch.tensor([3.0, 4]), torch.tensor([2.0, 0])).item() == pytest.approx(
        expected
    )
    x, y = torch.randn(30, 5), torch.randn(40, 5)
    rows = torch.stack([similarity(row, y) for row in x])
    torch.testing.assert_close(similarity.pairwise(x, y), rows)


@pytest.mark.parametrize('similarity', [nn.CosineSimilarity(), nn.EuclideanSimilarity()])
@pytest.mark.parametrize('value', [0.0, 1.0])
def test_identical_vectors_give_a_finite_metric_loss_and_gradient(similarity, value):
    x = torch.full((3, 4), value, requires_grad=True)
    loss = nn.MetricLoss(similarity.max_score)(similarity(x, x), similarity.pairwise(x, x)).sum()
    loss.backward()
    assert loss.isfinite()
    assert x.grad.isfinite().all()


def test_aggregators():
    x, edge_index = torch.tensor([[1.0], [2], [6]]), edge_index_of((1, 0), (2, 0), (0, 1))
    assert nn.Aggregator('sum')(x, edge_index).tolist() == [[8], [1], [0]]
    assert nn.Aggregator('mean')(x, edge_index).tolist() == [[4], [1], [0]]
    weighted = nn.WeightedSumAggregator()
    assert weighted(x, edge_index, torch.tensor([3, 0.5, 0])).tolist() == [[9], [0], [0]]


@pytest.mark.parametrize(
    ('loss', 'expected'),
    [
        (nn.LogisticLoss(), -math.log(1 / (1 + math.e)) - math.log(1 - 1 / (1 + math.e**2))),
        (nn.SoftmaxLoss(), -math.log(math.exp(-1) / (math.exp(-1) + math.exp(-2)))),
        (nn.MetricLoss(), 1 - math.log(1 - math.exp(-2))),
    ],
)
def test_losses_equal_their_formulas_and_skip_masked_negatives(loss, expected):
    value = loss(torch.tensor([-1.0]), torch.tensor([[-2.0, -torch.inf]]))
    assert value.item() == pytest.approx(expected)


@pytest.mark.parametrize(
    'loss', [nn.LogisticLoss(), nn.SoftmaxLoss(), nn.SampledSoftmaxLoss(), nn.MetricLoss(101)]
)
def test_huge_wrong_scores_give_a_finite_loss_and_a_gradient(loss):
    positive, negative = (torch.tensor(s, requires_grad=True) for s in ([-100.0], [[100.0]]))
    value = loss(positive, negative)
    value.backward()
    assert 199 < value < 202
    assert positive.grad == -1
    assert 0.5 < negative.grad <= 1


def test_the_sampled_softmax_approaches_the_full_one():
    score, target = torch.randn(1, 20), torch.tensor([3])
    negatives = UnigramNegatives(torch.arange(1, 21) ** 2, amount=200_000)
    drawn = negatives(target)
    negative = score.gather(1, drawn).masked_fill(drawn == 3, -torch.inf)
    loss = nn.SampledSoftmaxLoss()(score[:, 3], negative, negatives.log_rate(drawn))
    assert loss.item() == pytest.approx(functional.cross_entropy(score, target).item(), abs=0.03)


@given(st.lists(st.integers(0, 10**9), min_size=2, max_size=40))
def test_the_hierarchical_softmax_is_a_distribution_on_a_huffman_tree(count):
    loss, nodes = nn.HierarchicalSoftmaxLoss(count), torch.arange(len(count))
    forks = loss.forks(nodes)
    assert (-loss(torch.randn(len(count) - 1)[forks], nodes)).exp().sum().item() == pytest.approx(
        1, abs=1e-5
    )
    depth = (loss(torch.zeros(forks.shape), nodes) / math.log(2)).round().long()
    heap, cost = sorted(count), 0
    while len(heap) > 1:
        cost += (joined := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, joined)
    assert (depth * torch.tensor(count)).sum() == cost
