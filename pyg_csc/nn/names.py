"""Turns the name of a part into the part."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import Aggregation

from pyg_csc._utils.checks import check_choice, check_type
from pyg_csc.nn.aggregator import Aggregator, WeightedSumAggregator
from pyg_csc.nn.loss import LogisticLoss, Loss, MetricLoss, SampledSoftmaxLoss, SoftmaxLoss
from pyg_csc.nn.similarity import CosineSimilarity, DotSimilarity, EuclideanSimilarity, Similarity

Aggr: TypeAlias = str | Aggregation | MessagePassing


def resolve(name: str, value: Any, named: Mapping[str, Callable[[], Any]], base: type) -> Any:
    if isinstance(value, str):
        return named[check_choice(name, value, named)]()
    return check_type(name, value, base, f'a name or an instance of {base.__name__}')


def resolve_similarity(similarity: str | Similarity) -> Similarity:
    named = {'dot': DotSimilarity, 'cosine': CosineSimilarity, 'euclidean': EuclideanSimilarity}
    return resolve('similarity', similarity, named, Similarity)


def resolve_aggr(aggr: Aggr) -> MessagePassing:
    kinds = (str, Aggregation, MessagePassing)
    check_type('aggr', aggr, kinds, 'a name, an Aggregation or a MessagePassing layer')
    if isinstance(aggr, MessagePassing):
        if aggr.flow != 'source_to_target':
            raise ValueError(f"aggr must have flow='source_to_target', got {aggr.flow!r}")
        return aggr
    if aggr == 'weighted_sum':
        return WeightedSumAggregator()
    try:
        return Aggregator(aggr)
    except ValueError:
        raise ValueError(
            "aggr must be 'mean', 'sum', 'weighted_mean', 'weighted_sum' or one of PyG's names, "
            f'got {aggr!r}'
        ) from None


def resolve_loss(loss: str | Loss, similarity: Similarity, **others: Callable[[], Any]) -> Any:
    named: dict[str, Callable[[], Any]] = {
        'logistic': LogisticLoss,
        'softmax': SoftmaxLoss,
        'sampled_softmax': SampledSoftmaxLoss,
        'metric': lambda: MetricLoss(similarity.max_score),
    }
    part = resolve('loss', loss, named | others, Loss)
    if isinstance(part, MetricLoss) and part.max_score < similarity.max_score:
        raise ValueError(
            f'the similarity scores up to {similarity.max_score}, above the max_score of the '
            f"loss, {part.max_score}: loss='metric' matches the two"
        )
    return part
