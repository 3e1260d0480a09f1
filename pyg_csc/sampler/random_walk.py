from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._graph.adjacency import weighted_adjacency
from pyg_csc._numba.walks import Graph, cumulate, walks
from pyg_csc._utils.checks import MAX_NODES, check_int, check_positive, checked, read_only
from pyg_csc._utils.seeds import resolve_seed


class RandomWalk:
    r"""node2vec's second-order random walk, exact, in memory linear in the edges.

    Having come from :math:`t` to :math:`v`, the walk takes the edge :math:`v \to x` with a chance
    in proportion to its weight times :math:`1/p` if :math:`x = t`, times 1 if there is an edge
    :math:`t \to x`, and times :math:`1/q` otherwise. It ends early at a node with no way out.

    Reference: `Grover and Leskovec, 2016 <https://arxiv.org/abs/1607.00653>`_.

    Args:
        data: The graph. Edges are followed as given, so an undirected one lists both directions.
            ``edge_weight`` is honoured, and parallel edges add up.
        walk_length: The nodes in a walk, its start included, as in PyG: 3 means two steps.
        p: The higher, the less often a walk turns back.
        q: The higher, the closer a walk stays to where it was.

    Example:
        >>> import torch
        >>> from torch_geometric.data import Data
        >>> import pyg_csc as csc
        >>> cycle = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 0]]), num_nodes=3)
        >>> nodes, offsets = csc.sampler.RandomWalk(cycle, walk_length=4)(torch.tensor([0, 2]))
        >>> nodes.tolist(), offsets.tolist()
        ([0, 1, 2, 0, 2, 0, 1, 2], [0, 4, 8])
    """

    walk_length: int = checked(check_int, maximum=MAX_NODES)
    p: float = checked(check_positive)
    q: float = checked(check_positive)
    num_nodes: int = read_only()

    def __init__(self, data: Data, walk_length: int = 80, p: float = 1.0, q: float = 1.0) -> None:
        self.walk_length, self.p, self.q = walk_length, p, q
        self._graph = sampling_graph(weighted_adjacency(data), repeat=True)
        self.num_nodes = len(self._graph.ptr) - 1

    def __call__(self, start: Any, seed: int | None = None) -> tuple[Tensor, Tensor]:
        """Walks once from each node in ``start``.

        Returns:
            ``nodes`` and ``offsets``, on the CPU: walk ``i`` is
            ``nodes[offsets[i] : offsets[i + 1]]``.
        """
        start = torch.as_tensor(start).numpy(force=True)
        if start.ndim != 1 or (start.size and start.dtype.kind not in 'iu'):
            raise ValueError(f'start must be a vector of node ids, got {start.dtype} {start.shape}')
        outside = start[(start < 0) | (start >= self.num_nodes)]
        if outside.size:
            raise ValueError(f'start holds {outside[0]}, out of range for {self.num_nodes} nodes')
        least = min(self.p, 1.0, self.q)
        bias = (least / self.p, least, least / self.q)
        nodes, offsets = walks(
            self._graph, start.astype(np.int64), self.walk_length, bias, resolve_seed(seed)
        )
        return torch.from_numpy(nodes.astype(np.int64)), torch.from_numpy(offsets)

    def __repr__(self) -> str:
        return f'RandomWalk(walk_length={self.walk_length}, p={self.p}, q={self.q})'


def sampling_graph(matrix: csr_array, repeat: bool) -> Graph:
    """The matrix's rows in the form that neighbours are drawn from.

    With ``repeat``, a few whole weights above 1, as parallel edges leave them, become repeated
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
