"""What the Numba backends share: tables in padded rows, and blocks that are dealt to threads."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn import Embedding

from pyg_csc._numba.simd import zero_rows
from pyg_csc.nn.tables import is_plain
from pyg_csc.train import threads
from pyg_csc.train.autograd import MiniBatchAdam
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.replica import Replica
from pyg_csc.train.run import Run


class Compiled(MiniBatchAdam):
    """The compiled twin of the torch backend, with which it measures the loss.

    A subclass accepts only the exact types that it knows, so that no override is skipped.
    """

    name = 'numba'

    def obstacle(self) -> str | None:
        for table in self.model.tables():
            weight = table.weight
            if weight.device.type != 'cpu' or weight.dtype != torch.float32:
                return f'a table of {weight.dtype} on {weight.device}'
            if not weight.requires_grad:
                return 'a frozen table'
            if not is_plain(table):
                return f'a table that does more than look up rows, as {table} may'
        if any(part._forward_hooks or part._forward_pre_hooks for part in self.model.modules()):
            return 'a forward hook'
        return None

    def train_epoch(self, run: Run, cluster: Cluster) -> Generator[None, None, None]:
        with padded(self.vector_tables()) as tables:
            train = partial(self.train_block, tables, run)
            if cluster.size == 1:
                yield from threads.train_alone(run, train)
            else:
                weights = dict.fromkeys(table.weight for table in self.model.tables())
                replica = self.replica([weight.data for weight in weights], run)
                yield from threads.train_together(run, cluster, train, replica)

    def vector_tables(self) -> list[Embedding]:
        """The tables that the compiled loop takes in padded rows."""
        return self.model.tables()

    def train_block(self, tables: tuple[ndarray, ...], run: Run, block: int) -> threads.Trained:
        """Trains on a block of the current epoch. Several threads call it at once."""
        raise NotImplementedError

    def replica(self, weights: list[Tensor], run: Run) -> Replica:
        """What a rank exchanges with the others."""
        raise NotImplementedError


@contextmanager
def padded(tables: Sequence[Embedding]) -> Iterator[tuple[ndarray, ...]]:
    """Moves the tables, for a while, into the padded rows that the compiled loops take."""
    arrays = {}
    try:
        for weight in dict.fromkeys(table.weight for table in tables):
            tiles = zero_rows(1, weight.size(1))
            if tiles.nbytes == weight[0].nbytes and weight.is_contiguous():  # No copy is needed.
                arrays[weight] = weight.detach().numpy().view(tiles.dtype)
                continue
            arrays[weight] = zero_rows(*weight.shape)
            matrix = torch.from_numpy(arrays[weight].view(np.float32))
            weight.data = matrix[:, : weight.size(1)].copy_(weight.data)
        yield tuple(arrays[table.weight] for table in tables)
    finally:
        for weight in arrays:
            weight.data = weight.data.contiguous()
