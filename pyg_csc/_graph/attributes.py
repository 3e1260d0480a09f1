"""Which attributes of a ``Data`` belong to its nodes or its edges, and how to take some rows."""

import re
from collections.abc import Container
from typing import Any, NamedTuple

import scipy.sparse
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.typing import TensorFrame

from pyg_csc._graph.edges import count_edges

_STRUCTURE = ('edge_index', 'adj_t', 'num_nodes')
# Names that tell the level of an attribute where there are as many edges as nodes.
_OF_EDGES = re.compile(r'edge|^bond|^weights?$|^e_id$')
_OF_NODES = re.compile(
    r'node|^atom|^n_id$|(^|_)(x|y|z|pos|pe|mask|batch|names?|count|color|code|degree|normal)($|_)'
)
_SPLIT = re.compile(r'(train|val|valid|test|split)_(idx|ids?|indices|nodes)$|idx_(train|val|test)')


class Attribute(NamedTuple):
    """A tensor, an array or a list, with an entry for each node or edge along ``dim``."""

    value: Any
    dim: int

    def take(self, index: Tensor) -> Any:
        value = self.value
        if isinstance(value, ndarray):
            return value.take(index.numpy(force=True), self.dim)
        if scipy.sparse.issparse(value):
            return value.tocsr()[index.numpy(force=True)]
        if isinstance(value, TensorFrame):
            return value[index]
        if not isinstance(value, Tensor):
            return [value[i] for i in index.tolist()]
        if value.layout == torch.strided:
            return value.index_select(self.dim, index.to(value.device))
        rows = value.to_sparse_coo().index_select(self.dim, index.to(value.device))
        return rows.coalesce().to_sparse(layout=value.layout)


class Attributes(NamedTuple):
    node: dict[str, Attribute]
    edge: dict[str, Attribute]
    other: dict[str, Any]


def attributes_of(
    store: Any,
    num_nodes: int | None,
    num_edges: int | None,
    *,
    of_edges: Container[str | None] = (),
    needed: Container[str] | None = None,
) -> Attributes:
    """Sorts a store's attributes by their length, and where that fits both levels, by their name.

    Those of :func:`id_keys` are among the others, whatever their length.

    Args:
        store: That of a ``Data``, or one of a ``HeteroData``.
        num_nodes, num_edges: ``None`` if the store has no such level.
        of_edges: The keys that the caller knows to be of the edges.
        needed: The keys that are refused if their level is unclear; by default all. Any other such
            attribute is left out.
    """
    found, ids = Attributes({}, {}, {}), id_keys(store, num_nodes, num_edges)
    for key, value in store.items():
        if key in _STRUCTURE:
            continue
        dim, size = (0, -1) if key in ids else _extent(store, key, value)
        is_node, is_edge = size == num_nodes, size == num_edges
        if is_node and is_edge:
            is_edge = key in of_edges or bool(_OF_EDGES.search(key))
            if not (is_edge or _OF_NODES.search(key) or size < 2):
                if needed is None or key in needed:
                    raise ValueError(
                        f'{key} may belong to the {size} nodes or to the {size} edges: name it '
                        f'node_{key} or edge_{key}'
                    )
                continue
        if is_edge:
            found.edge[key] = Attribute(value, dim)
        elif is_node:
            found.node[key] = Attribute(value, dim)
        else:
            found.other[key] = value
    return found


def id_keys(store: Any, num_nodes: int | None, num_edges: int | None) -> set[str]:
    """The attributes that hold node ids, such as ``edge_label_index`` and ``train_idx``, and those
    that go with their columns, such as ``edge_label``. They are void once nodes are renumbered.
    """
    found = set()
    for key, value in store.items():
        if key in _STRUCTURE or not _holds_ids(store, key, value, (num_nodes, num_edges)):
            continue
        found.add(key)
        if key.endswith('_index') and getattr(value, 'ndim', 0) == 2:
            found |= {
                other
                for other, each in store.items()
                if other.startswith(key.removesuffix('_index'))
                and _extent(store, other, each)[1] == value.shape[1]
            }
    return found


def _holds_ids(store: Any, key: str, value: Any, sizes: tuple[int | None, int | None]) -> bool:
    """PyG takes an attribute for ids if 'index' is in its name."""
    if _SPLIT.match(key) or key == 'ptr':
        return True
    is_index = 'index' in key or key == 'face'
    if not (is_index or key.endswith(('_idx', '_indices'))) or getattr(value, 'ndim', 0) == 0:
        return False
    if isinstance(value, ndarray) and value.dtype.kind not in 'iu':
        return False
    if isinstance(value, Tensor) and (value.is_floating_point() or value.dtype == torch.bool):
        return False
    if (size := _extent(store, key, value)[1]) not in sizes:
        return True
    # Rows that number themselves are original ids, as n_id is.
    is_own = value.ndim == 1 and bool((torch.as_tensor(value).cpu() == torch.arange(size)).all())
    return is_index and (key in ('lift_index', 'root_index') or not is_own)


def _extent(store: Any, key: str, value: Any) -> tuple[int, int]:
    """The dimension along which an attribute has its entries, and how many; -1 for none."""
    if isinstance(value, list | tuple | TensorFrame):
        return 0, len(value)
    if scipy.sparse.issparse(value):
        return 0, value.shape[0]
    if isinstance(value, Tensor | ndarray) and value.ndim > 0:
        dim = store._parent().__cat_dim__(key, value, store)
        if isinstance(dim, int):
            return dim, value.shape[dim]
    return 0, -1


def drop_edges(data: Any, num_nodes: int) -> None:
    """Deletes the edges of a ``Data`` and their attributes, for others to take their place."""
    count = count_edges(data._store) or None
    found = attributes_of(data._store, num_nodes, count).edge
    for key in ('edge_index', 'adj_t', 'edge_attr', 'edge_type', 'edge_type_names', *found):
        if key != 'y' or count != 1:  # That is the graph's.
            del data[key]


def take_all(attributes: dict[str, Attribute], index: Tensor) -> dict[str, Any]:
    return {key: each.take(index) for key, each in attributes.items()}
