"""The things that a study compares: graphs, nodes or links."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import HeteroData

from pyg_csc._study import links
from pyg_csc._study.batches import as_list, starts
from pyg_csc._utils.checks import check_choice, check_type
from pyg_csc.wl.equivalence import WLTest
from pyg_csc.wl.labels import count_rows, number

LEVELS = ('graph', 'node', 'link')


class Items:
    """They are numbered graph after graph, and within a ``HeteroData`` type after type.

    Attributes:
        ordered: Whether the items are links of which (u, v) and (v, u) differ.
        names: Of the graphs, for messages.
        start: The first item of each graph, and then their total.
    """

    def __init__(self, graphs: Any, level: str, ordered: bool | None = None) -> None:
        self.level, self.graphs = check_choice('level', level, LEVELS), as_list(graphs)
        self.is_typed = isinstance(self.graphs[0], HeteroData)
        if check_type('ordered', ordered, (bool, type(None)), 'a bool') is not None and (
            level != 'link'
        ):
            raise ValueError(f"ordered applies to level='link' alone, got level={level!r}")
        self.ordered = False
        if level == 'link':
            self.graphs = list(map(links.with_links, self.graphs))
            self.ordered = links.have_order(self.graphs) if ordered is None else ordered
            counts = [len(links.links_of(graph)[1]) for graph in self.graphs]
        else:
            counts = [graph.num_nodes if level == 'node' else 1 for graph in self.graphs]
        self.start = np.r_[0, np.cumsum(counts)]
        self.names = [f'graph {index}' for index in range(len(counts))]
        if len(self) == 0:
            raise ValueError(f'the graphs have no {level} to compare')

    def __len__(self) -> int:
        return int(self.start[-1])

    def of(self, index: Sequence[int] | ndarray) -> 'Items':
        """The items of some of the graphs."""
        few = copy.copy(self)
        few.graphs, few.names = [self.graphs[i] for i in index], [self.names[i] for i in index]
        few.start = np.r_[0, np.diff(self.start)[index].cumsum()]
        return few

    def owners(self) -> ndarray:
        """Each item's graph."""
        return np.repeat(np.arange(len(self.graphs)), np.diff(self.start))

    def pairing(self) -> ndarray:
        """Each graph's pair, where 0 goes with 1, 2 with 3, and so on."""
        if self.level != 'graph' or len(self) % 2:
            raise ValueError(
                "paired=True needs level='graph' and an even number of graphs, got "
                f'{len(self.graphs)}'
            )
        return np.arange(len(self)) // 2

    def classes(self, test: WLTest, num_rounds: int | None) -> ndarray:
        if self.level == 'graph':
            return test.of_graphs(self.graphs, num_rounds).numpy(force=True)
        if self.level == 'node':
            return test.of_nodes(self.graphs, [num_rounds])[0].numpy(force=True)
        graphs = self.graphs if self.ordered else list(map(links.both_ways, self.graphs))
        ends, relations = zip(*map(links.links_of, graphs), strict=True)
        ids = test.of_pairs(self.graphs, ends, num_rounds).cpu()
        rows = torch.stack([torch.cat(relations), ids], dim=1)
        if not self.ordered:
            rows = torch.cat([rows[::2, :1], ids.view(-1, 2).sort(dim=1).values], dim=1)
        return number(rows).numpy()

    def labels(self) -> tuple[list[Any], ndarray]:
        """The graphs' own labels in parts, and the items that they are for.

        Those are all, but for the node and edge types that have none.
        """
        key = 'edge_label' if self.level == 'link' else 'y'
        parts, has_label = [], []
        for graph in self.graphs:
            stores = {
                'graph': [graph._global_store if self.is_typed else graph],
                'node': graph.node_stores,
                'link': links.link_stores(graph),
            }[self.level]
            if not any(key in store for store in stores):
                raise ValueError(f'a graph has no {key}: give each one, or pass the labels as y=')
            for store in stores:
                size = self._count(store)
                has_label.append(np.full(size, key in store))
                if key in store and size:
                    parts.append(_one_row(store[key]) if self.level == 'graph' else store[key])
                    if (count := count_rows(parts[-1])) != size:
                        raise ValueError(
                            f'{key} must have a label for each of {size} {self.level}s, got '
                            f'{count}: check level='
                        )
        return parts, np.flatnonzero(np.concatenate(has_label))

    def locate(self, item: int) -> tuple[int, list[int]]:
        """An item's graph, and its nodes there."""
        index = int(np.searchsorted(self.start, item, side='right')) - 1
        local = item - int(self.start[index])
        if self.level == 'link':
            return index, links.links_of(self.graphs[index])[0][:, local].tolist()
        return index, [local] if self.level == 'node' else []

    def describe(self, item: int) -> str:
        index, nodes = self.locate(item)
        first, names = starts(self.graphs[index]), []
        for node in nodes:
            kind = [kind for kind, start in first.items() if start <= node][-1]
            names.append(f'{node}' if kind is None else f'{kind} {node - first[kind]}')
        if self.level == 'graph':
            return self.names[index]
        return f'{self.level} {"-".join(names)} of {self.names[index]}'

    def _count(self, store: Any) -> int:
        if self.level == 'link':
            return store.edge_label_index.size(1)
        return store.num_nodes if self.level == 'node' else 1


def _one_row(label: Any) -> Any:
    return label.reshape(1, -1) if isinstance(label, Tensor) else [label]


def has_node_labels(graphs: Sequence[Any]) -> bool:
    """Whether each graph's ``y`` has a row for each of its nodes."""
    has_one_each = all('y' in g and count_rows(g.get('y')) == g.num_nodes for g in graphs)
    return has_one_each and any(graph.num_nodes > 1 for graph in graphs)
