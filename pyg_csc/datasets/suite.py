from collections.abc import Callable, Iterable

import torch
from torch_geometric.data import Data, InMemoryDataset

Transform = Callable[[Data], Data] | None


class Suite(InMemoryDataset):
    """Graphs in memory, with ``x`` = 1 where they have no labels. Nothing is cached on disk."""

    def __init__(
        self, graphs: Iterable[Data], transform: Transform, pre_transform: Transform
    ) -> None:
        super().__init__(None, transform, pre_transform)
        ready = []
        for graph in graphs:
            if graph.x is None:
                graph.x = torch.ones(graph.num_nodes, 1)
            del graph.num_nodes  # x gives it, and a transform may add nodes.
            ready.append(graph if pre_transform is None else pre_transform(graph))
        self.data, self.slices = self.collate(ready)
