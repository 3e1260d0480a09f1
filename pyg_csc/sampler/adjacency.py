"""A ``Data`` as the compressed rows that the samplers draw from."""

import numpy as np
import scipy.sparse
import torch
from torch_geometric.data import Data

from pyg_csc._checks import check_type, check_weights
from pyg_csc._edges import edges_of, weight_vector
from pyg_csc._numba.walks import Graph, cumulate


def weighted_adjacency(data: Data) -> scipy.sparse.csr_array:
    """The matrix with a row for each source. Parallel arcs add up; those of weight 0 are gone."""
    check_type('data', data, Data, 'a torch_geometric.data.Data with an edge_index')
    source, target, value, num_nodes = edges_of(data)
    given = data.edge_weight if value is None else value
    if given is None:
        weight = np.ones(len(source), np.float32)
    else:
        given = torch.as_tensor(given, dtype=torch.float64)
        weight = weight_vector(given, len(source)).numpy(force=True)
        check_weights('edge_weight', weight)
    ends = (source.int().numpy(force=True), target.int().numpy(force=True))
    matrix = scipy.sparse.csr_array((weight, ends), shape=(num_nodes, num_nodes))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    check_weights('the summed edge_weight', matrix.data)
    return matrix


def to_graph(matrix: scipy.sparse.csr_array) -> Graph:
    ptr = matrix.indptr.astype(np.int64)
    equal = matrix.nnz == 0 or matrix.data.min() == matrix.data.max()
    cumulative = np.empty(0) if equal else cumulate(ptr, matrix.data.astype(np.float64, copy=False))
    return Graph(ptr, matrix.indices.astype(np.int32, copy=False), cumulative)
