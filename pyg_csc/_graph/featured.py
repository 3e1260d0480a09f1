"""A graph with or without types, as the features of each node type and one adjacency matrix."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_csc._graph.edges import edges_of
from pyg_csc._graph.typed import join_types_of
from pyg_csc._graph.weights import edge_weights, weight_array
from pyg_csc._utils.checks import check_type, check_weights

UNTYPED = ''  # The one node type of a Data.


class Featured(NamedTuple):
    """The nodes are numbered a type at a time."""

    x: dict[str, Tensor]  # In float32 on the CPU. A type without features has no columns.
    adjacency: csr_array  # The mean of both directions, without loops.

    @property
    def sizes(self) -> dict[str, int]:
        return {kind: len(x) for kind, x in self.x.items()}

    def rows(self) -> Iterator[tuple[str, slice]]:
        starts = accumulate(map(len, self.x.values()), initial=0)
        for (kind, x), start in zip(self.x.items(), starts, strict=False):
            yield kind, slice(start, start + len(x))


def featured(data: Any, order: Sequence[str] = ()) -> Featured:
    """The types come in ``order``, or else in the graph's."""
    check_type('data', data, (Data, HeteroData), 'a Data or a HeteroData with features x')
    if isinstance(data, HeteroData):
        by_type, sizes = join_types_of(data, [kind for kind in order if kind != UNTYPED])
        parts = [(data[kind], edges) for kind, edges in by_type.items()]
        given = {kind: store.get('x') for kind, store in data.node_items()}
    else:
        parts = [(data, edges_of(data))]
        given, sizes = {UNTYPED: data.x}, {UNTYPED: parts[0][1].num_nodes}
    if all(each is None for each in given.values()):
        raise ValueError(
            'the graph has no features x. Without them, use csc.presets.node2vec or metapath2vec'
        )
    total = sum(sizes.values())
    matrix = csr_array((total, total))
    for store, edges in parts:
        try:
            weight, (source, target) = edge_weights(store, edges, store is not data), edges.arrays()
        except ValueError as error:
            owner = 'data.' if store is data else f'data[{store._key}].'
            raise ValueError(str(error).replace('data.', owner)) from None
        weight = np.ones(len(source)) if weight is None else weight_array(weight, len(source))
        check_weights('edge_weight', weight)
        matrix += csr_array((weight * (source != target), (source, target)), matrix.shape)
    x = {kind: _checked(kind, given.get(kind), size) for kind, size in sizes.items()}
    return Featured(x, csr_array(matrix + matrix.T) / 2)


def _checked(kind: str, x: Any, size: int) -> Tensor:
    name = 'x' if kind == UNTYPED else f'the x of {kind!r}'
    if x is None:
        return torch.empty(size, 0, dtype=torch.float32)
    check_type(name, x, Tensor, 'a tensor')
    if x.dim() != 2 or len(x) != size or not x.is_floating_point() or x.layout != torch.strided:
        raise ValueError(
            f'{name} must be a dense matrix of floats with {size} rows, got {x.dtype} of shape '
            f'{list(x.shape)} and layout {x.layout}. Pass counts as x.to_dense().float(). Make '
            'labels one-hot, for a Linear layer in place of an Embedding'
        )
    x = x.detach().to('cpu', torch.float32)
    if x.numel() and not all(end.isfinite() for end in x.aminmax()):
        raise ValueError(f'{name} holds NaN or infinity: fill those in, as x.nan_to_num() does')
    return x
