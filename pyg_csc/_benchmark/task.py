"""What is to be learnt, in one form: graphs, their items' labels, and splits of those."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_csc._benchmark.features import prepare_features
from pyg_csc._benchmark.link_folds import each_split
from pyg_csc._benchmark.link_split import LinkSplit
from pyg_csc._benchmark.metrics import hits_of
from pyg_csc._benchmark.object_hashes import UnreadableError, digest, graph_digest
from pyg_csc._benchmark.ranks import best_hits
from pyg_csc._benchmark.sources import Source
from pyg_csc._benchmark.splits import Split, make_splits, own_folds, read_folds
from pyg_csc._benchmark.target_types import ends_of, target_type, with_edges_into, with_one_target
from pyg_csc._benchmark.targets import Target
from pyg_csc._study.batches import collate
from pyg_csc._study.items import LEVELS, Items, has_node_labels
from pyg_csc._study.label_bounds import limits
from pyg_csc._utils.checks import check_choice
from pyg_csc._utils.seeds import derive_seed, seeded_torch
from pyg_csc.loader import NeighborLoader
from pyg_csc.wl.equivalence import WLTest

_FOLDS = 10


class Task:
    """For nodes there is one graph, and for links one each to train, validate and test on.

    Attributes:
        kind: In a ``HeteroData``, the type of the nodes or links to predict, and else ``None``.
        number: Which split of links it is, of ``count``. Other splits all share one task.
        has_reverses: Whether edge types were added, so that messages reach the target.
        origin: Whose the splits are, in words.
        drawn: The folds as they are written out, if any part of them was drawn here.
        places: Where the items are among those of all types.
        classes: Each item's class under 1-WL at stability, on all that a model may read.
        features: How to encode ``x`` and ``edge_attr``, by the type and that name.
    """

    def __init__(
        self,
        source: Source,
        level: str | None = None,
        metric: Any = None,
        folds: Any = None,
        target: Any = None,
        degree: bool = False,
        atol: float | None = None,
        seed: int = 0,
        number: int = 0,
    ) -> None:
        folds = read_folds(folds)
        if level is None:
            is_link = target is not None and target not in getattr(
                source.graphs[0], 'node_types', [target]
            )
            level = 'link' if is_link else _level(source)
        self.name, self.level = source.name, check_choice('level', level, LEVELS)
        self.kind = target_type(source.graphs, level, target)
        self.graphs = [with_one_target(graph, self.kind) for graph in source.graphs]
        self.has_reverses = False
        if self.kind is not None:
            self.graphs = [with_edges_into(graph, self.kind) for graph in self.graphs]
            self.has_reverses = self.graphs[0].edge_types != source.graphs[0].edge_types
        self.origin = 'given' if folds is not None else "the set's own"
        self.drawn: Any = None
        self.number, self.count = number, 1
        if metric is None and (level != 'link' or source.links or 'y' not in self.graphs[0]):
            metric = source.metric
        if level == 'link':
            self.count, folds = len(splits := each_split(folds)), splits[number]
            with seeded_torch(derive_seed(seed, number) if number else seed):
                self.links = LinkSplit(source._replace(graphs=self.graphs), folds, self.kind)
            self.graphs, self.drawn = self.links.graphs, self.links.drawn
            self.origin = ('drawn' if self.drawn else self.origin) + self.links.remark
        self.has_features = 'x' in self.graphs[0] or degree
        self.graphs, self.features = prepare_features(self.graphs, degree)

        self.items = Items(self.graphs, level)
        labels, self.places = _labels(self.items)
        self.target = Target(labels, level, metric)
        if level == 'link':
            start = self.items.start
            self.splits = [Split(*map(np.arange, start[:-1], start[1:]))]
        else:
            self._split_items(source, folds, seed)
        test = WLTest(edge_attr='edge_labels', atol=atol)
        self.classes = self.items.classes(test, None)[self.places]
        self._loaders: dict[int, NeighborLoader] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {'_loaders': {}}

    def loader(self, part: int, num_neighbors: Any) -> NeighborLoader:
        """What samples from one of the graphs. All runs share it."""
        if part not in self._loaders:
            seeds = ends_of(self.kind)[0]
            self._loaders[part] = NeighborLoader(self.graphs[part], num_neighbors, seeds)
        return self._loaders[part]

    def store(self, graph: Any) -> Any:
        """Where a graph or a batch keeps the items."""
        return graph if self.kind is None else graph[self.kind]

    def owner(self, items: ndarray) -> ndarray | None:
        """Which positive each of these links belongs to, if those have negatives of their own."""
        if self.level != 'link' or self.links.owner is None:
            return None
        return self.links.owner[items]

    def score(self, out: Tensor, items: ndarray, among: ndarray | None = None) -> float:
        return self.target.score(out, self.target.y[items], self.owner(items), among)

    def is_new(self, split: Split) -> ndarray:
        """Which test items have no twin in training."""
        return ~np.isin(self.classes[split.test], self.classes[split.train])

    def ceiling(self, split: Split) -> float:
        """The best test score that 1-WL allows, or NaN if it is not known."""
        metric, y = self.target.metric, self.target.y.numpy()
        if self.target.own:
            return math.nan
        if (count := hits_of(metric)) and y.shape[1] == 1 and self.owner(split.test) is None:
            is_positive = y[split.test, 0] == 1
            if is_positive.any():
                return best_hits(self.classes[split.test], is_positive, count)
        bounds = limits(self.classes, y, split.train, split.test)
        tasks = [task for task in bounds.tasks or [bounds] if task.num_items]
        best = {
            'accuracy': float(np.mean([task.accuracy for task in tasks])),
            'roc_auc': bounds.auc,
            'mae': bounds.mae,
            'rmse': float(np.mean([task.mse**0.5 for task in tasks])),
        }
        return best.get(metric, math.nan)

    @cached_property
    def digest(self) -> str:
        """A hash of every attribute of every graph, whatever holds it."""
        owner = self.owner(self.splits[0].test), self.owner(self.splits[0].validation)
        return digest((self.level, self.kind, owner, list(map(graph_digest, self.graphs))))

    def data_hash(self) -> str | None:
        try:
            return self.digest
        except UnreadableError:
            return None

    def _split_items(self, source: Source, folds: Any, seed: int) -> None:
        start = self.items.start
        if folds is None and source.parts:
            folds = {
                k: np.arange(start[own.start], start[own.stop]) for k, own in source.parts.items()
            }
        folds = source.split if folds is None else folds
        if isinstance(folds, Mapping) and self.kind:  # OGB gives each part by type.
            folds = {
                k: own[self.kind] if isinstance(own, Mapping) else own for k, own in folds.items()
            }
        if folds is None and self.level == 'node':
            folds = own_folds(list(map(self.store, self.graphs)))
        if self.level == 'node' and len(self.graphs) > 1:
            self.graphs = [
                Data.from_dict(collate(self.graphs).to_dict() | {'ptr': None, 'batch': None})
            ]
        if folds is None or isinstance(folds, int):
            self.origin, folds = 'drawn, stratified', _FOLDS if folds is None else folds
        self.splits, is_drawn = make_splits(folds, self.target, seed)
        self.drawn = [split.to_dict() for split in self.splits] if is_drawn else None


def _level(source: Source) -> str:
    graphs = source.graphs
    if source.has_links or source.links:
        return 'link'
    if any('y' not in graph for graph in graphs):
        raise ValueError(
            "a graph has no y: give each one, or predict its edges (level='link', --level link)"
        )
    return 'node' if isinstance(graphs[0], HeteroData) or has_node_labels(graphs) else 'graph'


def _labels(items: Items) -> tuple[Tensor, ndarray]:
    parts, places = items.labels()
    if any(not isinstance(p, Tensor) and np.asarray(p).dtype.kind not in 'biuf' for p in parts):
        raise TypeError('y must hold numbers, for a model to learn it: number the categories')
    tensors = [p if isinstance(p, Tensor) else torch.as_tensor(np.asarray(p)) for p in parts]
    return torch.cat(tensors), places
