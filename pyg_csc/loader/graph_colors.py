from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array

from pyg_csc._utils.checks import check_choice, check_int, check_share, read_only
from pyg_csc.loader.contexts import Contexts, rows_and_places
from pyg_csc.loader.samples import Samples
from pyg_csc.loader.windows import keep_probability
from pyg_csc.wl.collection import collect
from pyg_csc.wl.hashes import hashed_rounds
from pyg_csc.wl.refinement import DIRECTIONS

_PREFIX = 'wl:'  # Of a colour's key.
_SHARED = 16  # The most graphs in one context.
_UNIT_SIZE = 256  # Overstated, so that even a small epoch has blocks for all threads.
_PRIME = 2_654_435_761


class GraphColors(Samples):
    """Each 1-WL colour as a target, with some of the graphs that have it as its context.

    The keys are the graphs' numbers, and then the colours' hashes. Only the graphs are in a model's
    ``embeddings()``. The graphs of an extension are numbered on from the known ones.

    Args:
        graphs: A sequence of ``Data`` or ``HeteroData``, a ``Dataset`` or a ``Batch``.
        num_rounds: The colours are those of rounds 0 to this. Graphs without labels get one more,
            so that they start from their degrees.
        min_count: A colour is left out if fewer graphs have it. A graph that is then left with no
            colour is refused, and so are graphs of which most share none.
        subsample: The frequency above which colours are thinned; 0 keeps all.
        node_attr: The attribute with the node labels, or ``None``. The default may be absent.
        edge_attr: The attribute with the edge labels, likewise.
        direction: As in :func:`pyg_csc.wl.refine`.

    Example:
        >>> import pyg_csc as csc
        >>> samples = csc.loader.GraphColors(csc.datasets.Atlas(max_nodes=5))
        >>> samples.keys[51], samples.keys[52][:3]
        ('51', 'wl:')
    """

    num_rounds: int = read_only()
    min_count: int = read_only()
    subsample: float = read_only()
    node_attr: str | None = read_only()
    edge_attr: str | None = read_only()
    direction: str = read_only()

    def __init__(
        self,
        graphs: Any,
        num_rounds: int = 3,
        *,
        min_count: int = 2,
        subsample: float = 1e-3,
        node_attr: str | None = 'x',
        edge_attr: str | None = 'edge_attr',
        direction: str = 'both',
    ) -> None:
        self.num_rounds = check_int('num_rounds', num_rounds, 0, 100)
        self.min_count = check_int('min_count', min_count)
        self.subsample = check_share('subsample', subsample)
        self.node_attr, self.edge_attr = node_attr, edge_attr
        self.direction = check_choice('direction', direction, DIRECTIONS)
        self._read(graphs, 0, ())

    def _on(self, data: Any) -> Self:
        other = type(self).__new__(type(self))
        vars(other).update(self.settings())
        known = (int(key.removeprefix(_PREFIX), 16) for key in self.keys if key.startswith(_PREFIX))
        other._read(data, len(self.result_rows()), known)
        return other

    def _read(self, graphs: Any, first: int, known: Iterable[int]) -> None:
        """The graphs are numbered from ``first``. The ``known`` colours stay, however rare."""
        import pandas as pd  # Slow to import, and no other samples need it.

        collection = collect(graphs, self.node_attr, self.edge_attr)
        size, skip = collection.num_graphs, int(collection.x is None)
        rounds = [*hashed_rounds(collection, self.num_rounds + skip, self.direction)][skip:]
        color, hashes = pd.factorize(np.concatenate(rounds))
        owner = np.tile(np.arange(size, dtype=np.int32).repeat(collection.num_nodes), len(rounds))
        table = csr_array((np.ones(len(color), np.int32), (color, owner)), (len(hashes), size))
        sharers, is_known = np.diff(table.indptr), np.isin(hashes, np.fromiter(known, np.uint64))
        kept = (sharers >= self.min_count) | is_known
        shared = is_known if first else sharers > 1  # New graphs are placed among the known ones.
        _check_shared(table[kept], table[shared], collection.num_nodes)
        table, hashes = table[kept], hashes[kept]

        count = np.add.reduceat(table.data, table.indptr[:-1], dtype=np.int64)
        self._ptr, self._graph = np.r_[0, count.cumsum()], table.indices.repeat(table.data)
        keep = keep_probability(count, self.subsample)
        self._drawn = np.ceil(count * keep.astype(np.float64)).astype(np.int64)
        self._first_unit, self._num_graphs = np.r_[0, (-(-self._drawn // _SHARED)).cumsum()], size
        keys = [*range(first, first + size), *(f'{_PREFIX}{each:x}' for each in hashes.tolist())]
        Samples.__init__(self, keys, int(self._first_unit[-1]), _UNIT_SIZE)
        self.count = torch.from_numpy(np.r_[np.zeros(size, np.int64), count])

    def sgd_lr(self, epochs: int) -> float:
        """A graph's vector has few colours to learn from, and far to go."""
        return 0.1

    def default_epochs(self, context: str) -> int:
        """The mean of a whole context passes each of its graphs only a small part of a step."""
        return super().default_epochs(context) * (10 if context == 'whole' else 1)

    def result_rows(self) -> ndarray:
        return np.flatnonzero([not key.startswith(_PREFIX) for key in self.keys])

    def arrays(self) -> list[ndarray]:
        return [self._ptr, self._graph]

    def draw(self, units: ndarray, seed: int, epoch_seed: int) -> Contexts:
        color = self._first_unit.searchsorted(units, 'right') - 1
        start, count = self._ptr[color], self._ptr[color + 1] - self._ptr[color]
        done = (units - self._first_unit[color]) * _SHARED
        size = np.minimum(self._drawn[color] - done, _SHARED)
        unit, place = rows_and_places(size)
        place += done[unit]
        # Steps of a prime visit each of a colour's nodes once, and in no order of their graphs.
        total = count[unit].astype(np.uint64)
        place = ((place.astype(np.uint64) * _PRIME + epoch_seed % _PRIME) % total).astype(np.int64)
        context = self._graph[start[unit] + place].astype(np.int32, copy=False)
        return Contexts(
            (self._num_graphs + color).astype(np.int32), np.r_[0, size.cumsum()], context
        )


def _check_shared(kept: csr_array, shared: csr_array, num_nodes: torch.Tensor) -> None:
    """Each table has a row for some of the colours, and a column for each graph."""
    size = len(num_nodes)
    lost, alone = (np.setdiff1d(np.arange(size), table.indices) for table in (kept, shared))
    if 2 * len(alone) > size:
        raise ValueError(
            f'{len(alone):,} of {size:,} graphs share no colour with the others, so their vectors '
            'would mean nothing: hide continuous features with node_attr=None and edge_attr=None'
        )
    if len(lost):
        remedy = 'to keep such graphs, as unlike all others, pass min_count=1'
        raise ValueError(
            f'{len(lost):,} of {size:,} graphs share no colour with enough others, such as graph '
            f'{lost[0]}: {remedy if num_nodes[lost[0]] else "it has no node, so leave it out"}'
        )
