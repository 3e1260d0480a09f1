"""Vectors from the pointwise mutual information (PMI) of counts."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from pyg_csc._cooccurrence.matrices import positive_pmi, totals
from pyg_csc._cooccurrence.spectra import (
    DENSE,
    Operator,
    as_operator,
    centred,
    top_eigenpairs,
    without_autocast,
)
from pyg_csc._utils.resources import interruptibly

WHOLE = 12_000  # Up to this many nodes, the walks' PMI is formed in full: 576 MB.
LANDMARKS = 4096  # For a larger graph, the number of its columns that are formed.
_RANK = 256
_MINOR = 100  # A component with less than 1/100 of the edges, unless it is the largest.
FEW = 8  # Up to this many dimensions, the initial vectors are a spectral layout of the graph.
_LONG = 10**6  # With more cells, Ctrl-C should not have to wait for a pass over them.


@without_autocast()
def factor_positive(counts: csr_array, dim: int, shift: float, power: float) -> Tensor:
    """U √Σ of the shifted positive PMI."""
    run = _interruptible(counts)
    matrix = run(partial(positive_pmi, counts, shift, power))
    forward, backward = as_operator(matrix), as_operator(run(matrix.T.tocsr))
    squares, vectors = top_eigenpairs(lambda x: forward(backward(x)), counts.shape[0], dim)
    return vectors * squares.clamp(min=0) ** 0.25


@without_autocast()
def factor_symmetric(counts: csr_array, dim: int, shift: float, power: float) -> Tensor:
    """V √Λ of the same. The singular vectors of a bipartite graph would each hold one side, and so
    make the two sides orthogonal. Its eigenvalues come with both signs, hence twice as many.
    """
    run = _interruptible(counts)
    matrix = run(partial(positive_pmi, counts, shift, power))
    product = as_operator(run(lambda: ((matrix + matrix.T) / 2).tocsr()))
    values, vectors = (
        each[..., :dim] for each in top_eigenpairs(product, counts.shape[0], 2 * dim, 8)
    )
    return vectors * values.clamp(min=0).sqrt()


@without_autocast()
def factor_centred(counts: csr_array, dim: int) -> Tensor:
    """V √Λ of ½ J PMI J. Centring takes away the totals, so the log counts serve."""
    run = _interruptible(counts)
    return _positive_part(run(lambda: _log_counts(counts) / 2), dim, 6)


def _interruptible(counts: csr_array) -> partial[Any]:
    return partial(interruptibly, is_long=counts.nnz > _LONG)


def _log_counts(counts: csr_array) -> csr_array:
    """The logarithms of the counts in both directions, up to a constant.

    If there are zeros, every cell gets half the least count. A missing diagonal gets its row's
    greatest.
    """
    matrix = (counts + counts.T).astype(np.float64)
    if not matrix.diagonal().any():
        matrix += scipy.sparse.diags_array(matrix.max(axis=1).toarray().ravel())
    if matrix.nnz == matrix.shape[0] ** 2:
        matrix.data = np.log(matrix.data) - np.log(matrix.data).mean()
    else:
        matrix.data = np.log1p(2 * matrix.data / counts.data.min())
    return matrix


@without_autocast()
def spectral_start(counts: csr_array, dim: int) -> tuple[Tensor, Tensor, Tensor]:
    """Centred vectors x and biases a and b, so that a count is about exp(a + b - distance² / 2).

    Many dimensions come from the positive PMI. A few would be curled up in it, so they are the
    slowest modes of the walk, stretched until a step along each has a variance of 1.
    """
    run = _interruptible(counts)
    if dim > FEW:
        matrix = run(partial(positive_pmi, counts))
        x = _positive_part(run(lambda: (matrix + matrix.T) / 2), dim, 3)
        a, b = (
            _log(each / each.sum() ** 0.5) + x.square().sum(dim=1) / 2 for each in totals(counts)
        )
        return x, a, b
    step, degree = run(partial(_symmetric_walk, counts))
    root = torch.from_numpy(degree / degree.sum()).float().sqrt()[:, None]
    values, vectors = top_eigenpairs(lambda x: step(x) - root * (root.T @ x), len(root), dim)
    x = vectors * torch.where(root > 0, 1 / root, 0) * (values > 1e-5) / (2.002 - 2 * values).sqrt()
    a, b = (_log(run(partial(counts.max, axis)).toarray().ravel()) / 2 for axis in (1, 0))
    return x - x.mean(dim=0), a, b


@without_autocast()
def factor_walks(adjacency: csr_array, dim: int, window: int, shift: float) -> Tensor:
    """U √Σ of the shifted positive PMI that endless walks would give, as in NetMF.

    The mean of the first powers of the walk is taken on its leading eigenvectors. The matrix is
    then formed in full; or for a large graph at some landmark columns, a block of rows at a time.
    """
    size = adjacency.shape[0]
    run = partial(interruptibly, is_long=size > WHOLE)
    step, degree = run(partial(_symmetric_walk, adjacency))
    component = connected_components(adjacency, directed=False)[1]
    volume = np.bincount(component, degree)
    is_minor = volume[component] < min(volume.max(), volume.sum() / _MINOR)
    if size > DENSE and (degree[is_minor] > 0).any():
        return _factor_by_component(adjacency, component, is_minor, dim, window, shift)
    rank, steps = max(_RANK, 2 * dim) if size > DENSE else size, 5 if size < 10**5 else 3
    values, basis = top_eigenpairs(step, size, rank, steps, lambda x: step(step(x).add_(x)))
    basis *= (
        torch.from_numpy(degree.sum() / shift / np.where(degree > 0, degree, np.inf))
        .float()
        .sqrt()[:, None]
    )
    power, mean = torch.ones_like(values), torch.zeros_like(values)
    for _ in range(window):
        mean += power.mul_(values) / window

    landmarks = basis
    if size > WHOLE:
        order = torch.randperm(size, generator=torch.Generator().manual_seed(0))
        landmarks = basis[order[: max(LANDMARKS, 4 * dim)]]
    columns = (landmarks * mean).T

    def pmi(rows: Tensor) -> Tensor:
        return (rows @ columns).clamp_(min=1).log_()

    values, vectors = top_eigenpairs(pmi(landmarks).matmul, len(landmarks), dim, 5, by_size=True)
    if landmarks is basis:
        return vectors * values.abs().sqrt()
    vectors *= torch.where(values.abs() > 1e-5 * values.abs().max(), values.abs() ** -0.5, 0)
    out = basis.new_empty(size, dim)  # Nyström's extension to the other rows.
    for rows, own in zip(basis.split(512), out.split(512), strict=True):
        torch.mm(pmi(rows), vectors, out=own)
    return out


def _factor_by_component(
    adjacency: csr_array,
    component: np.ndarray,
    is_minor: np.ndarray,
    dim: int,
    window: int,
    shift: float,
) -> Tensor:
    """Each component has the eigenvalue 1, so a lot of small ones would use up the rank.

    They are left out, and each gets a random direction: near itself, and near nothing else. To it a
    node adds a random projection of where its walks lead, the early steps above all.
    """
    major = factor_walks(adjacency[~is_minor][:, ~is_minor], dim, window, shift)
    randn = partial(torch.randn, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    out, edges = randn(component.max() + 1, dim)[component], adjacency[is_minor][:, is_minor]
    edges = edges + edges.T
    step = as_operator(csr_array(edges / np.maximum(edges.sum(axis=1), 1e-30)[:, None]))
    reached = randn(edges.shape[0], dim)
    reached[np.bincount(component)[component[is_minor]] == 2] = 0  # Nothing sets those two apart.
    for weight in np.arange(window, 0, -1) / (window * (window + 1) / 2):
        out[is_minor] += weight * (reached := step(reached))
    out = torch.nn.functional.normalize(out) * major.norm(dim=1).mean()
    out[~is_minor] = major
    return out


def _symmetric_walk(adjacency: csr_array) -> tuple[Operator, np.ndarray]:
    """The product with D^-½ A D^-½, for the edges in both directions; and the degrees."""
    matrix = (adjacency + adjacency.T).tocsr()
    degree = matrix.sum(axis=1, dtype=np.float64)
    scale = np.where(degree > 0, degree, np.inf) ** -0.5
    matrix.data *= np.repeat(scale, np.diff(matrix.indptr)) * scale[matrix.indices]
    return as_operator(matrix), degree


def _log(values: np.ndarray) -> Tensor:
    return torch.from_numpy(np.log(np.maximum(values, values[values > 0].min()))).float()


def _positive_part(matrix: csr_array, dim: int, steps: int) -> Tensor:
    product, size = centred(as_operator(matrix.tocsr())), matrix.shape[0]
    values, vectors = top_eigenpairs(product, size, dim, steps)
    if values[-1] <= 0 and size > DENSE:  # Negative eigenvalues took up part of the basis.
        values, vectors = (
            each[..., :dim] for each in top_eigenpairs(product, size, 2 * dim + 16, steps)
        )
    return vectors * values.clamp(min=0).sqrt()
