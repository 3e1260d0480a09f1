import networkx as nx
import numpy as np
import pytest
import scipy.linalg
import torch
from torch_geometric.utils import to_dense_adj

import pyg_csc as csc
from pyg_csc.models import GGAL
from tests.helpers import communities, path, purity, to_data


def test_it_finds_the_leading_eigenvectors_of_the_walk(device):
    data = communities()
    emb = csc.fit(GGAL(data, 3).to(device), seed=0)
    adjacency = to_dense_adj(data.edge_index)[0].double().numpy()
    leading = scipy.linalg.eigh(adjacency, np.diag(adjacency.sum(1)))[1][:, -4:-1]
    assert (
        np.degrees(scipy.linalg.subspace_angles(leading - leading.mean(0), emb.vectors)).max() < 8
    )
    assert purity(emb.vectors, data.y) > 0.98
    assert (len(emb.losses), emb.backend) == (400, 'torch')


def test_drawn_pairs_and_lone_nodes():
    data = communities()
    data.num_nodes = 205
    vectors = csc.fit(GGAL(data, 3, num_pairs=1000), seed=0).vectors
    assert purity(vectors[:200], data.y) > 0.9
    assert vectors[:200].std(0).tolist() == pytest.approx([1] * 3, abs=0.01)
    assert not vectors[200:].any()


def test_groups_that_link_only_to_each_other():
    chance = [[0.02, 0.3], [0.3, 0.02]]
    emb = csc.fit(GGAL(to_data(nx.stochastic_block_model([40, 40], chance, seed=0)), 1), seed=0)
    assert len((emb.vectors[:40].sign() * -emb.vectors[40:].sign()).unique()) == 1
    assert emb.vectors[0] * emb.vectors[40] < 0


def test_stopping_and_resuming():
    whole, model = (
        csc.fit(GGAL(path(9), 2, num_pairs=20), 6, seed=0),
        GGAL(path(9), 2, num_pairs=20),
    )
    csc.fit(model, 6, seed=0, callback=lambda epoch, loss: epoch == 2)
    assert torch.equal(csc.fit(model, 6, resume=True).vectors, whole.vectors)


def test_bad_input():
    with pytest.raises(ValueError, match='use fewer dimensions'):
        GGAL(path(3), 3)
    with pytest.raises(ValueError, match='cannot train a GGAL'):
        csc.fit(GGAL(path(3), 1), backend='numba')
