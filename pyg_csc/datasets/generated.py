"""Suites that need no file. Each takes PyG's ``transform`` and ``pre_transform``."""

import itertools
from collections.abc import Iterable

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from pyg_csc._graph.from_networkx import to_data
from pyg_csc._utils.checks import check_int
from pyg_csc.datasets.suite import Suite, Transform

_SKIPS = (2, 3, 4, 5, 6, 9, 11, 12, 13, 16)
_MAX_DEGREE = 12  # A CFI graph has 2^(d - 1) nodes for one of degree d.


class Atlas(Suite):
    """Every graph of 1 to ``max_nodes`` nodes, smallest first: 1,252 for 7, which is the most.

    Example:
        >>> import pyg_csc as csc
        >>> [graph.num_nodes for graph in csc.datasets.Atlas(max_nodes=3)]
        [1, 2, 2, 3, 3, 3, 3]
    """

    def __init__(
        self, max_nodes: int = 7, *, transform: Transform = None, pre_transform: Transform = None
    ) -> None:
        check_int('max_nodes', max_nodes, maximum=7)
        graphs = (graph for graph in nx.graph_atlas_g() if 0 < len(graph) <= max_nodes)
        super().__init__(map(to_data, graphs), transform, pre_transform)


class CSL(Suite):
    """Circular skip links: cycles of 41 nodes with chords of one length.

    ``y`` is one of ten lengths, each in ``num_copies`` relabellings. 1-WL tells none apart, and
    2-FWL all ten.

    Reference: `Murphy et al., 2019 <https://arxiv.org/abs/1903.02541>`_.

    Example:
        >>> import pyg_csc as csc
        >>> graphs = csc.datasets.CSL()
        >>> len(graphs), csc.wl.distinguishes(graphs[0], graphs[-1])
        (150, False)
    """

    def __init__(
        self,
        num_copies: int = 15,
        *,
        seed: int = 0,
        transform: Transform = None,
        pre_transform: Transform = None,
    ) -> None:
        random, graphs = np.random.default_rng(check_int('seed', seed, 0)), []
        for label, skip in enumerate(_SKIPS):
            for _ in range(check_int('num_copies', num_copies)):
                graph = nx.empty_graph(41)
                name = random.permutation(41).tolist()
                graph.add_edges_from(
                    (name[u], name[v]) for u, v in nx.circulant_graph(41, [1, skip]).edges
                )
                graphs.append(to_data(graph).update({'y': torch.tensor([label])}))
        super().__init__(graphs, transform, pre_transform)


class CFI(Suite):
    """Pairs of Cai, Fürer and Immerman: graphs 2p and 2p + 1 differ by one twisted edge.

    They are never isomorphic, and k-FWL tells them apart exactly when the treewidth of their base
    graph is at most k. ``y`` is 1 for the twisted graph.

    Args:
        bases: Connected networkx graphs whose degrees are all at least 2. By default the complete
            graphs on 3, 4 and 5 nodes, which need 2-FWL, 3-FWL and more.

    Example:
        >>> import pyg_csc as csc
        >>> first, second = csc.datasets.CFI()[:2]
        >>> [csc.wl.distinguishes(first, second, test) for test in ('1-wl', '2-fwl')]
        [False, True]
    """

    def __init__(
        self,
        bases: Iterable[nx.Graph] | None = None,
        *,
        transform: Transform = None,
        pre_transform: Transform = None,
    ) -> None:
        bases = [nx.complete_graph(n) for n in (3, 4, 5)] if bases is None else list(bases)
        for index, base in enumerate(bases or [None]):
            if not (
                type(base) is nx.Graph
                and len(base) > 2
                and nx.is_connected(base)
                and nx.number_of_selfloops(base) == 0
                and all(2 <= degree <= _MAX_DEGREE for _, degree in base.degree)
            ):
                raise ValueError(
                    f'bases[{index}] must be a connected nx.Graph without loops, with degrees '
                    f'from 2 to {_MAX_DEGREE}'
                )
        graphs = (_cfi(base, twisted) for base in bases for twisted in (False, True))
        super().__init__(graphs, transform, pre_transform)


class RandomRegular(Suite):
    """Random graphs in which every node has one ``degree``, so that 1-WL tells none apart.

    Example:
        >>> import pyg_csc as csc
        >>> graphs = csc.datasets.RandomRegular(num_graphs=5, num_nodes=10, degree=3)
        >>> graphs[0].num_edges, len({csc.wl.fingerprint(graph) for graph in graphs})
        (30, 1)
    """

    def __init__(
        self,
        num_graphs: int = 50,
        num_nodes: int = 16,
        degree: int = 3,
        *,
        seed: int = 0,
        transform: Transform = None,
        pre_transform: Transform = None,
    ) -> None:
        if check_int('degree', degree, 0, check_int('num_nodes', num_nodes) - 1) * num_nodes % 2:
            raise ValueError(f'num_nodes times degree must be even, got {num_nodes} and {degree}')
        random = np.random.default_rng(check_int('seed', seed, 0))
        count = check_int('num_graphs', num_graphs)
        graphs = (nx.random_regular_graph(degree, num_nodes, random) for _ in range(count))
        super().__init__(map(to_data, graphs), transform, pre_transform)


def rook_and_shrikhande() -> list[Data]:
    """The two strongly regular graphs with the parameters (16, 6, 2, 2)."""
    cells = list(itertools.product(range(4), repeat=2))
    return [
        to_data(
            nx.Graph([((x, y), ((x + a) % 4, (y + b) % 4)) for x, y in cells for a, b in moves])
        )
        for moves in ([(0, 1), (0, 2), (1, 0), (2, 0)], [(0, 1), (1, 0), (1, 1)])
    ]


def furer(base: nx.Graph, twisted: bool) -> Data:
    """A node for each even set of a base node's edges; two are joined if they agree on their edge.

    A test tells it from the twisted one exactly when it counts the base's homomorphisms.
    """
    graph = nx.Graph()
    for v in base:
        sets = (itertools.combinations(base[v], k) for k in range(0, base.degree[v] + 1, 2))
        graph.add_nodes_from((v, each) for each in itertools.chain(*sets))
    twist = set(next(iter(base.edges))) if twisted else None
    graph.add_edges_from(
        ((v, a), (w, b))
        for (v, a), (w, b) in itertools.combinations(list(graph), 2)
        if w in base[v] and ((w in a) == (v in b)) != ({v, w} == twist)
    )
    return to_data(graph)


def _cfi(base: nx.Graph, twisted: bool) -> Data:
    """A node for each even set of a base node's edges, joined to the 0 or 1 end of each edge."""
    base, graph = nx.convert_node_labels_to_integers(base), nx.Graph()
    for v in base:
        for bits in itertools.product((0, 1), repeat=base.degree[v]):
            if sum(bits) % 2 == 0:
                graph.add_edges_from(
                    ((v, bits), (v, w, b)) for w, b in zip(base[v], bits, strict=True)
                )
    for index, (v, w) in enumerate(base.edges):
        twist = twisted and index == 0
        graph.add_edges_from(((v, w, b), (w, v, b ^ twist)) for b in (0, 1))
    return to_data(graph).update({'y': torch.tensor([int(twisted)])})
