from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import Dropout, Linear, Module, ModuleList, ReLU, Sequential, functional
from torch_geometric import EdgeIndex

from pyg_csc._graph.codes import decoded, edge_codes, pair_codes
from pyg_csc._graph.edges import check_links, to_edges
from pyg_csc._graph.inward import is_inward
from pyg_csc._utils.checks import check_int, check_type
from pyg_csc.nn import StableConv
from pyg_csc.wl.links import NUM_HOPS, link_features, names_of

_FOLDS = 3  # In training, each pass of the encoder lacks one of so many parts of the edges.
_PASSES, _WORK = 8, 2_000_000  # In evaluation: at least so many passes, and more within this work.
_GAINS = {'adamic_adar': 30.0, 'walks_3': 1000.0}
_CHUNK = 1 << 20  # Entries of x that are compared at a time.


class LinkNet(Module):
    """Predicts links from exact counts around each, and from a ``StableConv`` encoder of its ends.

    The counts are those of :func:`pyg_csc.wl.link_features`, which no model within 1-WL has. The
    links to be scored may be among the edges: neither part sees a link's own edge. So the usual
    loop needs no ``disjoint_train_ratio``, and positives and negatives may come in separate calls.

    Args:
        in_channels: The width of ``x``; or 0, and then ``x`` is ``None``.
        hidden_channels: The width of the encoder and of the head.
        num_layers: Of the encoder.
        dropout: Within the encoder and the head.
        num_hops: Of the counts.
        directed: Whether (u, v) and (v, u) are two links; by default, if the first graph that it
            trains on has an edge without its reverse, and is no sampled batch. Only ``True`` lets
            it see an edge from v to u when it scores (u, v).

    Shapes:
        - **input:** ``x`` :math:`(|V|, F)`, ``edge_index`` :math:`(2, |E|)`,
          ``edge_label_index`` :math:`(2, L)`
        - **output:** logits :math:`(L)`

    Notes:
        In training the encoder sees three graphs, each without a random third of the edges, and a
        link is scored on one that lacks it. In evaluation it sees the whole graph for a link that
        is no edge; the others are taken out in at least eight groups. The head also gets the cosine
        and the distance of the two rows of ``x``. Its inputs are standardised by their means over
        all of training, never by those of one batch.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> model = csc.models.LinkNet(0, hidden_channels=64, num_layers=2)
        >>> model(None, KarateClub()[0].edge_index, torch.tensor([[0, 0], [1, 33]])).shape
        torch.Size([2])
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int = 64,
        num_layers: int = 2,
        dropout: float = 0.3,
        *,
        num_hops: int = NUM_HOPS,
        directed: bool | None = None,
    ) -> None:
        super().__init__()
        self.in_channels = check_int('in_channels', in_channels, 0)
        self.hidden_channels = width = check_int('hidden_channels', hidden_channels)
        self.num_layers = check_int('num_layers', num_layers, 0, 1000)
        self.num_hops = check_int('num_hops', num_hops, 1, 16)
        self.directed = check_type('directed', directed, (bool, type(None)), 'a bool')
        self.dropout = dropout

        # Weighted counts are mostly below 1, where log1p would leave them as they are.
        gains = [
            _GAINS.get(name, 30.0 if 'weighted' in name else 1.0) for name in names_of(num_hops)
        ]
        self.gains: Tensor
        self.register_buffer('gains', torch.tensor(gains), persistent=False)
        self.order: Tensor  # Whether the first graph in training was directed; -1 before it.
        self.register_buffer('order', torch.tensor(-1))
        size = len(gains) + 2 * bool(in_channels)
        self.of_x, self.of_counts = _Mean(in_channels + 1, 1), _Mean(2 * size, 0)

        self.lin_x = Linear(max(in_channels, 1), width)
        self.convs = ModuleList(StableConv(width, width) for _ in range(num_layers))
        self.lin_target = Linear(width, width, bias=False)
        self.lin_counts, self.lin_ends = Linear(size, width), Linear(width, width, bias=False)
        self.head = Sequential(
            ReLU(), Dropout(dropout), Linear(width, width), ReLU(), Linear(width, 1)
        )

    def reset_parameters(self) -> None:
        """Resets all learnable parameters, and the statistics of the inputs."""
        self.order.fill_(-1)
        own: Any
        for own in (*self.children(), *self.convs, *self.head):
            if hasattr(own, 'reset_parameters'):
                own.reset_parameters()

    def forward(self, x: Tensor | None, edge_index: Any, edge_label_index: Tensor) -> Tensor:
        """A logit for each link."""
        sides = edge_index.sparse_size() if isinstance(edge_index, EdgeIndex) else ()
        if not isinstance(x, Tensor | None) or len(set(sides) - {None}) > 1:
            raise TypeError(
                'the nodes of all types need one x and one range of ids: use to_homogeneous()'
            )
        if (0 if x is None else x.size(-1)) != self.in_channels or (x is not None and x.dim() != 2):
            given = 'None' if x is None else f'of shape {list(x.shape)}'
            raise ValueError(
                f'the model has in_channels={self.in_channels}, but x is {given}: build it with '
                'the width of x, or with 0 for x=None'
            )
        pairs, links, size, is_ordered, counts = self._structure(x, edge_index, edge_label_index)
        counts = (counts.to(self.gains) * self.gains).log1p()
        if x is None:
            h = self.lin_x(counts.new_ones(size, 1))
        else:
            h, likeness = self._features(x.to_dense().to(counts.dtype), links)
            counts = torch.cat([counts, likeness], dim=1)
        mean, square = self.of_counts(torch.cat([counts, counts.square()], dim=1)).chunk(2)
        spread = (square - mean.square()).clamp(min=0.09).sqrt()

        rows, places = [], []
        for own, edges in _passes(pairs, pair_codes(links), self.training):
            z = self._encode(h, edges)
            source, target = z[links[0, own]], z[links[1, own]]
            rows.append(source * (target + is_ordered * self.lin_target(target)))
            places.append(own)
        # Much dropout and a small gain: the encoder can learn the training links by heart.
        ends = functional.dropout(torch.cat(rows)[torch.cat(places).argsort()], 0.5, self.training)
        hidden = self.lin_counts((counts - mean) / spread) + 0.3 * self.lin_ends(ends)
        return self.head(hidden)[:, 0]

    @torch._disable_dynamo  # As torch.compiler.disable, which would import the compiler at once.
    def _structure(self, x: Tensor | None, edge_index: Any, links: Tensor) -> tuple[Any, ...]:
        """The joined pairs, the links, the number of nodes, if order matters, and the counts."""
        links = check_links(links).long()
        source, target, _, size = to_edges(edge_index, None if x is None else len(x))
        if x is None and links.numel():
            size = max(size, int(links.max()) + 1)
        edges = torch.stack([source, target]).long()[:, source != target]
        pairs, is_ordered = pair_codes(edges).unique(), self.directed
        is_one_way = len(edge_codes(edges).unique()) < 2 * len(pairs)
        if is_ordered is None:
            found = is_one_way and not is_inward(edge_index)
            if self.training and self.order < 0:
                self.order.fill_(found)
            is_ordered = found if self.order < 0 else bool(self.order)
        options: Any = {'num_hops': self.num_hops, 'directed': is_ordered, 'progress': False}
        counts = link_features(edges, links, size, **options)
        # Whether the reverse is an edge, which in an undirected graph or its sample is the label.
        counts[:, -1] *= bool(self.directed) and is_one_way and not is_inward(edge_index)
        return pairs, links, size, is_ordered, counts

    def _features(self, x: Tensor, links: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's input; and for each link, the cosine and the distance of its two rows."""
        with torch.no_grad():
            sums = torch.cat([x.count_nonzero(dim=0), x.norm().square()[None]])
            share, square = self.of_x(sums[None] / max(len(x), 1)).split([x.size(1), 1])
            scale = (20 / square.clamp(min=1e-30)).sqrt()
            weighted = x * (1 / share.clamp(min=1e-4)).log1p()  # Rare features count for more.
            norm = weighted.norm(dim=1)
            dots = torch.cat([
                (weighted[u] * weighted[v]).sum(dim=1)
                for u, v in links.split(_CHUNK // x.size(1) + 1, dim=1)
            ])  # fmt: skip
            a, b = norm[links] * scale
            dots = dots * scale**2
            distance = (a * a + b * b - 2 * dots).clamp(min=0)
            likeness = torch.stack([10 * dots / (a * b).clamp(min=1e-12), distance.log1p()], dim=1)
        # A bag of words can spare most of its entries, and a few measurements cannot.
        rate = 0.7 * min(x.size(1) / 500, 1) * self.training
        if rate and not x.requires_grad and x.count_nonzero() < 0.1 * x.numel():
            row, column = x.nonzero().T
            values = functional.dropout(x[row, column], rate) * scale
            starts = torch.searchsorted(row.contiguous(), torch.arange(len(x), device=x.device))
            weight = self.lin_x.weight.T.contiguous()
            h = functional.embedding_bag(
                column, weight, starts, mode='sum', per_sample_weights=values
            )
            return h + self.lin_x.bias, likeness
        return self.lin_x(functional.dropout(x, rate) * scale), likeness

    def _encode(self, h: Tensor, edges: Tensor) -> Tensor:
        for conv in self.convs:
            h = h + conv(functional.dropout(h.relu(), self.dropout, self.training), edges)
        return functional.layer_norm(h, h.shape[1:])


class _Mean(Module):
    """The mean of all rows seen in training. A batch's own would tell its links of each other."""

    mean: Tensor
    count: Tensor

    def __init__(self, size: int, start: float) -> None:
        super().__init__()
        self.start = start
        self.register_buffer('mean', torch.full((size,), float(start)))
        self.register_buffer('count', torch.zeros((), dtype=torch.long))

    def reset_parameters(self) -> None:
        self.mean.fill_(self.start)
        self.count.zero_()

    @torch.no_grad()
    def forward(self, rows: Tensor) -> Tensor:
        if self.training and len(rows):
            self.count += len(rows)
            self.mean += (rows.mean(dim=0) - self.mean) * (len(rows) / self.count)
        return self.mean.clone()


def _passes(pairs: Tensor, links: Tensor, is_training: bool) -> Iterator[tuple[Tensor, Tensor]]:
    """Groups of the links, each with an undirected ``edge_index`` that joins none of them.

    In training the pairs are dealt into folds, whatever the links are, or else the gaps around a
    link would give it away as a positive. In evaluation, links that are no edges see the whole
    graph, and on a small one each other link has a pass of its own.
    """
    is_edge = torch.isin(links, pairs)
    places = torch.searchsorted(pairs, links[is_edge])
    if is_training:
        fold = torch.randperm(len(pairs), device=pairs.device) % _FOLDS
        groups = torch.randint_like(links, _FOLDS)
    else:
        scored, count = places.unique(), max(_PASSES, _WORK // (len(pairs) + 2000))
        fold, groups = torch.full_like(pairs, -1), torch.full_like(links, count)
        fold[scored] = torch.arange(len(scored), device=pairs.device) % count
    groups[is_edge] = fold[places]
    for number in groups.unique().tolist() or [0]:
        ends = decoded(pairs[fold != number])
        yield (groups == number).nonzero()[:, 0], torch.cat([ends, ends.flip(0)], dim=1)
