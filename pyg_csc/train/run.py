"""Where a training run stands: all that is needed, with the model, to go on with it."""

import math
from dataclasses import dataclass, field
from typing import Any

_FINAL_LR = 1e-4  # As a share of the first.


@dataclass
class Run:
    backend: str
    epochs: int
    seed: int
    lr: float
    batch_size: int
    block_share: float  # The part of an epoch that a full block is.
    block: int = 0  # The next one of the current epoch.
    loss_sum: float = 0.0  # Over the current epoch so far, in double precision.
    num_examples: int = 0
    losses: list[float] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)  # The tensors of a compiled optimiser.
    optimizers: list[Any] = field(default_factory=list)

    @property
    def epoch(self) -> int:
        return len(self.losses)

    def position(self, block: int) -> float:
        """The epochs that lie before a block of the current one."""
        return self.epoch + min(1.0, block * self.block_share)

    def lr_between(self, block: int) -> tuple[float, float]:
        """The learning rates at a block's start and end. They fall linearly over the run."""
        start, end = self.position(block) / self.epochs, self.position(block + 1) / self.epochs
        return self.lr * max(1 - start, _FINAL_LR), self.lr * max(1 - end, _FINAL_LR)

    def finish_block(self, loss_sum: float, num_examples: int) -> None:
        self.block += 1
        self.loss_sum += loss_sum
        self.num_examples += num_examples

    def finish_epoch(self) -> None:
        self.losses.append(self.loss_sum / self.num_examples if self.num_examples else math.nan)
        self.block, self.loss_sum, self.num_examples = 0, 0.0, 0
