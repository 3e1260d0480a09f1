"""NS in the paper's A(X, S, f_agg, NS): the nodes that a context is pushed away from."""

import math
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._numba import alias, random
from pyg_csc._store.descriptions import Configurable
from pyg_csc._utils.checks import (
    MAX_NODES,
    check_int,
    check_positive,
    check_weights,
    checked,
    read_only,
)

_TABLES = ('_keep', '_alias', '_order', '_span', '_log_rate')


class Negatives(Configurable, torch.nn.Module):
    """The base of negative samplers. A subclass defines :meth:`forward` and :meth:`log_rate`.

    Draws come from torch's generator, as dropout's do. The model masks those that hit the target.

    Example:
        >>> import torch
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> class InBatch(csc.sampler.Negatives):
        ...     def forward(self, target):
        ...         return target[torch.randint(len(target), (self.amount,))]
        ...
        ...     def log_rate(self, negative):
        ...         return torch.zeros(())  # The logistic loss does not use it.
        >>> model = csc.presets.node2vec(KarateClub()[0], negatives=InBatch(34, amount=5))
        >>> model(next(iter(model.loader()))).backward()
    """

    num_nodes: int = read_only()
    amount: int = checked(check_int)

    def __init__(self, num_nodes: int, amount: int) -> None:
        super().__init__()
        self.num_nodes = check_int('num_nodes', num_nodes, maximum=MAX_NODES)
        self.amount = amount

    def forward(self, target: Tensor) -> Tensor:
        """Ids of shape ``[len(target), amount]``, or ``[amount]`` if all targets share them."""
        raise NotImplementedError

    def log_rate(self, negative: Tensor) -> Tensor:
        """For each id, the log of how often it is expected among one target's negatives."""
        raise NotImplementedError

    def extra_repr(self) -> str:
        return f'{self.num_nodes}, amount={self.amount}'


class UniformNegatives(Negatives):
    """Uniform negative sampling: ``amount`` nodes for each target, with replacement.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.sampler.UniformNegatives(100, amount=5)(torch.tensor([0, 2])).shape
        torch.Size([2, 5])
    """

    def __init__(self, num_nodes: int, amount: int = 5) -> None:
        super().__init__(num_nodes, amount)

    def forward(self, target: Tensor) -> Tensor:
        return torch.randint(self.num_nodes, (len(target), self.amount), device=target.device)

    def log_rate(self, negative: Tensor) -> Tensor:
        return torch.full((), math.log(self.amount / self.num_nodes), device=negative.device)

    def draw_compiled(self, target: ndarray, seed: int) -> ndarray:
        """The compiled twin of :meth:`forward`."""
        ids = random.draw_below(self.num_nodes, len(target) * self.amount, seed)
        return ids.reshape(-1, self.amount)


class UnigramNegatives(Negatives):
    """Negative sampling in proportion to ``count ** power``, with replacement, as in word2vec.

    Args:
        count: How often each node occurs. A node with count 0 is never drawn.
        amount: Negatives for each target.
        power: word2vec's 0.75 draws rare nodes more often than their counts would.
        node_type: A number for each node. A negative is then of its target's type.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> negatives = csc.sampler.UnigramNegatives(torch.tensor([0, 9, 0]), amount=3)
        >>> negatives(torch.tensor([0])).tolist()
        [[1, 1, 1]]
    """

    count: Tensor = read_only()
    power: float = read_only()
    node_type: Tensor | None = read_only()
    _keep: Tensor
    _alias: Tensor
    _log_rate: Tensor
    _order: Tensor
    _span: Tensor

    def __init__(
        self, count: Any, amount: int = 5, power: float = 0.75, *, node_type: Any = None
    ) -> None:
        # One copy, which then changes in place: there may be millions of nodes.
        probability = np.array(count.numpy(force=True) if torch.is_tensor(count) else count, float)
        check_weights('count', probability)
        if not probability.any():
            raise ValueError('count must have an entry above 0, got none')
        super().__init__(len(probability), amount)
        self.count = count if torch.is_tensor(count) else torch.tensor(probability)
        self.power = check_positive('power', power, or_zero=True)
        probability /= probability.max()
        np.power(probability, self.power, out=probability, where=probability > 0)
        self.node_type = None if node_type is None else torch.as_tensor(node_type).cpu()
        if self.node_type is None:
            probability /= probability.sum()
            tables = *alias.build(probability), np.empty(0, np.int32), np.empty((0, 2), np.int32)
        else:
            tables = _tables_by_type(probability, self.node_type.numpy())
        self._first_amount = amount
        log_rate = torch.from_numpy(probability).mul_(amount).log_().float()
        for name, table in zip(_TABLES, (*map(torch.from_numpy, tables), log_rate), strict=True):
            self.register_buffer(name, table, persistent=False)

    def forward(self, target: Tensor) -> Tensor:
        shape, device = (len(target), self.amount), target.device
        if self.node_type is None:
            slot = torch.randint(self.num_nodes, shape, device=device)
        else:
            first, size = self._span[target].unsqueeze(1).unbind(-1)
            slot = self._order[first + torch.randint(2**62, shape, device=device) % size].long()
        stays = torch.rand(shape, device=device) < self._keep[slot]
        return torch.where(stays, slot, self._alias[slot])

    def log_rate(self, negative: Tensor) -> Tensor:
        return self._log_rate[negative] + math.log(self.amount / self._first_amount)

    def draw_compiled(self, target: ndarray, seed: int) -> ndarray:
        """The compiled twin of :meth:`forward`."""
        tables = self._keep.float().numpy(), self._alias.numpy()
        if self.node_type is None:
            return alias.draw(*tables, len(target) * self.amount, seed).reshape(-1, self.amount)
        spans = self._span.numpy()[target]
        return alias.draw_within(*tables, self._order.numpy(), spans, self.amount, seed)


def _tables_by_type(
    weight: ndarray, node_type: ndarray
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """An alias table for each type; the nodes sorted by type; and for each node, where its type
    starts among those and how long it is. Each type's weights are scaled to add up to 1.
    """
    if node_type.shape != weight.shape:
        raise ValueError(
            f'node_type must have a number for each of {len(weight)} nodes, got shape '
            f'{list(node_type.shape)}'
        )
    order = node_type.argsort(kind='stable').astype(np.int32)
    keep, other = np.empty(len(order), np.float32), np.empty_like(order)
    span = np.empty((len(order), 2), np.int32)
    for first, size in zip(*np.unique(node_type[order], True, return_counts=True)[1:], strict=True):
        own = order[first : first + size]
        total = weight[own].sum()
        weight[own] = weight[own] / total if total else 1 / size
        keep[own], place = alias.build(weight[own])
        other[own], span[own] = own[place], (first, size)
    return keep, other, order, span


class AllNegatives(Negatives):
    """Every node, once. A step then costs time and memory in proportion to their number.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.sampler.AllNegatives(4)(torch.tensor([0, 2]))
        tensor([0, 1, 2, 3])
    """

    def __init__(self, num_nodes: int) -> None:
        super().__init__(num_nodes, num_nodes)

    def forward(self, target: Tensor) -> Tensor:
        return torch.arange(self.num_nodes, device=target.device)

    def log_rate(self, negative: Tensor) -> Tensor:
        return torch.zeros((), device=negative.device)
