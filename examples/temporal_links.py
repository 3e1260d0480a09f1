"""Who will write to whom: from a file of `sender receiver seconds` to a score.

Run it as `python examples/temporal_links.py CollegeMsg.txt.xz`. Without a file it makes one up.
"""

import sys

import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Data
from torch_geometric.nn import MLP
from torch_geometric.utils import scatter

import pyg_csc as csc

torch.manual_seed(0)
if len(sys.argv) > 1:
    data = csc.io.read_edge_list(sys.argv[1], directed=True, columns='source=0,target=1,time=2')
    edges, time, size = data.edge_index, data.edge_time.long(), data.num_nodes
else:  # Each day, ten other users write to each other.
    time, size = torch.arange(3000) * 864, 300
    edges = (torch.randint(10, (2, 3000)) + time // 86400 * 7) % size

# A message is an edge into both of its ends, and `edge_sent` says which way it went.
sent = torch.arange(2 * len(time)) >= len(time)
graph = Data(edge_index=torch.cat([edges, edges.flip(0)], 1), edge_sent=sent, num_nodes=size)
graph.edge_time = time.repeat(2)


def batches(messages, **options):
    """Each message beside one to a random user, with the 30 latest messages of all three before."""
    return csc.loader.LinkNeighborLoader(
        graph,
        [30],
        edges[:, messages],
        edge_label_time=time[messages] - 1,
        time_attr='edge_time',
        temporal_strategy='last',
        neg_sampling='triplet',
        batch_size=256,
        **options,
    )


def logits(batch):
    """An end is the sum of its messages: their age, their way, and if the other end was in them."""
    neighbor, end = batch.edge_index
    age = (batch.seed_time[batch.batch[end]] - batch.edge_time).float().log1p() / 5 - 2
    found = []
    for target in (batch.dst_pos_index, batch.dst_neg_index):
        ends = torch.stack([batch.src_index, target])
        other = torch.full_like(batch.n_id, -1).index_put((ends,), batch.n_id[ends.flip(0)])
        rows = torch.stack([age, batch.edge_sent, batch.n_id[neighbor] == other[end]], dim=1)
        z = scatter(of_message(rows), end, dim_size=batch.num_nodes) / 10
        found.append(head(torch.cat(list(z[ends]), dim=1))[:, 0])
    return torch.cat(found), (torch.arange(2 * len(target)) < len(target)).float()


of_message, head = MLP([3, 32, 32], norm=None), MLP([64, 64, 1], norm=None)
optimizer = torch.optim.Adam([*of_message.parameters(), *head.parameters()], lr=0.01)
train, test = time.argsort(stable=True).tensor_split([int(0.85 * len(time))])
for _ in range(3):
    for batch in batches(train, shuffle=True):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(*logits(batch)).backward()
        optimizer.step()

first = {}
for pair, when in zip(map(tuple, edges.T.tolist()), time.tolist(), strict=True):
    first[pair] = min(when, first.get(pair, when))
scores, labels, has_written = [], [], []
for batch in batches(test):
    out, y = logits(batch)
    scores, labels = [*scores, *out.tolist()], [*labels, *y.tolist()]
    for target in (batch.dst_pos_index, batch.dst_neg_index):
        asked = torch.stack([batch.n_id[batch.src_index], batch.n_id[target], batch.seed_time], 1)
        has_written += [first.get((u, v), when + 1) <= when for u, v, when in asked.tolist()]
print(f'ROC AUC on the last 15% of the messages: {roc_auc_score(labels, scores):.3f}')
print(f'That of "has written before": {roc_auc_score(labels, has_written):.3f}')
