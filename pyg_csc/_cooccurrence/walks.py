"""The counts that first-order random walks give on average."""

import numpy as np
import scipy.sparse
import torch
from scipy.sparse import csr_array

from pyg_csc._cooccurrence.matrices import check_cells
from pyg_csc._cooccurrence.spectra import as_operator

_BLOCK = 256
_DENSE = 20_000  # Up to this many nodes, a block of rows is held in full.


def expected_counts(adjacency: csr_array, length: int, window: int, least: float) -> csr_array:
    """For one walk of ``length`` nodes from every node. Each direction's cells below ``least`` go.

    The pairs d steps apart are diag(visits that leave room for d more steps) · Pᵈ.
    """
    size, degree = adjacency.shape[0], adjacency.sum(axis=1, dtype=np.float64)
    step = (scipy.sparse.diags_array(1 / np.where(degree > 0, degree, 1)) @ adjacency).tocsr()
    here, total, visits = np.ones(size), np.zeros(size), []
    for t in range(length - 1):
        total, here = total + here, here @ step
        if length - 1 - t <= window:
            visits.append(total)  # For the longest distance first.

    backward, blocks = as_operator(step.T.tocsr()), []
    for start in range(0, size, _BLOCK):
        shape = (min(_BLOCK, size - start), size)
        starts = [
            scipy.sparse.diags_array(v[start : start + _BLOCK], offsets=start, shape=shape)
            for v in visits
        ]
        if size <= _DENSE:  # Horner's rule, on the transpose.
            columns = torch.zeros(shape[::-1], dtype=torch.float32)
            for each in starts:
                columns.diagonal(-start).add_(torch.from_numpy(each.diagonal(start)))
                columns = backward(columns)
            block = csr_array(columns.T.where(least <= columns.T, 0).numpy())
        else:
            block = csr_array(shape)
            for each in starts:
                check_cells(
                    min(block.nnz * int(np.diff(step.indptr).max()), _BLOCK * size),
                    'sample the walks',
                )
                block = (block + each) @ step
            block = block.multiply(block >= least).astype(np.float32)
        blocks.append(block)
        check_cells(2 * sum(each.nnz for each in blocks), 'raise min_weight, or sample the walks')
    forward = scipy.sparse.vstack(blocks, format='csr')
    return (forward + forward.T).tocsr().sorted_indices()
