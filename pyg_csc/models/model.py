"""What every model that ``fit`` takes has in common."""

from collections.abc import Collection
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.parameter import is_lazy

from pyg_csc._store.descriptions import Configurable, Description, checksum, describe, digest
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
    num_blocks: int = 1  # In an epoch.
    block_share: float = 1.0  # The part of an epoch that a full block is.


class Model(Configurable, torch.nn.Module):
    """The base of ``LGAL``, ``GGAL`` and the models of counts.

    Attributes:
        last_run: Where the last ``fit`` stands, if there was one.
    """

    keys: Vocab
    last_run: Any = None
    notes: dict[str, Any] | None = None  # For the file: how the command read the model's input.
    origin = 0  # A checksum of the parameters of the model that this one extends.
    num_frozen = 0  # So many first rows stay as they are.
    overshoot = 1.0  # A factor on how far the loss may rise in the first epochs of a sound run.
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

    def sample_loss(self, batch_size: int, seed: int) -> Tensor | None:
        """The loss of a batch that the seed picks, or None if there is no example."""
        return self()

    def identity(self) -> Description:
        """What must be the same, to go on with a run."""
        facts = {'extends': self.origin, 'num_frozen': self.num_frozen}
        return (
            digest(describe(self, is_whole=False)) | facts | {'data_checksum': self.data_checksum()}
        )

    def data_checksum(self) -> int:
        """Of the data that ``config()`` leaves out."""
        return checksum()

    def parameter_groups(self) -> list[tuple[dict[str, Parameter], float]]:
        """The parameters by name, in groups with their share of the learning rate."""
        return [(dict(self.named_parameters()), 1.0)]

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

    def stored(self) -> dict[str, Any]:
        return super().stored() | {'notes': self.notes}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        notes = stored.pop('notes')
        model = super().restored(stored)
        model.notes = notes
        return model

    def adopt(self, description: Description, path: object) -> None:
        """Takes over what the weights in a file depend on. Format 1 describes next to nothing."""


def _fingerprint(parameter: Parameter) -> int:
    return checksum(parameter.float())
