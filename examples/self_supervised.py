"""A GCN is trained without labels, and the karate club's two factions come apart."""

import networkx as nx
import torch
from sklearn.cluster import KMeans
from torch_geometric.nn import GCN
from torch_geometric.utils import from_networkx, to_dense_adj

import pyg_csc as csc

torch.manual_seed(0)
data = from_networkx(nx.karate_club_graph())
data.x = to_dense_adj(data.edge_index)[0] + torch.eye(data.num_nodes)  # Whom each member knows.
model = csc.presets.self_supervised(data, GCN(data.num_features, 32, num_layers=2))
z = torch.nn.functional.normalize(csc.fit(model, seed=0).vectors)

cluster = KMeans(2, n_init=10, random_state=0).fit_predict(z)
agreement = (cluster == [club == 'Officer' for club in data.club]).mean()
print(f'two clusters match the factions on {max(agreement, 1 - agreement):.2f} of the members')
