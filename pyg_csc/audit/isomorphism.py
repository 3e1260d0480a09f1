"""Which of the items that a model splits are isomorphic."""

import importlib.util
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from numpy import ndarray

from pyg_csc._study.items import Items
from pyg_csc._utils.checks import need
from pyg_csc.wl.collection import collect
from pyg_csc.wl.equivalence import WLTest
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.refinement import run_rounds

_BUDGET, _STEP = 10**8, 2000  # The search's limit and a step's fixed cost, in refined edges.


def isomorphism_classes(items: Items, test: WLTest, ids: ndarray) -> ndarray:
    """Refines ``ids``, in which an item that is of no interest has a class to itself.

    Without igraph a plain search does it, which is enough but for graphs that are built to be hard.
    """
    if importlib.util.find_spec('igraph'):
        exact = items.classes(replace(test, name='isomorphism', direction='both'), None)
        return ids * len(ids) + exact
    search, found = _Search(items, test), np.arange(len(ids))
    firsts: dict[int, list[int]] = {}
    for item, own in enumerate(ids.tolist()):
        known = firsts.setdefault(own, [])
        found[item] = next((other for other in known if search.maps(other, item)), item)
        known += [item] * bool(found[item] == item)
    return found


class _Search:
    """Individualisation and refinement, on two graphs side by side."""

    def __init__(self, items: Items, test: WLTest) -> None:
        collection = collect(items.graphs, test.node_attr, test.edge_attr)
        graph = collection.graph(test.atol)
        label = torch.zeros_like(graph.source) if graph.label is None else graph.label
        edges = torch.stack([graph.source, graph.target, label]).numpy(force=True)
        self.colors = np.split(graph.color.numpy(force=True), collection.num_nodes.cumsum(0)[:-1])
        self.edges = np.split(edges, collection.num_edges.cumsum(0)[:-1], axis=1)
        self.first = np.r_[0, collection.num_nodes.cumsum(0)]
        self.locate, self.ordered, self.spent = cache(items.locate), items.ordered, 0

    def maps(self, first: int, second: int) -> bool:
        """Whether an isomorphism takes one item to the other."""
        (g, marks), (h, others) = self.locate(first), self.locate(second)
        n, m = len(self.colors[g]), self.edges[g].shape[1]
        shifts = ((g, -self.first[g]), (h, n - self.first[h]))
        edges = np.hstack([self.edges[i] + [[shift], [shift], [0]] for i, shift in shifts])
        color = 3 * np.r_[self.colors[g], self.colors[h]]
        for place, (u, v) in enumerate(zip(marks, others, strict=True)):
            color[[u, n + v]] += 1 + place * self.ordered * (u != marks[0])
        source, target, label = torch.from_numpy(edges)
        stack: list[tuple[ndarray, list[int]]] = [(color, [])]
        while stack:
            self.spent += _STEP + edges.shape[1]
            if self.spent > _BUDGET:
                need('igraph', 'igraph', 'to learn if the model splits isomorphic graphs, this')
            color, chosen = stack.pop()
            color = color.copy()
            color[chosen] = -1
            start = torch.from_numpy(np.unique(color, return_inverse=True)[1])
            color = run_rounds(Graph(source, target, label, start), None).color.long().numpy()
            left, right = color[:n].argsort(kind='stable'), n + color[n:].argsort(kind='stable')
            if not np.array_equal(color[left], color[right]):
                continue
            image = right[left.argsort()]
            if _are_equal(np.r_[image[edges[:2, :m]], edges[2:, :m]], edges[:, m:]):
                return True
            node = np.flatnonzero(np.bincount(color)[color] > 2)[0]
            stack += [(color, [node, each]) for each in right[color[right] == color[node]][::-1]]
        return False


def _are_equal(edges: ndarray, others: ndarray) -> bool:
    return np.array_equal(edges[:, np.lexsort(edges)], others[:, np.lexsort(others)])
