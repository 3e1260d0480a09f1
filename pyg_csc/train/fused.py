"""The Numba backend: plain SGD, a target at a time, on all of torch's threads."""

import math
from typing import Any, cast

import numpy as np
from numpy import ndarray
from torch import Tensor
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
from pyg_csc.train.compiled import Compiled
from pyg_csc.train.replica import Replica
from pyg_csc.train.run import Run
from pyg_csc.train.threads import Trained

_SAMPLES = tuple(getattr(loader, name) for name in loader.__all__)
_DRAWN = (UniformNegatives, UnigramNegatives)
_REDUCTIONS = {MeanAggregation: 'mean', SumAggregation: 'sum'}
_OFTEN = 64  # The mean count of a word from which a mean of contexts takes its full step.
_MAX_NEGATIVES = 1000  # The loop is unrolled over their scores.
_MANY_NODES = 20_000  # From this size on, a table does not fit in the cache.
_SHARERS, _APART = 8, 32  # How many targets then share their negatives, and the gap between them.


class FusedSGD(Compiled):
    models = (LGAL,)
    model: LGAL

    def __init__(self, model: LGAL) -> None:
        super().__init__(model)
        self.is_tree = isinstance(model.loss, nn.HierarchicalSoftmaxLoss)
        self.is_single = model.context == 'single'
        aggregation = type(getattr(model.aggr, 'aggr_module', None))
        self.reduction = reduction(model.aggr) or _REDUCTIONS.get(aggregation, '')
        self.is_mean = not self.is_single and self.reduction.endswith('mean')
        self.is_cbow = self.is_mean and self.reduction == 'mean' and bool(model.samples.cbow_lr)

    def obstacle(self) -> str | None:
        model = self.model
        known: list[tuple[str, object, tuple[type, ...]]] = [
            ('model', model, (LGAL,)),
            ('samples', model.samples, _SAMPLES),
            ('similarity', model.similarity, (nn.DotSimilarity,)),
            ('aggr', model.aggr, (nn.Aggregator, nn.WeightedSumAggregator, nn.AWEAggregator)),
            ('aggr', getattr(model.aggr, 'aggr_module', None), tuple(_REDUCTIONS)),
            ('loss', model.loss, (nn.LogisticLoss, nn.HierarchicalSoftmaxLoss)),
            ('negatives', model.negatives, (AllNegatives,) if self.is_tree else _DRAWN),
        ]
        for name, part, kinds in known:
            if type(part) not in kinds:
                return f'{name}={type(part).__name__}'
        if model.bias is not None:
            return 'bias=True'
        if type(model.aggr) is nn.AWEAggregator and (model.aggr.literal or not self.is_mean):
            return 'an AWEAggregator that is literal, or is not the mean of a whole context'
        if self.is_tree and cast(Any, model.loss).paths()[0].shape[1] > _MAX_NEGATIVES:
            return f'a tree deeper than {_MAX_NEGATIVES}'
        if not self.is_tree and model.negatives.amount > _MAX_NEGATIVES:
            return f'more than {_MAX_NEGATIVES} negatives'
        return super().obstacle()

    def default_lr(self, epochs: int) -> float:
        """Outside CBOW, a mean passes each element only its share of the gradient, so it takes
        longer steps. They are shorter where words are rare, since long steps would fit the noise.
        """
        samples = self.model.samples
        if rate := samples.sgd_lr(epochs) or (samples.cbow_lr if self.is_cbow else None):
            return rate
        if self.is_mean:
            return round(0.1 * min(max(samples.tokens_per_word() / _OFTEN, 0.35), 1), 3)
        if self.is_tree and not self.is_single:  # A sum may be of whole sentences.
            sizes = np.diff(samples.draw_block(0, 0, shuffle=True).ptr)
            return float(f'{0.2 / np.quantile(np.r_[sizes, 6], 0.99):.2g}')
        return 0.035

    def start(self, run: Run) -> None:
        """Skip-gram's steps would leave the noise of random targets in rare nodes' vectors."""
        untouched = self.model.fix_start()
        self.is_cbow &= run.has_undivided_steps
        if self.is_single and 'target_embedding.weight' in untouched:
            self.model.target_embedding.weight.data.zero_()

    def replica(self, weights: list[Tensor], run: Run) -> Replica:
        """A fork's row has nothing to do with how often the node of that number occurs."""
        count = self.model.samples.count
        return Replica(count.new_ones(len(count)) if self.is_tree else count, weights)

    def train_block(self, tables: tuple[ndarray, ...], run: Run, block: int) -> Trained:
        seed, lr = derive_seed(run.seed, run.epoch), run.lr_between(block)
        contexts, negative = self.model.samples.draw_block(block, seed, shuffle=True), None
        if not self.is_tree:
            negative = self.draw_negatives(
                contexts.target, derive_seed(seed, 2, block), run.shares_negatives
            )
        examples = self.as_block(contexts, negative)
        loss, count = self.step(tables, examples, lr)
        changed = [examples.context, examples.candidate]
        if self.model.cannot_link is not None:
            changed.append(pairs := self.model.cannot_link.numpy())
            # Where a word takes its window's whole step, the pairs need as many more to keep up.
            steps = len(examples.context) if self.is_cbow else count
            term = self.repel(tables[0], pairs, steps, sum(lr) / 2, derive_seed(seed, 3, block))
            loss += term * (count / max(steps, 1))
        return Trained(loss, count, changed)

    def draw_negatives(self, target: ndarray, seed: int, may_share: bool = True) -> ndarray:
        """A row for each target. In a table too large for the cache, a few targets share one.

        Those lie ``_APART`` from each other: neighbours in a text would push it all one way.
        """
        negatives: Any = self.model.negatives
        is_typed = getattr(negatives, 'node_type', None) is not None
        if not may_share or is_typed or negatives.num_nodes < _MANY_NODES:
            return negatives.draw_compiled(target, seed)
        groups = -(-len(target) // (_SHARERS * _APART))
        drawn = negatives.draw_compiled(np.empty(groups * _APART), seed)
        shared = drawn.reshape(groups, _APART * negatives.amount).repeat(_SHARERS, axis=0)
        return shared.reshape(-1, negatives.amount)[: len(target)]

    def as_block(self, contexts: Contexts, negative: ndarray | None) -> Block:
        """The examples with a row of negatives for each target, or with its path in the tree."""
        target, ptr, context, weight = contexts
        is_averaged = self.reduction == 'weighted_mean'
        if weight is None or self.reduction not in WEIGHTED or (is_averaged and self.is_single):
            weight = np.ones(len(context), np.float32)
        elif is_averaged:  # The loop divides by the size.
            size = np.diff(ptr)
            factor = size / np.add.reduceat(weight, ptr[:-1])
            weight = weight * factor.astype(np.float32).repeat(size)
        if negative is None:
            candidate, turn = (table[target] for table in cast(Any, self.model.loss).paths())
        else:
            candidate, turn = np.c_[target, negative], np.empty((len(target), 0), np.int8)
        return Block(ptr, context, weight, candidate, turn, self.model.num_frozen)

    def step(
        self, tables: tuple[ndarray, ...], block: Block, lr: tuple[float, float]
    ) -> tuple[float, int]:
        """Trains on a block. Returns the summed loss and the number of examples."""
        count = len(block.context if self.is_single else block.candidate)
        if len(tables) > 2:  # The others are the queries and keys of attention.
            return descend_with_attention(tables, block, self.is_cbow, lr), count
        return descend(tables, block, self.is_single, self.is_mean, self.is_cbow, lr), count

    def repel(
        self, table: ndarray, pairs: ndarray, num_examples: int, lr: float, seed: int
    ) -> float:
        """Takes the cannot-link steps for a number of examples. Returns their weighted loss."""
        mass = self.model.cannot_link_weight * num_examples
        if mass == 0 or pairs.size == 0:
            return 0.0
        steps = math.ceil(mass)
        drawn = pairs.T[np.random.default_rng(seed).integers(pairs.shape[1], size=steps)]
        return mass / steps * push_apart(table, drawn, lr * mass / steps, self.model.num_frozen)
