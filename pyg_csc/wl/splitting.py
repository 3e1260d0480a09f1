"""Nested colourings, by cutting in two the colours whose nodes differ most."""

from collections.abc import Callable

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array

from pyg_csc._numba import spread
from pyg_csc._utils.resources import map_in_threads
from pyg_csc.wl.coloring import Lineage
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.refinement import run_rounds

# Exact refinement takes over after this many passes or steps, whichever comes later.
_PASSES, _STEPS = 100, 10**8
_ROUNDING = 1e-12


class Splitting:
    """A colouring on its way to a number of colours or to a tolerance.

    Args:
        x: The features.
        edges: A row for each node, and a column for each node in each direction that it looks in.
        color: Dense colours to start from.
    """

    def __init__(self, x: ndarray, edges: csr_array, color: ndarray) -> None:
        self.x, self.edges, self.color = x, edges, color.astype(np.int32)
        self.counts = [int(color.max(initial=-1)) + 1]
        self.parent = np.arange(self.counts[0])
        self.error = np.zeros(len(color))
        self._order = self.color.argsort(kind='stable').astype(np.int32)

    def lineage(self, device: torch.device) -> Lineage:
        color, parent = (torch.tensor(each, device=device) for each in (self.color, self.parent))
        return Lineage(color, parent, self.counts)

    def run(self, num_colors: int, tolerance: float = 0.0) -> 'Splitting':
        """Stops at whichever comes first. ``error`` is then that of each node."""
        degree = np.diff(self.edges.indptr).max(initial=0)
        heaviest = degree * np.abs(self.edges.data).max(initial=0)
        most = float(max(self.x.max(initial=0), -self.x.min(initial=0), heaviest))
        tolerance = max(tolerance, floor := _ROUNDING * most)
        limit, passes = max(_PASSES, _STEPS // (len(self.color) + self.edges.nnz + 1)), 0
        total, stale = np.empty(0), np.arange(self.counts[-1])
        while len(self.color):
            count, passes = self.counts[-1], passes + 1
            total = np.r_[total, np.empty(count - len(total))]
            self._each(spread.measure, np.arange(count) if self.edges.nnz else stale, total)
            worst = np.maximum.reduceat(self.error[self._order], self._bounds()[:-1])
            chosen = np.flatnonzero(worst > tolerance)
            if count >= num_colors or not len(chosen):
                break
            if passes % limit == 0 and self.edges.nnz and self._refine(num_colors, tolerance):
                continue
            if num_colors < len(self.color):  # Colours are scarce, so the widest get them.
                chosen = chosen[(-total[chosen]).argsort(kind='stable')][: -(-count // 3)]
                chosen = chosen[total[chosen] >= total[chosen[0]] / 8][: num_colors - count]
            stale = self._cut(chosen)
            if self.counts[-1] == count:  # All that is left is rounding.
                break
        self.error[self.error <= floor] = 0
        return self

    def _cut(self, colors: ndarray) -> ndarray:
        """Returns the colours that have changed."""
        is_moved, count = np.zeros(len(self.color), bool), self.counts[-1]
        self._each(spread.cut, colors, is_moved)
        old = self.color[is_moved]
        colors = colors[np.bincount(old, minlength=count)[colors] > 0]
        if len(colors):
            child = np.empty(count, np.int32)
            child[colors] = count + np.arange(len(colors))
            self.color[is_moved] = child[old]
            self._grow(colors, [count + len(colors)])
        return np.r_[colors, count : self.counts[-1]]

    def _refine(self, num_colors: int, tolerance: float) -> bool:
        """A difference moves one edge a pass, so along a path the passes would be as many as the
        nodes. Exact refinement follows it in near-linear time, on weights rounded so little that
        the tolerance holds.
        """
        edges, n = self.edges.tocoo(), len(self.color)
        step = tolerance / np.diff(self.edges.indptr).max()
        label = np.unique(2 * np.rint(edges.data / step) + edges.col // n, return_inverse=True)[1]
        parts = (edges.col % n, edges.row, label, self.color)
        source, target, kind, color = (torch.from_numpy(each).long() for each in parts)
        found = run_rounds(Graph(source, target, kind, color), None, 'in')
        counts = [each for each in found.counts[1:] if each <= num_colors]
        if counts:
            self.color = found.at(len(counts)).numpy().astype(np.int32)
            self._grow(found.parent[found.counts[0] : counts[-1]].numpy(), counts)
        return bool(counts)

    def _grow(self, parent: ndarray, counts: list[int]) -> None:
        self.parent, self.counts = np.r_[self.parent, parent], self.counts + counts
        self._order = self._order[self.color[self._order].argsort(kind='stable')]

    def _bounds(self) -> ndarray:
        return np.r_[0, np.bincount(self.color).cumsum()]

    def _each(self, work: Callable[..., None], colors: ndarray, out: ndarray) -> None:
        sides, count, edges = self.edges.shape[1] // len(self.color), self.counts[-1], self.edges
        key = np.concatenate([self.color + np.int32(side * count) for side in range(sides)])
        points = spread.Points(self.x, edges.indptr, edges.indices, edges.data, key, sides * count)
        bounds, threads = self._bounds(), torch.get_num_threads()
        map_in_threads(
            lambda i: work(points, self._order, bounds, colors[i::threads].copy(), self.error, out),
            range(threads),
            self.x.size + edges.nnz > 1 << 20,
        )
