"""The attributes of a graph, on their way into the batches of its samples."""

import copy
from functools import cached_property

import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._graph.attributes import attributes_of, id_keys, take_all
from pyg_csc._graph.edges import edges_of
from pyg_csc._graph.inward import mark_inward

# A batch has its own. Drawn contexts follow the weights already, and must not count them twice.
_OWN = {'n_id', 'edge_weight', 'batch_size', 'is_stars'}


class Carried:
    """Adds a graph's attributes to a batch.

    Args:
        data: The graph. Its tensors are not copied.
        has_edges: Whether the edges of a batch are edges of the graph, and so get their attributes.
    """

    _ids: Tensor | None = None
    _has_edges = False

    def __init__(self, data: Data, has_edges: bool) -> None:
        edges, self._has_edges = edges_of(data), has_edges
        # What autograd computed could not be copied with the model, nor serve for a second step.
        computed = {key: each.detach() for key, each in data if getattr(each, 'grad_fn', None)}
        data = copy.copy(data).update(computed)
        graph = data._store, edges.num_nodes, len(edges.source)
        left_out = _OWN | id_keys(*graph)
        self._node, self._edge, self._other = (
            {key: each for key, each in kind.items() if key not in left_out}
            for kind in attributes_of(*graph, needed=())
        )
        if has_edges and self._edge:
            self._edges = edges
            self._weight = data.edge_weight if edges.value is None else edges.value
        else:
            self._edge = {}

    def renumbered(self, rows: ndarray, size: int) -> 'Carried':
        """For batches in which the graph's node ``i`` is ``rows[i]``."""
        other = copy.copy(self)
        other._ids = torch.zeros(size, dtype=torch.long)
        other._ids[rows] = torch.arange(len(rows))
        return other

    def __call__(self, batch: Data) -> Data:
        n_id = batch.n_id if self._ids is None else self._ids[batch.n_id]
        found = self._other | take_all(self._node, n_id)
        if self._edge:
            keys, e_id = self._sorted_edges
            e_id = e_id[torch.searchsorted(keys, _keys(*n_id[batch.edge_index]))]
            found |= {'e_id': e_id} | take_all(self._edge, e_id)
        if self._has_edges:
            mark_inward(batch)
        return batch.update(found)

    @cached_property
    def _sorted_edges(self) -> tuple[Tensor, Tensor]:
        """Of parallel edges, a search finds the first that has a weight."""
        keys = _keys(self._edges.source, self._edges.target).cpu()
        if self._weight is not None:
            keys[torch.as_tensor(self._weight).flatten().cpu() == 0] = -1
        return tuple(keys.sort(stable=True))  # type: ignore[return-value]


def _keys(source: Tensor, target: Tensor) -> Tensor:
    return source.long() << 31 | target
