"""When a run is saved, and where one starts."""

import contextlib
import time
import warnings
from collections.abc import Collection
from pathlib import Path

from pyg_csc._store.descriptions import difference
from pyg_csc._utils.files import PathLike, check_writable
from pyg_csc.models.model import Model
from pyg_csc.train.checkpoint import read, save
from pyg_csc.train.run import Run


class AutoCheckpoint(str):
    """A checkpoint that nobody asked for. It is not written at the end, and a whole one of another
    run is written over.
    """

    is_automatic = True


class Saver:
    def __init__(self, path: PathLike | None, interval: float) -> None:
        self.path, self.interval, self.last = path, interval, time.monotonic()
        if path is not None:
            check_writable(path)

    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() - self.last >= self.interval

    def offer(self, model: Model, run: Run, is_ended: bool) -> None:
        """Saves if it is time to."""
        is_wanted = not _is_automatic(self.path) if is_ended else self.is_due()
        if self.path is not None and (is_wanted or run.is_stopped):
            run.check_parameters(model)
            save(model, self.path)
            self.last = time.monotonic()


def starting_point(
    model: Model, asked: Run, resume: bool, checkpoint: PathLike | None, left_open: Collection[str]
) -> Run:
    """The run to go on with. The model is changed only once a checkpoint is known to fit.

    ``left_open`` names the settings that the caller did not give.
    """
    if checkpoint is None:
        return _matching(model.last_run, asked, left_open, 'the run') if resume else asked
    if not Path(checkpoint).exists():
        return asked
    if not resume:
        raise FileExistsError(f'the checkpoint {checkpoint} exists: pass resume=True, or delete it')
    try:
        stored = read(checkpoint, model)
    except ValueError as error:
        raise ValueError(f'cannot resume: {error}. To start anew, delete it') from None
    try:
        stored.check(model)
        run = _matching(stored.run, asked, left_open, checkpoint)
    except ValueError as error:
        if not _is_automatic(checkpoint):
            raise
        warnings.warn(f'starting anew: {error}', stacklevel=1)
        return asked
    stored.restore(model)
    return run


def backend_of_run(model: Model, checkpoint: PathLike | None) -> str | None:
    """``'torch'``, if the run to go on with began there. That backend can train any model."""
    run = model.last_run
    if checkpoint is not None:
        run = None
        with contextlib.suppress(FileNotFoundError, ValueError):  # starting_point deals with both.
            run = None if _is_automatic(checkpoint) else read(checkpoint).run
    return 'torch' if run is not None and run.backend == 'torch' else None


def _is_automatic(path: PathLike | None) -> bool:
    return getattr(path, 'is_automatic', False)


def _matching(run: Run | None, asked: Run, left_open: Collection[str], name: object) -> Run:
    if run is None:
        raise ValueError('resume=True, but this model has not been trained: leave it out')
    free = {'seed'} if run.format > 2 else {'seed', 'lr', 'epochs'}  # Those had other defaults.
    wanted = {k: v for k, v in asked.settings().items() if not (k in free and k in left_open)}
    if found := difference(run.settings(), wanted):
        key, old, new = found
        raise ValueError(
            f'cannot resume {name} with {key}={new!r}: it began with {key.split(".")[-1]}={old!r}. '
            'Give that, or start a new run for other data or another objective'
        )
    return run
