import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._graph.adjacency import adjacency_lists
from pyg_csc._numba.fanout import draw_edges
from pyg_csc._numba.walks import cumulate
from pyg_csc._utils.checks import MAX_NODES, check_weights
from pyg_csc._utils.resources import check_memory
from pyg_csc.sampler.times import rank_until

_BYTES_PER_EDGE = 64  # Of a batch that is being drawn.


class InEdges:
    """The edges of one edge type, by target. Their ids must have been checked.

    The arrays are kept as tensors, which reach a spawned worker through shared memory.

    Args:
        source, target: The ends of each edge.
        num_targets: How many nodes the targets' type has.
        weight: The chances of the edges, up to a factor; by default they are equal.
        time: When each edge may first be drawn; by default always. It excludes ``weight``.
    """

    def __init__(
        self,
        source: ndarray,
        target: ndarray,
        num_targets: int,
        weight: ndarray | None = None,
        time: ndarray | None = None,
    ) -> None:
        if len(source) > MAX_NODES:
            raise ValueError(f'a graph may have at most {MAX_NODES:,} edges of one type')
        e_id = np.arange(len(source), dtype=np.int32)
        self._times = None
        if time is not None:  # Each row is then in the order of time.
            known, rank = np.unique(time, return_inverse=True)
            e_id = rank.argsort(kind='stable').astype(np.int32)
            source, target = source[e_id], target[e_id]
        self._all = self._drawn = _lists(source, target, e_id, num_targets)
        if time is not None:
            rows = torch.repeat_interleave(self._all[0].diff())
            self._times = torch.from_numpy(known), rows << 31 | torch.from_numpy(rank)[self._all[2]]
        self._most = int(self._all[0].diff().max()) if num_targets else 0
        chances = np.empty(0), np.empty(0)
        if weight is not None:
            check_weights('weight_attr', weight)
            if not (kept := weight > 0).all():
                self._drawn = _lists(source[kept], target[kept], e_id[kept], num_targets)
            ptr, _, e_id = (each.numpy() for each in self._drawn)
            chances = weight[e_id], cumulate(ptr, weight[e_id])
        self._chances = tuple(map(torch.from_numpy, chances))

    def draw(
        self,
        nodes: ndarray,
        amount: int,
        replace: bool,
        seed: int,
        until: ndarray | None = None,
        takes_last: bool = False,
    ) -> tuple[ndarray, ndarray, ndarray]:
        """Each drawn edge's source, the index of its target in ``nodes``, and its own id.

        ``until`` has each node's latest time, and ``takes_last`` draws from its latest edges only.
        """
        ptr, source, e_id = (each.numpy() for each in (self._all if amount < 0 else self._drawn))
        weight, cumulative = (each.numpy() for each in self._chances)
        if until is not None and self._times is not None:
            known, keys = (each.numpy() for each in self._times)
            stop = keys.searchsorted(nodes << 31 | rank_until(known, until))
            start = (
                np.maximum(ptr[nodes], stop - amount) if takes_last and amount >= 0 else ptr[nodes]
            )
            ptr, nodes = np.stack([start, stop], axis=1).ravel(), 2 * np.arange(len(nodes))
        most = amount if amount >= 0 and (replace or amount < self._most) else self._most
        if len(nodes) * most > 1 << 24:
            degree = ptr[nodes + 1] - ptr[nodes]
            counts = most * (degree > 0) if replace and amount > 0 else degree.clip(max=most)
            check_draws(int(counts.sum()), amount)
        place, owner = draw_edges(ptr, weight, cumulative, nodes, amount, replace, seed)
        return source[place].astype(np.int64), owner, e_id[place].astype(np.int64)


def check_draws(count: int, amount: int) -> None:
    check_memory(
        count * _BYTES_PER_EDGE,
        f'with num_neighbors of {amount:,}, a hop of {count:,} edges',
        'draw fewer neighbours, or use a smaller batch_size',
    )


def _lists(source: ndarray, target: ndarray, e_id: ndarray, num_targets: int) -> list[Tensor]:
    ptr, source, e_id = adjacency_lists(target, source, num_targets, e_id)
    return [torch.from_numpy(each) for each in (ptr.astype(np.int64), source, e_id)]
