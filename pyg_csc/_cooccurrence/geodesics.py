"""Classical scaling of shortest paths from a few landmarks (de Silva and Tenenbaum, 2004)."""

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

_LANDMARKS = 64


def landmark_mds(lengths: csr_array, dim: int) -> ndarray:
    """Points about as far apart as the nodes of a connected graph are along its edges."""
    lengths, size = lengths.maximum(lengths.T), lengths.shape[0]
    landmarks = np.random.default_rng(0).permutation(size)[: max(_LANDMARKS, 4 * dim)]
    square = dijkstra(lengths, indices=landmarks) ** 2
    offset = square - square[:, landmarks].mean(axis=1, keepdims=True)
    offset -= offset.mean(axis=0)
    values, vectors = (each[..., ::-1][..., :dim] for each in np.linalg.eigh(-offset[:, landmarks]))
    points = -offset.T @ (
        vectors / np.sqrt(2 * np.where(values > 1e-9 * values[0], values, np.inf))
    )
    return np.pad(points, ((0, 0), (0, dim - points.shape[1])))
