"""Values that are known for the public data sets. BREC's largest graphs are in benchmarks/."""

from collections import Counter

import pytest
from torch_geometric.data import Batch
from torch_geometric.datasets import TUDataset

import pyg_csc as csc
from pyg_csc.io import read_graphs
from pyg_csc.wl import classes


def unseparated(ids):
    count = ids.bincount()
    return (count * (count - 1) // 2).sum().item()


def separated_pairs(ids):
    return (ids[::2] != ids[1::2]).nonzero().flatten().tolist()


@pytest.mark.slow
def test_brec(data_path):
    graphs = read_graphs(data_path('brec/brec_pairs.g6'))
    assert separated_pairs(classes(graphs)) == []
    assert separated_pairs(classes(graphs, '2-fwl')) == [*range(110), *range(160, 320)]
    assert len(separated_pairs(classes(graphs[:640] + graphs[720:], '3-fwl'))) == 360


def test_graph8c(data_path):
    graphs = read_graphs(data_path('graph8c/graph8c.g6'))
    assert [unseparated(classes(graphs, test)) for test in ('1-wl', '2-fwl')] == [312, 0]


def test_exp(data_path):
    graphs = csc.datasets.EXP(data_path('exp'))
    assert [len(separated_pairs(classes(graphs, test))) for test in ('1-wl', '2-fwl')] == [0, 600]


def test_csl(data_path):
    graphs = read_graphs(data_path('csl/csl.g6'))
    assert classes(graphs).tolist() == [0] * 150
    assert classes(graphs, '2-fwl').tolist() == list(
        map(int, data_path('csl/csl_labels.txt').read_text().split())
    )


def test_sr25(data_path):
    graphs = read_graphs(data_path('sr/sr251256.g6'))
    assert [unseparated(classes(graphs, test)) for test in ('1-wl', '2-fwl', '3-fwl')] == [
        105,
        105,
        0,
    ]


@pytest.mark.parametrize(
    ('name', 'expected'),
    [
        ('MUTAG', [(33, 90, 180), (174, 167, 187), (572, 171, 188)]),
        ('NCI1', [(292, 3906, 4091), (4058, 4027, 4102), (22_948, 4039, 4103)]),
        ('PROTEINS_full', [(297, 1069, 1110), (20_962, 1069, 1110), (35_676, 1069, 1110)]),
        ('IMDB-BINARY', [(65, 537, 886), (2931, 537, 886), (3595, 537, 886)]),
    ],
)
def test_tu_colours_classes_and_best_accuracy(tu_root, name, expected):
    graphs = read_graphs(tu_root / name)
    batch = Batch.from_data_list(graphs, exclude_keys=['edge_attr'])
    for rounds, values in enumerate(expected, 1):
        ids = classes(graphs, num_rounds=rounds, edge_attr=None).tolist()
        best = {
            c: count
            for (c, _), count in Counter(zip(ids, batch.y.tolist(), strict=True)).most_common()[
                ::-1
            ]
        }
        assert (
            csc.wl.refine(batch, num_rounds=rounds).num_colors,
            len(best),
            sum(best.values()),
        ) == values


@pytest.mark.parametrize(
    ('name', 'total', 'trace'), [('MUTAG', 10_152_522, 80_148), ('NCI1', 10_508_907_614, 4_238_202)]
)
def test_grakels_gram_matrices(tu_root, name, total, trace):
    gram = csc.wl.WLKernel(edge_attr=None).fit_transform(TUDataset(tu_root, name))
    assert (gram.sum(), gram.trace()) == (total, trace)
