"""One data set of a sweep: its pairs, the models that fit it, and the rows of its runs."""

import time
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray
from torch import Tensor
from torch_geometric.nn import to_hetero
from torch_geometric.nn.models.basic_gnn import BasicGNN

from pyg_csc._graph.one_hot import id_width
from pyg_csc._study.items import Items
from pyg_csc._study.models import make_model
from pyg_csc.audit.copies import Transform, batch_of_one
from pyg_csc.audit.failures import report_failing_graph
from pyg_csc.audit.sweep_result import COUNTS
from pyg_csc.datasets import BREC, CFI, EXP
from pyg_csc.wl.equivalence import DIRECTIONAL, WLTest


class SweepDataset:
    """Graphs with a ``category`` are compared within it.

    Attributes:
        group: For each item, its pair or else its category.
        classes: As in ``Items``, but each is found once.
    """

    def __init__(self, graphs: Any, level: str, ordered: bool | None, paired: bool | None) -> None:
        self.items = items = Items(graphs, level, ordered)
        if paired is None:
            paired = level == 'graph' and isinstance(graphs, BREC | EXP | CFI)
        labels = [getattr(graph, 'category', 'all') for graph in items.graphs]
        is_named = all(isinstance(label, str) for label in labels)
        self._category = np.array(labels if is_named else ['all'] * len(labels))[items.owners()]
        if paired:
            self.group, self._category = items.pairing(), self._category[::2].repeat(2)
        else:
            self.group = np.unique(self._category, return_inverse=True)[1]
        self.classes = cache(items.classes)

    def build(
        self, model: Any, transform: Transform | None, test: WLTest, depth: int, width: int
    ) -> Any:
        if self.items.is_typed:
            types = self.items.graphs[0].metadata()
            built = make_model(model, in_channels=-1, metadata=types, **_sizes(depth, width))
            return to_hetero(built, types) if isinstance(built, BasicGNN) else built
        graphs = self.items.graphs
        seen, index = graphs, int(np.argmax([graph.num_edges for graph in graphs[:256]]))
        if transform is not None:
            with report_failing_graph(
                'the transform', transform, [(self.items.names[index], graphs[index])]
            ):
                seen = [batch_of_one(graphs[index], transform)]
        edge_dim = _width(seen, test.edge_attr) if test.edge_attr else None
        return make_model(
            model, edge_dim, in_channels=_width(seen, 'x') or 1, **_sizes(depth, width)
        )

    def of_test(self, name: str, test: WLTest, rounds: Any) -> dict[str, ndarray]:
        """What :class:`Verdicts` would find of a model that is as strong as a test."""
        other = replace(
            test, name=name, direction=test.direction if name in DIRECTIONAL else 'both'
        )
        own = self.classes(other, rounds if other.has_rounds else None)
        ids = self.classes(test, rounds)
        everyone, equal, alike, both = (
            self._others(*columns) for columns in ((), (ids,), (own,), (ids, own))
        )
        counts = (everyone, equal, everyone - alike, alike - both, equal - both, 0 * both)
        return dict(
            zip(('all', 'equal', 'apart', 'merged', 'split', 'undecided'), counts, strict=True)
        )

    def counts(self, partners: dict[str, ndarray], start: float, **facts: Any) -> dict[str, Any]:
        """The row of each category, for a run that began at ``start``."""
        rows, facts['seconds'] = {}, time.perf_counter() - start
        for category in dict.fromkeys(self._category.tolist()):
            own = {k: int(v[self._category == category].sum()) // 2 for k, v in partners.items()}
            row = {'num_pairs': own['all'], 'num_separated_by_test': own['all'] - own['equal']}
            kinds = ('apart', 'merged', 'split', 'undecided')
            rows[category] = row | dict(zip(COUNTS, map(own.get, kinds), strict=True)) | facts
        return rows

    def _others(self, *columns: ndarray) -> ndarray:
        """How many other items of its group each one agrees with in all the columns."""
        rows = np.stack([self.group, *columns], axis=1)
        _, kind, sizes = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
        return sizes[kind.ravel()] - 1


def _sizes(depth: int, width: int) -> dict[str, Any]:
    return {'hidden_channels': width, 'num_layers': depth, 'out_channels': width}


def _width(graphs: list[Any], key: str) -> int | None:
    """The columns of an attribute, or those of one column of integers once it is one-hot."""
    parts = [part for graph in graphs if isinstance(part := graph.get(key), Tensor) and len(part)]
    return id_width(parts) if parts else None
