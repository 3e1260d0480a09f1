"""A script for PyG's Node2Vec, with one import changed, and with weights and a working q."""

import networkx as nx
import torch
from torch_geometric.utils import from_networkx

from pyg_csc.models import Node2Vec

torch.manual_seed(0)
data = from_networkx(nx.karate_club_graph())
y = torch.tensor([club == 'Officer' for club in data.club])
model = Node2Vec(
    data.edge_index,
    16,
    walk_length=10,
    context_size=5,
    walks_per_node=10,
    q=2,
    sparse=True,
    edge_weight=data.weight,
)
optimizer = torch.optim.SparseAdam(list(model.parameters()), lr=0.05)

for _ in range(30):
    for pos_rw, neg_rw in model.loader(batch_size=16, shuffle=True):
        optimizer.zero_grad()
        model.loss(pos_rw, neg_rw).backward()
        optimizer.step()

z = model()
print(f'test accuracy: {model.test(z[::2], y[::2], z[1::2], y[1::2]):.2f}')
