"""The torch backend: Adam on batches, for any parts and on any device."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Adam, Optimizer, SparseAdam

from pyg_csc.loader.batches import Blocks, Examples
from pyg_csc.loader.masked import Masked
from pyg_csc.models import LGAL
from pyg_csc.models.count_model import CountModel
from pyg_csc.nn import MaskedLMAggregator
from pyg_csc.sampler.seeds import derive_seed, seeded_torch
from pyg_csc.train.run import Run
from pyg_csc.train.tables import model_tables

_WARM_UP = 0.05  # The part of a run in which a transformer's rate rises.


def default_lr(model: LGAL | CountModel) -> float:
    if isinstance(model, CountModel):
        return 0.3 / model.embedding_dim**0.5
    if isinstance(model.aggr, MaskedLMAggregator):
        return 5e-5
    return 0.4 / max(model.embedding_dim, 100) if isinstance(model.samples, Masked) else 0.01


def train_epoch(model: LGAL | CountModel, run: Run) -> Iterator[None]:
    """Trains on the rest of the run's current epoch, and pauses after each block."""
    blocks = Blocks(model.samples, shuffle=True, seed=run.seed)
    while run.block < model.samples._num_blocks:
        with seeded(model, derive_seed(run.seed, run.epoch, run.block, 0)), _sparse(model):
            run.finish_block(*_train_block(model, blocks[run.epoch, run.block], run))
        yield


def _train_block(model: LGAL | CountModel, contexts: Examples, run: Run) -> tuple[float, int]:
    size = contexts.size
    if size == 0:
        return 0.0, 0
    device = model.embedding.weight.device
    parts = np.array_split(np.arange(size), math.ceil(size / run.batch_size))
    rates = np.linspace(*run.lr_between(run.block), len(parts), endpoint=False)
    if isinstance(model.samples, Masked):
        ends = (run.position(run.block), run.position(run.block + 1))
        rates *= np.minimum(np.linspace(*ends, len(parts) + 1)[1:] / run.epochs / _WARM_UP, 1)
    losses, sizes = [], []
    for index, lr in zip(parts, rates.tolist(), strict=True):
        batch = contexts.take(index).to_data().to(device)
        losses.append(take_step(model, model(batch), run, lr))
        sizes.append(
            batch.num_edges if getattr(model, 'context', None) == 'single' else batch.batch_size
        )
    return float(torch.stack(losses).cpu().double().numpy() @ sizes), sum(sizes)


def take_step(model: Module, loss: Tensor, run: Run, lr: float) -> Tensor:
    loss.backward()
    run.optimizers = run.optimizers or _optimizers(model)
    for optimizer in run.optimizers:
        optimizer.param_groups[0]['lr'] = lr
        optimizer.step()
    model.zero_grad()
    return loss.detach()


def _optimizers(model: Module) -> list[Optimizer]:
    """Made after the first backward pass, which shows whose gradients are sparse."""
    sparse, dense = [], []
    for parameter in model.parameters():
        if parameter.grad is not None and parameter.grad.is_sparse:
            sparse.append(parameter)
        else:
            dense.append(parameter)
    kinds: Any = ((SparseAdam, sparse), (partial(Adam, fused=True), dense))
    return [kind(group) for kind, group in kinds if group]


@contextmanager
def seeded(model: Module, seed: int) -> Iterator[None]:
    """Training mode with a seed. The mode and torch's generator are put back afterwards."""
    was_training = model.training
    model.train().zero_grad()
    try:
        with seeded_torch(seed), torch.enable_grad():
            yield
    finally:
        model.train(was_training)


@contextmanager
def _sparse(model: LGAL | CountModel) -> Iterator[None]:
    """Sparse gradients, so that a step's cost does not grow with the tables."""
    is_dense = isinstance(model.samples, Masked)  # Its softmax moves every row anyway.
    tables = {} if is_dense else {table: table.sparse for table in model_tables(model)}
    try:
        for table in tables:
            table.sparse = True
        yield
    finally:
        for table, sparse in tables.items():
            table.sparse = sparse
