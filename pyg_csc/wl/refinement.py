from typing import Any

import torch

from pyg_csc._utils.checks import MAX_NODES, check_choice, check_int
from pyg_csc.wl.coloring import Coloring, Lineage
from pyg_csc.wl.compiled import refine_compiled
from pyg_csc.wl.graph import Graph, to_graph
from pyg_csc.wl.portable import refine_portable
from pyg_csc.wl.small import as_small

DIRECTIONS = ('both', 'in', 'out')


def refine(
    edge_index: Any,
    x: Any = None,
    edge_attr: Any = None,
    num_nodes: Any = None,
    num_rounds: int | None = None,
    direction: str = 'both',
    *,
    backend: str = 'auto',
    atol: float | None = None,
) -> Coloring:
    """Exact colour refinement: the 1-dimensional Weisfeiler-Leman test (1-WL).

    In each round, two nodes keep a common colour if they see the same multiset of (direction,
    edge label, neighbour's colour). At stability this is the coarsest equitable refinement of the
    node labels. Parallel edges and self-loops count.

    Args:
        edge_index: The edges, as an ``edge_index``, an ``EdgeIndex``, or a transposed adjacency
            matrix (torch.sparse or ``SparseTensor``); or a dictionary of those by edge type, with
            dictionaries for the next three arguments too. A ``Data``, ``Batch`` or ``HeteroData``
            also supplies those of the three that are not given, and its weights and types are then
            labels too. A ``TemporalData`` has an edge for each event, labelled by its ``msg``.
        x: Node labels: a vector or matrix of any dtype, or a list. Rows are compared by value.
        edge_attr: Edge labels, likewise. By default the values of a sparse matrix.
        num_nodes: By default the rows of ``x``, or else as many as the edges need.
        num_rounds: The most rounds to run; by default, until stable.
        direction: ``'in'`` looks at the edges that arrive, as message passing does; ``'out'`` at
            those that leave; ``'both'`` at both, kept apart.
        backend: ``'numba'`` runs on the CPU in O((n + m) log n). ``'torch'`` stays on the
            tensors' device, and sorts the edges in each round. ``'auto'`` goes by the device.
        atol: Float labels whose entries all lie this close are one label, and so is a chain of
            them. By default those are that differ only by rounding; with 0, only equal ones.

    Notes:
        A difference counts as rounding if it is at most 6.4e-5 of the values in float32, or 6.4e-13
        in float64, and the data show that it is no chance: far more labels lie that close than a
        little further apart, or two graphs hold the same numbers but for such errors. So continuous
        features stay apart, however many there are. Whole numbers, and columns of decimals with up
        to six digits, are exact. A chain longer than ten times ``atol`` is refused.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])  # A path of three nodes.
        >>> csc.wl.refine(edge_index).color
        tensor([0, 1, 0])
        >>> csc.wl.refine(edge_index, x=['C', 'C', 'O']).color
        tensor([0, 1, 2])
    """
    num_rounds = check_rounds(num_rounds)
    # One round more than was asked for shows whether the last was stable.
    limit = None if num_rounds is None else num_rounds + 1
    is_usual = x is None and edge_attr is None and num_nodes is None and backend == 'auto'
    if is_usual and (small := as_small([edge_index], atol=atol)):
        check_choice('direction', direction, DIRECTIONS)
        color, parent, counts = small.lineage(limit, direction)
        lineage = Lineage(torch.from_numpy(color), torch.from_numpy(parent), counts.tolist())
        return Coloring(lineage, num_rounds, None)
    graph = to_graph(edge_index, x, edge_attr, num_nodes, atol)
    return Coloring(run_rounds(graph, limit, direction, backend), num_rounds, graph.node_types)


def run_rounds(
    graph: Graph, num_rounds: int | None, direction: str = 'both', backend: str = 'auto'
) -> Lineage:
    check_choice('direction', direction, DIRECTIONS)
    if len(graph.source) > MAX_NODES:
        raise ValueError(f'a graph may have at most {MAX_NODES:,} nodes and as many edges')
    if check_choice('backend', backend, ('auto', 'numba', 'torch')) == 'auto':
        backend = 'numba' if graph.color.device.type == 'cpu' else 'torch'
    limit = graph.num_nodes if num_rounds is None else min(num_rounds, graph.num_nodes)
    return (refine_compiled if backend == 'numba' else refine_portable)(graph, direction, limit)


def check_rounds(num_rounds: int | None) -> int | None:
    return None if num_rounds is None else check_int('num_rounds', num_rounds, 0)
