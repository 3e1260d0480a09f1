"""A pattern: its symmetries, an order to place it in, and what it folds into."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import networkx as nx

MAX_SIZE = 10

Edges = frozenset[tuple[int, int]]  # Each with its smaller node first.
_NAMED = {'cycle': nx.cycle_graph, 'clique': nx.complete_graph, 'path': nx.path_graph}


class Pattern:
    """Its nodes are numbered so that each is adjacent to an earlier one. 0 is the first that was
    given, and 1 the first of its neighbours.
    """

    def __init__(self, given: Any) -> None:
        graph = given
        if isinstance(given, str) and (
            name := re.fullmatch(r'(cycle|clique|path)([3-9]|10)', given)
        ):
            graph = _NAMED[name[1]](int(name[2]))
        if not (
            isinstance(graph, nx.Graph)
            and not (graph.is_directed() or graph.is_multigraph() or nx.number_of_selfloops(graph))
            and 2 <= len(graph) <= MAX_SIZE
            and nx.is_connected(graph)
        ):
            raise ValueError(
                "a pattern must be a name such as 'cycle5', 'clique4' or 'path3', or a connected "
                f'networkx.Graph without loops, of 2 to {MAX_SIZE} nodes, got {given!s}'
            )
        order = list(next(iter(graph.edges)))
        while rest := [v for v in graph if v not in order]:  # The most constrained comes next.
            order.append(max(rest, key=lambda v: (len({*graph[v]} & {*order}), graph.degree[v])))
        self.name, self.size = given if isinstance(given, str) else str(given), len(order)
        self.edges = _edges((order.index(u), order.index(v)) for u, v in graph.edges)
        self.is_clique = len(self.edges) == math.comb(self.size, 2)

    @cached_property
    def orbits(self) -> list[list[int]]:
        """Where the automorphisms that fix the nodes before it can take each node."""
        return [
            [
                j
                for j in range(i, self.size)
                if _alike(self.edges, [*range(i), i], self.edges, [*range(i), j])
            ]
            for i in range(self.size)
        ]

    @property
    def num_automorphisms(self) -> int:
        return math.prod(map(len, self.orbits))

    def plan(self, injective: bool) -> list[list[int]]:
        """The rows of ``Plans``. The symmetries are broken as by Grochow and Kellis (2007)."""
        nodes, reach = range(self.size), nx.shortest_path_length(nx.Graph(list(self.edges)), 0)
        joined = [sum(1 << j for j in range(i) if (j, i) in self.edges) for i in nodes]
        after = [sum(1 << j for j in range(i) if injective and i in self.orbits[j]) for i in nodes]
        return [
            row + [0] * (MAX_SIZE - self.size) for row in (joined, after, [reach[i] for i in nodes])
        ]


@cache
def foldings(edges: Edges, num_roots: int) -> list[tuple[Edges, int]]:
    """Graphs and factors whose homomorphisms add up to the pattern's injective ones, by Möbius
    inversion over the ways to merge its nodes (Curticapean, Dell and Marx, 2017).

    The roots are the nodes below ``num_roots``. Each node, or each edge, of the pattern is the
    root in turn.
    """
    size, roots = max(map(max, edges)) + 1, range(num_roots)
    both_ways = [*edges, *((v, u) for u, v in edges)]
    choices: list[Sequence[tuple[int, ...]]] = [[()], [(v,) for v in range(size)], both_ways]
    orders = ([*own, *(v for v in range(size) if v not in own)] for own in choices[num_roots])
    rooted = Counter(_edges((order.index(u), order.index(v)) for u, v in edges) for order in orders)
    found = Counter[Edges]()
    for own, times in _distinct(rooted, roots):
        for block in _partitions(own, size):
            factors = ((-1) ** (k - 1) * math.factorial(k - 1) for k in Counter(block).values())
            found[_edges((block[u], block[v]) for u, v in own)] += times * math.prod(factors)
    return _distinct(found, roots)


def _distinct(factors: Counter[Edges], roots: range) -> list[tuple[Edges, int]]:
    """Adds up the factors of isomorphic graphs."""
    buckets, total = defaultdict[Any, list[Edges]](list), Counter[Edges]()
    for edges, factor in factors.items():
        graph = nx.Graph(list(edges))
        seen = [sorted(graph.degree[w] for w in graph[v]) for v in sorted(graph)]
        bucket = buckets[str((seen[: len(roots)], sorted(seen)))]
        if (
            twin := next((each for each in bucket if _alike(each, roots, edges, roots)), None)
        ) is None:
            bucket.append(twin := edges)
        total[twin] += factor
    return [(edges, factor) for edges, factor in total.items() if factor]


def _partitions(edges: Edges, size: int, block: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
    """Each node's block, for every partition that keeps adjacent nodes apart."""
    if (v := len(block)) == size:
        yield block
        return
    for choice in range(max(block, default=-1) + 2):
        if not any(block[u] == choice and (u, v) in edges for u in range(v)):
            yield from _partitions(edges, size, (*block, choice))


def _edges(pairs: Any) -> Edges:
    return frozenset((min(pair), max(pair)) for pair in pairs)


def _marked(edges: Edges, roots: Any) -> nx.Graph:
    graph = nx.Graph(list(edges))
    nx.set_node_attributes(graph, 'none', 'root')
    nx.set_node_attributes(graph, {v: f'root {i}' for i, v in enumerate(roots)}, 'root')
    return graph


def _alike(a: Edges, a_roots: Any, b: Edges, b_roots: Any) -> bool:
    return nx.vf2pp_is_isomorphic(_marked(a, a_roots), _marked(b, b_roots), 'root')
