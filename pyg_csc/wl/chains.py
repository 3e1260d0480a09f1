"""Single-linkage clustering: points that a chain of short steps joins form one group."""

import numpy as np
from numpy import ndarray

LONG_CHAIN = 10  # A group that spans more than this many tolerances is no single value.


def chained(points: ndarray, kind: ndarray, atol: float) -> ndarray:
    """Single linkage in the maximum norm. A gap in any one column parts most rows."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    group = np.unique(kind, return_inverse=True)[1]
    for column in points.T:
        order = np.lexsort((column, group))
        is_gap = (np.diff(column[order]) > atol) | (np.diff(group[order]) > 0)
        group[order] = np.r_[0, is_gap.cumsum()]
    loose = np.flatnonzero(spans(points, group)[group] > atol)
    if len(loose) and points.shape[1] > 1:
        marked = np.c_[2 * atol * group[loose], points[loose]]
        pairs = KDTree(marked).query_pairs(atol, p=np.inf, output_type='ndarray')
        links = coo_matrix((np.ones(len(pairs), bool), pairs.T), (len(loose), len(loose)))
        group[loose] = len(points) + connected_components(links, directed=False)[1]
        group = np.unique(group, return_inverse=True)[1]
    return group


def spans(points: ndarray, group: ndarray) -> ndarray:
    """How far apart the points of each group lie."""
    order = group.argsort()
    rows, start = points[order], np.flatnonzero(np.diff(group[order], prepend=-1))
    return (np.maximum.reduceat(rows, start) - np.minimum.reduceat(rows, start)).max(axis=1)
