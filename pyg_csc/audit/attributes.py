"""The attributes that a model may read, beside the labels that the test sees."""

import copy
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._graph.encoder import is_float
from pyg_csc.wl.coloring import first_members
from pyg_csc.wl.equivalence import WLTest
from pyg_csc.wl.labels import count_rows, label_ids
from pyg_csc.wl.rounding import equal_in_copies
from pyg_csc.wl.tolerance import close_ids

_STRUCTURE = {'edge_index', 'num_nodes', 'edge_label_index'}


def names_in(graphs: Sequence[Data]) -> list[str]:
    """The names of all attributes but those of the graphs' structure."""
    return sorted({key for graph in graphs for key in graph.keys()} - _STRUCTURE)  # noqa: SIM118


def without_rounding(graphs: Sequence[Data], test: WLTest) -> list[Data]:
    """Floats that count as one label are made equal, as a model in float64 would part them."""
    result = list(graphs)
    for place, key, parts in _columns(graphs, set(names_in(graphs)) - {'y'}):
        if not all(
            is_float(part) and part.dim() and part.layout == torch.strided for part in parts
        ):
            continue
        if len({(part.shape[1:], part.dtype, part.device) for part in parts}) > 1:
            continue
        atol, sizes = test.atol if key in test.labels else None, list(map(len, parts))
        if not (whole := torch.cat(parts)).isfinite().all():
            continue
        values = equal_in_copies(whole, torch.tensor(sizes)) if atol is None else whole
        ids = close_ids(key, values, atol, whole.device)
        if not whole.equal(values := values[first_members(ids)[ids]]):
            result = _replaced(result, place, key, values.split(sizes))
    return result


def without(graphs: Sequence[Data], key: str) -> list[Data]:
    result = list(map(copy.copy, graphs))
    for store in (store for graph in result for store in graph.stores):
        store.pop(key, None)
    return result


def made_constant(graphs: Sequence[Data], keys: Collection[str]) -> list[Data]:
    """Each of these attributes gets one value throughout: its largest row, as 0 may mute others."""
    result = list(graphs)
    for place, key, parts in _columns(graphs, keys):
        values = [parts[0]] * len(parts)
        if isinstance(parts[0], Tensor) and parts[0].dim() and len(parts[0]):
            row = parts[0][parts[0].reshape(len(parts[0]), -1).float().norm(dim=1).argmax()]
            values = [row.expand_as(part) for part in parts]
        result = _replaced(result, place, key, values)
    return result


def contents(graphs: Sequence[Data], keys: set[str]) -> ndarray:
    """An id for each graph's structure, as it is numbered, and these attributes."""

    def text(graph: Data) -> str:
        values = [store.get(key) for store in graph.stores for key in sorted(keys | _STRUCTURE)]
        dense = (each.to_dense() if isinstance(each, Tensor) else each for each in values)
        return repr([each.tolist() if hasattr(each, 'tolist') else each for each in dense])

    return label_ids('graphs', list(map(text, graphs)), torch.device('cpu')).numpy()


def not_relabelled(graphs: Sequence[Data]) -> list[str]:
    """The attributes that seem to follow the nodes' order, and that ``relabel`` cannot move."""

    def is_left(graph: Data, value: Any) -> bool:
        n, rows = graph.num_nodes, count_rows(value)
        if not isinstance(value, Tensor):
            return not isinstance(value, str) and rows in (n, graph.num_edges)
        return value.shape[:2] == (n, n) or rows == n * n

    keys = set(names_in(graphs)) - {'x'}
    return [key for _, key, parts in _columns(graphs, keys) if all(map(is_left, graphs, parts))]


def _columns(graphs: Sequence[Data], keys: Collection[str]) -> Iterator[tuple[int, str, list[Any]]]:
    """The place of a store, an attribute that it has in every graph, and the values."""
    for place, store in enumerate(graphs[0].stores):
        for key in sorted(set(store) & set(keys)):
            parts = [graph.stores[place].get(key) for graph in graphs]
            if all(part is not None for part in parts):
                yield place, key, parts


def _replaced(graphs: Sequence[Data], place: int, key: str, values: Sequence[Any]) -> list[Data]:
    result = list(map(copy.copy, graphs))
    for graph, value in zip(result, values, strict=True):
        graph.stores[place][key] = value
    return result
