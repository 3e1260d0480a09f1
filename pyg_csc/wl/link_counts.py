"""The sums behind the features of links: by their definition, and by the compiled loop."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._numba import links as compiled
from pyg_csc._numba.links import IN, OUT, WIDTH
from pyg_csc._utils.resources import map_in_threads

_PART = 16 * WIDTH  # A thread takes so many links at a time.


class SimpleGraph(NamedTuple):
    """Without loops or parallel edges.

    Attributes:
        matrix: Symmetric in its pattern. An entry has the bits ``OUT`` and ``IN`` of its direction.
        weight: For each node, 1 / degree, 1 / log(degree) and 1 / sqrt(degree), as multiples of
            ``unit``.
    """

    matrix: scipy.sparse.csr_array
    weight: ndarray
    unit: float

    @classmethod
    def of(cls, source: ndarray, target: ndarray, size: int) -> 'SimpleGraph':
        is_kept = source != target
        ends = source[is_kept].astype(np.int32), target[is_kept].astype(np.int32)
        out = scipy.sparse.csr_array((np.ones(len(ends[0]), bool), ends), (size, size))
        matrix = (out.astype(np.int8) * OUT + out.T.astype(np.int8) * IN).tocsr()
        degree = np.diff(matrix.indptr).clip(min=1)
        unit = 2.0 ** (size.bit_length() - 61)  # No sum is above 1.5 a node.
        weight = np.stack([degree, np.log(degree.clip(min=2)), np.sqrt(degree)], axis=1)
        return cls(matrix, (1 / unit / weight).round().astype(np.int64), unit)

    @property
    def is_directed(self) -> bool:
        return bool((self.matrix.data != OUT | IN).any())


def num_rows(num_hops: int) -> int:
    return (num_hops + 1) ** 2 - 1 + compiled.NUM_ROWS


def plain_sums(graph: SimpleGraph, links: ndarray, num_hops: int) -> Tensor:
    """For each link, rows of a count and a weight. It holds a number for each link and edge."""
    entries, size = graph.matrix.tocoo(), graph.matrix.shape[0]
    x, y, way = (torch.from_numpy(each).long() for each in (*entries.coords, entries.data))
    inverse, of_log, of_root = torch.from_numpy(graph.weight).T
    u, v = torch.from_numpy(links).long().T[..., None]
    is_there = ~(((x == u) & (y == v)) | ((x == v) & (y == u)))

    def step(nodes: Tensor, ways: int = OUT | IN) -> Tensor:
        arrives = nodes[:, x] & is_there & (way & ways > 0)
        return torch.zeros(len(u), size).index_add(1, y, arrives.float()) > 0

    def rings(start: Tensor) -> list[Tensor]:
        found, seen = [start], start
        for _ in range(num_hops):
            found.append(step(found[-1]) & ~seen)
            seen = seen | found[-1]
        return [*found[1:], ~seen]

    ends = [torch.arange(size) == end for end in (u, v)]
    of_u, of_v = map(rings, ends)
    a, b, none = of_u[0], of_v[0], torch.zeros(1, dtype=torch.long)
    sides = [step(end, ways) for end in ends for ways in (OUT, IN)]
    share, chance = ((own[x].double() * own[y] * graph.unit).long() for own in (of_root, inverse))
    rows = [(i & j, inverse) for i in of_u for j in of_v][:-1]
    rows += [(a & b, of_log), *((a[:, x] & b[:, y], own) for own in (share, chance))]
    rows += [(own[:, x] & own[:, y] & (x < y), share) for own in (a & b, a, b)]
    rows += [(i & j, none) for i in sides[:2] for j in sides[2:]]
    rows += [(own, none) for own in (*sides, (x == v) & (y == u) & (way & OUT > 0))]
    return torch.stack([torch.stack([m.sum(1), (m * w).sum(1)], dim=1) for m, w in rows], dim=1)


def compiled_sums(
    graph: SimpleGraph, links: ndarray, num_hops: int, take: Callable[[ndarray, Tensor], Any]
) -> None:
    """Gives ``take`` the numbers of some links and their :func:`plain_sums`, from any thread."""
    matrix, size, rows = graph.matrix, graph.matrix.shape[0], num_rows(num_hops)
    lists = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
    room, is_over = threading.local(), threading.Event()

    def count(numbers: ndarray) -> None:
        if not hasattr(room, 'arrays'):
            words = (np.zeros(shape, np.uint64) for shape in ((num_hops + 1, size, 2), (size, 4)))
            room.arrays = (
                *words,
                np.empty((3, size + 1), np.int32),
                np.zeros((rows, 256, 2), np.int64),
            )
        own, sums = links[numbers], np.zeros((len(numbers), rows, 2), np.int64)
        for start in range(0, len(own), WIDTH):
            if is_over.is_set():
                return
            some = slice(start, start + WIDTH)
            arrays: Any = (
                *lists,
                matrix.data,
                graph.weight,
                graph.unit,
                own[some],
                *room.arrays,
                sums[some],
            )
            compiled.count_links(*arrays)
        take(numbers, torch.from_numpy(sums))

    # Links with an end in common share its search.
    degree = np.diff(lists[0])[links]
    order = links[np.arange(len(links)), degree.argmax(axis=1)].argsort(kind='stable')
    step = min(_PART, WIDTH * (1 + len(links) // WIDTH // torch.get_num_threads()))
    try:
        map_in_threads(count, np.split(order, range(step, len(order), step)), len(links) > step)
    finally:
        is_over.set()
