import math
from typing import Any

import torch
from torch import Tensor

from pyg_csc._checks import check_amount, check_int, check_positive
from pyg_csc.nn.cannot_link import cannot_link_loss, check_pairs
from pyg_csc.nn.loss import Loss, SoftmaxLoss
from pyg_csc.nn.names import Aggr, resolve_aggr, resolve_loss, resolve_similarity
from pyg_csc.nn.neighborhoods import context_arcs, neighborhoods
from pyg_csc.nn.similarity import Similarity

_FEW = 16  # Up to so many negatives are drawn for each target; more are shared, as one product.


class LGALLoss(torch.nn.Module):
    """The L-GAL loss on the output of any encoder: self-supervised training for a GNN.

    Each node's in-neighbours are aggregated. The aggregate is pulled toward the node, and pushed
    from other rows of ``z``, which keeps the embedding from collapsing. Self-loops are ignored,
    and so is a node without neighbours.

    Args:
        similarity: ``'cosine'``, ``'dot'``, ``'euclidean'`` or a ``Similarity``.
        aggr: ``'mean'``, ``'sum'``, an ``Aggregation`` or its name, or a ``MessagePassing`` layer.
        loss: ``'sampled_softmax'``, ``'softmax'``, ``'logistic'``, ``'metric'`` or a ``Loss``.
        num_negatives: Rows drawn as negatives, uniformly; -1, or more than there are, for all. By
            default 512 for a softmax and 5 otherwise.
        num_neighbors: Neighbours drawn for each node in each call; -1 for all. Whole
            neighbourhoods are only one example a node, which an encoder tends to memorise.
        cannot_link_weight: The weight of the mean term of the ``cannot_link`` pairs.
    """

    def __init__(
        self,
        similarity: str | Similarity = 'cosine',
        aggr: Aggr = 'mean',
        loss: str | Loss = 'sampled_softmax',
        *,
        num_negatives: int | None = None,
        num_neighbors: int = 3,
        cannot_link_weight: float = 0.1,
    ) -> None:
        super().__init__()
        self.similarity = resolve_similarity(similarity)
        self.aggr = resolve_aggr(aggr)
        self.loss = resolve_loss(loss, self.similarity)
        if num_negatives is None:
            num_negatives = 512 if isinstance(self.loss, SoftmaxLoss) else 5
        self.num_negatives = check_amount('num_negatives', num_negatives)
        self.num_neighbors = check_amount('num_neighbors', num_neighbors)
        self.cannot_link_weight = check_positive(
            'cannot_link_weight', cannot_link_weight, or_zero=True
        )

    def forward(
        self,
        z: Tensor,
        edge_index: Any,
        edge_weight: Tensor | None = None,
        *,
        batch_size: int | None = None,
        n_id: Tensor | None = None,
        cannot_link: Any = None,
    ) -> Tensor:
        """The mean loss of the nodes that have a neighbour.

        Args:
            z: ``[num_nodes, d]``, the encoder's output.
            edge_index: The arcs, in any of PyG's forms.
            edge_weight: Weights for the mean or the sum, or for drawing neighbours.
            batch_size: For a loader's batch: only so many first nodes are targets.
            n_id: For a batch in which a node may occur twice: no copy of it is its negative.
            cannot_link: Rows of ``z`` that must not be similar: a list of pairs, or a tensor of
                shape ``[2, num_pairs]``.
        """
        if batch_size is not None:
            check_int('batch_size', batch_size)
        arcs = context_arcs(z, edge_index, edge_weight, batch_size)
        target, context = arcs.nodes, neighborhoods(self.aggr, z, arcs, self.num_neighbors)
        negative, log_rate = self._negatives(target, len(z))
        if negative.dim() == 1:
            score = self.similarity.pairwise(context, z[negative])
        else:
            score = self.similarity(context.unsqueeze(1), z[negative])
        hit = negative == target[:, None] if n_id is None else n_id[negative] == n_id[target, None]
        terms = self.loss(
            self.similarity(context, z[target]), score.masked_fill(hit, -torch.inf), log_rate
        )
        loss = terms.sum() / max(len(terms), 1)
        if cannot_link is None:
            return loss
        pairs = check_pairs(cannot_link, len(z)).to(z.device)
        return loss + self.cannot_link_weight * cannot_link_loss(
            z.__getitem__, pairs, self.similarity, self.loss
        )

    def _negatives(self, target: Tensor, size: int) -> tuple[Tensor, float]:
        if self.num_negatives == -1 or self.num_negatives >= size:
            return torch.arange(size, device=target.device), 0.0
        shape = (len(target),) if self.num_negatives <= _FEW else ()
        negative = torch.randint(size, (*shape, self.num_negatives), device=target.device)
        return negative, math.log(self.num_negatives / size)
