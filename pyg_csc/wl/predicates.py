"""The two halves of "a colouring is stable". The arguments are those of :func:`refine`."""

from typing import Any

import torch

from pyg_csc._utils.checks import check_choice
from pyg_csc.wl.coloring import first_members
from pyg_csc.wl.graph import to_graph
from pyg_csc.wl.portable import split_by_neighbors
from pyg_csc.wl.refinement import DIRECTIONS, run_rounds


def is_equitable(
    edge_index: Any,
    color: Any,
    edge_attr: Any = None,
    direction: str = 'both',
    *,
    atol: float | None = None,
) -> bool:
    """Whether a partition is equitable: nodes of one colour see the same multiset of colours.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])  # A path of three nodes.
        >>> [csc.wl.is_equitable(edge_index, torch.tensor(c)) for c in ([0, 1, 0], [0, 0, 0])]
        [True, False]
    """
    graph = to_graph(edge_index, color, edge_attr, None, atol)
    return len(run_rounds(graph, 1, direction).counts) == 1


def is_weak(
    edge_index: Any,
    color: Any,
    edge_attr: Any = None,
    direction: str = 'both',
    *,
    atol: float | None = None,
) -> bool:
    """Whether nodes that see the same multiset of colours all have one colour.

    Refinement from a single colour ends both equitable and weak. From node labels it need not end
    weak: the two ends of a path of three nodes see the same, whatever their own labels.

    Reference: Definition 2.1 of `Desai et al., 2021
    <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])  # A path of three nodes.
        >>> [csc.wl.is_weak(edge_index, torch.tensor(c)) for c in ([0, 1, 0], [0, 1, 2])]
        [True, False]
    """
    check_choice('direction', direction, DIRECTIONS)
    graph = to_graph(edge_index, color, edge_attr, None, atol)
    view = split_by_neighbors(graph, direction, graph.color, torch.zeros_like(graph.color))
    return torch.equal(graph.color, graph.color[first_members(view)][view])
