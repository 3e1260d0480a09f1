"""Which graphs, nodes and links a test tells apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_csc._utils.checks import check_choice
from pyg_csc._utils.resources import check_memory
from pyg_csc.wl import folklore, local
from pyg_csc.wl.collection import Collection, collect, read_graphs
from pyg_csc.wl.coloring import by_first_appearance
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.implied import implied_keys
from pyg_csc.wl.isomorphism import Forms
from pyg_csc.wl.labels import label_ids, number
from pyg_csc.wl.portable import split_by_multiset
from pyg_csc.wl.refinement import DIRECTIONS, check_rounds, run_rounds

# The nodes in a tuple, by each name of a folklore test. k-FWL is as strong as (k + 1)-WL.
_FOLKLORE = {'2-fwl': 2, '3-wl': 2, '3-fwl': 3, '4-wl': 3}
DIRECTIONAL = ('1-wl', *local.RULES)  # These can look along in- or out-edges alone.
TESTS = (*DIRECTIONAL, *_FOLKLORE, 'isomorphism')


def classes(
    graphs: Any,
    test: str = '1-wl',
    num_rounds: int | None = None,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
    *,
    direction: str = 'both',
    atol: float | None = None,
) -> Tensor:
    """A class id for each graph: two share one exactly when the test cannot tell them apart.

    Graphs in different classes are certainly not isomorphic. 1-WL and isomorphism are exact. The
    tests between them compare hashes, whose rare collision can only merge two classes.

    Args:
        graphs: A sequence of ``Data`` or of ``HeteroData``, whose types are labels; a ``Dataset``;
            or a ``Batch``.
        test: ``'1-wl'``; ``'spd-wl'``, which sees shortest-path distances; ``'subgraph-wl'``,
            ``'sswl'`` and ``'local-2-fwl'``, the tests of subgraph GNNs (`Zhang et al., 2024
            <https://arxiv.org/abs/2401.08514>`_), whose round on n nodes and m edges takes nm
            steps; ``'2-fwl'`` (also called ``'3-wl'``) and ``'3-fwl'`` (``'4-wl'``), whose round
            takes n³ and n⁴; or ``'isomorphism'``, which needs igraph.
        num_rounds: How many rounds to run; by default, until stable. Under either of its names, a
            folklore test counts the rounds of k-FWL. Isomorphism has no rounds.
        node_attr: The attribute with the node labels, or ``None``. The default may be absent, and
            takes in ``node_type``.
        edge_attr: The attribute with the edge labels, likewise. The default takes in
            ``edge_weight`` (or the ``weight`` of ``from_networkx``) and ``edge_type``.
        direction: Up to ``'local-2-fwl'``, as in :func:`refine`: message passing sees ``'in'``.
        atol: Float labels this close are one label, as in :func:`refine`.

    Returns:
        Ids from 0, in order of first appearance.

    Raises:
        ValueError: A graph needs more memory than is free. This is checked before any work.

    Example:
        >>> import pyg_csc as csc
        >>> graphs = csc.datasets.CSL(num_copies=1)
        >>> [len(csc.wl.classes(graphs, test).unique()) for test in ('1-wl', 'spd-wl', 'sswl')]
        [1, 9, 10]
    """
    return WLTest(test, node_attr, edge_attr, direction, atol).of_graphs(graphs, num_rounds)


def distinguishes(
    g1: Data | HeteroData,
    g2: Data | HeteroData,
    test: str = '1-wl',
    num_rounds: int | None = None,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
    *,
    direction: str = 'both',
    atol: float | None = None,
) -> bool:
    """Whether a Weisfeiler-Leman test distinguishes two graphs.

    The arguments are those of :func:`classes`.

    Example:
        >>> import networkx as nx
        >>> import pyg_csc as csc
        >>> hexagon = csc.io.as_graph(nx.cycle_graph(6))
        >>> triangles = csc.io.as_graph(nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3)))
        >>> [csc.wl.distinguishes(hexagon, triangles, test) for test in ('1-wl', '2-fwl')]
        [False, True]
    """
    spec = WLTest(test, node_attr, edge_attr, direction, atol)
    if test != '1-wl':
        return bool(spec.of_graphs([g1, g2], num_rounds)[1])
    both = read_graphs([g1, g2], node_attr, edge_attr, atol)
    color = both.lineage(check_rounds(num_rounds), direction, atol)[0]
    size = int(both.num_nodes[0])
    return np.sort(color[:size]).tobytes() != np.sort(color[size:]).tobytes()


@dataclass(frozen=True)
class WLTest:
    """A test and what it sees of a graph. Its methods give class ids that span all the graphs."""

    name: str = '1-wl'
    node_attr: str | None = 'x'
    edge_attr: str | None = 'edge_attr'
    direction: str = 'both'
    atol: float | None = None

    def __post_init__(self) -> None:
        check_choice('direction', self.direction, DIRECTIONS)
        if self.kind not in DIRECTIONAL and self.direction != 'both':
            raise ValueError(
                f'{self.name.upper()} sees both directions of an edge: leave out '
                f"direction={self.direction!r}, or use test='1-wl' or 'sswl'"
            )

    @property
    def kind(self) -> str:
        name = self.name.lower() if isinstance(self.name, str) else self.name
        return check_choice('test', name, TESTS)

    @property
    def has_rounds(self) -> bool:
        return self.kind != 'isomorphism'

    @property
    def labels(self) -> set[str]:
        """The attributes that it sees."""
        implied = implied_keys(self.node_attr == 'x', self.edge_attr == 'edge_attr')
        return {key for key in (self.node_attr, self.edge_attr, *implied) if key is not None}

    def of_graphs(self, graphs: Any, num_rounds: int | None) -> Tensor:
        (num_rounds,), collection, graph = self._collect(graphs, [num_rounds], at_once=False)
        sizes, device = collection.num_nodes, graph.color.device

        # At stability each test refines the one below, which may leave it few graphs to look at.
        ids = sizes.unique(return_inverse=True)[1]
        if num_rounds is None or self.kind == '1-wl':
            color = run_rounds(graph, num_rounds, self.direction).color.long()
            owner = torch.repeat_interleave(sizes).to(device)
            ids = split_by_multiset(ids.to(device), owner, color).cpu()
        if order := _FOLKLORE.get(self.kind):
            for k in range(2 if num_rounds is None else order, order + 1):
                ids = folklore.split_classes(ids, k, num_rounds, graph, collection)
        elif self.kind != '1-wl':
            test, count = self._on_pairs(graph, sizes), ids.bincount().tolist()
            keys = [
                (c, count[c] > 1 and test.digest(i, num_rounds)) for i, c in enumerate(ids.tolist())
            ]
            ids = label_ids('classes', keys, ids.device)
        return by_first_appearance(ids).to(device)

    def of_nodes(self, graphs: Any, rounds: Sequence[int | None]) -> list[Tensor]:
        """After each number of rounds, or at stability."""
        rounds, collection, graph = self._collect(graphs, rounds)
        if order := _FOLKLORE.get(self.kind):
            loops = [torch.arange(size).expand(2, -1) for size in collection.num_nodes.tolist()]
            return folklore.pair_classes(order, rounds, graph, collection, loops)
        if self.kind != '1-wl':
            return self._on_pairs(graph, collection.num_nodes).classes(rounds, None)
        numbers = [graph.num_nodes if each is None else each for each in rounds]
        lineage = run_rounds(graph, max(numbers), self.direction)
        return [lineage.numbered_at(each) for each in numbers]

    def of_pairs(self, graphs: Any, pairs: Sequence[Tensor], num_rounds: int | None) -> Tensor:
        """For some ordered pairs of nodes of each graph. 1-WL sees only their two colours."""
        rounds, collection, graph = self._collect(graphs, [num_rounds])
        if order := _FOLKLORE.get(self.kind):
            return folklore.pair_classes(order, rounds, graph, collection, pairs)[0]
        if self.kind != '1-wl':
            return self._on_pairs(graph, collection.num_nodes).classes(rounds, pairs)[0]
        color = run_rounds(graph, rounds[0], self.direction).color.long().cpu()
        parts = zip(color.split(collection.num_nodes.tolist()), pairs, strict=True)
        return number(torch.cat([own[ends].T for own, ends in parts]))

    def _on_pairs(self, graph: Graph, sizes: Tensor) -> Any:
        if self.kind in local.RULES:
            return local.Pairs(self.kind, self.direction, graph, sizes)
        return Forms(graph, sizes)

    def _collect(
        self, graphs: Any, rounds: Sequence[int | None], at_once: bool = True
    ) -> tuple[list[int | None], Collection, Graph]:
        """Checks the rounds, and the memory for all graphs ``at_once`` or else for the largest."""
        checked = list(map(check_rounds, rounds))
        if not self.has_rounds and set(checked) != {None}:
            raise ValueError("test='isomorphism' has no rounds: leave out num_rounds, or --rounds")
        collection = collect(graphs, self.node_attr, self.edge_attr)
        sizes = collection.num_nodes.tolist()
        if order := _FOLKLORE.get(self.kind):
            folklore.check_size(order, max(sizes, default=0))
        elif self.kind in local.RULES:
            count = sum(n * n for n in sizes) if at_once else max(sizes, default=0) ** 2
            work = f'{self.kind.upper()} on {count:,} pairs of nodes'
            check_memory(local.BYTES * count, work, "use smaller graphs, or test='1-wl'")
        return checked, collection, collection.graph(self.atol)
