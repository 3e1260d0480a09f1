"""What an encoder is shown of a graph: the whole or a sampled batch, with half of its edges."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_csc._graph.edges import adjacency_of, unpack
from pyg_csc._graph.featured import UNTYPED
from pyg_csc._graph.weights import with_edge_weight
from pyg_csc.loader.neighbor_loader import NeighborLoader

BATCH_SIZE = 1024
_LARGE = 1 << 28  # From this many numbers in one layer's messages, a graph is sampled.
_KEPT_EDGES = 0.5
_UNSEEN = ('y', 'edge_label', 'edge_label_index', 'train_mask', 'val_mask', 'test_mask')


class View(NamedTuple):
    graph: Any
    targets: dict[str, Tensor]  # By type, the ids in the whole graph of its leading nodes.

    def thinned(self) -> 'View':
        def draw(store: Any) -> Tensor:
            kept = (torch.rand(store.edge_index.size(1)) < _KEPT_EDGES).nonzero()[:, 0]
            return kept.to(store.edge_index.device)

        graph = self.graph
        is_typed = isinstance(graph, HeteroData)
        kept = {kind: draw(own) for kind, own in graph.edge_items()} if is_typed else draw(graph)
        return self._replace(graph=graph.edge_subgraph(kept))


class Views:
    """A graph without its labels, and with each adjacency as an ``edge_index``."""

    def __init__(self, data: Any, sizes: dict[str, int], num_neighbors: list[int]) -> None:
        self.graph, self.sizes, self.num_neighbors = copy.copy(data), sizes, num_neighbors
        for store in self.graph.stores:
            for key in (*_UNSEEN, 'node_names'):
                store.pop(key, None)
        for store in self.graph.edge_stores:
            source, target, value, _ = unpack(adjacency_of(store))
            store.pop('adj_t', None)
            store.edge_index = torch.stack([source, target]).long()
            if value is not None and (value != 1).any():
                store.edge_weight = value
        if isinstance(data, Data):
            self.graph = with_edge_weight(self.graph)
        for kind, size in sizes.items():
            (self.graph if kind == UNTYPED else self.graph[kind]).num_nodes = size

    def is_large(self, width: int) -> bool:
        num_edges = sum(store.edge_index.size(1) for store in self.graph.edge_stores)
        return (num_edges + sum(self.sizes.values())) * max(width, 64) > _LARGE

    def all(self, width: int, device: torch.device, limit: int | None = None) -> Iterator[View]:
        """Views with each node as a target once, in order; or with ``limit`` of each type."""
        if not self.is_large(width):
            yield self.whole(device)
            return
        for kind, size in self.sizes.items():
            for nodes in torch.arange(size)[:limit].split(BATCH_SIZE) if size else ():
                yield self.around(kind, nodes)

    def whole(self, device: torch.device) -> View:
        """The graph stays on that device, for the next step."""
        self.graph = self.graph.to(device)
        return View(copy.copy(self.graph), {k: torch.arange(n) for k, n in self.sizes.items()})

    def around(self, kind: str, nodes: Tensor) -> View:
        """Draws from torch's generator."""
        return View(self._loaders[kind](nodes), {kind: nodes})

    @cached_property
    def _loaders(self) -> dict[str, NeighborLoader]:
        graph, loaders, sampler = copy.copy(self.graph).cpu(), {}, None
        for kind in self.sizes:
            seeds = None if kind == UNTYPED else kind
            loaders[kind] = NeighborLoader(
                graph, self.num_neighbors, seeds, neighbor_sampler=sampler
            )
            sampler = loaders[kind].node_sampler
        return loaders

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != '_loaders'}
