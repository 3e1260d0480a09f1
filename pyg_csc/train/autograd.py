"""The torch backend: Adam on the batches of ``model.loader()``, for any parts, on any device."""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager

import torch
from torch.nn import Module

from pyg_csc._utils.devices import in_double
from pyg_csc._utils.seeds import derive_seed, seed_torch, seeded_torch
from pyg_csc.loader.batches import BatchLoader
from pyg_csc.models.table_model import TableModel
from pyg_csc.train.adam import adam_step
from pyg_csc.train.backend import Backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.run import Run


def train_epoch(model: TableModel, run: Run, cluster: Cluster) -> Generator[None, None, None]:
    loader = model.run_loader(run.batch_size, run.seed)
    is_sparse = model.schedule().sparse and cluster.device.type == 'cpu'  # NCCL sums only dense.
    while run.block < run.num_blocks:
        seed = derive_seed(derive_seed(run.seed, run.epoch), 5, run.block, cluster.rank)
        with training(model, seed), _sparse_gradients(model, is_sparse):
            _train_block(model, loader, run, cluster, seed)
        yield


def _train_block(
    model: TableModel, loader: BatchLoader, run: Run, cluster: Cluster, seed: int
) -> None:
    """Every rank draws the same block, and takes its own batch of each step: so none waits."""
    block, weight = loader.blocks[run.epoch, run.block], model.embedding.weight
    steps = math.ceil(block.size / (run.batch_size * cluster.size))
    forward, groups, warm_up = (
        cluster.parallel(model),
        model.parameter_groups(),
        model.schedule().warm_up,
    )
    first, last = run.lr_between(run.block)
    begin, end = (run.position(run.block + i) / run.epochs for i in (0, 1))
    run.step //= cluster.size  # It is above 0 only where a single process was stopped.
    total, count = in_double(weight.new_zeros(())), 0
    while run.step < steps and not run.is_stopped:
        part = run.step * cluster.size + cluster.rank
        start, stop = (each * block.size // (steps * cluster.size) for each in (part, part + 1))
        has_share = start < stop  # A rank without one still takes part in the exchange.
        batch = loader.batch(block, *((start, stop) if has_share else (0, 1)))
        batch = batch.to(weight.device, non_blocking=weight.is_cuda).update({'is_stars': True})
        lr = first + (last - first) * run.step / steps
        if warm_up:
            lr *= min((begin + (end - begin) * (run.step + 1) / steps) / warm_up, 1)
        seed_torch(seed + run.step)
        loss = forward(batch) * has_share
        loss.backward()
        for parameters, share in groups:
            adam_step(parameters.items(), run.state, share * lr)
        size = model.num_examples(batch) * has_share
        total, count, run.step = total + in_double(loss.detach()) * size, count + size, run.step + 1
    loss_sum, examples = cluster.total(float(total), count)
    run.finish_block(loss_sum, round(examples), blocks=int(run.step >= steps))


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
def _sparse_gradients(model: TableModel, is_sparse: bool) -> Iterator[None]:
    """With them, a step's cost does not grow with the tables."""
    tables = {table: table.sparse for table in model.tables()}
    try:
        for table in tables:
            table.sparse = is_sparse
        yield
    finally:
        for table, sparse in tables.items():
            table.sparse = sparse


BACKEND = Backend('torch', (TableModel,), train_epoch)
