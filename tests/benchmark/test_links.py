"""The baselines for links, and splits by time."""

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData, TemporalData

from pyg_csc.audit import benchmark
from tests.benchmark.cases import QUICK, blocks, scores, shapes, without_times
from tests.helpers import to_data


def test_link_net_and_resource_allocation_pass_the_ceiling():
    """Each node of a ring is joined to the next two, and the links are to the third or far."""
    nodes = torch.arange(40)

    def steps(*sizes):
        return torch.cat([torch.stack([nodes, (nodes + size) % 40], dim=1) for size in sizes])

    folds = {
        'train': {'positive': steps(1, 2, 5), 'negative': steps(18)},
        'validation': {'positive': steps(3), 'negative': steps(19)},
        'test': {'positive': steps(4), 'negative': steps(17)},
    }
    data, options = to_data(nx.circulant_graph(40, [1, 2, 5])), QUICK | {'epochs': 15, 'lr': 0.03}
    result = benchmark(
        [], data, level='link', folds=folds, baselines=['gcn', 'link', 'ra'], **options
    )
    assert scores(result) == {'GCN': 0.5, 'LinkNet': 1, 'Resource allocation': 1}
    assert result.runs[0]['ceiling'] == 0.5


@pytest.mark.slow
def test_they_are_baselines_for_links_alone():
    options = QUICK | {'epochs': 1, 'level': {'links': 'link'}, 'folds': {'graphs': 2}}
    result = benchmark([], {'links': blocks(), 'graphs': shapes()}, **options)
    assert set(scores(result['links'])) - set(scores(result['graphs'])) == {
        'LinkNet',
        'Resource allocation',
    }
    assert result.summary().to_pandas()['mean_rank'].count() == 6
    assert 'nan' not in str(result) + result.to_latex()
    with pytest.raises(ValueError, match='LinkNet predicts links'):
        benchmark([], shapes(), baselines=['gcn', 'link'])


def events(kind):
    """Pairs recur, and several events share a time."""
    ends, time = torch.randint(30, (2, 400)), torch.randperm(400) // 4 + 1_700_000_000
    if kind == 'events':
        return TemporalData(*ends, time)
    if kind == 'edges':
        return Data(edge_index=ends, edge_time=time, num_nodes=30)
    data = HeteroData(a={'num_nodes': 30}, b={'num_nodes': 30})
    data['a', 'to', 'b'].update({'edge_index': ends, 'time': time})
    data['b', 'to', 'b'].update({'edge_index': ends.flip(0), 'time': time.flip(0)})
    return data


@pytest.mark.parametrize('kind', ['edges', 'events', 'typed'])
def test_a_graph_with_times_is_split_by_time(kind):
    data, key, latest = (
        events(kind),
        {'edges': 'edge_time', 'events': 't', 'typed': 'time'}[kind],
        [],
    )

    class Spy(torch.nn.Linear):
        def forward(self, batch):
            latest.extend(int(own[key].max()) for own in batch.edge_stores)
            links = batch[kind == 'typed' and ('a', 'to', 'b')] if kind == 'typed' else batch
            return super().forward(torch.ones(links.edge_label_index.size(1), 1))

    options = QUICK | {
        'level': 'link',
        'baselines': ['ra'],
        'target': ('a', 'to', 'b') if kind == 'typed' else None,
    }
    result = benchmark({'spy': lambda: Spy(1, 1)}, data, **options)
    store, first = data['a', 'to', 'b'] if kind == 'typed' else data, {}
    name = tuple if kind == 'typed' else frozenset
    for time, pair in sorted(zip(store[key].tolist(), store.edge_index.T.tolist(), strict=True)):
        first.setdefault(name(pair), time)
    train, validation, test = (
        [first[name(pair)] for pair in own['positive']] for own in result.folds.values()
    )
    assert max(train) <= max(latest) < min(validation) <= max(validation) < min(test)
    assert (result.errors, 'by time' in str(result)) == ({}, True)
    again = benchmark({'spy': lambda: Spy(1, 1)}, data, folds=result.folds, **options)
    assert (without_times(again), max(latest) < min(validation)) == (without_times(result), True)


def test_no_link_is_trained_on_before_its_time():
    data, trained = events('edges'), set()

    class Spy(torch.nn.Linear):
        def forward(self, x, edge_index, edge_label_index):
            edges, links = (
                list(map(tuple, own.T.tolist())) for own in (edge_index, edge_label_index)
            )
            trained.update(link in edges for link in links[: len(links) // 2] if self.training)
            return super().forward(x)

    data.edge_index, data.edge_time = torch.randint(60, (2, 900)), np.arange(900).astype('M8[D]')
    data.num_nodes = 60
    assert 'by time' in str(benchmark(lambda: Spy(1, 2), data, level='link', baselines=[], **QUICK))
    assert trained == {True}


def test_what_is_no_time_of_the_edges_and_too_few_times():
    data = blocks().update({'time': torch.arange(200), 't': torch.randn(200, 3)})
    assert 'by time' not in str(benchmark([], data, level='link', baselines=['ra']))
    with pytest.raises(ValueError, match='three distinct times'):
        benchmark([], data.update({'time': data.edge_index[0] % 2}), level='link')


def test_three_times_are_just_enough():
    data = events('edges')
    data.edge_time = torch.arange(400) // 150
    first = {}
    for time, pair in zip(data.edge_time.tolist(), data.edge_index.T.tolist(), strict=True):
        first.setdefault(frozenset(pair), time)
    folds = benchmark([], data, level='link', baselines=['ra']).folds
    times = [{first[frozenset(pair)] for pair in own['positive']} for own in folds.values()]
    assert times == [{0}, {1}, {2}]


@pytest.mark.parametrize('name', ['time', 't', 'timestamp'])
def test_with_as_many_nodes_as_edges_the_name_tells_whose_the_times_are(name):
    def run(key):
        data = Data(edge_index=ends, num_nodes=200, **{key: torch.arange(200)})
        return str(benchmark([], data, level='link', baselines=['ra']))

    ends = torch.randint(200, (2, 200))
    with pytest.raises(ValueError, match=f'name it node_{name} or edge_{name}'):
        run(name)
    assert ('by time' in run(f'edge_{name}'), 'by time' in run(f'node_{name}')) == (True, False)


@pytest.mark.parametrize('level', ['node', 'link'])
def test_the_edge_features_of_a_single_graph_reach_the_model(level):
    data, widths = blocks(), set()
    data.edge_attr = data.edge_index.sum(dim=0) % 3

    class Spy(torch.nn.Linear):
        def forward(self, x, edge_index, edge_attr):
            widths.add(edge_attr.size(1))
            return super().forward(x)

    result = benchmark(lambda: Spy(4, 4), data, level=level, baselines=[], **QUICK)
    assert (result.errors, widths) == ({}, {3})


def test_several_splits_are_each_drawn_as_one_is_and_can_be_given_again(tmp_path):
    data, options = blocks(), QUICK | {'level': 'link', 'baselines': ['gcn', 'ra'], 'seeds': None}
    result = benchmark([], data, folds=3, folder=tmp_path, **options)
    assert [(run['model'][0], run['split'], run['seed']) for run in result.runs] == [
        (model, split, 0) for model in 'GR' for split in range(3)
    ]
    assert len({str(own['test']['positive']) for own in result.folds}) == 3
    assert result.folds[0] == benchmark([], data, **options).folds
    for split, own in enumerate(result.folds):
        alone = benchmark([], data, folds=own, **options | {'baselines': ['ra']})
        assert alone.runs[0]['test'] == result.runs[3 + split]['test']
        table = result.predictions().query('split == @split and model != "GCN"')
        assert table['logit'].tolist() == alone.predictions()['logit'].tolist()

    gaps = np.subtract(*np.reshape([run['test'] for run in result.runs], (2, 3)))
    assert result.differences()['difference'].item() == pytest.approx(gaps.mean())
    again = benchmark([], data, folds=tmp_path / 'folds.json', folder=tmp_path, **options)
    assert (without_times(again), again.settings['num_resumed']) == (without_times(result), 6)
    assert '3 splits (given)' in str(again)


def test_a_split_by_time_is_the_only_one():
    with pytest.raises(ValueError, match='one split, by time'):
        benchmark([], events('edges'), level='link', folds=2)
