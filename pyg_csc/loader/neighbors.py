from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._graph.adjacency import weighted_adjacency
from pyg_csc._graph.weights import with_edge_weight
from pyg_csc._numba.walks import neighbors
from pyg_csc._utils.checks import MAX_NODES, check_amount, check_int, read_only
from pyg_csc.data.typed import flattened, node_types
from pyg_csc.data.vocab import node_keys
from pyg_csc.loader.carried import Carried
from pyg_csc.loader.contexts import Contexts
from pyg_csc.loader.samples import Samples
from pyg_csc.sampler.random_walk import sampling_graph


class Neighbors(Samples):
    """Each node as a target, with the nodes that point to it as its context.

    Self-loops are left out, since they would give the target away; so is a node with no context.
    A batch has the attributes of its nodes and edges; of parallel edges, those of the first. For
    several hops, use :class:`NeighborLoader`.

    Args:
        data: The graph. Parallel edges add up. Its ``node_names``, if it has any, become the keys.
            It may be typed, as for :class:`Walks`: a batch then has ``node_type``, and the
            attributes that all types have in one shape.
        num_neighbors: How many to draw for a context, by ``edge_weight`` and with replacement.
            -1 takes them all, and passes their weights on as the batch's ``edge_weight``. Whole
            neighbourhoods are only one example a node, which a table tends to memorise.
        contexts_per_node: How often each node is a target in an epoch. By default,
            :func:`pyg_csc.fit` takes enough epochs to make that 250 times in all.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> samples = csc.loader.Neighbors(KarateClub()[0], num_neighbors=3)
        >>> batch = next(iter(samples.loader(batch_size=10)))
        >>> batch.batch_size, batch.x.shape, batch.edge_index.shape
        (10, torch.Size([40, 34]), torch.Size([2, 30]))
    """

    is_one_hop = True
    num_neighbors: int = read_only()
    contexts_per_node: int = read_only()

    def __init__(self, data: Data, num_neighbors: int = 1, *, contexts_per_node: int = 1) -> None:
        self.num_neighbors = check_amount('num_neighbors', num_neighbors)
        self.contexts_per_node = check_int(
            'contexts_per_node', contexts_per_node, maximum=MAX_NODES
        )
        data = flattened(data)
        matrix, self.key_types = weighted_adjacency(data), node_types(data)
        if matrix.nnz:
            matrix = (matrix - scipy.sparse.diags_array(matrix.diagonal())).T.tocsr()
        if matrix.nnz == 0:
            raise ValueError('the graph has no edge between two nodes, so no node has a context')
        self.carried = Carried(with_edge_weight(data), has_edges=True)
        self._graph = sampling_graph(matrix, repeat=num_neighbors != -1)
        self._weight = matrix.data.astype(np.float32) if num_neighbors == -1 else None
        self._targets = np.flatnonzero(np.diff(matrix.indptr)).astype(np.int32)
        unit_size = matrix.nnz // len(self._targets) if num_neighbors == -1 else num_neighbors
        num_units = len(self._targets) * self.contexts_per_node
        super().__init__(node_keys(data, matrix.shape[0]), num_units, max(unit_size, 8))
        # All that have a context are targets equally often.
        self.count = torch.from_numpy(np.diff(matrix.indptr) > 0).long()

    def sgd_lr(self, epochs: int) -> float | None:
        """The sum of one neighbour is also its mean, and takes the same long steps."""
        return 0.1 if self.num_neighbors == 1 else None

    def default_epochs(self, context: str) -> int:
        return self._epochs_for_each_node(self.contexts_per_node)

    def arrays(self) -> list[ndarray]:
        return list(self._graph)

    def units_near(self, is_new: ndarray, adjacency: Any) -> ndarray:
        is_near = is_new | (is_new @ adjacency > 0)
        return np.tile(np.flatnonzero(is_near[self._targets]), self.contexts_per_node)

    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Contexts:
        target = self._targets[units % len(self._targets)]
        if self.num_neighbors == -1:
            ptr, neighbor, _ = self._graph
            rows = Contexts(np.arange(self.num_nodes, dtype=np.int32), ptr, neighbor, self._weight)
            return rows.take(target)
        context = neighbors(self._graph, target, self.num_neighbors, seed)
        return Contexts(target, np.arange(len(target) + 1) * self.num_neighbors, context)
