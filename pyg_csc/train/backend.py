from collections.abc import Generator
from typing import Any, ClassVar

from torch import Tensor

from pyg_csc.train.cluster import Cluster
from pyg_csc.train.run import Run


class Backend:
    """One way to train, bound to a model. The loop reaches the model through it.

    Attributes:
        name: What ``fit(backend=)`` calls it.
        models: The kinds of model that it takes.
    """

    name: ClassVar[str]
    models: ClassVar[tuple[type, ...]]

    def __init__(self, model: Any) -> None:
        self.model = model

    def obstacle(self) -> str | None:
        """The part of the model that it cannot train, if there is one."""
        return None

    def default_lr(self, epochs: int) -> float:
        return self.model.schedule().lr

    def start(self, run: Run) -> None:
        """Gives the untouched parameters their start, and the optimiser its state."""
        self.model.fix_start()

    def sample_loss(self, batch_size: int, seed: int) -> Tensor | None:
        """The loss of a batch that the seed picks, or None if there is no example."""
        raise NotImplementedError

    def train_epoch(self, run: Run, cluster: Cluster) -> Generator[None, None, None]:
        """Trains on the rest of the run's current epoch, and pauses after each block."""
        raise NotImplementedError
