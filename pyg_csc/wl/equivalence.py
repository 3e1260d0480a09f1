"""Which whole graphs a test tells apart."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._checks import check_choice
from pyg_csc.wl import folklore
from pyg_csc.wl.collection import collect
from pyg_csc.wl.coloring import by_first_appearance
from pyg_csc.wl.portable import split_by_multiset
from pyg_csc.wl.refinement import check_rounds, run_rounds

# The nodes in a tuple, by each name of a test. k-FWL is as strong as (k + 1)-WL.
TESTS = {'1-wl': 1, '2-fwl': 2, '3-wl': 2, '3-fwl': 3, '4-wl': 3}


def classes(
    graphs: Any,
    test: str = '1-wl',
    num_rounds: int | None = None,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
) -> Tensor:
    """A class id for each graph: two share one exactly when the test cannot tell them apart.

    Graphs in different classes are certainly not isomorphic. 1-WL is exact. The folklore tests
    compare hashes, whose rare collision can only merge two classes.

    Args:
        graphs: A sequence of ``Data``, a ``Dataset`` or a ``Batch``.
        test: ``'1-wl'``, ``'2-fwl'`` (also called ``'3-wl'``) or ``'3-fwl'`` (``'4-wl'``). A round
            of k-FWL on n nodes takes n^(k + 1) steps and 8 (k + 2) n^k bytes.
        num_rounds: How many rounds to run; by default, until stable. Under either of its names, a
            higher test counts the rounds of k-FWL.
        node_attr: The attribute with the node labels. It is not used if ``None`` or absent.
        edge_attr: The attribute with the edge labels, likewise.

    Returns:
        Ids from 0, in order of first appearance.

    Raises:
        ValueError: A graph needs more memory than is free. This is checked before any work.
    """
    order, num_rounds = order_of(test), check_rounds(num_rounds)
    collection = collect(graphs, node_attr, edge_attr)
    sizes, graph = collection.num_nodes, collection.graph()
    device = graph.color.device
    if order > 1 and collection.num_graphs:
        folklore.check_size(order, int(sizes.max()))

    # At stability each test refines the one below, which may leave it few graphs to look at.
    ids = sizes.unique(return_inverse=True)[1]
    for k in range(1 if num_rounds is None else order, order + 1):
        if k == 1:
            color = run_rounds(graph, num_rounds).color.long()
            owner = torch.repeat_interleave(sizes).to(device)
            ids = split_by_multiset(ids.to(device), owner, color).cpu()
        else:
            ids = folklore.split_classes(ids, k, num_rounds, graph, collection)
    return by_first_appearance(ids).to(device)


def distinguishes(
    g1: Data,
    g2: Data,
    test: str = '1-wl',
    num_rounds: int | None = None,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
) -> bool:
    """Whether the test tells two graphs apart. The arguments are those of :func:`classes`."""
    return bool(classes([g1, g2], test, num_rounds, node_attr, edge_attr)[1])


def node_classes(
    graphs: Any,
    test: str,
    rounds: Sequence[int | None],
    node_attr: str | None,
    edge_attr: str | None,
) -> list[Tensor]:
    """A class id for every node of the graphs, after each number of rounds or at stability."""
    order, collection = order_of(test), collect(graphs, node_attr, edge_attr)
    rounds, graph = [check_rounds(each) for each in rounds], collection.graph()
    if order > 1:
        folklore.check_size(order, int(collection.num_nodes.max()))
        return folklore.node_colors(order, rounds, graph, collection)
    numbers = [graph.num_nodes if each is None else each for each in rounds]
    lineage = run_rounds(graph, max(numbers))
    return [by_first_appearance(lineage.at(each)) for each in numbers]


def order_of(test: str) -> int:
    return TESTS[check_choice('test', test.lower() if isinstance(test, str) else test, TESTS)]
