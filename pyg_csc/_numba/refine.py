"""Colour refinement in O((n + m) log n), a round at a time.

When a class splits, its largest part keeps the colour and the others get new ones. In the next
round it is enough that the nodes of a new colour *push* it to their neighbours: what a node has in
the largest part follows from what it had in the whole. A node is in a smaller part at most
log2(n) times. When much has changed, each node *pulls* all its neighbours' colours instead, which
reads memory in order and costs at most a constant factor more.

Nodes of one colour stay together if they got the same multiset of keys. A hash only finds the
node to compare with.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import inline, jit_in_place
from pyg_csc._numba.partition import Groups, Partition, is_alone, new_partition, split, zeros
from pyg_csc._numba.random import bits
from pyg_csc._numba.simd import prefetch

_PULL = 16  # A round pulls if a push would cover more than 1 / _PULL of the graph.
_PUSHED, _PULLED, _COUNTED = range(3)  # How the nodes of a round learned what they see.
_WORK = 1 << 21  # Nodes regrouped before Python gets a turn, for Ctrl-C.


class Arcs(NamedTuple):
    """Node v has the in-neighbours ``node[0, ptr[0, v] : ptr[0, v + 1]]``; 1 is outward."""

    ptr: ndarray
    node: ndarray
    label: ndarray  # Beside node, or with no columns.
    sides: tuple[int, int]  # The range of sides that a node looks at.


class _Mail(NamedTuple):
    code: ndarray  # For each node, a hash of the keys that it got.
    last: ndarray  # For each node, its last pushed message, or 0.
    key: ndarray  # For each pushed message, its key
    before: ndarray  # and the one before it to the same node.
    pair: ndarray  # Two rows: the keys of the nodes being compared.
    tally: ndarray  # A hash table of (1 + count, key) for that comparison.
    slots: ndarray  # A hash table of (1 + group, 32 bits of its hash).


def refine(
    arcs: Arcs, color: ndarray, max_rounds: int, hash_mask: int = -1
) -> tuple[ndarray, ndarray, ndarray]:
    """Refines a dense colouring until a round splits nothing, or for ``max_rounds`` rounds.

    With fewer bits in ``hash_mask`` the result is the same, only slower.

    Returns:
        Each node's colour, each colour's parent, and the number of colours at the start and
        after each round that split something.
    """
    n, sides = len(color), slice(*arcs.sides)
    degree = int(np.diff(arcs.ptr[sides]).max(axis=1, initial=0).sum())
    most_pushed = (n + arcs.node[sides].size) // _PULL
    mail = _Mail(
        code=zeros(n, dtype=np.uint64),
        last=zeros(n),
        key=zeros(most_pushed + 1, dtype=np.int64),
        before=zeros(most_pushed + 1),
        pair=zeros(2, degree, dtype=np.int64),
        tally=zeros(2 << degree.bit_length(), 2, dtype=np.int64),
        slots=zeros(2 << n.bit_length(), 2),
    )
    partition, groups = new_partition(color), Groups(*(zeros(n) for _ in Groups._fields))
    counts = zeros(n + 2, dtype=np.int64)
    counts[0] = color.max(initial=-1) + 1
    rounds, stable = 0, False
    while not stable and rounds < max_rounds:
        rounds, stable = _run(
            arcs, partition, mail, groups, counts, (rounds, max_rounds), hash_mask
        )
    parent = partition.parent[: counts[rounds]]
    return partition.color.view(np.int32), parent.view(np.int32), counts[: rounds + 1]


@jit_in_place
def _run(
    arcs: Arcs,
    partition: Partition,
    mail: _Mail,
    groups: Groups,
    counts: ndarray,
    rounds: Any,
    hash_mask: int,
) -> tuple[int, bool]:
    """Runs rounds for a while. Returns how many have split something, and whether it is over."""
    work = 0
    for done in range(*rounds):
        count = counts[done]
        if count == len(partition.color) or work > _WORK:
            return done, count == len(partition.color)
        if count == 1 and arcs.label.shape[1] == 0:
            how, num_nodes = _COUNTED, _count(arcs, mail, groups)
        elif done and _fits(arcs, partition, counts[done - 1], count, len(mail.key) - 1):
            how, num_nodes = _PUSHED, _push(arcs, partition, mail, groups, counts[done - 1], count)
        else:
            how, num_nodes = _PULLED, _pull(arcs, partition, mail, groups)
        num_groups = _group(arcs, partition.color, mail, groups, num_nodes, how, hash_mask)
        counts[done + 1] = split(partition, groups, num_nodes, num_groups, count)
        if counts[done + 1] == count:
            return done, True
        work += 1 + num_nodes
    return rounds[1], False


@inline
def _key(arcs: Arcs, side: int, arc: int, color: int) -> int:
    label = arcs.label[side, arc] if arcs.label.shape[1] else 0
    return int(np.int64(label) << 32 | 2 * color + side)


@inline
def _hash(key: int) -> Any:
    z = uint64(key + 1) * uint64(0x9E3779B97F4A7C15)
    return (z ^ (z >> uint64(32))) * z


@inline
def _degree(arcs: Arcs, side: int, v: int) -> Any:
    return np.int64(arcs.ptr[side, v + 1] - arcs.ptr[side, v])


@inline
def _fits(arcs: Arcs, partition: Partition, first: int, stop: int, room: int) -> bool:
    """Whether the colours ``first:stop`` would push at most ``room`` messages."""
    for c in range(first, stop):
        for u in partition.order[partition.span[c, 0] : partition.span[c, 1]]:
            for side in range(*arcs.sides):
                room -= _degree(arcs, 1 - side, u)
            if room < 0:
                return False
    return True


@inline
def _count(arcs: Arcs, mail: _Mail, groups: Groups) -> int:
    """Where all nodes and arcs are alike, a node's degrees say exactly what it sees."""
    for v in range(len(mail.code)):
        code = 0
        for side in range(*arcs.sides):
            code = code << 32 | _degree(arcs, side, v)
        mail.code[v], groups.node[v] = code, v
    return len(mail.code)


@inline
def _pull(arcs: Arcs, partition: Partition, mail: _Mail, groups: Groups) -> int:
    """Hashes what each node sees. Like a push, lists the nodes to regroup and counts them."""
    num_nodes = 0
    for v in range(len(partition.color)):
        if not is_alone(partition, v):
            code = uint64(0)
            for side in range(*arcs.sides):
                for arc in range(arcs.ptr[side, v], arcs.ptr[side, v + 1]):
                    code += _hash(_key(arcs, side, arc, partition.color[arcs.node[side, arc]]))
            mail.code[v], groups.node[num_nodes] = code, v
            num_nodes += 1
    return num_nodes


@inline
def _push(
    arcs: Arcs, partition: Partition, mail: _Mail, groups: Groups, first: int, stop: int
) -> int:
    num_nodes = message = 0
    for c in range(first, stop):
        for u in partition.order[partition.span[c, 0] : partition.span[c, 1]]:
            for side in range(1 - arcs.sides[0], 1 - arcs.sides[1], -1):
                for arc in range(arcs.ptr[side, u], arcs.ptr[side, u + 1]):
                    v = arcs.node[side, arc]
                    if is_alone(partition, v):
                        continue
                    if mail.last[v] == 0:
                        mail.code[v], groups.node[num_nodes] = 0, v
                        num_nodes += 1
                    message += 1
                    mail.key[message], mail.before[message] = _key(arcs, side, arc, c), mail.last[v]
                    mail.code[v] += _hash(mail.key[message])
                    mail.last[v] = message
    return num_nodes


@inline
def _group(
    arcs: Arcs,
    color: ndarray,
    mail: _Mail,
    groups: Groups,
    num_nodes: int,
    how: int,
    hash_mask: int,
) -> int:
    """Puts the listed nodes with one colour and the same keys together. Returns how many groups."""
    slots, mask = mail.slots, _cleared(mail.slots, num_nodes)
    num_groups = 0
    for i in range(num_nodes):
        v, coming = groups.node[i], groups.node[min(i + 8, num_nodes - 1)]
        prefetch(slots, 2 * (np.int64(bits(mail.code[coming], color[coming])) & mask))
        digest = np.int64(bits(mail.code[v], color[v])) & hash_mask
        slot, check = int(digest & mask), np.uint32(digest >> 32)
        while slots[slot, 0] and not (
            slots[slot, 1] == check
            and _alike(arcs, color, mail, how, v, groups.member[slots[slot, 0] - 1])
        ):
            slot = (slot + 1) & mask
        if slots[slot, 0] == 0:
            groups.member[num_groups], groups.size[num_groups] = v, 0
            num_groups += 1
            slots[slot, 0], slots[slot, 1] = num_groups, check
        groups.of[i] = slots[slot, 0] - 1
    for i in range(num_nodes):
        groups.size[groups.of[i]] += 1
        mail.last[groups.node[i]] = 0
    return num_groups


@inline
def _alike(arcs: Arcs, color: ndarray, mail: _Mail, how: int, u: int, v: int) -> bool:
    if how == _COUNTED:
        return mail.code[u] == mail.code[v]
    size = _keys(arcs, color, mail, how, u, 0)
    if color[u] != color[v] or size != _keys(arcs, color, mail, how, v, 1):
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
def _keys(arcs: Arcs, color: ndarray, mail: _Mail, how: int, v: int, row: int) -> int:
    """Writes the keys that a node got to a row of ``mail.pair``, and returns how many."""
    size = 0
    if how == _PULLED:
        for side in range(*arcs.sides):
            for arc in range(arcs.ptr[side, v], arcs.ptr[side, v + 1]):
                mail.pair[row, size] = _key(arcs, side, arc, color[arcs.node[side, arc]])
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
