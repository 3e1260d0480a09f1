"""A block of examples, shuffled and cut into batches on the device where the model is."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc.loader import Samples
from pyg_csc.loader.contexts import Contexts, star_batch
from pyg_csc.loader.on_device import device_sampler
from pyg_csc.sampler.seeds import derive_seed


class Block(NamedTuple):
    size: int
    batch: Callable[[int, int], Data]  # Of the examples from one number up to another.


def feed(samples: Samples, device: torch.device, epoch_seed: int) -> Callable[[int], Block]:
    """The blocks of an epoch, by their numbers."""
    draw = None if device.type == 'cpu' else device_sampler(samples, device, epoch_seed)

    def block(number: int) -> Block:
        random = np.random.default_rng(derive_seed(epoch_seed, 4, number))
        if draw is not None:
            return _stars(*draw(number), None, random)
        examples = samples._block(number, epoch_seed, shuffle=True)
        if isinstance(examples, Contexts):
            target, ptr, context = (
                torch.from_numpy(each).to(device).long() for each in examples[:3]
            )
            weight = (
                None if examples.weight is None else torch.from_numpy(examples.weight).to(device)
            )
            return _stars(target, ptr.diff(), context, weight, random)
        order = random.permutation(examples.size)
        return Block(examples.size, lambda a, b: _sent(examples.take(order[a:b]).to_data(), device))

    return block


def _stars(
    target: Tensor, size: Tensor, context: Tensor, weight: Tensor | None, random: Any
) -> Block:
    order = torch.from_numpy(random.permutation(len(target))).to(target.device)
    target, size, first = target[order], size[order], (size.cumsum(0) - size)[order]
    owner, ptr = torch.repeat_interleave(size), torch.nn.functional.pad(size.cumsum(0), (1, 0))
    element = (first - ptr[:-1])[owner] + torch.arange(len(owner), device=owner.device)
    context, weight, bounds = (
        context[element],
        None if weight is None else weight[element],
        ptr.cpu().numpy(),
    )

    def batch(start: int, stop: int) -> Data:
        own = slice(bounds[start], bounds[stop])
        data = star_batch(
            target[start:stop],
            context[own],
            owner[own] - start,
            None if weight is None else weight[own],
        )
        return data.update({'is_stars': True})

    return Block(len(target), batch)


def _sent(batch: Data, device: torch.device) -> Data:
    return (
        batch.pin_memory().to(device, non_blocking=True)
        if device.type == 'cuda'
        else batch.to(device)
    )
