"""A partition of the nodes that splits in time proportional to the nodes that are marked."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numba import uint32
from numpy import ndarray

from pyg_csc._numba.jit import inline, interpreted_up_to, jit

START, STOP, MARKED = range(3)


class Partition(NamedTuple):
    color: ndarray
    order: ndarray  # Colour c has the nodes order[span[c, START] : span[c, STOP]].
    position: ndarray  # Of each node in order.
    span: ndarray  # The last span[c, MARKED] of a colour's nodes are marked.
    parent: ndarray  # The colour that each was split from.


class Groups(NamedTuple):
    """The marked nodes of one colour, in groups."""

    node: ndarray
    of: ndarray  # The group of each of those nodes.
    member: ndarray  # One node of each group.
    size: ndarray


def zero_vectors(length: int, widths: tuple[int, ...]) -> list[ndarray]:
    """A vector of ``width * length`` zeros for each width.

    They are unsigned, since Numba tests each signed index for a negative value. They are cut from
    one block, which is large enough for the system's huge pages.
    """
    block, ends = np.zeros(length * sum(widths), np.uint32), accumulate(widths)
    return [block[(end - n) * length : end * length] for n, end in zip(widths, ends, strict=True)]


@interpreted_up_to(200_000)
@jit
def fill(partition: Partition, color: ndarray) -> int:
    """From zeros to the classes of a colouring whose ids have no gaps. Returns how many."""
    span, count, start = partition.span, 0, 0
    most = 0
    for c in color:
        most |= c
    if len(color) and most == 0:
        for v in range(len(color)):
            partition.order[v] = partition.position[v] = v
        span[0, STOP] = len(color)
        return 1
    for v in range(len(color)):
        c = uint32(color[v])
        partition.color[v], partition.position[v] = c, span[c, STOP]
        span[c, STOP] += 1
        count = max(count, c + 1)
    for c in range(count):
        span[c, START], start = start, start + span[c, STOP]
        span[c, STOP] = start
    for v in range(len(color)):
        partition.position[v] += span[partition.color[v], START]
        partition.order[partition.position[v]] = v
    return count


@interpreted_up_to(100_000)
@jit
def renumbered(color: ndarray, parent: ndarray, count: int) -> ndarray:
    """The colours when there were ``count``, from 0 in order of first appearance."""
    ancestor = np.empty(len(parent), np.uint32)
    for c in range(len(parent)):
        ancestor[c] = c if c < count else ancestor[np.uint32(parent[c])]
    number, out, used = np.zeros(count, np.uint32), np.empty(len(color), np.int64), 0
    for v in range(len(color)):
        c = ancestor[np.uint32(color[v])]
        used += number[c] == 0
        number[c] = number[c] or used
        out[v] = number[c] - 1
    return out


@inline
def size_of(partition: Partition, c: int) -> int:
    return partition.span[c, STOP] - partition.span[c, START]


@inline
def mark(partition: Partition, v: int) -> bool:
    """Returns whether it is the first of its colour to be marked."""
    color, order, position, span, _ = partition
    span[color[v], MARKED] += 1
    place = uint32(span[color[v], STOP] - span[color[v], MARKED])
    other = order[place]
    order[position[v]], position[other] = other, position[v]
    order[place], position[v] = v, place
    return span[color[v], MARKED] == 1


@inline
def split(partition: Partition, c: int, groups: Groups, num_groups: int, count: int) -> int:
    """Splits a colour into its groups and the rest, and returns the number of colours.

    The largest part keeps the colour. The others get new ones, from ``count`` upward, which their
    nodes take on only in :func:`recolor`.
    """
    _, order, position, span, parent = partition
    node, group_of, _, size = groups
    num_nodes, start = span[c, MARKED], span[c, START]
    stop = uint32(span[c, STOP] - num_nodes)
    span[c, STOP], span[c, MARKED] = stop, 0
    for g in range(num_groups):
        start, stop = stop, uint32(stop + size[g])
        size[g] = start  # From here on, where the group's next node goes.
        low, high = start, stop
        if stop - start > span[c, STOP] - span[c, START]:
            low, high, span[c, START], span[c, STOP] = span[c, START], span[c, STOP], start, stop
        if low < high:
            span[count, START], span[count, STOP], parent[count] = low, high, c
            count += 1
    for i in range(num_nodes if num_groups > 1 else 0):
        place = size[group_of[i]]
        size[group_of[i]] += 1
        order[place], position[node[i]] = node[i], place
    return count


@inline
def recolor(partition: Partition, first: int, stop: int) -> None:
    for c in range(first, stop):
        for place in range(partition.span[c, START], partition.span[c, STOP]):
            partition.color[partition.order[place]] = c
