import itertools
import math
import pickle

import networkx as nx
import pytest
import torch
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv, SAGEConv, aggr

import pyg_csc as csc
from pyg_csc.loader import Neighbors, Windows
from pyg_csc.models import LGAL
from tests.helpers import corpus_of, edge_index_of, examples, path, to_data

WINDOWS = Windows(corpus_of('a b c a d e b a', 'c d a'), 2, subsample=0)
SIMILARITIES = ['dot', 'cosine', 'euclidean']
LOSSES = ['logistic', 'softmax', 'sampled_softmax', 'hierarchical_softmax', 'metric']


def spread(model):
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    return model


def first_batch(model):
    return next(iter(model.loader(seed=0)))


@pytest.mark.parametrize(
    ('similarity', 'loss'),
    [pair for pair in itertools.product(SIMILARITIES, LOSSES) if pair != ('dot', 'metric')],
)
def test_every_mix_of_parts_has_a_finite_gradient(similarity, loss, device):
    is_tree = loss == 'hierarchical_softmax'
    for how, negatives, context, tied in itertools.product(
        ['mean', 'sum', 'weighted_sum', aggr.MaxAggregation()],
        [None] if is_tree else ['uniform', 'unigram', 'all'],
        ['whole', 'single'],
        [False] if is_tree else [False, True],
    ):
        model = LGAL(WINDOWS, similarity, how, negatives, loss, 4, context=context, tied=tied).to(
            device
        )
        model(first_batch(model).to(device)).backward()
        gradients = [parameter.grad for parameter in model.parameters()]
        assert len(gradients) == 2 - tied
        assert all(grad.isfinite().all() and grad.any() for grad in gradients)


def test_the_loss_is_word2vecs_written_out():
    model = spread(LGAL(WINDOWS, embedding_dim=4))
    batch = first_batch(model)
    negative = torch.randint(5, (batch.batch_size, 3))
    inputs, outputs = model.embedding.weight, model.target_embedding.weight
    terms = []
    for (target, context), drawn in zip(examples([batch]), negative, strict=True):
        z = inputs[context].mean(0)
        pushed = sum(functional.logsigmoid(-z @ outputs[v]) for v in drawn if v != target)
        terms.append(-functional.logsigmoid(z @ outputs[target]) - pushed)
    torch.testing.assert_close(model(batch, negative), torch.stack(terms).mean())


def test_the_full_softmax_is_cross_entropy():
    model = spread(LGAL(WINDOWS, aggr='sum', loss='softmax', embedding_dim=4))
    targets, contexts = zip(*examples([first_batch(model)]), strict=True)
    z = torch.stack([model.embedding.weight[context].sum(0) for context in contexts])
    expected = functional.cross_entropy(z @ model.target_embedding.weight.T, torch.tensor(targets))
    torch.testing.assert_close(model(first_batch(model)), expected)


def test_skip_gram_is_lgal_with_single_element_contexts():
    single = LGAL(WINDOWS, loss='softmax', context='single')
    pairs = [(target, v) for target, context in examples([first_batch(single)]) for v in context]
    n = len(pairs)
    batch = Data(
        n_id=torch.tensor(pairs).T.flatten(),
        edge_index=edge_index_of(*[(n + i, i) for i in range(n)]),
        batch_size=n,
    )
    whole = LGAL(WINDOWS, loss='softmax')
    whole.load_state_dict(spread(single).state_dict())
    torch.testing.assert_close(single(first_batch(single)), whole(batch))


@pytest.mark.parametrize(('tied', 'floor'), [(True, math.log(20)), (False, math.log(10))])
def test_one_table_cannot_say_that_neighbours_are_unlike_me(tied, floor):
    samples = Neighbors(to_data(nx.complete_bipartite_graph(10, 10)), -1)
    model = LGAL(samples, loss='softmax', embedding_dim=4, tied=tied)
    assert csc.fit(model, 200, seed=0, lr=0.1).losses[-1] == pytest.approx(floor, abs=2e-3)


def test_a_layer_as_aggregator_never_sees_the_target():
    model = LGAL(Neighbors(path(3), -1), aggr=SAGEConv(4, 4), embedding_dim=4)
    batch = Data(n_id=torch.tensor([0, 1]), edge_index=edge_index_of((1, 0), (0, 0)), batch_size=1)
    model(batch).backward()
    assert model.embedding.weight.grad.any(dim=1).tolist() == [False, True, False]
    assert model.aggr.lin_l.weight.grad.any()


@pytest.mark.parametrize(
    ('how', 'matters'), [('weighted_sum', True), (GCNConv(4, 4), True), ('sum', False)]
)
def test_who_is_given_edge_weights(how, matters):
    samples = Neighbors(path(3, edge_weight=torch.tensor([1.0, 2, 3, 4])), -1)
    model = LGAL(samples, aggr=how, loss='softmax', embedding_dim=4)
    batch = first_batch(model)
    weighted = model(batch)
    del batch.edge_weight
    assert (model(batch) != weighted) == matters


def test_a_target_without_context_is_no_example():
    model = spread(LGAL(WINDOWS, loss='softmax'))
    with_lone = Data(n_id=torch.tensor([4, 0, 1]), edge_index=edge_index_of((2, 1)), batch_size=2)
    without = Data(n_id=torch.tensor([0, 1]), edge_index=edge_index_of((1, 0)), batch_size=1)
    assert model(with_lone) == model(without)


def test_new_models_are_equal_until_reset():
    first, second = LGAL(WINDOWS), LGAL(WINDOWS)
    assert torch.equal(first.embedding.weight, second.embedding.weight)
    second.reset_parameters()
    assert not torch.equal(first.embedding.weight, second.embedding.weight)


def test_pickling_keeps_the_tie_and_sparse_gradients():
    model = pickle.loads(pickle.dumps(LGAL(WINDOWS, tied=True, sparse=True)))
    model(first_batch(model)).backward()
    assert model.tied
    assert model.embedding.weight.grad.is_sparse


@pytest.mark.parametrize(
    ('options', 'error', 'message'),
    [
        ({'similarity': 'cos'}, ValueError, "similarity must be one of 'dot'"),
        ({'aggr': 'average'}, ValueError, "aggr must be 'mean'"),
        ({'aggr': torch.nn.Identity()}, TypeError, 'MessagePassing'),
        ({'aggr': SAGEConv(4, 4, flow='target_to_source')}, ValueError, 'flow'),
        ({'loss': 'metric'}, ValueError, "similarity='euclidean'"),
        ({'loss': csc.nn.MetricLoss(), 'similarity': 'cosine'}, ValueError, 'max_score'),
        ({'loss': 'hierarchical_softmax', 'negatives': 'uniform'}, ValueError, 'draws none'),
        ({'loss': 'hierarchical_softmax', 'tied': True}, ValueError, 'tied=True'),
        ({'negatives': csc.sampler.UniformNegatives(9)}, ValueError, 'built for 9 nodes'),
        ({'negatives': 5}, TypeError, 'instance of Negatives'),
        ({'embedding_dim': 0}, ValueError, 'embedding_dim must be at least 1'),
    ],
)
def test_parts_that_do_not_fit(options, error, message):
    with pytest.raises(error, match=message):
        LGAL(WINDOWS, **options)


@pytest.mark.parametrize(
    ('options', 'share'),
    [
        ({}, 0.6),
        ({'target_share': 0.1}, 0.1),
        ({'tied': True}, 0),
        ({'loss': 'sampled_softmax'}, 0),
    ],
)
def test_node2vec_adds_its_targets_only_in_the_usual_form(options, share):
    assert csc.presets.node2vec(path(4), 2, **options).target_share == share
