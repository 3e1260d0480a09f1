"""Vectors for new nodes from those of their neighbours."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor


def spread(known: Tensor, neighbors: csr_array, fallback: Tensor) -> Tensor:
    """Each new node's weighted mean of its known neighbours, a ring at a time.

    A node that has none takes the mean of those in the ring before its own. One that no path joins
    to a known node keeps its row of ``fallback``.

    Args:
        known: A row for each known node.
        neighbors: A row for each new node, and a column for each known and then each new one.
        fallback: A row for each new node.
    """
    to_known, to_new = neighbors[:, : len(known)], neighbors[:, len(known) :]
    used = np.unique(to_known.indices)
    rows, mass = fallback.cpu().double().numpy(force=True).copy(), to_known.sum(axis=1)
    ring, is_reached = np.flatnonzero(mass), mass > 0
    sums = to_known[ring][:, used] @ known[used].cpu().double().numpy(force=True)
    rows[ring] = sums / mass[ring, None]
    while len(ring):
        beyond = np.unique(to_new[ring].indices)
        ring = beyond[~is_reached[beyond]]
        weights = to_new[ring]
        weights.data *= is_reached[weights.indices]
        rows[ring], is_reached[ring] = weights @ rows / weights.sum(axis=1)[:, None], True
    return torch.from_numpy(rows).to(known)
