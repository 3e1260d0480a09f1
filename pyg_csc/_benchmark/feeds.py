"""A task's items in batches: whole graphs, or the neighbourhoods that a sampler draws."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.sampler import EdgeSamplerInput, NodeSamplerInput

from pyg_csc._benchmark.task import Task
from pyg_csc._study.batches import collate
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.loader import NeighborLoader

Step = tuple[Any, Any, Tensor]  # A batch, where its items are in the output, and their labels.


class Feed:
    """Whole graphs. Its subclasses are those of the other levels."""

    def __init__(self, task: Task, batch_size: int, num_neighbors: Any) -> None:
        self.task, self.batch_size, self.num_neighbors = task, batch_size, num_neighbors
        self._kept: dict[Any, Any] = {}

    @staticmethod
    def of(task: Task, batch_size: int, num_neighbors: Any) -> 'Feed':
        kind = {'graph': Feed, 'node': _Nodes, 'link': _Links}[task.level]
        return kind(task, batch_size, num_neighbors)

    def example(self) -> Any:
        """A batch whose numbers of graphs, nodes and links all differ."""
        return collate([max(self.task.graphs[:256], key=lambda graph: graph.num_edges)] * 2)

    def epoch(self, items: ndarray) -> Iterator[Step]:
        for own in _cut(items[torch.randperm(len(items)).numpy()], self.batch_size):
            yield self._collated(own), slice(None), self.task.target.y[own]

    def scored(self, items: ndarray, part: int) -> Iterator[tuple[Any, Any]]:
        """Batches with the items in order, the same each time. Validation is part 1, testing 2."""
        if part not in self._kept:
            self._kept[part] = list(map(self._collated, _cut(items, 4 * self.batch_size)))
        return ((batch, slice(None)) for batch in self._kept[part])

    def _collated(self, items: Any) -> Any:
        return collate([self.task.graphs[i] for i in items])


class _Nodes(Feed):
    def example(self) -> Any:
        items = self.task.splits[0].train
        return next(self.scored(items[:: max(len(items) // 32, 1)], 0))[0]

    def epoch(self, items: ndarray) -> Iterator[Step]:
        if self.num_neighbors is not None:
            items = items[torch.randperm(len(items)).numpy()]
        for own in self._cut(items):
            yield *self._batch(torch.from_numpy(own), 0), self.task.target.y[own]

    def scored(self, items: ndarray, part: int) -> Iterator[tuple[Any, Any]]:
        for number, own in enumerate(self._cut(items)):
            with seeded_torch(number):
                batch = self._batch(self._inputs(own, part), part)
            yield batch

    def _inputs(self, items: ndarray, part: int) -> Tensor:
        return torch.from_numpy(items)

    def _batch(self, nodes: Tensor, part: int) -> tuple[Any, Any]:
        if self.num_neighbors is None:
            return self._whole(0), nodes
        loader = self.task.loader(0, self.num_neighbors)
        seeds = NodeSamplerInput(nodes, nodes, input_type=self.task.kind)
        return _filled(loader, loader.node_sampler.sample_from_nodes(seeds)), slice(len(nodes))

    def _whole(self, part: int) -> Any:
        if part not in self._kept:
            self._kept[part] = self._collated([part])
        return self._kept[part]

    def _cut(self, items: ndarray) -> list[ndarray]:
        return [items] if self.num_neighbors is None else _cut(items, self.batch_size)


class _Links(_Nodes):
    def example(self) -> Any:
        batch = super().example()
        store = self.task.store(batch)
        store.edge_label_index = store.edge_label_index[:, :1].repeat(1, batch.num_nodes + 1)
        return batch

    def epoch(self, items: ndarray) -> Iterator[Step]:
        links = self._inputs(items[self.task.target.y[items, 0].numpy() == 1], 0)
        count = links.size(1)
        links = torch.cat([links, self.task.links.negatives(count)], dim=1)
        order = np.arange(links.size(1))
        if self.num_neighbors is not None:
            order = torch.randperm(len(order)).numpy()
        for own in map(torch.from_numpy, self._cut(order)):
            yield *self._batch(links[:, own], 0), (own < count)[:, None].double()

    def _inputs(self, items: ndarray, part: int) -> Tensor:
        links = self.task.store(self.task.graphs[part]).edge_label_index
        return links[:, torch.from_numpy(items - self.task.items.start[part])]

    def _batch(self, links: Tensor, part: int) -> tuple[Any, Any]:
        task = self.task
        if self.num_neighbors is None:
            batch = copy.copy(self._whole(part))
        else:
            loader = task.loader(part, self.num_neighbors)
            seeds = EdgeSamplerInput(None, *links.long(), input_type=task.kind)
            out = loader.node_sampler.sample_from_edges(seeds)
            links, out.metadata = out.metadata[1], (torch.empty(0), None)
            batch = _filled(loader, out)
        task.store(batch).edge_label_index = links
        return batch, slice(None)


def _filled(loader: NeighborLoader, out: Any) -> Any:
    """A sample is one graph, and has the ``batch`` of such."""
    batch = loader.filter_fn(out)
    for store in batch.node_stores:
        store.batch = torch.zeros(store.num_nodes, dtype=torch.long)
    return batch


def _cut(items: ndarray, size: int) -> list[ndarray]:
    """Into even parts, so that no batch norm meets a last batch of one graph."""
    return np.array_split(items, max(min(math.ceil(len(items) / size), len(items) // 2), 1))
