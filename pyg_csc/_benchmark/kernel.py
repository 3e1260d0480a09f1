"""The WL subtree kernel as a baseline: a linear model of the counts of colours."""

import copy
import itertools
import warnings
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import scipy.sparse
import torch
from numpy import ndarray
from scipy.sparse import csr_matrix
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._benchmark.fitting import Fitted, merit
from pyg_csc._benchmark.protocol import Settings
from pyg_csc._benchmark.splits import Split
from pyg_csc._benchmark.task import Task
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._study.links import links_of
from pyg_csc._utils.checks import check_int
from pyg_csc.wl.collection import collect
from pyg_csc.wl.equivalence import WLTest

_ROUNDS = (1, 2, 3, 5)


class Kernel:
    """A graph has the colours of its nodes. A node has its own, and those of its neighbours; a
    link has the pair at its ends. Only columns of whole numbers are labels, since continuous ones
    would give each node a colour of its own.
    """

    space: ClassVar = {'num_layers': list(_ROUNDS), 'C': (0.01, 1000.0, 'log')}
    grid: ClassVar = [{'num_layers': n, 'C': C} for n in _ROUNDS for C in (0.1, 1, 10, 100)]

    def __init__(self, task: Task) -> None:
        self.task, self._known = task, list[csr_matrix]()

    def fit(self, split: Split, grid: Sequence[Settings]) -> Fitted:
        """The rounds and the regularisation are chosen on the validation items."""
        from sklearn.preprocessing import normalize

        task, tried = self.task, []
        for num_rounds, choices in itertools.groupby(grid, lambda own: own['num_layers']):
            counts = scipy.sparse.hstack(
                self._blocks(check_int('num_layers', num_rounds, 0)), format='csr'
            )
            counts = counts if task.target.kind == 'values' else normalize(counts)
            counts = counts[:, np.unique(counts[split.train].indices)]
            train, validation, test = (counts[part] for part in split)
            for choice in choices:
                weight, bias = self._solve(train, task.target.y[split.train].numpy(), choice['C'])
                out = [torch.from_numpy(rows @ weight + bias) for rows in (validation, test)]
                tried.append(Fitted(merit(task, out[0], split.validation), choice, None, out[1]))
        return max(tried, key=lambda each: each.merit)

    def _solve(self, rows: csr_matrix, y: ndarray, strength: float) -> tuple[ndarray, ndarray]:
        """A support vector machine for each class or task, or ridge regression."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import Ridge
        from sklearn.svm import LinearSVC

        target = self.task.target
        is_pair = target.kind == 'classes' and target.width == 2
        y = y if target.kind != 'classes' or is_pair else (y == np.arange(target.width)) * 1.0
        weight, bias = np.zeros((rows.shape[1], target.width)), np.zeros(target.width)
        for column, labels in zip(itertools.count(int(is_pair)), y.T):
            known = labels[is_known := ~np.isnan(labels)]
            if len(set(known)) < 2:
                bias[column] = (
                    known.sum() / max(len(known), 1)
                    if target.kind == 'values'
                    else 2 * known.any() - 1
                )
                continue
            model = (
                Ridge(10 / strength)
                if target.kind == 'values'
                else LinearSVC(C=strength, random_state=0)
            )
            with warnings.catch_warnings(action='ignore', category=ConvergenceWarning):
                model.fit(rows[is_known], known)
            weight[:, column], bias[column] = model.coef_.ravel(), np.ravel(model.intercept_)[0]
        return weight, bias

    def _blocks(self, num_rounds: int) -> list[csr_matrix]:
        """For each round from 0, a row of counts for each item."""
        if len(self._known) <= num_rounds:
            self._known = self._counted(max(*_ROUNDS, num_rounds))
        return self._known[: num_rounds + 1]

    def _counted(self, num_rounds: int) -> list[csr_matrix]:
        union = collect(self.task.graphs, 'x', 'edge_labels')
        if self.task.kind is None:
            joined = Data(edge_index=union.edge_index, num_nodes=int(union.num_nodes.sum()))
            graphs = [joined.update({'x': union.x, 'edge_labels': union.edge_attr})]
        else:
            graphs = list(map(copy.copy, self.task.graphs))
        for store in (store for graph in graphs for store in graph.stores):
            store.x, store.edge_attr = _whole(store.get('x')), _whole(store.get('edge_labels'))
        colors = WLTest(atol=0).of_nodes(graphs, range(num_rounds + 1))
        return [
            self._counts(color.numpy(force=True), union.edge_index, union.num_nodes)
            for color in colors
        ]

    def _counts(self, color: ndarray, edge_index: Tensor, sizes: Tensor) -> csr_matrix:
        size = len(self.task.target.y)
        if self.task.level == 'graph':
            return _histogram(torch.repeat_interleave(sizes).numpy(), color, size)
        if self.task.level == 'node':
            source, target = edge_index.numpy(force=True)
            nodes = np.arange(len(color))
            parts = [
                _histogram(nodes, color, len(color)),
                _histogram(target, color[source], len(color)),
            ]
            return scipy.sparse.hstack(parts, format='csr')[self.task.places]
        shifts = sizes.cumsum(0) - sizes
        ends = [links_of(g)[0] + shift for g, shift in zip(self.task.graphs, shifts, strict=True)]
        pairs = color[torch.cat(ends, dim=1).numpy()]
        pairs = pairs if self.task.items.ordered else np.sort(pairs, axis=0)
        codes = np.unique(pairs[0] * len(color) + pairs[1], return_inverse=True)[1]
        return _histogram(np.arange(size), codes, size)


def _histogram(owner: ndarray, color: ndarray, size: int) -> csr_matrix:
    return csr_matrix((np.ones(len(owner)), (owner, color)), (size, color.max(initial=0) + 1))


def _whole(labels: Tensor | None) -> Tensor | None:
    """The columns of whole numbers; or if there is none, whether each entry is zero."""
    if labels is None or not labels.is_floating_point():
        return labels
    rows = as_rows(labels.to_dense())
    is_whole = (rows.frac() == 0).all(dim=0)
    return rows[:, is_whole] if is_whole.any() else rows != 0
