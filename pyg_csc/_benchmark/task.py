"""What is to be learnt, in one form: graphs, their items' labels, and splits of those."""

import copy
import math
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._benchmark import held_out_links
from pyg_csc._benchmark.features import Features
from pyg_csc._benchmark.object_hashes import digest, graph_digest
from pyg_csc._benchmark.sources import Source, read_source
from pyg_csc._benchmark.splits import Split, make_splits, own_folds, read_folds
from pyg_csc._benchmark.targets import Target
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._study import links
from pyg_csc._study.batches import collate
from pyg_csc._study.items import LEVELS, Items
from pyg_csc._study.label_bounds import limits
from pyg_csc._utils.checks import check_choice
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc._utils.text import counted
from pyg_csc.wl.equivalence import WLTest
from pyg_csc.wl.labels import count_rows

_FOLDS = 10


class Task:
    """For nodes there is one graph, and for links one each to train, validate and test on.

    Attributes:
        origin: Whose the splits are, in words.
        drawn: The folds as they are written out, if any part of them was drawn here.
        classes: Each item's class under 1-WL at stability, on all that a model may read.
    """

    def __init__(
        self,
        data: Any,
        level: str | None,
        metric: str | None,
        folds: Any,
        degree: bool,
        atol: float | None,
        seed: int,
    ) -> None:
        source, folds = read_source(data), read_folds(folds)
        self.name, self.graphs = source.name, source.graphs
        self.level = _level(source) if level is None else check_choice('level', level, LEVELS)
        self.origin = 'given' if folds is not None else "the set's own"
        self.drawn: Any = None
        if self.level == 'link':
            with seeded_torch(seed):
                self._split_links(source, folds)
        self.has_features = 'x' in self.graphs[0] or degree
        self._prepare_features(degree)

        self.items = Items(self.graphs, self.level)
        parts = [
            torch.as_tensor(np.asarray(p)) if not isinstance(p, Tensor) else p
            for p in _labels(self.items)
        ]
        if self.level != 'link' or 'y' not in self.graphs[0]:  # Else it is the labels' metric.
            metric = metric or source.metric
        self.target = Target(torch.cat(parts), self.level, metric)
        if self.level == 'link':
            start = self.items.start
            self.splits = [Split(*map(np.arange, start[:-1], start[1:]))]
        else:
            self._split_items(source, folds, seed)
        self.classes = self.items.classes(WLTest(edge_attr='edge_labels', atol=atol), None)

    def ceiling(self, split: Split) -> tuple[float, np.ndarray]:
        """The best test score that 1-WL allows, and which test items have no twin in training."""
        metric, y = self.target.metric, self.target.y.numpy()
        bounds = limits(self.classes, y, split.train, split.test)
        tasks = [task for task in bounds.tasks or [bounds] if task.num_items]
        best = {
            'accuracy': float(np.mean([task.accuracy for task in tasks])),
            'roc_auc': bounds.auc,
            'mae': bounds.mae,
            'rmse': float(np.mean([task.mse**0.5 for task in tasks])),
        }
        return best.get(metric, math.nan), ~np.isin(split.test, list(bounds.seen))

    @cached_property
    def digest(self) -> str:
        """A hash of every attribute of every graph, whatever holds it."""
        return digest((self.level, self.target.metric, list(map(graph_digest, self.graphs))))

    def _split_links(self, source: Source, folds: Any) -> None:
        graphs = source.graphs
        if len(graphs) == 3 and folds is None and source.has_links:
            parts = held_out_links.completed(list(map(links.with_links, graphs)))
        elif len(graphs) != 1 or source.has_links:
            raise ValueError(
                'link prediction needs one graph without an edge_label_index, or the three that '
                f'RandomLinkSplit gives, without folds; got {len(graphs)}'
            )
        else:
            if folds is None:
                self.origin, self.drawn = 'drawn', held_out_links.draw_links(graphs[0])
            parts = held_out_links.linked_graphs(graphs[0], self.drawn or folds)
        self.graphs, num_reversed = held_out_links.kept_apart(parts)
        if num_reversed:
            self.origin += f', less {counted(num_reversed, "edge")} that reverse a held-out link'

    def _split_items(self, source: Source, folds: Any, seed: int) -> None:
        start = self.items.start
        if folds is None and source.parts:
            folds = {
                k: np.arange(start[own.start], start[own.stop]) for k, own in source.parts.items()
            }
        if folds is None:
            folds = source.split or (own_folds(self.graphs) if self.level == 'node' else None)
        if self.level == 'node' and len(self.graphs) > 1:
            self.graphs = [
                Data.from_dict(collate(self.graphs).to_dict() | {'ptr': None, 'batch': None})
            ]
        if folds is None or isinstance(folds, int):
            self.origin, folds = 'drawn, stratified', _FOLDS if folds is None else folds
        self.splits, is_drawn = make_splits(folds, self.target, seed)
        self.drawn = [split.to_dict() for split in self.splits] if is_drawn else None

    def _prepare_features(self, degree: bool) -> None:
        self.graphs = graphs = list(map(copy.copy, self.graphs))
        for graph in graphs:
            graph.edge_index = graph.edge_index.long()
            if 'x' not in graph and not degree:
                graph.x = torch.ones(graph.num_nodes, 1)
        if degree:
            counts = [graph.edge_index[1].bincount(minlength=graph.num_nodes) for graph in graphs]
            one_hot = Features('degree', counts)
            own = Features('x', [graph.x for graph in graphs]) if 'x' in graphs[0] else None
            for graph, count in zip(graphs, counts, strict=True):
                graph.x = torch.cat([*([own(graph.x)] if own else []), one_hot(count)], dim=1)
        self.x, self.edge_attr = Features('x', [graph.x for graph in graphs]), None
        if any('edge_attr' in graph for graph in graphs):
            self.edge_attr = Features('edge_attr', [graph.edge_attr for graph in graphs])
        for graph in graphs:
            columns = [graph.get(key) for key in ('edge_attr', 'edge_weight', 'edge_type')]
            rows = [as_rows(each).cpu().double() for each in columns if each is not None]
            graph.edge_labels = torch.cat([torch.empty(graph.num_edges, 0), *rows], dim=1)


def _level(source: Source) -> str:
    graphs = source.graphs
    if source.has_links:
        return 'link'
    if any('y' not in graph for graph in graphs):
        raise ValueError(
            "a graph has no y: give each one, or predict its edges (level='link', --level link)"
        )
    has_one_each = all(count_rows(graph.y) == graph.num_nodes for graph in graphs)
    return 'node' if has_one_each and any(graph.num_nodes > 1 for graph in graphs) else 'graph'


def _labels(items: Items) -> list[Any]:
    parts = items.labels()[0]
    if any(not isinstance(p, Tensor) and np.asarray(p).dtype.kind not in 'biuf' for p in parts):
        raise TypeError('y must hold numbers, for a model to learn it: number the categories')
    return parts
