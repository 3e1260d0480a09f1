"""Models as users write them."""

import pytest
import torch
from torch.nn import Module, ModuleList
from torch_geometric.data import Data
from torch_geometric.nn import GIN, DirGNNConv, GraphSAGE, SAGEConv, to_hetero
from torch_geometric.transforms import AddRandomWalkPE

import pyg_csc as csc
from pyg_csc.audit import assert_expressive, compare
from tests.helpers import cycles, edge_index_of, path, typed_graph, with_types_as_labels

ATLAS = list(csc.datasets.Atlas(5))
LABELLED = [g.clone().update({'x': torch.eye(8)[torch.randint(3, (g.num_nodes,))]}) for g in ATLAS]


class Stack(Module):
    def __init__(self, step, depth=2):
        super().__init__()
        self.convs = ModuleList(SAGEConv(8, 8, 'sum', root_weight=False) for _ in range(2 * depth))
        self.acts, self.step = ModuleList(torch.nn.Tanh() for _ in range(depth)), step

    def forward(self, x, edge_index):
        for i, act in enumerate(self.acts):
            x = act(self.step(x, edge_index, *self.convs[2 * i : 2 * i + 2]))
        return x


@pytest.mark.parametrize(
    ('step', 'behind'),
    [
        (lambda x, e, a, b: x + a(x, e), None),
        (lambda x, e, a, b: a(x, e).add_(x), None),
        (lambda x, e, a, b: x + a(x, e) * b(x, e), None),
        (lambda x, e, a, b: a(x, e), 1),
    ],
    ids=['residual', 'in place', 'parallel', 'no root'],
)
def test_a_layer_is_read_with_its_skip_connection(step, behind):
    for layers in (None, ['acts.0', 'acts.1']):
        report = compare(Stack(step).double(), LABELLED, num_rounds=2, level='node', layers=layers)
        assert (len(report.layers), report.first_layer_behind) == (2, behind)
        assert bool(report.num_merged) == bool(behind)
        assert [layer.num_split for layer in report.layers] == [0, 0]


@pytest.mark.parametrize(('name', 'message'), [('act', 'does not have'), ('convs.1', 'never')])
def test_a_layer_that_cannot_be_read_is_an_error(name, message):
    with pytest.raises(ValueError, match=message):
        compare(Stack(lambda x, e, a, b: a(x, e)), LABELLED, layers=[name])


def test_a_layer_that_holds_others_is_one():
    report = compare(DirGNNConv(SAGEConv(8, 8, 'sum')), LABELLED, num_rounds=1, level='node')
    assert [(each.name, each.num_merged) for each in report.layers] == [('DirGNNConv', 0)]


def test_an_optional_argument_gets_its_attribute():
    class Encoded(GIN):
        def forward(self, x, edge_index, pe=None):
            return super().forward(x.repeat(1, 16) if pe is None else 100 * pe, edge_index)

    model, graphs = Encoded(-1, 16, 2), csc.datasets.CSL(num_copies=1)
    assert compare(model, graphs, transform=AddRandomWalkPE(16, 'pe')).num_separated == 45


def test_directed_graphs_and_the_remedy():
    graphs = [Data(edge_index=edge_index_of((0, 1), (i, 2)), num_nodes=3) for i in (0, 1)]
    model = csc.models.CSCNet(1, 32, 1)
    with pytest.raises(AssertionError, match="direction='in'"):
        assert_expressive(model, graphs, num_rounds=1, level='node')
    assert_expressive(model, graphs, num_rounds=1, level='node', direction='in')


def verdicts(report):
    return report.num_separated, report.num_merged, report.num_split, report.noise, report.layers


@pytest.mark.parametrize('wrapped', [False, True])
def test_a_compiled_model_gets_the_verdicts_of_the_plain_one(wrapped):
    model = GraphSAGE(8, 8, 2)

    def encoder(model):
        return (lambda batch: model(batch.x, batch.edge_index)) if wrapped else model

    both = [compare(encoder(m), LABELLED, level='node') for m in (model, torch.compile(model))]
    assert verdicts(both[0]) == verdicts(both[1])


def test_lowered_precision_is_set_aside_and_put_back(device):
    model, seen = GIN(1, 64, 3).to(device), set()
    expected = verdicts(compare(model, ATLAS))[:3]
    matmul = getattr(torch.backends.mkldnn, 'matmul', None)

    def precision():
        return matmul.fp32_precision if matmul else torch.get_float32_matmul_precision()

    model.register_forward_hook(lambda *_: seen.add(precision()))
    torch.set_float32_matmul_precision('medium')
    try:
        lowered = precision()
        assert verdicts(compare(model, ATLAS))[:3] == expected
        assert (precision(), torch.get_float32_matmul_precision()) == (lowered, 'medium')
    finally:
        torch.set_float32_matmul_precision('highest')
    assert seen in ({'ieee'}, {'highest'})


@pytest.mark.parametrize('level', ['graph', 'node'])
def test_a_model_from_to_hetero(level, tmp_path):
    graphs = [typed_graph(seed % 20, size=3) for seed in range(24)]
    model = to_hetero(GraphSAGE(-1, 32, 2, aggr='sum', act='tanh'), graphs[0].metadata()).double()
    report = compare(model, graphs, num_rounds=2, level=level, direction='in')
    plain = list(map(with_types_as_labels, graphs))
    expected = compare(GIN(-1, 1, 1), plain, num_rounds=2, level=level, direction='in')
    assert report.num_separated == expected.num_separated_by_test < report.num_pairs
    assert (report.num_merged, report.num_split, report.is_invariant) == (0, 0, True)
    weak = compare(to_hetero(GraphSAGE(-1, 8, 1), graphs[0].metadata()), graphs * 2, level='node')
    assert weak.num_merged > 0
    assert weak.draw().axes[0].get_title().split()[:2] in (['node', 'user'], ['node', 'item'])


class Noisy(GIN):
    def forward(self, x, edge_index):
        return super().forward(torch.stack([x[:, 0], torch.randn(len(x))], dim=1), edge_index)


def test_random_features_merge_nothing():
    report = compare(Noisy(2, 16, 3), ATLAS)
    assert (report.num_merged, report.num_split, report.false_split_rate) == (0, 0, 1e-3)
    assert report.num_separated + report.num_undecided == report.num_pairs
    assert len(report.pairs('undecided')) == report.num_undecided < 0.02 * report.num_pairs
    assert '0.1%' in str(report)


@pytest.mark.parametrize(
    'change',
    [
        lambda noise, mark: noise * (1 + 2 * mark),
        lambda noise, mark: noise.sign() * (1 + mark * noise.abs() / 20),
        lambda noise, mark: noise + mark * (noise[:, :1] - noise),
    ],
    ids=['spread', 'support', 'correlation'],
)
def test_distributions_with_equal_means_are_told_apart(change):
    graphs = [cycles(4).update({'mark': torch.tensor([[i % 2.0]])}) for i in range(6)]
    report = compare(lambda b: change(torch.randn(b.num_graphs, 4), b.mark), graphs)
    assert sorted(report.pairs('split')) == [(i, j) for i in range(6) for j in range(i + 1, 6, 2)]
    assert (report.num_split, report.num_separated, report.num_undecided) == (9, 9, 0)


@pytest.mark.parametrize('level', ['graph', 'node'])
@pytest.mark.parametrize(
    'noise',
    [
        lambda n: torch.empty(n, 3).cauchy_(),
        lambda n: (torch.rand(n, 100) < 0.02).float(),
        lambda n: torch.randn(1, 3) + 0.01 * torch.rand(n, 3),
    ],
    ids=['heavy tails', 'rare', 'shared in a batch'],
)
def test_equal_distributions_are_not_split(noise, level):
    graphs = [cycles(3)] * (30 if level == 'graph' else 6)
    report = compare(
        lambda b: noise(len(b) if level == 'graph' else b.num_nodes), graphs, level=level
    )
    assert (report.is_invariant, report.num_split) == (False, 0)


def test_steady_graphs_keep_their_verdicts():
    graphs = [cycles(size) for size in (3, 4, 9, 10)]
    report = compare(lambda b: 1 + torch.randn(len(b)) * (b.ptr.diff() > 5), graphs)
    assert (report.pairs('merged'), report.pairs('undecided')) == ([(0, 1)], [(2, 3)])


def test_rounding_that_is_estimated_apart_splits_no_copies():
    direction = torch.rand(32) + 1

    def encoder(batch):  # In 31 directions, there is nothing but rounding.
        return (torch.randn(batch.num_graphs, 1).exp() * direction).bfloat16()

    assert compare(encoder, [path(2)] * 12).num_split == 0
