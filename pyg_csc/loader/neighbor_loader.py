from collections.abc import Callable
from typing import Any

import torch_geometric.loader
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_csc._graph.masks import mask_or_ids
from pyg_csc._utils.checks import check_choice
from pyg_csc.loader.sampled import Sampling
from pyg_csc.sampler.times import time_array


class NeighborLoader(torch_geometric.loader.NeighborLoader):
    """PyG's ``NeighborLoader``, with no compiled extension to install.

    It samples neighbourhoods as GraphSAGE does (`Hamilton et al., 2017
    <https://arxiv.org/abs/1706.02216>`_). A batch has the seed nodes first, their number as
    ``batch_size``, the original ids as ``n_id`` and ``e_id``, and the rows of every attribute.
    Attributes that hold ids of the whole graph, such as ``edge_label_index``, are left out. Draws
    come from torch's generator.

    It samples on the CPU, and keeps 8 bytes an edge, or 24 with weights or times. Times go with
    neither ``weight_attr`` nor ``'induced'``. An edge type without weights is drawn from uniformly,
    and one without times is always there.

    Args:
        data: A ``Data`` or a ``HeteroData``.
        num_neighbors: For each hop, how many edges to draw into each node; -1 for all. For a
            ``HeteroData``, a dictionary may give a list for each edge type.
        input_nodes: The seed nodes, as ids or a mask of any dtype; by default all. For a
            ``HeteroData``, a node type, or a pair of one and its nodes.
        input_time: With ``time_attr``, each seed's time; by default that of its node.
        replace: Whether an edge may be drawn twice.
        subgraph_type: ``'directional'`` keeps the drawn edges, ``'bidirectional'`` adds their
            reverses, and ``'induced'`` has every edge between the nodes that were found.
        disjoint: Whether each seed gets a subgraph of its own, which ``batch`` then names.
        temporal_strategy: ``'uniform'``, or ``'last'`` for the latest edges.
        time_attr: The attribute with the times of the nodes or of the edges. At every hop, none
            that is later than its seed is drawn. The subgraphs are then disjoint.
        weight_attr: The edge attribute to draw by. An edge of weight 0 is never drawn; -1 still
            takes it.
        transform: Applied to each batch.
        is_sorted: Not needed: the edges are put in order in linear time.
        directed: ``False`` is PyG's older way to say ``subgraph_type='induced'``.
        **kwargs: For ``torch.utils.data.DataLoader``, such as ``batch_size``, ``shuffle`` and
            ``num_workers``. The remaining arguments are as in PyG.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> from torch_geometric.data import Data
        >>> edge_index = torch.tensor([[1, 2, 3], [0, 1, 2]])
        >>> data = Data(x=torch.randn(4, 8), edge_index=edge_index)
        >>> loader = csc.loader.NeighborLoader(data, [15, 10], input_nodes=[0], batch_size=512)
        >>> next(iter(loader)).n_id
        tensor([0, 1, 2])
    """

    def __init__(
        self,
        data: Data | HeteroData,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: Any = 'directional',
        disjoint: bool = False,
        temporal_strategy: str = 'uniform',
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable | None = None,
        transform_sampler_output: Callable | None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: Any = None,
        directed: bool = True,
        **kwargs: Any,
    ) -> None:
        self._sampling = Sampling(
            data,
            neighbor_sampler,
            directed,
            num_neighbors=num_neighbors,
            subgraph_type=subgraph_type,
            replace=replace,
            disjoint=disjoint,
            weight_attr=weight_attr,
            time_attr=time_attr,
            temporal_strategy=temporal_strategy,
        )
        super().__init__(
            data,
            num_neighbors,
            _check_seeds(data, input_nodes),
            input_time,
            time_attr=time_attr,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            neighbor_sampler=self._sampling.sampler,
            **kwargs,
        )
        seeds = self.input_data
        if input_time is not None:
            time_array('input_time', input_time, len(seeds.node))
            seeds.time = input_time.flatten().cpu()
        elif time_attr is not None and neighbor_sampler is None:
            self.node_sampler.own_times(seeds.input_type)

    def filter_fn(self, out: Any) -> Any:
        """Makes a batch of the sampler's output."""
        return self._sampling.batch(self, torch_geometric.loader.NodeLoader, out)


def _check_seeds(data: Data | HeteroData, input_nodes: Any) -> Any:
    """PyG would take any mask but a boolean tensor for ids, and that one at any length."""
    if isinstance(data, Data):
        return _check_nodes(input_nodes, data.num_nodes)
    pair = (input_nodes, None) if isinstance(input_nodes, str) else input_nodes
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not isinstance(pair[0], str):
        raise ValueError(
            f'input_nodes must be a node type or (type, nodes), got {type(input_nodes).__name__}: '
            f'the types are {data.node_types}'
        )
    kind = check_choice('the type of input_nodes', pair[0], data.node_types)
    return kind, _check_nodes(pair[1], data[kind].num_nodes)


def _check_nodes(nodes: Any, num_nodes: int) -> Tensor | None:
    if nodes is None:
        return None
    if isinstance(nodes, str):
        raise TypeError(f'input_nodes must be ids or a mask, got {nodes!r}: a Data has no types')
    return mask_or_ids('input_nodes', nodes, num_nodes)
