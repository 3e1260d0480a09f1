"""Checks of the arguments that PyG's layers take. TorchScript can compile those of ``forward``."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.typing import Adj, OptTensor, Size, SparseTensor
from torch_geometric.utils import is_sparse

from pyg_csc._graph.edges import unpack, weight_vector
from pyg_csc._graph.inward import check_whole


def refuse_bias(layer: torch.nn.Module, bias: bool) -> None:
    """For a layer that has no bias, so that ``bias=False`` suits every layer."""
    if bias:
        raise ValueError(f'{type(layer).__name__} has no bias: leave out bias={bias}')


def sort_extras(
    edge_weight: OptTensor, size: Size, edge_attr: OptTensor, edge_dim: int | None
) -> tuple[OptTensor, Size, OptTensor]:
    """Puts the arguments after ``edge_index`` where they belong, and makes ``edge_attr`` a matrix.

    ``GCNConv`` takes ``edge_weight`` third, ``SAGEConv`` ``size``, and ``GINEConv`` ``edge_attr``.
    """
    if not torch.jit.is_scripting():
        edge_weight, size, edge_attr = _by_type(edge_weight, size, edge_attr)
    is_matrix = edge_weight is not None and edge_weight.dim() > 1
    is_attr = is_matrix and edge_attr is None and edge_dim is not None
    if is_attr:
        edge_weight, edge_attr = edge_attr, edge_weight
    if edge_attr is None:
        if edge_dim is not None:
            raise ValueError(f'edge_dim={edge_dim} and edge_attr is None: give both or neither')
        return edge_weight, size, None
    if edge_dim is None:
        raise ValueError(
            f'edge_dim=None and edge_attr is a tensor of shape {list(edge_attr.shape)}: give both '
            'or neither'
        )
    rows = edge_attr.unsqueeze(-1) if edge_attr.dim() == 1 else edge_attr
    if edge_dim > 0 and rows.size(-1) != edge_dim:
        raise ValueError(f'edge_dim={edge_dim}, but edge_attr has shape {list(edge_attr.shape)}')
    return edge_weight, size, rows


def _by_type(edge_weight: Any, size: Any, edge_attr: Any) -> tuple[Any, Any, Any]:
    if isinstance(edge_weight, (tuple, list)) and size is None:
        edge_weight, size = None, edge_weight
    if isinstance(size, Tensor) and edge_attr is None:
        size, edge_attr = None, size
    for name, value in (('edge_weight', edge_weight), ('edge_attr', edge_attr)):
        if value is not None and not isinstance(value, Tensor):
            raise TypeError(f'{name} must be a tensor, got {type(value).__name__}')
    if size is not None and not (isinstance(size, (tuple, list)) and len(size) == 2):
        raise TypeError(f'size must be a pair of numbers of nodes, got {size!r}')
    return edge_weight, None if size is None else tuple(size), edge_attr


def to_edge_index(
    edge_index: Adj, edge_weight: OptTensor, size: Size
) -> tuple[Tensor, OptTensor, Size]:
    """Any form of a graph as a plain ``edge_index``, with its weights and its size.

    The ids become int64: with int32, the CPU's gradients come out wrong.
    """
    if is_sparse(edge_index):
        if edge_weight is not None:
            raise ValueError('a sparse matrix holds its own weights: leave out edge_weight')
        if torch.jit.is_scripting():
            source, target, edge_weight = _entries(edge_index)
        else:
            source, target, edge_weight, _ = unpack(edge_index)
        edges, size = torch.stack([source, target]), _transposed_size(edge_index)
    elif isinstance(edge_index, Tensor):
        edges = edge_index
        if not torch.jit.is_scripting() and isinstance(edge_index, EdgeIndex):
            edges = edge_index.as_tensor()
    else:
        raise TypeError('edge_index must be a tensor of shape [2, num_edges] or a sparse matrix')
    if edge_weight is not None:
        edge_weight = weight_vector(edge_weight, edges.size(-1))
    return edges.long() if edges.dtype == torch.int32 else edges, edge_weight, size


def lasting_part(edge_index: Any) -> Tensor:
    """A dense tensor in the memory of a graph of any form, which so lasts as long as the graph."""
    if isinstance(edge_index, SparseTensor):
        return edge_index.storage.col()
    if isinstance(edge_index, EdgeIndex):
        return edge_index.as_tensor()
    if edge_index.layout == torch.strided:
        return edge_index
    values = edge_index._values() if edge_index.is_sparse else edge_index.values()
    return values.detach()  # torch.compile fails on a view of a sparse tensor.


def _entries(adj_t: Adj) -> tuple[Tensor, Tensor, OptTensor]:
    if isinstance(adj_t, SparseTensor):
        target, source, value = adj_t.coo()
        return source, target, value
    matrix = adj_t.to_sparse()
    if adj_t.requires_grad:  # Only the values of a coalesced matrix carry a gradient.
        matrix = matrix.coalesce()
        return matrix.indices()[1], matrix.indices()[0], matrix.values()
    return matrix._indices()[1], matrix._indices()[0], matrix._values()


def _transposed_size(adj_t: Adj) -> tuple[int, int]:
    if isinstance(adj_t, SparseTensor):
        return adj_t.size(1), adj_t.size(0)
    return adj_t.size(1), adj_t.size(0)


def reverse(edge_index: Adj, edge_weight: OptTensor, size: Size) -> tuple[Tensor, OptTensor, Size]:
    """The edges the other way round, in the same order."""
    edges, edge_weight, size = to_edge_index(edge_index, edge_weight, size)
    return edges.flip(0), edge_weight, size


def check_directed(sender: Tensor, receiver: OptTensor, edge_index: Adj) -> None:
    if receiver is None or sender is not receiver:
        raise ValueError('directed=True needs one set of nodes: use a layer for each direction')
    if not torch.jit.is_scripting():
        remedy = 'or add the reversed edges first, with an edge_attr that tells the direction'
        check_whole(edge_index, 'directed=True', remedy)
