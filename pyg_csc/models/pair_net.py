from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn.functional import dropout
from torch_geometric.typing import Adj, OptTensor

from pyg_csc._graph.edges import to_edges
from pyg_csc._graph.inward import check_whole
from pyg_csc._utils.checks import MAX_DEPTH, check_int, check_positive
from pyg_csc._utils.resources import check_memory, check_network
from pyg_csc.nn import PairConv
from pyg_csc.nn.precision import Phases

_AT_ONCE = 1 << 19  # Numbers in the pairs of a group of small graphs, which stay in a CPU's cache.


class PairNet(torch.nn.Module):
    """A GNN on pairs of nodes that reaches a test beyond 1-WL before any training.

    It is called as PyG's ``GIN`` is, and gives a row for each node. It pairs the nodes of each
    graph in ``batch``, or without that, of each connected component. A pair starts from its two
    nodes' features, whether they are one node, and the edges between them.
    :class:`~pyg_csc.nn.PairConv` layers follow, and a node's row comes from the pairs that it is
    first in. Memory grows with n² for each graph, and a batch that would not fit is refused.

    Args:
        in_channels: The size of a node's input; -1 to infer it.
        hidden_channels: The size of a pair's state.
        num_layers: The depth, and so the rounds of the test.
        out_channels: The size of a node's output; by default ``hidden_channels``.
        test: ``'subgraph-wl'``, ``'sswl'`` or ``'2-fwl'``.
        edge_dim: The size of the edge features, if there are any; -1 to infer it.
        directed: Whether a node also hears along the edges that leave it.
        dropout: Of the pairs' states between layers.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> from torch_geometric.data import Batch
        >>> batch = Batch.from_data_list(list(csc.datasets.CSL(num_copies=1)))
        >>> model = csc.models.PairNet(1, 16, num_layers=3, test='sswl')
        >>> model(torch.ones(410, 1), batch.edge_index, batch=batch.batch).shape
        torch.Size([410, 16])
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int | None = None,
        *,
        test: str = 'sswl',
        edge_dim: int | None = None,
        directed: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        width = self.hidden_channels = check_int('hidden_channels', hidden_channels)
        self.in_channels, self.edge_dim = check_int('in_channels', in_channels, -1), edge_dim
        self.out_channels = (
            width if out_channels is None else check_int('out_channels', out_channels)
        )
        self.num_layers = check_int('num_layers', num_layers, 1, MAX_DEPTH)
        check_network(num_layers, width, matrices=3)
        self.test, self.dropout = test, check_positive('dropout', dropout, or_zero=True)
        self._sees_back = directed or test != 'subgraph-wl'  # Whether (u, v) sees an edge v → u.
        self.lin_nodes, self.lin_marks = Phases(in_channels, 2 * width), Phases(3, width, False)
        self.lin_edge = self.lin_arcs = None  # Their names are keys of a stored state_dict.
        if edge_dim is not None:
            self.lin_edge = Phases(check_int('edge_dim', edge_dim, -1), width)
            self.lin_arcs = Phases(width, 2 * width, False)
        inner = None if edge_dim is None else width
        self.convs = torch.nn.ModuleList(
            PairConv(width, test, inner, directed=directed) for _ in range(num_layers)
        )
        self.lin_row, self.lin_node = Phases(width, width), Phases(width + 1, width)
        self.lin_out = torch.nn.Linear(width, self.out_channels)

    def reset_parameters(self) -> None:
        """Draws the weights anew, from torch's generator."""
        for lin in self.modules():
            if isinstance(lin, Phases | torch.nn.Linear):
                lin.reset_parameters()

    def forward(
        self,
        x: Tensor,
        edge_index: Adj,
        edge_weight: OptTensor = None,
        edge_attr: OptTensor = None,
        batch: OptTensor = None,
        batch_size: int | None = None,
    ) -> Tensor:
        """``batch`` says which graph each node is in. Without it, each component is a graph."""
        check_whole(edge_index, 'PairNet', 'or on edge_index.clone() as a graph of its own')
        source, target, value, size = to_edges(edge_index, len(x))
        if edge_attr is None and edge_weight is not None and edge_weight.dim() == 2:
            edge_weight, edge_attr = None, edge_weight  # Third, as GINEConv takes it.
        if (edge_attr is None) != (self.lin_edge is None):
            raise ValueError(f'edge_attr and edge_dim go together, and edge_dim is {self.edge_dim}')
        ends, nodes = torch.stack([source, target]).long(), self.lin_nodes(x)
        weight = value if edge_weight is None else edge_weight
        edges = nodes.new_ones(len(source), 1)
        if weight is not None:
            edges = _one_each('edge_weight', weight, len(source)).to(nodes.dtype)
        if edge_attr is not None and self.lin_edge is not None:
            sines = self.lin_edge(_one_each('edge_attr', edge_attr, len(source))).sin()
            edges = torch.cat([edges, edges * sines], dim=1)

        batch = _checked_batch(batch, ends, size)
        sizes = batch.bincount()
        groups = list(self._groups(sizes, nodes))
        order = batch.argsort(stable=True)
        place = order.argsort() - (sizes.cumsum(0) - sizes)[batch]  # Within its graph.
        out = nodes.new_zeros(size, self.hidden_channels)
        for graphs in groups:
            slot = torch.full_like(sizes, -1).index_copy_(
                0, graphs, torch.arange(len(graphs)).to(sizes)
            )[batch]
            own, inner = (slot >= 0).nonzero()[:, 0], (slot[ends[0]] >= 0).nonzero()[:, 0]
            count, n, (u, v) = len(graphs), int(sizes[graphs].max()), ends[:, inner]
            padded = nodes.new_zeros(count, n, nodes.size(1)).index_put(
                (slot[own], place[own]), nodes[own]
            )
            dense = edges.new_zeros(count, n, n, edges.size(1))
            dense = dense.index_put((slot[u], place[u], place[v]), edges[inner], accumulate=True)
            mask = torch.arange(n).to(sizes) < sizes[graphs, None]
            out[own] = self._dense(padded, dense, mask)[slot[own], place[own]]
        return self.lin_out(out.to(self.lin_out.weight.dtype))

    def _dense(self, nodes: Tensor, edges: Tensor, mask: Tensor) -> Tensor:
        """``edges`` has the adjacency, and then the sums of any edge features' sines."""
        adj, edge_attr = edges[..., 0], None if self.lin_arcs is None else edges[..., 1:]
        is_loop = torch.eye(adj.size(1)).to(adj).expand_as(adj)
        # With weaker marks, training stays long at what degrees alone can tell.
        marks = 2 * torch.stack([is_loop, adj, adj.mT * self._sees_back], dim=-1)
        first, second = nodes.chunk(2, dim=-1)
        h = self.lin_marks(marks) + first[:, :, None] + second[:, None]
        if self.lin_arcs is not None:
            there, back = self.lin_arcs(edge_attr).chunk(2, dim=-1)
            h = h + there + back.transpose(1, 2) * self._sees_back
        h = h.sin()
        for i, conv in enumerate(self.convs):
            h = conv(dropout(h, self.dropout, self.training and i > 0), adj, mask, edge_attr)
        size = mask.sum(dim=1).to(h.dtype).view(-1, 1, 1)
        rows = (self.lin_row(h).sin() * mask[:, None, :, None]).sum(dim=2) / size
        out = rows + h.diagonal(dim1=1, dim2=2).mT
        return out + self.lin_node(torch.cat([out, size.log().expand_as(out[..., :1])], -1)).sin()

    def _groups(self, sizes: Tensor, like: Tensor) -> Iterator[Tensor]:
        """Graphs of about one size, which are padded together. Checks the memory first."""
        order, width = sizes.argsort(), self.hidden_channels
        counts = sizes[order].tolist()
        conv: Any = self.convs[0]
        tensors = 2 * len(conv.lins) + 4 + 3 * (self.edge_dim is not None)
        if like.requires_grad:
            pairs, tensors = sum(n * n for n in counts), tensors * (self.num_layers + 1)
        else:
            pairs = max(counts, default=0) ** 2
        if like.is_cpu:
            work = f'PairNet on {pairs:,} pairs of nodes'
            remedy = 'use smaller batches or fewer channels, or ToPairGraph(radius=2)'
            check_memory(pairs * width * tensors * like.element_size(), work, remedy)
        start = counts.count(0)
        for i, n in enumerate(counts[start:], start):
            is_full = like.is_cpu and (i - start + 1) * n * n * width > _AT_ONCE
            if i > start and (n > 1.2 * counts[start] + 1 or is_full):
                yield order[start:i]
                start = i
        if start < len(counts):
            yield order[start:]

    def __repr__(self) -> str:
        sizes = f'{self.in_channels}, {self.out_channels}, num_layers={self.num_layers}'
        return f'PairNet({sizes}, test={self.test!r})'


def _one_each(name: str, rows: Tensor, count: int) -> Tensor:
    if rows.shape[:1] != (count,):
        raise ValueError(
            f'{name} must have a row for each of {count} edges, got {list(rows.shape)}'
        )
    return rows.unsqueeze(-1).flatten(1)


def _checked_batch(batch: OptTensor, ends: Tensor, size: int) -> Tensor:
    if batch is not None:
        if batch.shape != (size,) or not torch.equal(*batch[ends]):
            raise ValueError(
                f'batch must give the graph of each of {size} nodes, with no edge between two'
            )
        return batch.long()
    source, target = ends.numpy(force=True)
    adjacency = coo_array((np.ones(len(source), bool), (source, target)), (size, size))
    return torch.from_numpy(connected_components(adjacency, directed=False)[1]).to(ends)
