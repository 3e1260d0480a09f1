from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._numba.windows import slide
from pyg_csc._utils.checks import MAX_NODES, check_int, check_share, checked, read_only
from pyg_csc._utils.resources import check_memory
from pyg_csc.data.typed import flattened, node_types
from pyg_csc.data.vocab import node_keys
from pyg_csc.loader.carried import Carried
from pyg_csc.loader.contexts import Contexts
from pyg_csc.loader.samples import Samples
from pyg_csc.loader.windows import keep_probability
from pyg_csc.sampler import RandomWalk


class Walks(Samples):
    """Each node of a random walk as a target, with the nodes around it as its context.

    Every epoch has new walks, and none is stored.

    Args:
        data: The graph: see :class:`~pyg_csc.sampler.RandomWalk` for it and for ``p`` and ``q``.
            Its ``node_names``, if it has any, become the keys. Of a ``HeteroData`` or a bipartite
            graph, the keys are as ``'author:7'``, and an edge type between two node types is
            followed both ways unless another leads back.
        walk_length: The nodes in a walk, its start included: 3 means two steps.
        window: The farthest that a context reaches on each side.
        walks_per_node: Walks from each node in an epoch.
        shrink: Whether each target's reach is drawn from 1 to ``window``.
        exclude_self: Whether a context also leaves out the walk's other visits to its target.
        subsample: As in :class:`Windows`, by a node's share of all visits. ``None`` thins only the
            hubs of a large graph: it is 0.001 up to 500 nodes, and rises to 0.01 at 5,000.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> samples = csc.loader.Walks(KarateClub()[0], walk_length=5, window=2, walks_per_node=1)
        >>> sum(batch.batch_size for batch in samples.loader())  # 34 walks of 5 nodes.
        170
    """

    cbow_lr = 0.025
    walk: RandomWalk = read_only()
    window: int = checked(check_int, maximum=MAX_NODES)
    walks_per_node: int = read_only()
    subsample: float | None = checked(lambda name, x: x if x is None else check_share(name, x))

    def __init__(
        self,
        data: Data,
        walk_length: int = 80,
        window: int = 10,
        *,
        walks_per_node: int = 10,
        p: float = 1.0,
        q: float = 1.0,
        shrink: bool = True,
        exclude_self: bool = False,
        subsample: float | None = 0.0,
    ) -> None:
        self.window, self.subsample = window, subsample
        self.walks_per_node = check_int('walks_per_node', walks_per_node, maximum=MAX_NODES)
        self.shrink, self.exclude_self = bool(shrink), bool(exclude_self)
        data = flattened(data)
        self.walk, num_units = self._lay_out(data, check_int('walk_length', walk_length, 2), p, q)
        if len(self.walk._graph.neighbor) == 0:
            raise ValueError('the graph has no edge with a weight above 0, so there is no walk')
        self._chances: dict[float | None, ndarray | None] = {0.0: None}
        self.carried = Carried(data, has_edges=False)
        self.key_types = node_types(data)
        keys = node_keys(data, len(data.node_type) if self.key_types else self.walk.num_nodes)
        unit_size = self.walk.walk_length * min(2 * self.window, self.walk.walk_length)
        work = f'a walk of {self.walk.walk_length:,} nodes with a window of {self.window:,}'
        check_memory(4 * unit_size, work, 'use a smaller walk_length or window')
        super().__init__(keys, num_units, unit_size)

    def _lay_out(self, data: Data, walk_length: int, p: float, q: float) -> tuple[RandomWalk, int]:
        """The walk, and how many an epoch has."""
        walk = RandomWalk(data, walk_length, p, q)
        return walk, walk.num_nodes * self.walks_per_node

    def _walks(self, units: ndarray, seed: int, epoch_seed: int) -> tuple[Tensor, Tensor]:
        return self.walk(units % self.num_nodes, seed)

    @property
    def _num_counted(self) -> int:
        return self.num_nodes

    @cached_property
    def count(self) -> Tensor:
        """The visits to each node by one walk from every node, with a fixed seed."""
        visits = np.zeros(self.num_nodes, np.int64)
        for start in range(0, self._num_counted, self._units_per_block):
            units = np.arange(start, min(start + self._units_per_block, self._num_counted))
            np.add.at(visits, self._walks(units, start, 0)[0].numpy(), 1)
        return torch.from_numpy(visits)

    def _keep(self) -> ndarray | None:
        """The chance that a visit to each node is kept, unless all are."""
        if self.subsample not in self._chances:
            usual = min(max(2e-6 * self.num_nodes, 1e-3), 1e-2)
            count = self.count.numpy()
            if count.sum() < 3 * self._num_counted < self.walk.walk_length * self._num_counted:
                usual = 0.0  # Dead ends cut the walks so short that thinning would leave no pair.
            share = usual if self.subsample is None else self.subsample
            keep = keep_probability(count, share)
            self._chances[self.subsample] = keep if keep.min() < 1 else None
        return self._chances[self.subsample]

    def adopt(self, description: dict[str, Any], path: object) -> None:
        if self.subsample is None:
            self.subsample = description.get('subsample')

    def config(self) -> dict[str, Any]:
        walk: Any = self.walk if self.has_data else self
        own = {key: getattr(walk, key) for key in ('walk_length', 'p', 'q') if hasattr(walk, key)}
        return own | super().config()

    def arrays(self) -> list[ndarray]:
        return list(self.walk._graph)

    def units_near(self, is_new: ndarray, adjacency: Any) -> ndarray:
        """Walks from the new nodes, and from those that lead to one but cannot be reached back."""
        new = np.flatnonzero(is_new)
        inward, outward = adjacency[:, new] > 0, adjacency[new].T > 0
        is_start = (inward > outward).sum(axis=1) > 0
        is_start[new] |= np.diff(adjacency.indptr)[new] > 0
        return np.tile(np.flatnonzero(is_start), self.walks_per_node)

    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Contexts:
        nodes, offsets = (part.numpy() for part in self._walks(units, seed, epoch_seed))
        if (keep := self._keep()) is not None:
            is_kept = np.random.default_rng(seed).random(len(nodes), np.float32) < keep[nodes]
            nodes, offsets = nodes[is_kept], np.r_[0, is_kept.cumsum()][offsets]
        segments = np.stack([offsets[:-1], offsets[:-1], offsets[1:], offsets[1:]], axis=1)
        ids = nodes.astype(np.int32)
        return Contexts(*slide(ids, segments, self.window, self.shrink, self.exclude_self, seed))
