"""What a run predicted for each test item, what that cost, and how much of it 1-WL forces."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy import ndarray
from pandas import DataFrame, Series
from torch import Tensor

from pyg_csc._benchmark.ranks import Ranks
from pyg_csc._benchmark.splits import Split
from pyg_csc._benchmark.targets import Target
from pyg_csc._benchmark.task import Task
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._study.batches import starts
from pyg_csc._study.links import links_of
from pyg_csc.wl.collection import collect


class Outcomes:
    """Makes the tables of one task. A table has a row for each test item."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._traits = {'graph': _of_graphs, 'node': _of_nodes, 'link': _of_links}[task.level](task)

    def items(self, split: Split) -> DataFrame:
        """What all runs on a split have in common."""
        task, columns = self.task, {'item': split.test}
        if task.level == 'link':
            source, target = task.store(task.graphs[2]).edge_label_index.numpy()
            columns = {'source': source, 'target': target}
        degree, homophily = (each[split.test] for each in self._traits)
        return DataFrame(columns).assign(
            label=self._as_given(task.target.y[split.test].numpy()),
            has_twin=~task.is_new(split),
            degree=degree,
            homophily=homophily,
        )

    def of_run(self, split: Split, guesses: ndarray) -> DataFrame:
        task, target = self.task, self.task.target
        classes, owner = task.classes[split.test], task.owner(split.test)
        found = np.full((2, *guesses.shape), np.nan)
        for i, (guess, y) in enumerate(zip(guesses.T, target.y[split.test].T.numpy(), strict=True)):
            known = ~np.isnan(y)
            if known.any():
                found[:, known, i] = _errors(target, guess[known], y[known], classes[known], owner)
        error, forced = (DataFrame(each).mean(axis=1) for each in found)
        table = DataFrame({'prediction': self._as_given(target.decided(guesses))})
        if target.kind != 'values' and len(target.values) == 2:
            table['logit'] = _cells(guesses)
        return table.assign(error=error, forced=forced)

    def _as_given(self, labels: ndarray) -> Any:
        if self.task.target.kind != 'values':
            given = self.task.target.values.long().numpy()[np.nan_to_num(labels).astype(int)]
            labels = np.where(np.isnan(labels), np.nan, given) if np.isnan(labels).any() else given
        return _cells(labels)


def _cells(rows: ndarray) -> Any:
    return rows[:, 0] if rows.shape[1] == 1 else rows.tolist()


def _errors(
    target: Target, guess: ndarray, y: ndarray, classes: ndarray, owner: ndarray | None
) -> tuple[ndarray, ndarray]:
    """In each class of 1-WL, as much error is forced as its best single prediction would leave."""
    if target.rule.takes in ('scores', 'ranks'):
        return _of_order(target, guess, y == 1, classes, owner)
    by_class = Series(y).groupby(classes)
    if target.kind != 'values':
        error = (target.decided(guess) != y) * 1.0
        votes = Series(y).groupby([classes, y]).transform('size').groupby(classes).transform('max')
        least = 1 - votes / by_class.transform('size')
    elif target.metric == 'rmse':
        error, least = (guess - y) ** 2, (by_class.transform('mean') - y) ** 2
    else:
        error, least = abs(guess - y), abs(by_class.transform('median') - y)
    least, made = (Series(each).groupby(classes).transform('sum') for each in (least, error))
    return error, error * (least / made).fillna(0).clip(upper=1).to_numpy()


def _of_order(
    target: Target, guess: ndarray, is_positive: ndarray, classes: ndarray, owner: ndarray | None
) -> tuple[ndarray, ndarray]:
    """A positive's error, and that which its ties with the negatives of its own class force."""

    def loss(ranks: Ranks) -> ndarray:
        if target.rule.takes == 'ranks':
            return 1 - target.rule.score(ranks)
        return (ranks.middle - 1) / max((~is_positive).sum(), 1)

    owner = owner if target.rule.takes == 'ranks' else None
    ties = Ranks.of(is_positive, classes, owner)
    error, forced = np.full((2, len(guess)), np.nan)
    error[is_positive] = loss(Ranks.of(is_positive, guess, owner))
    forced[is_positive] = loss(ties._replace(above=0 * ties.above))
    return error, np.minimum(error, forced)


def _of_graphs(task: Task) -> tuple[ndarray, ndarray]:
    """The mean degree, and the share of the edges whose ends have the same features."""
    union = collect(task.graphs, 'x', None)
    nodes, edges = union.num_nodes.numpy(), union.num_edges.numpy()
    x = as_rows(union.x.to_dense())
    is_alike = [(x[u] == x[v]).all(dim=1) for u, v in union.edge_index.split(1 << 16, dim=1)]
    alike = np.bincount(np.arange(len(edges)).repeat(edges), torch.cat(is_alike), len(edges))
    return edges / nodes.clip(min=1), _shares(alike, edges)


def _of_nodes(task: Task) -> tuple[ndarray, ndarray]:
    """The edges that come in, and the share of the labelled neighbours that have the same label.

    Between types, the nodes at the end of two edges count too.
    """
    edges = _adjacency(task.graphs[0])
    degree, y = edges.sum(axis=1)[task.places], task.target.y.numpy()
    if task.target.kind == 'values':
        return degree, np.full(len(y), np.nan)
    edges = edges - scipy.sparse.diags_array(edges.diagonal(), dtype=edges.dtype)
    rows, columns = np.nonzero(~np.isnan(y))
    codes = columns * len(task.target.values) + y[rows, columns].astype(int)
    shape = edges.shape[0], y.shape[1] * len(task.target.values)
    labels = scipy.sparse.csr_array((np.ones(len(rows)), (task.places[rows], codes)), shape)
    around = edges @ labels
    if task.kind is not None:
        returns = scipy.sparse.diags_array(edges.multiply(edges.T).sum(axis=1), dtype=float)
        around = around + edges @ around - returns @ labels
    return degree, _shares(around.multiply(labels).sum(axis=1), around.sum(axis=1))[task.places]


def _of_links(task: Task) -> tuple[ndarray, ndarray]:
    """The lower degree of the two ends, and whether they have the same ``y``."""
    graph = task.graphs[2]
    ends = torch.cat([links_of(each)[0] for each in task.graphs], dim=1)
    edges = _adjacency(graph)
    degree = np.maximum(edges.sum(axis=0), edges.sum(axis=1))[ends.numpy()].min(axis=0)
    nodes = graph if task.kind is None else graph[task.kind[0]]
    y, is_one_type = nodes.get('y'), task.kind is None or task.kind[0] == task.kind[2]
    if not (is_one_type and isinstance(y, Tensor) and y.shape[:1] == (nodes.num_nodes,)):
        return degree, np.full(len(degree), np.nan)
    first, second = as_rows(y)[ends - starts(graph)[task.kind and task.kind[0]]]
    return degree, (first == second).double().mean(dim=1).numpy()


def _adjacency(graph: Any) -> scipy.sparse.csr_array:
    """A row for each target."""
    source, target = collect([graph], None, None).edge_index.numpy()
    shape = (graph.num_nodes,) * 2
    return scipy.sparse.csr_array((np.ones(len(source), np.int32), (target, source)), shape)


def _shares(part: ndarray, whole: ndarray) -> ndarray:
    return part / np.where(whole > 0, whole, np.nan)
