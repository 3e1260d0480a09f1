"""The one builder of adjacency lists, and the sparse matrices that are made of them."""

from functools import partial

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch_geometric.data import Data

from pyg_csc._graph.edges import edges_of
from pyg_csc._graph.weights import edge_weights, weight_array
from pyg_csc._numba import csr
from pyg_csc._numba.csr import AdjacencyLists
from pyg_csc._utils.checks import MAX_NODES, check_type, check_weights
from pyg_csc._utils.resources import interruptibly, run_in_threads

NO_VALUES = np.empty(0, np.int64)
WORTH_A_THREAD = 100_000  # Number of edges above which threads share the work.


def adjacency_lists(
    row: ndarray, column: ndarray, num_rows: int, value: ndarray = NO_VALUES
) -> AdjacencyLists:
    """Groups the edges by ``row``, in linear time. Their ids must have been checked.

    The edges of a row keep their order, and parallel edges stay apart.
    """
    ptr = np.zeros(num_rows + 1, np.int32 if len(row) <= MAX_NODES else np.int64)
    lists = AdjacencyLists(ptr, np.empty(len(row), np.int32), np.empty_like(value))
    edges = map(np.ascontiguousarray, (row, column, value))
    interruptibly(partial(fill_lists, *edges, *lists), is_long=len(row) > 10**7)
    return lists


def fill_lists(row: ndarray, column: ndarray, value: ndarray, ptr: ndarray, *out: ndarray) -> None:
    """:func:`adjacency_lists` into the caller's own arrays, of which ``ptr`` starts as zeros."""
    if len(row) <= WORTH_A_THREAD or torch.get_num_threads() == 1:
        csr.count_ends(row, ptr)
        return csr.fill(row, column, value, ptr, *out)
    halves = [slice(len(row) // 2), slice(len(row) // 2, None)]
    end = np.zeros((2, len(ptr)), ptr.dtype)
    run_in_threads([partial(csr.count_ends, row[half], end[i]) for i, half in enumerate(halves)])
    csr.share_rows(end)
    parts = [(row[half], column[half], value[half], end[i]) for i, half in enumerate(halves)]
    run_in_threads([partial(csr.fill, *part, *out) for part in parts])
    ptr[:] = end[0]


def adjacency_matrix(
    row: ndarray, column: ndarray, size: int, weight: ndarray | None, dtype: type
) -> csr_array:
    """:func:`adjacency_lists` as a square matrix. Without weights, each edge has the weight 1."""
    ptr, neighbor, value = adjacency_lists(
        row, column, size, NO_VALUES if weight is None else weight
    )
    with np.errstate(over='ignore'):
        value = np.ones(len(row), dtype) if weight is None else value.astype(dtype, copy=False)
    return csr_array((value, neighbor, ptr), (size, size))


def weighted_adjacency(data: Data, dtype: type | None = None) -> csr_array:
    """The matrix with a row for each source. Parallel edges add up; those of weight 0 are gone."""
    check_type('data', data, Data, 'a Data with an edge_index, such as io.as_graph makes')
    edges = edges_of(data)
    if (weight := edge_weights(data, edges)) is not None:
        weight = weight_array(weight, len(edges.source))
        check_weights('edge_weight', weight)
    dtype = dtype or (np.float32 if weight is None else np.float64)
    matrix = adjacency_matrix(*edges.arrays(), edges.num_nodes, weight, dtype)
    interruptibly(matrix.sum_duplicates, is_long=matrix.nnz > 10**6)
    matrix.eliminate_zeros()
    check_weights('the summed edge_weight', matrix.data)
    return matrix


def count_matrix(data: Data) -> csr_array:
    """:func:`weighted_adjacency` in float32, for a model that needs a count to fit."""
    matrix = weighted_adjacency(data, np.float32)
    if matrix.nnz == 0:
        raise ValueError('the graph has no edge with a weight above 0, so there is nothing to fit')
    return matrix
