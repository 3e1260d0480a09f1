"""Rounds of the tests between 1-WL and 2-FWL, on 64-bit hashes of the colours of pairs.

The pairs (u, v) of one node u are a row, and the rows of many graphs stand end to end. A multiset
of (edge, colour) is summed up by Σ weight · colour, with a random weight for each kind of edge.
The adjacency lists hold distinct neighbours, each with the summed weight of its parallel edges.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.csr import AdjacencyLists
from pyg_csc._numba.jit import jit, jit_in_place
from pyg_csc._numba.random import bits


class Rows(NamedTuple):
    first: ndarray  # For each node, the first of its graph.
    start: ndarray  # Where each node's row starts, and then the number of pairs.


@jit
def edge_weights(label: ndarray, side: int) -> ndarray:
    weight = np.empty(len(label), np.uint64)
    for edge in range(len(label)):
        weight[edge] = bits(side, label[edge])
    return weight


@jit_in_place
def start_pairs(
    rows: Rows, edges: AdjacencyLists, label: ndarray, is_whole: bool, color: ndarray
) -> None:
    """From v's label and whether u = v; if ``is_whole``, from u's label and their edges too."""
    for u, first in enumerate(rows.first):
        row = color[rows.start[u] : rows.start[u + 1]]
        own = bits(0, label[u] if is_whole else 0)
        for v in range(len(row)):
            row[v] = bits(own, 2 * label[first + v] + (first + v == u))
        for edge in range(edges.ptr[u], edges.ptr[u + 1] if is_whole else 0):
            v = edges.neighbor[edge] - first
            row[v] = bits(row[v], edges.value[edge])


@jit
def add_distances(rows: Rows, ptr: ndarray, neighbor: ndarray, color: ndarray) -> None:
    """Hashes into each pair the steps from u to v, by a breadth-first search from each u."""
    queue, steps = np.empty(len(ptr), np.int64), np.empty(len(ptr), np.int64)
    for u, first in enumerate(rows.first):
        row = color[rows.start[u] : rows.start[u + 1]]
        steps[first : first + len(row)] = -1
        queue[0], steps[u], done, end = u, 0, 0, 1
        while done < end < len(row):
            for w in neighbor[ptr[queue[done]] : ptr[queue[done] + 1]]:
                if steps[w] < 0:
                    queue[end], steps[w] = w, steps[queue[done]] + 1
                    end += 1
            done += 1
        for v in range(len(row)):
            row[v] = bits(row[v], steps[first + v] + 1)


@jit_in_place
def pair_weights(
    rows: Rows, edges: AdjacencyLists, color: ndarray, to_node: ndarray, of_node: ndarray
) -> None:
    """For each neighbour w of each v, a weight from the colour of (w, v), and one from (v, w)."""
    for v, first in enumerate(rows.first):
        for edge in range(edges.ptr[v], edges.ptr[v + 1]):
            w = edges.neighbor[edge]
            to_node[edge] = bits(color[rows.start[w] + v - first], edges.value[edge])
            of_node[edge] = bits(color[rows.start[v] + w - first], ~edges.value[edge])


@jit_in_place
def refine_rows(
    rows: Rows,
    edges: AdjacencyLists,
    owner: ndarray,
    of_v: ndarray,
    of_u: ndarray,
    color: ndarray,
    out: ndarray,
    start: int,
    stop: int,
) -> None:
    """Gives (u, v) the colours of (u, w) over v's neighbours, with the weights ``of_v``; and
    those of (w, v) over u's neighbours, unless the weights ``of_u`` are empty. ``owner`` has
    the node whose list each edge is in.
    """
    for u in range(start, stop):
        first, n = rows.first[u], rows.start[u + 1] - rows.start[u]
        row, new = color[rows.start[u] :][:n], out[rows.start[u] :][:n]
        for v in range(n):
            new[v] = 0
        # One loop over all edges: the end of each node's own would be a mispredicted branch.
        for edge in range(uint64(edges.ptr[first]), uint64(edges.ptr[first + n])):
            seen = row[uint64(edges.neighbor[edge] - first)]
            new[uint64(owner[edge] - first)] += of_v[edge] * seen
        for v in range(n):
            new[v] = bits(bits(row[v], 2), new[v])
        if len(of_u):
            for edge in range(edges.ptr[u], edges.ptr[u + 1]):
                weight, other = of_u[edge], color[rows.start[edges.neighbor[edge]] :][:n]
                for v in range(n):
                    new[v] += weight * other[v]
            for v in range(n):
                new[v] = bits(new[v], 3)


@jit_in_place
def refine_nodes(rows: Rows, color: ndarray, node: ndarray, out: ndarray) -> None:
    """Gives u the colours of all nodes v, each with that of (u, v) as its weight."""
    for u, first in enumerate(rows.first):
        row, others, total = color[rows.start[u] : rows.start[u + 1]], node[first:], uint64(0)
        for v in range(len(row)):
            total += row[v] * others[v]
        out[u] = bits(bits(node[u], 4), total)
