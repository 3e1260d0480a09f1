"""The torch backends: Adam, for any parts, on any device."""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Embedding, Module
from torch_geometric.data import Data

from pyg_csc._utils.devices import in_double
from pyg_csc._utils.seeds import derive_seed, seed_torch, seeded_torch
from pyg_csc.loader.batches import BatchLoader
from pyg_csc.models import GGAL, PMI
from pyg_csc.models.table_model import TableModel
from pyg_csc.nn.modes import in_mode
from pyg_csc.train.adam import adam_step
from pyg_csc.train.backend import Backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.run import Run

_MAX_BLOCKS = 64  # The most that are drawn to find an example: subsampling may leave some empty.


class MiniBatchAdam(Backend):
    """A step for each batch of ``model.loader()``."""

    name, models = 'torch', (TableModel,)
    model: TableModel

    def sample_loss(self, batch_size: int, seed: int) -> Tensor | None:
        loader = self._loader(batch_size, seed)
        for number in range(_MAX_BLOCKS):
            block = loader.blocks[divmod(number, self.model.samples.num_blocks)]
            if block.size:
                batch = loader.batch(block, 0, min(batch_size, block.size))
                return self.model(self._on_device(batch))
        return None

    def train_epoch(self, run: Run, cluster: Cluster) -> Generator[None, None, None]:
        loader, schedule = self._loader(run.batch_size, run.seed), self.model.schedule()
        is_sparse = schedule.sparse and cluster.device.type == 'cpu'  # NCCL sums only dense.
        while run.block < run.num_blocks:
            seed = derive_seed(derive_seed(run.seed, run.epoch), 5, run.block, cluster.rank)
            with training(self.model, seed), _sparse_gradients(self.model.tables(), is_sparse):
                self._train_block(loader, run, cluster, seed, schedule.warm_up)
            yield

    def _loader(self, batch_size: int, seed: int) -> BatchLoader:
        """The batches of a run, whose blocks can be asked for by number."""
        is_cuda = self.model.embedding.weight.is_cuda
        options: Any = {'seed': seed, 'attributes': False, 'pin_memory': is_cuda}
        loader: Any = self.model.loader(batch_size, True, **options)
        is_wrapped = not hasattr(loader, 'blocks')  # By an override.
        return self.model.samples.loader(batch_size, True, **options) if is_wrapped else loader

    def _on_device(self, batch: Data) -> Data:
        weight = self.model.embedding.weight
        return batch.to(weight.device, non_blocking=weight.is_cuda).update({'is_stars': True})

    def _train_block(
        self, loader: BatchLoader, run: Run, cluster: Cluster, seed: int, warm_up: float
    ) -> None:
        """Every rank draws the same block, and takes its own batch of each step, so none waits."""
        model, block = self.model, loader.blocks[run.epoch, run.block]
        steps = math.ceil(block.size / (run.batch_size * cluster.size))
        forward, groups = cluster.parallel(model), model.parameter_groups()
        first, last = run.lr_between(run.block)
        begin, end = (run.position(run.block + i) / run.epochs for i in (0, 1))
        run.step //= cluster.size  # It is above 0 only where a single process was stopped.
        total, count = in_double(model.embedding.weight.new_zeros(())), 0
        while run.step < steps and not run.is_stopped:
            part = run.step * cluster.size + cluster.rank
            start, stop = (each * block.size // (steps * cluster.size) for each in (part, part + 1))
            has_share = start < stop  # A rank without one still takes part in the exchange.
            batch = self._on_device(loader.batch(block, *((start, stop) if has_share else (0, 1))))
            lr = first + (last - first) * run.step / steps
            if warm_up:
                lr *= min((begin + (end - begin) * (run.step + 1) / steps) / warm_up, 1)
            seed_torch(seed + run.step)
            loss = forward(batch) * has_share
            loss.backward()
            for parameters, share in groups:
                adam_step(parameters.items(), run.state, share * lr)
            size = model.num_examples(batch) * has_share
            total, count = total + in_double(loss.detach()) * size, count + size
            run.step += 1
        loss_sum, examples = cluster.total(float(total), count)
        run.finish_block(loss_sum, round(examples), blocks=int(run.step >= steps))


class FullBatchAdam(Backend):
    """One step an epoch, for a model whose loss covers its whole graph."""

    name, models = 'torch', (GGAL, PMI)

    def sample_loss(self, batch_size: int, seed: int) -> Tensor:
        return self.model()

    def train_epoch(self, run: Run, cluster: Cluster) -> Generator[None, None, None]:
        """There is nothing to share out, so every rank takes the same step."""
        if run.block == 0:
            with training(self.model, derive_seed(run.seed, run.epoch)):
                loss = self.model()
                loss.backward()
            adam_step(self.model.named_parameters(), run.state, run.lr_between(0)[0])
            run.finish_block(loss.item(), 1)
            yield


@contextmanager
def training(model: Module, seed: int) -> Iterator[None]:
    """Training mode with a seed. The mode and torch's generator are put back afterwards."""
    model.zero_grad()
    with in_mode(model, training=True), seeded_torch(seed), torch.enable_grad():
        yield


@contextmanager
def _sparse_gradients(tables: list[Embedding], is_sparse: bool) -> Iterator[None]:
    """With them, a step's cost does not grow with the tables."""
    was_sparse = {table: table.sparse for table in tables}
    try:
        for table in tables:
            table.sparse = is_sparse
        yield
    finally:
        for table, sparse in was_sparse.items():
            table.sparse = sparse
