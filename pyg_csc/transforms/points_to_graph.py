import copy
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import BaseTransform

from pyg_csc._cooccurrence.matrices import check_cells, to_graph
from pyg_csc._graph.attributes import drop_edges
from pyg_csc._utils.checks import check_int, check_positive
from pyg_csc._utils.points import as_points

_FALL = 4.0  # The log of how much more a point's nearest neighbour weighs than its farthest.


class PointsToGraph(BaseTransform):
    """The k-nearest-neighbour (k-NN) or radius graph of points. It needs no compiled extension.

    Edges run from a point to its neighbours, as a walk follows them. That is the reverse of PyG's
    ``KNNGraph``. It takes a matrix with a row for each point, or a ``Data`` with ``pos`` or ``x``.

    Args:
        k: How many neighbours each point has, itself aside; by default 20.
        radius: In place of ``k``: the greatest distance of a neighbour.
        directed: If false, the reverse of every edge is added.
        weighted: Whether to add an ``edge_weight``: a Gaussian kernel at each point's own scale,
            which adds up to 1 over its neighbours. An edge and its reverse are summed.
        metric: Any that scikit-learn's ``NearestNeighbors`` knows.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> csc.transforms.PointsToGraph(k=1)(torch.tensor([[0.0], [1.0], [3.0]])).edge_index
        tensor([[0, 1, 2],
                [1, 0, 1]])
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        radius: float | None = None,
        directed: bool = True,
        weighted: bool = False,
        metric: str = 'euclidean',
    ) -> None:
        if k is not None and radius is not None:
            raise ValueError(f'give k or radius, not both: got {k} and {radius}')
        self.radius = None if radius is None else check_positive('radius', radius)
        self.k = None if radius else check_int('k', 20 if k is None else k)
        self.directed, self.weighted, self.metric = directed, weighted, metric

    def forward(self, points: Any) -> Data:
        from sklearn.neighbors import NearestNeighbors

        if isinstance(points, Batch):
            return Batch.from_data_list([self(cloud) for cloud in points.to_data_list()])
        if isinstance(points, Data):
            result, rows = copy.copy(points), as_points('pos or x', points.get('pos', points.x))
        else:
            rows = as_points('points', points)
            result = Data(pos=torch.from_numpy(rows))
        search = NearestNeighbors(metric=self.metric).fit(rows)
        if self.k is None:
            sample = rows[:: len(rows) // 100 + 1]
            each = search.radius_neighbors_graph(sample, self.radius).nnz / len(sample)
            check_cells(int(each * len(rows)), 'use a smaller radius')
            matrix = search.radius_neighbors_graph(radius=self.radius, mode='distance')
        elif self.k < len(rows):
            check_cells(self.k * len(rows) * (2 - self.directed), 'use a smaller k')
            matrix = search.kneighbors_graph(n_neighbors=self.k, mode='distance')
        else:
            raise ValueError(f'k={self.k} needs more points than {len(rows)}: lower it')
        drop_edges(result, len(rows))
        matrix.data = _affinities(matrix) if self.weighted else np.ones(matrix.nnz)
        matrix = matrix if self.directed else (matrix + matrix.T).tocsr()
        graph = to_graph(matrix.sorted_indices())
        result.edge_index = graph.edge_index
        result.edge_weight = graph.edge_weight if self.weighted else None
        return result

    def __repr__(self) -> str:
        return (
            f'PointsToGraph({", ".join(f"{key}={value!r}" for key, value in vars(self).items())})'
        )


def _affinities(distances: Any) -> np.ndarray:
    degree = np.diff(distances.indptr)
    starts, square = distances.indptr[:-1][degree > 0], distances.data.astype(np.float64) ** 2

    def by_row(reduction: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.repeat(reduction.reduceat(values, starts), degree[degree > 0])

    excess = square - by_row(np.minimum, square)
    weight = np.exp(-_FALL * excess / np.maximum(by_row(np.maximum, excess), 1e-300))
    return weight / by_row(np.add, weight)
