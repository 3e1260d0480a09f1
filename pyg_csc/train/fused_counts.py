"""The Numba backend for models of counts: AdaGrad, a cell at a time, on all of torch's threads."""

import torch
from numpy import ndarray
from torch import Tensor
from torch.nn import Embedding

from pyg_csc._numba.cells import Side, descend
from pyg_csc._utils.seeds import derive_seed
from pyg_csc.loader.cells import Pairs
from pyg_csc.models import SNE, GloVe, MetricRegression
from pyg_csc.models.count_model import CountModel
from pyg_csc.train.compiled import Compiled
from pyg_csc.train.replica import Replica
from pyg_csc.train.run import Run
from pyg_csc.train.threads import Trained

FIRST_SQUARES = 1.0


class FusedAdaGrad(Compiled):
    models = (CountModel,)
    model: CountModel

    def obstacle(self) -> str | None:
        if type(self.model) not in (GloVe, MetricRegression, SNE):
            return f'model={type(self.model).__name__}'
        return super().obstacle()

    def default_lr(self, epochs: int) -> float:
        """A few dimensions have far to spread, and a likelihood is flatter than GloVe's squares."""
        return max(self.model.embedding_dim**-0.5, 0.1 if self.model.objective.cap else 0.25)

    def start(self, run: Run) -> None:
        super().start(run)
        shape = (2, self.model.samples.num_nodes, 2)
        if 'squares' not in run.state:
            run.state['squares'] = torch.full(shape, FIRST_SQUARES, dtype=torch.float32)
        if run.state['squares'].shape != shape or run.state['squares'].dtype != torch.float32:
            raise ValueError("the checkpoint's optimiser does not fit this model: delete the file")

    def vector_tables(self) -> list[Embedding]:
        return [self.model.embedding, self.model.target_embedding]

    def replica(self, weights: list[Tensor], run: Run) -> Replica:
        return Replica(self.model.samples.count, weights, list(run.state['squares']))

    def train_block(self, tables: tuple[ndarray, ...], run: Run, block: int) -> Trained:
        pairs = self.model.samples.draw_block(block, derive_seed(run.seed, run.epoch), shuffle=True)
        loss = self.step(tables, run.state['squares'].numpy(), pairs, run.lr_between(block))
        return Trained(loss, pairs.size, pairs[:2])

    def step(
        self, tables: tuple[ndarray, ...], squares: ndarray, pairs: Pairs, lr: tuple[float, float]
    ) -> float:
        """Trains on a block, and returns its weighted loss."""
        model = self.model
        biases = (
            each.weight.detach().numpy().ravel() for each in (model.row_bias, model.column_bias)
        )
        rows, columns = map(Side, tables, biases, squares, [model.num_frozen] * 2)
        return descend(rows, columns, tuple(pairs), model.objective, model.embedding_dim, lr)
