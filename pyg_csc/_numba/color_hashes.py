"""Names for the colours of a refinement that do not depend on how the nodes are numbered.

Stored fingerprints rest on every constant here and in ``bits``: none may change.
"""

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import inline, interpreted_up_to, jit
from pyg_csc._numba.random import bits


@interpreted_up_to(10_000)
@jit
def rename_all(
    name: ndarray, source: ndarray, target: ndarray, label: ndarray, sides: tuple[bool, bool]
) -> ndarray:
    """One round in which every node hashes its name and what it sees, inward and outward."""
    seen = np.zeros_like(name)
    for edge in range(len(source)):
        if sides[0]:
            seen[target[edge]] += _message(0, label[edge], name[source[edge]])
        if sides[1]:
            seen[source[edge]] += _message(1, label[edge], name[target[edge]])
    for v in range(len(name)):
        seen[v] = bits(bits(name[v], 0), seen[v])
    return seen


@interpreted_up_to(10_000)
@jit
def stable_names(
    name: ndarray,
    lineage: tuple[ndarray, ndarray, ndarray],
    source: ndarray,
    target: ndarray,
    label: ndarray,
    sides: tuple[bool, bool],
) -> ndarray:
    """The name of each node's stable colour, given that of its label, in O(m log n).

    Only a class that splits renames its parts, each from what one of its nodes sees.
    """
    color, parent, counts = lineage
    # A node's edges on each side, as a linked list.
    last, before = np.full((2, len(name)), -1), np.empty((2, len(source)), np.int64)
    for side, end in enumerate((target, source)):
        for edge in range(len(end) * sides[side]):
            before[side, edge], last[side, end[edge]] = last[side, end[edge]], edge
    member = np.empty(counts[-1], np.int64)  # A node that has the colour from its birth on.
    for v in range(len(color)):
        member[color[v]] = v
    names, fresh = np.empty(counts[-1], np.uint64), np.empty(counts[-1], np.uint64)
    for c in range(counts[0]):
        names[c] = name[member[c]]
    done = np.zeros(counts[-1], np.int64)
    for index in range(1, len(counts)):
        known = counts[index - 1]
        for new in range(known, counts[index]):
            for c in (int(parent[new] + 0), new):
                if done[c] == index:
                    continue
                done[c], seen, v = index, uint64(0), member[c]
                for side, end in enumerate((source, target)):
                    edge = last[side, v]
                    while edge >= 0:
                        other = color[end[edge]]
                        while other >= known:
                            other = parent[other]
                        seen += _message(side, label[edge], names[other])
                        edge = before[side, edge]
                fresh[c] = bits(bits(names[parent[new]], 0), seen)
        for new in range(known, counts[index]):
            names[new], names[parent[new]] = fresh[new], fresh[parent[new]]
    return names[color]


@inline
def _message(side: int, label: np.uint64, name: np.uint64) -> np.uint64:
    return bits(bits(label, side), name)
