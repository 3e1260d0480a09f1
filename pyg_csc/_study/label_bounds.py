"""What a test allows on a labelled data set, before any model is trained."""

import math
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy import ndarray
from pandas import DataFrame
from torch import Tensor

from pyg_csc._graph.one_hot import as_rows
from pyg_csc._study.items import Items, has_node_labels
from pyg_csc._study.result import Parts, Result
from pyg_csc._study.tables import make_table
from pyg_csc.wl.equivalence import WLTest
from pyg_csc.wl.labels import flatten, label_ids

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SCORES = ('accuracy', 'auc', 'mae', 'mse')


@dataclass(frozen=True, repr=False)
class Bounds(Result):
    """What :func:`bounds` returns. Items are graphs, nodes or links, numbered graph after graph.

    Each score is the best of any model that is no finer than the test, or NaN if it does not apply.
    With several tasks it is their mean, but ``accuracy`` asks for all of an item's labels at once.
    The table has a row for each task.

    Attributes:
        num_items: How many were scored: the test items if there is a split, else all.
        num_classes: The classes that the test sorts them into.
        num_correct: The most that one label for each class gets right, if they are categories.
        conflicts: The scored items of each class in which their labels differ.
        seen: For each test item that is in a training item's class, the first such training item.
        auc: The greatest area under the ROC curve, if there are two categories.
        mae: The least mean absolute error, if the labels are numbers.
        mse: The least mean squared error, likewise.
        num_confused_positives: With two categories, the positives that share a negative's class.
        num_confused_negatives: The negatives that share a positive's class.
        tasks: If the labels have several columns, the ``Bounds`` of each, without its NaNs.

    Example:
        >>> import pyg_csc as csc
        >>> bounds = csc.audit.bounds(csc.datasets.CSL())
        >>> bounds.num_items, bounds.num_classes, bounds.accuracy
        (150, 1, 0.1)
    """

    num_items: int
    num_classes: int
    num_correct: int | None
    conflicts: list[list[int]]
    seen: dict[int, int]
    auc: float = math.nan
    mae: float = math.nan
    mse: float = math.nan
    num_confused_positives: int | None = None
    num_confused_negatives: int | None = None
    tasks: list['Bounds'] = field(default_factory=list)
    _is_measured: bool = False  # Whether the labels are floats, other than 0 and 1.

    @property
    def accuracy(self) -> float:
        """The best accuracy of any model that is no finer than the test."""
        return math.nan if self.num_correct is None else self.num_correct / self.num_items

    def draw(self) -> 'Figure':
        """The best scores, as a bar for each task."""
        from pyg_csc.plot.tables import draw_bars

        scores = self._printed_table().set_index('task').filter(_SCORES)
        return draw_bars(scores, 'The best that the test allows')

    def to_dict(self) -> dict[str, Any]:
        """Every attribute, in the types that JSON has."""
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.name[0] != '_'}
        return own | {'accuracy': self.accuracy, 'tasks': [task.to_dict() for task in self.tasks]}

    def _table(self) -> DataFrame:
        counts = ('num_items', 'num_classes', 'num_correct')
        names = (*counts, *_SCORES, 'num_confused_positives', 'num_confused_negatives')
        rows = [
            (i, *(getattr(task, name) for name in names), len(task.conflicts), len(task.seen))
            for i, task in enumerate(self.tasks or [self])
        ]
        return make_table(rows, ('task', *names, 'num_conflicts', 'num_seen'))

    def _printed_table(self) -> DataFrame:
        hidden = [] if self._is_measured else ['mae', 'mse']
        return self._table().drop(columns=hidden).dropna(axis='columns', how='all')

    def _parts(self) -> Parts:
        best = []
        if self.num_correct is not None:
            best += [f'{self.num_correct:,} of {self.num_items:,} right ({self.accuracy:.1%})']
        if not math.isnan(self.auc):
            best += [f'an AUC of {self.auc:.4f}']
        if self._is_measured:
            best += [f'an MAE of {self.mae:.4g} and an MSE of {self.mse:.4g}']
        tasks = f'{len(self.tasks):,} tasks, ' if self.tasks else ''
        seen = f'; {len(self.seen):,} equal to a training item' if self.seen else ''
        lines = [
            f'At best {", ".join(best) or "what each task allows"}: {tasks}'
            f'{self.num_classes:,} classes, {len(self.conflicts):,} with conflicting labels{seen}'
        ]
        if self.num_confused_positives:
            lines += [
                f'Positives that look like a negative: {self.num_confused_positives:,}; negatives '
                f'that look like a positive: {self.num_confused_negatives:,}'
            ]
        return [lines, self._printed_table()] if self.tasks else [lines]


def bounds(
    graphs: Any,
    test: str = '1-wl',
    num_rounds: int | None = None,
    level: str = 'graph',
    *,
    y: Any = None,
    train_index: Any = None,
    test_index: Any = None,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
    direction: str = 'both',
    atol: float | None = None,
    ordered: bool | None = None,
) -> Bounds:
    """The best scores that a test allows, the conflicting labels, and leaks between splits.

    With ``num_rounds=k``, 1-WL bounds every message-passing model of k layers. GCN reads its
    neighbours' degrees, and so counts one layer more.

    Labels with a fraction are measurements, and have no accuracy. Each column is a task, and NaN
    is a label that is missing. So is -1 or -100 beside two or more integer classes of nodes.

    Args:
        graphs: A sequence of ``Data`` or ``HeteroData``, a ``Dataset``, a ``Batch`` or one graph.
        test: As in :func:`pyg_csc.wl.classes`.
        num_rounds: The test's depth; by default, until stable.
        level: Whether the labels are those of each ``'graph'``, ``'node'`` or ``'link'``. A link is
            a column of ``edge_label_index``, and 1-WL sees only the colours of its two nodes.
        y: A label for each item; by default the graphs' own ``y`` or ``edge_label``. In a
            ``HeteroData``, the items are the nodes or links of the types that have labels, if any.
        train_index: The training items, as numbers or a mask.
        test_index: The items to score; by default all that are not training items.
        node_attr: The node labels that the test sees, if any.
        edge_attr: The edge labels that it sees, likewise.
        direction: As in :func:`pyg_csc.wl.classes`.
        atol: Likewise.
        ordered: Whether (u, v) and (v, u) are two links; by default, if the graph is directed.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> graph = csc.datasets.RandomRegular(1, num_nodes=6, degree=2)[0]
        >>> graph.edge_label_index = torch.tensor([[0, 0], [1, 2]])
        >>> graph.edge_label = torch.tensor([1, 0])
        >>> csc.audit.bounds(graph, level='link').auc
        0.5
    """
    items = Items(graphs, level, ordered)
    if y is None and level == 'graph' and has_node_labels(items.graphs):
        raise ValueError(
            "y has a label for each node: pass level='node', or else the graphs' labels as y="
        )
    ids = items.classes(WLTest(test, node_attr, edge_attr, direction, atol), num_rounds)
    if y is None:
        parts, labelled = items.labels()
    else:
        parts, labelled = [y], np.arange(len(ids))
        key = 'edge_label' if level == 'link' else 'y'
        if items.is_typed and len(y) != len(ids) and key in items.graphs[0]:
            labelled = items.labels()[1]
    labels, ids = _as_matrix(parts), ids[labelled]
    if len(labels) != len(ids):
        raise ValueError(f'y must have a label for each of {len(ids)} {level}s, got {len(labels)}')
    if level == 'node' and labels.dtype.kind == 'i':
        marks, classes = np.split(values := np.unique(labels), [values.searchsorted(0)])
        if marks.tolist() in ([-1], [-100]) and len(classes) > 1:
            labels = np.where(labels < 0, np.nan, labels)

    train = as_index('train_index', [] if train_index is None else train_index, len(ids))
    rest = np.setdiff1d(np.arange(len(ids)), train)
    result = limits(
        ids,
        labels,
        train,
        as_index('test_index', rest if test_index is None else test_index, len(ids)),
    )
    if result.num_items == 0:
        raise ValueError(f'no {level} with a label is left to score: check train_index, test_index')
    return result


def limits(ids: ndarray, labels: ndarray, train: ndarray, scored: ndarray) -> Bounds:
    """The bounds on the ``scored`` items, given each item's class and its row of labels."""
    classes, first = np.unique(ids[train], return_index=True)
    twin = np.full(ids.max() + 1, -1)
    twin[classes] = train[first]
    is_known = labels == labels
    tasks = [
        _task(ids, column, scored[known[scored]], twin)
        for column, known in zip(labels.T, is_known.T, strict=True)
    ]
    if len(tasks) == 1:
        return tasks[0]

    scored = scored[is_known[scored].any(axis=1)]
    rows = np.unique(np.nan_to_num(labels), axis=0, return_inverse=True)[1].ravel()
    whole = _task(ids, rows, scored, twin)
    in_conflict = [ids[group[0]] for task in tasks for group in task.conflicts]
    has_accuracy = is_known[scored].all() and all(t.num_correct is not None for t in tasks)
    auc, mae, mse = (_mean([getattr(task, name) for task in tasks]) for name in _SCORES[1:])
    return Bounds(
        whole.num_items,
        whole.num_classes,
        whole.num_correct if has_accuracy else None,
        _groups(ids, scored[np.isin(ids[scored], in_conflict)]),
        whole.seen,
        *(auc, mae, mse),
        tasks=tasks,
        _is_measured=any(task._is_measured for task in tasks),
    )


def as_index(name: str, index: Any, size: int) -> ndarray:
    index = index.numpy(force=True) if torch.is_tensor(index) else np.asarray(index)
    # As numbers, more than two of 0 and 1 would repeat each other.
    is_mask = index.dtype == bool or (size > 2 and np.isin(index, (0, 1)).all())
    if is_mask and index.shape == (size,):
        return np.flatnonzero(index)
    is_numbers = index.ndim == 1 and index.dtype.kind in 'iu'
    if index.size and not (is_numbers and 0 <= index.min() <= index.max() < size):
        raise ValueError(f'{name} must be a mask of length {size}, or numbers from 0 to {size - 1}')
    return np.unique(index).astype(np.int64)


def _task(ids: ndarray, column: ndarray, scored: ndarray, twin: ndarray) -> Bounds:
    if len(scored) == 0:
        return Bounds(0, 0, None, [], {})
    values = np.unique(column[column == column])
    kind, label = (
        np.unique(ids[scored], return_inverse=True)[1],
        values.searchsorted(column[scored]),
    )
    cells, votes = np.unique(kind * len(values) + label, return_counts=True)
    starts = np.flatnonzero(np.diff(cells // len(values), prepend=-1))
    is_mixed = (np.diff(np.r_[starts, len(cells)]) > 1)[kind]
    is_float = values.dtype.kind == 'f'
    is_continuous = is_float and bool((values != values.round()).any())
    is_binary = len(values) <= 2 and not is_continuous
    result = Bounds(
        len(scored),
        len(starts),
        None if is_continuous else int(np.maximum.reduceat(votes, starts).sum()),
        _groups(ids, scored[is_mixed]),
        {int(item): int(twin[ids[item]]) for item in scored[twin[ids[scored]] >= 0]},
        _is_measured=is_float and not is_binary,
    )
    if values.dtype.kind in 'fiub':
        result = replace(result, **_errors(kind, column[scored].astype(float)))
    if is_binary and len(values) == 2:
        positives, negatives = (int((is_mixed & (label == k)).sum()) for k in (1, 0))
        counts = {'num_confused_positives': positives, 'num_confused_negatives': negatives}
        result = replace(result, auc=_best_auc(kind, label), **counts)  # type: ignore[arg-type]
    return result


def _errors(kind: ndarray, y: ndarray) -> dict[str, Any]:
    """A class's median has the least absolute error, and its mean the least squared one."""
    size = np.bincount(kind)
    median = y[np.lexsort((y, kind))][size.cumsum() - size + size // 2]
    rest = y - median[kind]
    mean = np.bincount(kind, rest) / size
    return {'mae': float(abs(rest).mean()), 'mse': float(((rest - mean[kind]) ** 2).mean())}


def _best_auc(kind: ndarray, label: ndarray) -> float:
    """The best ranking of the classes is by their share of positives (Neyman and Pearson)."""
    positives, negatives = np.bincount(kind, label), np.bincount(kind, 1 - label)
    order = (positives / (positives + negatives)).argsort()
    below = negatives[order].cumsum() - negatives[order] / 2
    total = positives.sum() * negatives.sum()
    return float(positives[order] @ below / total) if total else math.nan


def _groups(ids: ndarray, items: ndarray) -> list[list[int]]:
    members: dict[int, list[int]] = {}
    for item, kind in zip(items.tolist(), ids[items].tolist(), strict=True):
        members.setdefault(kind, []).append(item)
    return list(members.values())


def _mean(values: list[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return sum(known) / len(known) if known else math.nan


def _as_matrix(parts: list[Any]) -> ndarray:
    """A row for each item. Labels that are no numbers become one column of text."""
    if any(isinstance(part, str) or not hasattr(part, '__len__') for part in parts):
        raise TypeError(f'y must be a tensor, an array or a list, got {type(parts[0]).__name__}')
    if all(isinstance(part, Tensor) for part in parts):
        rows = [as_rows(part.detach().cpu()) for part in parts]
        if len({each.size(1) for each in rows}) == 1:
            joined = torch.cat(rows)
            return (joined.double() if joined.is_floating_point() else joined).numpy()
    tuples = [flatten(row) for part in parts for row in part]
    if len(set(map(len, tuples))) == 1 and all(isinstance(v, Real) for r in tuples for v in r):
        return np.array(tuples)
    return label_ids('y', tuples, torch.device('cpu')).numpy().astype(str)[:, None]
