"""Turns the name of a part into the part, and checks that a given part fits."""

from collections.abc import Callable, Mapping
from typing import Any

from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import Aggregation

from pyg_csc import nn
from pyg_csc._checks import check_choice, check_type
from pyg_csc.loader import Samples
from pyg_csc.sampler import AllNegatives, Negatives, UniformNegatives, UnigramNegatives

AnyLoss = nn.Loss | nn.HierarchicalSoftmaxLoss


def resolve_similarity(similarity: str | nn.Similarity) -> nn.Similarity:
    named = {
        'dot': nn.DotSimilarity,
        'cosine': nn.CosineSimilarity,
        'euclidean': nn.EuclideanSimilarity,
    }
    return _resolve('similarity', similarity, named, nn.Similarity)


def resolve_aggr(aggr: str | Aggregation | MessagePassing) -> MessagePassing:
    kinds = (str, Aggregation, MessagePassing)
    check_type('aggr', aggr, kinds, 'a name, an Aggregation or a MessagePassing layer')
    if isinstance(aggr, MessagePassing):
        if aggr.flow != 'source_to_target':
            raise ValueError(f"aggr must have flow='source_to_target', got {aggr.flow!r}")
        return aggr
    if aggr == 'weighted_sum':
        return nn.WeightedSumAggregator()
    try:
        return nn.Aggregator(aggr)
    except ValueError:
        raise ValueError(
            f"aggr must be 'mean', 'sum', 'weighted_sum' or another of PyG's names, got {aggr!r}"
        ) from None


def resolve_loss(loss: str | AnyLoss, similarity: nn.Similarity, samples: Samples) -> AnyLoss:
    named: dict[str, Callable[[], AnyLoss]] = {
        'logistic': nn.LogisticLoss,
        'softmax': nn.SoftmaxLoss,
        'sampled_softmax': nn.SampledSoftmaxLoss,
        'hierarchical_softmax': lambda: nn.HierarchicalSoftmaxLoss(samples.count),
        'metric': lambda: nn.MetricLoss(similarity.max_score),
    }
    part = _resolve('loss', loss, named, nn.Loss, nn.HierarchicalSoftmaxLoss)
    if isinstance(part, nn.HierarchicalSoftmaxLoss):
        _check_size('loss', part.num_nodes, samples)
    if isinstance(part, nn.MetricLoss) and part.max_score < similarity.max_score:
        raise ValueError(
            f'the similarity scores up to {similarity.max_score}, above the max_score of the '
            f"loss, {part.max_score}: loss='metric' matches the two"
        )
    return part


def resolve_negatives(
    negatives: str | Negatives | None, loss: AnyLoss, samples: Samples
) -> Negatives:
    is_tree = isinstance(loss, nn.HierarchicalSoftmaxLoss)
    if negatives is None:
        is_full = isinstance(loss, nn.SoftmaxLoss) and not isinstance(loss, nn.SampledSoftmaxLoss)
        negatives = 'all' if is_tree or is_full else 'unigram'
    named: dict[str, Callable[[], Negatives]] = {
        'uniform': lambda: UniformNegatives(samples.num_nodes),
        'unigram': lambda: UnigramNegatives(samples.count),
        'all': lambda: AllNegatives(samples.num_nodes),
    }
    part = _resolve('negatives', negatives, named, Negatives)
    _check_size('negatives', part.num_nodes, samples)
    if is_tree and not isinstance(part, AllNegatives):
        raise ValueError(
            f'a hierarchical softmax covers all nodes and draws none: leave out negatives={part}'
        )
    return part


def _resolve(name: str, value: Any, named: Mapping[str, Callable[[], Any]], *bases: type) -> Any:
    if isinstance(value, str):
        return named[check_choice(name, value, named)]()
    return check_type(name, value, bases, f'a name or an instance of {bases[0].__name__}')


def _check_size(name: str, num_nodes: int, samples: Samples) -> None:
    if num_nodes != samples.num_nodes:
        raise ValueError(
            f'{name} is built for {num_nodes} nodes, but the samples have {samples.num_nodes}: '
            'build it from samples.count or samples.num_nodes'
        )
