"""Exact isomorphism and orbits, by the canonical forms of bliss, which igraph has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from pyg_csc._utils.checks import need
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.labels import label_ids
from pyg_csc.wl.portable import split_by_multiset


class Forms:
    """bliss takes simple graphs with coloured nodes. So unless all joined pairs are alike, each
    gets a node in its middle, whose colour is the multiset of its edges' labels.
    """

    def __init__(self, graph: Graph, sizes: Tensor) -> None:
        self.igraph = need('igraph', 'igraph', "test='isomorphism'")
        n, self.first = max(graph.num_nodes, 1), np.r_[0, sizes.cumsum(0)]
        edges = (graph.source.long() * n + graph.target).numpy(force=True)
        key, count = np.unique(edges, return_counts=True)
        if graph.label is None:
            self.kind = count - count.min(initial=len(edges))
        else:
            pair, label = torch.from_numpy(key.searchsorted(edges)), graph.label.long().cpu()
            self.kind = split_by_multiset(torch.zeros(len(key)).long(), pair, label).numpy()
        self.ends, self.color = np.stack(np.divmod(key, n)), graph.color.numpy(force=True)
        self.ptr, self.num_colors = self.ends[0].searchsorted(self.first), self.color.max(initial=0)
        self.is_plain = not self.kind.any() and (self.ends[0] != self.ends[1]).all()
        is_symmetric = np.array_equal(np.sort(self.ends[1] * n + self.ends[0]), key)
        self.is_directed = not (self.is_plain and is_symmetric)

    def digest(self, index: int, num_rounds: None = None) -> bytes:
        """The whole canonical form: it is no hash."""
        return self._form(*self._graph(index))[0]

    def classes(self, rounds: Sequence[None], pairs: Sequence[Tensor] | None) -> list[Tensor]:
        """Two nodes, or pairs, are of one class if an isomorphism takes one to the other."""
        found: list[Any] = []
        for index, n in enumerate(np.diff(self.first)):
            graph, color = self._graph(index)
            form, order = self._form(graph, color)
            orbit = _orbits(graph, color, order)
            if pairs is None:
                found += [(form, each) for each in orbit[:n].tolist()]
                continue
            is_fixed = np.bincount(orbit)[orbit] == 1
            for u, v in pairs[index].T.tolist():
                own = form
                if not (is_fixed[u] or is_fixed[v]):  # The two orbits may not decide the pair's.
                    marked = color.copy()
                    marked[u], marked[v] = color.max() + 1, color.max() + 2
                    own = self._form(graph, marked)[0]
                found.append((form, own, orbit[u], orbit[v]))
        return [label_ids('orbits', found, torch.device('cpu'))] * len(rounds)

    def _graph(self, index: int) -> tuple[Any, ndarray]:
        own, low = slice(*self.ptr[index : index + 2]), self.first[index]
        ends, color = self.ends[:, own] - low, self.color[low : self.first[index + 1]]
        if not self.is_plain:
            middle = len(color) + np.arange(ends.shape[1])
            ends = np.c_[[ends[0], middle], [middle, ends[1]]]
            color = np.r_[color, self.num_colors + 1 + self.kind[own]]
        edges = ends if self.is_directed else ends[:, ends[0] < ends[1]]
        graph = self.igraph.Graph(
            len(color), list(zip(*edges.tolist(), strict=True)), self.is_directed
        )
        graph.vs['node'], graph['edges'] = range(len(color)), ends
        return graph, color.astype(np.int64)

    def _form(self, graph: Any, color: ndarray) -> tuple[bytes, ndarray]:
        """The colours and edges in canonical order, and the nodes in that order."""
        canonical = graph.permute_vertices(graph.canonical_permutation(color=color.tolist()))
        order = np.array(canonical.vs['node'], np.int64)
        source, target = order.argsort()[graph['edges']]
        edges = np.sort(source * len(order) + target)
        return np.concatenate([[len(order)], color[order], edges]).tobytes(), order


def _orbits(graph: Any, color: ndarray, order: ndarray) -> ndarray:
    """For each node, the first place in ``order`` of any that an automorphism takes it to."""
    n = len(color)
    moves = [np.array(each) for each in graph.automorphism_group(color=color.tolist())]
    moved = [np.flatnonzero(each != np.arange(n)) for each in moves]
    ends = np.hstack(
        [np.zeros((2, 0), int), *([v, m[v]] for m, v in zip(moves, moved, strict=True))]
    )
    orbit = connected_components(coo_array((np.ones(ends.shape[1]), tuple(ends)), (n, n)))[1]
    return np.unique(orbit[order], return_index=True)[1][orbit]
