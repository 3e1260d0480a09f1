import gzip
import shutil

import numpy as np
import pytest
import torch
from torch_geometric.datasets import Planetoid, TUDataset

from pyg_csc._benchmark.datasets import read_dataset
from tests.helpers import tu_folder

OGB = {
    'raw/num-node-list': '2\n1\n3',
    'raw/num-edge-list': '1\n0\n2',
    'raw/edge': '0,1\n0,1\n1,2',
    'raw/node-feat': '5,0\n6,1\n5,0\n7,0\n5,1\n5,0',
    'raw/edge-feat': '0\n1\n2',
    'raw/graph-label': '1,\n,0\n0,1',
    'split/scaffold/train': '2',
    'split/scaffold/valid': '0',
    'split/scaffold/test': '1',
}


def ogb_folder(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f'{name}.csv.gz').write_bytes(gzip.compress(f'{text}\n'.encode()))
    return folder


def test_tu_with_attributes_as_pyg_reads_it(tmp_path):
    name, graphs, *_ = read_dataset(tu_folder(tmp_path) / 'raw')
    for ours, peer in zip(graphs, TUDataset(str(tmp_path), name, use_node_attr=True), strict=True):
        assert torch.equal(ours.x, peer.x)
        assert sorted(ours.edge_index.T.tolist()) == peer.edge_index.T.tolist()


def test_ogb(tmp_path):
    _, graphs, split, *_ = read_dataset(ogb_folder(tmp_path, OGB))
    assert graphs[2].edge_index.tolist() == [[0, 1, 1, 2], [1, 2, 0, 1]]
    assert (graphs[2].edge_attr.flatten().tolist(), graphs[2].x[:, 0].tolist()) == (
        [1, 2, 1, 2],
        [7, 5, 5],
    )
    assert torch.cat([g.y for g in graphs]).nan_to_num(9).tolist() == [[1, 9], [9, 0], [0, 1]]
    assert [part.tolist() for part in split.values()] == [[2], [0], [1]]


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        ({'raw/edge': '0,1'}, 'must have 3 rows, got 1'),
        ({'raw/node-feat': 'a,b'}, 'node-feat.csv.gz'),
        ({'split/random/train': '0'}, 'holds 2 splits'),
    ],
)
def test_a_damaged_ogb_folder(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(ogb_folder(tmp_path, OGB | change))


def test_npz(tmp_path):
    arrays = {
        'node_labels': np.arange(3),
        'edges': np.array([[0, 1]]),
        'train_masks': np.eye(3, dtype=bool)[:2],
    }
    np.savez(path := tmp_path / 'a.npz', **arrays)
    (data,) = read_dataset(path).graphs
    assert (data.num_nodes, data.edge_index.tolist(), data.train_mask.shape) == (
        3,
        [[0, 1], [1, 0]],
        (3, 2),
    )
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match='damaged'):
        read_dataset(path)
    np.savez(path, edges=arrays['edges'])
    with pytest.raises(ValueError, match="no array 'node_labels'"):
        read_dataset(path)


def test_planetoid_as_pyg_reads_it(data_path, tmp_path):
    shutil.copytree(data_path('planetoid/Cora/raw'), tmp_path / 'Cora/raw')
    ours, peer = read_dataset(tmp_path / 'Cora').graphs[0], Planetoid(str(tmp_path), 'Cora')[0]
    assert all(torch.equal(ours[key], value) for key, value in peer)


@pytest.mark.parametrize(
    ('name', 'change', 'edges'),
    [
        ('ogbn_arxiv', {}, [[0, 1], [1, 2]]),
        ('mine', {'raw/node_year': '2020\n' * 6}, [[0, 1], [1, 2]]),
        ('mine', {'raw/edge': '0,1\n0,1\n1,0'}, [[0, 1], [1, 0]]),
        ('mine', {'raw/edge': '1,0\n0,1\n1,1'}, [[0, 1, 1, 1], [1, 1, 0, 1]]),
        ('ogbl-collab', {'raw/edge': '0,1\n0,1\n1,0'}, [[0, 1, 1, 0], [1, 0, 0, 1]]),
    ],
)
def test_ogb_adds_reverse_edges_where_its_makers_do(tmp_path, name, change, edges):
    graph = read_dataset(ogb_folder(tmp_path / name, OGB | change)).graphs[2]
    assert (graph.edge_index.tolist(), len(graph.edge_attr)) == (edges, len(edges[0]))


PCBA = {
    'raw/node-feat': '\n'.join(['0,' * 8 + '1'] * 6),
    'raw/graph-label': '\n'.join(['0,' * 127 + '1'] * 3),
}


@pytest.mark.parametrize(
    ('name', 'change', 'metric'),
    [
        ('pcba', {}, 'ap'),
        ('ogbg-molmuv', {}, 'ap'),
        ('mine', PCBA, 'ap'),
        ('tox21', {}, None),
        ('esol', {'raw/graph-label': '2.0\n3.0\n-1.0'}, 'rmse'),
        ('esol', {'raw/graph-label': '2.0\n3.0\n1.0'}, 'rmse'),
        ('ppa', {'raw/graph-label': '2\n3\n1'}, None),
    ],
)
def test_the_metric_of_an_ogb_folder(tmp_path, name, change, metric):
    assert read_dataset(ogb_folder(tmp_path / name, OGB | change)).metric == metric


@pytest.mark.parametrize(('name', 'count'), [('a_directed', 3), ('a_undirected', 4), ('a', 4)])
def test_an_npz_is_directed_if_its_name_says_so(tmp_path, name, count):
    np.savez(tmp_path / name, node_labels=np.arange(3), edges=np.array([[0, 1], [1, 0], [1, 2]]))
    assert read_dataset(tmp_path / f'{name}.npz').graphs[0].num_edges == count
