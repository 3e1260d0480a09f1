"""Edges as single numbers, to sort them and to look them up. Node ids are below 2³¹."""

import torch
from torch import Tensor


def edge_codes(ends: Tensor) -> Tensor:
    """A number for each edge."""
    return ends[0].long() << 32 | ends[1].long()


def pair_codes(ends: Tensor) -> Tensor:
    """A number for each pair of nodes, in whichever order."""
    return edge_codes(torch.stack([ends[0].minimum(ends[1]), ends[0].maximum(ends[1])]))


def decoded(codes: Tensor) -> Tensor:
    return torch.stack([codes >> 32, codes & 0xFFFFFFFF])
