"""Samples of new data, in the rows of a model that knows some of its words or nodes already."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import coo_array, csr_array
from torch_geometric.data import Data

from pyg_csc._graph.adjacency import weighted_adjacency
from pyg_csc.data import Vocab
from pyg_csc.data.typed import flattened
from pyg_csc.data.vocab import union
from pyg_csc.loader.samples import Renumbering, Samples

_MAX_EPOCHS = 8  # The most that are drawn to find neighbours: subsampling may drop a word.


def extend_samples(known: Samples, data: Any, only_new: bool) -> tuple[Samples, csr_array]:
    """Samples like the known ones on other data, and for each new key its neighbours' weights.

    With ``only_new``, they give only the examples in which a new key occurs.
    """
    source = known._on(data := flattened(data))
    source.key_types = list(dict.fromkeys([*known.key_types, *source.key_types]))
    keys, rows = joined_keys(known.keys, source.keys)
    is_new = rows >= known.num_nodes
    # The greater of two counts suits data that repeats the old, and data that holds only the new.
    count = torch.zeros(len(keys), dtype=torch.promote_types(known.count.dtype, source.count.dtype))
    count[: known.num_nodes] = known.count
    count[rows] = torch.maximum(count[rows], source.count)
    vars(source)['count'] = count[rows]

    is_graph = isinstance(data, Data) and data.num_nodes == source.num_nodes
    adjacency = weighted_adjacency(data) if is_graph else None
    whole = Renumbering(source, rows.astype(np.int32))
    new = whole._replace(units=source.units_near(is_new, adjacency), num_known=known.num_nodes)
    near = source.renumbered(keys, count, new)
    if adjacency is None:
        neighbors = _drawn_neighbors(near, known.num_nodes)
    else:
        neighbors = graph_neighbors(adjacency, rows, known.num_nodes, len(keys))
    return (near if only_new else source.renumbered(keys, count, whole)), neighbors


def joined_keys(known: Vocab, others: Vocab) -> tuple[Vocab, ndarray]:
    """The known keys and then the new ones; and the row there of each of the ``others``."""
    keys, rows = union(known, others)
    if len(keys) == len(known) + len(others):
        raise ValueError(
            f'the data has none of the known keys, so its vectors would not compare with theirs: '
            f'it has {others}, and the model {known}. Give a graph the same node_names, and read a '
            'text with the same tokenizer; or build a new model'
        )
    return keys, rows


def graph_neighbors(adjacency: csr_array, rows: ndarray, num_known: int, size: int) -> csr_array:
    """For each new key, the weights of its edges in either direction."""
    pairs = adjacency.tocoo()
    return _of_new(rows[pairs.row], rows[pairs.col], pairs.data, num_known, size)


def _drawn_neighbors(samples: Samples, num_known: int) -> csr_array:
    """How often two keys meet in an example."""
    size = samples.num_nodes
    total = csr_array((size - num_known, size))
    for epoch in range(_MAX_EPOCHS):
        if np.diff(total.indptr)[samples.count[num_known:].numpy() > 0].all():
            break
        for number in range(samples.num_blocks):
            a, b = samples.draw_block(number, epoch, shuffle=False).pairs()
            total += _of_new(a, b, np.ones(len(a)), num_known, size)
    return total


def _of_new(a: ndarray, b: ndarray, weight: ndarray, num_known: int, size: int) -> csr_array:
    row, column, weight = np.r_[a, b] - num_known, np.r_[b, a], np.r_[weight, weight]
    kept = (row >= 0) & (row + num_known != column)
    return coo_array((weight[kept], (row[kept], column[kept])), (size - num_known, size)).tocsr()
