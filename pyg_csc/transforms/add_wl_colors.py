from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import BaseTransform

from pyg_csc._utils.checks import check_choice
from pyg_csc.wl import refine
from pyg_csc.wl.hashes import node_hashes
from pyg_csc.wl.refinement import DIRECTIONS, check_rounds
from pyg_csc.wl.tolerance import check_atol


class AddWLColors(BaseTransform):
    """Adds each node's 1-WL colour, from ``x``, ``edge_attr`` and the edges.

    Args:
        num_rounds: The rounds to run; by default, until stable.
        direction: As in :func:`pyg_csc.wl.refine`.
        attr_name: Where to put the colours.
        hashed: By default colours count from 0 in each graph, so they say nothing across graphs.
            If true they are 64-bit hashes, which mean the same in every graph, process and
            release. That needs a ``num_rounds``.
        atol: As in :func:`pyg_csc.wl.refine`, unless ``hashed``.

    Example:
        >>> import networkx as nx
        >>> import pyg_csc as csc
        >>> csc.transforms.AddWLColors()(csc.io.as_graph(nx.path_graph(5))).wl_color
        tensor([0, 1, 2, 1, 0])
    """

    atol: float | None = None

    def __init__(
        self,
        num_rounds: int | None = None,
        direction: str = 'both',
        *,
        attr_name: str = 'wl_color',
        hashed: bool = False,
        atol: float | None = None,
    ) -> None:
        self.num_rounds = check_rounds(num_rounds)
        self.direction = check_choice('direction', direction, DIRECTIONS)
        self.attr_name, self.hashed, self.atol = attr_name, hashed, check_atol(atol)
        if hashed and atol:
            raise ValueError('hashed=True sees each graph alone, so it takes no atol: round labels')
        if hashed and num_rounds is None:
            raise ValueError(
                'hashed=True needs a num_rounds: graphs become stable at different ones'
            )

    def forward(self, data: Data | HeteroData) -> Data | HeteroData:
        if self.hashed and self.num_rounds is not None:
            color = node_hashes(data, self.num_rounds, self.direction)
        else:
            color = refine(
                data, num_rounds=self.num_rounds, direction=self.direction, atol=self.atol
            ).color
        if isinstance(color, dict):
            data.set_value_dict(self.attr_name, color)
        else:
            data[self.attr_name] = color
        return data

    def __repr__(self) -> str:
        atol = f', atol={self.atol}' if self.atol else ''
        return (
            f'AddWLColors({self.num_rounds}, {self.direction!r}, attr_name={self.attr_name!r}, '
            f'hashed={self.hashed}{atol})'
        )
