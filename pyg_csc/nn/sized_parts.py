"""The parts of ``LGAL`` that are built from its samples, or must fit them."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from pyg_csc._store.descriptions import config_of, construct
from pyg_csc.nn import named_parts
from pyg_csc.nn.cannot_link import check_pairs
from pyg_csc.nn.loss import BaseLoss
from pyg_csc.nn.traits import traits_of
from pyg_csc.sampler import AllNegatives, Negatives, UniformNegatives, UnigramNegatives

Samples = Any  # With keys, num_nodes, count and has_sequences.


def resolve_aggr(aggr: Any, samples: Samples, loss: BaseLoss, context: str) -> Any:
    traits = traits_of(aggr)
    if samples.has_sequences != traits.has_sequences:
        raise ValueError(
            f'Sentences and Patches go with a SequenceAggregator, and only they: got {samples} '
            f'with aggr={type(aggr).__name__ if not isinstance(aggr, str) else aggr!r}'
        )
    if traits.num_nodes is not None:
        check_size('aggr', traits.num_nodes, samples)
    if traits.has_sequences and context == 'single':
        raise ValueError("attention takes a whole sequence: leave out context='single'")
    if traits.per_candidate and loss.is_hierarchical:
        raise ValueError('AWE needs a key for each candidate, and a hierarchical softmax has none')
    return aggr if traits.has_sequences else named_parts.resolve_aggr(aggr)


def resolve_negatives(
    negatives: str | Negatives | None, loss: BaseLoss, samples: Samples
) -> Negatives:
    if negatives is None:
        negatives = 'all' if loss.covers_all else 'unigram'
    named: dict[str, Callable[[], Negatives]] = {
        'uniform': lambda: UniformNegatives(samples.num_nodes),
        'unigram': lambda: UnigramNegatives(samples.count, node_type=samples.type_numbers()),
        'all': lambda: AllNegatives(samples.num_nodes),
    }
    part = named_parts.resolve('negatives', negatives, named, Negatives)
    check_size('negatives', part.num_nodes, samples)
    if loss.is_hierarchical and not isinstance(part, AllNegatives):
        raise ValueError(
            f'a hierarchical softmax covers all nodes and draws none: leave out negatives={part}'
        )
    return part


def resolve_pairs(pairs: Any, samples: Samples) -> Tensor | None:
    """Takes pairs of keys, or a tensor of ids in the shape of an ``edge_index``."""
    if pairs is not None and not isinstance(pairs, Tensor):
        ids = []
        for pair in pairs:
            is_pair = not isinstance(pair, str) and len(pair) == 2
            if not is_pair or any(key not in samples.keys for key in pair):
                raise ValueError(f'cannot_link holds {pair!r}, which is not a pair of known keys')
            ids.append([samples.keys.index(key) for key in pair])
        pairs = ids
    return None if pairs is None else check_pairs(pairs, samples.num_nodes)


def resized(part: Any, samples: Samples) -> Any:
    """Negatives or a loss for samples that have grown. One without a size stays as it is."""
    config, sized = config_of(part), {'num_nodes': samples.num_nodes, 'count': samples.count}
    if config.get('node_type') is not None:
        sized['node_type'] = samples.type_numbers()
    renewed = {key: value for key, value in sized.items() if key in config}
    return construct(type(part), config | renewed) if renewed else part


def check_size(name: str, num_nodes: int, samples: Samples) -> None:
    if num_nodes != samples.num_nodes:
        raise ValueError(
            f'{name} is built for {num_nodes} nodes, but the samples have {samples.num_nodes}: '
            'build it from samples.count or samples.num_nodes'
        )
