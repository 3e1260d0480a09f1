"""Exact features of a link, from the distances of all nodes to its two ends."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from tqdm.auto import tqdm

from pyg_csc._graph.edges import check_ids, check_links, to_edges, typed_edges, unpack
from pyg_csc._graph.inward import is_inward
from pyg_csc._numba import links as rows
from pyg_csc._utils.checks import MAX_NODES, check_int, check_type
from pyg_csc._utils.resources import check_memory
from pyg_csc.wl.link_counts import SimpleGraph, compiled_sums, plain_sums

NUM_HOPS = 3
_SMALL = 20_000  # Up to this many links times edges, the plain twin is quick, and compiles nothing.
_COUNT, _WEIGHT = 0, 1


def link_features(
    edge_index: Any,
    edge_label_index: Tensor,
    num_nodes: int | tuple[int, int] | None = None,
    *,
    num_hops: int = NUM_HOPS,
    directed: bool | None = None,
    return_names: bool = False,
    progress: bool | None = None,
) -> Any:
    """For each link, exact counts of the nodes and paths around it, in the graph without that link.

    They are the counts that BUDDY (`Chamberlain et al., 2023 <https://arxiv.org/abs/2209.15486>`_)
    and MPLP (`Dong et al., 2024 <https://arxiv.org/abs/2309.00976>`_) estimate. The first three
    columns are the common neighbours, resource allocation and Adamic-Adar.
    Loops, parallel edges and weights do not count.

    Each 64 links take at most ``num_hops`` passes over the edges within reach of any of them.

    Args:
        edge_index: The edges, in any of PyG's forms. The links may be among them.
        edge_label_index: The links, of shape ``[2, num_links]``.
        num_nodes: A pair of numbers means a bipartite graph, whose sources and targets are numbered
            apart, as in one edge type of a ``HeteroData``.
        num_hops: The greatest distance that is told from greater ones.
        directed: Whether (u, v) and (v, u) are two links; by default, if some edge has no reverse
            and the graph is no sampled batch.
        return_names: Whether to return the names of the columns too.
        progress: Whether to show a bar on stderr; by default in a terminal, after two seconds.

    Returns:
        Floats of shape ``[num_links, k]``, where k depends on ``num_hops`` alone.

    Notes:
        A column that ends in ``_weighted`` sums 1 / degree over its nodes, or 1 / √(ab) over its
        edges or its paths' middle edges, whose ends have the degrees a and b.

        - ``nodes_i_j``: the nodes at distance i from the source and j from the target, or ``far``.
        - ``paths_3``: the paths of three edges between the ends. ``walks_3`` sums 1 / (ab).
        - ``edges_among_common``: the edges between two common neighbours.
        - ``triangles_source``, ``triangles_target``: the edges between two neighbours of an end.
        - ``degree_out_source`` and its like: the edges out of each end, and into it.
        - ``common_out_in`` and its like: the nodes that the source has an edge to, and the target
          one from.
        - ``reverse``: 1 if a directed link's reverse is an edge.

        Only the last three look at directions. In an undirected graph, two columns that swapping
        the ends would exchange hold the lesser value and then the greater. No bit depends on the
        numbering of the nodes or on the threads, each of which takes about 110 bytes a node.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> edge_index, links = KarateClub()[0].edge_index, torch.tensor([[0, 0], [1, 33]])
        >>> features, names = csc.wl.link_features(edge_index, links, return_names=True)
        >>> names[0], features[:, 0]
        ('nodes_1_1', tensor([7., 4.]))
    """
    num_hops = check_int('num_hops', num_hops, 1, 16)
    check_type('directed', directed, (bool, type(None)), 'a bool')
    graph, links = _read(edge_index, edge_label_index, num_nodes)
    if directed is None:  # A sampled batch has one direction of most edges, whatever the graph has.
        directed = graph.is_directed and not is_inward(edge_index)
    if not directed:
        graph.matrix.data[:] = rows.OUT | rows.IN
    names, places, other_way = zip(*_columns(num_hops), strict=True)
    check_memory(4 * len(links) * len(names), f'{len(links):,} links', 'give fewer at a time')
    features = torch.empty(len(links), len(names))
    scale = torch.tensor([1, graph.unit], dtype=torch.float64)
    is_first = torch.tensor([a <= b for a, b in zip(places, other_way, strict=True)])

    def take(numbers: ndarray, sums: Tensor) -> None:
        values = (sums * scale).flatten(1)
        own, other = values[:, places], values[:, other_way]
        if not directed:  # The lesser of the two ends' values comes first.
            own = torch.where(is_first, own.minimum(other), own.maximum(other))
            own[:, -1] = 0
        features[numbers] = own.to(features.dtype)
        bar.update(len(numbers))

    hidden, delay = None if progress is None else not progress, 0 if progress else 2
    with tqdm(total=len(links), disable=hidden, leave=False, delay=delay, unit='link') as bar:
        if len(links) * (graph.matrix.nnz + graph.matrix.shape[0]) <= _SMALL:
            take(np.arange(len(links)), plain_sums(graph, links, num_hops))
        else:
            compiled_sums(graph, links, num_hops, take)
    _check_joined(features, names, links)
    features = features.to(edge_label_index.device)
    return (features, list(names)) if return_names else features


def names_of(num_hops: int) -> list[str]:
    return [name for name, _, _ in _columns(num_hops)]


def _check_joined(features: Tensor, names: tuple[str, ...], links: ndarray) -> None:
    """A disjoint batch has the sources first and then the targets, and no path between two."""
    if len(links) >= 8 and (links.T.ravel() == np.arange(links.size)).all():
        is_joint = [name.startswith('nodes') and 'far' not in name for name in names]
        if features.any() and not features[:, is_joint].any():
            raise ValueError(
                'each end of a link has a subgraph of its own, as after disjoint=True or a '
                'time_attr, so that there is nothing to count: pass the edges of the whole graph, '
                'or those from before the links'
            )


def _read(edge_index: Any, links: Tensor, num_nodes: Any) -> tuple[SimpleGraph, ndarray]:
    """The targets of a bipartite graph are numbered after its sources."""
    links, shift = check_links(links).cpu().long(), 0
    shape = (
        edge_index.sparse_size()
        if hasattr(edge_index, 'as_tensor')
        else unpack(edge_index)[3][::-1]
    )
    if num_nodes is None and None not in shape and len(set(shape)) > 1:
        num_nodes = shape
    if isinstance(num_nodes, tuple | list):
        shift, rest = (check_int('num_nodes', each, 0, MAX_NODES // 2) for each in num_nodes)
        edges, sizes, size = typed_edges(edge_index, shift, rest), (shift, rest), shift + rest
    else:
        edges = to_edges(edge_index, num_nodes)
        size = edges.num_nodes
        if num_nodes is None and links.numel():  # A node may have no edge.
            size = to_edges(edge_index, max(size, min(int(links.max()) + 1, MAX_NODES))).num_nodes
        sizes = size, size
    for ids, count in zip(links, sizes, strict=True):
        check_ids('edge_label_index', ids, count)
    source, target = edges.arrays()
    graph = SimpleGraph.of(source, target + shift if shift else target, size)
    return graph, np.ascontiguousarray(links.T.numpy() + np.array([0, shift]))


def _columns(num_hops: int) -> list[tuple[str, int, int]]:
    """Each column's name, its place among the sums, and its place if the ends were swapped."""
    width = num_hops + 1
    rest, distances = width**2 - 1, [*range(1, width), 'far']
    found = []

    def add(name: str, row: int, other: int, part: int = _COUNT) -> None:
        found.append((name, 2 * row + part, 2 * other + part))

    def add_both(name: str, row: int, other: int) -> None:
        add(name, row, other)
        add(f'{name}_weighted', row, other, _WEIGHT)

    for row in range(rest):
        i, j = divmod(row, width)
        add_both(f'nodes_{distances[i]}_{distances[j]}', row, j * width + i)
        if row == 0:
            add('adamic_adar', rest + rows.COMMON, rest + rows.COMMON, _WEIGHT)
    add_both('paths_3', rest + rows.PATHS, rest + rows.PATHS)
    add('walks_3', rest + rows.WALKS, rest + rows.WALKS, _WEIGHT)
    add_both('edges_among_common', rest + rows.AMONG_COMMON, rest + rows.AMONG_COMMON)
    for i, end in enumerate(('source', 'target')):
        add_both(f'triangles_{end}', rest + rows.TRIANGLES + i, rest + rows.TRIANGLES + 1 - i)
    for i, name in enumerate(('out_source', 'in_source', 'out_target', 'in_target')):
        add(f'degree_{name}', rest + rows.DEGREES + i, rest + rows.DEGREES + (i ^ 2))
    for i, name in enumerate(('out_out', 'out_in', 'in_out', 'in_in')):
        add(f'common_{name}', rest + rows.WEDGES + i, rest + rows.WEDGES + i)
    add('reverse', rest + rows.REVERSE, rest + rows.REVERSE)
    return found
