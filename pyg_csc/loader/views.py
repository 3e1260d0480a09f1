"""What an encoder is shown of a graph: the whole or a sampled batch, with half of its edges."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import to_torch_sparse_tensor

from pyg_csc._graph.codes import edge_codes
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
    source: 'Views'

    def thinned(self) -> 'View':
        def draw(store: Any) -> Tensor:
            kept = (torch.rand(store.edge_index.size(1)) < _KEPT_EDGES).nonzero()[:, 0]
            return kept.to(store.edge_index.device)

        return self._replace(graph=_with_edges(self.graph, draw))

    def as_given(self) -> Any:
        """The graph, with an ``adj_t`` of the same kind wherever the user had one."""
        if not self.source.matrices:
            return self.graph
        graph = _with_edges(self.graph, _by_target)
        for store in graph.edge_stores:
            if (form := self.source.matrices.get(store._key)) is None:
                continue
            (source, target), size = store.pop('edge_index'), store.size()[::-1]
            weight = store.pop('edge_weight', None)
            if isinstance(form, type):  # A SparseTensor.
                store.adj_t = form(row=target, col=source, value=weight, sparse_sizes=size)
            else:
                index = torch.stack([target, source])
                store.adj_t = to_torch_sparse_tensor(index, weight, size, layout=form)
        return graph


class Views:
    """A graph without its labels, and with each adjacency as an ``edge_index``.

    Attributes:
        matrices: For each edge type that had an ``adj_t``, its layout or its class.
    """

    def __init__(self, data: Any, sizes: dict[str, int], num_neighbors: list[int]) -> None:
        self.graph, self.sizes, self.num_neighbors = copy.copy(data), sizes, num_neighbors
        self.matrices: dict[Any, Any] = {}
        for store in self.graph.stores:
            for key in (*_UNSEEN, 'node_names'):
                store.pop(key, None)
        for store in self.graph.edge_stores:
            source, target, value, _ = unpack(adjacency_of(store))
            if (matrix := store.pop('adj_t', None)) is not None and 'edge_index' not in store:
                self.matrices[store._key] = getattr(matrix, 'layout', type(matrix))
            store.edge_index = torch.stack([source, target]).long()
            if value is not None and (value != 1).any():
                store.edge_weight = value
        if isinstance(data, Data):
            self.graph = with_edge_weight(self.graph)
        for kind, size in sizes.items():
            _nodes(self.graph, kind).num_nodes = size

    def tensors(self) -> list[Tensor]:
        """All that an encoder can read."""
        values = (store[key] for store in self.graph.stores for key in sorted(store))
        return [each for each in values if isinstance(each, Tensor)]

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
        graph, targets = copy.copy(self.graph), {k: torch.arange(n) for k, n in self.sizes.items()}
        for kind, ids in targets.items():
            store = _nodes(graph, kind)
            store.n_id = store.get('n_id', ids.to(device))
            if 'x' in store:
                store.x = store.x.clone()  # An encoder may change it in place.
        return View(graph, targets, self)

    def around(self, kind: str, nodes: Tensor) -> View:
        """Draws from torch's generator."""
        batch = self._loaders[kind](nodes)
        for store in batch.stores:  # Thinning makes these wrong, or takes them for attributes.
            store.pop('num_sampled_edges', None)
            store.pop('num_sampled_nodes', None)
        return View(batch, {kind: nodes}, self)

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


def _nodes(graph: Any, kind: str) -> Any:
    return graph if kind == UNTYPED else graph[kind]


def _with_edges(graph: Any, choose: Callable[[Any], Tensor]) -> Any:
    if isinstance(graph, HeteroData):
        return graph.edge_subgraph({kind: choose(store) for kind, store in graph.edge_items()})
    return graph.edge_subgraph(choose(graph))


def _by_target(store: Any) -> Tensor:
    """The order of a matrix's entries, which the edges' attributes must follow."""
    return edge_codes(store.edge_index.flip(0)).argsort(stable=True)
