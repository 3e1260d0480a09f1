"""LGALLoss trains a GCN without labels, and the karate club's two factions come apart."""

import networkx as nx
import torch
from sklearn.cluster import KMeans
from torch_geometric.nn import GCN
from torch_geometric.utils import from_networkx

import pyg_csc as csc

torch.manual_seed(0)
data = from_networkx(nx.karate_club_graph())
x = torch.eye(data.num_nodes)
encoder, criterion = GCN(data.num_nodes, 2, num_layers=2), csc.nn.LGALLoss()
optimizer = torch.optim.Adam(encoder.parameters(), lr=0.01)
for _ in range(100):
    optimizer.zero_grad()
    criterion(encoder(x, data.edge_index), data.edge_index).backward()
    optimizer.step()

z = torch.nn.functional.normalize(encoder(x, data.edge_index)).detach()
cluster = KMeans(2, n_init=10, random_state=0).fit_predict(z)
agreement = (cluster == [club == 'Officer' for club in data.club]).mean()
print(f'two clusters match the factions on {max(agreement, 1 - agreement):.2f} of the members')
