from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import softplus
from torch.utils.data import DataLoader
from torch_geometric.data import Data

from pyg_csc._utils.checks import check_int
from pyg_csc.sampler import RandomWalk

_PAD = -1


class Node2Vec(torch.nn.Module):
    """Takes the place of PyG's ``Node2Vec``: the same arguments, methods and ``state_dict``.

    It needs no compiled extension, and ``p``, ``q`` and edge weights work. A walk that reaches a
    node with no way out ends there: its rows in ``pos_rw`` end in -1, which :meth:`loss` skips.
    To only get vectors, :func:`pyg_csc.presets.node2vec` is much faster.

    Reference: `Grover and Leskovec, 2016 <https://arxiv.org/abs/1607.00653>`_.

    Args:
        edge_index: The edges.
        embedding_dim: The length of a vector.
        walk_length: The nodes in a walk, its start included.
        context_size: The nodes in a window: its first is paired with each of the others.
        walks_per_node: Walks from each node of a batch.
        p: The higher, the less often a walk turns back.
        q: The higher, the closer a walk stays to where it was.
        num_negative_samples: Negative walks for each walk.
        num_nodes: By default as many as the edges need.
        sparse: Whether the table gets sparse gradients.
        edge_weight: A weight for each edge.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> model = csc.models.Node2Vec(KarateClub()[0].edge_index, 16, 10, context_size=5, q=0.5)
        >>> for pos_rw, neg_rw in model.loader(batch_size=32):
        ...     model.loss(pos_rw, neg_rw).backward()
        >>> model().shape
        torch.Size([34, 16])
    """

    def __init__(
        self,
        edge_index: Tensor,
        embedding_dim: int,
        walk_length: int,
        context_size: int,
        walks_per_node: int = 1,
        p: float = 1.0,
        q: float = 1.0,
        num_negative_samples: int = 1,
        num_nodes: int | None = None,
        sparse: bool = False,
        *,
        edge_weight: Tensor | None = None,
    ) -> None:
        super().__init__()
        data = Data(edge_index=edge_index, edge_weight=edge_weight, num_nodes=num_nodes)
        self._walk = RandomWalk(data, walk_length, p, q)
        self.num_nodes, self.p, self.q = self._walk.num_nodes, p, q
        self.embedding_dim = check_int('embedding_dim', embedding_dim)
        self.walk_length = walk_length - 1  # PyG keeps the number of steps under this name.
        self.context_size = check_int('context_size', context_size, 2, walk_length)
        self.walks_per_node = check_int('walks_per_node', walks_per_node)
        self.num_negative_samples = check_int('num_negative_samples', num_negative_samples)
        self.embedding = torch.nn.Embedding(self.num_nodes, embedding_dim, sparse=sparse)

    def reset_parameters(self) -> None:
        self.embedding.reset_parameters()

    def forward(self, batch: Tensor | None = None) -> Tensor:
        """The vectors of the nodes in ``batch``, or of all."""
        return self.embedding.weight if batch is None else self.embedding.weight[batch]

    def loader(self, **kwargs: Any) -> DataLoader:
        """Batches of ``(pos_rw, neg_rw)``. The keywords are those of ``DataLoader``."""
        nodes: Any = range(self.num_nodes)
        return DataLoader(nodes, collate_fn=self.sample, **kwargs)

    def sample(self, batch: list[int] | Tensor) -> tuple[Tensor, Tensor]:
        batch = torch.as_tensor(batch)
        return self.pos_sample(batch), self.neg_sample(batch)

    def pos_sample(self, batch: Tensor) -> Tensor:
        """``[num_windows, context_size]``: the windows on walks from the nodes in ``batch``."""
        nodes, offsets = self._walk(batch.repeat(self.walks_per_node))
        walks = torch.full((len(offsets) - 1, self.walk_length + 1), _PAD)
        walks[torch.arange(walks.size(1)) < offsets.diff()[:, None]] = nodes
        windows = self._windows(walks)
        return windows[windows[:, 1] != _PAD].to(batch.device)

    def neg_sample(self, batch: Tensor) -> Tensor:
        """The windows on sequences of uniformly drawn nodes that start in ``batch``."""
        start = batch.repeat(self.walks_per_node * self.num_negative_samples)
        rest = torch.randint(self.num_nodes, (len(start), self.walk_length), device=batch.device)
        return self._windows(torch.cat([start[:, None], rest], dim=1))

    def loss(self, pos_rw: Tensor, neg_rw: Tensor) -> Tensor:
        """The mean logistic loss of the positive pairs, plus that of the negative ones."""
        return self._mean_loss(pos_rw, -1) + self._mean_loss(neg_rw, 1)

    def test(
        self,
        train_z: Tensor,
        train_y: Tensor,
        test_z: Tensor,
        test_y: Tensor,
        solver: str = 'lbfgs',
        *args: Any,
        **kwargs: Any,
    ) -> float:
        """The accuracy of a logistic regression, which is given the other arguments."""
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(*args, solver=solver, **kwargs)
        model.fit(train_z.numpy(force=True), train_y.numpy(force=True))
        return model.score(test_z.numpy(force=True), test_y.numpy(force=True))

    def _windows(self, walks: Tensor) -> Tensor:
        return walks.unfold(1, self.context_size, 1).transpose(0, 1).reshape(-1, self.context_size)

    def _mean_loss(self, windows: Tensor, sign: int) -> Tensor:
        is_pair = windows[:, 1:] != _PAD
        start = windows[:, :1]
        rest = self.embedding(torch.where(is_pair, windows[:, 1:], start))
        score = (self.embedding(start) * rest).sum(dim=-1)
        return (softplus(sign * score) * is_pair).sum() / is_pair.sum().clamp(min=1)

    def __repr__(self) -> str:
        return f'{type(self).__name__}({self.num_nodes}, {self.embedding_dim})'
