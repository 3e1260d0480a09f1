"""Counts patterns by backtracking while that is quick, and otherwise by matrix products."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array

from pyg_csc._numba import patterns as compiled
from pyg_csc._utils.resources import map_in_threads
from pyg_csc.wl.patterns.elimination import cost, homomorphisms
from pyg_csc.wl.patterns.meter import Meter
from pyg_csc.wl.patterns.pattern import Edges, Pattern, foldings

LEVELS = ('node', 'edge', 'graph')  # In the order of the compiled constants.
_STEPS = 3_000_000  # Number of steps that take as long as setting up the matrix products.
_FEW = 1000  # Up to this many directed edges, backtracking is always quick.
_MANY = 20_000  # Above this many directed edges, each pattern gets a thread.


class PatternCounter:
    def __init__(self, patterns: Iterable[Any], level: str, injective: bool) -> None:
        self.patterns, self.level, self.injective = list(map(Pattern, patterns)), level, injective
        if not self.patterns:
            raise ValueError('patterns is empty: give at least one')
        rows = np.array([each.plan(injective) for each in self.patterns]).swapaxes(0, 1).copy()
        self._plans = compiled.Plans(np.array([each.size for each in self.patterns]), *rows)
        self._steps = np.array(list(map(_steps_per_edge, self.patterns)))

    def __call__(
        self, source: ndarray, target: ndarray, num_nodes: int, progress: bool | None
    ) -> ndarray:
        """A row for each node, each given edge, or the graph, and a column for each pattern."""
        ptr, column, place = _simple_graph(source, target, num_nodes)
        level = LEVELS.index(self.level)
        # A loop's place is -1, where there is always a zero.
        out = np.zeros((len(self.patterns), (num_nodes, len(column) + 1, 1)[level]), np.int64)
        allowed = self._steps * len(column) + (_STEPS + num_nodes)
        budget, done = allowed.copy(), np.zeros(len(out), np.int64)

        def count(own: slice) -> None:
            plans = compiled.Plans(*(each[own] for each in self._plans))
            state = budget[own], done[own], out[own]
            compiled.count_all(ptr, column, plans, self.injective, level, *state)

        def share() -> float:
            """A pattern ends with its last root or its last step, whichever comes first."""
            return float(np.maximum(done / num_nodes, 1 - budget / allowed).clip(max=1).mean())

        if len(column) <= _FEW:
            count(slice(None))
        else:
            order = np.argsort(-self._plans.size)  # The slowest first, so the estimate errs high.
            parts = [slice(i, i + 1) for i in order]
            with Meter('Counting patterns one by one', progress) as meter:
                meter.watch(lambda: map_in_threads(count, parts, len(column) > _MANY), share)
        if len(rest := (budget < 0).nonzero()[0]):
            with Meter('Counting patterns by matrix products', progress) as meter:
                found = self._all_by_products([self.patterns[i] for i in rest], ptr, column, meter)
            for index, counts in zip(rest, found, strict=True):
                out[index, : len(counts)] = counts
        return out.T[place] if self.level == 'edge' else out.T

    def _all_by_products(
        self, patterns: list[Pattern], ptr: ndarray, column: ndarray, meter: Meter
    ) -> list[ndarray]:
        num_roots, n = ('graph', 'node', 'edge').index(self.level), len(ptr) - 1
        terms = {
            each: foldings(each.edges, num_roots) if self.injective else [(each.edges, 1)]
            for each in patterns
        }
        costs = {edges: cost(edges, n) for own in terms.values() for edges, _ in own}
        whole = sum(
            costs[edges] * (1 + _may_wrap(each, ptr))
            for each in patterns
            for edges, _ in terms[each]
        )
        spent = 0.0

        def total(pattern: Pattern, dtype: Any) -> ndarray:
            adjacency = csr_array((np.ones(len(column), dtype), column, ptr), (n, n))
            parts = (np.array([k]).astype(dtype) * term(e, adjacency) for e, k in terms[pattern])
            return functools.reduce(np.add, parts)

        def term(edges: Edges, adjacency: csr_array) -> ndarray:
            nonlocal spent

            def report(share: float) -> None:
                meter.update((spent + share * costs[edges]) / whole)

            found = homomorphisms(edges, num_roots, adjacency, report)
            report(1)
            spent += costs[edges]
            return found

        return [self._exact(each, total, _may_wrap(each, ptr)) for each in patterns]

    def _exact(
        self, pattern: Pattern, total: Callable[[Pattern, Any], ndarray], may_wrap: bool
    ) -> ndarray:
        symmetry = pattern.num_automorphisms if self.injective else 1
        exact = total(pattern, np.uint64).astype(object)
        if may_wrap:
            # Floats tell how often the integers have wrapped around.
            wraps = np.rint((total(pattern, np.float64) - exact.astype(float)) / 2**64)
            exact += np.array([int(each) << 64 for each in wraps], object)
        if (most := exact.max() // symmetry) >= 2**63:
            raise ValueError(
                f'a count of {pattern.name} is {most:,}, which int64 cannot hold: use a smaller '
                'pattern'
            )
        return (exact // symmetry).astype(np.int64)


def _simple_graph(source: ndarray, target: ndarray, n: int) -> tuple[ndarray, ndarray, ndarray]:
    """Sorted lists without loops, repeats or direction, and each edge's place there, or -1."""
    given = source * n + target
    keys = np.sort(np.concatenate([given, target * n + source]))
    is_kept = keys % (n + 1) != 0  # The key of a loop is a multiple of n + 1.
    is_kept[1:] &= keys[1:] != keys[:-1]
    keys = keys[is_kept]
    place = np.where(source == target, -1, keys.searchsorted(given))
    return keys.searchsorted(np.arange(n + 1) * n), keys % n, place


def _may_wrap(pattern: Pattern, ptr: ndarray) -> bool:
    most = (len(ptr) - 1) * int(np.diff(ptr).max()) ** (pattern.size - 1)
    return 2 * len(pattern.edges) * most >= 2**63


def _steps_per_edge(pattern: Pattern) -> int:
    """The budget for backtracking. Products are no help for a clique, and cheap for a tree."""
    return 2**30 if pattern.is_clique else 30 if len(pattern.edges) < pattern.size else 3000
