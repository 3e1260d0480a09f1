from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Embedding, Parameter
from torch_geometric.data import Data

from pyg_csc._cooccurrence.factors import spectral_start
from pyg_csc._numba.cells import Objective
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.resources import check_tables
from pyg_csc.data import Embeddings
from pyg_csc.loader.cells import Cells
from pyg_csc.models.model import Schedule
from pyg_csc.models.table_model import TableModel
from pyg_csc.nn.tables import new_table, read_rows


class CountModel(TableModel):
    """What ``GloVe``, ``MetricRegression`` and ``SNE`` have in common.

    Each gives a pair the score η = closeness(xᵢ, cⱼ) + aᵢ + bⱼ, and sets it against the pair's
    count. The vectors start from a spectral embedding, and the result is the mean of the two
    tables, centred. It holds 8 bytes a count, and about four times that while the start is made.

    Attributes:
        embedding: The vectors x of the rows.
        target_embedding: The vectors c of the columns; the same table if tied.
        row_bias: a.
        column_bias: b.
    """

    samples: Cells

    def __init__(
        self, data: Data, embedding_dim: int, tied: bool, num_zeros: int, objective: Objective, /
    ) -> None:
        super().__init__()
        self.embedding_dim, self.objective = check_int('embedding_dim', embedding_dim), objective
        self.samples = data if isinstance(data, Cells) else Cells(data, num_zeros)
        check_tables(6, self.samples.num_nodes, embedding_dim)  # Most are for the start.
        self.embedding = new_table(len(self.keys), embedding_dim)
        self.target_embedding = self.embedding if tied else new_table(len(self.keys), embedding_dim)
        self.row_bias, self.column_bias = new_table(len(self.keys), 1), new_table(len(self.keys), 1)
        if self.samples.has_data:
            self.reset_parameters()

    def config(self) -> dict[str, Any]:
        return super().config() | {'data': self.samples}

    def schedule(self) -> Schedule:
        """A small matrix needs more passes, for enough steps."""
        epochs = min(max(10**7 // self.samples.matrix.nnz, 15), 500)
        usual = self._schedule(epochs, lr=0.3 / self.embedding_dim**0.5, batch_size=4096)
        # The spectral start fits closely, and the first steps are the longest.
        return usual._replace(overshoot=100.0)

    def tables(self) -> list[Embedding]:
        return [*super().tables(), self.row_bias, self.column_bias]

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Goes back to the spectral start, which is always the same."""
        self.samples.check()
        start, *biases = spectral_start(self.samples.matrix, self.embedding_dim)
        scale = (2 * self.objective.closeness or 1) ** -0.5
        generator, spread = torch.Generator().manual_seed(0xC5C), 0.1 / self.embedding_dim**0.5
        for table in (self.target_embedding, self.embedding):  # The noise wakes unused dimensions.
            table.weight.copy_(
                scale * start + spread * torch.randn(start.shape, generator=generator)
            )
        # A dot product is minus half the squared distance, plus half of each squared length.
        lengths = 0 if self.objective.closeness else start.square().sum(dim=1) / 2
        for table, bias in zip((self.row_bias, self.column_bias), biases, strict=True):
            table.weight[:, 0] = bias - lengths

    def loader(
        self, batch_size: int = 4096, shuffle: bool = False, **kwargs: Any
    ) -> Iterable[Data]:
        """Batches of cells for :meth:`forward`: ``pair``, ``count`` and ``weight``."""
        return self.samples.loader(batch_size, shuffle, **kwargs)

    def score(self, row: Tensor, column: Tensor) -> Tensor:
        """η, the log of the count that the model expects, for ids that broadcast."""
        x, c = self.embedding(row), self.target_embedding(column)
        if self.objective.closeness:
            square = (x - c).square().sum(dim=-1)
            close = -self.objective.closeness * (
                square.log1p() if self.objective.heavy_tail else square
            )
        else:
            close = (x * c).sum(dim=-1)
        return close + (self.row_bias(row) + self.column_bias(column)).squeeze(-1)

    def forward(self, batch: Data) -> Tensor:
        """The mean weighted loss of a batch's cells."""
        return (batch.weight * self.cell_loss(self.score(*batch.pair), batch.count)).mean()

    def cell_loss(self, eta: Tensor, count: Tensor) -> Tensor:
        """The loss of each cell: 0 where the model expects its very count."""
        raise NotImplementedError

    def embeddings(self) -> Embeddings:
        """The mean of the two tables, with the keys. It is centred: the biases absorb a shift."""
        return super().embeddings()

    def _vectors(self) -> tuple[Tensor, float]:
        return (read_rows(self.embedding) + read_rows(self.target_embedding)) / 2, 1.0

    def _node_parameters(self) -> dict[Parameter, bool]:
        biases: list[Any] = [self.row_bias.weight, self.column_bias.weight]
        return super()._node_parameters() | dict.fromkeys(biases, True)

    def extra_repr(self) -> str:
        return f'{self.samples}'
