"""The constraints of the paper's section 5.4: pairs that must not be similar."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from pyg_csc.nn.loss import BaseLoss
from pyg_csc.nn.similarity import Similarity

_MAX_PAIRS = 2048  # The most pairs in one step. If there are more, this number is drawn.


def check_pairs(pairs: Any, num_nodes: int) -> Tensor:
    """Takes a list of pairs of ids, or a tensor in the shape of an ``edge_index``."""
    if not isinstance(pairs, Tensor):
        pairs = torch.tensor([[u, v] for u, v in pairs], dtype=torch.long).view(-1, 2).T
    if pairs.dim() != 2 or len(pairs) != 2 or (pairs.numel() and pairs.is_floating_point()):
        raise ValueError(
            f'cannot_link must hold ids in shape [2, num_pairs], got {pairs.dtype} of shape '
            f'{list(pairs.shape)}'
        )
    wrong = ((pairs < 0) | (pairs >= num_nodes)).any(dim=0) | (pairs[0] == pairs[1])
    if wrong.any():
        raise ValueError(
            f'cannot_link holds {pairs[:, wrong][:, 0].tolist()}: each pair must be two different '
            f'nodes of {num_nodes}'
        )
    return pairs.long()


def cannot_link_loss(
    vectors: Callable[[Tensor], Tensor],
    pairs: Tensor,
    similarity: Similarity,
    loss: BaseLoss,
) -> Tensor:
    """The mean of -ln(1 - S) over the pairs. S is exp(-D) under the metric loss, else a sigmoid."""
    if pairs.size(1) > _MAX_PAIRS:
        pairs = pairs[:, torch.randint(pairs.size(1), (_MAX_PAIRS,), device=pairs.device)]
    terms = loss.cannot_link_losses(similarity(*vectors(pairs)))
    return terms.sum() / max(len(terms), 1)
