"""The Numba backend for models of counts: AdaGrad, a cell at a time, on all of torch's threads."""

from collections.abc import Generator

import numpy as np
import torch
from numpy import ndarray

from pyg_csc._numba.cells import Side, descend
from pyg_csc._utils.seeds import derive_seed
from pyg_csc.loader.cells import Pairs
from pyg_csc.models import SNE, GloVe, MetricRegression
from pyg_csc.models.count_model import CountModel
from pyg_csc.train.backend import Backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.replica import Replica
from pyg_csc.train.run import Run
from pyg_csc.train.tables import padded, table_obstacle, weights_of
from pyg_csc.train.threads import Trained, train_blocks

FIRST_SQUARES = 1.0


def obstacle(model: CountModel) -> str | None:
    """What keeps a model off this backend, if anything."""
    if type(model) not in (GloVe, MetricRegression, SNE):
        return f'model={type(model).__name__}'
    return table_obstacle(model)


def default_lr(model: CountModel) -> float:
    """A few dimensions have far to spread; and a likelihood is flatter than GloVe's squares."""
    return max(model.embedding_dim**-0.5, 0.1 if model.objective.cap else 0.25)


def train_epoch(model: CountModel, run: Run, cluster: Cluster) -> Generator[None, None, None]:
    shape = (2, model.samples.num_nodes, 2)
    if 'squares' not in run.state:
        run.state['squares'] = torch.full(shape, FIRST_SQUARES, dtype=torch.float32)
    epoch_seed, squares = derive_seed(run.seed, run.epoch), run.state['squares']
    if squares.shape != shape or squares.dtype != torch.float32:
        raise ValueError("the checkpoint's optimiser does not fit this model: delete the file")

    def train_block(block: int, lr: tuple[float, float]) -> Trained:
        pairs = model.samples.draw_block(block, epoch_seed, shuffle=True)
        loss = step(model, tables, squares.numpy(), pairs, lr)
        return Trained(loss, pairs.size, pairs[:2])

    with padded(model.tables()[:2]) as tables:
        yield from train_blocks(
            run,
            cluster,
            train_block,
            lambda: Replica(model.samples.count, weights_of(model), list(squares)),
        )


def step(
    model: CountModel,
    tables: tuple[ndarray, ...],
    squares: ndarray,
    pairs: Pairs,
    lr: tuple[float, float],
) -> float:
    """Trains on a block, and returns its weighted loss."""
    biases = (
        np.ravel(each.weight.detach().numpy()) for each in (model.row_bias, model.column_bias)
    )
    rows, columns = map(Side, tables, biases, squares, [model.num_frozen] * 2)
    return descend(rows, columns, tuple(pairs), model.objective, model.embedding_dim, lr)


BACKEND = Backend('numba', (CountModel,), train_epoch, default_lr, obstacle)
