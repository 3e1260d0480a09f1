"""The tests between 1-WL and 2-FWL: one refinement of pairs, with a rule for what a pair sees."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor

from pyg_csc._numba import local
from pyg_csc._numba.csr import AdjacencyLists
from pyg_csc._utils.resources import map_in_threads
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.labels import number

BYTES = 25  # For each pair: its colour, the next one, a sorted copy, and a flag.
_PART = 1 << 17  # Number of pairs that a thread refines at once.
_SAMPLE = 1 << 14  # Number of pairs that are looked at first, to see whether a class split.


class Rule(NamedTuple):
    """What a pair (u, v) sees in a round."""

    of_v: bool  # The pairs (u, w), for the neighbours w of v. Without it, only nodes are refined.
    of_u: bool  # The pairs (w, v), for the neighbours w of u.
    jointly: bool  # Both (u, w) and (w, v), for each such w.


RULES = {
    'spd-wl': Rule(False, False, False),
    'subgraph-wl': Rule(True, False, False),
    'sswl': Rule(True, True, False),
    'local-2-fwl': Rule(True, True, True),
}


class Pairs:
    """The pairs of nodes within each of some graphs, and what the test starts from."""

    def __init__(self, name: str, direction: str, graph: Graph, sizes: Tensor) -> None:
        self.rule, self.sizes = RULES[name], sizes.numpy()
        self.first = np.r_[0, self.sizes.cumsum()]
        self.label, source, target = (
            each.numpy(force=True).astype(np.int64)
            for each in (graph.color, graph.source, graph.target)
        )
        label = 0 * source if graph.label is None else graph.label.long().numpy(force=True)
        ends = {'in': (target, source), 'out': (source, target)}
        self.sides = [
            csr_array((local.edge_weights(label, i), ends[side]), (len(self.label),) * 2)
            for i, side in enumerate(ends)
            if direction in (side, 'both')
        ]
        self.edges = sum(self.sides[1:], self.sides[0])

    def digest(self, index: int, num_rounds: int | None) -> bytes:
        """A hash of one graph's colours of nodes, after the first round that splits nothing.

        Two graphs that agree then have one stable partition, and so agree in every later round.
        """
        *_, last = self._rounds(index, index + 1, num_rounds)
        return hashlib.sha256(np.sort(last.nodes()).data).digest()

    def classes(self, rounds: Sequence[int | None], pairs: Sequence[Tensor] | None) -> list[Tensor]:
        """The colours of all nodes, or else of some pairs in each graph with those of their ends.

        Nodes of different graphs may stay alike, so all graphs are refined in step.
        """
        found, last = {}, None if None in rounds else max(filter(None, rounds), default=0)
        ends = None
        if pairs is not None:
            shifted = [own.numpy(force=True) + i for own, i in zip(pairs, self.first, strict=False)]
            ends = np.concatenate(shifted, axis=1)
        for index, state in enumerate(self._rounds(0, len(self.sizes), last)):
            if index in rounds:
                found[index] = state.classes(ends)
        return [found[each] if each in found else state.classes(ends) for each in rounds]

    def _rounds(self, start: int, stop: int, last: int | None) -> Iterator['_State']:
        """Some graphs at the start and after each round, up to ``last`` or until stable."""
        low, high, sizes = self.first[start], self.first[stop], self.sizes[start:stop]
        first = np.repeat(self.first[start:stop] - low, sizes)
        rows = local.Rows(first, np.append(0, sizes.repeat(sizes).cumsum()))
        sides = [] if self.rule.of_v else [_cut(side, low, high) for side in self.sides]
        state = _State(self.rule, rows, _cut(self.edges, low, high), self.label[low:high], sides)
        for index in itertools.count():
            yield state
            if index == last or (index and not state.has_split()):
                return
            state.refine()


class _State:
    _count: int | None = None  # Of the colours, if it is known.

    def __init__(
        self,
        rule: Rule,
        rows: local.Rows,
        edges: AdjacencyLists,
        label: ndarray,
        sides: list[AdjacencyLists],
    ) -> None:
        self.rule, self.rows, self.edges = rule, rows, edges
        self.owner = np.arange(len(label)).repeat(np.diff(edges.ptr))
        self.pair = np.empty(rows.start[-1], np.uint64)
        local.start_pairs(rows, edges, label, rule.of_u or not rule.of_v, self.pair)
        for side in sides:
            local.add_distances(rows, side.ptr, side.neighbor, self.pair)
        self.color = self.pair if rule.of_v else local.edge_weights(label, 2)
        self.spare = np.empty_like(self.color)
        cuts = rows.start.searchsorted(range(0, len(self.pair), _PART)).tolist()
        self.parts = list(itertools.pairwise([*cuts, len(label)]))

    def refine(self) -> None:
        rows, edges, color, out = self.rows, self.edges, self.color, self.spare
        self.color, self.spare = out, color
        if not self.rule.of_v:
            return local.refine_nodes(rows, self.pair, color, out)
        of_v, of_u = edges.value, edges.value[: None if self.rule.of_u else 0]
        if self.rule.jointly:
            local.pair_weights(rows, edges, color, of_v := of_v.copy(), of_u := of_u.copy())
        map_in_threads(
            lambda part: local.refine_rows(rows, edges, self.owner, of_v, of_u, color, out, *part),
            self.parts,
            len(self.parts) > 1,
        )
        self.pair = out

    def has_split(self) -> bool:
        """Whether the last round split a class. Mostly a few of the pairs show that."""
        step = len(self.color) // _SAMPLE + 1
        if _count(self.color[::step].copy()) > _count(self.spare[::step].copy()):
            self._count = None
            return True
        if step == 1:
            return False
        before = _count(self.spare) if self._count is None else self._count
        self.spare[:] = self.color
        self._count = _count(self.spare)
        return self._count > before

    def nodes(self) -> ndarray:
        """Where pairs are refined, a node's colour is the multiset in its row."""
        if self.rule.of_v and len(self.pair):
            return np.add.reduceat(self.pair, self.rows.start[:-1])
        return self.color

    def classes(self, ends: ndarray | None) -> Tensor:
        columns = [node := self.nodes()]
        if ends is not None:
            u, v = ends
            columns = [node[u], node[v], self.pair[self.rows.start[u] + v - self.rows.first[u]]]
        return number(torch.from_numpy(np.stack(columns, axis=1).view(np.int64)))


def _count(colors: ndarray) -> int:
    """The number of distinct colours. It sorts them in place."""
    colors.sort()
    return len(colors[:1]) + int(np.count_nonzero(colors[1:] != colors[:-1]))


def _cut(edges: csr_array, low: int, high: int) -> AdjacencyLists:
    ptr = edges.indptr[low : high + 1].astype(np.int64)
    own = slice(ptr[0], ptr[-1])
    return AdjacencyLists(ptr - ptr[0], edges.indices[own].astype(np.int64) - low, edges.data[own])
