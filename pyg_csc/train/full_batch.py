"""The torch backend for a model whose loss covers its whole graph: one step of Adam an epoch."""

from collections.abc import Iterator

from pyg_csc.models import GGAL
from pyg_csc.sampler.seeds import derive_seed
from pyg_csc.train.autograd import seeded, take_step
from pyg_csc.train.run import Run


def default_lr(model: GGAL) -> float:
    return 0.1


def train_epoch(model: GGAL, run: Run) -> Iterator[None]:
    if run.block == 0:
        with seeded(model, derive_seed(run.seed, run.epoch)):
            loss = take_step(model, model(), run, run.lr_between(0)[0])
        run.finish_block(loss.item(), 1)
        yield
