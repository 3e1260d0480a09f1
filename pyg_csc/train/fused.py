"""The Numba backend: plain SGD, a target at a time, on all of torch's threads."""

import math
from collections.abc import Generator
from typing import Any, cast

import numpy as np
from numpy import ndarray
from torch_geometric.nn.aggr import MeanAggregation, SumAggregation

from pyg_csc import loader, nn
from pyg_csc._numba.attention import descend_with_attention
from pyg_csc._numba.contrast import Block
from pyg_csc._numba.logistic import descend, push_apart
from pyg_csc._utils.seeds import derive_seed
from pyg_csc.loader.contexts import Contexts
from pyg_csc.models import LGAL
from pyg_csc.nn.aggregator import WEIGHTED, reduction
from pyg_csc.sampler import AllNegatives, UniformNegatives, UnigramNegatives
from pyg_csc.train.backend import Backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.replica import Replica
from pyg_csc.train.run import Run
from pyg_csc.train.tables import padded, table_obstacle, weights_of
from pyg_csc.train.threads import Trained, train_blocks

_SAMPLES = tuple(getattr(loader, name) for name in loader.__all__)
_DRAWN = (UniformNegatives, UnigramNegatives)
_REDUCTIONS = {MeanAggregation: 'mean', SumAggregation: 'sum'}
_OFTEN = 64  # Tokens of a word, on average.
_MAX_NEGATIVES = 1000  # The loop is unrolled over their scores.
_MANY_NODES, _SHARERS, _APART = 20_000, 8, 32


def obstacle(model: LGAL) -> str | None:
    """What keeps a model off this backend, if anything.

    Types must match exactly, so that a subclass's override is never skipped.
    """
    known: list[tuple[str, object, tuple[type, ...]]] = [
        ('model', model, (LGAL,)),
        ('samples', model.samples, _SAMPLES),
        ('similarity', model.similarity, (nn.DotSimilarity,)),
        ('aggr', model.aggr, (nn.Aggregator, nn.WeightedSumAggregator, nn.AWEAggregator)),
        ('aggr', getattr(model.aggr, 'aggr_module', None), tuple(_REDUCTIONS)),
        ('loss', model.loss, (nn.LogisticLoss, nn.HierarchicalSoftmaxLoss)),
        ('negatives', model.negatives, (AllNegatives,) if _is_tree(model) else _DRAWN),
    ]
    for name, part, kinds in known:
        if type(part) not in kinds:
            return f'{name}={type(part).__name__}'
    if model.bias is not None:
        return 'bias=True'
    if type(model.aggr) is nn.AWEAggregator and (model.aggr.literal or not _is_mean(model)):
        return 'an AWEAggregator that is literal, or is not the mean of a whole context'
    if _is_tree(model) and cast(Any, model.loss).paths()[0].shape[1] > _MAX_NEGATIVES:
        return f'a tree deeper than {_MAX_NEGATIVES}'
    if not _is_tree(model) and model.negatives.amount > _MAX_NEGATIVES:
        return f'more than {_MAX_NEGATIVES} negatives'
    return table_obstacle(model)


def default_lr(model: LGAL) -> float:
    """A mean passes each element only its share of the gradient, so it takes longer steps. Not so
    where a word occurs only a few times: long steps would fit their noise.
    """
    if model.samples.sgd_lr:
        return model.samples.sgd_lr
    if _is_tree(model) and model.context == 'whole' and not _is_mean(model):
        sizes = np.diff(model.samples.draw_block(0, 0, shuffle=True).ptr)  # Whole sentences, maybe.
        return float(f'{0.2 / np.quantile(np.r_[sizes, 6], 0.99):.2g}')
    if not _is_mean(model):
        return 0.035
    return round(0.1 * min(max(model.samples.tokens_per_word() / _OFTEN, 0.35), 1), 3)


def restart(model: LGAL, names: list[str]) -> None:
    """Skip-gram's steps would leave the noise of random targets in rare nodes' vectors."""
    if _is_single(model) and 'target_embedding.weight' in names:
        model.target_embedding.weight.data.zero_()


def _is_tree(model: LGAL) -> bool:
    return isinstance(model.loss, nn.HierarchicalSoftmaxLoss)


def _is_single(model: LGAL) -> bool:
    return model.context == 'single'


def _is_mean(model: LGAL) -> bool:
    return model.context == 'whole' and _reduction(model).endswith('mean')


def _reduction(model: LGAL) -> str:
    return reduction(model.aggr) or _REDUCTIONS[type(model.aggr.aggr_module)]


def train_epoch(model: LGAL, run: Run, cluster: Cluster) -> Generator[None, None, None]:
    epoch_seed = derive_seed(run.seed, run.epoch)
    constrained = [] if model.cannot_link is None else [model.cannot_link.numpy()]

    def train_block(block: int, lr: tuple[float, float]) -> Trained:
        contexts = model.samples.draw_block(block, epoch_seed, shuffle=True)
        negative = None
        if not _is_tree(model):
            seed = derive_seed(epoch_seed, 2, block)
            negative = draw_negatives(model, contexts.target, seed, may_share=run.format > 1)
        examples = as_block(model, contexts, negative)
        loss, count = step(model, tables, examples, lr)
        loss += repel(model, tables[0], count, sum(lr) / 2, derive_seed(epoch_seed, 3, block))
        return Trained(loss, count, [examples.context, examples.candidate, *constrained])

    def replica() -> Replica:  # A fork's row has nothing to do with how often a node occurs.
        count = model.samples.count
        return Replica(count.new_ones(len(count)) if _is_tree(model) else count, weights_of(model))

    with padded(model.tables()) as tables:
        yield from train_blocks(run, cluster, train_block, replica)


def draw_negatives(model: LGAL, target: ndarray, seed: int, may_share: bool = True) -> ndarray:
    """A row for each target. In a table too large for the cache, a few targets share one.

    Those lie ``_APART`` from each other: neighbours in a text would push it all one way.
    """
    negatives: Any = model.negatives
    is_typed = getattr(negatives, 'node_type', None) is not None
    if not may_share or is_typed or negatives.num_nodes < _MANY_NODES:
        return negatives.draw_compiled(target, seed)
    groups = -(-len(target) // (_SHARERS * _APART))
    drawn = negatives.draw_compiled(np.empty(groups * _APART), seed)
    shared = drawn.reshape(groups, _APART * negatives.amount).repeat(_SHARERS, axis=0)
    return shared.reshape(-1, negatives.amount)[: len(target)]


def as_block(model: LGAL, contexts: Contexts, negative: ndarray | None) -> Block:
    """With a row of negatives for each target, or else with its path in the tree."""
    (target, ptr, context, weight), kind = contexts, _reduction(model)
    if weight is None or kind not in WEIGHTED or (kind == 'weighted_mean' and _is_single(model)):
        weight = np.ones(len(context), np.float32)
    elif kind == 'weighted_mean':  # The loop divides by the size.
        size = np.diff(ptr)
        weight = weight * (size / np.add.reduceat(weight, ptr[:-1])).astype(np.float32).repeat(size)
    if negative is None:
        candidate, turn = (table[target] for table in cast(Any, model.loss).paths())
    else:
        candidate, turn = np.c_[target, negative], np.empty((len(target), 0), np.int8)
    return Block(ptr, context, weight, candidate, turn, model.num_frozen)


def step(
    model: LGAL, tables: tuple[ndarray, ...], block: Block, lr: tuple[float, float]
) -> tuple[float, int]:
    """Trains on a block. Returns the summed loss and the number of examples."""
    count = len(block.context if _is_single(model) else block.candidate)
    if len(tables) > 2:  # Those of attention.
        return descend_with_attention(tables, block, lr), count
    return descend(tables, block, _is_single(model), _is_mean(model), lr), count


def repel(model: LGAL, table: ndarray, num_examples: int, lr: float, seed: int) -> float:
    """The cannot-link steps that go with so many examples. Returns their weighted loss."""
    mass = model.cannot_link_weight * num_examples
    if model.cannot_link is None or mass * model.cannot_link.numel() == 0:
        return 0.0
    pairs, steps = model.cannot_link.numpy(), math.ceil(mass)
    drawn = pairs.T[np.random.default_rng(seed).integers(pairs.shape[1], size=steps)]
    return mass / steps * push_apart(table, drawn, lr * mass / steps, model.num_frozen)


BACKEND = Backend('numba', (LGAL,), train_epoch, default_lr, obstacle, restart)
