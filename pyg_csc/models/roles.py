from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._graph.adjacency import NO_VALUES, weighted_adjacency
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._numba.rows import number_rows
from pyg_csc._utils.checks import MAX_DEPTH, MAX_WIDTH, check_int, check_positive
from pyg_csc._utils.resources import check_memory
from pyg_csc.data import Embeddings
from pyg_csc.data.embeddings import of_nodes
from pyg_csc.data.vocab import node_keys
from pyg_csc.wl.compiled import refine_arrays

_DENSE = 64  # Up to this many nodes, the matrices of means are dense.
_BLOCK = 1 << 21  # Numbers in a block of columns, which alone is held in float64.


class Roles:
    """Vectors for the structural roles of nodes, comparable across graphs. Nothing is trained.

    A node starts from its log degrees and its features. Each round passes its vector and the
    means of its in- and out-neighbours' through random cosines, which are smooth and which the
    seed alone decides; the rounds are added up. So nodes of one WL colour get equal vectors, and
    nodes with similar neighbourhoods close ones, in any graph.

    Args:
        embedding_dim: The length of a vector.
        num_rounds: How far a node looks beyond its own degree. Nodes with one colour after
            ``num_rounds + 1`` rounds of 1-WL get the very same vector.
        bandwidth: The difference in log degree, or in features, at which nodes become unlike.
        seed: Vectors compare only if this and the other arguments are the same.

    Example:
        >>> import networkx as nx
        >>> import torch
        >>> import pyg_csc as csc
        >>> roles = csc.models.Roles()(csc.io.as_graph(nx.path_graph(5)))
        >>> torch.equal(roles[0], roles[4]), torch.equal(roles[0], roles[2])
        (True, False)
    """

    def __init__(
        self,
        embedding_dim: int = 256,
        num_rounds: int = 3,
        *,
        bandwidth: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.embedding_dim = check_int('embedding_dim', embedding_dim, 1, MAX_WIDTH)
        self.num_rounds = check_int('num_rounds', num_rounds, 0, MAX_DEPTH)
        self.bandwidth = check_positive('bandwidth', bandwidth)
        self.seed = check_int('seed', seed, 0, 2**32 - 1)

    def __call__(self, data: Data) -> Embeddings:
        """The vectors of a graph or a ``Batch``, from its edges, ``edge_weight`` and any ``x``.

        Parallel edges add up. A weighted degree counts beside the plain one.
        """
        outward = weighted_adjacency(data)
        num_nodes, dim = outward.shape[0], self.embedding_dim
        x = _features(data.x, num_nodes)
        check_memory(
            12 * num_nodes * dim + 24 * dim * (dim + x.shape[1]),
            f'Roles of {num_nodes:,} nodes in {dim:,} dimensions',
            'use fewer dimensions or nodes',
        )
        source = np.arange(num_nodes).repeat(np.diff(outward.indptr))
        ends, weight = (outward.indices.astype(np.int64), source), outward.data.astype(np.float64)
        counts = [np.bincount(end, w, num_nodes) for w in (None, weight) for end in ends]
        degrees = np.log1p(counts).T
        # Halves, and √2, make an undirected graph's repeated columns count once.
        means = [
            _matrix(2**-0.5 * weight / strength[row], row, column, num_nodes)
            for strength, (row, column) in zip(counts[2:], (ends, ends[::-1]), strict=True)
        ]
        total = self._add_rounds([degrees / 2 / self.bandwidth, x / self.bandwidth], means)

        # Sums in another order round differently, so a colour's nodes all take its first one's.
        labels = [NO_VALUES, np.zeros(num_nodes, np.int64)]
        for i, values in enumerate((weight[:, None], x)):
            if values.size and np.ptp(values, axis=0).any():
                labels[i] = number_rows(np.ascontiguousarray(values + 0.0).view(np.int64))
        color = refine_arrays(source, ends[0], labels[0], labels[1], 'both', self.num_rounds + 1)[0]
        first = np.unique(color, return_index=True)[1]
        return of_nodes(node_keys(data, len(x)), total[first[color]])

    def _add_rounds(self, inputs: list[ndarray], means: list[Any]) -> ndarray:
        total = self._cosines(0, inputs, [None, None])
        vectors = total.copy()
        for index in range(1, self.num_rounds + 1):
            vectors = self._cosines(index, [vectors] * 3, [None, *means])
            total += vectors
        return total

    def _cosines(self, index: int, inputs: list[ndarray], means: list[Any]) -> ndarray:
        """Random Fourier features: their dot products approach a Gaussian kernel of the inputs,
        each of which is first averaged by its matrix in ``means``, if it has one.
        """
        dim, shapes = self.embedding_dim, tuple((x.shape[1], x.dtype) for x in inputs)
        draw = _draw if dim * sum(width for width, _ in shapes) <= _BLOCK else _draw.__wrapped__
        shift, weights = draw(self.seed, index, dim, shapes)
        result = np.empty((len(inputs[0]), dim), np.float32)
        step = max(_BLOCK // max(len(result), 1), 32)
        for columns in (slice(start, start + step) for start in range(0, dim, step)):
            phase = shift[columns]
            for x, weight, mean in zip(inputs, weights, means, strict=True):
                part = x @ weight[:, columns]
                phase = phase + (part if mean is None else mean @ part)
            result[:, columns] = np.cos(_wrapped(phase)) * np.float32((2 / dim) ** 0.5)
        return result

    def __repr__(self) -> str:
        return f'Roles({self.embedding_dim}, num_rounds={self.num_rounds})'


def _wrapped(phase: ndarray) -> ndarray:
    """The phase in [-π, π], where float32 is precise enough and its cosine ten times as fast."""
    return (phase - 2 * np.pi * np.rint(phase / (2 * np.pi))).astype(np.float32)


def _matrix(values: ndarray, row: ndarray, column: ndarray, size: int) -> Any:
    """A small matrix is dense, since building a sparse one takes longer than all its products."""
    if size > _DENSE:
        return scipy.sparse.csr_array((values, (row, column)), (size, size))
    matrix = np.zeros((size, size))
    matrix[row, column] = values
    return matrix


@lru_cache(maxsize=8)
def _draw(
    seed: int, index: int, dim: int, shapes: tuple[tuple[int, Any], ...]
) -> tuple[ndarray, list[ndarray]]:
    """A round's shifts and weights. On a small graph, drawing them is nearly all the work."""
    random = np.random.RandomState([seed, index])  # NumPy never changes this stream.
    shift = random.uniform(0, 2 * np.pi, dim)
    return shift, [random.normal(size=(width, dim)).astype(dtype) for width, dtype in shapes]


def _features(x: object, num_nodes: int) -> ndarray:
    if x is None:
        return np.empty((num_nodes, 0))
    if (
        not isinstance(x, torch.Tensor)
        or x.shape[:1] != (num_nodes,)
        or not x.to_dense().isfinite().all()
    ):
        raise ValueError(
            f'x must be a tensor of finite numbers with a row for each of {num_nodes} nodes'
        )
    return as_rows(x.to_dense()).cpu().double().numpy(force=True)
