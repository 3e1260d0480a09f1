import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import HeteroData
from torch_geometric.nn import GCN

from pyg_csc.audit import benchmark
from tests.benchmark.cases import FOLD, QUICK, blocks, shapes
from tests.helpers import cycles, path, to_data


def test_each_error_gets_its_cause():
    graphs = shapes()
    ends = [(cycles(12), 1), (cycles(6, 6), 0), (cycles(4), 0), (cycles(13), 0), (path(13), 0)]
    graphs[32:] = [graph.update({'y': torch.tensor([y])}) for graph, y in ends]
    result = benchmark([], graphs, folds=FOLD | {'test': range(32, 37)}, baselines=['wl'])
    table = result.predictions()
    assert table['item'].tolist() == [32, 33, 34, 35, 36]
    assert table['prediction'].tolist() == [1, 1, 1, 1, 0]
    assert (table['forced'].tolist(), table['degree'][0]) == ([0, 1, 0, 0, 0], 2)
    assert result.breakdown().iloc[0].tolist() == ['WL kernel', 5, 0.6, 0.2, 0.2, 0.2]


@pytest.mark.parametrize('metric', ['accuracy', 'mae', 'rmse'])
def test_the_errors_add_up_to_the_score_and_the_forced_ones_to_the_ceiling(metric):
    data = to_data(nx.balanced_tree(3, 4), y=torch.randint(3, (121,)) * 2 + 1)
    result = benchmark(
        GCN,
        data,
        metric=metric,
        folds=[(range(0, 121, 2), range(1, 121, 2))],
        baselines=[],
        **QUICK,
    )
    as_error = {'accuracy': lambda v: 1 - v, 'mae': lambda v: v, 'rmse': lambda v: v * v}[metric]
    (run,), (row,) = result.runs, result.breakdown().to_dict('records')
    assert row['error'] == pytest.approx(as_error(run['test']))
    assert row['forced'] == pytest.approx(as_error(run['ceiling']), rel=1e-4)
    assert result.predictions()['label'].tolist() == data.y[1::2].tolist()


def test_degree_and_homophily_are_those_of_networkx():
    data = blocks()
    graph = nx.Graph(data.edge_index.T.tolist())
    result = benchmark(GCN, data, baselines=[], **QUICK | {'seeds': 2})
    table = result.predictions()
    for row in table.itertuples():
        alike = [data.y[other] == row.label for other in graph[row.item]]
        assert (row.degree, row.homophily) == (len(alike), pytest.approx(np.mean(alike)))
    for by, name, is_in in (
        ('degree', '8 to 15', table['degree'].between(8, 15)),
        ('homophily', '0.75 to 1', table['homophily'] >= 0.75),
    ):
        row = result.breakdown(by).set_index(by).loc[name]
        assert row['num_items'] == is_in.sum() / 2
        assert row['error'] == pytest.approx(table['error'][is_in].mean())


@pytest.mark.parametrize('metric', ['roc_auc', 'hits@3', 'mrr'])
def test_links_that_1_wl_cannot_tell_from_negatives_are_forced(metric):
    ring = torch.stack([torch.arange(40), torch.arange(1, 41) % 40], dim=1)
    folds = {
        part: {
            'positive': ((ring + torch.tensor([0, 2 * i])) % 40),
            'negative': (ring + torch.tensor([0, 10 + i])) % 40,
        }
        for i, part in enumerate(FOLD)
    }
    result = benchmark([], cycles(40), level='link', folds=folds, metric=metric, baselines=['wl'])
    (row,) = result.breakdown().to_dict('records')
    assert row['forced'] == row['error'] == pytest.approx(1 - result.runs[0]['test'])


def test_several_tasks_with_gaps():
    graphs = [
        g.update({'y': torch.tensor([[g.y, i % 3 or np.nan]]).remainder(2)})
        for i, g in enumerate(shapes())
    ]
    table = benchmark([], graphs, folds=FOLD, metric='accuracy', baselines=['wl']).predictions()
    for row in table.itertuples():
        wrong = [a != b for a, b in zip(row.label, row.prediction, strict=True) if a == a]
        assert row.error == np.mean(wrong)


@pytest.mark.parametrize('is_typed', [False, True])
def test_a_link_is_homophilous_if_its_ends_have_one_label(is_typed):
    data = plain = blocks()
    if is_typed:  # Another type comes first, so that the ids are shifted.
        data = HeteroData(b={'x': torch.ones(7, 4)}, a={'x': plain.x, 'y': plain.y})
        data['a', 'to', 'a'].edge_index = plain.edge_index
    result = benchmark([], data, level='link', baselines=['ra'])
    test, table = result.folds['test'], result.predictions()
    for label, name in enumerate(['negative', 'positive']):
        alike = [float(plain.y[u] == plain.y[v]) for u, v in test[name]]
        assert table['homophily'][table['label'] == label].tolist() == alike
