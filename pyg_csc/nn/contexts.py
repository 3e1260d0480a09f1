"""From a batch to the aggregated contexts of its targets."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import Embedding
from torch_geometric.data import Data

from pyg_csc.nn.transformer import SequenceAggregator


class Stars(NamedTuple):
    """A batch's examples, each with edges from the ids of its context."""

    n_id: Tensor
    edge_index: Tensor  # From a row of n_id to an example.
    weight: Tensor | None
    owner: Tensor  # For each example, the position in the batch of its target.


def to_stars(batch: Data, single: bool) -> Stars:
    """With ``single``, every edge is an example of its own."""
    source, target = batch.edge_index
    weight, is_plain = batch.edge_weight, batch.get('is_stars', False)
    if not is_plain:  # On a GPU, this and the search for distinct targets make the host wait.
        wanted = (target < batch.batch_size) & (source != target)  # A loop gives the target away.
        source, target = source[wanted], target[wanted]
        weight = None if weight is None else weight[wanted]
    edge = torch.arange(len(target), device=target.device)
    if single:
        owner, example = target, edge
    elif is_plain:
        owner, example = torch.arange(batch.batch_size, device=edge.device), target
    else:
        owner, example = target.unique(return_inverse=True)
    return Stars(batch.n_id[source], torch.stack([edge, example]), weight, owner)


def attend(aggr: SequenceAggregator, embedding: Embedding, batch: Data) -> Tensor:
    """A row for each node of a batch of sequences. The targets' ids are never looked up."""
    size, place = batch.batch_size, (batch.batch, batch.slot)
    seen = embedding(batch.n_id[size:])
    is_masked = torch.arange(batch.num_nodes, device=seen.device) < size

    def dense(rows: Tensor) -> Tensor:
        return rows.new_zeros(*batch.dense_shape, *rows.shape[1:]).index_put(place, rows)

    x = torch.cat([seen.new_zeros(size, seen.size(1)), seen])
    out = aggr(dense(x), dense(batch.pos), dense(torch.ones_like(is_masked)), dense(is_masked))
    return out[place]


def attend_all(aggr: Any, embedding: Embedding, sequences: Any, batch_size: int) -> Tensor:
    """A row for each node of a block of sequences, in the block's order."""
    parts = [embedding.weight.new_empty(0, embedding.embedding_dim)]
    for start in range(0, sequences.size, batch_size):
        part = sequences.take(np.arange(start, min(start + batch_size, sequences.size)))
        batch = part.to_data().to(embedding.weight.device)
        order = (batch.batch * batch.dense_shape[1] + batch.slot).argsort()
        parts.append(attend(aggr, embedding, batch)[order])
    return torch.cat(parts)
