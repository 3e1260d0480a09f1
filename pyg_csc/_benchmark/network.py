"""Any model as one that predicts a task's labels: its inputs, its pooling and its head."""

import copy
import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Identity, Linear, Module, ReLU, Sequential
from torch.nn.parameter import is_lazy
from torch_geometric.utils import scatter

from pyg_csc._benchmark.feeds import Feed
from pyg_csc._benchmark.protocol import OF_ADAM, Protocol, Settings
from pyg_csc._benchmark.target_types import ends_of
from pyg_csc._benchmark.task import Task
from pyg_csc._benchmark.typed_models import Joined, Widths
from pyg_csc._graph.encoder import Encoder, as_matrix
from pyg_csc._study.models import make_model, takes_argument

_TRIMS = ('num_sampled_nodes_per_hop', 'num_sampled_edges_per_hop')
_LINKS = 1 << 16  # So many dot products are taken at once.


@dataclass(frozen=True)
class Plan:
    """How to build a model for a task.

    Attributes:
        arguments: The settings that the model gets under their own names.
        is_shared: Whether each build has the same weights, so that a run must train a copy.
        has_tables: Whether it takes integer features as they are.
        gives_nodes: Whether it has a row for each node, where the items are graphs or links.
        is_joined: Whether it knows no types, and so gets a ``HeteroData`` as one graph.
    """

    model: Any
    task: Task
    protocol: Protocol
    device: torch.device
    arguments: tuple[str, ...] = ()
    is_shared: bool = False
    has_tables: bool = False
    gives_nodes: bool = False
    is_joined: bool = False

    def fitted(self, settings: Settings) -> 'Plan':
        """Learns the last four fields from a trial, as a signature does not tell."""
        is_typed = self.task.kind is not None
        is_told = any(takes_argument(self.model, name) for name in ('metadata', 'widths'))
        plan = replace(self, is_joined=is_typed and not is_told)
        built = [Encoder(plan.build(settings)) for _ in range(2)]
        weights = [{*map(id, each.module.parameters())} if each.module else set() for each in built]
        plan = plain = replace(
            self,
            is_shared=bool(weights[0] & weights[1]),
            is_joined=plan.is_joined and not built[0].knows_types(),
        )
        is_categorical = any(each.is_categorical for each in self.task.features.values())
        if is_categorical and built[0].has_table and not plan.is_joined:
            plan = replace(plain, has_tables=True)
            try:
                Network(plan, settings)
            except RuntimeError:  # Its table is for something else.
                plan = plain
        network = Network(plan, settings)
        if plan.is_shared:
            _check_copy(network, built[0].module)
        return replace(plan, gives_nodes=network.gives_nodes)

    def width(self, settings: Settings) -> int:
        return settings.get('hidden_channels', self.protocol.hidden_channels)

    @property
    def widths(self) -> Widths:
        graph, found = self.task.graphs[0], self.task.features
        keys = [(store._key, 'x') for store in graph.node_stores]
        keys += [(store._key, 'edge_attr') for store in graph.edge_stores]
        return {key[0]: self._size(found.get(key)) or 0 for key in keys}

    def build(self, settings: Settings) -> Any:
        task, width = self.task, self.width(settings)
        sizes: dict[str, Any] = {
            'in_channels': self._size(task.features.get((None, 'x'))),
            'hidden_channels': width,
            'num_layers': settings['num_layers'],
            'out_channels': width
            if self.gives_nodes or task.level == 'link'
            else task.target.width,
            'edge_dim': self._size(task.features.get((None, 'edge_attr'))),
        }
        if self.is_joined:
            sizes |= {'in_channels': width} | Joined.sizes(self.widths)
        elif task.kind is not None:
            own = {self.widths[kind] for kind in task.graphs[0].node_types}
            sizes['in_channels'] = own.pop() if len(own) == 1 else -1
            sizes |= {'metadata': task.graphs[0].metadata(), 'widths': self.widths}
        # A value may be a layer, which no two runs may share.
        given = {name: copy.deepcopy(settings[name]) for name in self.arguments}
        return make_model(functools.partial(self.model, **given) if given else self.model, **sizes)

    def _size(self, features: Any) -> int | None:
        return features and (features.table_size if self.has_tables else features.width)


class Network(Module):
    """From a batch to a row of outputs for each of its items.

    Attributes:
        feed: Gives it its batches.
        of_adam: The settings that are the optimiser's.
    """

    def __init__(self, plan: Plan, settings: Settings) -> None:
        super().__init__()
        self.plan, self.model, own = plan, plan.build(settings), plan.protocol
        self.feed = Feed.of(
            plan.task, settings.get('batch_size', own.batch_size), own.num_neighbors
        )
        self.of_adam = {
            k: settings[k] for k in OF_ADAM if k in settings and k not in plan.arguments
        }
        if plan.is_shared:
            self.model = copy.deepcopy(self.model)
        if plan.is_joined:
            width = getattr(self.model, 'in_channels', -1)
            self.model = Joined(
                self.model, plan.widths, width if width > 0 else plan.width(settings)
            )
        self.to(plan.device)
        self._encoder, level = Encoder(self.model), plan.task.level

        # A first pass shows what comes out, and gives lazy layers their weights.
        batch, self._trims = self.feed.example(), False
        with torch.no_grad():
            out = self.eval()._encode(batch)
        num_nodes = sum(self._sizes(batch))
        wanted = {'graph': 2, 'node': num_nodes, 'link': batch.num_nodes + 1}[level]
        self.gives_nodes = len(out) == num_nodes != wanted
        is_seeds = level == 'node' and len(out) == getattr(plan.task.store(batch), 'batch_size', -1)
        if len(out) != wanted and not self.gives_nodes and not (is_seeds and own.num_neighbors):
            raise ValueError(
                f'the model must give a row for each node or each {level}, and gave shape '
                f'{list(out.shape)} for {num_nodes} nodes'
            )
        width, outputs = out.size(1), 1 if level == 'link' else plan.task.target.width
        self.head: Module = Identity()
        if level == 'graph' and self.gives_nodes:
            self.head = Sequential(BatchNorm1d(width), ReLU(), Linear(width, outputs))
        elif width != outputs and not self.gives_nodes:
            self.head = Linear(width, outputs)
        self.head.to(out.device, out.dtype)
        if own.num_hops and plan.task.kind is None and self._encoder.takes(_TRIMS[0]):
            self._trims = self._is_same_trimmed(batch, out)

    def forward(self, batch: Any) -> Tensor:
        out, task = self._encode(batch), self.plan.task
        if task.level == 'graph' and self.gives_nodes:
            out = scatter(out, batch.batch.to(out.device), dim_size=batch.num_graphs)
        elif self.gives_nodes:
            links, shift = task.store(batch).edge_label_index, sum(self._sizes(batch)[:-1])
            parts = [
                (out.index_select(0, source) * out.index_select(0, target + shift)).sum(dim=1)
                for source, target in links.to(out.device).split(_LINKS, dim=1)
            ]
            out = torch.cat(parts)[:, None]
        out = self.head(out)
        return torch.cat([torch.zeros_like(out), out], dim=1) if task.level == 'link' else out

    @torch.no_grad()
    def _is_same_trimmed(self, batch: Any, out: Tensor) -> bool:
        """PyG's models can leave out what no longer reaches the seeds, in half the time."""
        self._trims, count = True, batch.num_sampled_nodes[0]
        try:
            return torch.allclose(self._encode(batch)[:count], out[:count], atol=1e-6)
        except Exception:  # As with more layers than hops.
            return False

    def _sizes(self, batch: Any) -> list[int]:
        """How many nodes there are of each type that the items are made of."""
        return [(batch[kind] if kind else batch).num_nodes for kind in ends_of(self.plan.task.kind)]

    def _encode(self, batch: Any) -> Tensor:
        """The model sees no label."""
        batch, task = copy.copy(batch), self.plan.task
        for store in batch.stores:
            store.y = store.edge_label = store.edge_labels = None
        for (kind, key), features in task.features.items():
            if not (self.plan.has_tables and features.is_categorical):
                store = batch if kind is None else batch[kind]
                store[key] = features(store[key])
        if self._trims:
            batch[_TRIMS[0]], batch[_TRIMS[1]] = batch.num_sampled_nodes, batch.num_sampled_edges
        out = self._encoder(batch.to(self.plan.device))
        if task.kind is not None and isinstance(out, Mapping):
            if missing := [kind for kind in ends_of(task.kind) if out.get(kind) is None]:
                raise ValueError(
                    f'the model gave no rows for {missing[0]!r}: if no edge type leads there, add '
                    'the reverse ones with ToUndirected()'
                )
            return torch.cat([as_matrix(out[kind], task.level) for kind in ends_of(task.kind)])
        return as_matrix(out, task.level)


@torch.enable_grad()
def _check_copy(network: Network, original: Any) -> None:
    """A copied closure still calls the layers of the original, which no run would train."""
    weights = [each for each in original.parameters() if not is_lazy(each) and each.requires_grad]
    out = network._encode(network.feed.example()).sum()
    if not (weights and out.requires_grad):
        return
    if any(each is not None for each in torch.autograd.grad(out, weights, allow_unused=True)):
        raise ValueError(
            'a copy of the model still uses the weights of the original, through a lambda or a '
            'closure: give its class, or a function that builds a new one'
        )
