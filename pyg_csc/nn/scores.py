"""From a batch to the scores of its contexts against targets, negatives or forks."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Embedding
from torch_geometric.data import Data

from pyg_csc.nn.aggregator import aggregate
from pyg_csc.nn.contexts import attend, to_stars
from pyg_csc.nn.similarity import Similarity
from pyg_csc.nn.traits import traits_of


class Scorer(NamedTuple):
    """A batch with the parts of ``LGAL`` that score it. The loss chooses the candidates."""

    batch: Data
    is_single: bool  # Whether each element of a context is an example of its own.
    embedding: Embedding
    aggr: Any
    similarity: Similarity
    target_embedding: Embedding
    bias: Tensor | None

    @property
    def target(self) -> Tensor:
        return self.batch.n_id[: self.batch.batch_size]

    def __call__(self, *candidates: Tensor) -> tuple[Tensor, Tensor]:
        """The scores of each example, and the position in the batch of its target.

        Each of the ``candidates`` has a row of ids for each target, or is one row that all share.
        Their scores are concatenated.
        """
        if per_candidate := traits_of(self.aggr).per_candidate:
            n_id, edge_index, _, owner = to_stars(self.batch, self.is_single)
            ids = torch.cat([each.expand(self.batch.batch_size, -1) for each in candidates], dim=1)
            z = per_candidate(self.embedding(n_id), edge_index, n_id, ids[owner])
            return self._score(z, ids, owner), owner
        z, owner = self._aggregate()
        scores = [self._score(z.unsqueeze(1), ids, owner) for ids in candidates]
        return scores[0] if len(scores) == 1 else torch.cat(scores, dim=1), owner

    def _aggregate(self) -> tuple[Tensor, Tensor]:
        if traits_of(self.aggr).has_sequences:
            z = attend(self.aggr, self.embedding, self.batch)[: self.batch.batch_size]
            return z, torch.arange(len(z), device=z.device)
        n_id, edge_index, weight, owner = to_stars(self.batch, self.is_single)
        return aggregate(self.aggr, self.embedding(n_id), edge_index, len(owner), weight), owner

    def _score(self, z: Tensor, candidate: Tensor, owner: Tensor) -> Tensor:
        y = self.target_embedding(candidate)
        if candidate.dim() == 1:
            score = self.similarity.pairwise(z.squeeze(1), y)
        else:
            score, candidate = self.similarity(z, y.index_select(0, owner)), candidate[owner]
        return score if self.bias is None else score + self.bias[candidate]
