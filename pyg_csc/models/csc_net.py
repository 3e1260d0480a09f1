from typing import Any, Final

from pyg_csc.models.layer_stack import LayerStack
from pyg_csc.nn import CSCConv


class CSCNet(LayerStack):
    """A stack of :class:`~pyg_csc.nn.CSCConv` layers, with the arguments of PyG's ``GIN``.

    It is the pure form, for studies of expressiveness: for a task, use :class:`StableNet`.
    Two defaults differ: ``act=None``, since the layers have their own; and with ``out_channels``,
    ``jk='last'``, so that a linear layer and not a sine gives the output. Other keywords, such as
    ``edge_dim`` and ``directed``, go to each layer.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> data = KarateClub()[0]
        >>> csc.models.CSCNet(34, 16, num_layers=3, out_channels=4)(data.x, data.edge_index).shape
        torch.Size([34, 4])
    """

    supports_edge_weight: Final[bool] = True
    supports_edge_attr: Final[bool] = True
    supports_norm_batch: Final[bool]  # type: ignore[misc]

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int | None = None,
        dropout: float = 0.0,
        act: Any = None,
        **kwargs: Any,
    ) -> None:
        if out_channels is not None and kwargs.get('jk') is None:
            kwargs['jk'] = 'last'
        super().__init__(
            in_channels, hidden_channels, num_layers, out_channels, dropout, act, **kwargs
        )

    def init_conv(
        self, in_channels: int | tuple[int, int], out_channels: int, **kwargs: Any
    ) -> CSCConv:
        return CSCConv(in_channels, out_channels, **kwargs)
