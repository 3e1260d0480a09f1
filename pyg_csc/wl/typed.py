"""A heterogeneous graph as a homogeneous one in which types are labels."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyg_csc._graph.edges import adjacency_of, count_nodes
from pyg_csc._graph.typed import join_types
from pyg_csc.wl.labels import count_rows, join_labels


class Run(NamedTuple):
    """Consecutive nodes or edges of one type, with their labels or ``None``."""

    kind: Hashable
    size: int
    labels: Any


class TypedLabels:
    """Labels whose width and dtype may differ by type. No two types share one."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = list(runs)

    def __len__(self) -> int:
        return sum(run.size for run in self.runs)

    @property
    def sizes(self) -> dict[Any, int]:
        """For the labels of one graph, the number of items of each type."""
        return {run.kind: run.size for run in self.runs}

    def by_type(self, name: str) -> Iterator[tuple[Hashable, Tensor, Any]]:
        """Each type that occurs, the places of its items, and their labels."""
        runs, places, start = defaultdict(list), defaultdict(list), 0
        for run in self.runs:
            runs[run.kind].append(run)
            places[run.kind].append(np.arange(start, start := start + run.size))
        for kind, own in runs.items():
            _, sizes, labels = zip(*own, strict=True)
            if any(sizes):
                joined = join_labels(name, labels, sizes, f'{kind!r} in graph')
                yield kind, torch.from_numpy(np.concatenate(places[kind])), joined


def dictionaries(
    data: Any, node_attr: str | None, edge_attr: str | None
) -> tuple[Any, Any, Any, Any]:
    """The arguments of :func:`untyped` for a ``HeteroData``."""
    return (
        {kind: adjacency_of(store) for kind, store in data.edge_items()},
        {kind: store.get(node_attr) for kind, store in data.node_items()},
        {kind: store.get(edge_attr) for kind, store in data.edge_items()},
        {kind: count_nodes(store) for kind, store in data.node_items()},
    )


def untyped(
    edge_index: Mapping, x: Mapping, edge_attr: Mapping, num_nodes: Mapping, values: bool = True
) -> tuple[Tensor, TypedLabels, TypedLabels]:
    """One ``edge_index``, ``x`` and ``edge_attr`` from dictionaries of them by type.

    With ``values``, those of a sparse matrix are its labels.
    """
    known = dict.fromkeys([*num_nodes, *x])
    known |= {name: count_rows(labels) for name, labels in x.items()}
    known |= {name: size for name, size in num_nodes.items() if size is not None}
    edges, sizes = join_types(edge_index, known)
    if unknown := set(edge_attr) - set(edge_index):
        raise ValueError(f'edge_attr has the edge type {unknown.pop()}, which edge_index lacks')
    nodes = [_run('x', name, size, x.get(name), 'nodes') for name, size in sizes.items()]
    runs, ends = [], []
    for kind, (source, target, value, _) in edges.items():
        labels = value if edge_attr.get(kind) is None and values else edge_attr.get(kind)
        runs.append(_run('edge_attr', kind, len(source), labels, 'edges'))
        ends.append(torch.stack([source, target]))
    joined = torch.cat(ends, dim=1) if ends else torch.empty(2, 0, dtype=torch.long)
    return joined, TypedLabels(nodes), TypedLabels(runs)


def _run(name: str, kind: Hashable, size: int, labels: Any, items: str) -> Run:
    if labels is not None and (count := count_rows(labels)) != size:
        raise ValueError(
            f'{name}[{kind!r}] must have a row for each of {size} {items}, got {count}'
        )
    return Run(kind, size, labels)
