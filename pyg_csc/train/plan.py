"""The plan of a run: its settings, and whether it is new or goes on with an earlier one."""

import warnings
from pathlib import Path
from typing import Any

from pyg_csc._store.descriptions import Description, checksum, describe, difference, digest
from pyg_csc._store.model_file import ModelFile, read_model
from pyg_csc._utils.checks import check_int, check_positive
from pyg_csc._utils.files import PathLike
from pyg_csc._utils.seeds import resolve_seed
from pyg_csc.models.model import Model
from pyg_csc.train.backend import Backend
from pyg_csc.train.cluster import Cluster
from pyg_csc.train.run import Run


class AutoCheckpoint(str):
    """A checkpoint that nobody asked for. It is not written at the end, and a whole one of another
    run is written over.
    """


class Plan:
    """Finds the earlier run, if there is one. A checkpoint is read once, and changes the model only
    when it is known to fit.
    """

    def __init__(self, model: Model, checkpoint: PathLike | None, resume: bool) -> None:
        self.model, self.is_automatic = model, isinstance(checkpoint, AutoCheckpoint)
        self.file: ModelFile | None = None
        self.is_resumed = resume if checkpoint is None else Path(checkpoint).exists()
        self.earlier: Run | None = model.last_run if resume and checkpoint is None else None
        if checkpoint is None or not self.is_resumed:
            return
        if not resume:
            raise FileExistsError(
                f'the checkpoint {checkpoint} exists: pass resume=True, or delete it'
            )
        try:
            self.file = read_model(checkpoint, model)
            self.earlier = Run.from_file(self.file)
        except ValueError as error:
            raise ValueError(f'cannot resume: {error}. To start anew, delete it') from None

    def backend_name(self, asked: str) -> str:
        """A run that began on the torch backend stays there, even if a faster one now takes it."""
        began_on_torch = self.earlier is not None and self.earlier.backend == 'torch'
        return 'torch' if asked == 'auto' and began_on_torch and not self.is_automatic else asked

    def run(self, backend: Backend, cluster: Cluster, **given: Any) -> Run:
        """The run to train. ``given`` has its settings, with None for a default."""
        new = self._new_run(backend, cluster, **given)
        if self.is_resumed:
            left_out = {name for name, value in given.items() if value is None}
            try:
                earlier = self._matching(new, left_out)
            except ValueError as error:
                if not self.is_automatic:
                    raise
                warnings.warn(f'starting anew: {error}', stacklevel=1)
                self.is_resumed = False
            else:
                if self.file:
                    self.file.fill(self.model)
                return earlier
        if reason := self.model.too_few_examples_message(new.epochs):
            raise ValueError(f'there are too few examples to learn from: {reason}')
        return new

    def _new_run(
        self, backend: Backend, cluster: Cluster, epochs: Any, seed: Any, lr: Any, batch_size: Any
    ) -> Run:
        usual = self.model.schedule()
        epochs = usual.epochs if epochs is None else check_int('epochs', epochs)
        batch_size = usual.batch_size if batch_size is None else batch_size
        return Run(
            backend=backend.name,
            epochs=epochs,
            seed=cluster.first(resolve_seed(seed)),
            lr=backend.default_lr(epochs) if lr is None else check_positive('lr', lr),
            batch_size=check_int('batch_size', batch_size),
            num_blocks=usual.num_blocks,
            block_share=usual.block_share,
            config=identity(self.model),
        )

    def _matching(self, new: Run, left_out: set[str]) -> Run:
        """The earlier run, if it is of this model and has the settings of the new one."""
        if self.file:
            self.file.check(self.model)
        if self.earlier is None:
            raise ValueError('resume=True, but this model has not been trained: leave it out')
        kept = left_out.intersection(self.earlier.kept_defaults)
        wanted = {key: value for key, value in new.settings().items() if key not in kept}
        if found := difference(self.earlier.settings(), wanted):
            key, old, asked = found
            raise ValueError(
                f'cannot resume {self.file.path if self.file else "the run"} with {key}={asked!r}: '
                f'it began with {key.split(".")[-1]}={old!r}. Give that, or start a new run for '
                'other data or another objective'
            )
        return self.earlier


def identity(model: Model) -> Description:
    """What must be the same in a model, to go on with its run."""
    facts = {'extends': model.origin, 'num_frozen': model.num_frozen}
    settings = digest(describe(model, is_whole=False))
    return settings | facts | {'data_checksum': checksum(*model.arrays())}
