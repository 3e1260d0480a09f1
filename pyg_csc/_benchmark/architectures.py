"""The stock models as they are trained: one architecture for each level, whatever the layer."""

from typing import Any, Final

from torch import Tensor
from torch.nn import GELU, Dropout, LayerNorm, Linear, Module, ModuleList, Sequential
from torch_geometric.nn import GIN, MLP, GINEConv
from torch_geometric.nn.models.basic_gnn import BasicGNN

from pyg_csc._benchmark.blocks import BlockEnd, Blocks
from pyg_csc._benchmark.typed_models import TypedBlocks
from pyg_csc._study.models import takes_edge_features
from pyg_csc.models import PairNet


class GINE(BasicGNN):
    supports_edge_weight: Final[bool] = False
    supports_edge_attr: Final[bool] = True

    def init_conv(self, in_channels: int, out_channels: int, **kwargs: Any) -> GINEConv:
        mlp = MLP([in_channels, out_channels, out_channels], act=self.act, norm=self.norm)
        return GINEConv(mlp, **kwargs)


class EdgeBlind(BasicGNN):
    supports_edge_weight: Final[bool] = False
    supports_edge_attr: Final[bool] = False

    class Layer(Linear):
        def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:  # type: ignore[override]
            return super().forward(x)

    def init_conv(self, in_channels: int, out_channels: int) -> Module:
        return self.Layer(in_channels, out_channels)


class Residual(Module):
    """Blocks of a layer norm, one layer and a dense one, each added to its input.

    Platonov et al. (2023) build their baselines so, and plain stacks get worse with depth.
    """

    def __init__(self, layers: list[Module], in_channels: int, width: int, outputs: int) -> None:
        super().__init__()
        self.first = Sequential(Linear(in_channels, width), GELU(), Dropout(0.2))
        self.norms, self.layers = ModuleList(LayerNorm(width) for _ in layers), ModuleList(layers)
        self.dense = ModuleList(
            Sequential(GELU(), Dropout(0.2), Linear(width, width)) for _ in layers
        )
        self.last = Sequential(LayerNorm(width), Linear(width, outputs))

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None = None,
        edge_attr: Tensor | None = None,
    ) -> Tensor:
        x = self.first(x)
        for norm, layer, dense in zip(self.norms, self.layers, self.dense, strict=True):
            x = x + dense(layer(norm(x), edge_index, edge_weight, edge_attr))
        return self.last(x)


def make_reference(
    kind: Any,
    level: str,
    in_channels: int,
    hidden_channels: int,
    num_layers: int,
    out_channels: int,
    edge_dim: int | None,
    **options: Any,
) -> Module:
    """The architecture that is trained without a search."""
    kind, options = _for_edges(kind, edge_dim, options)
    sizes = (in_channels, hidden_channels, num_layers, out_channels)
    if kind is PairNet:  # It has norms of its own.
        return kind(*sizes, **{'edge_dim': edge_dim or None} | options)
    if level == 'graph':
        return kind(*sizes, **{'norm': 'batch_norm', 'jk': 'cat'} | options)
    if num_layers <= 2 or not issubclass(kind, BasicGNN):
        return kind(*sizes, **{'dropout': 0.5 if level == 'node' else 0} | options)
    layers = [kind(hidden_channels, hidden_channels, 1, **options) for _ in range(num_layers)]
    return Residual(layers, in_channels, hidden_channels, out_channels)


def make_searched(
    kind: Any,
    level: str,
    in_channels: int,
    hidden_channels: int,
    num_layers: int,
    out_channels: int,
    edge_dim: int | None,
    residual: bool,
    norm: str | None,
    dropout: float,
    **options: Any,
) -> Module:
    """The architecture whose every part a search chooses."""
    kind, options = _for_edges(kind, edge_dim, options)
    widths = [in_channels, *[hidden_channels] * (num_layers - 1)]
    layers = [kind(width, hidden_channels, 1, **options) for width in widths]
    ends = [BlockEnd(width, hidden_channels, residual, norm, dropout) for width in widths]
    return Blocks(layers, ends, hidden_channels, out_channels, joins_layers=level == 'graph')


def make_typed(
    kind: Any,
    widths: dict[Any, int],
    hidden_channels: int,
    num_layers: int,
    out_channels: int,
    residual: bool = True,
    norm: str | None = 'layer_norm',
    dropout: float = 0.2,
    **options: Any,
) -> Module:
    """For a ``HeteroData``, given the width of each type's features."""

    def make_layer(edge_dim: int) -> Module:
        own, arguments = _for_edges(kind, edge_dim, options)
        return own(hidden_channels, hidden_channels, 1, **arguments)

    def make_end() -> BlockEnd:
        return BlockEnd(hidden_channels, hidden_channels, residual, norm, dropout)

    return TypedBlocks(make_layer, make_end, widths, hidden_channels, num_layers, out_channels)


def _for_edges(kind: Any, edge_dim: int | None, options: dict[str, Any]) -> tuple[Any, Any]:
    kind = GINE if kind is GIN and edge_dim else kind
    return kind, options | (
        {'edge_dim': edge_dim} if edge_dim and takes_edge_features(kind) else {}
    )
