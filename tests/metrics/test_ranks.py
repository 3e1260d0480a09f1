"""Hits and the mean reciprocal rank, against a loop."""

import pickle

import networkx as nx
import pytest
import torch
from torch_geometric.data import HeteroData

import pyg_csc as csc


def naive_rank(score, source, target, others):
    own = score[source, target]
    return 1 + sum(
        float(score[source, w] > own) + float(score[source, w] == own) / 2 for w in others
    )


def test_a_plain_edge_is_ranked_from_both_ends():
    graph, vectors = nx.karate_club_graph(), torch.randint(3, (34, 4)).float()
    edges = torch.tensor(list(graph.edges)).T
    found = csc.metrics.link_prediction(vectors, edges[:, :20], edges[:, 20:], distance='dot')
    both_ways = [edge for u, v in edges.T[:20].tolist() for edge in ((u, v), (v, u))]
    ranks = [
        naive_rank(vectors @ vectors.T, u, v, nx.non_neighbors(graph, u)) for u, v in both_ways
    ]
    assert sorted(found.ranks.tolist()) == sorted(ranks)
    assert found.mrr == pytest.approx(sum(1 / rank for rank in ranks) / 40)
    assert found.hits(12) == sum(rank <= 12 for rank in ranks) / 40
    assert (len(tuple(found)), pickle.loads(pickle.dumps(found)).mrr) == (4, found.mrr)


def test_a_typed_edge_is_set_against_its_own_types():
    keys = [
        f'{kind}:{i}' for kind, size in (('item', 9), ('tag', 50), ('user', 4)) for i in range(size)
    ]
    vectors = torch.rand(63, 3) + torch.tensor([[100 * key.startswith('tag')] for key in keys])
    emb, ends = csc.data.Embeddings(keys, vectors), torch.tensor([[0, 0, 3], [2, 5, 5]])
    held_out = HeteroData({'item': {'num_nodes': 9}, ('user', 'has', 'item'): {'edge_index': ends}})
    found = csc.metrics.link_prediction(emb, held_out, distance='dot')
    score = emb.of_type('user').vectors @ emb.of_type('item').vectors.T
    rest = {0: {*range(9)} - {2, 5}, 3: {*range(9)} - {5}}
    ranks = [naive_rank(score, u, v, rest[u]) for u, v in ends.T.tolist()]
    assert sorted(found.ranks.tolist()) == sorted(ranks)
    emb.vectors[[59, 62, 2, 5]] = 2  # Below any pair with a tag, and above the other items.
    assert csc.metrics.link_prediction(emb, held_out, distance='dot').auc > 0.8


def test_many_edges_are_sampled(monkeypatch):
    monkeypatch.setattr('pyg_csc.metrics.links._MAX_SCORES', 0)
    edges = torch.arange(4000).view(2, -1)
    found = csc.metrics.link_prediction(torch.randn(2000, 9).repeat(2, 1), edges)
    assert (found.num_answered, len(found.ranks), found.hits(1)) == (2000, 1000, 1)
