"""Where a training run stands: all that is needed, with the model, to go on with it."""

import math
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

_FINAL_LR = 1e-4  # As a share of the first.


@dataclass
class Run:
    backend: str
    epochs: int
    seed: int
    lr: float
    batch_size: int
    num_blocks: int  # In an epoch.
    block_share: float  # The part of an epoch that a full block is.
    sampling: dict[str, Any] = field(default_factory=dict)  # Such as the window.
    block: int = 0  # The next one of the current epoch.
    step: int = 0  # The next one of that block, on the torch backend.
    loss_sum: float = 0.0  # Over the current epoch so far, in double precision.
    num_examples: int = 0
    losses: list[float] = field(default_factory=list)
    bytes_exchanged: int = 0  # By the compiled backend, between processes.
    state: dict[str, Tensor] = field(default_factory=dict)  # The optimiser's.
    is_stopped: bool = False  # By Ctrl-C.

    @property
    def epoch(self) -> int:
        return len(self.losses)

    def settings(self) -> dict[str, Any]:
        """What must be the same, to go on with it."""
        names = ('backend', 'epochs', 'seed', 'lr', 'batch_size')
        return (
            {name: getattr(self, name) for name in names}
            | self.sampling
            | {'num_blocks': self.num_blocks}
        )

    def check_finite(self, *values: float) -> None:
        if not all(map(math.isfinite, values)):
            raise ValueError(
                f'training diverged at a learning rate of {self.lr:g}: start again with a new '
                'model and a lower one (lr=, --lr)'
            )

    def position(self, block: int) -> float:
        """The epochs that lie before a block of the current one."""
        return self.epoch + min(1.0, block * self.block_share)

    def lr_between(self, block: int) -> tuple[float, float]:
        """The learning rates at a block's start and end. They fall linearly over the run."""
        start, end = self.position(block) / self.epochs, self.position(block + 1) / self.epochs
        return self.lr * max(1 - start, _FINAL_LR), self.lr * max(1 - end, _FINAL_LR)

    def finish_block(self, loss_sum: float, num_examples: int, blocks: int = 1) -> None:
        """With no blocks, only a part of one is counted."""
        self.block, self.step = self.block + blocks, 0 if blocks else self.step
        self.loss_sum += loss_sum
        self.num_examples += num_examples

    def finish_epoch(self) -> None:
        self.losses.append(self.loss_sum / self.num_examples if self.num_examples else math.nan)
        self.block, self.loss_sum, self.num_examples = 0, 0.0, 0
