"""The built-in graphs that tell the tests apart. No two of them are isomorphic."""

from functools import cache
from typing import NamedTuple

import networkx as nx
import numpy as np
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._graph.from_networkx import to_data
from pyg_csc.datasets.generated import furer
from pyg_csc.transforms import AddPatternCounts
from pyg_csc.wl import classes

# Each is at least as strong as those before it, but for one pair: spd-wl and subgraph-wl.
LADDER = ('1-wl', 'spd-wl', 'subgraph-wl', 'sswl', 'local-2-fwl', '2-fwl', '3-fwl', 'isomorphism')
SUBGRAPHS = (*(f'cycle{k}' for k in range(3, 9)), 'clique4', 'clique5')
_SMALL = 40  # Subgraphs are counted only in graphs of up to this many nodes.
# A triangle with two paths in place of each edge: 2-FWL counts it, and its local form does not.
_WIDE_TRIANGLE = [(u, (i, k)) for i in range(3) for k in range(2) for u in (i, (i + 1) % 3)]


class Ladder(NamedTuple):
    """Two graphs of one ``group`` are a pair: any small graphs, or a Fürer graph and its
    twisted twin.
    """

    graphs: list[Data]
    names: list[str]
    group: ndarray
    pairs: ndarray  # All of them, the smallest first.
    separated: dict[str, ndarray]  # The pairs that each test tells apart.
    patterns: dict[str, nx.Graph]  # Those of six nodes, by their numbers in the atlas.
    own_pair: dict[str, int]  # Each one's Fürer graphs.


@cache
def ladder() -> Ladder:
    atlas = {f'G{i}': g for i, g in enumerate(nx.graph_atlas_g()) if 1 < len(g) <= 6}
    patterns = {name: g for name, g in atlas.items() if len(g) == 6 and nx.is_connected(g)}
    bases = {f'C{k}': nx.cycle_graph(k) for k in (3, 4, 5, 7, 8)}
    bases |= {f'K{k}': nx.complete_graph(k) for k in (4, 5)}
    bases |= patterns | {'the wide triangle': nx.Graph(_WIDE_TRIANGLE)}
    graphs = [furer(base, twisted) for base in bases.values() for twisted in (False, True)]
    names = [f'{kind}Fürer graph of {name}' for name in bases for kind in ('', 'twisted ')]
    group = np.r_[1 + np.arange(len(graphs)) // 2, [0] * len(atlas)]
    graphs, names = graphs + [to_data(g) for g in atlas.values()], [*names, *atlas]

    pairs = np.argwhere(np.triu(group[:, None] == group, 1))
    bulk = np.array([graph.num_nodes * 2**32 + graph.num_edges for graph in graphs])
    pairs = pairs[bulk[pairs].sum(axis=1).argsort(kind='stable')]
    separated = {
        test: np.not_equal(*classes(graphs, test).numpy()[pairs.T]) for test in LADDER[:-2]
    }
    place = {int(first): index for index, first in enumerate(pairs[:, 0])}
    own = {name: place[2 * i] for i, name in enumerate(bases)}
    # 3-FWL counts the patterns of treewidth up to 3. On six nodes the heuristic is exact.
    separated['3-fwl'], separated['isomorphism'] = np.ones((2, len(pairs)), bool)
    for name, base in bases.items():
        separated['3-fwl'][own[name]] = nx.approximation.treewidth_min_fill_in(base)[0] <= 3
    return Ladder(graphs, names, group, pairs, separated, patterns, {k: own[k] for k in patterns})


def first_that_differs(pattern: str, candidates: ndarray) -> int | None:
    """The first of some pairs whose two graphs hold different numbers of a subgraph."""
    graphs, pairs = ladder().graphs, ladder().pairs
    small = (int(i) for i in candidates if graphs[pairs[i, 0]].num_nodes <= _SMALL)
    return next(
        (i for i in small if len({_count(pattern, g) for g in pairs[i].tolist()}) > 1), None
    )


@cache
def _count(pattern: str, graph: int) -> int:
    return int(_counter(pattern)(ladder().graphs[graph]).pattern_counts)


@cache
def _counter(pattern: str) -> AddPatternCounts:
    return AddPatternCounts(pattern, 'graph')
