"""Models for a ``HeteroData``, from layers or models that know no types."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, Module, ModuleList
from torch_geometric.data import Data, HeteroData

from pyg_csc._graph.encoder import Encoder
from pyg_csc._study.batches import starts

Widths = dict[Any, int]  # Of the features of each node type and edge type; 0 if it has none.


class _Input(Linear):
    """Brings a type's features to the length of a bag of twenty words, so that no type drowns the
    others. The ones of a type without features start small. The first batch sets the scale.
    """

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels)
        torch.nn.init.zeros_(self.bias)
        self.scale: float | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.scale is None and len(x):
            square = float(x.square().sum() / len(x))
            is_constant = x.size(1) == 1 and bool((x == 1).all())
            self.scale = 0.01 if is_constant else (min(20, x.size(1)) / (square or 1)) ** 0.5
        return super().forward(x * (self.scale or 1))


class TypedBlocks(Module):
    """As after ``to_hetero``, each edge type has layers of its own, whose messages are summed.

    A layer gets its sources and targets as one graph, so that ``GCNConv`` can be one too.
    """

    def __init__(
        self,
        make_layer: Callable[[int], Module],
        make_end: Callable[[], Module],
        widths: Widths,
        width: int,
        num_layers: int,
        outputs: int,
    ) -> None:
        super().__init__()
        self.nodes, self.edges = _types(widths)
        self.first = ModuleList(_Input(widths[kind], width) for kind in self.nodes)
        self.layers, self.ends = ModuleList(), ModuleList()
        for _ in range(num_layers):
            self.layers.append(ModuleList(make_layer(widths[kind]) for kind in self.edges))
            self.ends.append(ModuleList(make_end() for _ in self.nodes))
        self.heads = ModuleList(Linear(width, outputs) for _ in self.nodes)

    def forward(self, data: HeteroData) -> dict[str, Tensor]:
        x = {kind: own(data[kind].x) for kind, own in zip(self.nodes, self.first, strict=True)}
        layers: Any
        ends: Any
        for layers, ends in zip(self.layers, self.ends, strict=True):
            sums: dict[str, Any] = {}
            for kind, layer in zip(self.edges, layers, strict=True):
                rows, edges = x[kind[2]], data[kind].edge_index
                if kind[0] != kind[2]:
                    edges = torch.stack([edges[0] + len(rows), edges[1]])
                    rows = torch.cat([rows, x[kind[0]]])
                out = layer(rows, edges, data[kind].get('edge_weight'), data[kind].get('edge_attr'))
                sums[kind[2]] = sums.get(kind[2], 0) + out[: len(x[kind[2]])]
            x = {k: end(sums.get(k, x[k]), x[k]) for k, end in zip(self.nodes, ends, strict=True)}
        return {kind: head(x[kind]) for kind, head in zip(self.nodes, self.heads, strict=True)}


class Joined(Module):
    """Gives a model one graph of all the types, after a linear layer for each type's features.

    Its ``edge_attr`` has the edge type, one-hot, and then columns for each type's features.
    """

    def __init__(self, model: Any, widths: Widths, width: int) -> None:
        super().__init__()
        self.model, self._encoder = model, Encoder(model)
        self._gives_nodes: bool | None = None
        self.nodes, self.edges = _types(widths)
        self.first = ModuleList(_Input(widths[kind], width) for kind in self.nodes)

    @staticmethod
    def sizes(widths: Widths) -> dict[str, int]:
        edges = _types(widths)[1]
        return {'edge_dim': sum(1 + widths[kind] for kind in edges), 'num_relations': len(edges)}

    def forward(self, data: HeteroData) -> Any:
        x = [own(data[kind].x) for kind, own in zip(self.nodes, self.first, strict=True)]
        first, like = starts(data), x[0]
        joined = Data(torch.cat(x), node_type=_numbered(list(map(len, x)), like))
        joined.batch = torch.zeros_like(joined.node_type)
        edges, attributes, weights = [], [], []
        for kind in self.edges:
            store = data[kind]
            shift = store.edge_index.new_tensor([[first[kind[0]]], [first[kind[2]]]])
            edges.append(store.edge_index + shift)
            weights.append(store.get('edge_weight', ones := like.new_ones(store.num_edges)))
            attributes.append(
                torch.column_stack([ones, store.get('edge_attr', ones[:, None][:, :0])])
            )
            if 'edge_label_index' in store:
                joined.edge_label_index = store.edge_label_index + shift
        joined.edge_index, joined.edge_attr = torch.cat(edges, 1), torch.block_diag(*attributes)
        joined.edge_type = _numbered(list(map(len, weights)), like)
        joined.edge_weight = torch.cat(weights) if 'edge_weight' in data else None
        out = self._encoder(joined)
        if self._gives_nodes is None:  # In the first batch, the links are not as many as the nodes.
            self._gives_nodes = isinstance(out, Tensor) and len(out) == joined.num_nodes
        if not self._gives_nodes:
            return out
        return dict(zip(self.nodes, out.split(list(map(len, x))), strict=True))


def _types(widths: Widths) -> tuple[list[str], list[tuple[str, str, str]]]:
    return [k for k in widths if isinstance(k, str)], [k for k in widths if isinstance(k, tuple)]


def _numbered(sizes: list[int], like: Tensor) -> Tensor:
    return torch.repeat_interleave(torch.tensor(sizes)).to(like.device)
