"""No held-out graph, node or link reaches training."""

import networkx as nx
import numpy as np
import pytest
import torch
import torch_geometric.transforms as T
from torch_geometric.data import Data
from torch_geometric.nn import GCN
from torch_geometric.utils import to_dense_adj, to_undirected

from pyg_csc.audit import benchmark
from tests.benchmark.cases import FOLD, QUICK, scores, shapes, stored
from tests.helpers import communities, to_data


def random_graph(size=300, num_edges=1500, directed=False, seed=0):
    graph = nx.gnm_random_graph(size, num_edges, seed, directed)
    edges = torch.tensor(list(graph.to_directed().edges)).T
    return Data(torch.randn(size, 8), edges, pos=torch.rand(size, 2))


def with_edges(data, change):
    return data.update({'edge_index': change(data.edge_index)})


def random_bipartite():
    ends = torch.stack([torch.randint(200, (1500,)), torch.randint(200, 300, (1500,))])
    return Data(torch.randn(300, 8), to_undirected(ends), node_type=torch.arange(300) // 200)


GRAPHS = {
    'bipartite': random_bipartite,
    'plain': random_graph,
    'Cartesian': lambda: T.Cartesian()(random_graph()),
    'a direction missing': lambda: with_edges(random_graph(), lambda e: e[:, 1:]),
    'a direction doubled': lambda: with_edges(
        random_graph(), lambda e: torch.cat([e, e[:, :1]], 1)
    ),
    'parallel edges': lambda: with_edges(random_graph(), lambda e: e.repeat(1, 2)),
    'half of them mutual': lambda: with_edges(
        random_graph(), lambda e: e[:, torch.rand(3000) < 0.7]
    ),
    'directed': lambda: random_graph(directed=True),
}


def pairs(ends):
    return set(map(frozenset, ends.T.tolist()))


def watched(data, **options):
    """The pairs that a model meets in training, and its test links and the edges beside them."""
    calls = []

    class Spy(torch.nn.Linear):
        def forward(self, x, edge_index, edge_label_index):
            calls.append((self.training, edge_index, edge_label_index))
            return super().forward(x)

    result = benchmark(lambda: Spy(8, 4), data, level='link', baselines=[], **QUICK | options)
    assert not result.errors
    trained = set().union(*(pairs(each) for is_on, *ends in calls if is_on for each in ends))
    return result, trained, [(pairs(edges), pairs(links)) for _, edges, links in calls[-2:]]


@pytest.mark.parametrize('name', GRAPHS)
def test_a_pair_is_held_out_in_both_directions(name):
    data = GRAPHS[name]()
    result, trained, held_out = watched(data)
    for edges, links in held_out:
        assert len(links) > 100
        assert not links & (edges | trained)
    assert not held_out[0][1] & held_out[1][1]
    edges = set(map(tuple, data.edge_index.T.tolist()))
    for part in result.folds.values():
        assert set(map(tuple, part['positive'])) <= edges
        assert not set(map(frozenset, part['negative'])) & pairs(data.edge_index)
    assert scores(watched(data, folds=result.folds)[0]) == scores(result)


@pytest.mark.parametrize(
    ('name', 'options'),
    [
        ('plain', {'is_undirected': True}),
        ('plain', {'is_undirected': True, 'disjoint_train_ratio': 0.3, 'split_labels': True}),
        ('plain', {'is_undirected': True, 'neg_sampling_ratio': 0.0}),
        ('plain', {'is_undirected': True, 'num_val': 0}),
        ('directed', {}),
    ],
)
def test_a_sound_split_of_links_is_taken(name, options):
    parts = T.RandomLinkSplit(**options)(GRAPHS[name]())
    result, trained, held_out = watched(parts)
    assert not any(links & (edges | trained) for edges, links in held_out)
    assert ('reverse a held-out link' in str(result)) == (name == 'directed')


@pytest.mark.parametrize(
    ('name', 'is_undirected'),
    [
        ('plain', False),
        ('a direction missing', False),
        ('parallel edges', True),
        ('half of them mutual', False),
    ],
)
def test_a_split_whose_test_links_were_seen_is_refused(name, is_undirected):
    data = GRAPHS[name]()
    *_, test = parts = T.RandomLinkSplit(is_undirected=is_undirected)(data)
    links, edges = test.edge_label_index[:, test.edge_label == 1].T.tolist(), pairs(test.edge_index)
    count = sum(frozenset(link) in edges for link in links)
    with pytest.raises(ValueError, match=f'^{count} of {len(links)} test links are seen'):
        benchmark(GCN, parts)
    assert watched(T.RandomLinkSplit(is_undirected=True)(T.ToUndirected()(data)))


@pytest.mark.parametrize(('index', 'name'), [(0, 'train'), (1, 'validation'), (2, 'test')])
def test_a_part_with_only_negative_links_is_refused(index, name):
    parts = T.RandomLinkSplit(is_undirected=True)(random_graph())
    part, is_kept = parts[index], parts[index].edge_label == 0
    part.edge_label_index = part.edge_label_index[:, is_kept]
    part.edge_label = part.edge_label[is_kept]
    with pytest.raises(ValueError, match=f'{name} part needs a positive'):
        benchmark(GCN, parts, **QUICK)


def test_other_faults_of_a_split_of_links():
    data = random_graph()
    train, validation, test = T.RandomLinkSplit(is_undirected=True)(data)
    whole = test.clone().update({'edge_index': data.edge_index})
    for parts in ((train, test, test), (test, validation, train), (train, validation, whole)):
        with pytest.raises(ValueError, match='test links are seen'):
            benchmark(GCN, parts)
    with pytest.raises(ValueError, match='test part needs a positive'):
        benchmark(GCN, T.RandomLinkSplit(0.1, 0, is_undirected=True)(data))

    folds = watched(data)[0].folds
    folds['train']['positive'].append(folds['test']['positive'][0][::-1])
    with pytest.raises(ValueError, match='1 of 150 test links are seen'):
        watched(data, folds=folds)
    folds['train']['negative'].append(folds['train']['positive'].pop(0))
    with pytest.raises(ValueError, match='1 negative links in folds are edges'):
        watched(data, folds=folds)


def adjacency_as(key):
    return lambda data: data.update({key: to_dense_adj(data.edge_index, max_num_nodes=300)[0]})


@pytest.mark.parametrize(
    ('transform', 'message'),
    [
        (adjacency_as('adj'), 'adj holds the edges'),
        (adjacency_as('x'), 'x holds the edges'),
        (lambda data: data.update({'old_index': data.edge_index.repeat(1, 2)}), 'holds the edges'),
        (T.OneHotDegree(40), 'x holds the degrees'),
        (T.LocalDegreeProfile(), 'x holds the degrees'),
        (T.AddLaplacianEigenvectorPE(4, None, is_undirected=True), 'x holds Laplacian'),
        (T.AddRandomWalkPE(4), 'random_walk_pe holds random-walk'),
    ],
)
def test_features_of_the_whole_graph_are_refused(transform, message):
    split, options = T.RandomLinkSplit(is_undirected=True), {'level': 'link', 'baselines': ['wl']}
    for data in (transform(random_graph()), split(transform(random_graph()))):
        with pytest.raises(ValueError, match=message):
            benchmark([], data, **options)
    assert scores(benchmark([], tuple(map(transform, split(random_graph()))), **options))


@pytest.mark.parametrize('graph', [nx.complete_graph(5), nx.Graph({0: [1], 2: [], 3: []})])
def test_too_few_edges_or_non_edges_to_hold_out(graph):
    with pytest.raises(ValueError, match='3 edges and 3 non-edges'):
        benchmark(GCN, to_data(graph), level='link')


def random_graphs(count):
    return [random_graph(6, 7, seed=i).update({'y': torch.randint(2, (1,))}) for i in range(count)]


@pytest.mark.parametrize('container', ['list', 'set', 'transformed set', 'Subset', 'copies'])
def test_graphs_in_two_parts_are_refused(container):
    graphs, start = random_graphs(60), 35 if container == 'copies' else 39
    data = graphs if container in ('list', 'copies') else stored(graphs)
    if container == 'transformed set':
        data.transform = T.RandomJitter(0.1)

    def parts(start):
        ranges = (range(10, 40), range(10), range(start, 45))
        if container == 'Subset':
            return [torch.utils.data.Subset(data, own) for own in ranges]
        own = [data[each.start : each.stop] for each in ranges]
        return [[g.clone() for g in each] for each in own] if container == 'copies' else own

    with pytest.raises(
        ValueError, match=f'^{40 - start} of the .* test graphs are in an earlier part'
    ):
        benchmark([], parts(start), baselines=['wl'])
    assert benchmark([], parts(40), baselines=['wl']).runs[0]['num_test'] == 5
    assert scores(benchmark([], data, folds=FOLD, baselines=['wl']))


def test_equal_graphs_that_a_set_is_full_of_are_no_fault():
    graphs = shapes()
    parts = [[graphs[i] for i in own] for own in FOLD.values()]
    assert benchmark([], parts, baselines=['wl']).runs[0]['num_no_twin'] == 0


def test_slices_of_one_set_are_apart_whatever_they_hold():
    data = stored(random_graphs(20) * 2)
    assert scores(benchmark([], (data[:20], data[20:30], data[30:]), baselines=['wl']))


def test_a_graph_each_to_train_validate_and_test_nodes_on():
    parts = tuple(random_graph(n, n).update({'y': torch.arange(n) % 3}) for n in (30, 20, 10))
    assert [run['num_test'] for run in benchmark([], parts, baselines=['wl']).runs] == [10]
    with pytest.raises(ValueError, match='are in an earlier part'):
        benchmark([], parts[:1] * 3)


NODES = {'train': range(100), 'val': range(100, 170), 'test': range(170, 200)}
MASKS = {part: np.isin(range(200), own) for part, own in NODES.items()}


@pytest.mark.parametrize(
    'given',
    [
        {f'{part}_idx': torch.tensor(own) for part, own in NODES.items()},
        {f'{part}_index': list(own) for part, own in NODES.items()},
        {f'{part}_mask': torch.tensor(own) for part, own in NODES.items()},
        {f'{part}_mask': torch.tensor(own, dtype=torch.uint8) for part, own in MASKS.items()},
        {f'{part}_masks': own[None] * 1.0 for part, own in MASKS.items()},
        {f'idx_{part}': torch.tensor(own) for part, own in NODES.items()},
        {'split_idx': NODES},
        {'train_mask': MASKS['train'], 'valid_mask': MASKS['val']},
        {'validation_idx': np.array(NODES['val']), 'test_mask': MASKS['test']},
    ],
)
def test_a_split_of_nodes_in_any_form(given):
    data = communities()
    expected = benchmark([], data, baselines=['wl'], folds=NODES).runs[0] | {'seconds': 0}
    (run,) = benchmark([], data.update(given), baselines=['wl']).runs
    assert run | {'seconds': 0} == expected


def test_faults_of_a_split_of_nodes():
    data = communities().update({'train_idx': torch.arange(100), 'test_idx': torch.arange(99, 200)})
    with pytest.raises(ValueError, match='item 99 is in both'):
        benchmark([], data, folds=None, baselines=['wl'])
    with pytest.raises(ValueError, match='name different train nodes'):
        benchmark([], data.update({'train_mask': torch.arange(200) < 50}))


@pytest.mark.parametrize('name', ['graph', 'node', 'Cartesian', 'half of them mutual', 'bipartite'])
@pytest.mark.slow
def test_on_random_graphs_with_random_labels_every_baseline_scores_chance(name):
    """The bound is 3.5 standard errors. Each model can memorise its items, had it seen them."""
    options = {'epochs': 20, 'hidden_channels': 32, 'num_layers': 2, 'seeds': 1, 'lr': 0.02}
    fold = [(range(100), range(100, 120), range(120, 420))]
    if name == 'graph':
        options |= {'data': random_graphs(420), 'folds': fold, 'batch_size': 100}
    elif name == 'node':
        labelled = {'x': torch.eye(420), 'y': torch.randint(2, (420,))}
        options |= {'data': random_graph(420).update(labelled), 'folds': fold}
    else:
        options |= {'data': GRAPHS[name]().update({'x': torch.eye(300)}), 'level': 'link'}
    found = scores(benchmark([], metric='roc_auc', **options))
    assert len(found) == (6 if name in ('graph', 'node') else 8)
    assert found == pytest.approx(dict.fromkeys(found, 0.5), abs=0.12)
