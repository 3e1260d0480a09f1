import itertools
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from pyg_csc._numba.partition import renumbered
from pyg_csc._utils.checks import check_int


class Lineage(NamedTuple):
    """Every round's partition at once. A colour is never given up, and new ones count upward."""

    color: Tensor  # Of each node, after the last round.
    parent: Tensor  # For each colour born in a round, the one that it was split from.
    counts: list[int]  # The number of colours at the start and after each round.

    def at(self, index: int) -> Tensor:
        """Each node's colour after a round."""
        if index + 1 >= len(self.counts):
            return self.color.long()
        limit = self.counts[index]
        ancestor = torch.cat([torch.arange(limit, device=self.parent.device), self.parent[limit:]])
        while (ancestor >= limit).any():
            ancestor = ancestor[ancestor]
        return ancestor[self.color]

    def numbered_at(self, index: int) -> Tensor:
        """The same, numbered from 0 in order of first appearance."""
        if not self.color.is_cpu:
            return by_first_appearance(self.at(index))
        count = self.counts[min(index, len(self.counts) - 1)]
        return torch.from_numpy(renumbered(self.color.numpy(), self.parent.numpy(), count))

    def places(self) -> Tensor:
        """For each node, its colour's place in an order that keeps every round's classes whole."""
        parent, first = self.parent.tolist(), self.counts[0]
        span = [1] * len(parent)  # How many of the last round's colours stem from each.
        for color in reversed(range(first, len(parent))):
            span[parent[color]] += span[color]
        end = [*itertools.accumulate(span[:first]), *span[first:]]
        for color in range(first, len(parent)):
            end[color] = end[parent[color]]
            end[parent[color]] -= span[color]
        return torch.tensor(end, device=self.color.device)[self.color] - 1


class Coloring:
    """What :func:`refine` and :func:`approximate` return.

    Attributes:
        color: Each node's colour, numbered from 0 in order of first appearance; for a
            heterogeneous graph, a dictionary of them by node type. Numbers from separate calls
            do not compare: refine the graphs together, as a ``Batch``.
        num_colors: How many colours there are.
        num_rounds: How many rounds split a class. It is less than was asked for if the colouring
            became stable sooner.
        is_stable: Whether another round would split nothing.
        error: Of an approximate colouring, the largest ``node_error``; else ``None``.
        node_error: How far each node is from its colour's mean.

    Example:
        >>> import networkx as nx
        >>> import pyg_csc as csc
        >>> coloring = csc.wl.refine(csc.io.as_graph(nx.path_graph(5)))
        >>> coloring.color, coloring.num_colors, coloring.num_rounds
        (tensor([0, 1, 2, 1, 0]), 3, 2)
    """

    error: float | None = None
    node_error: Tensor | None = None

    def __init__(
        self, lineage: Lineage, max_rounds: int | None, node_types: dict[str, int] | None
    ) -> None:
        self._lineage, self._node_types = lineage, node_types
        rounds = len(lineage.counts) - 1
        self.num_rounds = rounds if max_rounds is None else min(rounds, max_rounds)
        self.is_stable = self.num_rounds == rounds
        self.num_colors = lineage.counts[self.num_rounds]
        self.color: Any = self.color_at(self.num_rounds)

    def _with_errors(self, errors: Tensor) -> Self:
        self.node_error, self.error = errors, float(errors.max()) if len(errors) else 0.0
        self.is_stable = self.error == 0
        return self

    def color_at(self, num_rounds: int) -> Any:
        """What ``color`` was after ``num_rounds``; 0 gives the classes of the node labels."""
        if check_int('num_rounds', num_rounds, 0) > self.num_rounds and not self.is_stable:
            raise ValueError(
                f'num_rounds={num_rounds}, but only {self.num_rounds} were run: refine for more'
            )
        color = self._lineage.numbered_at(num_rounds)
        if self._node_types is None:
            return color
        parts = color.split(list(self._node_types.values()))
        return dict(zip(self._node_types, parts, strict=True))

    def __repr__(self) -> str:
        error = '' if self.error is None else f', error={self.error:.3g}'
        return (
            f'Coloring(num_colors={self.num_colors}, num_rounds={self.num_rounds}, '
            f'is_stable={self.is_stable}{error})'
        )


def first_members(color: Tensor) -> Tensor:
    """For each of the dense colours, its first node."""
    count = int(color.max()) + 1 if len(color) else 0
    nodes = torch.arange(len(color), device=color.device)
    return color.new_full((count,), len(color)).scatter_reduce_(0, color, nodes, 'amin')


def by_first_appearance(color: Tensor) -> Tensor:
    first = first_members(color)
    rank = torch.zeros_like(color).index_fill_(0, first, 1).cumsum_(0)
    return (rank[first] - 1)[color]
