"""An untrained CSCNet tells apart the graphs that 1-WL does. Then it learns to spot trees."""

import networkx as nx
import torch
from torch_geometric.data import Batch
from torch_geometric.nn import global_add_pool
from torch_geometric.utils import from_networkx

import pyg_csc as csc

torch.manual_seed(0)
graphs = [graph for graph in nx.graph_atlas_g() if len(graph) == 6]
batch = Batch.from_data_list(list(map(from_networkx, graphs)))
x, is_tree = torch.ones(batch.num_nodes, 1), torch.tensor(list(map(nx.is_tree, graphs))).long()

model = csc.models.CSCNet(in_channels=1, hidden_channels=32, num_layers=3, out_channels=2)
out = global_add_pool(model(x, batch.edge_index), batch.batch).double()
alike, ids = torch.cdist(out, out) < 1e-4, csc.wl.classes(batch, num_rounds=3)
print('untrained, agrees with 1-WL on every pair:', torch.equal(alike, ids[:, None] == ids))

optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for _ in range(100):
    optimizer.zero_grad()
    out = global_add_pool(model(x, batch.edge_index), batch.batch)
    torch.nn.functional.cross_entropy(out, is_tree).backward()
    optimizer.step()
print(f'training accuracy: {(out.argmax(1) == is_tree).float().mean():.2f}')
