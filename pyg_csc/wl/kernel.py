from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
import torch
from numpy import ndarray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted, check_random_state
from torch import Tensor

from pyg_csc._utils.checks import MAX_WIDTH, check_choice, check_int, check_positive
from pyg_csc.wl.collection import Collection, collect
from pyg_csc.wl.coloring import first_members
from pyg_csc.wl.gram_matrix import check_gram, gram
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.labels import number
from pyg_csc.wl.refinement import DIRECTIONS, run_rounds
from pyg_csc.wl.wasserstein import Slices, as_weights

_MAX_ROUNDS = 10_000  # Each adds columns, also when the colours are stable.
_AT_ONCE = 1 << 24  # Number of distances that kneighbors holds at once.
_ROUNDING = 1e-12


class WLKernel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    r"""Weisfeiler-Leman graph kernels, as a scikit-learn transformer.

    With :math:`h_c(G)` nodes of colour :math:`c` in :math:`G`, over the colours of rounds 0 to
    ``num_rounds``, the subtree kernel is :math:`\sum_c h_c(G) h_c(H)` (`Shervashidze et al., 2011
    <https://jmlr.org/papers/v12/shervashidze11a.html>`_) and the optimal-assignment kernel
    :math:`\sum_c \min(h_c(G), h_c(H))` (Kriege et al., 2016).

    The Wasserstein kernel is for continuous attributes. In each round, a node's standardised
    attributes move halfway to its neighbours' mean (`Togninalli et al., 2019
    <https://arxiv.org/abs/1906.01277>`_). The kernel is :math:`\exp(-\gamma D)`, with the sliced
    Wasserstein distance :math:`D` between two graphs' nodes, each with all its rounds.

    Graphs come as a sequence of ``Data`` or ``HeteroData``, a ``Dataset`` or a ``Batch``. New ones
    are refined together with the fitted ones, so transform them in large lots.

    Args:
        num_rounds: The rounds of refinement.
        normalize: Whether to divide by :math:`\sqrt{k(G, G) k(H, H)}`.
        kind: ``'subtree'``, ``'assignment'`` or ``'wasserstein'``.
        output: ``'gram'`` gives the kernel against each fitted graph, for
            ``SVC(kernel='precomputed')``, and ``'distance'`` the distance to each. ``'features'``
            is for a large set: sparse vectors whose dot products with those of the fitted graphs
            are the kernel, or dense ones whose Euclidean distances are :math:`D`.
        node_attr: The attribute with the node labels, or ``None``. The default may be absent. The
            Wasserstein kernel takes floats as they are, and other labels one-hot; or the degrees,
            if all fitted nodes are alike.
        edge_attr: The attribute with the edge labels, as in :func:`classes`. The Wasserstein
            kernel reads only weights: ``edge_weight``, or else a vector of floats.
        direction: As in :func:`refine`.
        atol: Float labels this close are one label, as in :func:`refine`.
        gamma: :math:`\gamma`, in units of one over the typical :math:`D` between fitted graphs.
        num_slices: The random lines that :math:`D` is measured on.
        random_state: Fixes them.

    Example:
        >>> import pyg_csc as csc
        >>> graphs = csc.datasets.Atlas(max_nodes=5)
        >>> kernel = csc.wl.WLKernel(kind='wasserstein').fit(graphs)
        >>> distance, index = kernel.kneighbors([graphs[30]], n_neighbors=3)
        >>> index.shape, int(index[0, 0])
        ((1, 3), 30)
    """

    # For a kernel that was pickled without these.
    direction: str = 'both'
    atol: float | None = None
    gamma: float = 1.0
    num_slices: int = 256
    random_state: Any = 0

    def __init__(
        self,
        num_rounds: int = 5,
        normalize: bool = False,
        *,
        kind: str = 'subtree',
        output: str = 'gram',
        node_attr: str | None = 'x',
        edge_attr: str | None = 'edge_attr',
        direction: str = 'both',
        atol: float | None = None,
        gamma: float = 1.0,
        num_slices: int = 256,
        random_state: Any = 0,
    ) -> None:
        self.num_rounds = num_rounds
        self.normalize = normalize
        self.kind = kind
        self.output = output
        self.node_attr = node_attr
        self.edge_attr = edge_attr
        self.direction = direction
        self.atol = atol
        self.gamma = gamma
        self.num_slices = num_slices
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keeps a copy of the graphs ``X``."""
        check_int('num_rounds', self.num_rounds, 0, _MAX_ROUNDS)
        check_choice('kind', self.kind, ('subtree', 'assignment', 'wasserstein'))
        check_choice('output', self.output, ('gram', 'features', 'distance'))
        check_choice('direction', self.direction, DIRECTIONS)
        graphs = self._collect(X)
        if graphs.num_graphs == 0:
            raise ValueError('X holds no graph to fit')
        if self.kind == 'wasserstein':
            check_positive('gamma', self.gamma)
            count = check_int('num_slices', self.num_slices, 1, MAX_WIDTH)
            random = check_random_state(self.random_state)
            self._slices = Slices(graphs, self.num_rounds, self.direction, count, random)
            self._vectors = self._slices(graphs, graphs.x)
        self._graphs, self.n_graphs_ = graphs, graphs.num_graphs
        return self

    def transform(self, X: Any) -> Any:
        """A row for each graph of ``X``: a float64 array, or a CSR matrix of counts."""
        check_is_fitted(self)
        return self._output(self._embed(X), self.output)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """``fit(X).transform(X)``, with half the work."""
        return self.fit(X)._output(self._embed(None), self.output)

    def kneighbors(self, X: Any = None, n_neighbors: int = 5) -> tuple[ndarray, ndarray]:
        """For each graph of ``X``, the distances and the indices of the nearest fitted graphs.

        Without ``X`` it is for each fitted graph, among the others. No whole matrix is built.
        """
        check_is_fitted(self)
        check_int('n_neighbors', n_neighbors, 1, self.n_graphs_ - (X is None))
        embedded, step = self._embed(X), max(1, _AT_ONCE // self.n_graphs_)
        found = [(np.empty((0, n_neighbors)), np.empty((0, n_neighbors), np.int64))]
        for start in range(0, embedded.rows.shape[0], step):
            part = slice(start, start + step)
            own = embedded._replace(rows=embedded.rows[part], own=embedded.own[part])
            distance = self._output(own, 'distance')
            if X is None:
                np.fill_diagonal(distance[:, part], np.inf)
            values, index = torch.from_numpy(distance).topk(n_neighbors, largest=False)
            found.append((values.numpy(), index.numpy()))
        return np.vstack([each[0] for each in found]), np.vstack([each[1] for each in found])

    @property
    def _n_features_out(self) -> int:
        """For ``get_feature_names_out``."""
        return self._embed(None).rows.shape[1] if self.output == 'features' else self.n_graphs_

    def _collect(self, X: Any) -> Collection:
        graphs = collect(X, self.node_attr, self.edge_attr)
        if self.kind != 'wasserstein' or self.edge_attr == 'edge_attr' or graphs.edge_attr is None:
            return graphs
        return graphs._replace(edge_attr=as_weights(self.edge_attr, graphs.edge_attr))

    def _embed(self, X: Any) -> '_Embedded':
        """The graphs of ``X``, or else the fitted ones."""
        new = None if X is None else self._collect(X)
        if new is not None and self._graphs.implied is None:
            new = new._replace(implied=None)
        if self.kind == 'wasserstein':
            fitted = self._vectors
            rows = fitted if new is None else self._slices(new, self._graphs.x)
            return _Embedded(rows, row_norms(rows, True), fitted, row_norms(fitted, True))
        counts, own = self._counts(new)
        first, count = 0 if new is None else self.n_graphs_, self.n_graphs_
        return _Embedded(counts[first:], own[first:], counts[:count], own[:count])

    def _output(self, embedded: '_Embedded', output: str) -> Any:
        rows, own, fitted, fitted_own = embedded
        if self.kind == 'wasserstein':
            if output == 'features':
                return rows.copy()
            check_gram(len(rows), len(fitted))
            matrix = _distances(rows @ fitted.T, own, fitted_own, _ROUNDING)
            if output == 'gram':
                typical = np.sqrt(2 * fitted.var(axis=0).sum())  # The root of the mean square.
                matrix *= -self.gamma / (typical if typical > _ROUNDING else 1)
                np.exp(matrix, out=matrix)
            return matrix
        if self.normalize:
            scale, fitted_scale = (np.maximum(each, 1) for each in (own, fitted_own))
        if output == 'features':
            return csr_matrix(rows.multiply(scale[:, None] ** -0.5)) if self.normalize else rows
        matrix = gram(rows, fitted)
        if self.normalize:
            for row, square in zip(matrix, scale, strict=True):
                row /= np.sqrt(square * fitted_scale)
            own, fitted_own = own / scale, fitted_own / fitted_scale  # 0 without nodes.
        return matrix if output == 'gram' else _distances(matrix, own, fitted_own, 0)

    def _counts(self, new: Collection | None) -> tuple[csr_matrix, ndarray]:
        """Each graph's features and its kernel with itself.

        The fitted graphs come first, and only the columns that they use are kept.
        """
        # A kernel that was pickled without implied labels compared floats exactly.
        graphs, atol = self._graphs, self.atol or 0 if self._graphs.implied is None else self.atol
        graph = graphs.graph(atol)
        if new is not None:
            graphs = graphs.join(new)
            graph = _as_fitted(graph, graphs.graph(atol), graphs.graph(0))
        lineage = run_rounds(graph, self.num_rounds, self.direction)
        ptr = np.r_[0, graphs.num_nodes.cumsum(0)]
        blocks, own = [], np.zeros(graphs.num_graphs)
        for index in range(self.num_rounds + 1):
            # In order of first appearance, the fitted graphs' colours have the same ids each time.
            color = lineage.numbered_at(index).numpy(force=True)
            shape = (graphs.num_graphs, color.max(initial=-1) + 1)
            histogram = csr_matrix((np.ones(len(color)), color, ptr), shape, copy=True)
            histogram.sum_duplicates()
            if self.kind == 'subtree':
                own += histogram.power(2) @ np.ones(shape[1])
                blocks.append(histogram[:, : color[: ptr[self.n_graphs_]].max(initial=-1) + 1])
            else:
                own += np.diff(ptr)
                blocks.append(_unary(histogram, self.n_graphs_))
        return scipy.sparse.hstack(blocks, format='csr'), own


class _Embedded(NamedTuple):
    """Some graphs' vectors and their squared lengths; and those of the fitted graphs."""

    rows: Any
    own: ndarray
    fitted: Any
    fitted_own: ndarray


def _as_fitted(fitted: Graph, joint: Graph, exact: Graph) -> Graph:
    """The fitted graphs and the new ones, in which the fitted labels keep their classes.

    Under a tolerance, new labels could otherwise join or part them, and so shift the columns.
    """

    def ids_of(field: str, like: str) -> Tensor:
        known, close, equal = (
            torch.zeros_like(getattr(g, like)).long() if (ids := getattr(g, field)) is None else ids
            for g in (fitted, joint, exact)
        )
        twin, near = (first_members(each)[each] for each in (equal, close))
        own = torch.cat([known, len(known) + close[len(known) :]])
        return number(own[torch.where(twin < len(known), twin, near), None])

    label = None if exact.label is None else ids_of('label', 'source')
    return joint._replace(color=ids_of('color', 'color'), label=label)


def _distances(products: ndarray, own: ndarray, others: ndarray, rounding: float) -> ndarray:
    """Turns dot products into distances, in place. A squared distance within ``rounding`` becomes
    0, as its root would not be small.
    """
    for row, square in zip(products, own, strict=True):
        row[:] = square + others - 2 * row
        row[row < rounding * square] = 0
    return np.sqrt(products, out=products)


def _unary(histogram: csr_matrix, num_fitted: int) -> csr_matrix:
    """Writes a count of 3 as 1, 1, 1, 0, ..., so that a dot product takes the lesser of two."""
    fitted = histogram.indptr[num_fitted]
    count: ndarray = histogram.data.astype(np.int64)
    most = np.zeros(histogram.shape[1], np.int64)
    np.maximum.at(most, histogram.indices[:fitted], count[:fitted])
    count = np.minimum(count, most[histogram.indices])
    ptr, first = np.r_[0, count.cumsum()], most.cumsum() - most
    columns = np.repeat(first[histogram.indices] - ptr[:-1], count) + np.arange(ptr[-1])
    shape = (histogram.shape[0], most.sum())
    return csr_matrix((np.ones(len(columns)), columns, ptr[histogram.indptr]), shape)
