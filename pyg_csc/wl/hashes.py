"""Hashes of graphs and nodes that mean the same in every process and release."""

import hashlib
import warnings
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data, HeteroData

from pyg_csc._numba.color_hashes import rename_all, stable_names
from pyg_csc._utils.checks import check_choice
from pyg_csc.wl.collection import Collection, read_graphs
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.refinement import DIRECTIONS
from pyg_csc.wl.small import Small
from pyg_csc.wl.tolerance import check_atol
from pyg_csc.wl.typed import TypedLabels


def fingerprint(
    graph: Data | HeteroData,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
    *,
    direction: str = 'both',
    atol: float | None = None,
) -> str:
    """A graph hash: 64 hexadecimal digits, equal for graphs that 1-WL cannot distinguish.

    They are a SHA-256 of the stable colouring: how many nodes each colour has, and how many edges
    of each label run between two colours. Colours and labels enter as 64-bit hashes. Labels count
    by value, so 1, 1.0 and ``True`` are one label. A fingerprint is the same in every release, so
    it is that of the two named attributes alone, and of their exact values.

    Args:
        graph: The graph. The names of a ``HeteroData``'s types count, and their order does not.
        node_attr: The attribute with the node labels, or ``None``. The default may be absent.
        edge_attr: The attribute with the edge labels, likewise: ``'edge_weight'`` for weights.
        direction: As in :func:`refine`. Compare only fingerprints of one direction.
        atol: Labels that differ only by rounding are refused, unless this is 0.

    Example:
        >>> import networkx as nx
        >>> import pyg_csc as csc
        >>> graphs = [nx.Graph([(0, 1), (1, 2)]), nx.star_graph(2), nx.cycle_graph(3)]
        >>> path, star, triangle = (csc.wl.fingerprint(csc.io.as_graph(g)) for g in graphs)
        >>> path == star, path == triangle
        (True, False)
    """
    if check_atol(atol):
        raise ValueError(f'a fingerprint sees one graph, so it takes no atol={atol}: round labels')
    check_choice('direction', direction, DIRECTIONS)
    graphs = _named_labels(graph, node_attr, edge_attr, check_rounding=atol is None)
    lineage = graphs.lineage(None, direction, 0, 'numba')
    name, source, target, label = graphs.hashed()
    sides = (direction != 'out', direction != 'in')
    final = stable_names(name, lineage, source, target, label, sides)

    digest = hashlib.sha256(f'pyg_csc 1-wl {len(name)} {len(label)}\n'.encode())
    for columns in ((final, name), (final[source], final[target], label)):
        rows = np.array(columns, '<u8')
        digest.update(rows.T.take(np.lexsort(rows[::-1]), axis=0).tobytes())
    return digest.hexdigest()


def node_hashes(graph: Data | HeteroData, num_rounds: int, direction: str) -> Any:
    """An int64 for each node that stands for its colour after ``num_rounds``, in any graph."""
    graphs = _named_labels(graph, 'x', 'edge_attr')
    name = deque(hashed_rounds(graphs, num_rounds, direction), 1)[0]
    color = torch.from_numpy(name.view(np.int64))
    if isinstance(graphs, Collection):
        color = color.to(graphs.edge_index.device)
    if not isinstance(graphs.x, TypedLabels):
        return color
    sizes = graphs.x.sizes
    return dict(zip(sizes, color.split(list(sizes.values())), strict=True))


def hashed_rounds(
    collection: Collection | Small, num_rounds: int, direction: str
) -> Iterator[ndarray]:
    """Each node's hash at the start, and after each round."""
    name, source, target, label = collection.hashed()
    yield name
    for _ in range(num_rounds):
        name = rename_all(name, source, target, label, (direction != 'out', direction != 'in'))
        yield name


def _named_labels(
    graph: Any, node_attr: str | None, edge_attr: str | None, check_rounding: bool = False
) -> Collection | Small:
    """The graph without its weights and types, which no hash counts."""
    collection = read_graphs([graph], node_attr, edge_attr)
    if isinstance(collection, Small):  # It has none, and no label that could be rounded.
        return collection
    named = collection._replace(implied={})
    if collection.implied and _count_labels(collection.graph()) != _count_labels(named.graph()):
        warnings.warn(
            'a hash is the same in every release, so it is that of x and edge_attr, without the '
            f'{" and ".join(collection.implied)} that refine sees: to count those, put them there',
            stacklevel=3,
        )
    if check_rounding and _count_labels(named.graph(0)) != _count_labels(named.graph(None)):
        raise ValueError(
            'some labels differ only by rounding, so a relabelled copy may get another '
            'fingerprint: round them, as in x.round(decimals=4), or use wl.classes; atol=0 '
            'hashes them as they are'
        )
    return named


def _count_labels(graph: Graph) -> list[int]:
    return [
        0 if ids is None or not len(ids) else int(ids.max()) for ids in (graph.color, graph.label)
    ]
