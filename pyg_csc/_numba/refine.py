"""Colour refinement in O((n + m) log n), a round at a time.

When a class splits, its largest part keeps the colour and the others get new ones. In the next
round it is enough that the nodes of a new colour *push* it to their neighbours: what a node has in
the largest part follows from what it had in the whole. A node is in a smaller part at most
log2(n) times. When much has changed, each node *pulls* all its neighbours' colours instead, which
reads memory in order and costs at most a constant factor more.

Nodes of one colour stay together if they got the same multiset of keys. A node's *code* is those
keys in order, where they fit in 63 bits. Otherwise it is a hash, which only finds the node to
compare with.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import uint32, uint64
from numba.cpython.unsafe.numbers import leading_zeros
from numpy import ndarray

from pyg_csc._numba.jit import inline, interpreted_up_to, jit_in_place
from pyg_csc._numba.partition import (
    MARKED,
    START,
    STOP,
    Groups,
    Partition,
    fill,
    mark,
    recolor,
    size_of,
    split,
    zero_vectors,
)
from pyg_csc._numba.random import bits
from pyg_csc._numba.simd import prefetch

_PULL = 16  # A round pulls if a push would cover more than 1 / _PULL of the graph.
_SMALL = 1000  # Number of messages that are always pushed.
_STABLE, _PAUSED, _MUST_PULL = range(3)
_WORK = 1 << 21  # Nodes regrouped before Python gets a turn, for Ctrl-C.
_HASHED = uint64(1 << 63)  # Set in a code that is a hash.


class StackedLists(NamedTuple):
    """The adjacency lists by target (side 0) and by source (side 1), stacked.

    Node v has the in-neighbours ``node[0, ptr[0, v] : ptr[0, v + 1]]``. An undirected graph has
    side 0 alone.
    """

    ptr: ndarray
    node: ndarray
    label: ndarray  # Beside node, or with no columns.
    sides: tuple[int, int]  # The range of sides that a node looks at.


class _Mail(NamedTuple):
    code: ndarray  # For each node.
    last: ndarray  # For each node, its last pushed message, or 0.
    key: ndarray  # For each pushed message, its key
    before: ndarray  # and the one before it to the same node.
    reached: ndarray  # The nodes that a push has reached, and then their colours.
    pair: ndarray  # Two rows: the keys of the nodes being compared.
    tally: ndarray  # A hash table of (1 + count, key) for that comparison.
    slots: ndarray  # A hash table of 1 + a group.


def refine(
    edges: StackedLists, color: ndarray, max_rounds: int, hash_mask: int, in_ranges: Any
) -> tuple[ndarray, ndarray, ndarray]:
    """Refines a dense colouring until a round splits nothing, or for ``max_rounds`` rounds.

    With fewer bits in ``hash_mask`` the result is the same, only slower. ``in_ranges`` calls a
    function for parts of a range, on one thread or on several.

    Returns:
        Each node's colour, each colour's parent, and the number of colours at the start and
        after each round that split something.
    """
    n, degree = len(color), int(_most_keys(edges))
    # On a small graph, the way back to Python for a pull takes longer than any push.
    size = n + edges.node[slice(*edges.sides)].size
    most_pushed = max(size // _PULL, min(size, _SMALL))
    code, counts, span, slots, last, *rest = zero_vectors(n + 2 - n % 2, (2, 2, 3, 4, *[1] * 9))
    own, order, position, parent, *group = rest
    partition = Partition(own[:n], order[:n], position, span.reshape(-1, 3), parent)
    key, before, reached = zero_vectors(most_pushed + 1, (2, 1, 1))
    mail = _Mail(
        code.view(np.uint64)[:n],
        last,
        key.view(np.int64),
        before,
        reached,
        pair=np.zeros((2, degree), np.int64),
        tally=np.zeros((2 << degree.bit_length(), 2), np.int64),
        slots=slots.reshape(-1, 1),
    )
    groups, counts, rounds, end = Groups(*group), counts.view(np.int64), 0, _MUST_PULL
    counts[0] = fill(partition, color)
    while end != _STABLE and rounds < max_rounds:
        if end == _MUST_PULL:
            in_ranges(partial(_pull, edges, partition, mail, groups.node, counts[rounds]), n)
        state = (rounds, max_rounds, end == _MUST_PULL)
        rounds, end = _run(edges, partition, mail, groups, counts, state, hash_mask)
    color, parent = partition.color.astype(np.int32), parent[: counts[rounds]].astype(np.int32)
    return color, parent, counts[: rounds + 1].copy()


@interpreted_up_to(40_000)
@jit_in_place
def _run(
    edges: StackedLists,
    partition: Partition,
    mail: _Mail,
    groups: Groups,
    counts: ndarray,
    state: Any,
    hash_mask: int,
) -> tuple[int, int]:
    """Runs rounds for a while, or up to one that must pull. Returns how many have split
    something, and why it stopped.
    """
    (first, max_rounds, is_pulled), work = state, 0
    for done in range(first, max_rounds):
        count = new = counts[done]
        if count == len(partition.color) or work > _WORK:
            return done, _STABLE if count == len(partition.color) else _PAUSED
        is_pushed = done > 0 and _fits(edges, partition, counts[done - 1], count, len(mail.key) - 1)
        if is_pushed:
            num_reached = _push(edges, partition, mail, counts[done - 1], count)
        elif not (is_pulled and done == first):
            return done, _MUST_PULL
        else:
            num_reached = count
        for i in range(num_reached):
            c = mail.reached[i] if is_pushed else uint32(i)
            if size_of(partition, c) > 1:
                if not is_pushed:
                    partition.span[c, MARKED] = size_of(partition, c)
                work += partition.span[c, MARKED]
                num_groups = _group(edges, partition, c, mail, groups, is_pushed, hash_mask)
                stop = partition.span[c, STOP]
                for place in range(uint32(stop - partition.span[c, MARKED] * is_pushed), stop):
                    mail.last[partition.order[place]] = 0
                new = split(partition, c, groups, num_groups, new)
        if new == count:
            return done, _STABLE
        recolor(partition, count, new)
        counts[done + 1] = new
    return max_rounds, _PAUSED


@interpreted_up_to(200_000)
@jit_in_place
def _most_keys(edges: StackedLists) -> int:
    total = 0
    for side in range(*edges.sides):
        most = 0
        for v in range(edges.ptr.shape[1] - 1):
            most = max(most, _degree(edges, side, v))
        total += most
    return total


@inline
def _back(edges: StackedLists, side: int) -> int:
    """The side on which the edges of a side are seen from their other end."""
    return len(edges.ptr) - 1 - side


@inline
def _key(edges: StackedLists, side: int, edge: int, color: int) -> Any:
    """From 1. Without labels, it is at most the number of colours times that of the sides."""
    label = edges.label[side, edge] if edges.label.shape[1] else 0
    return int(np.int64(label) << 32) + len(edges.ptr) * np.int64(color) + side + 1


@inline
def _key_width(edges: StackedLists, num_colors: int) -> Any:
    return uint64(64) - leading_zeros(uint64(len(edges.ptr) * num_colors))


@inline
def _hash(key: int) -> Any:
    z = uint64(key) * uint64(0x9E3779B97F4A7C15)
    return (z ^ (z >> uint64(32))) * z


@inline
def _degree(edges: StackedLists, side: int, v: int) -> Any:
    return np.int64(edges.ptr[side, uint64(v) + uint64(1)] - edges.ptr[side, uint64(v)])


@inline
def _fits(edges: StackedLists, partition: Partition, first: int, stop: int, room: int) -> bool:
    """Whether the colours ``first:stop`` would push at most ``room`` messages."""
    for c in range(first, stop):
        for place in range(partition.span[c, START], partition.span[c, STOP]):
            for side in range(*edges.sides):
                room -= _degree(edges, _back(edges, side), partition.order[place])
            if room < 0:
                return False
    return True


@interpreted_up_to(40_000)
@jit_in_place
def _pull(
    edges: StackedLists,
    partition: Partition,
    mail: _Mail,
    listed: ndarray,
    count: int,
    start: int,
    stop: int,
) -> None:
    """Sets the codes of some nodes from all their neighbours, of which ``count`` colours exist."""
    color, has_labels, width = partition.color, edges.label.shape[1] > 0, _key_width(edges, count)
    most: Any = -1 if has_labels else min(63 // np.int64(width), 4)
    end = uint64(start)
    for v in range(uint64(start), uint64(stop)):  # Those that are not alone, with no branch.
        listed[end] = v
        end += uint64(size_of(partition, color[v]) > 1)
    for i in range(uint64(start), end):
        v = uint64(listed[i])
        code, degree = uint64(0), 0
        for side in range(*edges.sides):
            code = code << uint64(32) | uint64(_degree(edges, side, v))
            degree += _degree(edges, side, v)
        if count > 1 or has_labels:  # Otherwise the degrees say exactly what a node sees.
            code = _packed(edges, color, v, width) if degree <= most else _hashed(edges, color, v)
        mail.code[v] = code


@inline
def _packed(edges: StackedLists, color: ndarray, v: Any, width: Any) -> Any:
    """The keys of a node that has at most four, sorted, in ``width`` bits each."""
    a = b = c = d = uint64(0)
    for side in range(*edges.sides):
        for edge in range(edges.ptr[side, v], edges.ptr[side, v + uint64(1)]):
            key = uint64(_key(edges, side, edge, color[edges.node[side, edge]]))
            d, c, b, a = max(d, min(c, key)), max(c, min(b, key)), max(b, min(a, key)), max(a, key)
    return ((d << width | c) << width | b) << width | a


@inline
def _hashed(edges: StackedLists, color: ndarray, v: Any) -> Any:
    code = uint64(0)
    for side in range(*edges.sides):
        for edge in range(edges.ptr[side, v], edges.ptr[side, v + uint64(1)]):
            code += _hash(_key(edges, side, edge, color[edges.node[side, edge]]))
    return code | _HASHED


@inline
def _push(edges: StackedLists, partition: Partition, mail: _Mail, first: int, stop: int) -> int:
    """Marks the neighbours of the colours ``first:stop``, and counts the colours that they have.

    Without labels, the keys come to every node in one order, so its code is built as they come.
    """
    num_reached, message, width = 0, 0, _key_width(edges, stop - first)
    for c in range(first, stop):
        for side in range(_back(edges, edges.sides[0]), _back(edges, edges.sides[1]), -1):
            for place in range(partition.span[c, START], partition.span[c, STOP]):
                u = partition.order[place]
                for edge in range(edges.ptr[side, u], edges.ptr[side, uint64(u) + uint64(1)]):
                    v = edges.node[side, edge]
                    if size_of(partition, partition.color[v]) == 1:
                        continue
                    key, code = _key(edges, side, edge, c - first), mail.code[v]
                    if mail.last[v] == 0:
                        code = uint64(0)
                        mail.reached[num_reached] = v
                        num_reached += 1
                    if edges.label.shape[1]:
                        code = (code + _hash(key)) | _HASHED
                    elif code >> (uint64(63) - width):
                        code = bits(code, key) | _HASHED
                    else:
                        code = code << width | uint64(key)
                    message += 1
                    mail.key[message], mail.before[message] = key, mail.last[v]
                    mail.code[v], mail.last[v] = code, message
    num_colors = 0  # Marking moves nodes within their colours, so it waits until all have pushed.
    for i in range(num_reached):
        v = mail.reached[i]
        mail.reached[num_colors] = partition.color[v]
        num_colors += mark(partition, v)
    return num_colors


@inline
def _group(
    edges: StackedLists,
    partition: Partition,
    c: int,
    mail: _Mail,
    groups: Groups,
    is_pushed: bool,
    hash_mask: int,
) -> int:
    """Puts a colour's marked nodes with the same keys together. Returns how many groups."""
    order, slots, num_nodes = partition.order, mail.slots, partition.span[c, MARKED]
    first = uint32(partition.span[c, STOP] - num_nodes)
    code, same = mail.code[order[first]], uint32(1)
    while same < num_nodes and code < _HASHED and mail.code[order[first + same]] == code:
        same = uint32(same + 1)
    if same == num_nodes:  # As most often, and then no table is needed.
        groups.size[0] = num_nodes
        return 1
    mask, num_groups = _cleared(slots, num_nodes), 0
    for i in range(num_nodes):
        prefetch(mail.code, order[min(first + i + 16, len(order) - 1)])
        v = groups.node[i] = order[uint32(first + i)]
        if mail.code[v] & _HASHED:
            mail.code[v] &= uint64(hash_mask) | _HASHED
        code = mail.code[v]
        slot = uint32(bits(code, 0) & uint64(mask))
        while slots[slot, 0]:
            member = groups.member[uint32(slots[slot, 0] - 1)]
            if code == mail.code[member] and (
                code < _HASHED or _alike(edges, partition.color, mail, is_pushed, v, member)
            ):
                break
            slot = uint32((slot + 1) & mask)
        if slots[slot, 0] == 0:
            groups.member[num_groups], groups.size[num_groups] = v, 0
            num_groups += 1
            slots[slot, 0] = num_groups
        groups.of[i] = slots[slot, 0] - 1
        groups.size[groups.of[i]] += 1
    return num_groups


@inline
def _alike(
    edges: StackedLists, color: ndarray, mail: _Mail, is_pushed: bool, u: int, v: int
) -> bool:
    size = _keys(edges, color, mail, is_pushed, u, 0)
    if size != _keys(edges, color, mail, is_pushed, v, 1):
        return False
    return _same_multiset(mail.pair, size, mail.tally)


@inline
def _same_multiset(pair: ndarray, size: int, tally: ndarray) -> bool:
    if size <= 16:  # All against all, which has no branch to mispredict.
        wrong = 0
        for i in range(size):
            surplus: Any = 0
            for j in range(size):
                surplus += np.int64(pair[0, j] == pair[0, i]) - np.int64(pair[1, j] == pair[0, i])
            wrong += surplus != 0
        return wrong == 0
    mask = _cleared(tally, size)
    for row in range(2):  # Count the first row's keys, then take away the second's.
        for key in pair[row, :size]:
            slot = int(np.int64(bits(key, 0)) & mask)
            while tally[slot, 0] and tally[slot, 1] != key:
                slot = (slot + 1) & mask
            if row and tally[slot, 0] <= 1:
                return False
            tally[slot, 0], tally[slot, 1] = max(tally[slot, 0], 1) + 1 - 2 * row, key
    return True


@inline
def _keys(
    edges: StackedLists, color: ndarray, mail: _Mail, is_pushed: bool, v: int, row: int
) -> int:
    """Writes the keys that a node got to a row of ``mail.pair``, and returns how many."""
    size = 0
    if not is_pushed:
        for side in range(*edges.sides):
            for edge in range(edges.ptr[side, v], edges.ptr[side, v + 1]):
                mail.pair[row, size] = _key(edges, side, edge, color[edges.node[side, edge]])
                size += 1
    message = mail.last[v]
    while message:
        mail.pair[row, size], message = mail.key[message], mail.before[message]
        size += 1
    return size


@inline
def _cleared(table: ndarray, entries: int) -> int:
    """Empties enough of a hash table to stay half free, and returns the mask for that part."""
    mask = 0
    while mask < 2 * entries - 1:
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        table[slot, 0] = 0
    return mask
