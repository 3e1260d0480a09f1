from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from torch_geometric.data import Data

from pyg_csc._cooccurrence.matrices import check_cells, sum_pairs, to_graph
from pyg_csc._utils.checks import check_int, check_positive
from pyg_csc._utils.points import as_points
from pyg_csc.sampler import RandomWalk

_LENGTH = 100  # Steps in each walk.


def gaussian_walk(
    points: Any, sigma: float, num_steps: int | None = None, *, seed: int = 0
) -> Data:
    """Counts with a known answer: those of a walk that prefers near points.

    It steps from i to j, or stays, with a chance in proportion to K = exp(-‖xᵢ - xⱼ‖² / sigma²).
    ``MetricRegression`` should find the points times √2 / sigma, up to a rigid motion.

    Reference: Section 3 of `Hashimoto et al., 2015 <https://arxiv.org/abs/1509.05808>`_.

    Args:
        points: A row for each point. They become ``pos``.
        sigma: The scale of a step.
        num_steps: The steps to count, each from its start to its end, over walks that begin in
            the stationary state. By default ``edge_weight`` is K, to which those counts tend.
        seed: Fixes the walks.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> counts = csc.datasets.gaussian_walk(torch.rand(20, 2), sigma=0.3, num_steps=1000)
        >>> counts.num_nodes, counts.edge_weight.sum()
        (20, tensor(1000.))
    """
    rows = as_points('points', points)
    check_cells(2 * len(rows) ** 2, 'use fewer points')
    kernel = np.exp(-cdist(rows, rows, 'sqeuclidean') / check_positive('sigma', sigma) ** 2)
    graph = to_graph(csr_array(kernel.astype(np.float32)), pos=torch.from_numpy(rows))
    if num_steps is None:
        return graph
    walk, random = RandomWalk(graph, _LENGTH + 1), np.random.default_rng(check_int('seed', seed, 0))
    counts, chance = csr_array(kernel.shape), kernel.sum(axis=1) / kernel.sum()
    for done in range(0, check_int('num_steps', num_steps), 10**6):
        steps = min(num_steps - done, 10**6)
        starts = random.choice(len(rows), -(-steps // _LENGTH), p=chance)
        nodes = walk(starts, int(random.integers(2**62)))[0].view(len(starts), -1).numpy()
        counts += sum_pairs(nodes[:, :-1].ravel()[:steps], nodes[:, 1:].ravel()[:steps], len(rows))
    return to_graph(counts, pos=graph.pos)
