from typing import Any

import torch
from torch import Tensor
from torch.nn import Embedding
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import Adj, OptTensor

from pyg_csc._numba.attention import ATTENTION_RATE, MAX_EXPONENT
from pyg_csc._store.descriptions import kept_arguments
from pyg_csc._utils.checks import check_int
from pyg_csc.nn.arguments import refuse_bias, to_edge_index
from pyg_csc.nn.precision import widened
from pyg_csc.nn.traits import Traits


class AWEAggregator(MessagePassing):
    r"""The attention of Attention Word Embedding (AWE).

    .. math:: z_i(c) = \operatorname{mean}_{j \to i} \exp(k_c \cdot q_j) \, x_j

    Each id has a key :math:`k` and a query :math:`q`. In ``LGAL`` every candidate :math:`c`, the
    target or a negative, is scored against the context under its own key. The exponent is capped
    at 1.5.

    Reference: `Sonkar et al., 2020 <https://arxiv.org/abs/2006.00988>`_.

    Args:
        num_nodes: How many ids there are.
        key_dim: The length of a key and of a query.
        literal: Whether negatives get the true target's key too, as in the authors' code. That
            leaks the label, so the loss then says nothing of how well the model predicts.
        **kwargs: For ``MessagePassing``.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['the', 'red', 'fox', 'ran']] * 50)
        >>> aggr = csc.nn.AWEAggregator(len(corpus.vocab), key_dim=4)
        >>> model = csc.models.LGAL(csc.loader.Windows(corpus, subsample=0), aggr=aggr)
        >>> model(next(iter(model.loader()))).backward()
    """

    __constants__ = ('max_exponent',)
    max_exponent = MAX_EXPONENT

    def __init__(
        self, num_nodes: int, key_dim: int = 50, *, literal: bool = False, **kwargs: Any
    ) -> None:
        refuse_bias(self, kwargs.pop('bias', False))
        super().__init__(**{'aggr': 'mean', **kwargs}, node_dim=0)
        self.literal = literal
        shape = (check_int('num_nodes', num_nodes), check_int('key_dim', key_dim))
        self.key, self.query = Embedding(*shape), Embedding(*shape)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Small keys and queries, so that the layer starts close to a plain mean."""
        super().reset_parameters()
        for table in (self.key, self.query):
            torch.nn.init.normal_(table.weight, std=0.1)

    def config(self) -> dict[str, Any]:
        num_nodes, key_dim = self.key.weight.shape
        return {'num_nodes': num_nodes, 'key_dim': key_dim} | kept_arguments(self)

    def lgal_traits(self) -> Traits:
        return Traits(
            num_nodes=self.key.num_embeddings,
            tables=(self.query, self.key),
            lr_share=1.0 if self.literal else ATTENTION_RATE,
            per_candidate=self._per_candidate,
        )

    def _per_candidate(self, x: Tensor, edge_index: Tensor, n_id: Tensor, ids: Tensor) -> Tensor:
        """The first of each row of ``ids`` is the true target."""
        return self(x, edge_index, n_id, ids[:, :1] if self.literal else ids)

    def forward(
        self, x: Tensor, edge_index: Adj, n_id: OptTensor = None, candidate: OptTensor = None
    ) -> Tensor:
        """``[num_nodes, d]``, each node under its own key; or ``[num_targets, k, d]``.

        Args:
            x: ``[num_nodes, d]``.
            edge_index: The edges. The values of a sparse matrix are not used.
            n_id: The id of each row of ``x``; by default its number.
            candidate: ``[num_targets, k]``: for each target of the edges, the ids whose keys to
                use.
        """
        if n_id is None:
            n_id = torch.arange(len(x), device=x.device)
        elif not isinstance(n_id, Tensor) or n_id.is_floating_point() or n_id.dim() != 1:
            raise TypeError(
                'n_id must be a vector of ids: there is no size, edge_weight or edge_attr'
            )
        key = self.key(n_id[:, None] if candidate is None else candidate)
        edges = to_edge_index(edge_index, None, None)[0].long()
        size = (len(x), len(key)) if self.flow == 'source_to_target' else (len(key), len(x))
        receiver = edges[int(self.flow == 'source_to_target')]
        # propagate_type: (x: Tensor, query: Tensor, key: Tensor)
        z = self.propagate(
            edges,
            x=widened(x),
            query=self.query(n_id),
            key=key.index_select(0, receiver),
            size=size,
        )
        return (z.squeeze(1) if candidate is None else z).to(x.dtype)

    def message(self, x_j: Tensor, query_j: Tensor, key: Tensor) -> Tensor:
        exponent = (key * query_j.unsqueeze(1)).sum(dim=-1, keepdim=True)
        return exponent.clamp(max=self.max_exponent).exp() * x_j.unsqueeze(1)

    def __repr__(self) -> str:
        size, key_dim = self.key.weight.shape
        return f'AWEAggregator({size}, {key_dim}, literal={self.literal})'
