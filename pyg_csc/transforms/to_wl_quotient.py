from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pyg_csc.wl import quotient
from pyg_csc.wl.refinement import check_rounds


class ToWLQuotient(BaseTransform):
    """Compresses a graph with :func:`pyg_csc.wl.quotient`, whose arguments these are.

    The results batch as any ``Data`` does. ``out[batch.lift_index]`` then has a row for each
    original node, and ``batch.batch[batch.lift_index]`` gives its graph.
    """

    def __init__(self, num_rounds: int | None = None, *, twins: bool = True) -> None:
        self.num_rounds, self.twins = check_rounds(num_rounds), twins

    def forward(self, data: Data) -> Data:
        return quotient(data, self.num_rounds, twins=self.twins)

    def __repr__(self) -> str:
        return f'ToWLQuotient({self.num_rounds}, twins={self.twins})'
