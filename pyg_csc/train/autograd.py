"""The torch backend: Adam on batches, for any parts and on any device."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn import Module

from pyg_csc._numba.attention import ATTENTION_RATE
from pyg_csc.loader.masked import Masked
from pyg_csc.models import LGAL
from pyg_csc.models.count_model import CountModel
from pyg_csc.nn import AWEAggregator, MaskedLMAggregator
from pyg_csc.sampler.seeds import derive_seed, seed_torch, seeded_torch
from pyg_csc.train.adam import adam_step
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.feed import Block, feed
from pyg_csc.train.run import Run
from pyg_csc.train.tables import model_tables

_WARM_UP = 0.05  # The part of a run in which a transformer's rate rises.


def default_lr(model: LGAL | CountModel) -> float:
    if isinstance(model, CountModel):
        return 0.3 / model.embedding_dim**0.5
    if isinstance(model.aggr, MaskedLMAggregator):
        return 5e-5
    return 0.4 / max(model.embedding_dim, 100) if isinstance(model.samples, Masked) else 0.01


def train_epoch(model: LGAL | CountModel, run: Run, cluster: Cluster) -> Iterator[None]:
    """Trains on the rest of the run's current epoch, and pauses after each block."""
    epoch_seed = derive_seed(run.seed, run.epoch)
    blocks = feed(model.samples, model.embedding.weight.device, epoch_seed)
    while run.block < run.num_blocks:
        seed = derive_seed(epoch_seed, 5, run.block, cluster.rank)
        with training(model, seed), _sparse(model, cluster):
            _train_block(model, blocks(run.block), run, cluster, seed)
        yield


def _train_block(
    model: LGAL | CountModel, block: Block, run: Run, cluster: Cluster, seed: int
) -> None:
    """Every rank draws the same block, and takes its own batch of each step: so none waits."""
    forward, steps = (
        cluster.parallel(model),
        math.ceil(block.size / (run.batch_size * cluster.size)),
    )
    (first, last), parts = run.lr_between(run.block), steps * cluster.size
    begin, end = (run.position(run.block + i) / run.epochs for i in (0, 1))
    groups = _groups(model)
    run.step //= cluster.size  # It is above 0 only where a single process was stopped.
    total, count = model.embedding.weight.new_zeros((), dtype=torch.float64), 0
    while run.step < steps and not run.is_stopped:
        part = run.step * cluster.size + cluster.rank
        start, stop = part * block.size // parts, (part + 1) * block.size // parts
        batch = (
            block.batch(start, stop) if start < stop else block.batch(0, 1)
        )  # Only to take part.
        lr = first + (last - first) * run.step / steps
        if isinstance(model.samples, Masked):
            lr *= min((begin + (end - begin) * (run.step + 1) / steps) / _WARM_UP, 1)
        seed_torch(seed + run.step)
        loss = forward(batch) * (start < stop)
        loss.backward()
        for parameters, share in groups:
            adam_step(parameters, run.state, share * lr)
        size = batch.num_edges if getattr(model, 'context', None) == 'single' else batch.batch_size
        total, count, run.step = (
            total + loss.detach() * size,
            count + size * (start < stop),
            run.step + 1,
        )
    loss_sum, examples = cluster.total(float(total), count)
    run.finish_block(loss_sum, round(examples), blocks=int(run.step >= steps))


def _groups(model: LGAL | CountModel) -> list[tuple[list[Any], float]]:
    """The named parameters, in groups with their share of the learning rate."""
    named, aggr = list(model.named_parameters()), getattr(model, 'aggr', None)
    if not isinstance(aggr, AWEAggregator) or aggr.literal:
        return [(named, 1.0)]
    slow = [each for each in named if each[0].startswith('aggr.')]
    return [
        ([each for each in named if not each[0].startswith('aggr.')], 1.0),
        (slow, ATTENTION_RATE),
    ]


@contextmanager
def training(model: Module, seed: int) -> Iterator[None]:
    """Training mode with a seed. The mode and torch's generator are put back afterwards."""
    was_training = model.training
    model.train().zero_grad()
    try:
        with seeded_torch(seed), torch.enable_grad():
            yield
    finally:
        model.train(was_training)


@contextmanager
def _sparse(model: LGAL | CountModel, cluster: Cluster) -> Iterator[None]:
    """Sparse gradients, so that a step's cost does not grow with the tables."""
    # A softmax over sequences moves every row anyway, and NCCL sums no sparse tensors.
    is_dense = isinstance(model.samples, Masked) or cluster.device.type != 'cpu'
    tables = {table: table.sparse for table in model_tables(model)}
    try:
        for table in tables:
            table.sparse = not is_dense
        yield
    finally:
        for table, sparse in tables.items():
            table.sparse = sparse
