"""Huffman trees, for the hierarchical softmax."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import jit


@jit
def huffman_paths(count: ndarray) -> tuple[ndarray, ndarray]:
    """For each leaf, the forks above it and the turn at each: 1, -1, or 0 past the root."""
    size = len(count)
    leaves = np.argsort(count, kind='mergesort')
    weight = np.concatenate((count, np.full(size - 1, np.inf)))  # The leaves, then the forks.
    parent = np.empty(2 * size - 1, np.int64)
    side = np.empty(2 * size - 1, np.int8)
    height = np.zeros(2 * size - 1, np.int64)
    leaf, fork = 0, size  # Forks are made in rising order of weight, so two queues suffice.
    for new in range(size, 2 * size - 1):
        joined = 0.0
        for turn in (1, -1):
            if leaf < size and weight[leaves[leaf]] <= weight[fork]:
                child, leaf = leaves[leaf], leaf + 1
            else:
                child, fork = fork, fork + 1
            parent[child], side[child] = new, turn
            joined += weight[child]
            height[new] = max(height[new], height[child] + 1)
        weight[new] = joined
    forks = np.zeros((size, height[-1]), np.int32)
    turns = np.zeros((size, height[-1]), np.int8)
    for start in range(size):
        node, depth = start, 0
        while node < 2 * size - 2:
            forks[start, depth], turns[start, depth] = parent[node] - size, side[node]
            node, depth = parent[node], depth + 1
    return forks, turns
