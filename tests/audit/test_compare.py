import copy
import itertools
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import (
    GAT,
    GCN,
    GIN,
    GCNConv,
    GINEConv,
    GraphSAGE,
    RGCNConv,
    Sequential,
    global_add_pool,
    global_mean_pool,
)
from torch_geometric.transforms import AddRandomWalkPE, ToSparseTensor
from torch_geometric.utils import degree, scatter, to_dense_adj, to_networkx

import pyg_csc as csc
from pyg_csc.audit import assert_expressive, compare
from pyg_csc.audit.balls import FAR, Balls, Moments
from pyg_csc.audit.copies import split
from tests.helpers import cycles, edge_index_of, naive_rounds, path, relabelled, to_data

ATLAS = list(csc.datasets.Atlas(6))
HEXAGONS = [cycles(6), cycles(3, 3)]


def triangles(batch):
    a = to_dense_adj(batch.edge_index, batch.batch, batch_size=batch.num_graphs)
    return (a @ a @ a).diagonal(dim1=1, dim2=2).sum(1) / 6


def pairs_where(condition, size):
    return {pair for pair in itertools.combinations(range(size), 2) if condition(*pair)}


def found(report, kind):
    pairs = {tuple(sorted(pair)) for pair in report.pairs(kind)}
    assert len(pairs) == getattr(report, f'num_{kind}')
    return pairs


def test_a_triangle_counter_splits_and_merges_what_theory_says():
    count = [sum(nx.triangles(to_networkx(g, to_undirected=True)).values()) for g in ATLAS]
    ids, report = csc.wl.classes(ATLAS).tolist(), compare(triangles, ATLAS)
    split = pairs_where(lambda i, j: ids[i] == ids[j] and count[i] != count[j], len(ids))
    assert found(report, 'split') == split != set()
    merged = pairs_where(lambda i, j: ids[i] != ids[j] and count[i] == count[j], len(ids))
    assert found(report, 'merged') == merged
    assert report.num_undecided == 0


def test_a_mean_merges_the_nodes_that_see_equal_proportions():
    graphs = [
        g.clone().update({'x': torch.eye(2)[torch.randint(2, (g.num_nodes,))]})
        for g in ATLAS[20:60]
    ]
    union = Batch.from_data_list(graphs)
    label, color = union.x[:, 1].long(), naive_rounds(union.clone().update({'x': union.x[:, 1]}))[1]
    seen = [
        label[union.edge_index[0][union.edge_index[1] == v]].tolist() for v in range(len(label))
    ]
    view = [
        (int(x), Fraction(sum(s), len(s)) if s else None) for x, s in zip(label, seen, strict=True)
    ]
    report = compare(GraphSAGE(2, 16, 1), graphs, num_rounds=1, level='node')
    merged = pairs_where(lambda u, v: view[u] == view[v] and color[u] != color[v], len(view))
    assert found(report, 'merged') == merged != set()
    assert (report.num_split, report.num_undecided, report.first_layer_behind) == (0, 0, 1)
    assert report.layers[0].num_merged == len(merged)


@pytest.mark.parametrize('dtype', [torch.float32, torch.bfloat16])
@pytest.mark.parametrize('kind', [GCN, GraphSAGE, GAT, GIN, csc.models.CSCNet])
def test_rounding_splits_nothing(kind, dtype, device):
    graph = to_data(nx.gnp_random_graph(100, 0.3, seed=1))
    graphs = [graph, relabelled(graph)[0], *HEXAGONS]
    report = compare(kind(1, 16, 6).to(device, dtype), graphs)
    assert (report.num_split, report.num_separated_by_test) == (0, 4)
    assert not {(0, 1), (2, 3)} & found(report, 'undecided')


def test_half_precision_inside_a_function_is_noticed():
    model = GIN(1, 16, 4)

    def encoder(batch):
        with torch.autocast('cpu', torch.bfloat16):
            return global_add_pool(model(batch.x, batch.edge_index).float(), batch.batch)

    graphs = [g for graph in ATLAS[-30:] for g in (graph, relabelled(graph)[0])]
    report = compare(encoder, graphs, paired=True)
    assert (report.num_pairs, report.num_split, report.is_invariant) == (30, 0, True)


@pytest.mark.parametrize('dtype', [torch.float32, torch.float64])
@pytest.mark.parametrize('scale', [1e-12, 1, 1e12])
@pytest.mark.parametrize(('gap', 'expected'), [(1e-3, (1, 0)), (2e-6, (0, 1)), (1e-7, (0, 0))])
def test_a_gap_without_noise_and_a_steady_bias(gap, expected, scale, dtype):
    report = compare(lambda b: scale * (1 + gap * triangles(b).to(dtype) / 2), HEXAGONS)
    assert (report.num_split, report.num_undecided) == expected


def test_a_loud_column_drowns_no_quiet_one():
    def encoder(batch):
        loud = 1e9 + 1e6 * torch.randn(batch.num_graphs, 8)
        return torch.cat([loud, triangles(batch)[:, None]], dim=1)

    assert compare(encoder, HEXAGONS).num_split == 1


def test_a_random_encoder_is_judged_by_its_distribution():
    def noisy(signal):
        return lambda b: signal * triangles(b)[:, None] + torch.randn(b.num_graphs, 4)

    graphs = [HEXAGONS[0]] * 40 + [HEXAGONS[1]] * 40
    nothing, something = compare(noisy(0), graphs), compare(noisy(10), graphs)
    assert (nothing.num_split, something.num_split) == (0, 1600)
    assert not nothing.is_invariant
    assert compare(noisy(1), graphs).num_split == 1600


def test_random_features_split_no_copies():
    model = GIN(1, 8, 3)

    def encoder(batch):
        return global_add_pool(model(torch.randn_like(batch.x), batch.edge_index), batch.batch)

    state = torch.get_rng_state()
    assert compare(encoder, [cycles(30)] * 60).num_split == 0
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize('wrapped', [False, True])
def test_modes_are_set_and_put_back(wrapped):
    model = GIN(1, 16, 3, dropout=0.5, norm='batch_norm')
    model.norms[0].eval()
    modes, state = [m.training for m in model.modules()], copy.deepcopy(model.state_dict())
    encoder = (lambda b: global_add_pool(model(b.x, b.edge_index), b.batch)) if wrapped else model
    report = compare(encoder, ATLAS[:40])
    assert (report.is_invariant, len(report.layers)) == (True, 3)
    assert [m.training for m in model.modules()] == modes
    assert all(torch.equal(value, state[key]) for key, value in model.state_dict().items())


@pytest.mark.parametrize(
    'model',
    [
        GIN(-1, 8, 2),
        GIN(5, 8, 2),
        GCNConv(1, 8),
        Sequential('x, edge_index', [(GCNConv(1, 8), 'x, edge_index -> x'), torch.nn.Tanh()]),
    ],
    ids=['lazy', 'wide', 'layer', 'sequential'],
)
def test_stock_models_as_they_are(model):
    report = compare(model, [*HEXAGONS, path(6)])
    assert (report.num_separated, report.num_split) == (2, 0)


def test_labels_reach_a_stock_model():
    graphs = [path(2, x=torch.tensor([0, 2])), path(2, x=torch.tensor([1, 1]))]
    assert compare(GIN(3, 8, 1), graphs).num_separated == 1
    graphs = [path(2, edge_attr=torch.full((2,), v)) for v in (1.0, 2.0)]
    assert compare(csc.models.CSCNet(1, 8, 1, edge_dim=1), graphs).num_separated == 1
    assert compare(csc.models.CSCNet(1, 8, 1), graphs).num_merged == 1
    graphs = [path(2, edge_weight=torch.full((2,), v)) for v in (1.0, 2.0)]
    assert compare(csc.models.CSCNet(1, 8, 1), graphs).num_split == 0
    assert compare(csc.models.CSCNet(1, 8, 1), graphs, edge_attr='edge_weight').num_separated == 1


def test_every_attribute_follows_its_nodes_and_edges():
    def graph():  # As many edges as nodes.
        marks = {'pe': torch.rand(5), 'edge_mark': torch.rand(5), 'root_index': torch.tensor([3])}
        return Data(
            edge_index=edge_index_of(*[(i, (i + 1) % 5) for i in range(5)]), num_nodes=5, **marks
        )

    def encoder(b):
        total = scatter(b.pe[b.edge_index[0]] * b.edge_mark, b.batch[b.edge_index[0]])
        return total + b.pe[b.root_index]

    assert compare(encoder, [graph(), graph()]).noise < 1e-6


def test_transforms_run_after_relabelling():
    encodings = AddRandomWalkPE(4, attr_name=None)
    assert compare(GIN(5, 8, 2), HEXAGONS, transform=encodings).num_split == 1
    report = compare(
        GIN(1, 8, 2), [*HEXAGONS, path(6)], transform=ToSparseTensor(layout=torch.sparse_csr)
    )
    assert (report.num_separated, report.num_split) == (2, 0)


@pytest.mark.parametrize('test', ['2-fwl', '3-fwl'])
def test_nodes_under_the_folklore_tests_are_the_orbits_of_small_graphs(test):
    graphs = [*HEXAGONS, cycles(3, 4), path(5), relabelled(path(5))[0]]
    report = compare(lambda b: torch.ones(b.num_nodes), graphs, test, level='node')
    orbits = [6, 6, 3, 4, 4, 4, 2]
    assert report.num_pairs - report.num_merged == sum(n * (n - 1) // 2 for n in orbits)
    early = compare(lambda b: degree(b.edge_index[0]), graphs, test, 0, 'node')
    assert (early.num_merged, early.num_separated_by_test) == (0, 0)


def test_the_layer_that_falls_behind_is_named():
    model = csc.models.CSCNet(1, 32, 3)
    assert compare(model, ATLAS, num_rounds=3).first_layer_behind is None
    torch.nn.init.zeros_(model.convs[1].lin_message.weight)
    assert compare(model, ATLAS, num_rounds=3).first_layer_behind == 2


def test_the_assertion():
    assert_expressive(csc.models.CSCNet(1, 32, 4), ATLAS)
    with pytest.raises(AssertionError, match=r'(?s)does not tell apart.*graph \d+ and graph'):
        assert_expressive(GraphSAGE(1, 32, 4), ATLAS)
    with pytest.raises(AssertionError, match='not permutation invariant'):
        assert_expressive(lambda b: degree(b.edge_index[0])[b.ptr[:-1]], [path(3)])


def test_graphs_without_nodes_or_edges():
    graphs = [Data(num_nodes=0), Data(num_nodes=2), Data(edge_index=edge_index_of((0, 1)))]
    assert compare(GIN(1, 8, 2), graphs).num_separated == 3


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([0, 0.02, 0.3]))
def test_counting_agrees_with_all_pairs(seed, width, size):
    random = np.random.default_rng(seed)
    centre = random.integers(3, size=(60, width)) + size * random.normal(size=(60, width))
    radius, group = size * random.exponential(size=60), random.integers(2, size=60)
    distance = np.linalg.norm(centre[:, None] - centre, axis=-1)
    limit, is_pair = radius[:, None] + radius, (group[:, None] == group) & ~np.eye(60, dtype=bool)
    alike, unsure = Balls(centre, radius, 0, 0).count_close(group)
    assert alike.tolist() == (is_pair & (distance <= limit)).sum(1).tolist()
    assert (alike + unsure).tolist() == (is_pair & (distance <= FAR * limit)).sum(1).tolist()


@pytest.mark.parametrize(
    ('encoder', 'options', 'error', 'message'),
    [
        (GIN, {}, TypeError, 'a model or a function'),
        (lambda b: b.x, {}, ValueError, 'a row for each of 2 graphs'),
        (lambda b: (b.x,), {}, TypeError, 'got tuple'),
        (lambda b: 1 / triangles(b), {}, ValueError, 'infinity on graph 0'),
        (GCNConv(1, 4, cached=True), {}, ValueError, 'cached=False'),
        (triangles, {'level': 'edge'}, ValueError, 'level must be'),
        (triangles, {'level': 'node', 'paired': True}, ValueError, 'paired=True needs'),
    ],
)
def test_mistakes(encoder, options, error, message):
    with pytest.raises(error, match=message):
        compare(encoder, HEXAGONS, **options)


@pytest.mark.slow
def test_graph8c(data_path):
    report = compare(csc.models.CSCNet(1, 32, 5), csc.datasets.Graph8c(data_path('graph8c')))
    assert (report.num_pairs, report.num_separated) == (61_788_286, 61_788_286 - 312)
    assert (report.num_merged, report.num_split, report.num_undecided) == (0, 0, 0)


class Molecular(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.atom, self.bond = torch.nn.Embedding(3, 4), torch.nn.Embedding(3, 4)
        self.conv = GINEConv(torch.nn.Tanh())

    def forward(self, x, edge_index, edge_attr, batch):
        return global_add_pool(self.conv(self.atom(x), edge_index, 3 + self.bond(edge_attr)), batch)


def test_integer_labels_reach_a_models_own_tables():
    graphs = [path(2, x=torch.tensor([0, 2]), edge_attr=torch.tensor([v, v])) for v in (1, 2)]
    assert compare(Molecular(), graphs).num_separated == 1
    graphs = [path(2, edge_type=torch.tensor([v, v])) for v in (0, 1)]
    assert compare(RGCNConv(1, 4, 2), graphs, edge_attr='edge_type').num_separated == 1


def test_a_leak_between_graphs_is_named():
    with pytest.raises(AssertionError, match='other graphs in the batch'):
        assert_expressive(lambda b: triangles(b) + b.num_edges, ATLAS[:20])


def labelled_paths():
    return [path(3).update({'edge_attr': torch.full((4,), label)}) for label in (0, 1, 2)]


def test_ignored_edge_labels_are_named_as_the_cause():
    torch.manual_seed(0)
    blind = compare(GIN(1, 8, 2), labelled_paths())
    assert (blind.num_merged, blind.ignores_edge_labels) == (3, True)
    assert 'the model ignores them' in str(blind)
    seeing = compare(csc.models.CSCNet(1, 8, 2, edge_dim=3), labelled_paths())
    assert (seeing.num_merged, seeing.ignores_edge_labels) == (0, False)

    def coarse(batch):  # It reads the labels, and still merges a pair.
        return scatter(batch.edge_attr.clamp(max=1), batch.batch[batch.edge_index[0]]).float()

    report = compare(coarse, labelled_paths())
    assert (report.num_merged, report.ignores_edge_labels) == (1, False)


def test_a_loader_stands_for_its_graphs():
    graphs = [path(size) for size in (2, 3, 3, 4, 5)]
    loader = DataLoader(graphs, batch_size=2)
    assert torch.equal(csc.wl.classes(loader), csc.wl.classes(graphs))
    assert compare(GIN(1, 8, 2), loader).num_separated_by_test == 9


def test_an_assertion_on_graphs_that_are_all_alike_warns():
    with pytest.warns(UserWarning, match='only invariance was checked'):
        assert_expressive(GIN(1, 8, 2), [cycles(6), cycles(3, 3)])


def test_every_export_says_that_a_model_is_not_invariant():
    def first_degree(batch):
        return degree(batch.edge_index[0])[batch.ptr[:-1]]

    report = compare(first_degree, [path(3), cycles(4)])
    assert report.to_csv().splitlines()[1].endswith(',NO')
    assert '& NO' in report.to_latex()
    pytest.importorskip('matplotlib')
    assert 'NOT invariant' in report.draw().texts[0].get_text()


def test_batches_are_cut_by_graphs_and_by_nodes():
    assert list(split(range(5), [1, 1, 1, 8000, 8000], 2)) == [[0, 1], [2, 3], [4]]
    assert list(split(range(3), [8000, 8000, 1], 9)) == [[0], [1, 2]]


def test_the_noise_is_the_standard_deviation_over_the_length():
    rows, moments = np.array([[9.0], [10], [14]]), Moments(1)
    moments.add(np.zeros(3, int), rows[[0, 0, 0]], 1e-16)
    moments.add(np.zeros(3, int), rows, 1e-16)
    every = np.r_[rows[[0, 0, 0]], rows]
    assert moments.balls().noise == pytest.approx(every.std(ddof=1) / every.mean())


def test_a_readout_that_merges_is_named():
    class Mean(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = csc.nn.StableConv(1, 8)

        def forward(self, x, edge_index, batch):
            return global_mean_pool(self.conv(x, edge_index), batch)

    graphs = [to_data(nx.cycle_graph(n)) for n in (3, 4)]
    assert 'look at the readout' in str(csc.audit.compare(Mean(), graphs, num_rounds=1))
