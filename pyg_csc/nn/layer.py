"""What the layers share: one weighted reduction over neighbours, for every form of a graph."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size
from torch_geometric.utils import is_sparse, spmm

from pyg_csc._edges import unpack, weight_vector


class Layer(MessagePassing):
    """A subclass calls :meth:`_reduce`. The values of a sparse matrix are its edge weights."""

    SUPPORTS_FUSED_EDGE_INDEX = True

    def _ends(self, x: Tensor | OptPairTensor) -> tuple[Any, Any]:
        """The features of the senders and of the receivers; the same call undoes it."""
        if isinstance(x, Tensor):
            return x, x
        return (x[0], x[1]) if self.flow == 'source_to_target' else (x[1], x[0])

    def _reduce(
        self,
        x: OptPairTensor,
        edge_index: Adj,
        edge_weight: OptTensor,
        size: Size,
        edge_attr: OptTensor = None,
    ) -> Tensor:
        """Aggregates the messages of ``x[0]``, the senders, at ``x[1]``, the receivers."""
        sender = x[0]
        fuses = self._can_fuse(sender, edge_weight, edge_attr)
        size = size or tuple(None if end is None else end.size(-2) for end in self._ends(x))
        if is_sparse(edge_index):
            if edge_weight is not None:
                raise ValueError('a sparse matrix holds its own weights: leave out edge_weight')
            has_repeats = getattr(edge_index, 'is_sparse', False) and not edge_index.is_coalesced()
            if has_repeats or not fuses:  # PyG's own fallback cannot take a CSC matrix.
                edge_index, edge_weight, size = to_arcs(edge_index)
        elif isinstance(edge_index, EdgeIndex):
            # A size that it was not given is only a guess from its largest id.
            own = edge_index.sparse_size()
            size = tuple(a if b is None else b for a, b in zip(own, size, strict=True))
            if not (fuses and edge_index.is_sorted_by_col and size == own):
                edge_index = edge_index.as_tensor().long()
        elif edge_index.dtype == torch.int32:
            edge_index = edge_index.long()  # With int32, the CPU's gradients come out wrong.
        if edge_weight is not None:
            edge_weight = weight_vector(edge_weight, edge_index.size(1)).to(sender.dtype)
        # Not the pair: PyG takes messages from its first tensor, whatever the flow.
        # propagate_type: (x: Tensor, edge_weight: OptTensor, edge_attr: OptTensor)
        return self.propagate(
            edge_index, x=sender, edge_weight=edge_weight, edge_attr=edge_attr, size=size
        )

    def _can_fuse(self, x: Tensor, edge_weight: OptTensor, edge_attr: OptTensor) -> bool:
        """Whether a sparse product gives the same as :meth:`message`, and torch has one."""
        return (
            self.fuse
            and self.aggr in ('sum', 'add', 'mean')
            and self.flow == 'source_to_target'
            and not self.explain
            and (edge_weight is None or not edge_weight.requires_grad)
            and edge_attr is None
            and x.dim() == 2
            and x.dtype in (torch.float32, torch.float64)
            and type(self).message is Layer.message
        )

    def message(self, x_j: Tensor, edge_weight: OptTensor, edge_attr: OptTensor) -> Tensor:
        if edge_attr is not None:
            x_j = self._with_edge(x_j, edge_attr)
        return x_j if edge_weight is None else edge_weight.unsqueeze(-1) * x_j

    def _with_edge(self, x_j: Tensor, edge_attr: Tensor) -> Tensor:
        raise NotImplementedError

    def message_and_aggregate(self, edge_index: Adj, x: Tensor, edge_weight: OptTensor) -> Tensor:
        if isinstance(edge_index, EdgeIndex):
            return edge_index.matmul(x, edge_weight, reduce=self.aggr, transpose=True)
        if isinstance(edge_index, Tensor):
            edge_index = edge_index.to_sparse_csr()
        return spmm(edge_index.to(x.dtype), x, reduce=self.aggr)


def to_arcs(adj_t: Any) -> tuple[Tensor, OptTensor, tuple[int, int]]:
    """A transposed adjacency matrix as an ``edge_index``, its weights and its size."""
    source, target, value, (rows, columns) = unpack(adj_t)
    return torch.stack([source, target]).long(), value, (columns, rows)
