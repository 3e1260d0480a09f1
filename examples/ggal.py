"""G-GAL on a graph with four communities, and how stable the result is beside random vectors."""

import networkx as nx
import torch
from torch_geometric.utils import from_networkx

import pyg_csc as csc

torch.manual_seed(0)
data = from_networkx(nx.planted_partition_graph(4, 50, 0.2, 0.02, seed=0))
emb = csc.fit(csc.models.GGAL(data, embedding_dim=3), seed=0)

for name, vectors in (('random', torch.randn(200, 3)), ('G-GAL', emb.vectors)):
    report = csc.metrics.stability(vectors, data.edge_index)
    print(f'{name}: residual {report.residual.nanmean():.2f}, gap {report.gap:.2f}')
print('nearest to node 0, whose community is 0 to 49:', [key for key, _ in emb.most_similar(0, 5)])
