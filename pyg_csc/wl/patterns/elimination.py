"""Counting homomorphisms by matrix products, where there are too many to try one by one."""

from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array, diags_array

from pyg_csc._utils.resources import check_memory
from pyg_csc.wl.patterns.pattern import Edges


def cost(edges: Edges, num_nodes: int) -> float:
    """The rough time of :func:`homomorphisms`, where one that needs only products takes 1."""
    width = nx.approximation.treewidth_min_degree(nx.Graph(list(edges)))[0]
    return (1 + num_nodes / 20) ** max(width - 2, 0)


def homomorphisms(
    edges: Edges, num_roots: int, adjacency: csr_array, report: Callable[[float], None]
) -> ndarray:
    """In all, or for each image of node 0, or for each edge as the image of (0, 1).

    The result has the dtype of ``adjacency``: in uint64 it is exact modulo 2⁶⁴. A long count
    calls ``report`` with the share that is done.
    """
    ones = np.ones(adjacency.shape[0], adjacency.dtype)
    weights = {v: ones for edge in edges for v in edge}
    links = {ends: adjacency for u, v in edges for ends in ((u, v), (v, u))}
    result = _sum_out(weights, links, max(num_roots, 1), adjacency, report)
    return result if num_roots else result.sum(keepdims=True)


def _sum_out(
    weights: dict[int, Any],
    links: dict[tuple[int, int], Any],
    num_roots: int,
    adjacency: csr_array,
    report: Callable[[float], None] | None = None,
) -> ndarray:
    """Sums over the images of all nodes but the roots. A pattern's node has a vector of weights
    for its images, and two linked nodes have a matrix.
    """
    weights, links = dict(weights), dict(links)
    while rest := [v for v in weights if v >= num_roots]:
        around = {v: [w for u, w in links if u == v] for v in rest}
        # Of two nodes that are as easy, the one whose matrices are sparser goes first.
        v = min(rest, key=lambda v: (len(around[v]), sum(links[v, w].nnz for w in around[v])))
        if len(around[v]) > 2:
            v = max(rest, key=lambda v: len(around[v]))
        weight, rows = weights.pop(v), {w: links.pop((v, w)) for w in around[v]}
        columns = {w: links.pop((w, v)) for w in rows}
        if not rows:
            weights[0] = weights[0] * weight.sum()
        elif len(rows) == 1:
            ((w, matrix),) = columns.items()
            weights[w] = weights[w] * (matrix @ weight)
        elif len(rows) == 2:
            u, w = rows
            path = _product(columns[u], weight, rows[w])
            links[u, w] = path.multiply(links[u, w]).tocsr() if (u, w) in links else path
            links[w, u] = links[u, w].T.tocsr()
        else:  # No product removes it, so each of its images is tried.
            total = np.zeros_like(weight if num_roots == 1 else adjacency.data)
            for i, image in enumerate(images := np.flatnonzero(weight).tolist()):
                if report is not None:
                    report(i / len(images))
                own = {w: weights[w] * _row(matrix, image) for w, matrix in rows.items()}
                if all(each.any() for each in own.values()):
                    total += weight[image] * _sum_out(weights | own, links, num_roots, adjacency)
            return total
    if num_roots == 1:
        return weights[0]
    source, target = adjacency.tocoo().coords
    return weights[0][source] * np.ravel(links[0, 1][source, target]) * weights[1][target]


def _product(left: csr_array, weight: ndarray, right: csr_array) -> csr_array:
    left = left @ diags_array(weight, dtype=weight.dtype)
    cells = min(np.diff(right.indptr)[left.indices].sum(), len(weight) ** 2)
    check_memory(48 * int(cells), 'counting this pattern', 'use smaller patterns or graphs')
    return left @ right


def _row(matrix: csr_array, index: int) -> ndarray:
    row, own = np.zeros(matrix.shape[1], matrix.dtype), slice(*matrix.indptr[index : index + 2])
    row[matrix.indices[own]] = matrix.data[own]
    return row
