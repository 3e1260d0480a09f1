from collections.abc import Mapping
from typing import Any

from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.nn.aggr import Aggregation
from torch_geometric.nn.resolver import aggregation_resolver
from torch_geometric.utils import scatter

from pyg_csc._utils.checks import check_choice, check_type


def quotient_pool(
    x: Tensor | Mapping[str, Tensor], data: Data | HeteroData, aggr: str | Aggregation = 'sum'
) -> Any:
    """The global pooling of the original graphs, from a model's output on their quotient.

    Each row counts once for each node of its colour class. ``global_add_pool`` would count it once.

    Args:
        x: ``[data.num_nodes, d]``; for a ``HeteroData``, a dictionary of them by node type.
        data: What :func:`pyg_csc.wl.quotient` returns, or a ``Batch`` of those.
        aggr: ``'sum'``, ``'mean'``, ``'max'``, or any other ``Aggregation`` or its name.

    Returns:
        ``[num_graphs, d]``, or a dictionary of them.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> from torch_geometric.data import Data
        >>> star = Data(edge_index=torch.tensor([[0] * 9, [*range(1, 10)]]), num_nodes=10)
        >>> small = csc.wl.quotient(star)
        >>> csc.nn.quotient_pool(torch.ones(small.num_nodes, 1), small)
        tensor([[10.]])
    """
    check_type('data', data, (Data, HeteroData), 'a quotient, or a Batch of them')
    if isinstance(data, HeteroData):
        rows: Any = check_type('x', x, Mapping, 'a dictionary by node type, for a HeteroData')
        stores = dict(data.node_items())
        return {kind: _pool(each, data, stores.get(kind, {}), aggr) for kind, each in rows.items()}
    return _pool(x, data, data, aggr)


def _pool(x: Any, data: Any, nodes: Any, aggr: str | Aggregation) -> Tensor:
    if 'lift_index' not in nodes:
        raise ValueError('data has no lift_index: give what wl.quotient or ToWLQuotient returns')
    if x.dim() < 2 or x.size(-2) != nodes.num_nodes:
        raise ValueError(
            f'x must have a row for each of the {nodes.num_nodes} nodes of the quotient, got shape '
            f'{list(x.shape)}'
        )
    if isinstance(data, Batch):
        graph, size = nodes.batch[nodes.lift_index], data.num_graphs
    elif 'batch' in nodes:  # The quotient of a Batch keeps the original's batch and ptr.
        graph, size = nodes.batch, len(nodes.ptr) - 1 if 'ptr' in nodes else None
    else:
        graph, size = nodes.lift_index.new_zeros(len(nodes.lift_index)), 1
    return aggregation_resolver(aggr)(x.index_select(-2, nodes.lift_index), graph, dim_size=size)


def pair_pool(x: Tensor, data: Data, aggr: str = 'sum') -> Tensor:
    """A row for each node u, from the rows of its pairs (u, v) in the result of ``ToPairGraph``.

    Args:
        x: A row for each pair.
        data: The graph of pairs, or a ``Batch`` of them.
        aggr: ``'sum'``, ``'mean'``, ``'min'`` or ``'max'``.

    Example:
        >>> import pyg_csc as csc
        >>> pairs = csc.transforms.ToPairGraph()(csc.datasets.Atlas(max_nodes=2)[2])
        >>> csc.nn.pair_pool(pairs.x, pairs).tolist()
        [[2.0, 1.0], [2.0, 1.0]]
    """
    if 'root_index' not in data or len(x) != len(data.root_index):
        raise ValueError('data must come from ToPairGraph, and x must have a row for each pair')
    node = data.root_index.unique_consecutive(return_inverse=True)[1]
    return scatter(x, node, reduce=check_choice('aggr', aggr, ('sum', 'mean', 'min', 'max')))
