"""What every model that ``fit`` takes has in common."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn import Parameter
from torch.nn.parameter import is_lazy

from pyg_csc._store.descriptions import Configurable, checksum
from pyg_csc._utils.seeds import peek_seed
from pyg_csc.data import Embeddings, Vocab

_FIXED_START = 0xC5C


class Schedule(NamedTuple):
    """How a model is trained unless told otherwise."""

    epochs: int
    lr: float  # Adam's. A compiled backend has its own.
    batch_size: int = 1
    warm_up: float = 0.0  # The part of a run in which the rate rises.
    sparse: bool = True  # Whether a step reads only a few rows of the tables.
    overshoot: float = 1.0  # A factor on how far the loss may rise early in a sound run.
    num_blocks: int = 1  # In an epoch.
    block_share: float = 1.0  # The part of an epoch that a full block is.


class Model(Configurable, torch.nn.Module):
    """The base of ``LGAL``, ``SelfSupervised``, ``GGAL`` and the models of counts.

    Attributes:
        last_run: Where the last ``fit`` stands, if there was one.
    """

    keys: Vocab
    last_run: Any = None
    notes: dict[str, Any] | None = None  # For the file: how the command read the model's input.
    origin = 0  # A checksum of the parameters of the model that this one extends.
    num_frozen = 0  # The number of frozen leading rows.
    _untouched: dict[str, int] | None = None

    @property
    def is_solved(self) -> bool:
        """Whether its vectors need no steps."""
        return False

    def embeddings(self) -> Embeddings:
        raise NotImplementedError

    def schedule(self) -> Schedule:
        raise NotImplementedError

    def check(self) -> None:
        """Raises unless it can be trained. Parts may have been swapped since it was built."""

    def arrays(self) -> Sequence[Any]:
        """The data that ``config()`` leaves out. A run can only be resumed on the same."""
        return []

    @torch.no_grad()
    def start(self, names: Collection[str]) -> None:
        """Draws the named parameters as torch's seed says, and notes that they are untouched."""
        self._draw_start(peek_seed(), names)
        self._untouched = {
            k: _fingerprint(each) for k, each in self.named_parameters() if k in names
        }

    @torch.no_grad()
    def fix_start(self) -> list[str]:
        """Gives the parameters that nothing has changed since :meth:`start` their one fixed start,
        so that the seed of a run alone decides its result. Returns their names.
        """
        parameters, noted, self._untouched = dict(self.named_parameters()), self._untouched, None
        names = [
            name
            for name, each in parameters.items()
            if noted and name in noted and each.requires_grad and _fingerprint(each) == noted[name]
        ]
        if names:
            kept = {
                k: each.clone()
                for k, each in parameters.items()
                if k not in names and not is_lazy(each)
            }
            self._draw_start(_FIXED_START, names)
            for name, value in kept.items():
                parameters[name].copy_(value)
        return names

    def _draw_start(self, seed: int, names: Collection[str]) -> None:
        """Sets at least the named parameters."""

    def too_few_examples_message(self, epochs: int) -> str | None:
        """Why the model has too few examples to learn from, if it has, with the remedy."""
        return None


def _fingerprint(parameter: Parameter) -> int:
    return checksum(parameter.float())
