"""What every message-passing layer promises: it can stand wherever one of PyG's does."""

import copy
import pickle
import shutil
from functools import partial
from itertools import product

import pytest
import torch
from torch.testing import assert_close
from torch_geometric import EdgeIndex
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import MessagePassing, Sequential, to_hetero
from torch_geometric.typing import WITH_TORCH_SPARSE
from torch_geometric.utils import coalesce

from pyg_csc import nn
from tests.helpers import edge_index_of

LAYERS = {
    'sum': lambda size, **options: nn.Aggregator('sum', **options),
    'mean': lambda size, **options: nn.Aggregator('mean', **options),
    'max': lambda size, **options: nn.Aggregator('max', **options),
    'weighted sum': lambda size, **options: nn.WeightedSumAggregator(**options),
    'weighted mean': lambda size, **options: nn.Aggregator('weighted_mean', **options),
    'CSCConv': partial(nn.CSCConv, out_channels=4),
    'CSCConv, directed': partial(nn.CSCConv, out_channels=4, directed=True),
    'CSCConv, edge features': partial(nn.CSCConv, out_channels=4, edge_dim=2),
    'StableConv': partial(nn.StableConv, out_channels=4),
    'StableConv, directed': partial(nn.StableConv, out_channels=4, directed=True),
    'StableConv, edge features': partial(nn.StableConv, out_channels=4, edge_dim=2),
}
# Directed, with a loop, a node that nothing reaches and a lone one.
EDGES = coalesce(edge_index_of((0, 1), (0, 2), (1, 2), (2, 1), (3, 0), (3, 2), (2, 2), (4, 0)))
N, M = 6, EDGES.size(1)


class Case:
    """A layer with its inputs. Calling it passes on those extras that the layer takes."""

    def __init__(self, name):
        self.name, self.make = name, LAYERS[name]
        self.layer, self.x = self.make(4), torch.randn(N, 4)
        self.weight, self.attr = torch.rand(M) + 0.5, torch.randn(M, 2)
        self.takes_weight = name not in ('sum', 'mean', 'max')

    def extras(self, order=slice(None), weighted=True, like=None):
        like = self.x if like is None else like
        found = {'edge_attr': self.attr[order].to(like)} if 'edge' in self.name else {}
        return found | (
            {'edge_weight': self.weight[order].to(like)} if weighted and self.takes_weight else {}
        )

    def __call__(self, layer=None, x=None, edge_index=EDGES):
        x = self.x if x is None else x
        return (self.layer if layer is None else layer)(x, edge_index, **self.extras(like=x))


@pytest.fixture(params=LAYERS)
def case(request):
    return Case(request.param)


def test_every_public_layer_is_covered():
    """AWE's aggregator reads ids as well as features, and has tests of its own."""
    classes = [kind for kind in map(nn.__dict__.get, nn.__all__) if isinstance(kind, type)]
    public = {kind for kind in classes if issubclass(kind, MessagePassing)}
    assert {type(make(4)) for make in LAYERS.values()} == public - {nn.AWEAggregator}


def output_and_gradient(layer, x, *args, **kwargs):
    x = x.clone().requires_grad_()
    out = layer(x, *args, **kwargs)
    return out, torch.autograd.grad((out * torch.arange(4).to(out)).sum(), x)[0]


BY_TARGET, BY_SOURCE = (EDGES[1] * N + EDGES[0]).argsort(), torch.arange(M)


def matrix(values, size=(N, N)):
    return torch.sparse_coo_tensor(
        EDGES.flip(0).to(values.device), values, size, check_invariants=True
    ).coalesce()


def sparse_tensor(values):
    kind = pytest.importorskip('torch_sparse').SparseTensor
    return kind(EDGES[1], None, EDGES[0], None if (values == 1).all() else values.cpu(), (N, N)).to(
        values.device
    )


# Each form from its values, and the order in which it keeps the edges.
MATRICES = {
    'COO': (matrix, BY_TARGET),
    'CSR': (lambda values: matrix(values).to_sparse_csr(), BY_TARGET),
    'CSC': (lambda values: matrix(values).to_sparse_csc(), BY_SOURCE),
    'SparseTensor': (sparse_tensor, BY_TARGET),
}


@pytest.mark.parametrize('form', MATRICES)
@pytest.mark.parametrize('weighted', [False, True])
def test_sparse_matrices(case, form, weighted, device):
    weighted &= case.takes_weight
    layer, x, (make, order) = case.layer.to(device), case.x.to(device), MATRICES[form]
    adj_t = make((case.weight if weighted else torch.ones(M)).to(device))
    expected = output_and_gradient(
        layer, x, EDGES.to(device), **case.extras(weighted=weighted, like=x)
    )
    assert_close(output_and_gradient(layer, x, adj_t, **case.extras(order, False, x)), expected)


@pytest.mark.parametrize('weighted', [False, True])
@pytest.mark.parametrize(
    ('index', 'order'),
    [
        (EDGES.int(), BY_SOURCE),
        (EdgeIndex(EDGES), BY_SOURCE),
        (EdgeIndex(EDGES, sparse_size=(N, N), sort_order='row'), BY_SOURCE),
        (EdgeIndex(EDGES[:, BY_TARGET], sparse_size=(N, N), sort_order='col'), BY_TARGET),
        (EdgeIndex(EDGES[:, BY_TARGET], sort_order='col'), BY_TARGET),
    ],
)
def test_other_edge_indices(case, index, order, weighted):
    expected = output_and_gradient(case.layer, case.x, EDGES, **case.extras(weighted=weighted))
    assert_close(
        output_and_gradient(case.layer, case.x, index, **case.extras(order, weighted)), expected
    )


@pytest.mark.parametrize('name', ['sum', 'mean', 'weighted sum', 'CSCConv'])
def test_sparse_input_is_one_fused_product(name):
    case, fused = Case(name), []
    case.layer.register_message_and_aggregate_forward_hook(lambda *_: fused.append(1))
    case.layer(case.x, matrix(torch.ones(M)).to_sparse_csr())
    case.layer(case.x, EdgeIndex(EDGES[:, BY_TARGET], sparse_size=(N, N), sort_order='col'))
    assert len(fused) == 2


@pytest.mark.parametrize('layout', [torch.sparse_coo, torch.sparse_csr])
def test_the_values_of_a_matrix_can_be_learned(case, layout):
    if not case.takes_weight:
        pytest.skip('it has no edge_weight to compare with')
    case.weight.requires_grad_()
    out = case.layer(
        case.x, matrix(case.weight).to_sparse(layout=layout), **case.extras(BY_TARGET, False)
    )
    assert_close(*(torch.autograd.grad(each.sum(), case.weight) for each in (out, case())))


def test_an_entry_stored_twice_is_two_edges():
    index, x, layer = (
        edge_index_of((0, 2), (0, 2), (1, 2)),
        torch.randn(3, 4),
        nn.Aggregator('mean'),
    )
    adj_t = torch.sparse_coo_tensor(index.flip(0), torch.ones(3), (3, 3), check_invariants=True)
    assert_close(layer(x, adj_t), layer(x, index))


def test_bipartite_input(case):
    x, extras = (case.x, case.x[:3]), case.extras(weighted=False)
    if 'directed' in case.name:
        with pytest.raises(ValueError, match='one set of nodes'):
            case.layer(x, EDGES, **extras)
        return
    expected = case.layer(case.x, EDGES, **extras)[:3]
    assert_close(case.layer(x, EDGES, **extras), expected)
    assert_close(
        case.layer(x, matrix(torch.ones(M), (3, N)), **case.extras(BY_TARGET, False)), expected
    )
    assert case.layer((case.x, None), EDGES, size=(N, 3), **extras).shape == (3, 4)
    assert case.make((4, 9))((case.x, torch.randn(3, 9)), EDGES, **extras).shape == (3, 4)


def test_the_other_flow_is_the_edges_reversed(case):
    backward = case.make(4, flow='target_to_source')
    backward.load_state_dict(case.layer.state_dict())
    assert_close(case(backward, edge_index=EDGES.flip(0)), case())
    assert_close(case(backward, edge_index=EdgeIndex(EDGES.flip(0), sort_order='col')), case())
    unweighted = case.layer(case.x, EDGES, **case.extras(weighted=False))
    transposed = matrix(torch.ones(M)).t().coalesce()
    assert_close(backward(case.x, transposed, **case.extras(weighted=False)), unweighted)
    if 'directed' not in case.name:
        assert_close(backward((case.x[:3], case.x), EDGES.flip(0), **case.extras()), case()[:3])


def test_lazy_channels(case):
    lazy = case.make(-1)
    out = case(lazy)
    case.layer.load_state_dict(lazy.state_dict())
    assert_close(case(), out)
    assert all(each.std() > 0 for name, each in lazy.named_parameters() if 'weight' in name)


def test_bfloat16(case):
    expected, x = case(), case.x.bfloat16()
    with torch.autocast('cpu', torch.bfloat16):
        assert_close(case().float(), expected, atol=0.15, rtol=0)
    layer = case.layer.bfloat16()
    assert_close(case(layer, x), expected.bfloat16(), atol=0.15, rtol=0)
    adj_t = matrix(case.weight if case.takes_weight else torch.ones(M)).to_sparse_csr()
    assert_close(
        layer(x, adj_t, **case.extras(BY_TARGET, False, x)), expected.bfloat16(), atol=0.15, rtol=0
    )


def test_permutation_equivariance(case):
    new, order = torch.randperm(N), torch.randperm(M)
    out = case.layer(case.x[new.argsort()], new[EDGES][:, order], **case.extras(order))
    assert_close(out[new], case())


def test_gradcheck(case):
    layer, x = case.layer.double(), case.x.double().requires_grad_()
    extras = {key: value.requires_grad_() for key, value in case.extras(like=x).items()}
    assert torch.autograd.gradcheck(
        lambda x, *values: layer(x, EDGES, **dict(zip(extras, values, strict=True))),
        (x, *extras.values()),
    )


def test_zero_weights_and_no_edges_stay_finite(case):
    case.weight = torch.zeros(M)
    for index, extras in ((EDGES, case.extras()), (edge_index_of(), case.extras(slice(0)))):
        assert all(
            each.isfinite().all()
            for each in output_and_gradient(case.layer, case.x, index, **extras)
        )


def test_pickling_and_copying(case):
    for twin in (pickle.loads(pickle.dumps(case.layer)), copy.deepcopy(case.layer)):
        assert torch.equal(case(twin), case())


def test_sums_and_phases_stay_in_float32(case):
    star = torch.stack([torch.arange(1, 601), torch.zeros(600, dtype=torch.long)])
    adj_t = torch.sparse_coo_tensor(
        star.flip(0), torch.ones(600), (601, 601), check_invariants=True
    )
    x, extras = torch.ones(601, 4), {'edge_attr': torch.ones(600, 2)} if 'edge' in case.name else {}
    expected = case.layer(x, star, **extras)
    for layer in (case.layer, torch.jit.script(case.layer)):
        for graph, given in product((star, adj_t.to_sparse_csr()), (x, x.bfloat16())):
            with torch.autocast('cpu', torch.bfloat16):
                out = layer(given, graph, **extras)
            assert_close(out.float(), expected, atol=0.02, rtol=0.005)


@pytest.mark.parametrize('flow', ['source_to_target', 'target_to_source'])
def test_torchscript(case, flow):
    layer = case.make(4, flow=flow)
    script = torch.jit.script(layer)
    assert_close(
        *(output_and_gradient(each, case.x, EDGES, **case.extras()) for each in (script, layer))
    )
    for form, (make, order) in MATRICES.items():
        if form != 'SparseTensor' or WITH_TORCH_SPARSE:
            inputs, extras = (case.x, make(case.weight)), case.extras(order, False)
            assert_close(script(*inputs, **extras), layer(*inputs, **extras))
    if 'directed' not in case.name and flow == 'source_to_target':
        for x, size in (((case.x, case.x[:3]), None), ((case.x, None), (N, 3))):
            extras = case.extras() | {'size': size}
            assert_close(script(x, EDGES, **extras), layer(x, EDGES, **extras))


def test_without_a_bias_zeros_give_zeros(case):
    layer, case.attr = case.make(4, bias=False), torch.zeros(M, 2)
    assert not any('bias' in name for name in layer.state_dict())
    assert not case(layer, torch.zeros(N, 4)).any()
    assert case(layer).any()
    assert_close(case(torch.jit.script(layer)), case(layer))


def test_reset_parameters_starts_anew(case):
    for each in case.layer.parameters():
        each.data.fill_(torch.nan)
    outputs = []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        case.layer.reset_parameters()
        outputs.append(case())
    assert torch.equal(outputs[0], outputs[1])
    assert torch.equal(outputs[0], outputs[2]) == ('Conv' not in case.name)


def test_arguments_in_the_places_of_other_layers(case):
    layer, x, pair = case.layer, case.x, (case.x, None)
    if 'edge' in case.name:
        assert_close(layer(x, EDGES, case.attr), layer(x, EDGES, edge_attr=case.attr))
        assert_close(layer(x, EDGES, case.weight, case.attr), case())
        assert layer(pair, EDGES, case.attr, (N, 3)).shape == (3, 4)
        with pytest.raises(ValueError, match=r'edge_dim=2, but edge_attr has shape \[8, 3\]'):
            layer(x, EDGES, torch.ones(M, 3))
        return
    with pytest.raises(ValueError, match='edge_attr'):
        layer(x, EDGES, case.attr)
    if case.takes_weight:
        assert_close(layer(x, EDGES, case.weight), case())
    if 'directed' not in case.name:
        assert_close(layer(pair, EDGES, (N, 3)), layer(pair, EDGES, size=(N, 3)))


def test_a_layer_that_cannot_fuse_does_not_hinder_the_next():
    class Fresh(nn.Aggregator):
        pass

    x, _ = torch.randn(N, 4), Fresh('median')
    assert_close(Fresh('sum')(x, matrix(torch.ones(M))), nn.Aggregator('sum')(x, EDGES))


@pytest.mark.skipif(not shutil.which('g++'), reason="torch.compile's default backend needs g++")
@pytest.mark.slow
def test_compiling_with_the_default_backend():
    """One of each class in one model, since compiling takes many seconds."""
    cases = list(map(Case, ('weighted mean', 'CSCConv, edge features', 'StableConv')))
    readout = nn.StableAggregation(4)

    def model(x):
        return sum(readout(case(x=x), EDGES[0, :N], dim_size=4) for case in cases)

    x = torch.randn(N, 4)
    found, expected = (output_and_gradient(f, x) for f in (torch.compile(model), model))
    assert_close(found, expected, atol=0.01, rtol=0.01)


@pytest.mark.slow
def test_compiling_without_a_graph_break(case):
    torch.compiler.reset()
    assert_close(case(torch.compile(case.layer, fullgraph=True, backend='aot_eager')), case())


def test_a_subclass_without_a_source_file(case):
    names = {'Base': type(case.layer), '__name__': '__main__'}
    cell = """
class Silent(Base):
    def message(self, x_j, edge_weight, edge_attr):
        return 0 * Base.message(self, x_j, edge_weight, edge_attr)
"""
    exec(cell, names)
    options = {
        key: getattr(case.layer, key)
        for key in ('in_channels', 'out_channels', 'edge_dim', 'directed')
        if hasattr(case.layer, key)
    }
    layer = names['Silent'](
        **options | ({'aggr': 'weighted_mean'} if 'd mean' in case.name else {})
    )
    alone = layer(case.x, edge_index_of(), **case.extras(slice(0)))
    assert_close(case(layer), alone)
    assert_close(layer(case.x, matrix(torch.ones(M)), **case.extras(weighted=False)), alone)


def test_a_subclass_passes_its_own_argument(case):
    class Gated(type(case.layer)):
        def forward(self, x, edge_index, gate):
            return self.propagate(edge_index, x=x, gate=gate)

        def message(self, x_j, gate_i):
            return gate_i * x_j

    layer, gate = Gated(*((4, 4) if 'Conv' in case.name else ())), torch.randn(N, 1)
    expected = gate * layer.aggr_module(case.x[EDGES[0]], EDGES[1], dim_size=N)
    assert_close(layer(case.x, EDGES, gate), expected)
    assert case().shape == (N, 4)


class Scaled(nn.StableConv):
    def forward(self, x, edge_index, factor):
        # propagate_type: (x: Tensor, factor: Tensor)
        return self.propagate(edge_index, x=x, factor=factor)

    def update(self, inputs, factor):
        return factor * inputs


def test_a_subclass_need_not_name_the_arguments_that_it_does_not_use():
    class Weighted(nn.StableConv):
        def message(self, x_j, edge_weight):
            return edge_weight[:, None] * x_j

    conv, x, weight = nn.StableConv(4, 4), torch.randn(N, 4), torch.rand(M)
    total = torch.zeros(N, 4).index_add(0, EDGES[1], x[EDGES[0]])
    assert_close(conv.propagate(EDGES, x=x), total)
    assert_close(Scaled(4, 4)(x, EDGES, torch.tensor(2.0)), 2 * total)
    (other := Weighted(4, 4)).load_state_dict(conv.state_dict())
    assert_close(other(x, EDGES, weight), conv(x, EDGES, weight))


def stack(case):
    first = (
        (Wrapper(case.layer), 'x, edge_index, edge_attr -> x')
        if 'edge' in case.name
        else (case.layer, 'x, edge_index -> x')
    )
    return Sequential('x, edge_index, edge_attr', [first, torch.nn.Linear(4, 2)])


def test_sequential(case):
    model = stack(case)
    assert_close(
        model(case.x, EDGES, case.attr),
        model[1](case.layer(case.x, EDGES, **case.extras(weighted=False))),
    )


def test_explainer(case):
    config = {'mode': 'multiclass_classification', 'task_level': 'node', 'return_type': 'raw'}
    explainer = Explainer(stack(case), GNNExplainer(3), 'model', config, 'attributes', 'object')
    mask = explainer(case.x, EDGES, index=1, edge_attr=case.attr).edge_mask
    reaches = (EDGES == 1).any(dim=0) if 'directed' in case.name else EDGES[1] == 1
    assert mask[reaches].any()
    assert not mask[~reaches].any()


class Wrapper(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, edge_index, edge_attr):
        if getattr(self.layer, 'edge_dim', None):
            return self.layer(x, edge_index, edge_attr=edge_attr)
        return self.layer(x, edge_index)


def test_to_hetero(case):
    other = 'a' if 'directed' in case.name else 'b'
    kinds = [('a', 'to', other), (other, 'back', 'a')]
    x = {'a': case.x, other: case.x.flip(0)}
    model = to_hetero(Wrapper(case.make(-1)), (list(x), kinds))
    out = model(x, dict.fromkeys(kinds, EDGES), dict.fromkeys(kinds, case.attr))
    parts = [
        model.layer['__'.join(kind)]((x[kind[0]], x[kind[2]]), EDGES, **case.extras(weighted=False))
        for kind in kinds
    ]
    assert_close(out[other], sum(parts) if other == 'a' else parts[0])
