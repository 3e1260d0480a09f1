"""From blocks of examples to ``Data`` batches, for ``fit`` and for a loop of one's own."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from torch_geometric.data import Data

from pyg_csc._utils.checks import check_int
from pyg_csc._utils.seeds import derive_seed, resolve_seed

Examples = Any  # Contexts, Sequences or Pairs: each has size, take, join and to_data.


class Blocks(Dataset):
    """The blocks of every epoch of some samples, by ``(epoch, number)``."""

    def __init__(self, samples: Any, shuffle: bool, seed: int) -> None:
        self.samples, self.shuffle, self.seed = samples, shuffle, seed

    def __getitem__(self, index: tuple[int, int]) -> Examples:
        epoch_seed, number = derive_seed(self.seed, index[0]), index[1]
        examples = self.samples.draw_block(number, epoch_seed, self.shuffle)
        if not self.shuffle:
            return examples
        generator = np.random.default_rng(derive_seed(epoch_seed, 4, number))
        return examples.take(generator.permutation(examples.size))

    def of_epoch(self, epoch: int) -> list[tuple[int, int]]:
        return [(epoch, number) for number in range(self.samples.num_blocks)]


class BatchLoader:
    """What :meth:`Samples.loader` returns. ``fit`` asks for blocks by number, so as to resume."""

    def __init__(
        self,
        samples: Any,
        batch_size: int,
        shuffle: bool,
        seed: int | None,
        finish: Callable[[Data], Data] | None,
        **kwargs: Any,
    ) -> None:
        self.batch_size = check_int('batch_size', batch_size)
        self.blocks = Blocks(samples, shuffle, resolve_seed(seed))
        self._finish = finish or _as_is
        self._drop_last = kwargs.pop('drop_last', False)
        self._pin_memory = kwargs.pop('pin_memory', False) and torch.cuda.is_available()
        self._epoch = 0
        self._order: list[tuple[int, int]] = []  # Refilled here, so persistent workers see epochs.
        self._loader = DataLoader(
            self.blocks, batch_size=None, sampler=self._order, collate_fn=_as_is, **kwargs
        )

    def batch(self, examples: Examples, start: int, stop: int) -> Data:
        batch = self._finish(examples.take(np.arange(start, stop)).to_data())
        return batch.pin_memory() if self._pin_memory else batch

    def __iter__(self) -> Iterator[Data]:
        self._order[:] = self.blocks.of_epoch(self._epoch)
        self._epoch += 1
        rest = None
        for block in self._loader:
            block = block if rest is None else rest.join(block)
            whole = block.size - block.size % self.batch_size
            for start in range(0, whole, self.batch_size):
                yield self.batch(block, start, start + self.batch_size)
            rest = block.take(np.arange(whole, block.size))
        if rest is not None and rest.size and not self._drop_last:
            yield self.batch(rest, 0, rest.size)

    def __len__(self) -> int:
        """The batches of the first epoch. Subsampling and dead ends make others differ a little."""
        full, rest = divmod(self._num_targets, self.batch_size)
        return full + (rest > 0 and not self._drop_last)

    @cached_property
    def _num_targets(self) -> int:
        return sum(self.blocks[index].size for index in self.blocks.of_epoch(0))


def _as_is(examples: Any) -> Any:
    return examples
