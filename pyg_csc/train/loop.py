"""The loop over the epochs of a run, which is the same for every backend."""

import time
import zlib
from collections.abc import Callable
from contextlib import closing

from pyg_csc._store.model_file import nodes_code
from pyg_csc._utils.checks import check_positive
from pyg_csc._utils.files import PathLike, check_writable
from pyg_csc.models.model import Model
from pyg_csc.train.backend import Backend
from pyg_csc.train.checkpoint import save
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.diagnosis import check_result, sample_loss
from pyg_csc.train.interrupts import deferring_signals
from pyg_csc.train.plan import AutoCheckpoint
from pyg_csc.train.progress import Progress
from pyg_csc.train.run import Run


class Saver:
    """Writes the checkpoint from time to time, when a signal stops the run, and at its end."""

    def __init__(self, path: PathLike | None, interval: float) -> None:
        self.path, self.last = path, time.monotonic()
        self.interval = check_positive('checkpoint_every', interval, or_zero=True)
        if path is not None:
            check_writable(path)

    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() - self.last >= self.interval

    def offer(self, model: Model, run: Run, is_ended: bool) -> None:
        """Saves if it is time to."""
        is_wanted = not isinstance(self.path, AutoCheckpoint) if is_ended else self.is_due()
        if self.path is not None and (is_wanted or run.is_stopped):
            run.check_parameters(model.parameters())
            save(model, self.path)
            self.last = time.monotonic()


def train(
    backend: Backend,
    run: Run,
    is_new: bool,
    cluster: Cluster,
    saver: Saver,
    progress: bool | None,
    callback: Callable[[int, float], bool | None] | None,
) -> None:
    """Goes on with a run until it ends, or a callback or a signal stops it.

    Its end is checked before it is saved, so that no file holds a result that was refused.
    """
    backend.start(run)
    _synchronize(backend.model, run, cluster)
    if is_new:
        run.first_loss = sample_loss(backend, run)
    run.is_stopped, is_ended = False, run.epoch >= run.epochs

    def stop_if_alone() -> None:
        run.is_stopped |= cluster.size == 1

    if is_ended:
        check_result(backend, run, cluster)
    bar = Progress(run, False if cluster.rank else progress)
    with closing(bar), deferring_signals(stop_if_alone) as signals:
        while not (is_ended or run.is_stopped):
            with closing(backend.train_epoch(run, cluster)) as blocks:
                for _ in blocks:
                    run.check_finite(run.loss_sum)
                    bar.after_block()
                    # All ranks stop or save after the same block.
                    stops, saves = cluster.total(len(signals), saver.is_due())
                    run.is_stopped |= stops > 0
                    if run.is_stopped or saves:
                        break  # Closing leaves no block under way.
            if run.block == run.num_blocks:
                run.finish_epoch()
                bar.after_epoch()
                (votes,) = cluster.total(bool(callback and callback(run.epoch, run.losses[-1])))
                is_ended = votes > 0 or run.epoch == run.epochs
            if is_ended:
                check_result(backend, run, cluster)
            saver.offer(backend.model, run, is_ended)
    if run.is_stopped:  # By a signal to another rank.
        raise KeyboardInterrupt


def _synchronize(model: Model, run: Run, cluster: Cluster) -> None:
    """Sees to it that all processes start from one model, at one place of one run."""
    if cluster.size > 1:
        position = (run.epoch, run.block, run.step)
        facts = repr([nodes_code(model), run.settings(), position, cluster.sync_every])
        remedy = 'give each the same input and arguments, and let each see the checkpoint'
        cluster.check_same(zlib.crc32(facts.encode()), 'their data or their run', remedy)
        cluster.share(model.parameters())
