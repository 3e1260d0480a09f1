"""Connected components. SciPy's search holds the GIL, so Ctrl-C would wait for it."""

import numpy as np

from pyg_csc._numba.jit import inline, jit


@inline
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@jit
def components(ptr: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Each node's component, whatever the edges' direction, numbered in order of first nodes."""
    parent = np.arange(len(ptr) - 1, dtype=np.int32)
    for node in range(len(parent)):
        for other in column[ptr[node] : ptr[node + 1]]:
            a, b = _root(parent, node), _root(parent, other)
            parent[max(a, b)] = min(a, b)
    label, count = np.empty_like(parent), 0
    for node in range(len(parent)):
        if parent[node] == node:
            label[node] = count
            count += 1
        else:
            label[node] = label[parent[node]]  # A parent comes before its child.
    return label
