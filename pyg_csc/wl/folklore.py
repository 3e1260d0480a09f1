"""2-FWL and 3-FWL. Each graph is refined alone, so memory holds only the graphs at work."""

import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._numba import fwl
from pyg_csc._utils.resources import available_memory, check_memory, interruptibly, map_in_threads
from pyg_csc.wl.collection import Collection
from pyg_csc.wl.graph import Graph
from pyg_csc.wl.labels import label_ids

_LARGE = 1 << 29  # Above this many products in a round, the threads share one graph.


def check_size(order: int, num_nodes: int) -> None:
    check_memory(
        _bytes(order, num_nodes), f'{order}-FWL on {num_nodes:,} nodes', 'use a lower test'
    )


def split_classes(
    ids: Tensor, order: int, num_rounds: int | None, graph: Graph, collection: Collection
) -> Tensor:
    """Splits classes of graphs by the test. A graph that is alone in its class is not run."""
    start = _pair_colors(graph, collection)

    def run(i: int) -> bytes:
        pair = start(i)
        if order == 3 and num_rounds is None:
            _digest(pair, 2, None)  # Refines the pairs: a start that saves rounds, to the same end.
        return _digest(pair, order, num_rounds)

    # Threads take a graph each, unless it is so large that they should share it and its memory.
    undecided = (ids.bincount()[ids] > 1).numpy()
    is_large = collection.num_nodes.numpy().astype(float) ** (order + 1) > _LARGE
    digests: dict[int, bytes] = {}
    most = _bytes(order, int(collection.num_nodes.numpy()[~is_large].max(initial=0)))
    fits = most * torch.get_num_threads() <= available_memory()
    for chosen, in_parallel in ((undecided & ~is_large, fits), (undecided & is_large, False)):
        indices = np.flatnonzero(chosen).tolist()
        digests.update(zip(indices, map_in_threads(run, indices, in_parallel), strict=True))
    return label_ids(
        'classes', [(c, digests.get(i)) for i, c in enumerate(ids.tolist())], ids.device
    )


def pair_classes(
    order: int,
    rounds: Sequence[int | None],
    graph: Graph,
    collection: Collection,
    pairs: Sequence[Tensor],
) -> list[Tensor]:
    """The colours of some pairs of nodes in each graph, after each number of rounds or at
    stability. A node is the pair with itself.
    """
    start = _pair_colors(graph, collection)
    last = max((each for each in rounds if each is not None), default=0)
    found: list[list[Any]] = [[] for _ in rounds]
    for i, (first, second) in enumerate(each.numpy(force=True) for each in pairs):
        history: list[list[int]] = []
        stable: Any = None
        for color, digest in _rounds(start(i), order):
            history.append(color[(first, *[second] * (order - 1))].tolist())
            # Graphs that the test tells apart share no stable colour.
            stable = stable or (digest and (digest, history[-1]))
            if len(history) > last and (stable or None not in rounds):
                break
        for colors, each in zip(found, rounds, strict=True):
            colors += history[each] if each is not None else [(stable[0], c) for c in stable[1]]
    return [label_ids('colors', colors, graph.color.device) for colors in found]


def _pair_colors(graph: Graph, collection: Collection) -> Callable[[int], ndarray]:
    """A function from a graph's number to the first colours of its pairs."""
    color, source, target = (
        each.numpy(force=True) for each in (graph.color, graph.source, graph.target)
    )
    label = np.zeros_like(source) if graph.label is None else graph.label.numpy(force=True)
    nodes, edges = (
        np.r_[0, each.cumsum(0)] for each in (collection.num_nodes, collection.num_edges)
    )

    def start(i: int) -> ndarray:
        n, own = nodes[i + 1] - nodes[i], slice(edges[i], edges[i + 1])
        pair = np.empty((n, n), np.uint64)
        ends = (source[own] - nodes[i], target[own] - nodes[i])
        fwl.pair_colors(color[nodes[i] : nodes[i + 1]], *ends, label[own], pair)
        return pair

    return start


def _digest(pair: ndarray, order: int, num_rounds: int | None) -> bytes:
    """Hashes the multiset of colours after the first round that splits nothing, or the last."""
    return next(digest for _, digest in _rounds(pair, order, num_rounds) if digest)


def _rounds(
    pair: ndarray, order: int, last: int | None = None
) -> Iterator[tuple[ndarray, bytes | None]]:
    """The colours at the start and after each round, refined in place.

    With them comes a hash of their multiset, at round ``last`` and once a round splits nothing.
    Those colours hold the stable graph's whole structure, so two graphs with equal hashes stay
    equal in every later round.
    """
    n, color = len(pair), pair
    run = partial(interruptibly, is_long=n ** (order + 1) > _LARGE)
    if order == 3:
        color = np.empty((n, n, n), np.uint64)
        run(partial(fwl.triple_colors, pair, color))
    number = np.zeros((order, *color.shape[:-1], 2, _padded(n)), np.uint32)
    count = 0
    for index in itertools.count():
        ordered = run(partial(np.sort, color, axis=None))
        before, count = count, 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
        is_final = n == 0 or count <= before or index == last
        yield color, hashlib.sha256(ordered.data).digest() if is_final else None
        del ordered
        if n:
            _round(color, number, index + 1)


def _round(color: ndarray, number: ndarray, index: int) -> None:
    n, order = len(color), color.ndim
    is_large = n ** (order + 1) > _LARGE
    step = fwl.TILE if is_large else n
    rows, numbers = color.reshape(-1, n), number.reshape(order, -1, 2, _padded(n))
    map_in_threads(
        lambda i: fwl.randomize(rows, index * order + i, numbers[i]), range(order), is_large
    )
    refine = fwl.refine_pairs if order == 2 else fwl.refine_triples
    map_in_threads(
        lambda start: refine(color, number, start, min(start + step, n)),
        range(0, n, step),
        is_large,
    )


def _bytes(order: int, n: int) -> int:
    """For each tuple: its colour, a sorted copy, the numbers for each place, and a flag."""
    return (8 * (order + 2) + 1) * n**order


def _padded(n: int) -> int:
    """Zeros fill a row up to whole vectors, and add nothing to its sums."""
    return -(-n // 8) * 8
