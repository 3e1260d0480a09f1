from typing import Any, Final

from pyg_csc.models.layer_stack import LayerStack
from pyg_csc.nn import StableConv


class StableNet(LayerStack):
    """A stack of :class:`~pyg_csc.nn.StableConv` layers, in place of PyG's ``GCN`` or ``GIN``.

    It has their arguments and defaults: ``in_channels``, ``hidden_channels``, ``num_layers``,
    ``out_channels``, ``dropout``, ``act``, ``norm``, ``jk`` and so on. Other keywords, such as
    ``edge_dim`` and ``directed``, go to each layer.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> model = csc.models.StableNet(16, 64, num_layers=3, out_channels=7, dropout=0.5)
        >>> model(torch.randn(3, 16), torch.tensor([[0, 1, 2], [1, 2, 0]])).shape
        torch.Size([3, 7])
    """

    supports_edge_weight: Final[bool] = True
    supports_edge_attr: Final[bool] = True
    supports_norm_batch: Final[bool]  # type: ignore[misc]

    def init_conv(
        self, in_channels: int | tuple[int, int], out_channels: int, **kwargs: Any
    ) -> StableConv:
        return StableConv(in_channels, out_channels, **kwargs)
