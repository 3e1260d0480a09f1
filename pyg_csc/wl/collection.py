"""Many graphs as one, so that their colours can be compared."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset

from pyg_csc._graph.edges import adjacency_of, count_nodes, to_edges
from pyg_csc._utils.checks import check_type
from pyg_csc.wl.graph import Graph, temporal_to_data, to_graph, with_labels
from pyg_csc.wl.implied import EDGE_KEYS, NODE_KEYS, implied_labels, join_filled
from pyg_csc.wl.labels import join_labels, label_hashes
from pyg_csc.wl.refinement import run_rounds
from pyg_csc.wl.rounding import equal_in_copies
from pyg_csc.wl.small import Small, as_small
from pyg_csc.wl.typed import TypedLabels, dictionaries, untyped


class Collection(NamedTuple):
    """Graphs end to end, with their labels still as values.

    Attributes:
        implied: The weights and types that count beside ``x`` and ``edge_attr``. It is ``None`` in
            a kernel that was pickled without any, which then reads none.
    """

    edge_index: Tensor
    x: Any
    edge_attr: Any
    num_nodes: Tensor  # Of each graph.
    num_edges: Tensor
    implied: dict[str, Any] | None = None

    @property
    def num_graphs(self) -> int:
        return len(self.num_nodes)

    def graph(self, atol: float | None = 0) -> Graph:
        x, labels, implied = self.x, self.edge_attr, dict(self.implied or {})
        if atol is None:
            x, labels = equal_in_copies(x, self.num_nodes), equal_in_copies(labels, self.num_edges)
            if 'edge_weight' in implied:
                implied['edge_weight'] = equal_in_copies(implied['edge_weight'], self.num_edges)
        graph = to_graph(self.edge_index, x, labels, int(self.num_nodes.sum()), atol)
        return with_labels(graph, implied, atol)

    def lineage(
        self, num_rounds: int | None, direction: str, atol: float | None, backend: str = 'auto'
    ) -> tuple[ndarray, ndarray, ndarray]:
        """Refines the graphs together, and gives the parts of the ``Lineage`` as arrays."""
        color, parent, counts = run_rounds(self.graph(atol), num_rounds, direction, backend)
        return color.numpy(force=True), parent.numpy(force=True), np.array(counts)

    def hashed(self) -> tuple[ndarray, ndarray, ndarray, ndarray]:
        """The hashes of the node labels, the sources, the targets, and those of the edge labels."""
        source, target = self.edge_index.contiguous().numpy(force=True)
        name = _hashes('node_attr', self.x, int(self.num_nodes.sum()))
        return name, source, target, _hashes('edge_attr', self.edge_attr, len(source))

    def join(self, other: 'Collection') -> 'Collection':
        """These graphs, then the other's, on the device of these."""
        shifted = other.edge_index.to(self.edge_index.device) + int(self.num_nodes.sum())
        both = (self, other)
        nodes, edges = [int(c.num_nodes.sum()) for c in both], [c.edge_index.size(1) for c in both]
        own, others = self.implied or {}, other.implied or {}
        return Collection(
            torch.cat([self.edge_index, shifted], dim=1),
            _join('node_attr', [c.x for c in both], nodes, 'set'),
            _join('edge_attr', [c.edge_attr for c in both], edges, 'set'),
            torch.cat([self.num_nodes, other.num_nodes]),
            torch.cat([self.num_edges, other.num_edges]),
            {
                k: join_filled(k, [own.get(k), others.get(k)], nodes if k in NODE_KEYS else edges)
                for k in own | others
            },
        )


def read_graphs(
    graphs: Sequence[Any], node_attr: str | None, edge_attr: str | None, atol: float | None = None
) -> Collection | Small:
    """:func:`collect` for one or two graphs that are only refined or hashed, fast on small ones."""
    return as_small(graphs, node_attr, edge_attr, atol) or collect(graphs, node_attr, edge_attr)


def collect(graphs: Any, node_attr: str | None, edge_attr: str | None) -> Collection:
    """Takes a sequence of ``Data``, a ``Dataset``, a ``DataLoader`` or a ``Batch``."""
    for name, value in (('node_attr', node_attr), ('edge_attr', edge_attr)):
        check_type(name, value, (str, type(None)), 'the name of an attribute, or None')
    graphs = unbatched(graphs)
    if isinstance(graphs, Data | HeteroData):
        raise TypeError('graphs must be a sequence of Data, got a single one: put it in a list')
    stores = _stores(graphs, node_attr, edge_attr)
    parts = [_parts(store, node_attr, edge_attr) for store in stores]
    edges, xs, attrs, sizes = zip(*parts, strict=True) if parts else ((), (), (), ())
    counts = [index.shape[1] for index in edges]
    _check_name('node_attr', node_attr, stores, sizes)
    _check_name('edge_attr', edge_attr, stores, counts)
    num_nodes, num_edges = (torch.tensor(each, dtype=torch.long) for each in (sizes, counts))
    return Collection(
        _join_edges(edges, num_nodes, num_edges),
        _join('node_attr', xs, sizes, 'graph'),
        _join('edge_attr', attrs, counts, 'graph'),
        num_nodes,
        num_edges,
        implied_labels(stores, sizes, counts, node_attr == 'x', edge_attr == 'edge_attr'),
    )


def unbatched(graphs: Any) -> Any:
    """The graphs of a ``Batch`` or a ``DataLoader``, in a list. Anything else stays as it is."""
    if isinstance(graphs, torch.utils.data.DataLoader):
        return [graph for batch in graphs for graph in unbatched(batch)]
    return graphs.to_data_list() if isinstance(graphs, Batch) else graphs


def check_graph(graph: Any) -> Data | HeteroData:
    return check_type(
        'each graph', temporal_to_data(graph), (Data, HeteroData), 'a Data or a HeteroData'
    )


def _stores(graphs: Any, *names: Any) -> list[dict[str, Any] | HeteroData]:
    """Each graph's attributes. A plain in-memory data set is cut up without making any ``Data``."""
    if isinstance(graphs, InMemoryDataset) and _is_plain(graphs):
        implied = [key + end for key in NODE_KEYS + EDGE_KEYS for end in ('', '_names')]
        data = graphs._data
        wanted = {'edge_index', 'x', 'pos', *implied, *names} & set(graphs.slices)
        sizes = getattr(data, '_num_nodes', None)
        is_dense = all(
            isinstance(data[key], Tensor) and data[key].layout == torch.strided for key in wanted
        )
        if is_dense and (sizes or 'x' in wanted) and wanted | {None, 'x', 'edge_attr'} >= {*names}:
            columns = {
                key: data[key].split(
                    graphs.slices[key].diff().tolist(), data.__cat_dim__(key, data[key])
                )
                for key in wanted
            }
            columns |= {'num_nodes': sizes} if sizes else {}
            return [{key: column[i] for key, column in columns.items()} for i in graphs.indices()]
    checked = map(check_graph, graphs)
    return [data if isinstance(data, HeteroData) else data._store._mapping for data in checked]


def _check_name(argument: str, name: str | None, stores: list[Any], sizes: Sequence[int]) -> None:
    """Graphs need not have labels, but a name other than the default was meant to be found."""
    usual = 'x' if argument == 'node_attr' else 'edge_attr'
    if name not in (None, usual) and any(sizes) and all(name not in store for store in stores):
        known = sorted({key for store in stores for key in store.keys()})  # noqa: SIM118
        raise ValueError(
            f'no graph has the attribute {name!r}: set {argument} to one of {known}, or to None'
        )


def _is_plain(dataset: InMemoryDataset) -> bool:
    kind = type(dataset)
    return (
        (kind.get, kind.__getitem__) == (InMemoryDataset.get, InMemoryDataset.__getitem__)
        and dataset.transform is None
        and type(dataset._data) is Data
        and 'edge_index' in (dataset.slices or ())
        and not any(dataset._data_list or ())  # A graph that was handed out may have been changed.
    )


def _parts(store: Any, node_attr: Any, edge_attr: Any) -> tuple[Tensor, Any, Any, int]:
    if not isinstance(store, dict):
        parts = untyped(*dictionaries(store, node_attr, edge_attr), values=edge_attr is not None)
        return *parts, len(parts[1])
    index, size = adjacency_of(store), count_nodes(store)
    x, attr = store.get(node_attr), store.get(edge_attr)
    size = len(x) if size is None and x is not None else size
    is_plain = type(index) is Tensor and index.dtype == torch.long and index.layout == torch.strided
    if size is None or not is_plain or index.dim() != 2 or index.shape[0] != 2:
        source, target, value, size = to_edges(index, size)
        index = torch.stack([source, target]).long()
        attr = value if attr is None and edge_attr is not None else attr
    return index, x, attr, int(size)


def _join(name: str, parts: Sequence[Any], sizes: Sequence[int], kind: str) -> Any:
    if not any(isinstance(part, TypedLabels) for part in parts):
        return join_labels(name, parts, sizes, kind)
    if any(size and not isinstance(p, TypedLabels) for p, size in zip(parts, sizes, strict=True)):
        raise TypeError('the graphs must be all Data or all HeteroData, got some of each')
    return TypedLabels(run for part in parts for run in getattr(part, 'runs', ()))


def _join_edges(edges: Sequence[Tensor], num_nodes: Tensor, num_edges: Tensor) -> Tensor:
    if not num_edges.any():
        return torch.empty(2, 0, dtype=torch.long)
    filled = [each for each in edges if each.numel()]
    index = torch.cat([each.to(filled[0].device) for each in filled], dim=1)
    owner = torch.repeat_interleave(num_edges)
    limit, shift = (
        each[owner].to(index.device) for each in (num_nodes, num_nodes.cumsum(0) - num_nodes)
    )
    if index.min() < 0 or (index - limit).max() >= 0:
        graph = int(owner[int(((index < 0) | (index >= limit)).any(dim=0).nonzero()[0])])
        raise ValueError(
            f'graph {graph} has a node id out of range for its {num_nodes[graph]} nodes'
        )
    return index + shift


def _hashes(name: str, labels: Any, count: int) -> ndarray:
    if not isinstance(labels, TypedLabels):
        return label_hashes(name, labels, count)
    result = np.empty(count, np.uint64)
    for kind, place, own in labels.by_type(name):
        salt = label_hashes(name, [('type', kind)], 1)
        result[place.numpy()] = label_hashes(name, own, len(place)) * (salt | np.uint64(1))
    return result
