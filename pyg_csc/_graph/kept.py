"""What is built from a graph's edges, kept for as long as their memory lasts.

A tensor's address and version could not vouch for it, since NumPy and ``.data`` write unseen. So
whoever keeps something also keeps a copy of the edges, and compares it with :func:`is_same`.
"""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from pyg_csc._graph.adjacency import WORTH_A_THREAD, adjacency_lists
from pyg_csc._graph.edges import to_edges
from pyg_csc._numba.csr import AdjacencyLists, same_ids

_KEPT = WeakIdKeyDictionary()


def kept_with(owner: Tensor) -> dict[Any, Any]:
    return _KEPT.setdefault(owner.untyped_storage(), {})


def is_same(copy: ndarray, edges: ndarray) -> bool:
    return copy.shape == edges.shape and same_ids(copy.ravel(), edges.ravel())


def lists_by_target(edge_index: Any, num_nodes: int) -> AdjacencyLists:
    """Of edges in any form, which it checks. Those of a large ``edge_index`` are built once."""
    is_plain = type(edge_index) is Tensor and edge_index.dtype in (torch.int32, torch.int64)
    if not (
        is_plain and edge_index.layout == torch.strided and edge_index.numel() > WORTH_A_THREAD
    ):
        return _by_target(edge_index, num_nodes)
    kept, edges = kept_with(edge_index), edge_index.numpy(force=True)
    copy, lists = kept.get('by target', (None, None))
    if copy is None or len(lists.ptr) != num_nodes + 1 or not is_same(copy, edges):
        lists = _by_target(torch.from_numpy(edges), num_nodes)
        kept['by target'] = edges.astype(np.int32, order='C'), lists
    return lists


def _by_target(edge_index: Any, num_nodes: int) -> AdjacencyLists:
    source, target = to_edges(edge_index, num_nodes).arrays()
    return adjacency_lists(target, source, num_nodes)
