"""Seeds, for the compiled samplers and for torch."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from pyg_csc._utils.checks import check_int


def resolve_seed(seed: int | None) -> int:
    """``seed`` itself, or a draw from torch's generator so that ``torch.manual_seed`` applies."""
    return int(torch.randint(2**62, ())) if seed is None else check_int('seed', seed, 0)


def peek_seed() -> int:
    """A seed that follows from the state of torch's generator, which stays as it is."""
    with torch.random.fork_rng([]):
        return int(torch.randint(2**62, (), device='cpu'))


def derive_seed(seed: int, *path: int) -> int:
    """An independent seed for each path, such as (epoch, block)."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64)[0]) >> 1


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seeds torch's generators for a while, and then puts them back."""
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    with torch.random.fork_rng(devices):
        seed_torch(seed)
        yield


def seed_torch(seed: int) -> None:
    """``torch.manual_seed``, without its cost for the devices that are not in use."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)
