import itertools
import math

import networkx as nx
import pytest
import torch
from torch_geometric.nn import GAE, GraphSAGE, to_hetero
from torch_geometric.transforms import RandomLinkSplit
from torch_geometric.utils import to_dense_adj

import pyg_csc as csc
from pyg_csc.audit import bounds, compare
from tests.helpers import cycles, edge_index_of, naive_rounds, path, to_data, typed_graph


def with_all_links(data):
    pairs = list(itertools.combinations(range(data.num_nodes), 2))
    return data.update({'edge_label_index': edge_index_of(*pairs)})


def common_neighbours(batch):
    a = to_dense_adj(batch.edge_index, max_num_nodes=batch.num_nodes)[0]
    return (a @ a)[*batch.edge_label_index]


@pytest.mark.parametrize('split_labels', [False, True])
def test_confused_links_against_a_naive_count(split_labels):
    graph = to_data(nx.random_labeled_tree(80, seed=0))
    part = RandomLinkSplit(0, 0.4, is_undirected=True, split_labels=split_labels)(graph)[2]
    ends = torch.cat([part[key] for key in sorted(part.keys())[::-1] if 'label_index' in key], 1)
    color, half = naive_rounds(part)[-1], ends.size(1) // 2
    kinds = [frozenset((color[u], color[v])) for u, v in ends.T.tolist()]
    positives, negatives = kinds[:half], kinds[half:]
    result = bounds(part, level='link')
    assert result.num_confused_positives == sum(kind in negatives for kind in positives) > 0
    assert result.num_confused_negatives == sum(kind in positives for kind in negatives)
    right = sum(max(positives.count(kind), negatives.count(kind)) for kind in set(kinds))
    assert result.accuracy == right / len(kinds)


def test_a_test_on_pairs_sees_distances():
    graph = with_all_links(cycles(8))
    y = (graph.edge_label_index.diff(dim=0)[0] % 4 == 0).long()
    assert [bounds(graph, test, level='link', y=y).auc for test in ('1-wl', '2-fwl')] == [0.5, 1]


def test_links_have_an_order_if_edges_do():
    graph = path(3, edge_label_index=edge_index_of((0, 1), (1, 0)), edge_label=torch.tensor([1, 0]))
    assert bounds(graph, level='link').accuracy == 0.5
    assert bounds(graph, level='link', ordered=True).accuracy == 1
    assert bounds(graph.update({'edge_index': edge_index_of((0, 1))}), level='link').accuracy == 1


@pytest.mark.parametrize('wrap', [lambda model: model, GAE])
def test_a_model_of_nodes_is_as_fine_as_the_test(wrap):
    graphs = [with_all_links(graph) for graph in (path(5), cycles(6), cycles(3, 3), path(3))]
    report = compare(wrap(csc.models.CSCNet(1, 32, 4)), graphs, level='link')
    assert report.num_pairs == math.comb(10 + 15 + 15 + 3, 2)
    assert report.num_separated == report.num_separated_by_test < report.num_pairs


@pytest.mark.parametrize('size', [6, 3])
def test_a_model_of_links_can_be_finer(size):
    """Of a hexagon's 15 pairs, 6 have a common neighbour. A triangle has as many links as nodes."""
    report = compare(common_neighbours, with_all_links(cycles(size)), level='link')
    assert (report.num_split, report.num_merged) == (6 * 9 if size == 6 else 0, 0)
    if size == 6:
        assert 'link 0-1 of graph 0 and link 0-2 of graph 0' in str(report)
        assert len(report.draw(1).axes) == 2


def test_links_between_two_types():
    graphs = [typed_graph(seed % 3) for seed in range(4)]
    for graph in graphs:
        graph['likes'].edge_label_index = torch.cartesian_prod(torch.arange(4), torch.arange(3)).T
    model = to_hetero(GraphSAGE(-1, 32, 2, aggr='sum', act='tanh'), graphs[0].metadata()).double()
    report = compare(model, graphs, num_rounds=2, level='link', direction='in')
    assert report.num_separated == report.num_separated_by_test < report.num_pairs
    assert (report.num_pairs, report.num_split) == (math.comb(48, 2), 0)


@pytest.mark.parametrize(
    ('links', 'message'),
    [
        (None, 'needs each graph to have'),
        (edge_index_of((0, 3)), 'edge_label_index'),
        (edge_index_of()[0], 'shape'),
    ],
)
def test_mistakes(links, message):
    with pytest.raises(ValueError, match=message):
        bounds(path(3, edge_label_index=links), level='link', y=[1])
