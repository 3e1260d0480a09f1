from collections.abc import Callable
from typing import Any

import torch
import torch_geometric.loader
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_csc._graph.edges import adjacency_of, check_ids, check_links, unpack
from pyg_csc._utils.checks import check_type
from pyg_csc.loader.sampled import Sampling
from pyg_csc.sampler.times import time_array


class LinkNeighborLoader(torch_geometric.loader.LinkNeighborLoader):
    """PyG's ``LinkNeighborLoader``, with no compiled extension to install.

    A batch has some links as ``edge_label_index``, their ``edge_label`` and ``input_id``, and the
    sampled neighbourhoods of their ends. As in PyG, the links are not taken out of its edges, and a
    negative is any random pair.

    Args:
        data: A ``Data`` or a ``HeteroData``.
        num_neighbors: For each hop, how many edges to draw into each node; -1 for all.
        edge_label_index: The links; by default all edges. For a ``HeteroData``, an edge type, or a
            pair of one and its links.
        edge_label: A label for each. Binary negatives are 0, and labels from 0 then get 1 more.
        edge_label_time: With ``time_attr``, the latest time that each link's sample may have. To
            keep a link out of its own sample, give a time before its own.
        neg_sampling: ``'binary'``, ``'triplet'``, or PyG's ``NegativeSampling`` with an amount and
            weights. Triplets come as ``src_index``, ``dst_pos_index`` and ``dst_neg_index``.
        neg_sampling_ratio: Binary negatives for each link.
        **kwargs: For ``torch.utils.data.DataLoader``. The remaining arguments are those of
            :class:`NeighborLoader`.

    Example:
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> options = {'batch_size': 2, 'neg_sampling_ratio': 1.0}
        >>> loader = csc.loader.LinkNeighborLoader(KarateClub()[0], [15, 10], **options)
        >>> next(iter(loader)).edge_label
        tensor([1., 1., 0., 0.])
    """

    def __init__(
        self,
        data: Data | HeteroData,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Tensor | None = None,
        edge_label_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: Any = 'directional',
        disjoint: bool = False,
        temporal_strategy: str = 'uniform',
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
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
        kind, links = _read_links(data, edge_label_index)
        check_type('edge_label', edge_label, (Tensor, type(None)), 'a tensor')
        if edge_label is not None and len(edge_label) != links.size(1):
            raise ValueError(
                f'edge_label must have a label for each of {links.size(1):,} links, got '
                f'{len(edge_label):,}: give those links as edge_label_index'
            )
        if edge_label_time is not None:
            time_array('edge_label_time', edge_label_time, links.size(1))
            edge_label_time = edge_label_time.flatten()
        if neg_sampling is not None and neg_sampling_ratio:
            raise ValueError('give neg_sampling or neg_sampling_ratio, not both')
        super().__init__(
            data,
            num_neighbors,
            links if kind is None else (kind, links),
            edge_label,
            edge_label_time,
            neg_sampling=neg_sampling,
            neg_sampling_ratio=neg_sampling_ratio,
            time_attr=time_attr,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            neighbor_sampler=self._sampling.sampler,
            **kwargs,
        )

    def filter_fn(self, out: Any) -> Any:
        """Makes a batch of the sampler's output."""
        return self._sampling.batch(self, torch_geometric.loader.LinkLoader, out)


def _read_links(data: Data | HeteroData, given: Any) -> tuple[Any, Tensor]:
    kind, store, links = None, data, given
    if isinstance(data, HeteroData):
        is_pair = (
            isinstance(given, tuple | list) and len(given) == 2 and not isinstance(given[1], str)
        )
        kind, links = given if is_pair else (given, None)
        kind = data._to_canonical(*kind if isinstance(kind, tuple | list) else [str(kind)])
        if kind not in data.edge_types:
            raise ValueError(
                f'edge_label_index must be an edge type or (type, links), and the types are '
                f'{data.edge_types}'
            )
        store = data[kind]
    links = torch.stack(unpack(adjacency_of(store))[:2]) if links is None else check_links(links)
    ends = [data] * 2 if kind is None else [data[kind[0]], data[kind[2]]]
    for ids, nodes in zip(links, ends, strict=True):
        check_ids('edge_label_index', ids, nodes.num_nodes)
    return kind, links.cpu().long()
