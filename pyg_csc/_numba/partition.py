"""A partition of the nodes that splits in time proportional to the nodes that move."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit


class Partition(NamedTuple):
    color: ndarray
    order: ndarray  # Colour c has the nodes order[span[c, 0] : span[c, 1]].
    position: ndarray  # Of each node in order.
    span: ndarray
    parent: ndarray  # The colour that each was split from.
    largest: ndarray  # During a split, 1 + each colour's largest group.


class Groups(NamedTuple):
    """Some nodes, in groups that each lie within one colour."""

    node: ndarray
    of: ndarray  # The group of each of those nodes.
    member: ndarray  # One node of each group.
    size: ndarray
    cursor: ndarray  # During a split, where in order a group's next node goes.


def zeros(*shape: int, dtype: type = np.uint32) -> ndarray:
    """Unsigned, since Numba tests each signed index for a negative value."""
    return np.zeros(shape, dtype)


def new_partition(color: ndarray) -> Partition:
    """The classes of a colouring whose ids have no gaps."""
    n = len(color)
    partition = Partition(
        color.astype(np.uint32), zeros(n), zeros(n), zeros(n, 2), zeros(n), zeros(n)
    )
    size = np.bincount(color)
    partition.span[: len(size)] = (size.cumsum() - size)[:, None]
    _fill(partition)
    return partition


@jit
def _fill(partition: Partition) -> None:
    for v, c in enumerate(partition.color):
        partition.position[v] = partition.span[c, 1]
        partition.order[partition.position[v]] = v
        partition.span[c, 1] += 1


@inline
def is_alone(partition: Partition, v: int) -> bool:
    return partition.span[partition.color[v], 1] - partition.span[partition.color[v], 0] == 1


@inline
def split(partition: Partition, groups: Groups, num_nodes: int, num_groups: int, count: int) -> int:
    """Splits each colour into its groups and the rest, and returns the number of colours.

    The largest part keeps the colour. The others get new ones, from ``count`` upward.
    """
    color, order, position, span, parent, largest = partition
    node, group_of, member, size, cursor = groups
    for g in range(num_groups):  # Groups are cut from the end of their colour's span.
        c = color[member[g]]
        span[c, 1] -= size[g]
        cursor[g] = span[c, 1]
        if largest[c] == 0 or size[g] > size[largest[c] - 1]:
            largest[c] = g + 1
    for i in range(num_nodes):
        v, place = node[i], cursor[group_of[i]]
        cursor[group_of[i]] += 1
        other = order[place]
        order[position[v]], position[other] = other, position[v]
        order[place], position[v] = v, place
    for g in range(num_groups):
        c, start, stop = color[member[g]], np.uint32(cursor[g] - size[g]), cursor[g]
        if largest[c] == g + 1:
            largest[c] = 0
            if size[g] > span[c, 1] - span[c, 0]:
                start, stop, span[c, 0], span[c, 1] = span[c, 0], span[c, 1], start, stop
        if start < stop:
            span[count, 0], span[count, 1], parent[count] = start, stop, c
            for place in range(start, stop):
                color[order[place]] = count
            count += 1
    return count
