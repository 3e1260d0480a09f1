"""The compiled loop against its definition, ``LGAL.forward``."""

import copy

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import pyg_csc as csc
from pyg_csc._numba.attention import ATTENTION_RATE
from pyg_csc.loader import Neighbors
from pyg_csc.loader.contexts import Contexts
from pyg_csc.models import LGAL
from pyg_csc.train.compiled import padded
from pyg_csc.train.fused import FusedSGD
from tests.helpers import corpus_of, path, to_data


def block(target, sizes, context, weight=None):
    ptr = np.cumsum([0, *sizes])
    weight = None if weight is None else np.float32(weight)
    return Contexts(np.int32(target), ptr, np.int32(context), weight)


def fused_steps(model, contexts, negative, lr):
    with padded(model.tables()) as tables:
        ready = FusedSGD(model).as_block(contexts, None if negative is None else np.int32(negative))
        return FusedSGD(model).step(tables, ready, (lr, lr))[0]


def torch_steps(model, contexts, negative, lr, is_undivided=False):
    rates = [
        {'params': p, 'lr': lr * ATTENTION_RATE ** ('aggr' in n)}
        for n, p in model.named_parameters()
    ]
    optimizer, total = torch.optim.SGD(rates), 0
    for i in range(len(contexts.target)):
        batch = contexts.take(np.array([i])).to_data()
        count = batch.num_edges if model.context == 'single' else 1
        loss = count * model(batch, None if negative is None else torch.tensor(negative)[[i]])
        optimizer.zero_grad()
        loss.backward()
        if is_undivided:
            model.embedding.weight.grad *= batch.num_edges
        optimizer.step()
        total += loss.item()
    return total


@pytest.mark.parametrize('context', ['whole', 'single'])
@pytest.mark.parametrize('aggr', ['mean', 'sum', 'weighted_sum', 'weighted_mean'])
@pytest.mark.parametrize('tied', [False, True])
@pytest.mark.parametrize(('dim', 'amount'), [(13, 5), (130, 11)])
@pytest.mark.parametrize('steps', [1, 12])
def test_steps_of_both_backends_agree(context, aggr, tied, dim, amount, steps):
    random = np.random.default_rng(0)
    sizes = random.integers(1, 9, steps)
    ids = random.integers(6, size=sum(sizes))  # Few nodes, so that ids repeat within a step.
    contexts = block(random.integers(6, size=steps), sizes, ids, random.random(len(ids)))
    negative = random.integers(6, size=(steps, amount))
    model = LGAL(Neighbors(path(6)), aggr=aggr, embedding_dim=dim, context=context, tied=tied)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=dim**-0.25)
    twin, before = copy.deepcopy(model), model.embeddings().vectors

    loss = fused_steps(model, contexts, negative, 0.02)
    assert loss == pytest.approx(torch_steps(twin, contexts, negative, 0.02), rel=2e-5)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), atol=2e-5, rtol=0)
    assert (model.embedding.weight - before).abs().max() > 1e-3


@pytest.mark.parametrize('preset', [csc.presets.word2vec, csc.presets.awe])
def test_each_word_of_a_window_takes_the_whole_step_of_their_mean(preset):
    random = np.random.default_rng(0)
    sizes = random.integers(1, 9, 12)
    contexts = block(random.integers(6, size=12), sizes, random.integers(6, size=sum(sizes)))
    negative, model = random.integers(6, size=(12, 5)), preset(corpus_of('a b c d e f'), 16)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    twin, divided = copy.deepcopy(model), copy.deepcopy(model)
    fused_steps(model, contexts, negative, 0.02)
    torch_steps(twin, contexts, negative, 0.02, is_undivided=True)
    torch_steps(divided, contexts, negative, 0.02)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), atol=5e-5, rtol=0)
    assert (model.embedding.weight - divided.embedding.weight).abs().max() > 0.01


def test_scores_of_100_give_a_finite_loss_and_a_full_step():
    model = LGAL(Neighbors(path(3)), embedding_dim=1)
    model.embedding.weight.data.fill_(10)
    model.target_embedding.weight.data = torch.tensor([[-10.0], [10], [-10]])
    assert fused_steps(model, block([0], [1], [0]), [[1, 2]], 0.1) == pytest.approx(200)
    assert model.target_embedding.weight.flatten().tolist() == pytest.approx([-9, 9, -10])
    assert model.embedding.weight[0].item() == pytest.approx(8)


def test_a_summed_loss_past_two_to_the_27th_still_grows():
    model = LGAL(Neighbors(path(3)), embedding_dim=1)
    model.embedding.weight.data = torch.tensor([[2.0**14], [0], [0]])
    model.target_embedding.weight.data.fill_(-(2.0**14))
    contexts = block([1] * 1001, [1] * 1001, [0] + [2] * 1000)
    assert fused_steps(model, contexts, [[1]] * 1001, 0.0) - 2**28 == pytest.approx(
        1000 * np.log(2), rel=1e-4
    )


def test_the_neighbours_of_a_hub_do_not_add_up_to_one_huge_step():
    samples = Neighbors(to_data(nx.star_graph(20_000)), -1)
    emb = csc.fit(LGAL(samples, embedding_dim=8, context='single'), 3, seed=0)
    assert max(emb.losses) < 5.5 * np.log(2)  # Untrained, each of six terms is ln 2.


@pytest.mark.parametrize('tied', [False, True])
def test_steps_with_attention_agree(tied):
    random = np.random.default_rng(0)
    sizes = [*random.integers(1, 9, 11), 40]
    contexts = block(random.integers(6, size=12), sizes, random.integers(6, size=sum(sizes)))
    negative = random.integers(6, size=(12, 5))
    model = LGAL(Neighbors(path(6)), aggr=csc.nn.AWEAggregator(6, 16), embedding_dim=16, tied=tied)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.aggr.key.weight.data *= 7
    assert (model.aggr.key.weight @ model.aggr.query.weight.T).max() > 3.5  # Past the cap.
    twin = copy.deepcopy(model)
    loss = fused_steps(model, contexts, negative, 0.005)
    assert loss == pytest.approx(torch_steps(twin, contexts, negative, 0.005), rel=1e-4)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), atol=1e-5, rtol=0)


@pytest.mark.parametrize('context', ['whole', 'single'])
@pytest.mark.parametrize('dim', [13, 130])
def test_steps_of_a_hierarchical_softmax_agree(context, dim):
    random = np.random.default_rng(0)
    sizes = random.integers(1, 9, 30)
    contexts = block(np.arange(30) % 12, sizes, random.integers(12, size=sum(sizes)))
    tree = csc.nn.HierarchicalSoftmaxLoss(2.0 ** np.arange(12))  # Paths of 1 to 11 forks.
    model = LGAL(Neighbors(path(12)), loss=tree, embedding_dim=dim, context=context)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=dim**-0.25)
    twin = copy.deepcopy(model)
    loss = fused_steps(model, contexts, None, 0.02)
    assert loss == pytest.approx(torch_steps(twin, contexts, None, 0.02), rel=2e-5)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), atol=2e-5, rtol=0)


def test_shared_negatives_keep_their_distribution_and_lie_apart():
    count = torch.ones(30_000)
    count[0] = 30_000
    samples = csc.loader.Neighbors(Data(edge_index=torch.arange(30_000).view(2, -1)))
    model = LGAL(samples, negatives=csc.sampler.UnigramNegatives(count, 5, 1), embedding_dim=2)
    target = np.zeros(10_001, np.int32)
    rows = FusedSGD(model).draw_negatives(target, 0)
    assert rows.shape == (10_001, 5)
    assert (rows == 0).mean() == pytest.approx(0.5, abs=0.03)
    assert np.array_equal(rows[:32], rows[32:64])
    assert (rows[1:] == rows[:-1]).all(axis=1).mean() < 0.01
    assert FusedSGD(model).draw_negatives(target[:0], 0).shape == (0, 5)
    unshared = FusedSGD(model).draw_negatives(target, 0, may_share=False)
    assert np.array_equal(unshared, model.negatives.draw_compiled(target, 0))
