"""The torch backend for a model whose loss covers its whole graph: one step of Adam an epoch."""

from collections.abc import Generator

from pyg_csc._utils.seeds import derive_seed
from pyg_csc.models import GGAL, PMI
from pyg_csc.train.adam import adam_step
from pyg_csc.train.autograd import training
from pyg_csc.train.backend import Backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.run import Run


def train_epoch(model: GGAL, run: Run, cluster: Cluster) -> Generator[None, None, None]:
    """There is nothing to share out, so every rank takes the same step."""
    if run.block == 0:
        with training(model, derive_seed(run.seed, run.epoch)):
            loss = model()
            loss.backward()
        adam_step(model.named_parameters(), run.state, run.lr_between(0)[0])
        run.finish_block(loss.item(), 1)
        yield


BACKEND = Backend('torch', (GGAL, PMI), train_epoch)
