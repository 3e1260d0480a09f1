"""Refinement on the CPU, by the compiled loop."""

import numpy as np
import torch
from numpy import ndarray

from pyg_csc._numba import csr
from pyg_csc._numba.refine import Arcs, refine
from pyg_csc._resources import map_in_threads
from pyg_csc.wl.coloring import Lineage
from pyg_csc.wl.graph import Graph

_WORTH_A_THREAD = 100_000  # Arcs.


def refine_compiled(graph: Graph, direction: str, max_rounds: int, hash_mask: int = -1) -> Lineage:
    arcs, degree = _arcs(graph, direction)
    color, parent, counts = refine(
        arcs, degree, graph.color.numpy(force=True), max_rounds, hash_mask
    )
    device = graph.color.device
    return Lineage(
        torch.from_numpy(color).to(device), torch.from_numpy(parent).to(device), counts.tolist()
    )


def _arcs(graph: Graph, direction: str) -> tuple[Arcs, ndarray]:
    """Who sends to whom, and how many messages each node can receive."""
    source, target = (np.ascontiguousarray(ids.numpy(force=True)) for ids in graph[:2])
    label = np.empty(0, np.int64) if graph.label is None else graph.label.numpy(force=True)
    sides = {'in': [(source, target)], 'out': [(target, source)]}.get(
        direction, [(source, target), (target, source)]
    )
    ptr = np.zeros((len(sides), graph.num_nodes + 1), np.uint32)
    node = np.empty((len(sides), len(source)), np.int32)
    node_label = np.empty((len(sides), len(label)), np.int32)

    def compress(side: int) -> None:
        csr.compress(*sides[side], label, ptr[side], node[side], node_label[side])

    map_in_threads(compress, range(len(sides)), len(source) > _WORTH_A_THREAD)
    if len(sides) == 1:
        degree = np.bincount(sides[0][1], minlength=graph.num_nodes)
    elif graph.label is None and np.array_equal(*ptr) and csr.same_rows(ptr[0], *node):
        ptr, node = ptr[:1], node[:1]  # Undirected: the second side would repeat the first.
        degree = np.diff(ptr[0])
    else:
        degree = np.diff(ptr).sum(axis=0)
        ptr[1] += len(source)
    return Arcs(ptr, node.ravel(), node_label.ravel()), degree.astype(np.int64)
