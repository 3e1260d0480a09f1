"""Small plain graphs as arrays. On them each call of torch costs more than the refinement."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._graph.adjacency import NO_VALUES
from pyg_csc._graph.edges import count_nodes
from pyg_csc._numba.rows import number_rows
from pyg_csc.wl.compiled import refine_arrays
from pyg_csc.wl.implied import EDGE_KEYS, NODE_KEYS
from pyg_csc.wl.labels import row_hashes

MAX_SIZE = 2000  # The most nodes, and the most edges, of a small graph.
_MAX_LABELS = 1 << 14
_USUAL = [(node, edge) for node in ('x', None) for edge in ('edge_attr', None)]
_IMPLIED = frozenset(NODE_KEYS + EDGE_KEYS)
_WHOLE = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool)


class Small(NamedTuple):
    """Stands in for a ``Collection`` whose labels are whole numbers."""

    source: ndarray
    target: ndarray
    x: ndarray  # A row of int64 for each node, which may be empty.
    edge_attr: ndarray
    num_nodes: list[int]  # Of each graph.

    def lineage(
        self, num_rounds: int | None, direction: str, atol: Any = None, backend: str = 'auto'
    ) -> tuple[ndarray, ndarray, ndarray]:
        """Whole numbers have no rounding and arrays no device, so the last two change nothing."""
        label, size = NO_VALUES, len(self.x)
        if self.edge_attr.size and np.count_nonzero(ids := number_rows(self.edge_attr)):
            label = ids
        limit = size if num_rounds is None else min(num_rounds, size)
        return refine_arrays(self.source, self.target, label, number_rows(self.x), direction, limit)

    def hashed(self) -> tuple[ndarray, ndarray, ndarray, ndarray]:
        return row_hashes(self.x), self.source, self.target, row_hashes(self.edge_attr)


def as_small(
    graphs: Sequence[Any], node_attr: Any = 'x', edge_attr: Any = 'edge_attr', atol: Any = None
) -> Small | None:
    """None unless each graph is a small ``Data`` on the CPU, with whole numbers for any labels.

    So weights, types, tolerances and whatever calls for an error are left to the general path.
    """
    if atol is not None or (node_attr, edge_attr) not in _USUAL:
        return None
    joined = _read(graphs[0], node_attr, edge_attr)
    for data in graphs[1:]:
        other = _read(data, node_attr, edge_attr)
        joined = _join(joined, other) if joined and other else None
    return joined


def _join(first: Small, second: Small) -> Small | None:
    """The two end to end, if their labels are equally wide."""
    if any(a.shape[1] != b.shape[1] for a, b in zip(first[2:4], second[2:4], strict=True)):
        return None
    size = len(first.x)
    shifted = (second.source + size, second.target + size, second.x, second.edge_attr)
    source, target, x, edge_attr = map(np.concatenate, zip(first[:4], shifted, strict=True))
    return Small(source, target, x, edge_attr, first.num_nodes + second.num_nodes)


def _read(data: Any, node_attr: Any, edge_attr: Any) -> Small | None:
    if type(data) is not Data or not _IMPLIED.isdisjoint(store := data._store._mapping):
        return None
    if not (_is_dense(edges := store.get('edge_index')) and edges.dtype == torch.int64):
        return None
    if (edges := edges.numpy()).ndim != 2 or len(edges) != 2 or not 0 < edges.shape[1] <= MAX_SIZE:
        return None
    edges, size = np.ascontiguousarray(edges), count_nodes(store)
    needed = int(edges.view(np.uint64).max()) + 1  # A negative id is then a huge one.
    if type(size := needed if size is None else size) is not int or not needed <= size <= MAX_SIZE:
        return None
    x, labels = _rows(store.get(node_attr), size), _rows(store.get(edge_attr), edges.shape[1])
    return None if x is None or labels is None else Small(edges[0], edges[1], x, labels, [size])


def _is_dense(value: Any) -> bool:
    return type(value) is Tensor and value.is_cpu and value.layout == torch.strided


def _rows(labels: Any, count: int) -> ndarray | None:
    if labels is None:
        return np.empty((count, 0), np.int64)
    if (
        not _is_dense(labels)
        or labels.shape[:1] != (count,)
        or not 0 < labels.numel() <= _MAX_LABELS
    ):
        return None
    if labels.dtype in _WHOLE:
        return np.ascontiguousarray(labels.numpy().reshape(count, -1), np.int64)
    if labels.dtype not in (torch.float32, torch.float64):
        return None
    values = labels.numpy(force=True).reshape(count, -1)
    if not abs(values).max() < 2**53:  # Nor is it NaN.
        return None
    whole = values.astype(np.int64, order='C')
    return None if np.count_nonzero(whole != values) else whole
