from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import BaseTransform

from pyg_csc._graph.attributes import Attribute, attributes_of, take_all
from pyg_csc._graph.edges import edges_of
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._utils.checks import check_int, check_type
from pyg_csc._utils.resources import check_memory

_OF_PAIRS = ('edge_index', 'root_index', 'across_index')


class PairData(Data):
    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        """In a ``Batch``, an index of the original nodes is shifted by their number."""
        if ('index' in key or key == 'face') and key not in _OF_PAIRS:
            return len(self.root_index.unique_consecutive())
        return super().__inc__(key, value, *args, **kwargs)


torch.serialization.add_safe_globals([PairData])


class ToPairGraph(BaseTransform):
    """Makes a node of each pair (u, v), so that any ``MessagePassing`` layer is a subgraph GNN.

    The pairs of one root u are a copy of the graph with u marked: (u, w) → (u, v) is an edge where
    w → v is one. A model as strong as 1-WL then reaches ``'subgraph-wl'``. The result batches in
    PyG's ``DataLoader``, and :func:`~pyg_csc.nn.pair_pool` goes back to a row for each node.

    ``x`` is that of v, or else ones, with a last column that is 1 where u = v. Other attributes of
    nodes and edges are copied too, but ``y``, masks and ids such as ``edge_label_index`` stay
    the original's. ``root_index`` gives each pair (u, v) the place of (u, u).

    Args:
        radius: Keeps the pairs within this many hops of each other, whatever their direction: the
            ego networks. By default all n² pairs are kept, with nm edges.
        across: Whether to add the edges (w, v) → (u, v) where w → u, as ``across_index``, with any
            ``across_attr`` and ``across_weight``. With a second layer on these, a model reaches
            ``'sswl'``.

    Example:
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric.nn import GIN
        >>> pairs = csc.transforms.ToPairGraph(radius=2)(KarateClub()[0])
        >>> z = GIN(pairs.num_features, 16, num_layers=3)(pairs.x, pairs.edge_index)
        >>> pairs.num_nodes, csc.nn.pair_pool(z, pairs).shape
        (720, torch.Size([34, 16]))
    """

    def __init__(self, radius: int | None = None, *, across: bool = False) -> None:
        self.radius = None if radius is None else check_int('radius', radius)
        self.across = across

    def forward(self, data: Data) -> Data:
        if isinstance(check_type('data', data, Data, 'a Data'), Batch):
            return Batch.from_data_list([self(graph) for graph in data.to_data_list()])
        source, target, value, n = edges_of(data)
        source, target = source.long(), target.long()
        found = attributes_of(data._store, n, len(source))
        kept = {key: data[key] for key in found.node if key == 'y' or key.endswith('mask')}
        kept |= {'y': data.y} if 'y' in data and len(source) == 1 else {}  # That of the graph.
        edges = {key: each for key, each in found.edge.items() if key not in kept}
        if value is not None:
            edges.setdefault('edge_weight', Attribute(value, 0))
        width = 8 + 4 * (data.num_node_features + data.num_edge_features)  # Bytes of attributes.
        key = self._pairs(source, target, n, width)
        root, node = key // max(n, 1), key % max(n, 1)

        pair, edge = _incident(node, target, n, width)
        edge_index, edge = _join(key, root[pair] * n + source[edge], pair, edge)
        own = take_all({k: v for k, v in found.node.items() if k not in kept}, node)
        own |= take_all(edges, edge)
        x = as_rows(own['x'].to_dense()) if 'x' in own else torch.ones(len(key), 1).to(key.device)
        own['x'] = torch.cat([x, (root == node)[:, None].to(x.dtype)], dim=1)
        own |= {'edge_index': edge_index, 'root_index': torch.searchsorted(key, root * (n + 1))}
        if self.across:
            pair, edge = _incident(root, target, n, width)
            own['across_index'], edge = _join(key, source[edge] * n + node[pair], pair, edge)
            own |= {
                f'across_{k[5:]}': v
                for k, v in take_all(edges, edge).items()
                if k in ('edge_attr', 'edge_weight')
            }
        kind = PairData if any('index' in k or k == 'face' for k in found.other) else Data
        return kind(**found.other | kept | own, num_nodes=len(key))

    def _pairs(self, source: Tensor, target: Tensor, n: int, width: int) -> Tensor:
        """Each pair (u, v) as u n + v, in rising order."""
        if self.radius is None:
            _check(n * n + n * len(source), width)
            return torch.arange(n * n, device=source.device)
        source, target = torch.cat([source, target]), torch.cat([target, source])
        links = (source * n + target).unique()
        key = fresh = torch.arange(n, device=source.device) * (n + 1)
        for _ in range(min(self.radius, n)):
            pair, link = _incident(fresh % n, links // n, n, 0)
            reached = (fresh[pair] // n * n + links[link] % n).unique()
            if len(fresh := reached[~torch.isin(reached, key, assume_unique=True)]) == 0:
                break
            key = torch.cat([key, fresh])
        return key.sort().values

    def __repr__(self) -> str:
        return f'ToPairGraph(radius={self.radius}, across={self.across})'


def _incident(node: Tensor, end: Tensor, n: int, width: int) -> tuple[Tensor, Tensor]:
    """Every match of a place in ``node`` with an edge whose ``end`` is that node."""
    degree = end.bincount(minlength=n)
    count = degree[node]
    _check(int(count.sum()), width)
    place = torch.repeat_interleave(count)
    shift = degree.cumsum(0)[node] - count.cumsum(0)
    return place, end.argsort(stable=True)[torch.arange(len(place)).to(place) + shift[place]]


def _join(key: Tensor, wanted: Tensor, pair: Tensor, edge: Tensor) -> tuple[Tensor, Tensor]:
    """Edges to ``pair`` from the ``wanted`` pairs that exist, and the edges that they copy."""
    place = torch.searchsorted(key, wanted).clamp_(max=len(key) - 1)
    is_there = key[place] == wanted
    return torch.stack([place[is_there], pair[is_there]]), edge[is_there]


def _check(count: int, width: int) -> None:
    work = f'a graph of pairs with {count:,} nodes and edges'
    check_memory(count * (64 + width), work, 'use a radius, or a smaller one')
