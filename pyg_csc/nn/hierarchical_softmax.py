from typing import Any, Self

import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import softplus

from pyg_csc._numba.huffman import huffman_paths
from pyg_csc._utils.checks import check_weights
from pyg_csc.nn.loss import BaseLoss
from pyg_csc.nn.scores import Scorer
from pyg_csc.nn.similarity import Similarity
from pyg_csc.nn.traits import named
from pyg_csc.sampler import Negatives


@named('hierarchical_softmax')
class HierarchicalSoftmaxLoss(BaseLoss):
    """A softmax over all nodes at the cost of a few: the nodes are the leaves of a Huffman tree.

    A target's probability is the product of a sigmoid at each fork on the way to it. The context
    is scored against the forks, which take the place of the targets' table and of negatives.

    Args:
        count: How often each node occurs. Frequent ones get short paths.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> samples = csc.loader.Walks(KarateClub()[0], walk_length=10, window=2)
        >>> model = csc.models.LGAL(samples, loss=csc.nn.HierarchicalSoftmaxLoss(samples.count))
        >>> model(next(iter(model.loader()))).backward()
    """

    covers_all = is_hierarchical = True
    _fork: Tensor
    _turn: Tensor

    def __init__(self, count: Any) -> None:
        super().__init__()
        count = torch.as_tensor(count, dtype=torch.float64, device='cpu').numpy(force=True)
        check_weights('count', count)
        if len(count) < 2:
            raise ValueError(f'a hierarchical softmax needs at least 2 nodes, got {len(count)}')
        self.num_nodes, self.count = len(count), torch.tensor(count)
        fork, turn = map(torch.from_numpy, huffman_paths(count))
        self.register_buffer('_fork', fork, persistent=False)
        self.register_buffer('_turn', turn, persistent=False)

    @classmethod
    def from_name(cls, similarity: Similarity, samples: Any) -> Self:
        return cls(samples.count)

    def example_losses(self, scorer: Scorer, negatives: Negatives, drawn: Tensor | None) -> Tensor:
        score, owner = scorer(self.forks(scorer.target))
        return self(score, scorer.target[owner])

    def forks(self, target: Tensor) -> Tensor:
        """``[n, depth]``: the forks above each target, as ids below ``num_nodes - 1``, padded."""
        return self._fork[target].long()

    def paths(self) -> tuple[ndarray, ndarray]:
        """For the compiled loop: each node's forks from below, and its turn at each."""
        return self._fork.numpy(force=True), self._turn.numpy(force=True)

    def forward(self, score: Tensor, target: Tensor) -> Tensor:
        """Minus the log probability of each target, from the scores of its :meth:`forks`."""
        turn = self._turn[target]
        return (softplus(-turn * score) * turn.abs()).sum(-1)
