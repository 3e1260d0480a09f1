from typing import Any

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import BaseTransform

from pyg_csc._graph.edges import edges_of
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._utils.checks import check_choice, check_type
from pyg_csc.wl.patterns.counter import LEVELS, PatternCounter

_CYCLES = ('cycle3', 'cycle4', 'cycle5', 'cycle6', 'cycle7', 'cycle8')
_KEYS = {'node': 'x', 'edge': 'edge_attr', 'graph': 'pattern_counts'}


class AddPatternCounts(BaseTransform):
    """Adds exact counts of cycles, cliques or other small patterns, which take any GNN past 1-WL.

    The graph is read as simple and undirected. A node or an edge gets the number of subgraphs,
    induced or not, that it is in (`Bouritsas et al., 2022 <https://arxiv.org/abs/2006.09252>`_); or
    the number of homomorphisms that take the pattern's first node or edge to it (`Barceló et al.,
    2021 <https://arxiv.org/abs/2106.06707>`_). A count beyond int64 is an error. Many small graphs
    are counted fastest as one ``Batch``.

    Args:
        patterns: One or a list, each a name such as ``'cycle6'``, ``'clique4'`` or ``'path3'``, or
            a connected networkx graph of up to 10 nodes. By default the cycles of 3 to 8 nodes.
        level: Whether to count for each ``'node'``, each ``'edge'`` or the ``'graph'``.
        kind: ``'subgraph'`` or ``'homomorphism'``.
        attr_name: Where to put the counts, as int64 with a column for each pattern. By default
            they are appended to ``x`` or to ``edge_attr``, and a graph's are ``pattern_counts``.
            Floats that would round a count are widened to float64.
        log: Whether to give log(1 + count), which suits a network better where counts are large.
        progress: Whether a long count shows a bar and an estimate of its time on stderr. By default
            the bar is shown only in a terminal.

    Example:
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> count = csc.transforms.AddPatternCounts(['cycle3', 'clique5'], level='graph')
        >>> count(KarateClub()[0]).pattern_counts.tolist()
        [[45, 2]]
    """

    progress: bool | None = None

    def __init__(
        self,
        patterns: Any = _CYCLES,
        level: str = 'node',
        *,
        kind: str = 'subgraph',
        attr_name: str | None = None,
        log: bool = False,
        progress: bool | None = None,
    ) -> None:
        self.level = check_choice('level', level, LEVELS)
        self.kind = check_choice('kind', kind, ('subgraph', 'homomorphism'))
        self.attr_name, self.log, self.progress = attr_name, log, progress
        patterns = [patterns] if isinstance(patterns, str | nx.Graph) else patterns
        self._counter = PatternCounter(patterns, level, kind == 'subgraph')

    def forward(self, data: Data) -> Data:
        is_batch = isinstance(check_type('data', data, Data, 'a Data'), Batch)
        if is_batch and (self.level == 'graph' or 'edge_index' not in data._slice_dict):
            return Batch.from_data_list([self(graph) for graph in data.to_data_list()])
        edges = edges_of(data)
        u, v = (ids.astype(np.int64, copy=False) for ids in edges.arrays())
        found = np.ascontiguousarray(self._counter(u, v, edges.num_nodes, self.progress))
        counts = torch.from_numpy(found)
        counts = (counts.log1p() if self.log else counts).to(edges.source.device)
        key = self.attr_name or _KEYS[self.level]
        is_alone = self.attr_name is not None or self.level == 'graph'
        data[key] = counts if is_alone else _appended(key, data.get(key), counts)
        if is_batch:  # What PyG needs to cut it into graphs again.
            ptr = data.ptr.cpu() if self.level == 'node' else data._slice_dict['edge_index']
            data._slice_dict = data._slice_dict | {key: ptr}
            data._inc_dict = data._inc_dict | {key: torch.zeros_like(ptr[1:])}
        return data

    def __repr__(self) -> str:
        # A data set compares this text, to notice that its pre_transform has changed.
        names = [
            each.name if each.name.isalnum() else sorted(each.edges)
            for each in self._counter.patterns
        ]
        options = f'kind={self.kind!r}, attr_name={self.attr_name!r}, log={self.log}'
        return f'AddPatternCounts({names}, {self.level!r}, {options})'


def _appended(key: str, old: Any, counts: Tensor) -> Tensor:
    """Integers stay integers, for a table of embeddings, and floats widen only if they must."""
    old = torch.empty(len(counts), 0, device=counts.device) if old is None else old
    old = check_type(key, old, Tensor, 'a tensor, or else give an attr_name').to_dense()
    dtype = old.dtype if old.is_floating_point() else counts.dtype
    if dtype != counts.dtype == torch.long:
        wider = [dtype, torch.promote_types(dtype, torch.float32), torch.float64]
        exact = next((each for each in wider if torch.equal(counts.to(each).long(), counts)), None)
        if exact is None:
            raise ValueError(
                f'{key} is of floats, and even float64 would round counts such as '
                f'{int(counts.max()):,}: pass log=True, or an attr_name for exact integers'
            )
        dtype = exact
    return torch.cat([as_rows(old).to(dtype), counts.to(dtype)], dim=1)
