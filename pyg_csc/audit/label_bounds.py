"""What a test allows on a labelled data set, before any model is trained."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from pyg_csc._checks import check_choice
from pyg_csc.audit.batches import as_list
from pyg_csc.wl import classes
from pyg_csc.wl.equivalence import node_classes
from pyg_csc.wl.labels import join_labels, label_ids


@dataclass(frozen=True, repr=False)
class Bounds:
    """What :func:`bounds` returns. Items are graphs, or nodes numbered as in a ``Batch``.

    Attributes:
        num_items: How many were scored: the test items if there is a split, else all.
        num_classes: The classes that the test sorts them into.
        num_correct: The most that one label for each class gets right.
        conflicts: The scored items of each class in which their labels differ.
        seen: For each test item that is in a training item's class, the first such training item.
    """

    num_items: int
    num_classes: int
    num_correct: int
    conflicts: list[list[int]]
    seen: dict[int, int]

    @property
    def accuracy(self) -> float:
        """The best accuracy of any model that is no finer than the test."""
        return self.num_correct / self.num_items

    def __repr__(self) -> str:
        seen = f'; {len(self.seen):,} equal to a training item' if self.seen else ''
        return (
            f'At best {self.num_correct:,} of {self.num_items:,} right ({self.accuracy:.1%}): '
            f'{self.num_classes:,} classes, {len(self.conflicts):,} with conflicting labels{seen}'
        )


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
) -> Bounds:
    """The best accuracy that a test allows, the conflicting labels, and leaks between splits.

    With ``num_rounds=k``, 1-WL bounds every message-passing model of k layers. GCN reads its
    neighbours' degrees, and so counts one layer more.

    Args:
        graphs: A sequence of ``Data``, a ``Dataset``, a ``Batch`` or one graph.
        test: As in :func:`pyg_csc.wl.classes`.
        num_rounds: The test's depth; by default, until stable.
        level: Whether the labels are those of each ``'graph'`` or each ``'node'``.
        y: A label for each item; by default the graphs' own.
        train_index: The training items, as numbers or a mask.
        test_index: The items to score; by default all that are not training items.
        node_attr: The node labels that the test sees, if any.
        edge_attr: The edge labels that it sees, likewise.
    """
    graphs = as_list(graphs)
    if check_choice('level', level, ('graph', 'node')) == 'graph':
        ids, sizes = classes(graphs, test, num_rounds, node_attr, edge_attr), [1] * len(graphs)
    else:
        (ids,) = node_classes(graphs, test, [num_rounds], node_attr, edge_attr)
        sizes = [graph.num_nodes for graph in graphs]
    if y is None:
        if any(graph.y is None for graph in graphs):
            raise ValueError('a graph has no y: give each one, or pass the labels as y=')
        own = [graph.y if level == 'node' else [graph.y] for graph in graphs]
        y = join_labels('y', own, sizes, 'graph')
    kind, label = ids.tolist(), label_ids('y', y, torch.device('cpu')).tolist()
    if len(label) != len(kind):
        raise ValueError(f'y must have a label for each of {len(kind)} {level}s, got {len(label)}')

    train = _items('train_index', [] if train_index is None else train_index, len(kind))
    rest = np.setdiff1d(np.arange(len(kind)), train)
    scored = _items('test_index', rest if test_index is None else test_index, len(kind))
    if not scored:
        raise ValueError(f'no {level} is left to score: check train_index and test_index')
    members = defaultdict(list)
    for item in scored:
        members[kind[item]].append(item)
    votes = [Counter(label[item] for item in items) for items in members.values()]
    known = {kind[item]: item for item in reversed(train)}
    return Bounds(
        num_items=len(scored),
        num_classes=len(members),
        num_correct=sum(max(vote.values()) for vote in votes),
        conflicts=[
            items for items, vote in zip(members.values(), votes, strict=True) if len(vote) > 1
        ],
        seen={item: known[kind[item]] for item in scored if kind[item] in known},
    )


def _items(name: str, index: Any, size: int) -> list[int]:
    index = torch.as_tensor(index).numpy(force=True)
    if index.dtype == bool and index.shape == (size,):
        return np.flatnonzero(index).tolist()
    is_numbers = index.ndim == 1 and index.dtype.kind in 'iu'
    if index.size and not (is_numbers and 0 <= index.min() <= index.max() < size):
        raise ValueError(f'{name} must be a mask of length {size}, or numbers from 0 to {size - 1}')
    return np.unique(index).astype(np.int64).tolist()
