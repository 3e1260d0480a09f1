"""A ``Data`` as the compressed rows that the samplers draw from."""

import numpy as np
import scipy.sparse
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._graph.edges import edges_of, weight_vector
from pyg_csc._graph.weights import edge_weights
from pyg_csc._numba.walks import Graph, cumulate
from pyg_csc._utils.checks import check_type, check_weights
from pyg_csc._utils.resources import interruptibly


def weighted_adjacency(data: Data, dtype: type | None = None) -> scipy.sparse.csr_array:
    """The matrix with a row for each source. Parallel edges add up; those of weight 0 are gone."""
    check_type('data', data, Data, 'a Data with an edge_index, such as io.as_graph makes')
    source, target, _, num_nodes = edges = edges_of(data)
    given = edge_weights(data, edges)
    if given is None:
        weight: np.ndarray = np.ones(len(source), dtype or np.float32)
    else:
        given = (
            given
            if isinstance(given, Tensor) and given.dtype == torch.float32
            else torch.as_tensor(given, dtype=torch.float64, device='cpu')
        )
        weight = weight_vector(given, len(source)).numpy(force=True)
        check_weights('edge_weight', weight)
        with np.errstate(over='ignore'):
            weight = weight.astype(dtype or np.float64)
    row, column = (np.array(ids.numpy(force=True), np.int32) for ids in (source, target))
    shape = (num_nodes, num_nodes)
    if len(row) < 2**31 and (row[1:] >= row[:-1]).all():  # Saves a copy of a large graph.
        ptr = np.searchsorted(row, np.arange(num_nodes + 1, dtype=np.int32)).astype(np.int32)
        matrix = scipy.sparse.csr_array((weight, column, ptr), shape)
    else:
        entries = scipy.sparse.coo_array((weight, (row, column)), shape)
        matrix = interruptibly(entries.tocsr, is_long=len(row) > 10**6)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    check_weights('the summed edge_weight', matrix.data)
    return matrix


def count_matrix(data: Data) -> scipy.sparse.csr_array:
    """:func:`weighted_adjacency` in float32, for a model that needs a count to fit."""
    matrix = weighted_adjacency(data, np.float32)
    if matrix.nnz == 0:
        raise ValueError('the graph has no edge with a weight above 0, so there is nothing to fit')
    return matrix


def compressed(matrix: scipy.sparse.csr_array, repeat: bool) -> Graph:
    """With ``repeat``, a few whole weights above 1, as parallel edges leave them, become repeated
    neighbours. That takes a third of the memory, and a draw needs no search.
    """
    ptr, weight = matrix.indptr.astype(np.int64), matrix.data
    neighbor = matrix.indices.astype(np.int32, copy=False)
    if matrix.nnz == 0 or weight.min() == weight.max():
        return Graph(ptr, neighbor, np.empty(0))
    is_few = repeat and weight.max() <= 2 * matrix.nnz and weight.mean(dtype=np.float64) <= 2
    if is_few and ((times := weight.astype(np.int64)) == weight).all():
        return Graph(np.r_[0, times.cumsum()][ptr], np.repeat(neighbor, times), np.empty(0))
    return Graph(ptr, neighbor, cumulate(ptr, weight.astype(np.float64, copy=False)))
