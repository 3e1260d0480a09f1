"""Not every device has float64: Apple's MPS has none."""

import torch
from torch import Tensor


def has_double(device: torch.device) -> bool:
    return device.type in ('cpu', 'cuda')


def in_double(x: Tensor) -> Tensor:
    """In float64, on the CPU if its own device has none. Gradients flow back."""
    return (x if has_double(x.device) else x.cpu()).double()
