"""What the loaders of nodes and of links share: their sampler, and how a batch is cut."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler.base import SubgraphType

from pyg_csc._graph.edges import adjacency_of, unpack
from pyg_csc._graph.inward import mark_inward
from pyg_csc._utils.checks import check_type
from pyg_csc.loader.batch_cutter import BatchCutter
from pyg_csc.sampler.neighbor_sampler import NeighborSampler


class Sampling:
    """Takes the arguments of the loaders, and makes a ``sampler`` unless one is given."""

    def __init__(
        self, data: Data | HeteroData, sampler: Any, directed: bool, **options: Any
    ) -> None:
        check_type('data', data, (Data, HeteroData), 'a Data or a HeteroData')
        if options['replace'] and any(
            isinstance(own.get('adj_t'), Tensor) for own in data.edge_stores
        ):
            raise ValueError(
                "replace=True draws an edge twice, which torch's sparse adj_t cannot hold: give "
                'the graph an edge_index instead'
            )
        options |= {} if directed else {'subgraph_type': 'induced'}
        self.sampler = NeighborSampler(data, **options) if sampler is None else sampler
        self._cutter = BatchCutter(data, options['weight_attr'])
        self._is_two_way = _keeps_both_directions(data, self.sampler)

    def batch(self, loader: Any, base: Any, out: Any) -> Any:
        """What ``base.filter_fn`` makes of the sampler's output, with all attributes."""
        of_structure = SimpleNamespace(
            **vars(loader) | {'data': self._cutter.structure, 'transform': None}
        )
        batch = base.filter_fn(of_structure, out)
        self._cutter.fill(batch, loader.data)
        if not (self._is_two_way or self._cutter.is_whole(batch)):
            mark_inward(batch)
        return batch if loader.transform is None else loader.transform(batch)


def _keeps_both_directions(data: Data | HeteroData, sampler: Any) -> bool:
    """Whether a batch has as many of the edges out of a node as of those into it."""
    if getattr(sampler, 'subgraph_type', SubgraphType.directional) == SubgraphType.directional:
        return False
    return all(
        _is_symmetric(*unpack(adjacency_of(store))[:2], store.size()[0])
        for store in data.edge_stores
        if isinstance(data, Data) or not store.is_bipartite()
    )


def _is_symmetric(source: Tensor, target: Tensor, size: int) -> bool:
    """By Freivalds's test modulo 2⁶⁴, since sorting the edges would take longer than all else."""
    a, b = torch.randint(2**62, (2, size), generator=torch.Generator().manual_seed(0))
    parts = zip(source.cpu().split(1 << 20), target.cpu().split(1 << 20), strict=True)
    return sum(int((a[u] * b[v] - a[v] * b[u]).sum()) for u, v in parts) % 2**64 == 0
