"""Vectors for graphs, whose distances are sliced Wasserstein distances between their nodes."""

import contextlib
from typing import Any, cast

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor

from pyg_csc._numba.quantiles import set_quantiles
from pyg_csc._utils.checks import check_weights
from pyg_csc._utils.resources import check_memory, map_in_threads
from pyg_csc.wl.collection import Collection
from pyg_csc.wl.features import as_features, edge_matrix, finite
from pyg_csc.wl.labels import as_tuples, label_hashes, label_rows
from pyg_csc.wl.rounding import relative_error
from pyg_csc.wl.tolerance import close_ids
from pyg_csc.wl.typed import TypedLabels

_QUANTILES = 16
_AT_ONCE = 1 << 14  # Number of nodes that a thread projects at once.


class Slices:
    """A graph is the cloud of its nodes' features after 0 to ``num_rounds`` rounds of averaging
    (`Togninalli et al., 2019 <https://arxiv.org/abs/1906.01277>`_). On a line, the best transport
    matches quantiles, so a graph's vector holds those of some random projections (Carpintero Perez
    et al., 2024).
    """

    def __init__(
        self, graphs: Collection, num_rounds: int, direction: str, count: int, random: Any
    ) -> None:
        self.num_rounds, self.direction, self.labels = num_rounds, direction, None
        if isinstance(graphs.x, TypedLabels):
            raise TypeError("kind='wasserstein' takes no HeteroData: use its to_homogeneous()")
        self.by_degree = _are_alike(graphs.x)  # A mean of equal features sees no graph.
        if not self.by_degree and as_features(graphs.x) is None:
            self.labels = {row: i for i, row in enumerate(dict.fromkeys(_rows(graphs.x)))}
        x = self._features(graphs, self._edges(graphs))
        self.width, size = x.shape[1], x.shape[1] * (num_rounds + 1)
        self.centre, self.scale = np.zeros(self.width), np.ones(self.width)
        if self.labels is None:
            self.centre = x.mean(axis=0)
            rounding = relative_error(x) * abs(self.centre)  # It must not be magnified.
            self.scale = np.where(np.ptp(x, axis=0) > rounding, x.std(axis=0), 1)
        self.lines = _lines(size, count, random)

    @property
    def size(self) -> int:
        return self.lines.shape[1] * _QUANTILES

    def __call__(self, graphs: Collection, fitted: Any) -> ndarray:
        """The vectors of these graphs. ``fitted`` is the ``x`` of those that were fitted."""
        if graphs.num_graphs == 0:
            return np.empty((0, self.size))
        if (graphs.num_nodes == 0).any():
            empty = int(graphs.num_nodes.argmin())
            raise ValueError(f'graph {empty} has no nodes, so it has no Wasserstein distance')
        work = f'the slices of {graphs.num_graphs:,} graphs'
        check_memory(8 * graphs.num_graphs * self.size, work, 'use fewer slices or graphs at once')
        edges = self._edges(graphs)
        if (graphs.x is None) != (fitted is None):
            theirs, own = ('no ', 'some') if fitted is None else ('', 'none')
            raise ValueError(
                f'the fitted graphs have {theirs}node attributes, and these have {own}: '
                'give them to all, or use none (node_attr=None)'
            )
        if (as_features(graphs.x) is None) != (as_features(fitted) is None):
            raise ValueError('the fitted graphs and these must both have labels, or both floats')
        x = self._features(graphs, edges)
        if x.shape[1] != self.width:
            raise ValueError(f'the fitted nodes have {self.width} features, and these {x.shape[1]}')
        ptr, degree = np.r_[0, graphs.num_nodes.cumsum(0)], edges.sum(axis=1)
        out = np.empty((graphs.num_graphs, self.lines.shape[1], _QUANTILES))
        novel, more = self._novel(graphs.x, fitted)
        lines = self.lines * np.sqrt(len(self.lines) / self.size)
        lines = np.hstack([lines.reshape(len(more), self.width, -1), more])
        lines = lines.reshape(-1, out.shape[1])

        def fill(part: slice) -> None:
            own = slice(ptr[part.start], ptr[part.stop])
            inner, total = edges[own, own], degree[own, None]
            first = (_dense(x[own]) - self.centre) / self.scale
            rounds = [first if novel is None else np.c_[first, _dense(novel[own])]]
            for _ in range(self.num_rounds):  # A node without edges keeps its features.
                last = rounds[-1]
                mean = np.divide(inner @ last, total, out=last.copy(), where=total > 0)
                rounds.append((last + mean) / 2)
            bounds = ptr[part.start : part.stop + 1] - own.start
            set_quantiles(lines.T @ np.hstack(rounds).T, bounds, out[part])

        cuts = np.unique(np.r_[ptr.searchsorted(np.arange(0, ptr[-1], _AT_ONCE)), len(out)])
        map_in_threads(fill, map(slice, cuts[:-1], cuts[1:]), len(cuts) > 2)
        return out.reshape(len(out), self.size)

    def _edges(self, graphs: Collection) -> csr_array:
        weight = graphs.edge_attr
        if 'edge_weight' in (implied := graphs.implied or {}):
            weight = as_weights('edge_weight', implied['edge_weight'])
        if isinstance(weight, Tensor) and weight.dim() == 1 and weight.is_floating_point():
            check_weights('the edge weights', weight.detach().cpu().double().numpy())
        else:
            weight = None
        source, target = graphs.edge_index
        edges = edge_matrix(source, target, weight, int(graphs.num_nodes.sum()))
        if self.direction == 'both':
            return (edges + edges.T).tocsr()
        return edges if self.direction == 'in' else edges.T.tocsr()

    def _features(self, graphs: Collection, edges: csr_array) -> Any:
        """Floats as they are, labels one-hot, or the log degree if all nodes are alike."""
        if self.by_degree:
            return np.log1p(edges.sum(axis=1))[:, None]
        if self.labels is None:
            return _floats(graphs.x)
        return _one_hot(_rows(graphs.x), self.labels)

    def _novel(self, x: Any, fitted: Any) -> tuple[Any, ndarray]:
        """Columns for what never varied among the fitted nodes, which all have 0 there; and the
        entries of the lines for them, as [rounds, columns, slices].
        """
        depth, count = self.num_rounds + 1, self.lines.shape[1]

        def lines(width: int, seed: int) -> ndarray:
            size = depth * width
            random = np.random.default_rng(seed)
            # QR favours one sign, which would correlate these lines with the others.
            found = _lines(size, count, random) * random.choice([-1, 1], count)
            return found.reshape(depth, width, count) * np.sqrt(size / self.size)

        if x is fitted or (self.labels is None and not self.by_degree):
            return None, np.empty((depth, 0, count))
        if (usual := as_features(fitted)) is not None:
            if (width := (x := _floats(x)).shape[1]) != usual.shape[1]:
                raise ValueError(
                    f'the fitted nodes have {usual.shape[1]} features, and these {width}'
                )
            return x - usual[0], lines(width, 0)
        rows, known = _rows(x), self.labels or _rows(fitted[:1])
        if not (unseen := [row for row in dict.fromkeys(rows) if row not in known]):
            return None, np.empty((depth, 0, count))
        columns = _one_hot(rows, {row: i for i, row in enumerate(unseen)})
        # A label has the same lines whenever it comes.
        found = [lines(1, seed) for seed in label_hashes('node_attr', unseen, len(unseen)).tolist()]
        if self.by_degree:  # These nodes also lack the one fitted label, which has no column.
            lacking = lines(1, 0)
            found = [each - lacking for each in found]
        return columns, np.hstack(found)


def as_weights(name: Any, values: Any) -> Tensor:
    with contextlib.suppress(TypeError, ValueError):
        if (weight := torch.as_tensor(values)).numel() == len(weight):
            return weight.detach().flatten().cpu().double()
    raise ValueError(
        f"kind='wasserstein' reads only weights, and {name} does not hold a number for each edge: "
        'name another edge_attr, or None'
    )


def _lines(size: int, count: int, random: Any) -> ndarray:
    """Random directions in orthogonal blocks, which cover the sphere more evenly."""
    check_memory(8 * size * count, f'{count:,} slices of {size:,} features', 'use fewer rounds')
    sizes = np.diff(np.r_[0:count:size, count])
    return np.hstack([np.linalg.qr(random.normal(size=(size, k)))[0] for k in sizes])


def _are_alike(x: Any) -> bool:
    return x is None or not close_ids('node_attr', x, None, torch.device('cpu')).any()


def _floats(x: Any) -> ndarray:
    return finite('node_attr', cast(ndarray, as_features(x))).astype(np.float64)


def _one_hot(rows: list[tuple[Any, ...]], column: dict[Any, int]) -> csr_array:
    ids = np.array([column.get(row, -1) for row in rows])
    known = np.flatnonzero(ids >= 0)
    return csr_array((np.ones(len(known)), (known, ids[known])), (len(ids), len(column)))


def _rows(labels: Any) -> list[tuple[Any, ...]]:
    return as_tuples(label_rows('node_attr', labels))


def _dense(x: Any) -> ndarray:
    return x if isinstance(x, ndarray) else x.toarray()
