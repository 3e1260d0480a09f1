from collections.abc import Collection
from typing import Any, Self

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._graph.edges import edges_of
from pyg_csc._graph.weights import edge_weights
from pyg_csc._utils.checks import check_int, check_type
from pyg_csc.data import Embeddings
from pyg_csc.data.embeddings import of_nodes
from pyg_csc.data.vocab import node_keys, pack, unpack
from pyg_csc.models.model import Model, Schedule
from pyg_csc.nn import GGALLoss
from pyg_csc.nn.named_parts import Aggr
from pyg_csc.nn.neighborhoods import context_edges


class GGAL(Model):
    """A vector for each node, learned with :class:`~pyg_csc.nn.GGALLoss` on the whole graph.

    :func:`pyg_csc.fit` takes one step an epoch. The result is whitened, and close to the leading
    eigenvectors of the random walk, those with negative eigenvalues included. Like them, it
    spends a dimension on each further component. A node with no neighbour gets zeros.

    Reference: Section 5.2 of `Desai et al., 2021 <https://openreview.net/forum?id=PC8u74o7xc2>`_.

    Args:
        data: The graph. ``edge_weight`` is honoured, and ``node_names`` become the keys.
        embedding_dim: The length of a vector, less than the number of nodes.
        aggr: As in the loss.
        num_pairs: As in the loss: by default all pairs count, exactly.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> csc.fit(csc.models.GGAL(KarateClub()[0], embedding_dim=2), epochs=20).vectors.shape
        torch.Size([34, 2])
    """

    edge_index: Tensor
    edge_weight: Tensor | None

    def __init__(
        self,
        data: Data,
        embedding_dim: int = 16,
        *,
        aggr: Aggr = 'mean',
        num_pairs: int | None = None,
    ) -> None:
        super().__init__()
        source, target, _, num_nodes = edges = edges_of(check_type('data', data, Data, 'a Data'))
        self.keys = node_keys(data, num_nodes)
        self.embedding_dim = check_int('embedding_dim', embedding_dim)
        self.loss = GGALLoss(aggr, num_pairs=num_pairs)
        self.register_buffer('edge_index', torch.stack([source, target]).long(), persistent=False)
        self.register_buffer('edge_weight', edge_weights(data, edges), persistent=False)
        self.weight = torch.nn.Parameter(
            torch.empty(num_nodes, embedding_dim, device=source.device)
        )
        self.start(['weight'])
        self.embeddings()  # Refuses a graph that cannot be trained.

    def config(self) -> dict[str, Any]:
        data = Data(edge_index=self.edge_index, edge_weight=self.edge_weight, node_names=self.keys)
        own = {'aggr': self.loss.aggr, 'num_pairs': self.loss.num_pairs}
        return {'data': data.update({'num_nodes': len(self.keys)}), **own} | super().config()

    def stored(self) -> dict[str, Any]:
        """With the graph, on which the whitening depends."""
        graph = {'edge_index': self.edge_index, 'edge_weight': self.edge_weight}
        return super().stored() | graph | {'data': pack(self.keys)}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        keys = unpack(stored['data'])
        graph = {key: stored.pop(key) for key in ('edge_index', 'edge_weight')}
        data = Data(**graph, node_names=keys, num_nodes=len(keys))
        return super().restored(stored | {'data': data})

    def schedule(self) -> Schedule:
        return Schedule(400, 0.1)

    def arrays(self) -> list[Tensor]:
        graph = (self.edge_index, self.edge_weight)
        return [each.cpu().double() for each in graph if each is not None]

    def _draw_start(self, seed: int, names: Collection[str]) -> None:
        generator = torch.Generator().manual_seed(seed)
        self.weight.copy_(torch.randn(self.weight.shape, generator=generator))

    def reset_parameters(self) -> None:
        """Draws the vectors anew, from torch's generator."""
        torch.nn.init.normal_(self.weight)
        self.loss.aggr.reset_parameters()

    def forward(self) -> Tensor:
        """The loss."""
        return self.loss(self.weight, self.edge_index, self.edge_weight)

    @torch.no_grad()
    def embeddings(self) -> Embeddings:
        """A copy of the whitened vectors as they stand, with their keys."""
        graph = (self.weight, self.edge_index, self.edge_weight)
        nodes, vectors = context_edges(*graph).nodes, torch.zeros_like(self.weight)
        vectors[nodes] = self.loss.whitened(*graph)[nodes]
        return of_nodes(self.keys, vectors)

    def extra_repr(self) -> str:
        return f'{len(self.keys)}, {self.embedding_dim}'
