"""What a shallow GNN sees of each node, and the classes that a linear model guesses from it."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor

from pyg_csc._numba.spread import set_means
from pyg_csc._utils.resources import map_in_threads

_WIDTH = 64
_DEGREE = 1.5  # The weight of the degree, relative to a hop. GCN and sums depend on it strongly.
_SAMPLE = 20_000  # Nodes that the projection and the linear model are fitted on.
_PENALTIES = (1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1)  # As shares of the sum of squares.


class Propagated:
    """Each node's features, their mean over its in-neighbours, the mean of that, and its degree.

    Without features it takes random codes of the labels, or else the degrees.
    """

    def __init__(self, x: ndarray, label: ndarray, edges: csr_array) -> None:
        self._edges, self._random = edges, torch.Generator().manual_seed(0)
        sizes = np.abs(edges.data)
        degree = csr_array((sizes, edges.indices, edges.indptr), edges.shape) @ np.ones(len(x))
        log_degree = torch.from_numpy(np.log1p(degree / (sizes.mean() if sizes.any() else 1)))
        self._degree = first = _standardized(log_degree[:, None])
        if label.any():
            first = torch.randn(int(label.max()) + 1, _WIDTH, generator=self._random)[label]
        elif x.shape[1]:
            first = self._reduced([torch.from_numpy(x)])
        self._hops = [_standardized(first)]
        for _ in range(2):
            self._hops.append(_standardized(self._step(self._hops[-1]), 1))

    def rows(self) -> ndarray:
        """A vector for each node, in which the hops count alike."""
        return self._reduced([*self._hops, _DEGREE * self._degree]).numpy()

    def guess(self, train: ndarray, y: ndarray) -> ndarray:
        """A class for each node, given those of the nodes ``train``, which keep theirs.

        Smoothed features suit a graph whose neighbours are alike, and separate hops any other.
        Ridge regression has a closed form for leaving one node out, and that chooses.
        """
        third = self._step(self._hops[2])
        smooth = self._step(third).add_(third).add_(self._hops[2])
        own = np.random.default_rng(0).permutation(len(train))[:_SAMPLE]
        target = torch.nn.functional.one_hot(torch.from_numpy(y[own]), int(y.max()) + 1).double()

        def separate(nodes: Any) -> Tensor:
            hops = (torch.nn.functional.normalize(each[nodes]) for each in self._hops)
            return torch.cat([*hops, self._degree[nodes]], dim=1)

        views = (smooth.__getitem__, separate)
        fits = [_ridge(view(torch.from_numpy(train[own])).double(), target) for view in views]
        best = min(range(len(views)), key=lambda i: fits[i][0])
        weight, bias = (each.float() for each in fits[best][1:])
        scores = (torch.addmm(bias, views[best](part), weight) for part in _parts(len(smooth)))
        found = torch.cat([each.argmax(dim=1) for each in scores]).numpy()
        found[train] = y
        return found

    def _step(self, x: Tensor) -> Tensor:
        out, edges = np.empty(x.shape, np.float32), self._edges
        given = (x.contiguous().numpy(), edges.indptr, edges.indices, edges.data, out)
        parts = _parts(len(x))
        map_in_threads(lambda part: set_means(*given, part.start, part.stop), parts, len(parts) > 1)
        return torch.from_numpy(out)

    def _reduced(self, blocks: list[Tensor]) -> Tensor:
        """The blocks concatenated, and projected on their principal components if they are wide."""
        if sum(each.size(1) for each in blocks) <= _WIDTH:
            return torch.cat(blocks, dim=1)
        nodes = torch.randperm(len(blocks[0]), generator=self._random)[:_SAMPLE]
        sample = torch.cat([each[nodes] for each in blocks], dim=1)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            axes = torch.pca_lowrank(sample, min(_WIDTH, len(sample)), niter=4)[2]
        out = axes.new_zeros(len(blocks[0]), axes.size(1))
        for block, own in zip(blocks, axes.split([each.size(1) for each in blocks]), strict=True):
            out.addmm_(block, own)
        return out


def _parts(size: int) -> list[slice]:
    return [slice(start, min(start + _SAMPLE, size)) for start in range(0, size, _SAMPLE)]


def _standardized(x: Tensor, unit: float = 0) -> Tensor:
    """In place: a mean of 0 and a mean squared length of 1; or zeros, if all that varies is the
    rounding of the mean, or of numbers as large as ``unit``.
    """
    mean = x.mean(dim=0)
    spread = x.sub_(mean).norm(dim=1).double().square().mean().sqrt()
    return x.mul_(1 / spread if spread > 1e-6 * (mean.norm() + unit) else 0).float()


def _ridge(x: Tensor, y: Tensor) -> tuple[float, Tensor, Tensor]:
    """The least squared error on left-out rows, with that penalty's weights and bias."""
    centre, mean = x.mean(dim=0), y.mean(dim=0)
    u, s, vt = torch.linalg.svd(x - centre, full_matrices=False)
    turned, found = u.T @ (y - mean), []
    for penalty in _PENALTIES:
        gain = s / (s**2 + penalty * s.square().sum()).clamp(min=1e-300)
        leverage = u.square() @ (gain * s) + 1 / len(x)
        missed = (y - mean - u @ ((gain * s)[:, None] * turned)) / (1 - leverage)[:, None]
        weight = vt.T @ (gain[:, None] * turned)
        found.append((float(missed.square().sum()), weight, mean - centre @ weight))
    return min(found, key=lambda each: each[0])
