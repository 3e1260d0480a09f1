"""A data set's node or edge features, in the form that a model takes."""

import copy
from typing import Any

import torch
from torch import Tensor

from pyg_csc._graph.one_hot import as_rows, categories_of, id_width, one_hot

_MAX_CATEGORIES = 512  # A column of more integers than that is taken for a number.


class Features:
    """Floats pass as they are, and each column of integers is made one-hot, a batch at a time.

    Attributes:
        width: Of the result.
        is_categorical: Whether the features are integers, which an ``Embedding`` takes as they are.
        table_size: What such a model is told: the rows that one column needs, or else the columns.
    """

    def __init__(self, name: str, parts: list[Tensor]) -> None:
        if not all(isinstance(part, Tensor) for part in parts):
            raise TypeError(f'{name} must be a tensor in every graph, for a model to take it')
        if len(shapes := {part.shape[1:] for part in parts}) > 1:
            raise ValueError(f'{name} must have one width in all graphs, got {sorted(shapes)}')
        self.width = self.table_size = parts[0].shape[1:].numel()
        self.is_categorical = not parts[0].is_floating_point() and parts[0].dtype != torch.bool
        if self.is_categorical:
            self._categories = categories_of(torch.cat(parts), _MAX_CATEGORIES)
            self.width = sum(1 if own is None else len(own) for own in self._categories)
            self.table_size = id_width(parts)

    def __call__(self, values: Tensor) -> Tensor:
        if self.is_categorical:
            return one_hot(values.to_dense(), self._categories)
        return as_rows(values.to_dense()).to(torch.get_default_dtype())


def prepare_features(graphs: list[Any], degree: bool) -> tuple[list[Any], dict[Any, Features]]:
    """Copies in which all nodes have an ``x``, and all edges the ``edge_labels`` that 1-WL sees.

    The second result has the ``Features`` for each type and name. A ``Data``'s type is ``None``.
    """
    graphs, found = list(map(copy.copy, graphs)), {}
    for stores in zip(*(graph.edge_stores for graph in graphs), strict=True):
        if any('edge_attr' in store for store in stores):
            parts = [store.get('edge_attr') for store in stores]
            found[stores[0]._key, 'edge_attr'] = Features('edge_attr', parts)
        for store in stores:
            store.edge_index = store.edge_index.long()
            columns = [store.get(key) for key in ('edge_attr', 'edge_weight', 'edge_type')]
            rows = [as_rows(each).cpu().double() for each in columns if each is not None]
            store.edge_labels = torch.cat([torch.empty(store.num_edges, 0), *rows], dim=1)
    for stores in zip(*(graph.node_stores for graph in graphs), strict=True):
        if degree:
            counts = list(map(_in_degrees, graphs, stores))
            of_degree = Features('degree', counts)
            own = Features('x', [store.get('x') for store in stores]) if 'x' in stores[0] else None
            for store, count in zip(stores, counts, strict=True):
                store.x = torch.cat([*([own(store.x)] if own else []), of_degree(count)], dim=1)
        for store in stores:
            if 'x' not in store:
                store.x = torch.ones(store.num_nodes, 1)
        found[stores[0]._key, 'x'] = Features('x', [store.x for store in stores])
    return graphs, found


def _in_degrees(graph: Any, nodes: Any) -> Tensor:
    into = [own for own in graph.edge_stores if own._key is None or own._key[2] == nodes._key]
    targets = [torch.empty(0, dtype=torch.long), *(own.edge_index[1] for own in into)]
    return torch.cat(targets).bincount(minlength=nodes.num_nodes)
