"""The backend of ``SelfSupervised``: Adam on views of its graph."""

from collections.abc import Generator
from functools import cached_property

import torch
from torch import Tensor

from pyg_csc._utils.devices import in_double
from pyg_csc._utils.seeds import derive_seed, seed_torch
from pyg_csc.loader.views import View
from pyg_csc.models import SelfSupervised
from pyg_csc.train.adam import adam_step
from pyg_csc.train.autograd import training
from pyg_csc.train.backend import Backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.run import Run

_MOMENTUM = 0.5  # Adam's usual one would remember most of a short run.
Seeds = tuple[str, Tensor] | None  # A type and some of its nodes, or the whole graph.


class EncoderAdam(Backend):
    """A step for each batch of targets. A batch that holds all nodes is the whole graph."""

    name, models = 'torch', (SelfSupervised,)
    model: SelfSupervised

    def sample_loss(self, batch_size: int, seed: int) -> Tensor:
        return self.model(self._view(self._batches(batch_size, seed)[0]))

    def train_epoch(self, run: Run, cluster: Cluster) -> Generator[None, None, None]:
        """Each rank takes a batch of each step. Where those run out, the first ones come again."""
        seed = derive_seed(run.seed, run.epoch)
        batches, forward = self._batches(run.batch_size, seed), cluster.parallel(self.model)
        while run.block < run.num_blocks:
            own = batches[run.block :: run.num_blocks] or batches[:1]
            (first, last), steps = run.lr_between(run.block), -(-len(own) // cluster.size)
            total, count = in_double(next(self.model.parameters()).new_zeros(())), 0
            run.step //= cluster.size  # It is above 0 only where a single process was stopped.
            with training(self.model, seed):
                while run.step < steps and not run.is_stopped:
                    place = run.step * cluster.size + cluster.rank
                    seed_torch(derive_seed(seed, run.block, place))
                    view = self._view(own[place % len(own)])
                    (loss := forward(view)).backward()
                    lr = first + (last - first) * run.step / steps
                    adam_step(self.model.named_parameters(), run.state, lr, _MOMENTUM)
                    size = sum(map(len, view.targets.values()))
                    total, count = total + in_double(loss.detach()) * size, count + size
                    run.step += 1
            cluster.share(self.model.encoder.buffers())  # Such as the statistics of a batch norm.
            loss_sum, examples = cluster.total(float(total), count)
            run.finish_block(loss_sum, round(examples), blocks=int(run.step >= steps))
            yield

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return self.model.trained_sizes()

    def _batches(self, batch_size: int, seed: int) -> list[Seeds]:
        """Those of one type are equally large, so that none is too small to be centred."""
        if batch_size >= len(self.model.keys):
            return [None]
        if batch_size < 4:
            raise ValueError(f'batch_size must be at least 4, for negatives, got {batch_size}')
        generator, found = torch.Generator().manual_seed(seed), []
        for kind, size in self._sizes.items():
            nodes = torch.randperm(size, generator=generator)
            found += [(kind, part) for part in nodes.tensor_split(-(-size // batch_size))]
        return [found[i] for i in torch.randperm(len(found), generator=generator).tolist()]

    def _view(self, seeds: Seeds) -> View:
        views, device = self.model.views(), next(self.model.parameters()).device
        return views.whole(device) if seeds is None else views.around(*seeds)
