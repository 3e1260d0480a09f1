"""The network of Luo, Shi and Wu (2024), in which a tuned GCN matches far newer models.

A search trains it many times on one graph, so on a CPU the stock layers are sparse products.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import scipy.sparse
import torch
from torch import Tensor
from torch.nn import Identity, LayerNorm, Linear, Module, ModuleList
from torch_geometric.nn import BatchNorm, GCNConv, GINConv, SAGEConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from pyg_csc._utils.checks import check_choice

_NORMS: dict[str, Callable[[int], Module]] = {
    'layer_norm': LayerNorm,
    'batch_norm': functools.partial(BatchNorm, allow_single_element=True),
}
_SPARSE = 0.05  # Features with fewer non-zeros than this share are quicker as a sparse matrix.


class Constant:
    """A sparse matrix that needs no gradient. Torch would transpose it in each backward pass."""

    def __init__(self, matrix: scipy.sparse.csr_array) -> None:
        self._matrix = matrix
        self.plain = _as_tensor(matrix)

    @functools.cached_property
    def transposed(self) -> Tensor:
        return _as_tensor(self._matrix.T.tocsr())

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Constant, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.plain @ dense.contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.transposed @ grad.contiguous()


class BlockEnd(Module):
    """What follows a layer: a linear map of its input is added, then a norm, ReLU and dropout."""

    def __init__(
        self, in_channels: int, width: int, residual: bool, norm: str | None, dropout: float
    ) -> None:
        super().__init__()
        if not 0 <= dropout < 1:
            raise ValueError(f'dropout must be at least 0 and below 1, got {dropout}')
        self.skip, self.dropout = Linear(in_channels, width) if residual else None, dropout
        self.norm = (
            Identity() if norm is None else _NORMS[check_choice('norm', norm, _NORMS)](width)
        )

    def forward(self, out: Tensor, x: Tensor | Constant) -> Tensor:
        if self.skip is not None:
            out = out + _linear(self.skip, x)
        out = self.norm(out).relu()
        if not (self.training and self.dropout and out.is_cpu):
            return torch.dropout(out, self.dropout, self.training)
        # Four draws from each random number, in a third of the time of torch's dropout.
        bits = torch.empty(-(-out.numel() // 4), dtype=torch.long).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: out.numel()].view(out.shape).to(out.dtype)
        return out * draws.ge_(self.dropout * 2**16 - 2**15).div_(1 - self.dropout)


class Blocks(Module):
    """Each of the ``layers`` is a PyG model of one layer. A linear head follows them."""

    def __init__(
        self, layers: list[Any], ends: list[BlockEnd], width: int, outputs: int, joins_layers: bool
    ) -> None:
        super().__init__()
        self.layers, self.ends = ModuleList(layers), ModuleList(ends)
        self.head = Linear(width * (len(layers) if joins_layers else 1), outputs)
        self.joins_layers, self._kind = joins_layers, type(layers[0].convs[0])
        self._kept: dict[Any, tuple[Tensor, Any]] = {}

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None = None,
        edge_attr: Tensor | None = None,
    ) -> Tensor:
        layer: Any
        matrix, rows = None, [x]
        if x.is_cpu and self._kind in (GCNConv, SAGEConv, GINConv):
            build = functools.partial(_adjacency, self._kind, edge_index, edge_weight, x)
            matrix = self._once(edge_index, build) if edge_index.numel() else build()
            if self._kind is not GINConv:
                rows = [self._once(x, functools.partial(_sparse_if_quicker, x))]
        for layer, end in zip(self.layers, self.ends, strict=True):
            if matrix is None:
                out = layer(rows[-1], edge_index, edge_weight, edge_attr)
            else:
                out = _convolved(layer.convs[0], rows[-1], matrix)
            rows = [*(rows if self.joins_layers else ()), end(out, rows[-1])]
        return self.head(torch.cat(rows[1:], dim=1) if self.joins_layers else rows[-1])

    def _once(self, source: Tensor, build: Callable[[], Any]) -> Any:
        """Keeps the ``x`` and the edges of two graphs, to train and to validate on. A source is
        kept too, so that no other tensor gets its address.
        """
        key = (source.data_ptr(), source.shape, source.dtype)
        if key not in self._kept:
            self._kept = dict(list(self._kept.items())[-3:]) | {key: (source, build())}
        return self._kept[key][1]


def _convolved(conv: Any, x: Any, matrix: Constant) -> Tensor:
    if isinstance(conv, GCNConv):
        return matrix @ _linear(conv.lin, x) + conv.bias
    if isinstance(conv, SAGEConv):
        return matrix @ (x @ conv.lin_l.weight.T) + conv.lin_l.bias + _linear(conv.lin_r, x)
    return conv.nn(matrix @ x + x)


def _linear(layer: Any, x: Tensor | Constant) -> Tensor:
    if isinstance(x, Tensor):
        return layer(x)
    return x @ layer.weight.T + (0 if layer.bias is None else layer.bias)


def _adjacency(kind: type, edge_index: Tensor, weight: Tensor | None, x: Tensor) -> Constant:
    size = len(x)
    if kind is GCNConv:
        edge_index, weight = gcn_norm(edge_index, weight, size, dtype=x.dtype)
    if kind is not GCNConv or weight is None:
        weight = x.new_ones(edge_index.size(1))
    if kind is SAGEConv:
        weight = weight / edge_index[1].bincount()[edge_index[1]]
    entries = weight.flatten().numpy(), tuple(edge_index.flip(0).numpy())
    return Constant(scipy.sparse.csr_array(entries, (size, size)))


def _sparse_if_quicker(x: Tensor) -> Tensor | Constant:
    is_sparse = x.count_nonzero() < _SPARSE * x.numel()
    return Constant(scipy.sparse.csr_array(x.numpy())) if is_sparse else x


def _as_tensor(matrix: scipy.sparse.csr_array) -> Tensor:
    starts, columns, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings(action='ignore', category=UserWarning):  # That CSR is in beta.
        return torch.sparse_csr_tensor(starts, columns, values, matrix.shape)
