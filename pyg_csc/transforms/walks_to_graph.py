import copy

import numpy as np
from scipy.sparse import csr_array
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pyg_csc._cooccurrence.matrices import add_up, to_graph, weighed
from pyg_csc._cooccurrence.walks import expected_counts
from pyg_csc._cooccurrence.windows import count_windows
from pyg_csc._graph.adjacency import weighted_adjacency
from pyg_csc._graph.attributes import drop_edges
from pyg_csc._utils.checks import check_int, check_positive
from pyg_csc._utils.resources import check_memory
from pyg_csc._utils.seeds import derive_seed
from pyg_csc.data.typed import flattened
from pyg_csc.sampler import RandomWalk

_NODES_AT_ONCE = 1 << 23
_BYTES_PER_STEP = 32  # Of a walk, while it is counted.
_NEGLIGIBLE = 1e-3  # An expected count that is left out.


class WalksToGraph(BaseTransform):
    """Turns a graph into that of its nodes' co-occurrences on random walks.

    Walks are counted as :class:`TextToGraph` counts lines, some millions of nodes at a time, and
    are not kept. The nodes keep their attributes.

    Args:
        window: How far a node reaches on each side.
        walk_length: The nodes in a walk, its start included.
        walks_per_node: Walks from each node.
        p: As in :class:`~pyg_csc.sampler.RandomWalk`.
        q: Likewise.
        expected: Whether to compute the counts' mean without sampling, to within 0.002. It needs
            p = q = 1, and time in proportion to the nodes times the edges: ``None`` takes it where
            that is less than the walks need.
        min_weight: Edges whose co-occurrence count is below it are dropped.
        seed: Fixes the walks.

    Example:
        >>> import networkx as nx
        >>> import pyg_csc as csc
        >>> path = csc.io.as_graph(nx.path_graph(5))
        >>> counts = csc.transforms.WalksToGraph(window=2, expected=True)(path)
        >>> counts.edge_index[1, counts.edge_index[0] == 0]  # The nodes within two steps of node 0.
        tensor([0, 1, 2])
    """

    def __init__(
        self,
        window: int = 10,
        walk_length: int = 80,
        walks_per_node: int = 10,
        *,
        p: float = 1.0,
        q: float = 1.0,
        expected: bool | None = False,
        min_weight: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.window, self.walk_length = (
            check_int('window', window),
            check_int('walk_length', walk_length, 2),
        )
        self.walks_per_node = check_int('walks_per_node', walks_per_node)
        self.p, self.q, self.expected = check_positive('p', p), check_positive('q', q), expected
        self.min_weight = check_positive('min_weight', min_weight, or_zero=True)
        self.seed = check_int('seed', seed, 0)
        if expected and not p == q == 1:
            raise ValueError(f'expected=True needs p = q = 1, got {p} and {q}: sample the walks')

    def forward(self, data: Data) -> Data:
        adjacency = weighted_adjacency(data := flattened(data))
        if adjacency.nnz == 0:
            raise ValueError('the graph has no edge with a weight above 0, so there is no walk')
        expected = self.expected
        if expected is None:  # For each node and step. A drawn one costs about 50 multiplications.
            work = adjacency.nnz + 50 * adjacency.shape[0]
            expected = self.p == self.q == 1 and work < 50 * self.walks_per_node * self.walk_length
        needed = _BYTES_PER_STEP * self.walk_length
        if expected:  # It holds some vectors for each distance.
            needed = 24 * adjacency.shape[0] * min(self.window, self.walk_length)
        work = f'with walk_length={self.walk_length:,} and window={self.window:,}, counting'
        check_memory(needed, work, 'use shorter walks or a smaller window')
        if expected:
            least = _NEGLIGIBLE / self.walks_per_node
            counts = self.walks_per_node * expected_counts(
                adjacency, self.walk_length, self.window, least
            )
        else:
            counts = self._sample(RandomWalk(data, self.walk_length, self.p, self.q))
        result = copy.copy(data)
        drop_edges(result, adjacency.shape[0])
        return result.update(to_graph(weighed(counts, self.min_weight, pmi=False)).to_dict())

    def _sample(self, walk: RandomWalk) -> csr_array:
        size, total = walk.num_nodes, walk.num_nodes * self.walks_per_node
        step = max(_NODES_AT_ONCE // self.walk_length, 1)

        def count(start: int) -> csr_array:
            starts = np.arange(start, min(start + step, total)) // self.walks_per_node
            nodes, offsets = walk(starts, derive_seed(self.seed, start))
            return count_windows(nodes.int().numpy(), offsets.numpy(), size, self.window)

        return add_up(map(count, range(0, total, step)))

    def __repr__(self) -> str:
        return f'WalksToGraph({", ".join(f"{key}={value!r}" for key, value in vars(self).items())})'
