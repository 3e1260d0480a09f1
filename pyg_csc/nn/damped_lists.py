"""The adjacency lists that ``StableConv``'s fused operator sums over, built once for each graph."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.typing import OptTensor

from pyg_csc._graph.adjacency import NO_VALUES, adjacency_lists
from pyg_csc._graph.edges import typed_edges
from pyg_csc._graph.kept import is_same, kept_with
from pyg_csc._numba.csr import AdjacencyLists
from pyg_csc.nn.sines import KNOTS, damping, ramps

BLOCK = 8192  # Number of nodes whose intermediate results stay in the cache together.


class Graph(NamedTuple):
    edge_index: Tensor
    edge_weight: OptTensor
    owner: Tensor  # The lists are kept as long as its memory is.
    is_reversed: bool


class Block(NamedTuple):
    """The lists of a range of nodes."""

    rows: slice
    ptr: Tensor
    neighbor: Tensor
    weight: Tensor

    def sum(self, table: Tensor) -> Tensor:
        """For each node, the weighted sum of its neighbours' rows. No row is made for an edge."""
        return torch.embedding_bag(
            table, self.neighbor, self.ptr, False, 0, False, self.weight, True
        )[0]


class DampedLists:
    """A graph with each edge's weight divided by :math:`s(d)` of its target."""

    def __init__(
        self, edges: ndarray, weight: ndarray | None, size: tuple[int, int], dtype: torch.dtype
    ) -> None:
        typed_edges(torch.from_numpy(edges), *size)  # The builder of lists trusts its ids.
        self.edges, self.size, self.dtype = edges.astype(np.int32), size, dtype
        self.weight = None if weight is None else weight.copy()
        degree = torch.from_numpy(np.bincount(edges[1], weight, size[1])).to(dtype).abs()[:, None]
        self.scale, terms = damping(degree), ramps(degree, KNOTS, 1.0)
        self.ramps = terms[:, : int(terms.any(dim=0).sum())].contiguous()  # The rest are zeros.

    @cached_property
    def by_target(self) -> list[Block]:
        lists = self._lists(1)
        return _blocks(lists, self.scale.numpy()[:, 0].repeat(np.diff(lists.ptr)))

    @cached_property
    def by_source(self) -> list[Block]:
        lists = self._lists(0)
        return _blocks(lists, self.scale.numpy()[:, 0].take(lists.neighbor))

    def _lists(self, end: int) -> AdjacencyLists:
        value = NO_VALUES if self.weight is None else self.weight
        return adjacency_lists(self.edges[end], self.edges[1 - end], self.size[end], value)

    def is_of(
        self, edges: ndarray, weight: ndarray | None, size: tuple[int, int], dtype: torch.dtype
    ) -> bool:
        return (
            (self.size, self.dtype) == (size, dtype)
            and is_same(self.edges, edges)
            and (weight is None or np.array_equal(self.weight, weight))  # type: ignore[arg-type]
        )


def damped_lists(graph: Graph, size: tuple[int, int], dtype: torch.dtype) -> DampedLists:
    """The lists of an earlier call if each edge and weight is still the same, and else new."""
    edges = graph.edge_index.numpy(force=True)
    weight = None if graph.edge_weight is None else graph.edge_weight.numpy(force=True)
    key = np.ascontiguousarray(edges[::-1] if graph.is_reversed else edges), weight, size, dtype
    kept = kept_with(graph.owner)
    place = graph.is_reversed, weight is None
    if (lists := kept.get(place)) is None or not lists.is_of(*key):
        lists = kept[place] = DampedLists(*key)
    return lists


def _blocks(lists: AdjacencyLists, scale: ndarray) -> list[Block]:
    ptr, neighbor, weight = lists
    weight, blocks = scale * weight if len(weight) else scale, []
    for start in range(0, len(ptr) - 1, BLOCK):
        own = ptr[start : start + BLOCK + 1]
        arrays = own - own[0], neighbor[own[0] : own[-1]], weight[own[0] : own[-1]]
        blocks.append(Block(slice(start, start + BLOCK), *map(torch.from_numpy, arrays)))
    return blocks
