"""Seeds for the compiled samplers."""

import numpy as np
import torch

from pyg_csc._checks import check_int


def resolve_seed(seed: int | None) -> int:
    """``seed`` itself, or a draw from torch's generator so that ``torch.manual_seed`` applies."""
    return int(torch.randint(2**62, ())) if seed is None else check_int('seed', seed, 0)


def derive_seed(seed: int, *path: int) -> int:
    """An independent seed for each path, such as (epoch, block)."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64)[0]) >> 1
