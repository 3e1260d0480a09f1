"""The parts of ``LGAL`` that are built from its samples, or must fit them."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn import Embedding

from pyg_csc import nn
from pyg_csc.loader import Samples
from pyg_csc.loader.masked import Masked
from pyg_csc.nn import names
from pyg_csc.nn.cannot_link import check_pairs
from pyg_csc.sampler import AllNegatives, Negatives, UniformNegatives, UnigramNegatives

AnyLoss = nn.Loss | nn.HierarchicalSoftmaxLoss


def resolve_aggr(aggr: Any, samples: Samples, loss: AnyLoss, context: str) -> Any:
    if isinstance(samples, Masked) != isinstance(aggr, nn.SequenceAggregator):
        raise ValueError(
            f'Sentences and Patches go with a SequenceAggregator, and only they: got {samples} '
            f'with aggr={type(aggr).__name__ if not isinstance(aggr, str) else aggr!r}'
        )
    if isinstance(aggr, nn.SequenceAggregator):
        if context == 'single':
            raise ValueError("attention takes a whole sequence: leave out context='single'")
        return aggr
    if isinstance(aggr, nn.AWEAggregator):
        _check_size('aggr', aggr.key.num_embeddings, samples)
        if isinstance(loss, nn.HierarchicalSoftmaxLoss):
            raise ValueError(
                'AWE needs a key for each candidate, and a hierarchical softmax has none'
            )
    return names.resolve_aggr(aggr)


def pretrained_tables(aggr: nn.MaskedLMAggregator, samples: Samples) -> tuple[Any, Embedding, Any]:
    """The model's own tables of contexts and of targets, and its biases."""
    head = aggr.model.get_output_embeddings()
    _check_size('aggr', head.out_features, samples)
    targets = Embedding(head.out_features, head.in_features, device='meta')
    targets.weight = head.weight
    return aggr.model.get_input_embeddings(), targets, head.bias


def resolve_loss(loss: str | AnyLoss, similarity: nn.Similarity, samples: Samples) -> AnyLoss:
    if isinstance(loss, nn.HierarchicalSoftmaxLoss):
        _check_size('loss', loss.num_nodes, samples)
        return loss
    return names.resolve_loss(
        loss, similarity, hierarchical_softmax=lambda: nn.HierarchicalSoftmaxLoss(samples.count)
    )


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
    part = names.resolve('negatives', negatives, named, Negatives)
    _check_size('negatives', part.num_nodes, samples)
    if is_tree and not isinstance(part, AllNegatives):
        raise ValueError(
            f'a hierarchical softmax covers all nodes and draws none: leave out negatives={part}'
        )
    return part


def resolve_pairs(pairs: Any, samples: Samples) -> Tensor | None:
    """Takes pairs of keys, or a tensor of ids in the shape of an ``edge_index``."""
    if pairs is not None and not isinstance(pairs, Tensor):
        ids = []
        for pair in pairs:
            if (
                isinstance(pair, str)
                or len(pair) != 2
                or not all(key in samples.keys for key in pair)
            ):
                raise ValueError(f'cannot_link holds {pair!r}, which is not a pair of known keys')
            ids.append([samples.keys.index(key) for key in pair])
        pairs = ids
    return None if pairs is None else check_pairs(pairs, samples.num_nodes)


def _check_size(name: str, num_nodes: int, samples: Samples) -> None:
    if num_nodes != samples.num_nodes:
        raise ValueError(
            f'{name} is built for {num_nodes} nodes, but the samples have {samples.num_nodes}: '
            'build it from samples.count or samples.num_nodes'
        )
