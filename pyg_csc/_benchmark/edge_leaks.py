"""Attributes that were computed from all the edges, and so show a model the held-out ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor

_SOME = 10  # What holds for fewer nodes than this may be chance.


def check_no_leak(
    attributes: Mapping[str, Any], all_edges: Tensor, train_edges: Tensor, sizes: list[int]
) -> None:
    """Raises if an attribute fits the whole graph, and not the edges that are left to train on.

    With two ``sizes`` the graph is bipartite, and the attributes are those of the sources.
    """
    shape = (sizes[0], sizes[-1])
    whole, left = (_matrix(each, shape) for each in (all_edges, train_edges))
    tests = _TESTS if len(sizes) == 1 else {'the degrees': _follow_degrees}
    for key, value in attributes.items():
        if not isinstance(value, Tensor) or key.endswith('edge_label_index'):
            continue
        found = ''
        if (listed := _as_edges(key, value, shape)) is not None:
            held_out = whole > left
            found = 'the edges' if 0 < held_out.nnz == held_out.multiply(listed).nnz else ''
        if (key == 'x' or key.endswith('pe')) and value.shape[:1] == shape[:1] and not found:
            columns = value.detach().to_dense().reshape(shape[0], -1).float().numpy()
            columns = columns[:, np.count_nonzero(columns, axis=0) >= _SOME]
            for name, test in tests.items():
                found = name if (test(columns, whole) & ~test(columns, left)).any() else found
        if found:
            raise ValueError(
                f'{key} holds {found} of the whole graph, and so would show a model the held-out '
                'links: delete it, or split with RandomLinkSplit first and compute it on each part'
            )


def _matrix(edges: Tensor, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(edges.size(1), bool), tuple(edges.numpy())), shape)


def _as_edges(key: str, value: Tensor, shape: tuple[int, int]) -> csr_array | None:
    """An attribute as edges, if it is a second ``edge_index`` or is mostly zeros for node pairs."""
    if 'index' in key and value.shape[:-1] == (2,) and not value.is_floating_point():
        is_edge = (value >= 0) & (value < value.new_tensor(shape)[:, None])
        return _matrix(value[:, is_edge.all(dim=0)], shape)
    if list(value.shape) != list(shape):
        return None
    entries = value.detach().to_sparse_coo().coalesce().indices()
    return _matrix(entries, shape) if 2 * entries.size(1) < value.numel() else None


def _follow_degrees(columns: ndarray, adjacency: csr_array) -> ndarray:
    """Which columns vary, but not among the nodes of one degree, as do ``OneHotDegree``'s."""
    degrees, first, group = np.unique(adjacency.sum(axis=1), return_index=True, return_inverse=True)
    is_telling = 5 <= len(degrees) <= len(columns) - _SOME
    varies = (columns != np.median(columns, axis=0)).sum(axis=0) >= _SOME
    return (columns == columns[first[group]]).all(axis=0) & varies & is_telling


def _are_eigenvectors(columns: ndarray, adjacency: csr_array) -> ndarray:
    """Which are those of the normalised Laplacian, as in ``AddLaplacianEigenvectorPE``."""
    scale = scipy.sparse.diags_array(adjacency.sum(axis=1).clip(min=1).astype(np.float32) ** -0.5)
    unit = columns / np.linalg.norm(columns, axis=0)
    image = scale @ adjacency @ scale @ unit
    return np.linalg.norm(image - unit * (image * unit).sum(axis=0), axis=0) < 1e-3


def _are_returns(columns: ndarray, adjacency: csr_array) -> ndarray:
    """Which are the chances to be back after two steps, as in ``AddRandomWalkPE``."""
    step = scipy.sparse.diags_array(1 / adjacency.sum(axis=1).clip(min=1)) @ adjacency
    chance = step.multiply(step.T).sum(axis=1).astype(np.float32)
    return (abs(columns - chance[:, None]) < 1e-5).all(axis=0) & (np.ptp(chance) > 1e-3)


_TESTS = {
    'the degrees': _follow_degrees,
    'Laplacian eigenvectors': _are_eigenvectors,
    'random-walk encodings': _are_returns,
}
