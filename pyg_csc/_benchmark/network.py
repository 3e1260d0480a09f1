"""Any model as one that predicts a task's labels: its inputs, its pooling and its head."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Identity, Linear, Module, ReLU, Sequential
from torch.nn.parameter import is_lazy
from torch_geometric.data import Batch
from torch_geometric.utils import scatter

from pyg_csc._benchmark.task import Task
from pyg_csc._study.batches import collate
from pyg_csc._study.encoder import Encoder, as_matrix
from pyg_csc._study.models import make_model


@dataclass(frozen=True)
class Plan:
    """How to build a model for a task.

    Attributes:
        is_shared: Whether each build has the same weights, so that a run must train a copy.
        has_tables: Whether it takes integer features as they are.
        gives_nodes: Whether it has a row for each node, where the items are graphs or links.
    """

    model: Any
    task: Task
    hidden_channels: int
    device: torch.device
    is_shared: bool = False
    has_tables: bool = False
    gives_nodes: bool = False

    def fitted(self, num_layers: int) -> 'Plan':
        """Learns the last three fields from a trial, as a signature does not tell."""
        task, built = self.task, [Encoder(self.build(num_layers)) for _ in range(2)]
        weights = [{*map(id, each.module.parameters())} if each.module else set() for each in built]
        plan = plain = replace(self, is_shared=bool(weights[0] & weights[1]))
        is_categorical = any(each and each.is_categorical for each in (task.x, task.edge_attr))
        if is_categorical and built[0].has_table:
            plan = replace(plain, has_tables=True)
            try:
                Network(plan, num_layers)
            except RuntimeError:  # Its table is for something else.
                plan = plain
        network = Network(plan, num_layers)
        if plan.is_shared:
            _check_copy(network, built[0].module)
        return replace(plan, gives_nodes=network.gives_nodes)

    def build(self, num_layers: int) -> Any:
        task, wide = self.task, self.gives_nodes or self.task.level == 'link'
        x, edge_attr = (
            each and (each.table_size if self.has_tables else each.width)
            for each in (task.x, task.edge_attr)
        )
        sizes: dict[str, Any] = {
            'in_channels': x,
            'hidden_channels': self.hidden_channels,
            'num_layers': num_layers,
            'out_channels': self.hidden_channels if wide else task.target.width,
            'edge_dim': edge_attr,
        }
        return make_model(self.model, **sizes)


class Network(Module):
    """From a batch to a row of outputs for each of its items."""

    def __init__(self, plan: Plan, num_layers: int) -> None:
        super().__init__()
        self.plan, self.model = plan, plan.build(num_layers)
        if plan.is_shared:
            self.model = copy.deepcopy(self.model)
        self.to(plan.device)
        self._encoder, level = Encoder(self.model), plan.task.level

        # A first pass shows what comes out, and gives lazy layers their weights.
        batch = _trial(plan.task)
        with torch.no_grad():
            out = self.eval()._encode(batch)
        wanted = {'graph': batch.num_graphs, 'node': batch.num_nodes, 'link': batch.num_nodes + 1}
        self.gives_nodes = len(out) == batch.num_nodes != wanted[level]
        if len(out) != wanted[level] and not self.gives_nodes:
            raise ValueError(
                f'the model must give a row for each node or each {level}, and gave shape '
                f'{list(out.shape)} for {batch.num_nodes} nodes'
            )
        width, outputs = out.size(1), 1 if level == 'link' else plan.task.target.width
        self.head: Module = Identity()
        if level == 'graph' and self.gives_nodes:
            self.head = Sequential(BatchNorm1d(width), ReLU(), Linear(width, outputs))
        elif width != outputs and not self.gives_nodes:
            self.head = Linear(width, outputs)
        self.head.to(out.device, out.dtype)

    def forward(self, batch: Batch) -> Tensor:
        out, level = self._encode(batch), self.plan.task.level
        if level == 'graph' and self.gives_nodes:
            out = scatter(out, batch.batch.to(out.device), dim_size=batch.num_graphs)
        elif self.gives_nodes:
            source, target = (out.index_select(0, i) for i in batch.edge_label_index.to(out.device))
            out = (source * target).sum(dim=1, keepdim=True)
        out = self.head(out)
        return torch.cat([torch.zeros_like(out), out], dim=1) if level == 'link' else out

    def _encode(self, batch: Batch) -> Tensor:
        """The model sees no label."""
        batch, task = copy.copy(batch), self.plan.task
        batch.y = batch.edge_label = batch.edge_labels = None
        for key, features in (('x', task.x), ('edge_attr', task.edge_attr)):
            if features and not (self.plan.has_tables and features.is_categorical):
                batch[key] = features(batch[key])
        return as_matrix(self._encoder(batch.to(self.plan.device)), task.level)


@torch.enable_grad()
def _check_copy(network: Network, original: Any) -> None:
    """A copied closure still calls the layers of the original, which no run would train."""
    weights = [each for each in original.parameters() if not is_lazy(each) and each.requires_grad]
    out = network._encode(_trial(network.plan.task)).sum()
    if not (weights and out.requires_grad):
        return
    if any(each is not None for each in torch.autograd.grad(out, weights, allow_unused=True)):
        raise ValueError(
            'a copy of the model still uses the weights of the original, through a lambda or a '
            'closure: give its class, or a function that builds a new one'
        )


def _trial(task: Task) -> Batch:
    """A batch whose numbers of graphs, nodes and links all differ."""
    if task.level == 'graph':
        return collate([max(task.graphs[:256], key=lambda graph: graph.num_edges)] * 2)
    batch = collate(task.graphs[:1])
    if task.level == 'link':
        batch.edge_label_index = batch.edge_label_index[:, :1].repeat(1, batch.num_nodes + 1)
    return batch
