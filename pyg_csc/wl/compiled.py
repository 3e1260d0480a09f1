"""Refinement on the CPU, by the compiled loop."""

from functools import partial

import numpy as np
import torch
from numpy import ndarray

from pyg_csc._graph.adjacency import NO_VALUES, WORTH_A_THREAD, fill_lists
from pyg_csc._graph.edges import id_array
from pyg_csc._numba import csr
from pyg_csc._numba.refine import StackedLists, refine
from pyg_csc._utils.resources import in_ranges, interruptibly
from pyg_csc.wl.coloring import Lineage
from pyg_csc.wl.graph import Graph

_LONG = 8_000_000  # Number of edges and nodes that take about a quarter of a second.
_SIDES = {'in': (0, 1), 'out': (1, 2), 'both': (0, 2)}


def refine_compiled(graph: Graph, direction: str, max_rounds: int, hash_mask: int = -1) -> Lineage:
    source, target = id_array(graph.source), id_array(graph.target)
    label = NO_VALUES if graph.label is None else graph.label.numpy(force=True)
    start, device = graph.color.numpy(force=True), graph.color.device
    color, parent, counts = interruptibly(
        partial(refine_arrays, source, target, label, start, direction, max_rounds, hash_mask),
        len(source) + len(start) > _LONG,
    )
    return Lineage(
        torch.from_numpy(color).to(device), torch.from_numpy(parent).to(device), counts.tolist()
    )


def refine_arrays(
    source: ndarray,
    target: ndarray,
    label: ndarray,
    color: ndarray,
    direction: str,
    max_rounds: int,
    hash_mask: int = -1,
) -> tuple[ndarray, ndarray, ndarray]:
    """The parts of a ``Lineage``."""
    edges = _edges(source, target, label, len(color), direction)
    shared = partial(in_ranges, worth_it=len(source) > WORTH_A_THREAD)
    return refine(edges, color, max_rounds, hash_mask, shared)


def _edges(
    source: ndarray, target: ndarray, label: ndarray, size: int, direction: str
) -> StackedLists:
    """In an undirected graph the second side would only repeat the first, and is left out."""
    ptr = np.zeros((2, size + 1), np.uint32)
    node, labels = np.empty((2, len(source)), np.uint32), np.empty((2, len(label)), np.uint32)
    fill_lists(target, source, label, ptr[0], node[0], labels[0])
    if len(label) or not csr.is_mirrored(source, target, ptr[0], node[0]):
        fill_lists(source, target, label, ptr[1], node[1], labels[1])

        def is_same(start: int, stop: int) -> bool:
            return csr.same_rows(ptr[0], node[0], node[1], start, stop)

        may_be = direction == 'both' and not len(label) and np.array_equal(ptr[0], ptr[1])
        if not (may_be and all(in_ranges(is_same, size, len(source) > WORTH_A_THREAD))):
            return StackedLists(ptr, node, labels, _SIDES[direction])
    return StackedLists(ptr[:1], node[:1], labels[:1], (0, 1))
