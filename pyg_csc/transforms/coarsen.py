from collections.abc import Collection

from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pyg_csc._utils.checks import check_int
from pyg_csc.wl.coarsening import check_options, check_ratio, coarsen


class Coarsen(BaseTransform):
    """Shrinks a graph with :func:`pyg_csc.wl.coarsen`, whose arguments these are.

    The results batch as any ``Data`` does, and keep a whole graph's ``y``. Pool with
    :func:`pyg_csc.nn.quotient_pool`, which counts a colour once for each of its nodes.

    Example:
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> KarateClub(transform=csc.transforms.Coarsen(num_colors=10))[0].num_nodes
        10
    """

    labels: str | None = None
    attrs: tuple[str, ...] = ()

    def __init__(
        self,
        ratio: float = 0.05,
        *,
        num_colors: int | None = None,
        guess: bool = True,
        labels: str | None = None,
        attrs: Collection[str] = (),
    ) -> None:
        self.ratio, self.guess = check_ratio(ratio), guess
        self.num_colors = None if num_colors is None else check_int('num_colors', num_colors)
        self.labels, self.attrs = labels, check_options(labels, attrs)

    def forward(self, data: Data) -> Data:
        return coarsen(
            data,
            self.ratio,
            num_colors=self.num_colors,
            guess=self.guess,
            labels=self.labels,
            attrs=self.attrs,
        )

    def __repr__(self) -> str:
        more = f', labels={self.labels!r}, attrs={self.attrs}' if self.labels or self.attrs else ''
        return f'Coarsen({self.ratio}, num_colors={self.num_colors}, guess={self.guess}{more})'
