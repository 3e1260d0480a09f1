import math
from collections.abc import Callable, Mapping
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import Module, ModuleList

from pyg_csc._cooccurrence.diffusion import agreement, diffuse
from pyg_csc._cooccurrence.spectra import top_eigenpairs, without_autocast
from pyg_csc._graph.featured import UNTYPED, Featured, featured
from pyg_csc._store.descriptions import Configurable
from pyg_csc._utils.checks import MAX_WIDTH, check_int

_RANK = 256  # The most principal components of a type's features that are spread.
_SAMPLE = 1 << 15  # The most nodes of a type that the maps are fitted to, or read at once.
_REACH, _MAX_HOPS = 20, 12  # The hops are the first, over the root of the mean degree.
_EMPHASIS = 0.375  # A direction of the aggregate is scaled by this power of its variance.
_AGREEMENT = 0.2, 0.45  # Between these, the neighbourhood's weight rises from the least to 1.
_LEAST_WEIGHT = 0.3


class FeatureContexts(Configurable, Module):
    """For each node, the aggregate of the features around it: a context for ``LGALLoss``.

    The features are spread over several hops, along the edges in both directions, and the
    directions in which neighbourhoods vary most are stressed. The less the features of neighbours
    agree, the more a node's own features take the place of that aggregate. Nothing is trained, so
    an encoder cannot make its task easier by memorising the graph.

    Args:
        in_channels: The width of ``x``, or a dictionary of it by node type, with 0 for none.
        out_channels: The width of the encoder's output.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric.nn import GCN
        >>> import pyg_csc as csc
        >>> data = KarateClub()[0]
        >>> context = csc.nn.FeatureContexts(34, 16).fit(data)(data)
        >>> z = GCN(34, 16, num_layers=2)(data.x, data.edge_index)
        >>> csc.nn.LGALLoss()(z, context=context).backward()
    """

    num_hops: Tensor
    mean_weight: Tensor

    def __init__(self, in_channels: int | Mapping[str, int], out_channels: int) -> None:
        super().__init__()
        by_type = in_channels if isinstance(in_channels, Mapping) else {UNTYPED: in_channels}
        self._widths = {kind: check_int('in_channels', n, 0) for kind, n in by_type.items()}
        self.node_types = list(self._widths)
        self.in_channels = self._widths.get(UNTYPED, self._widths)
        self.out_channels = check_int('out_channels', out_channels, 1, MAX_WIDTH)
        self.rank = sum(min(width, _RANK) for width in self._widths.values())
        self.types = ModuleList(_Type(n, self.rank, out_channels) for n in self._widths.values())
        self.register_buffer('num_hops', torch.tensor(0))  # Until it is fitted.
        self.register_buffer('mean_weight', torch.tensor(1.0))

    @property
    def neighbor_weight(self) -> Any:
        """The aggregate's weight in a context, from 0.3 to 1; for a typed graph, by type."""
        found = {kind: float(part.weight) for kind, part in self._parts().items()}
        return found.get(UNTYPED, found)

    def fit(self, data: Any) -> Self:
        """Takes its scales and directions from a ``Data`` or a ``HeteroData``, without labels."""
        self._compute(featured(data, self.node_types), fits=True)
        return self

    def forward(self, data: Any) -> Any:
        """``[num_nodes, out_channels]`` for that graph or a new one; for a typed one, by type."""
        graph = featured(data, self.node_types)
        context = self._compute(graph)[1].to(self.mean_weight)
        found = {kind: context[rows] for kind, rows in graph.rows()}
        return found.get(UNTYPED, found)

    @torch.no_grad()
    @without_autocast()
    def _compute(self, graph: Featured, fits: bool = False) -> tuple[Tensor, Tensor]:
        """The reduced features, with columns of its own for each type, and the contexts."""
        if (found := {kind: x.size(1) for kind, x in graph.x.items()}) != self._widths:
            raise ValueError(
                f'the features must have the width {self.in_channels}, got '
                f'{found.get(UNTYPED, found)}'
            )
        if fits:
            self._fit_edges(graph)
        elif not self.num_hops:
            raise ValueError('these contexts are not fitted: call fit(data) first')
        parts, rows, adjacency = self._parts(), dict(graph.rows()), graph.adjacency
        reduced, column = torch.zeros(adjacency.shape[0], self.rank, dtype=torch.float32), 0
        for kind, part in parts.items():
            own = part.reduce(graph.x[kind], fits)
            reduced[rows[kind], column : (column := column + own.size(1))] = own
            if fits and own.numel():
                part.set_weight(agreement(adjacency, rows[kind], own[:, :16]))
        if fits and not reduced.any():
            raise ValueError(
                'all nodes have the same features, so there is nothing to learn from them: use '
                'csc.presets.node2vec, or add some, as LocalDegreeProfile does'
            )
        total = diffuse(adjacency / float(self.mean_weight), reduced, int(self.num_hops))
        contexts = [parts[kind](x, total[rows[kind]], fits) for kind, x in graph.x.items()]
        return reduced, torch.cat(contexts)

    def _weights(self, graph: Featured) -> Tensor:
        """A column with each node's :attr:`neighbor_weight`."""
        found = torch.tensor([float(part.weight) for part in self._parts().values()])
        return found.repeat_interleave(torch.tensor([*graph.sizes.values()]))[:, None]

    def _fit_edges(self, graph: Featured) -> None:
        if empty := [kind for kind, x in graph.x.items() if x.size(1) and not len(x)]:
            raise ValueError(
                f'the type {empty[0]!r} has no node to fit its features to: delete its x'
            )
        if not graph.adjacency.nnz:
            raise ValueError('the graph has no edge between two nodes, so no node has a context')
        degree = graph.adjacency.nnz / graph.adjacency.shape[0]
        self.num_hops.fill_(min(max(round(_REACH / degree**0.5), 2), _MAX_HOPS))
        self.mean_weight.fill_(float(graph.adjacency.data.mean()))

    def _parts(self) -> dict[str, Any]:
        return dict(zip(self._widths, self.types, strict=True))

    def extra_repr(self) -> str:
        return f'{self.in_channels}, {self.out_channels}'


def soft_unit(x: Tensor, mean_square: float) -> Tensor:
    """Rows of about length 1. Short ones stay shorter, so that their length is not lost."""
    return x / (x.square().sum(dim=1, keepdim=True) + 0.1 * mean_square).sqrt().clamp(min=1e-30)


def mean_square(x: Tensor) -> float:
    return float(x.square().sum()) / max(len(x), 1)


class _Fitted(Module):
    """Buffers that start as zeros, and are read in float32 on the CPU."""

    def __init__(self, **shapes: tuple[int, ...]) -> None:
        super().__init__()
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def set(self, **values: Any) -> None:
        for name, value in values.items():
            self.get_buffer(name).copy_(torch.as_tensor(value))

    def get(self, name: str) -> Tensor:
        return self.get_buffer(name).to('cpu', torch.float32)


class _Projection(_Fitted):
    """To the principal components, scaled so that the mean square of a row is 1."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(mean=(in_channels,), matrix=(in_channels, out_channels))

    def fit(self, x: Tensor, emphasis: float = 0.0, basis: Tensor | None = None) -> None:
        """With a ``basis``, component i lies along its row i."""
        if not x.numel():
            return
        mean, count = x.mean(dim=0), min(self.get('matrix').shape)
        x = x - mean
        variance, axes = top_eigenpairs(lambda v: x.T @ (x @ v), x.size(1), count, steps=1)
        variance = variance.clamp(min=0) / len(x)
        scale = (variance / variance[0]) ** emphasis * (variance > 1e-9 * variance[0])
        axes = (axes * scale / (variance @ scale.square()).sqrt()).nan_to_num(0, 0, 0)
        self.set(mean=mean, matrix=axes if basis is None else axes @ basis[:count])

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.get('mean')) @ self.get('matrix')


class _Type(_Fitted):
    """What is fitted to the nodes of one type."""

    weight: Tensor

    def __init__(self, width: int, rank: int, out_channels: int) -> None:
        super().__init__(median=(width,), scale=(width,), rarity=(width,), length=(), weight=())
        self.reduction = _Projection(width, min(width, _RANK))
        self.own, self.around = _Projection(width, out_channels), _Projection(rank, out_channels)
        self.out_channels = out_channels
        self.weight.fill_(1)

    def set_weight(self, correlation: float) -> None:
        (low, high), least = _AGREEMENT, math.asin(_LEAST_WEIGHT)
        share = min(max((correlation - low) / (high - low), 0), 1)
        self.weight.fill_(math.sin(least + share * (math.pi / 2 - least)))

    def reduce(self, x: Tensor, fits: bool) -> Tensor:
        """The principal components of the features, of which rare ones count more."""
        if fits and x.numel():
            self._fit_columns(sample := _sample(x))
            self.reduction.fit(self._weighted(sample))
        return _in_parts(lambda rows: self.reduction(self._weighted(rows)), x)

    def forward(self, x: Tensor, total: Tensor, fits: bool) -> Tensor:
        """The contexts, from the own features and the sums of those around."""
        weight = float(self.weight)
        if fits:
            # In a random basis every column has some of each component, so standardising the
            # columns changes little. The two parts take it from opposite ends, to overlap least.
            size, generator = self.out_channels, torch.Generator().manual_seed(0)
            noise = torch.randn(size, size, generator=generator, dtype=torch.float32)
            basis = torch.linalg.qr(noise).Q
            self.around.fit(_sample(total), _EMPHASIS, basis)
            if weight < 1:
                self.own.fit(self._scaled(_sample(x)), basis=basis.flip(0))
        context = weight * _in_parts(lambda rows: soft_unit(self.around(rows), 1), total)
        if weight < 1:
            context += (1 - weight**2) ** 0.5 * _in_parts(lambda r: self.own(self._scaled(r)), x)
        return context

    def _fit_columns(self, x: Tensor) -> None:
        """A column of zeros and ones stays as it is. Any other is brought to a like size."""
        median, is_dense = x.new_zeros(x.size(1)), x.count_nonzero(dim=0) > len(x) / 2
        median[is_dense] = x[:, is_dense].median(dim=0).values
        distance = (x - median).abs_()
        share = (distance.count_nonzero(dim=0) / len(x)).clamp(1 / len(x), 0.5)
        scale = (distance.sum(dim=0) / distance.square().sum(dim=0)).nan_to_num(0, 0)
        self.set(median=median, scale=scale, rarity=(-share.log()).sqrt())
        self.set(length=mean_square(distance.mul_(scale * self.get('rarity'))))

    def _scaled(self, x: Tensor) -> Tensor:
        return (x - self.get('median')).mul_(self.get('scale'))

    def _weighted(self, x: Tensor) -> Tensor:
        return soft_unit(self._scaled(x).mul_(self.get('rarity')), float(self.get('length')))


def _sample(x: Tensor) -> Tensor:
    if len(x) <= _SAMPLE:
        return x
    return x[torch.randperm(len(x), generator=torch.Generator().manual_seed(0))[:_SAMPLE]]


def _in_parts(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return torch.cat([function(rows) for rows in x.split(_SAMPLE)])
