"""Colour refinement in O((n + m) log n), a round at a time.

When a class splits, its largest part keeps the colour and the others get new ones. In the next
round only nodes of a new colour send it to their neighbours, which is enough: what a node has in
the largest part follows from what it had in the whole. A node is in a smaller part at most
log2(n) times.

Messages are sent one kind after another, so every inbox is sorted without sorting. Nodes stay
together if their inboxes are equal. A hash only finds the inbox to compare with.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import inline, jit
from pyg_csc._numba.random import bits, fold

_WORK = 1 << 22  # Messages sent before Python gets a turn, for Ctrl-C.


class Arcs(NamedTuple):
    """On side s, node u sends to ``node[ptr[s, u] : ptr[s, u + 1]]``. A side is a direction."""

    ptr: ndarray
    node: ndarray
    label: ndarray  # Beside node, dense from 0; or empty.


class _Partition(NamedTuple):
    color: ndarray
    order: ndarray  # Colour c has the nodes order[span[c, 0] : span[c, 1]].
    position: ndarray  # Of each node in order.
    span: ndarray
    parent: ndarray  # The colour that each was split from.
    counts: ndarray  # The number of colours after each round.


class _Mail(NamedTuple):
    box: ndarray  # Node v has received inbox[box[v, 0] : box[v, 1]]; 0, 0 once it is alone.
    inbox: ndarray
    touched: ndarray  # The nodes that have received something.
    tally: ndarray  # These three sort one colour's arcs by label.
    labels: ndarray
    sorted: ndarray


class _Groups(NamedTuple):
    """The touched nodes of one colour and with equal inboxes are a group."""

    slots: ndarray  # A hash table: 1 + a group, and 32 bits of its hash.
    of: ndarray  # The group of each touched node.
    member: ndarray
    size: ndarray
    cursor: ndarray  # Where in order a group's next node goes.
    largest: ndarray  # For each colour, 1 + its largest group.


def refine(
    arcs: Arcs, degree: ndarray, color: ndarray, max_rounds: int, hash_mask: int = -1
) -> tuple[ndarray, ndarray, ndarray]:
    """Refines a dense colouring until a round splits nothing, or for ``max_rounds`` rounds.

    Args:
        arcs: The graph.
        degree: How many arcs end in each node, on all sides.
        color: The colours to start from.
        max_rounds: The most rounds to run.
        hash_mask: The bits of a hash to use. With fewer the result is the same, only slower.

    Returns:
        Each node's colour, each colour's parent, and the number of colours at the start and
        after each round that split something.
    """
    n, num_labels = len(color), int(arcs.label.max(initial=-1)) + 1

    def zeros(*shape: int, dtype: Any = np.int32) -> ndarray:
        return np.zeros(shape, dtype)  # NumPy asks for huge pages, and Numba does not.

    partition = _Partition(
        color.astype(np.int32), zeros(n), zeros(n), zeros(n, 2), zeros(n), zeros(n + 2)
    )
    mail = _Mail(
        zeros(n, 2, dtype=np.uint32),
        zeros(len(arcs.node) + 1, dtype=np.uint32),
        zeros(n + 1),
        zeros(num_labels),
        zeros(num_labels),
        zeros(len(arcs.label) // len(arcs.ptr)),
    )
    groups = _Groups(zeros(2 << n.bit_length(), 2), *(zeros(n) for _ in range(5)))
    _start(partition, mail, degree)
    rounds, stable = 0, False
    while not stable and rounds < max_rounds:
        rounds, stable = _run(arcs, partition, mail, groups, rounds, max_rounds, hash_mask)
    counts = partition.counts[: rounds + 1]
    return partition.color, partition.parent[: counts[-1]], counts


@jit
def _start(partition: _Partition, mail: _Mail, degree: ndarray) -> None:
    color, order, position, span, _, counts = partition
    for c in color:
        span[c, 1] += 1
        counts[0] = max(counts[0], c + 1)
    free = 1
    for v in range(len(color)):
        if span[color[v], 1] > 1:
            mail.box[v, 0] = mail.box[v, 1] = free
            free += degree[v]
    free = 0
    for c in range(counts[0]):
        span[c, 0], span[c, 1], free = free, free, free + span[c, 1]
    for v in range(len(color)):
        position[v] = span[color[v], 1]
        order[position[v]] = v
        span[color[v], 1] += 1


@jit
def _run(
    arcs: Arcs,
    partition: _Partition,
    mail: _Mail,
    groups: _Groups,
    rounds: int,
    max_rounds: int,
    hash_mask: int,
) -> tuple[int, bool]:
    """Runs rounds for a while. Returns how many have split something, and whether it is over."""
    counts = partition.counts
    work = 0
    while rounds < max_rounds and work < _WORK:
        if counts[rounds] == len(partition.color):
            return rounds, True
        num_touched = key = 0
        for c in range(counts[rounds - 1] if rounds else 0, counts[rounds]):
            for side in range(len(arcs.ptr)):
                if len(arcs.label):
                    num_touched, key = _send_labelled(
                        arcs, side, partition, c, mail, num_touched, key
                    )
                else:
                    num_touched, key = (
                        _send(arcs, side, partition, c, mail, num_touched, key),
                        key + 1,
                    )
        num_groups = _group(partition.color, mail, num_touched, groups, hash_mask)
        count = _split(partition, mail, num_touched, groups, num_groups, counts[rounds])
        if count == counts[rounds]:
            return rounds, True
        rounds += 1
        counts[rounds] = count
        work += 8 * (1 + num_touched)
    return rounds, False


@inline
def _deliver(mail: _Mail, v: int, key: int, num_touched: int) -> int:
    end = mail.box[v, 1]
    if end:
        mail.touched[num_touched] = v
        num_touched += end == mail.box[v, 0]
        mail.inbox[end] = key
        mail.box[v, 1] = end + 1
    return num_touched


@inline
def _send(
    arcs: Arcs, side: int, partition: _Partition, c: int, mail: _Mail, num_touched: int, key: int
) -> int:
    for i in range(partition.span[c, 0], partition.span[c, 1]):
        u = partition.order[i]
        for arc in range(arcs.ptr[side, u], arcs.ptr[side, u + 1]):
            num_touched = _deliver(mail, arcs.node[arc], key, num_touched)
    return num_touched


@inline
def _send_labelled(
    arcs: Arcs, side: int, partition: _Partition, c: int, mail: _Mail, num_touched: int, key: int
) -> tuple[int, int]:
    """A counting sort puts the arcs of each label together, and each label gets its own key."""
    tally, labels = mail.tally, mail.labels
    members = partition.order[partition.span[c, 0] : partition.span[c, 1]]
    num_labels = 0
    for u in members:
        for label in arcs.label[arcs.ptr[side, u] : arcs.ptr[side, u + 1]]:
            if tally[label] == 0:
                labels[num_labels] = label
                num_labels += 1
            tally[label] += 1
    start = 0
    for label in labels[:num_labels]:
        tally[label], start = start, start + tally[label]
    for u in members:
        for arc in range(arcs.ptr[side, u], arcs.ptr[side, u + 1]):
            mail.sorted[tally[arcs.label[arc]]] = arcs.node[arc]
            tally[arcs.label[arc]] += 1
    start = 0
    for label in labels[:num_labels]:
        for v in mail.sorted[start : tally[label]]:
            num_touched = _deliver(mail, v, key, num_touched)
        start, tally[label], key = tally[label], 0, key + 1
    return num_touched, key


@inline
def _group(color: ndarray, mail: _Mail, num_touched: int, groups: _Groups, hash_mask: int) -> int:
    slots = groups.slots
    mask = 1
    while mask < 2 * num_touched - 1:
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        slots[slot, 0] = 0
    num_groups = 0
    for i in range(num_touched):
        v = mail.touched[i]
        code = uint64(color[v])
        for j in range(mail.box[v, 0], mail.box[v, 1]):
            code = fold(code, mail.inbox[j])
        digest = np.int64(bits(code, 0)) & hash_mask
        slot, check = int(digest & mask), np.int32(digest >> 32)
        while slots[slot, 0] and not (
            slots[slot, 1] == check and _alike(color, mail, v, groups.member[slots[slot, 0] - 1])
        ):
            slot = (slot + 1) & mask
        if slots[slot, 0] == 0:
            groups.member[num_groups], groups.size[num_groups] = v, 0
            num_groups += 1
            slots[slot, 0], slots[slot, 1] = num_groups, check
        groups.of[i] = slots[slot, 0] - 1
        groups.size[groups.of[i]] += 1
    return num_groups


@inline
def _alike(color: ndarray, mail: _Mail, u: int, v: int) -> bool:
    size = np.int64(mail.box[u, 1]) - mail.box[u, 0]
    if color[u] != color[v] or size != np.int64(mail.box[v, 1]) - mail.box[v, 0]:
        return False
    differences = 0
    for j in range(size):
        differences += mail.inbox[mail.box[u, 0] + j] != mail.inbox[mail.box[v, 0] + j]
    return differences == 0


@inline
def _split(
    partition: _Partition,
    mail: _Mail,
    num_touched: int,
    groups: _Groups,
    num_groups: int,
    count: int,
) -> int:
    """Moves each group to the end of its colour's span, and names the parts. Returns the count."""
    color, order, position, span, _, _ = partition
    _, group_of, member, size, cursor, largest = groups
    for g in range(num_groups):
        c = color[member[g]]
        span[c, 1] -= size[g]
        cursor[g] = span[c, 1]
        if largest[c] == 0 or size[g] > size[largest[c] - 1]:
            largest[c] = g + 1
    for i in range(num_touched):
        v, place = mail.touched[i], cursor[group_of[i]]
        cursor[group_of[i]] += 1
        other = order[place]
        order[position[v]], position[other] = other, position[v]
        order[place], position[v] = v, place
        mail.box[v, 1] = mail.box[v, 0]
    for g in range(num_groups):
        c, start, stop = color[member[g]], cursor[g] - size[g], cursor[g]
        if largest[c] == g + 1:
            largest[c] = 0
            if size[g] > span[c, 1] - span[c, 0]:  # It keeps the colour; the untouched do not.
                start, stop, span[c, 0], span[c, 1] = span[c, 0], span[c, 1], start, stop
            _close_if_alone(partition, mail, c)
        if start < stop:
            span[count, 0], span[count, 1], partition.parent[count] = start, stop, c
            for v in order[start:stop]:
                color[v] = count
            _close_if_alone(partition, mail, count)
            count += 1
    return count


@inline
def _close_if_alone(partition: _Partition, mail: _Mail, c: int) -> None:
    if partition.span[c, 1] - partition.span[c, 0] == 1:
        v = partition.order[partition.span[c, 0]]
        mail.box[v, 0] = mail.box[v, 1] = 0
