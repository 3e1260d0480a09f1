"""One checked form for the many ways in which PyG holds a graph's edges."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._utils.checks import MAX_NODES, check_int, check_type
from pyg_csc._utils.resources import check_memory

_BYTES_PER_NODE = 64  # The least that any work on a graph takes.


class Edges(NamedTuple):
    """Edges ``source[i] -> target[i]``, every id below ``num_nodes``."""

    source: Tensor
    target: Tensor
    value: Tensor | None  # What a sparse matrix stores with each edge.
    num_nodes: int

    def arrays(self) -> tuple[ndarray, ndarray]:
        """The sources and the targets, for a compiled loop."""
        return id_array(self.source), id_array(self.target)


def id_array(ids: Tensor) -> ndarray:
    return np.ascontiguousarray(ids.numpy(force=True))


def to_edges(edge_index: Any, num_nodes: int | None = None, bipartite: bool = False) -> Edges:
    """Reads an ``edge_index``, ``EdgeIndex``, torch.sparse matrix or ``SparseTensor``.

    As everywhere in PyG, a sparse matrix is the *transposed* adjacency: rows are targets.
    """
    source, target, value, shape = unpack(edge_index)
    if len(set(shape)) > 1 and not bipartite:
        raise ValueError(f'a sparse edge_index must be a square matrix, got shape {list(shape)}')
    if num_nodes is None:
        num_nodes = max(shape, default=None)
    low, high = 0, -1
    if source.numel():
        (low, high), (other_low, other_high) = map(_extremes, (source, target))
        low, high = min(low, other_low), max(high, other_high)
    if low < 0:
        raise ValueError(f'edge_index holds the node id {low}: ids start at 0')
    if high >= MAX_NODES:
        raise ValueError(f'edge_index holds the node id {high:,}: renumber the nodes from 0')
    if num_nodes is None:
        num_nodes = high + 1
    num_nodes = check_int('num_nodes', num_nodes, 0, MAX_NODES)
    if num_nodes > 1 << 24 and not torch.compiler.is_compiling() and source.is_cpu:
        check_memory(
            _BYTES_PER_NODE * num_nodes,
            f'a graph of {num_nodes:,} nodes',
            'if its ids have gaps, renumber them from 0',
        )
    if high >= num_nodes:
        raise ValueError(
            f'edge_index holds the node id {high}, out of range for {num_nodes} nodes: '
            'raise num_nodes or renumber the nodes from 0'
        )
    return Edges(source, target, value, num_nodes)


def _extremes(ids: Tensor) -> tuple[int, int]:
    """The least and the greatest id. NumPy finds them where it can, since torch's threads would
    spin for milliseconds afterwards, and keep ours off a core.
    """
    if not torch.compiler.is_compiling() and type(ids) is Tensor and ids.is_cpu:
        with contextlib.suppress(RuntimeError):  # Under functorch, a tensor has no array.
            values = ids.numpy()
            if (high := int(values.view(f'u{values.itemsize}').max())) < MAX_NODES:
                return 0, high
    low, high = map(int, ids.aminmax())
    return low, high


def edges_of(data: Any) -> Edges:
    """The edges of a ``Data``."""
    store = getattr(data, '_store', data)  # A Data lists all its keys to find one.
    return to_edges(adjacency_of(store), count_nodes(store))


def typed_edges(edge_index: Any, num_sources: int, num_targets: int) -> Edges:
    """Edges between two sets of nodes, which may be the same."""
    edges = to_edges(edge_index, max(num_sources, num_targets), bipartite=True)
    check_ids('the sources of edge_index', edges.source, num_sources)
    check_ids('the targets of edge_index', edges.target, num_targets)
    return edges


def check_ids(name: str, ids: Tensor, num_nodes: int) -> Tensor:
    for end in map(int, ids.aminmax() if ids.numel() else ()):
        if not 0 <= end < num_nodes:
            raise ValueError(f'the node id {end} in {name} is out of range for {num_nodes} nodes')
    return ids


def check_links(links: Tensor) -> Tensor:
    check_type('edge_label_index', links, Tensor, 'a tensor')
    if (
        links.dim() != 2
        or len(links) != 2
        or links.is_floating_point()
        or links.dtype == torch.bool
    ):
        raise ValueError(
            f'edge_label_index must be integers of shape [2, num_links], got {links.dtype} of '
            f'shape {list(links.shape)}'
        )
    return links


def weight_vector(weight: Tensor, num_edges: int, name: str = 'edge_weight') -> Tensor:
    """An ``edge_weight`` of shape ``[num_edges]`` or ``[num_edges, 1]``, as the first."""
    if list(weight.shape) != [num_edges] and list(weight.shape) != [num_edges, 1]:
        raise ValueError(
            f'{name} must have a value for each of {num_edges} edges, got shape '
            f'{list(weight.shape)}; edge features go in edge_attr, with edge_dim= for a layer'
        )
    return weight.reshape(-1)


def adjacency_of(store: Any) -> Any:
    """The ``edge_index`` of a ``Data`` or one of its stores, or else its ``adj_t``, or no edges."""
    for key in ('edge_index', 'adj_t'):
        if key in store:
            return store[key]
    return torch.empty(2, 0, dtype=torch.long)


def count_nodes(store: Any) -> int | None:
    """``num_nodes``, except where PyG would guess it from the largest id, with a warning."""
    if 'num_nodes' in store:
        return store['num_nodes']
    for key in ('x', 'pos', 'batch', 'node_names', 'node_type', 'n_id'):
        if key in store:
            return store[key].shape[0] if type(store[key]) is Tensor else len(store[key])
    return None


def count_edges(store: Any) -> int:
    return len(unpack(adjacency_of(store))[0])


def unpack(edge_index: Any) -> tuple[Tensor, Tensor, Tensor | None, Sequence[int]]:
    """Sources, targets, any values and any known shape, with the ids unchecked."""
    if hasattr(edge_index, 'sparse_sizes'):  # A torch_sparse.SparseTensor.
        target, source, value = edge_index.coo()
        return source, target, value, edge_index.sparse_sizes()
    check_type('edge_index', edge_index, Tensor, 'a tensor of shape [2, num_edges] or a sparse one')
    if edge_index.layout != torch.strided:
        # Not coalesced: an entry that is stored twice is two edges, as it is in an edge_index.
        if edge_index.requires_grad and edge_index.is_sparse:
            edge_index = edge_index.coalesce()  # Only then do its values carry a gradient.
        matrix = edge_index.detach().to_sparse_coo()
        if matrix.sparse_dim() != 2:
            raise ValueError(
                f'a sparse edge_index must be a matrix, got shape {list(matrix.shape)}'
            )
        index, value = matrix._indices(), matrix._values()
        if edge_index.layout in (torch.sparse_bsr, torch.sparse_bsc):  # Zeros only fill blocks.
            is_edge = value.unsqueeze(-1).flatten(1).any(dim=1)
            index, value = index[:, is_edge], value[is_edge]
        elif edge_index.requires_grad:
            value = edge_index.values()
        return index[1], index[0], value, matrix.shape[:2]
    if edge_index.dim() != 2 or len(edge_index) != 2:
        raise ValueError(f'edge_index must have shape [2, num_edges], got {list(edge_index.shape)}')
    shape = []
    if hasattr(edge_index, 'as_tensor'):  # An EdgeIndex, which may know the number of nodes.
        shape = [] if None in edge_index.sparse_size() else [max(edge_index.sparse_size())]
        edge_index = edge_index.as_tensor()
    if edge_index.numel() and (edge_index.is_floating_point() or edge_index.dtype == torch.bool):
        raise TypeError(f'edge_index must hold integers, got {edge_index.dtype}')
    if edge_index.dtype != torch.int32:
        edge_index = edge_index.long()
    return edge_index[0], edge_index[1], None, shape
