"""Features spread over a graph, and whether its neighbours have alike ones."""

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from pyg_csc._cooccurrence.spectra import as_operator


def diffuse(adjacency: csr_array, x: Tensor, num_hops: int) -> Tensor:
    """2x + Sx + S²x + ..., where S is GCN's normalised adjacency, with its loops."""
    scale = diags_array((adjacency.sum(axis=1) + 1) ** -0.5)
    step = as_operator(csr_array(scale @ adjacency @ scale + scale @ scale))
    total = 2 * x
    for _ in range(num_hops):
        total += (x := step(x))
    return total


def agreement(adjacency: csr_array, nodes: slice, x: Tensor) -> float:
    """The correlation of centred features with their mean over each node's neighbours.

    ``nodes`` are those of one type. Two of them that share a neighbour of another type count as
    neighbours too.
    """
    rows = adjacency[nodes]
    is_other = np.ones(adjacency.shape[0])
    is_other[nodes] = 0
    share = is_other / np.maximum(rows.sum(axis=0), 1e-30)
    values = np.c_[x.numpy(), np.ones(len(x))]
    sums = rows[:, nodes] @ values + rows @ (share[:, None] * (rows.T @ values))
    sums -= (rows.power(2) @ share)[:, None] * values  # The way back to the node itself.
    has_any = sums[:, -1] > 1e-6 * rows.sum(axis=1)
    own, mean = values[has_any, :-1], sums[has_any, :-1] / sums[has_any, -1:]
    return float(torch.cosine_similarity(torch.tensor(own).ravel(), torch.tensor(mean).ravel(), 0))
