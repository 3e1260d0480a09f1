"""2-FWL and 3-FWL. Each graph is refined alone, so memory holds only the graphs at work."""

import hashlib
from collections.abc import Callable

import numpy as np
from numpy import ndarray
from torch import Tensor

from pyg_csc._numba import fwl
from pyg_csc._resources import check_memory, map_in_threads
from pyg_csc.wl.collection import Collection
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.labels import label_ids

_LARGE = 1 << 25  # Products in a round, from which the threads share one graph between them.


def check_size(order: int, num_nodes: int) -> None:
    needed = (8 * (order + 1) + 1) * num_nodes**order
    check_memory(needed, f'{order}-FWL on {num_nodes:,} nodes', 'use a lower test')


def split_classes(
    ids: Tensor, order: int, num_rounds: int | None, graph: Graph, collection: Collection
) -> Tensor:
    """Splits classes of graphs by the test. A graph that is alone in its class is not run."""
    color, source, target = (
        each.numpy(force=True) for each in (graph.color, graph.source, graph.target)
    )
    label = np.zeros_like(source) if graph.label is None else graph.label.numpy(force=True)
    nodes, arcs = (
        np.r_[0, each.cumsum(0)] for each in (collection.num_nodes, collection.num_edges)
    )

    def run(i: int) -> bytes:
        n, own = nodes[i + 1] - nodes[i], slice(arcs[i], arcs[i + 1])
        pair = np.empty((n, n), np.uint64)
        ends = (source[own] - nodes[i], target[own] - nodes[i])
        fwl.pair_colors(color[nodes[i] : nodes[i + 1]], *ends, label[own], pair)
        return _digest(pair, order, num_rounds)

    undecided = (ids.bincount()[ids] > 1).numpy()
    is_large = collection.num_nodes.numpy().astype(float) ** (order + 1) > _LARGE
    digests: dict[int, bytes] = {}
    for chosen, side_by_side in ((undecided & ~is_large, True), (undecided & is_large, False)):
        indices = np.flatnonzero(chosen).tolist()
        digests.update(zip(indices, map_in_threads(run, indices, side_by_side), strict=True))
    return label_ids(
        'classes', [(c, digests.get(i)) for i, c in enumerate(ids.tolist())], ids.device
    )


def _digest(pair: ndarray, order: int, num_rounds: int | None) -> bytes:
    """Hashes the multiset of colours after the first round that splits nothing, or the last.

    That round's colours hold the stable graph's whole structure, so two graphs with equal digests
    stay equal in every later round.
    """
    n, color = len(pair), pair
    if order == 3:
        color = np.empty((n, n, n), np.uint64)
        fwl.triple_colors(pair, color)
    number = np.empty((order, *color.shape), np.uint64)
    ordered = number[0].ravel()  # It is free between rounds.
    count = rounds = 0
    while True:
        ordered[:] = color.ravel()
        ordered.sort()
        before, count = count, 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
        if count <= before or rounds == num_rounds:
            return hashlib.sha256(ordered.data).digest()
        rounds += 1
        _round(color, number, rounds)


def _round(color: ndarray, number: ndarray, index: int) -> None:
    n, order = len(color), color.ndim
    is_large = n ** (order + 1) > _LARGE
    step = fwl.TILE if is_large else max(n, 1)

    def in_slices(loop: Callable[..., None], *arrays: ndarray) -> None:
        map_in_threads(
            lambda start: loop(color, *arrays, start, min(start + step, n)),
            range(0, n, step),
            is_large,
        )

    map_in_threads(
        lambda place: fwl.randomize(color.ravel(), index * order + place, number[place].ravel()),
        range(order),
        is_large,
    )
    if order == 2:
        in_slices(fwl.refine_pairs, number)
    else:
        rank = np.einsum('iii->i', color).copy()
        in_slices(fwl.refine_sorted_triples, number, rank)
        in_slices(fwl.refine_other_triples, rank)
