import networkx as nx
import pytest
import torch
from hypothesis import given
from torch.nn.functional import cross_entropy, dropout
from torch.nn.utils import prune
from torch.testing import assert_close
from torch_geometric.data import Batch
from torch_geometric.nn import (
    GATConv,
    GCNConv,
    GINConv,
    MultiAggregation,
    SAGEConv,
    global_add_pool,
)
from torch_geometric.utils import stochastic_blockmodel_graph

import pyg_csc as csc
from pyg_csc.nn import StableAggregation, StableConv
from tests.helpers import edge_index_of, multigraphs, numbered, partition, to_data


def test_the_formula():
    conv, x, e = StableConv(2, 3, edge_dim=1), torch.randn(3, 2), torch.randn(2, 1)
    (side,), w = conv.sides, torch.tensor([4.0, 3])
    read = side.read_out
    conv.mix.data.normal_(std=0.1), read.bias.data.normal_()
    alpha, beta = (10 * conv.mix - 1.6).sigmoid() * torch.tensor([1.2, 1.8])
    s, ramps = (8 * (1 + 7 / 4)) ** 0.5, torch.tensor([torch.e, 3, 6 / 3, 8 / 6]).log()
    v, u = ((read.gains * read.bias)[:, :4] @ ramps).split([3, 32])
    linear = side.lin(x[0]) + w @ (side.lin(x[1:]) + side.lin_edge(e))
    sines = w @ (side.inner(x[1:]) + side.edge_phases(e)).sin()
    outer = (conv.root_phases(x[0]) + u + read.frequency * sines / s).sin()
    expected = alpha * conv.lin_root(x[0]) + beta * linear / s + v
    expected = expected + read.start @ outer + 0.7 * read.weight @ outer[:24]
    assert_close(conv(x, edge_index_of((1, 0), (2, 0)), w, edge_attr=e)[0], expected)


@pytest.mark.parametrize('directed', [False, True])
@given(multigraphs(10))
def test_each_untrained_layer_is_one_round_of_1_wl(directed, data):
    x = torch.zeros(data.num_nodes, 1) if data.x is None else data.x[:, None].float()
    edge_attr = None if data.edge_attr is None else data.edge_attr.float()
    coloring = csc.wl.refine(data, direction='both' if directed else 'in')
    for rounds in (1, 2, 3):
        conv = StableConv(-1, 32, None if edge_attr is None else 1, directed=directed)
        x = conv(x, data.edge_index, edge_attr=edge_attr).relu()
        assert partition(x, 1e-3) == coloring.color_at(rounds).tolist()


def graph_partition(graphs):
    batch = Batch.from_data_list(graphs)
    out = csc.models.StableNet(1, 32, 5)(torch.ones(batch.num_nodes, 1), batch.edge_index)
    z = global_add_pool(out, batch.batch)
    return partition(z, 1e-5 * z.norm(dim=1).mean().item())


def test_untrained_it_is_as_fine_as_1_wl_on_all_graphs_up_to_seven_nodes():
    graphs = [to_data(graph) for graph in nx.graph_atlas_g()[1:]]
    assert graph_partition(graphs) == csc.wl.classes(graphs).tolist()


@pytest.mark.slow
def test_untrained_it_is_as_fine_as_1_wl_on_graph8c(data_path):
    graphs = csc.io.read_graphs(data_path('graph8c/graph8c.g6'))
    assert graph_partition(graphs) == csc.wl.classes(graphs).tolist()


def accuracy(kind, x, edge_index, y):
    first, second = kind(x.size(1), 16), kind(16, 3)
    optimizer = torch.optim.Adam(
        [*first.parameters(), *second.parameters()], 0.01, weight_decay=5e-4
    )
    for _ in range(60):
        optimizer.zero_grad()
        out = second(dropout(first(x, edge_index).relu()), edge_index)
        cross_entropy(out[::5], y[::5]).backward()
        optimizer.step()
    return (second(first(x, edge_index).relu(), edge_index).argmax(1) == y).float().mean()


@pytest.mark.parametrize(
    ('inside', 'across', 'signal', 'weaker', 'least'),
    [(0.03, 0.002, 0.02, SAGEConv, 0.93), (0.01, 0.01, 0.1, GCNConv, 0.8)],
)
def test_it_learns_whether_or_not_neighbours_are_alike(inside, across, signal, weaker, least):
    y = torch.arange(600) // 200
    edge_index = stochastic_blockmodel_graph([200] * 3, across + (inside - across) * torch.eye(3))
    words = torch.bernoulli(0.04 + signal * (torch.arange(300) % 3 == y[:, None]))
    expected = accuracy(weaker, words, edge_index, y)
    assert accuracy(StableConv, words, edge_index, y) > max(expected, least)


def test_a_weight_counts_as_so_many_edges():
    conv, x = StableConv(3, 4), torch.randn(3, 3)
    weighted = conv(x, edge_index_of((1, 0), (2, 0), (0, 1)), torch.tensor([2, 1, 0]))
    assert_close(weighted, conv(x, edge_index_of((1, 0), (1, 0), (2, 0))))
    assert conv(x, edge_index_of((1, 0), (2, 0)), torch.tensor([-1e9, 1])).abs().max() < 10


def trained(conv, x, edge_index, lr=0.01, decay=0.0):
    optimizer = torch.optim.Adam(conv.parameters(), lr, weight_decay=decay)
    target = torch.randn(len(x), conv.out_channels)
    for _ in range(10):
        optimizer.zero_grad()
        (conv(x, edge_index) - target).square().mean().backward()
        optimizer.step()
    return conv


def stars(*degrees):
    """Node i has ``degrees[i]`` leaves as its neighbours."""
    target = torch.repeat_interleave(torch.tensor(degrees))
    return torch.stack([torch.arange(len(target)) + len(degrees), target])


def test_a_degree_beyond_those_of_training_shifts_nothing():
    conv = trained(StableConv(8, 8), torch.randn(18, 8), stars(1, 3, 5, 5))
    conv.sides[0].inner.bias.data.zero_()  # So that only the degree speaks of the neighbours.
    out = conv(torch.zeros(1011, 8), stars(2, 5, 1001))
    assert_close(out[1], out[2])
    assert (out[0] - out[1]).norm() > 1e-3


@pytest.mark.parametrize(('lr', 'decay'), [(1e-4, 0), (0.01, 0), (0.01, 5e-4)])
def test_training_fades_the_random_read_out(lr, decay):
    x, edge_index = torch.randn(20, 8), torch.randint(20, (2, 60))
    conv = trained(StableConv(8, 8), x, edge_index, lr, decay)
    before = conv(x, edge_index)
    conv.sides[0].read_out.start.zero_()
    assert_close(conv(x, edge_index), before)


def test_sparse_and_batched_features():
    conv, x, edge_index = StableConv(3, 4), torch.randn(2, 5, 3), torch.randint(5, (2, 9))
    assert_close(conv(x, edge_index)[1], conv(x[1].to_sparse(), edge_index), atol=1e-4, rtol=0)


@pytest.mark.parametrize('kind', [csc.models.StableNet, csc.models.CSCNet])
def test_the_model_takes_the_arguments_of_pygs_and_can_be_scripted(kind):
    model = kind(3, 8, 3, 2, dropout=0.5, norm='batch_norm', jk='cat', edge_dim=2).eval()
    inputs = torch.randn(5, 3), torch.randint(5, (2, 9)), torch.rand(9), torch.randn(9, 2)
    assert_close(torch.jit.script(model)(*inputs), model(*inputs), atol=1e-4, rtol=0)


def test_an_aggregation_is_refused():
    with pytest.raises(ValueError, match="leave out aggr='max'"):
        StableConv(3, 4, aggr='max')


MULTISETS = [[], [0], [0, 0], [1, 3], [2, 2], [3, 1], [2], [-1, 1], [1, 2, 3], [2] * 99, [2] * 100]


@pytest.mark.parametrize('channels', [1, 16])
def test_the_aggregation_tells_multisets_apart(channels, device):
    aggr, size = StableAggregation(channels).to(device), torch.tensor(list(map(len, MULTISETS)))
    x = torch.tensor([v for each in MULTISETS for v in each])[:, None] * torch.ones(channels)
    out = aggr(x.to(device), torch.repeat_interleave(size).to(device)).cpu()
    assert partition(out, 1e-4) == numbered([tuple(sorted(each)) for each in MULTISETS])
    assert not out[0].any()
    assert_close(aggr.cpu()(x[3:5]), out[3:4], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    'make',
    [
        lambda aggr: SAGEConv(4, 4, aggr=aggr),
        lambda aggr: SAGEConv(4, 4, aggr=MultiAggregation(['mean', 'max', aggr])),
        lambda aggr: GCNConv(4, 4, aggr=aggr),
        lambda aggr: GATConv(4, 4, heads=2, aggr=aggr),
        lambda aggr: GINConv(torch.nn.Linear(4, 4), aggr=aggr),
    ],
)
def test_the_aggregation_in_pygs_layers(make):
    conv = make(StableAggregation(4))
    x, edge_index = (
        torch.tensor([0.0, 1, 3, 0, 2, 2])[:, None].repeat(1, 4),
        edge_index_of((1, 0), (2, 0), (4, 3), (5, 3)),
    )
    out = conv(x, edge_index)
    assert (out[0] - out[3]).norm() > 1e-3
    out.sum().backward()
    assert all(each.grad.any() for each in conv.aggr_module.parameters())
    if not isinstance(conv, GATConv):  # PyG cannot script it on its own.
        assert_close(torch.jit.script(conv)(x, edge_index), out, atol=1e-4, rtol=0)


def test_the_aggregation_keeps_the_contract():
    aggr, x, index = StableAggregation(4), torch.ones(600, 4), torch.zeros(600, dtype=torch.long)
    expected = aggr(x, index)
    with torch.autocast('cpu', torch.bfloat16):
        assert_close(aggr(x.bfloat16(), index), expected)
    aggr.reset_parameters()
    assert not torch.allclose(aggr(x, index), expected)
    assert not StableAggregation(4, bias=False)(0 * x, index).any()
    small = torch.randn(5, 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: aggr.double()(x, torch.arange(5) % 2), small)
    with pytest.raises(ValueError, match='channels=4 must be the last size'):
        aggr(torch.ones(3, 5))


def test_a_layer_made_on_the_meta_device_or_cast_and_back_loads_whole():
    conv, x, edge_index = StableConv(4, 4), torch.randn(5, 4), torch.randint(5, (2, 9))
    with torch.device('meta'):
        empty = StableConv(4, 4)
    for twin in (empty.to_empty(device='cpu'), StableConv(4, 4).bfloat16().float()):
        twin.load_state_dict(conv.state_dict())
        assert torch.equal(twin(x, edge_index), conv(x, edge_index))


def test_edge_weights_are_not_taken_for_features():
    conv, x, edge_index = StableConv(4, 4, edge_dim=1), torch.randn(2, 4), edge_index_of((0, 1))
    assert_close(
        conv(x, edge_index, torch.tensor([[2]])), conv(x, edge_index, edge_attr=x.new([2]))
    )
    with pytest.raises(ValueError, match='edge_attr is None'):
        conv(x, edge_index, edge_weight=torch.ones(1))


@pytest.mark.parametrize('argument', [{'heads': 2}, {'normalize': False}, {'root_weight': False}])
def test_an_argument_that_cannot_hold_is_named(argument):
    with pytest.raises((TypeError, ValueError), match=f'{min(argument)}='):
        StableConv(4, 4, **argument)


def test_the_arguments_of_the_layers_that_it_replaces():
    x, edge_index = torch.randn(5, 4), edge_index_of((1, 0), (2, 0), (3, 0))

    def output(**options):
        torch.manual_seed(0)
        return (conv := StableConv(4, 4, **options))(x, edge_index), conv

    usual, conv = output()
    defaults = {'add_self_loops': None, 'improved': False, 'normalize': True, 'root_weight': True}
    assert torch.equal(output(cached=True, **defaults)[0], usual)
    loop = 1.8 * torch.tensor(-1.6).sigmoid() * conv.sides[0].lin(x)
    loop[0] /= (4 * 1.75) ** 0.5
    assert_close(output(improved=True)[0], usual + loop)
    assert_close(output(add_self_loops=False)[0], usual - loop)


@pytest.mark.parametrize('num_edges', [9, 300])
def test_pruning_holds_through_training(num_edges):
    conv, x = StableConv(4, 4), torch.randn(9, 4)
    prune.l1_unstructured(conv.lin_root, 'weight', 0.5)
    before = conv.lin_root.weight.clone()
    after = trained(conv, x, torch.randint(9, (2, num_edges))).lin_root.weight
    assert torch.equal(after == before, before == 0)


def test_parameters_load_without_the_buffers():
    conv, other = StableConv(4, 4), StableConv(4, 4)
    other.load_state_dict(dict(conv.named_parameters()), strict=False)
    assert all(map(torch.equal, conv.parameters(), other.parameters()))


@pytest.mark.parametrize('size', [40, -1])
def test_only_a_wide_narrowing_layer_starts_with_one_matrix(size):
    for out_channels in (16, 32, 40):
        conv = StableConv(size, out_channels)
        conv(torch.ones(1, 40), edge_index_of())
        root, lin = conv.lin_root.weight.flatten(), conv.sides[0].lin.weight.flatten()
        assert (torch.cosine_similarity(root, lin, dim=0) > 0.99) == (out_channels == 32)


def test_buffers_may_be_rewritten_between_the_passes():
    """As DistributedDataParallel does before each forward pass."""
    conv = StableConv(4, 4)
    out = sum(conv(torch.randn(9, 4), torch.randint(9, (2, size))) for size in (9, 300))
    for buffer in conv.buffers():
        buffer.copy_(buffer.clone())
    out.sum().backward()
    assert all(each.grad.any() for each in conv.parameters())
