"""Resource allocation (Zhou, Lü and Zhang, 2009) as a baseline for links. It learns nothing."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from pyg_csc._benchmark.fitting import Fitted, merit
from pyg_csc._benchmark.protocol import Settings
from pyg_csc._benchmark.splits import Split
from pyg_csc._benchmark.task import Task
from pyg_csc._study.links import links_of
from pyg_csc.wl.collection import collect
from pyg_csc.wl.links import link_features


class ResourceAllocation:
    """The sum of 1 / degree over the common neighbours. Two node types mostly have none, and there
    it is the like sum over the paths of three edges (Kovács et al., 2019).
    """

    space: ClassVar[Settings] = {}
    grid: ClassVar[list[Settings]] = [{}]

    def __init__(self, task: Task) -> None:
        self.task = task

    def fit(self, split: Split, grid: Sequence[Settings]) -> Fitted:
        return Fitted(
            merit(self.task, self._logits(1), split.validation), {}, None, self._logits(2)
        )

    def _logits(self, part: int) -> Tensor:
        graph = self.task.graphs[part]
        edges, links = collect([graph], None, None).edge_index, links_of(graph)[0]
        features, names = link_features(
            edges, links, graph.num_nodes, num_hops=1, return_names=True, progress=False
        )
        is_bipartite = self.task.kind is not None and self.task.kind[0] != self.task.kind[2]
        if self.task.kind is None and (types := graph.get('node_type')) is not None:
            is_bipartite = bool((types[edges[0]] != types[edges[1]]).all())
        score = features[
            :, names.index('paths_3_weighted' if is_bipartite else 'nodes_1_1_weighted')
        ]
        return torch.stack([0 * score, score], dim=1).double()
