"""Random neighbours and second-order random walks, with no table beyond the graph itself."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, interpreted_up_to, jit
from pyg_csc._numba.random import below, bisect, bits, uniform


class Graph(NamedTuple):
    """Compressed rows: node v has the sorted ``neighbor[ptr[v] : ptr[v + 1]]``."""

    ptr: ndarray
    neighbor: ndarray
    cumulative: ndarray  # Each row's running share of its weight; empty if all weights are equal.


@interpreted_up_to(100_000)
@jit
def cumulate(ptr: ndarray, weight: ndarray) -> ndarray:
    """``Graph.cumulative`` for positive weights."""
    out = np.empty(len(weight), np.float64)
    for node in range(len(ptr) - 1):
        start, stop = ptr[node], ptr[node + 1]
        largest = running = 0.0
        for edge in range(start, stop):
            largest = max(largest, weight[edge])
        for edge in range(start, stop):
            running += weight[edge] / largest
            out[edge] = running
        for edge in range(start, stop):
            out[edge] /= running
    return out


@jit
def neighbors(graph: Graph, nodes: ndarray, amount: int, seed: int) -> ndarray:
    """Draws ``amount`` neighbours of each node, by weight. Each node must have one."""
    out = np.empty(len(nodes) * amount, np.int32)
    for i in range(len(out)):
        out[i] = _neighbor(graph, nodes[i // amount], seed, i)
    return out


@jit
def walks(
    graph: Graph, starts: ndarray, length: int, bias: tuple[float, float, float], seed: int
) -> tuple[ndarray, ndarray]:
    """Returns the nodes of a walk from each start, end to end, and the offsets between walks.

    ``bias`` is in proportion to (1/p, 1, 1/q), and its largest entry is 1.
    """
    nodes = np.empty(len(starts) * length, np.int32)
    offsets = np.zeros(len(starts) + 1, np.int64)
    first_order = min(bias) == 1
    end = 0
    for i in range(len(starts)):
        nodes[end] = starts[i]
        end += 1
        for step in range(1, length):
            node = nodes[end - 1]
            if graph.ptr[node] == graph.ptr[node + 1]:
                break
            if step == 1 or first_order:
                nodes[end] = _neighbor(graph, node, seed, end)
            else:
                nodes[end] = _biased_neighbor(graph, nodes[end - 2], node, bias, bits(seed, end))
            end += 1
        offsets[i + 1] = end
    return nodes[:end], offsets


@inline
def _neighbor(graph: Graph, node: int, seed: Any, n: int) -> int:
    start, stop = graph.ptr[node], graph.ptr[node + 1]
    if len(graph.cumulative) == 0:
        return graph.neighbor[start + below(seed, n, stop - start)]
    return graph.neighbor[bisect(graph.cumulative, start, stop, uniform(seed, n))]


@inline
def _biased_neighbor(graph: Graph, previous: int, node: int, bias: Any, seed: Any) -> int:
    """Rejection sampling; where p or q is so extreme that it keeps failing, a scan of the row."""
    start, stop = graph.ptr[node], graph.ptr[node + 1]
    for trial in range(stop - start + 2):
        proposal = _neighbor(graph, node, seed, 2 * trial)
        height = uniform(seed, 2 * trial + 1)
        # Most heights settle it without a search for the edge from the previous node.
        if proposal != previous and (height < bias[1]) == (height < bias[2]):
            if height < bias[1]:
                return proposal
        elif height < _bias(graph, previous, proposal, bias):
            return proposal
    choice, running = start, 0.0
    for edge in range(start, stop):
        share = _share(graph, start, edge) * _bias(graph, previous, graph.neighbor[edge], bias)
        running += share
        if uniform(seed, -1 - edge) * running < share:
            choice = edge
    return graph.neighbor[choice]


@inline
def _bias(graph: Graph, previous: int, proposal: int, bias: Any) -> float:
    if proposal == previous:
        return bias[0]
    edge = bisect(graph.neighbor, graph.ptr[previous], graph.ptr[previous + 1], proposal - 1)
    return bias[1] if graph.neighbor[edge] == proposal else bias[2]


@inline
def _share(graph: Graph, start: int, edge: int) -> float:
    if len(graph.cumulative) == 0:
        return 1.0
    return graph.cumulative[edge] - (graph.cumulative[edge - 1] if edge > start else 0.0)
