"""Where a training run stands: all that is needed, with the model, to go on with it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Self

from torch import Tensor

from pyg_csc._store.container import FORMATS, or_damaged
from pyg_csc._store.model_file import ModelFile
from pyg_csc._utils.checks import check_int

_FINAL_LR = 1e-4  # The last learning rate, as a share of the first.
_NOT_IN_JSON = ('state', 'is_stopped', 'shares_negatives', 'has_undivided_steps', 'kept_defaults')


@dataclass
class Run:
    backend: str
    epochs: int
    seed: int
    lr: float
    batch_size: int
    num_blocks: int  # In an epoch.
    block_share: float  # The part of an epoch that a full block is.
    config: dict[str, Any]  # The model's, when the run began.
    block: int = 0  # The next one of the current epoch.
    step: int = 0  # The next one of that block, on the torch backend.
    loss_sum: float = 0.0  # Over the current epoch so far, in double precision.
    num_examples: int = 0
    losses: list[float] = field(default_factory=list)
    first_loss: float | None = None  # The loss of a few examples before the first step.
    format: int = FORMATS['model']  # The format that it began in. Only _store reads this.
    bytes_exchanged: int = 0  # By the compiled backend, between processes.
    state: dict[str, Tensor] = field(default_factory=dict)  # The optimiser's.
    is_stopped: bool = False  # Whether a signal has stopped it.
    shares_negatives: bool = True  # Whether the compiled backend may give targets the same ones.
    has_undivided_steps: bool = True  # Whether each word of a CBOW context takes the whole step.
    kept_defaults: tuple[str, ...] = ('seed',)  # Settings that resuming keeps if they are left out.

    @classmethod
    def from_file(cls, file: ModelFile) -> Self | None:
        if not file.run:
            return None
        with or_damaged(file.path, 'model'):
            run = cls(**file.run, state=file.optimizer)
            run.config, run.lr, run.loss_sum = dict(run.config), float(run.lr), float(run.loss_sum)
            run.losses = [math.nan if loss is None else float(loss) for loss in run.losses]
            run.first_loss = None if run.first_loss is None else float(run.first_loss)
            for each in fields(run):
                if each.type is int:
                    check_int(each.name, getattr(run, each.name), 0)
            check_int('block', run.block, 0, run.num_blocks)
        return run

    def to_json(self) -> dict[str, Any]:
        """JSON has no NaN, which is the loss of an epoch without examples."""
        stored = {k: v for k, v in vars(self).items() if k not in _NOT_IN_JSON}
        return stored | {'losses': [None if math.isnan(loss) else loss for loss in self.losses]}

    @property
    def epoch(self) -> int:
        return len(self.losses)

    def settings(self) -> dict[str, Any]:
        """What must be the same, to go on with it."""
        names = ('backend', 'epochs', 'seed', 'lr', 'batch_size')
        own = {name: getattr(self, name) for name in names}
        return self.config | own | {'num_blocks': self.num_blocks}

    def check_parameters(self, parameters: Iterable[Tensor]) -> None:
        for parameter in parameters:
            if parameter.numel():
                self.check_finite(*map(float, parameter.detach().aminmax()))

    def check_finite(self, *values: float) -> None:
        if not all(map(math.isfinite, values)):
            raise self.diverged()

    def diverged(self, how: str = '') -> ValueError:
        return ValueError(
            f'training diverged{": " if how else " "}{how}at a learning rate of {self.lr:g}. Start '
            'again with a new model and a lower one (lr=, --lr)'
        )

    def position(self, block: int) -> float:
        """The epochs that lie before a block of the current one."""
        return self.epoch + min(1.0, block * self.block_share)

    def lr_between(self, block: int) -> tuple[float, float]:
        """The learning rates at a block's start and end. They fall linearly over the run."""
        start, end = self.position(block) / self.epochs, self.position(block + 1) / self.epochs
        return self.lr * max(1 - start, _FINAL_LR), self.lr * max(1 - end, _FINAL_LR)

    def finish_block(self, loss_sum: float, num_examples: int, blocks: int = 1) -> None:
        """``blocks=0`` counts the finished part of a block that was interrupted."""
        self.block, self.step = self.block + blocks, 0 if blocks else self.step
        self.loss_sum += loss_sum
        self.num_examples += num_examples

    def finish_epoch(self) -> None:
        self.losses.append(self.loss_sum / self.num_examples if self.num_examples else math.nan)
        self.block, self.loss_sum, self.num_examples = 0, 0.0, 0
