"""Continuous features and weighted edges, as arrays."""

import contextlib
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor

from pyg_csc._graph.adjacency import adjacency_matrix
from pyg_csc._graph.edges import id_array
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._graph.weights import weight_array
from pyg_csc._utils.checks import MAX_NODES
from pyg_csc._utils.resources import check_memory


def as_features(x: Any) -> ndarray | None:
    """A matrix of float32 or float64. Anything but floats is labels, and gives ``None``."""
    if isinstance(x, list | ndarray):
        with contextlib.suppress(ValueError):  # Rows of several lengths are labels.
            x = torch.tensor(rows) if (rows := np.asarray(x)).dtype.kind == 'f' else x
    if not (isinstance(x, Tensor) and x.is_floating_point()):
        return None
    if x.layout != torch.strided:
        check_memory(4 * x.shape.numel(), 'x as a dense matrix', 'reduce its columns first')
    x = as_rows(x.detach().to_dense())
    return x.to('cpu', torch.promote_types(x.dtype, torch.float32)).contiguous().numpy()


def finite(name: str, values: ndarray) -> ndarray:
    if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise ValueError(f'row {row} of {name} holds NaN or infinity, which is near to nothing')
    return values


def edge_matrix(source: Tensor, target: Tensor, weight: Tensor | None, size: int) -> csr_array:
    """A row for each target. Its entries are not sorted, and parallel edges stay apart."""
    if len(source) > MAX_NODES:
        raise ValueError(f'a graph may have at most {MAX_NODES:,} nodes and as many edges')
    given = None if weight is None else finite('edge_weight', weight_array(weight, len(source)))
    return adjacency_matrix(id_array(target), id_array(source), size, given, np.float64)
