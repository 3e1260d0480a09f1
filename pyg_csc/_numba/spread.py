"""How far the nodes of a colour are from its mean, and a cut across their widest direction.

A node is a point: its features, and then the weight of its edges from each colour. The second part
is sparse, so it is kept in a dense row with a list of the places that are in use.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit, jit_in_place
from pyg_csc._numba.simd import prefetch

_SAMPLE, _ITERATIONS = 128, 4  # Of the power method.
_AHEAD = 8  # Rows that are on their way to the cache.


class Points(NamedTuple):
    x: ndarray
    ptr: ndarray  # Of each node's edges.
    other: ndarray  # For each edge, its place in ``key``.
    weight: ndarray
    key: ndarray  # The colour at an edge's other end.
    num_keys: int


@jit
def measure(
    points: Points, order: ndarray, bounds: ndarray, colors: ndarray, error: ndarray, total: ndarray
) -> None:
    """Sets each node's ``error``, and each colour's ``total`` of squared distances."""
    x, ptr, other, weight, key, num_keys = points
    centre, mean, own = np.empty(x.shape[1]), np.zeros(num_keys), np.zeros(num_keys)
    used, is_used = np.empty(num_keys, np.int64), np.zeros(num_keys, np.bool_)
    is_own = np.zeros(num_keys, np.bool_)
    for c in colors:
        nodes = order[bounds[c] : bounds[c + 1]]
        count = _mean(points, nodes, centre, mean, used, is_used)
        length = square = total[c] = 0.0
        for k in used[:count]:
            length, square = length + abs(mean[k]), square + mean[k] ** 2
        for s, v in enumerate(nodes):
            _look_ahead(x, nodes, s)
            of_x, of_edges, squares = _square_distance(x[v], centre), length, square
            for i in range(ptr[v], ptr[v + 1]):
                own[key[other[i]]] += weight[i]
                is_own[key[other[i]]] = True
            for i in range(ptr[v], ptr[v + 1]):
                k = key[other[i]]
                if is_own[k]:
                    of_edges += abs(own[k] - mean[k]) - abs(mean[k])
                    squares += own[k] * (own[k] - 2 * mean[k])
                    own[k], is_own[k] = 0.0, False
            error[v] = max(np.sqrt(of_x), of_edges)
            total[c] += of_x + max(squares, 0.0)
        for k in used[:count]:
            mean[k], is_used[k] = 0.0, False


@jit
def cut(
    points: Points, order: ndarray, bounds: ndarray, colors: ndarray, error: ndarray, out: ndarray
) -> None:
    """Marks in ``out`` the nodes on one side of the best cut across each colour's main axis."""
    x, ptr, other, weight, key, num_keys = points
    centre, mean = np.empty(x.shape[1]), np.zeros(num_keys)
    axis, edge_axis = np.empty(x.shape[1]), np.zeros(num_keys)
    used, is_used = np.empty(num_keys, np.int64), np.zeros(num_keys, np.bool_)
    for c in colors:
        nodes = order[bounds[c] : bounds[c + 1]]
        count = _mean(points, nodes, centre, mean, used, is_used)
        step = len(nodes) // _SAMPLE + 1
        worst = nodes[error[nodes].argmax()]
        sample = np.append(nodes[::step], worst)
        share = np.zeros(len(sample))
        share[-1] = 1.0
        for iteration in range(_ITERATIONS + 1):
            axis[:], whole, shift = 0.0, share.sum(), 0.0
            for k in used[:count]:
                edge_axis[k] = -whole * mean[k]
            for s, v in enumerate(sample):
                for j in range(len(axis)):
                    axis[j] += share[s] * (x[v, j] - centre[j])
                for i in range(ptr[v], ptr[v + 1]):
                    edge_axis[key[other[i]]] += share[s] * weight[i]
            for k in used[:count]:
                shift += edge_axis[k] * mean[k]
            if iteration == _ITERATIONS:
                sample, share = nodes, np.empty(len(nodes))
            for s, v in enumerate(sample):
                _look_ahead(x, sample, s)
                share[s] = _along(x[v], centre, axis) - shift
                for i in range(ptr[v], ptr[v + 1]):
                    share[s] += weight[i] * edge_axis[key[other[i]]]
            share /= max(np.abs(share).max(), 1e-300)
        out[nodes] = share > _threshold(np.sort(share))
        for k in used[:count]:
            mean[k], is_used[k] = 0.0, False


@jit_in_place
def set_means(
    x: ndarray, ptr: ndarray, other: ndarray, weight: ndarray, out: ndarray, start: int, stop: int
) -> None:
    """The weighted mean of each node's neighbours, or its own row if it has none."""
    for v in range(start, stop):
        row, total = out[v], 0.0
        for i in range(ptr[v], ptr[v + 1]):
            total += abs(weight[i])
        for j in range(len(row)):
            row[j] = 0 if total else x[v, j]
        for i in range(ptr[v], ptr[v + 1] if total else ptr[v]):
            _look_ahead(x, other, i)
            share, seen = np.float32(weight[i] / total), x[other[i]]
            for j in range(len(row)):
                row[j] += share * seen[j]


@inline
def _look_ahead(x: ndarray, nodes: ndarray, place: int) -> None:
    first = np.int64(nodes[min(place + _AHEAD, len(nodes) - 1)]) * x.shape[1]
    for j in range(0, min(x.shape[1], 128), 16):
        prefetch(x, first + j)


@inline
def _mean(
    points: Points, nodes: ndarray, centre: ndarray, mean: ndarray, used: ndarray, is_used: ndarray
) -> int:
    x, ptr, other, weight, key, _ = points
    centre[:], count = 0.0, 0
    for s, v in enumerate(nodes):
        _look_ahead(x, nodes, s)
        for j in range(len(centre)):
            centre[j] += x[v, j]
        for i in range(ptr[v], ptr[v + 1]):
            k = key[other[i]]
            mean[k] += weight[i]
            if not is_used[k]:
                used[count], is_used[k], count = k, True, count + 1
    for j in range(len(centre)):
        centre[j] /= len(nodes)
    for k in used[:count]:
        mean[k] /= len(nodes)
    return count


def _sum_of_products(row: ndarray, centre: ndarray, axis: ndarray) -> float:
    total = 0.0
    for j in range(len(row)):
        total += (row[j] - centre[j]) * axis[j]
    return total


def _sum_of_squares(row: ndarray, centre: ndarray) -> float:
    total = 0.0
    for j in range(len(row)):
        total += (row[j] - centre[j]) ** 2
    return total


_along = jit(_sum_of_products, fastmath={'reassoc'}, _nrt=False)
_square_distance = jit(_sum_of_squares, fastmath={'reassoc'}, _nrt=False)


@inline
def _threshold(values: ndarray) -> float:
    """Of sorted values, the last on the lower side of the cut that leaves the least variance."""
    n, whole = len(values), 0.0
    for value in values:
        whole += value
    lower, best, found = 0.0, -1.0, values[-1]
    for i in range(1, n):
        lower += values[i - 1]
        gain = (lower - whole * i / n) ** 2 / (i * (n - i))
        if gain > best and values[i] > values[i - 1]:
            best, found = gain, values[i - 1]
    return found
