"""Counting a small pattern in a graph by trying every way to place it."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit, jit_in_place

NODE, EDGE, GRAPH = range(3)


class Plans(NamedTuple):
    """Patterns whose nodes are placed in order, each next to an earlier one."""

    size: ndarray
    joined: ndarray  # [pattern, node]: the bits of the earlier nodes that it is adjacent to,
    after: ndarray  # and of those whose images must rank before its own, to break the symmetries.
    reach: ndarray  # [pattern, node]: its distance from the first node.


@jit
def count_all(
    ptr: ndarray,
    column: ndarray,
    plans: Plans,
    injective: bool,
    level: int,
    budget: ndarray,
    done: ndarray,
    out: ndarray,
) -> None:
    """Adds each pattern's counts to a row of ``out``. Its ``budget`` of steps becomes negative
    if they did not suffice. Another thread may watch that, and the roots that are ``done``.
    """
    n = len(ptr) - 1
    near, queue = np.full(n, 99, np.int64), np.empty(n, np.int64)
    state = np.empty((4, plans.joined.shape[1]), np.int64)
    for p in range(len(plans.size)):
        size, joined, after, reach = plans.size[p], plans.joined[p], plans.after[p], plans.reach[p]
        is_top = after[1:size].min() > 0 and (after[1:size] & 1).all()
        depth = reach[:size].max() if size > 4 else 0
        least = (joined[:size] & 1).sum() if injective else 0  # Of the root's neighbours.
        for root in range(n):
            if budget[p] < 0:
                break
            free, done[p] = 0, root
            for edge in range(ptr[root], ptr[root + 1]):
                free += not (is_top and _ranks_before(ptr, column[edge], root))
            if free < least:
                continue
            # A search from the root finds where the far nodes of the pattern may lie.
            count = _search(ptr, column, root, depth, is_top, near, queue)
            is_cramped = injective and depth > 0 and count < size
            budget[p] -= count
            if not is_cramped:
                _place(
                    ptr,
                    column,
                    root,
                    size,
                    joined,
                    after,
                    reach,
                    near,
                    depth > 0,
                    injective,
                    level,
                    budget[p : p + 1],
                    state,
                    out[p],
                )
            for v in queue[:count]:
                near[v] = 99
        done[p] = n


@inline
def _search(
    ptr: ndarray,
    column: ndarray,
    root: int,
    depth: int,
    is_top: bool,
    near: ndarray,
    queue: ndarray,
) -> int:
    queue[0], near[root], done, end = root, 0, 0, 1
    while done < end and near[queue[done]] < depth:
        for edge in range(ptr[queue[done]], ptr[queue[done] + 1]):
            w = column[edge]
            if near[w] == 99 and not (is_top and _ranks_before(ptr, w, root)):
                queue[end], near[w] = w, near[queue[done]] + 1
                end += 1
        done += 1
    return end


@jit_in_place
def _place(
    ptr: ndarray,
    column: ndarray,
    root: int,
    size: int,
    joined: ndarray,
    after: ndarray,
    reach: ndarray,
    near: ndarray,
    has_searched: bool,
    injective: bool,
    level: int,
    budget: ndarray,
    state: ndarray,
    out: ndarray,
) -> None:
    """Backtracks over the placements that start at ``root``. Its steps leave ``budget[0]``."""
    image, cursor, stop, parent = state[0], state[1], state[2], state[3]
    image[0], cursor[1], stop[1], parent[1], i, steps = root, ptr[root], ptr[root + 1], 0, 1, 0
    allowed = budget[0]
    while i > 0 and steps <= allowed:
        if cursor[i] == stop[i]:
            i -= 1
            continue
        v = image[i] = column[cursor[i]]
        cursor[i] += 1
        steps += 1
        if steps & 0xFFFF == 0:
            budget[0] = allowed - steps
        fits = not has_searched or near[v] <= reach[i]
        for j in range(i):
            if not fits:
                break
            fits = not (injective and image[j] == v)
            if fits and after[i] >> j & 1:
                fits = _ranks_before(ptr, image[j], v)
            if fits and joined[i] >> j & 1 and j != parent[i]:
                fits = _find(ptr, column, v, image[j]) >= 0
        if fits and i == size - 1:
            _credit(ptr, column, image, size, joined, injective, level, cursor[1] - 1, out)
        elif fits:
            i += 1
            least = len(column) + 1  # The candidates are the neighbours of the smallest parent.
            for j in range(i):
                if joined[i] >> j & 1 and ptr[image[j] + 1] - ptr[image[j]] < least:
                    cursor[i], stop[i], parent[i] = ptr[image[j]], ptr[image[j] + 1], j
                    least = stop[i] - cursor[i]
    budget[0] = allowed - steps


@inline
def _credit(
    ptr: ndarray,
    column: ndarray,
    image: ndarray,
    size: int,
    joined: ndarray,
    injective: bool,
    level: int,
    edge: int,
    out: ndarray,
) -> None:
    """A subgraph counts for all its nodes or edges, and a homomorphism for its first."""
    if level == GRAPH:
        out[0] += 1
    elif not injective:
        out[image[0] if level == NODE else edge] += 1
    elif level == NODE:
        for i in range(size):
            out[image[i]] += 1
    else:
        for i in range(size):
            for j in range(i):
                if joined[i] >> j & 1:
                    out[_find(ptr, column, image[i], image[j])] += 1
                    out[_find(ptr, column, image[j], image[i])] += 1


@inline
def _ranks_before(ptr: ndarray, u: int, v: int) -> bool:
    """Hubs come first, so that the searches from other nodes need not pass through them."""
    surplus = ptr[u + 1] - ptr[u] - (ptr[v + 1] - ptr[v])
    return surplus > 0 or (surplus == 0 and u < v)


@inline
def _find(ptr: ndarray, column: ndarray, u: int, v: int) -> int:
    low, high = ptr[u], ptr[u + 1]
    while low < high:
        middle = (low + high) >> 1
        if column[middle] < v:
            low = middle + 1
        else:
            high = middle
    return low if low < ptr[u + 1] and column[low] == v else -1
