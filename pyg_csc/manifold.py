"""Manifold learning as word embedding: random walks on a neighbour graph are the sentences."""

from typing import Any, Self

import numpy as np
import torch
from numpy import ndarray
from numpy.random import RandomState
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from pyg_csc._cooccurrence.factors import FEW
from pyg_csc._cooccurrence.geodesics import landmark_mds
from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc._utils.points import as_points
from pyg_csc.models import MetricRegression
from pyg_csc.train import fit
from pyg_csc.transforms import PointsToGraph, WalksToGraph

__all__ = ['WalkEmbedding']

_WALK_LENGTH, _WALKS_PER_NODE = 200, 10  # The paper's.
_NEAR = 10  # Neighbours for the start, and for placing a new point.


class WalkEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Embeds points by metric regression on the counts of walks between nearest neighbours.

    It is used as scikit-learn's ``Isomap`` is.

    Args:
        n_components: The dimension of the result.
        n_neighbors: Of each point in the graph.
        kernel: ``'cauchy'`` sets clusters apart. ``'gaussian'`` is the paper's model, which
            unrolls a manifold and keeps its distances where the points are evenly dense. It starts
            from the shortest paths along the manifold, if all points are connected.
        window: How many steps apart two points may be, to count as a pair.
        weighted: Whether walks prefer the nearer of the neighbours.
        metric: Between points: any that scikit-learn's ``NearestNeighbors`` knows.
        epochs: Passes over the counts.
        random_state: A seed or a ``RandomState``. On one thread it fixes the result.

    Attributes:
        embedding_: The result, with a row for each point.

    Example:
        >>> from sklearn.datasets import make_s_curve
        >>> import pyg_csc as csc
        >>> points, _ = make_s_curve(300, random_state=0)
        >>> flat = csc.manifold.WalkEmbedding(kernel='gaussian', epochs=10).fit(points[:250])
        >>> flat.embedding_.shape, flat.transform(points[250:]).shape
        ((250, 2), (50, 2))
    """

    def __init__(
        self,
        n_components: int = 2,
        n_neighbors: int = 20,
        *,
        kernel: str = 'cauchy',
        window: int = 1,
        weighted: bool = True,
        metric: str = 'euclidean',
        epochs: int = 100,
        random_state: int | RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.window = window
        self.weighted = weighted
        self.metric = metric
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embeds the rows of ``X``."""
        points = as_points('X', X)
        check_int('n_components', self.n_components)
        check_choice('kernel', self.kernel, ('gaussian', 'cauchy'))
        k = min(check_int('n_neighbors', self.n_neighbors), max(len(points) - 1, 1))
        graph = PointsToGraph(k, directed=False, weighted=self.weighted, metric=self.metric)(points)
        walks = WalksToGraph(
            self.window, _WALK_LENGTH, _WALKS_PER_NODE, expected=None, min_weight=1
        )
        model = MetricRegression(
            walks(graph), self.n_components, theta=50, kernel=self.kernel, num_zeros=3
        )
        self._points = points
        self._search = NearestNeighbors(n_neighbors=min(k, _NEAR), metric=self.metric).fit(points)
        if self.kernel == 'gaussian' and self.n_components <= FEW:
            self._start_from_geodesics(model, k)
        seed = self.random_state
        seed = int(seed.randint(2**31 - 1)) if isinstance(seed, RandomState) else seed
        self.embedding_ = fit(model, self.epochs, seed=seed, progress=False).vectors.numpy()
        self.n_features_in_, self._n_features_out = points.shape[1], self.n_components
        return self

    def fit_transform(self, X: Any, y: Any = None) -> ndarray:
        """``fit(X).embedding_``."""
        return self.fit(X).embedding_

    def transform(self, X: Any) -> ndarray:
        """Places new points among their nearest fitted ones, which stay where they are.

        Under the Gaussian kernel, a point is the mixture of those that best reconstructs it, as in
        locally linear embedding. Otherwise it is their median, which stays within one cluster.
        """
        check_is_fitted(self)
        points = as_points('X', X)
        distance, near = self._search.kneighbors(points)
        if self.kernel == 'gaussian':
            parts = zip(
                *(np.array_split(a, len(a) // 1024 + 1) for a in (points, near)), strict=True
            )
            weight = np.concatenate([_mixture(self._points[ids] - x[:, None]) for x, ids in parts])
            found = np.einsum('nk,nkd->nd', weight, self.embedding_[near])
        else:
            found = np.median(self.embedding_[near[:, : _NEAR // 2]], axis=1)
        is_known = (self._points[near[:, 0]] == points).all(axis=1) | (distance[:, 0] == 0)
        return np.where(is_known[:, None], self.embedding_[near[:, 0]], found).astype(np.float32)

    def _start_from_geodesics(self, model: MetricRegression, k: int) -> None:
        """The spectral start of a long strip is a horseshoe, since its slowest modes all run along
        it. Counts tell only near distances, which bending keeps, so training cannot open it.
        """
        for amount in dict.fromkeys([min(k, _NEAR), k]):  # Fewer neighbours take fewer shortcuts.
            lengths = csr_array(self._search.kneighbors_graph(None, amount, mode='distance'))
            lengths.data += 1e-9 * lengths.data.max()  # Equal points stay joined.
            if lengths.data.any() and connected_components(lengths, directed=False)[0] == 1:
                x, cells = landmark_mds(lengths, self.n_components), model.samples.matrix.tocoo()
                variance = np.average((x[cells.row] - x[cells.col]) ** 2, 0, cells.data).max()
                model.embedding.weight.data[:] = torch.from_numpy(x / np.sqrt(variance))
                return


def _mixture(offsets: ndarray) -> ndarray:
    """For each point, the weights that add up to 1 and bring its neighbours' offsets nearest 0."""
    gram = (offsets @ offsets.transpose(0, 2, 1)).astype(np.float64)
    ridge = 1e-3 * gram.trace(axis1=1, axis2=2)[:, None, None] + 1e-30
    weight = np.linalg.solve(gram + ridge * np.eye(gram.shape[1]), np.ones_like(gram[..., :1]))
    return weight[..., 0] / weight.sum(axis=1)
