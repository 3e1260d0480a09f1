"""Turns the name of a part into the part."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import Aggregation

from pyg_csc._utils.checks import check_choice, check_type
from pyg_csc.nn.aggregator import Aggregator
from pyg_csc.nn.loss import BaseLoss, Loss
from pyg_csc.nn.similarity import Similarity
from pyg_csc.nn.traits import classes_by_name

Aggr: TypeAlias = str | Aggregation | MessagePassing


def resolve(name: str, value: Any, named: Mapping[str, Callable[[], Any]], base: type) -> Any:
    if isinstance(value, str):
        return named[check_choice(name, value, named)]()
    return check_type(name, value, base, f'a name or an instance of {base.__name__}')


def resolve_similarity(similarity: str | Similarity) -> Similarity:
    return resolve('similarity', similarity, classes_by_name(Similarity), Similarity)


def resolve_aggr(aggr: Aggr) -> MessagePassing:
    kinds = (str, Aggregation, MessagePassing)
    check_type('aggr', aggr, kinds, 'a name, an Aggregation or a MessagePassing layer')
    if isinstance(aggr, MessagePassing):
        if aggr.flow != 'source_to_target':
            raise ValueError(f"aggr must have flow='source_to_target', got {aggr.flow!r}")
        return aggr
    named = classes_by_name(MessagePassing)
    if isinstance(aggr, str) and aggr in named:
        return named[aggr]()
    try:
        return Aggregator(aggr)
    except ValueError:
        names = ', '.join(map(repr, ['mean', 'sum', 'weighted_mean', *named]))
        raise ValueError(f"aggr must be {names} or one of PyG's names, got {aggr!r}") from None


def resolve_loss(loss: str | BaseLoss, similarity: Similarity, samples: Any = None) -> Any:
    """Without samples there is no tree, so only a contrastive ``Loss`` will do."""
    base = Loss if samples is None else BaseLoss
    if isinstance(loss, str):
        named = classes_by_name(base)
        loss = named[check_choice('loss', loss, named)].from_name(similarity, samples)
    part: Any = check_type('loss', loss, base, 'a name or an instance of Loss')
    if part.score_limit < similarity.max_score:
        raise ValueError(
            f'the similarity scores up to {similarity.max_score}, above the max_score of the '
            f"loss, {part.score_limit}: loss='metric' matches the two"
        )
    return part
