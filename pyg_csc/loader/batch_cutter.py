"""The attributes of a graph, cut to the nodes and edges that a sampler drew."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.loader.utils import index_select
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

from pyg_csc._graph.attributes import Attribute, Attributes, attributes_of, id_keys
from pyg_csc._graph.edges import adjacency_of, unpack

_OF_THE_BATCH = {'batch', 'batch_size', 'input_id', 'num_sampled_nodes', 'num_sampled_edges'}
_OF_THE_SEEDS = ('edge_label', 'edge_label_time', 'seed_time')  # Where the loader has set them.


class BatchCutter:
    """PyG cuts ``structure``, which has only the edges, and :meth:`fill` adds the rest.

    PyG's own cut fails on lists and on torch's sparse tensors, keeps the whole graph's ids in
    ``edge_label_index``, and takes weights for the nodes' if those are as many as the edges.
    """

    def __init__(self, data: Data | HeteroData, weight_attr: str | None) -> None:
        self.structure, self._weight_attr = copy.copy(data), weight_attr
        if isinstance(data, Batch):
            object.__setattr__(self.structure, '__class__', type(data).__bases__[-1])
        self._sizes = [_sizes(data, store) for store in data.stores]
        self._sorted: dict[int, tuple[dict[str, Any], Attributes]] = {}
        self._matrices: dict[int, tuple[Callable[..., Tensor], Any]] = {}
        for i, store in enumerate(self.structure.stores):
            self._attributes(i, data.stores[i])  # Refuses what is unclear before the first batch.
            for key in set(store) - {'edge_index', 'adj_t'}:
                del store[key]
            store.num_nodes = self._sizes[i][0]
            if isinstance(adj_t := store.get('adj_t'), Tensor):
                source, target, value, _ = unpack(store.pop('adj_t'))
                build = to_torch_coo_tensor if adj_t.is_sparse else to_torch_csr_tensor
                self._matrices[i] = build, value
                store.edge_index = torch.stack([source, target])

    def fill(self, batch: Data | HeteroData, data: Data | HeteroData) -> None:
        """Adds the attributes that ``data`` has at this moment."""
        for i, (store, whole) in enumerate(zip(batch.stores, data.stores, strict=True)):
            if i in self._matrices:
                _add_matrix(store, *self._matrices[i], 'edge_index' in whole)
            node, edge, other = self._attributes(i, whole)
            values = store._mapping  # The store's own setter is slower than a small cut.
            own = {key: values[key] for key in _OF_THE_SEEDS if key in values}
            for found, ids in ((node, values.get('n_id')), (edge, values.get('e_id'))):
                if ids is not None:
                    values.update({key: _take(each, ids) for key, each in found.items()})
            values.update(other | own)
            if 'x' in node and 'num_nodes' not in whole:
                del values['num_nodes']

    def is_whole(self, batch: Data | HeteroData) -> bool:
        """Whether it has each edge of the graph once."""
        return all(
            len(ids := store.get('e_id', ())) == count and (not count or len(ids.unique()) == count)
            for store, (_, count) in zip(batch.stores, self._sizes, strict=True)
            if count is not None
        )

    def _attributes(self, i: int, store: Any) -> Attributes:
        """Sorted once, and again if one of them was replaced."""
        known, now = self._sorted.get(i), dict(store._mapping)
        if (
            known is None
            or known[0].keys() != now.keys()
            or any(now[key] is not each for key, each in known[0].items())
        ):
            left_out = _OF_THE_BATCH | id_keys(store, *self._sizes[i])
            found = attributes_of(store, *self._sizes[i], of_edges=[self._weight_attr])
            kept = ({k: v for k, v in each.items() if k not in left_out} for each in found)
            known = self._sorted[i] = now, Attributes(*kept)
        return known[1]


def _sizes(data: Data | HeteroData, store: Any) -> tuple[int | None, int | None]:
    """The numbers of a store's nodes and edges, where it has such."""
    has_nodes = any(store is each for each in data.node_stores)
    has_edges = any(store is each for each in data.edge_stores)
    return (
        store.num_nodes if has_nodes else None,
        len(unpack(adjacency_of(store))[0]) if has_edges else None,
    )


def _add_matrix(store: Any, build: Callable[..., Tensor], value: Tensor, keeps_edges: bool) -> None:
    """Puts the edges in the order of the matrix's entries, which their attributes then follow."""
    source, target = store.edge_index
    order = (target << 31 | source).argsort(stable=True)
    edge_index, store.e_id = store.edge_index[:, order], store.e_id[order.to(store.e_id.device)]
    store.adj_t = build(edge_index.flip(0), value[store.e_id], store.size()[::-1])
    store.edge_index = edge_index if keeps_edges else None


def _take(attribute: Attribute, ids: Tensor) -> Any:
    """In a worker, PyG's ``index_select`` writes straight into shared memory."""
    value, dim = attribute
    if isinstance(value, Tensor) and value.layout == torch.strided:
        return index_select(value, ids.to(value.device), dim)
    if isinstance(value, ndarray) and value.dtype.kind in 'biufc':
        return index_select(value, ids.cpu(), dim)
    return attribute.take(ids)
