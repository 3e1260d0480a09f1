"""Refinement on the CPU, by the compiled loop."""

from functools import partial

import numpy as np
import torch
from numpy import ndarray

from pyg_csc._numba import csr
from pyg_csc._numba.refine import AdjacencyLists, refine
from pyg_csc._utils.resources import in_ranges, interruptibly, run_in_threads
from pyg_csc.wl.coloring import Lineage
from pyg_csc.wl.graph import Graph

NO_LABEL = np.empty(0, np.int64)
WORTH_A_THREAD = 100_000  # AdjacencyLists.
_LONG = 8_000_000  # AdjacencyLists and nodes, for about a quarter of a second.
_SIDES = {'in': (0, 1), 'out': (1, 2), 'both': (0, 2)}


def refine_compiled(graph: Graph, direction: str, max_rounds: int, hash_mask: int = -1) -> Lineage:
    source, target = (np.ascontiguousarray(ids.numpy(force=True)) for ids in graph[:2])
    label = NO_LABEL if graph.label is None else graph.label.numpy(force=True)
    start, device = graph.color.numpy(force=True), graph.color.device
    color, parent, counts = interruptibly(
        lambda: refine_arrays(source, target, label, start, direction, max_rounds, hash_mask),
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


def set_rows(row: ndarray, column: ndarray, label: ndarray, *out: ndarray) -> None:
    """``csr.compress``, with half of the edges on each of two threads."""
    if len(row) <= WORTH_A_THREAD or torch.get_num_threads() == 1:
        return csr.compress(row, column, label, *out)
    halves = [slice(len(row) // 2), slice(len(row) // 2, None)]
    end = np.zeros((2, len(out[0])), out[0].dtype)
    run_in_threads([partial(csr.count_ends, row[own], end[i]) for i, own in enumerate(halves)])
    csr.share_rows(end)
    parts = [(row[own], column[own], label[own], end[i]) for i, own in enumerate(halves)]
    run_in_threads([partial(csr.fill, *part, *out[1:]) for part in parts])
    out[0][:] = end[0]


def _edges(
    source: ndarray, target: ndarray, label: ndarray, size: int, direction: str
) -> AdjacencyLists:
    """In an undirected graph the second side would only repeat the first, and is left out."""
    ptr = np.zeros((2, size + 1), np.uint32)
    node, labels = np.empty((2, len(source)), np.uint32), np.empty((2, len(label)), np.uint32)
    set_rows(target, source, label, ptr[0], node[0], labels[0])
    if len(label) or not csr.is_mirrored(source, target, ptr[0], node[0]):
        set_rows(source, target, label, ptr[1], node[1], labels[1])

        def is_same(start: int, stop: int) -> bool:
            return csr.same_rows(ptr[0], node[0], node[1], start, stop)

        may_be = direction == 'both' and not len(label) and np.array_equal(ptr[0], ptr[1])
        if not (may_be and all(in_ranges(is_same, size, len(source) > WORTH_A_THREAD))):
            return AdjacencyLists(ptr, node, labels, _SIDES[direction])
    return AdjacencyLists(ptr[:1], node[:1], labels[:1], (0, 1))
