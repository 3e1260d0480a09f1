"""The fused operator against plain torch, which a hook forces."""

import copy
import gc
import weakref

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch_geometric import EdgeIndex

from pyg_csc.nn import StableConv, damped_lists, stable_fused

N, M = 40, 400


@pytest.fixture
def built(monkeypatch):
    """A weak reference to each set of lists that is built."""
    found, init = [], damped_lists.DampedLists.__init__

    def record(self, *args):
        found.append(weakref.ref(self))
        init(self, *args)

    monkeypatch.setattr(damped_lists.DampedLists, '__init__', record)
    return found


def layer(in_channels=3, out_channels=4, **options):
    conv = StableConv(in_channels, out_channels, **options).double()
    for name, each in conv.named_parameters():
        each.data += 0.1 * torch.randn_like(each) * ('fade' not in name)
    return conv


def plain(conv):
    twin = copy.deepcopy(conv)
    twin.register_message_forward_hook(lambda *_: None)
    return twin


def inputs():
    return torch.randn(N, 3, dtype=torch.float64, requires_grad=True), torch.randint(N, (2, M))


def results(conv, x, *args):
    out = conv(x, *args)
    leaves = [*(x if isinstance(x, tuple) else [x]), *conv.parameters()]
    leaves = [each for each in leaves if each.requires_grad]
    return out, torch.autograd.grad(out.cos().sum(), leaves)


@given(
    widths=st.sampled_from([(3, 4), (5, 2), (80, 2), ((3, 3), 4), ((5, 5), 2), ((3, 80), 2)]),
    options=st.fixed_dictionaries(
        dict.fromkeys(['bias', 'directed', 'improved'], st.booleans())
        | {'flow': st.sampled_from(['source_to_target', 'target_to_source'])}
    ),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
    block=st.sampled_from([7, 8192]),
)
def test_it_equals_its_definition(widths, options, flags, block):
    is_pair, (is_weighted, *needs) = isinstance(widths[0], tuple), flags
    conv = layer(*widths, **options | ({'directed': False} if is_pair else {}))
    sizes = (N, N // 2) if is_pair else (N, N)
    edges = torch.stack([(size * torch.rand(M) ** 4).long() for size in sizes])  # With hubs.
    x = tuple(
        torch.randn(size, width, dtype=torch.float64, requires_grad=need)
        for size, width, need in zip(
            sizes, widths[0] if is_pair else widths[:1], needs, strict=False
        )
    )
    args = x if is_pair else x[0], edges, 3 * torch.randn(M).double() if is_weighted else None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(damped_lists, 'BLOCK', block)
        patch.setattr(StableConv, '_reduce', None)
        found = results(conv, *args)
    assert_close(found, results(plain(conv), *args))


def test_large_matrices_and_float32():
    conv, edges = StableConv(32, 32), torch.randint(70_000, (2, 20_000))
    x = torch.randn(32, 70_000).T.requires_grad_()
    (out, (grad, *_)), expected = results(conv, x, edges), results(plain(conv), x, edges)
    assert_close((out, grad), (expected[0], expected[1][0]), atol=1e-2, rtol=1e-3)
    assert_close(out, expected[0], atol=1e-4, rtol=0)


def matrix(edges):
    values = torch.ones(M, dtype=torch.float64)
    return torch.sparse_coo_tensor(edges.flip(0), values, (N, N), check_invariants=True)


FORMS = {
    'int64': torch.clone,
    'int32': torch.Tensor.int,
    'transposed': lambda edges: edges.T.contiguous().T,
    'EdgeIndex': lambda edges: EdgeIndex(edges.clone()),
    'COO': matrix,
    'CSR': lambda edges: matrix(edges).to_sparse_csr(),
    'SparseTensor': lambda edges: pytest.importorskip('torch_sparse').SparseTensor(
        edges[1], None, edges[0].clone(), None, (N, N)
    ),
}


@pytest.mark.parametrize('form', FORMS)
def test_the_lists_are_built_once_and_go_with_the_graph(form, built):
    (x, edges), convs = inputs(), [layer(), layer()]
    graph = FORMS[form](edges)
    for conv in convs * 2:
        assert_close(results(conv, x, graph), results(plain(conv), x, edges))
    assert len(built) == 1
    del graph
    gc.collect()
    assert built[0]() is None


@pytest.mark.parametrize('cached', [False, True])
def test_the_lists_cannot_be_stale(cached, built):
    (x, edges), conv, weight = inputs(), layer(cached=cached), torch.rand(M).double()

    def check(x=x, weight=weight):
        assert_close(results(conv, x, edges, weight), results(plain(conv), x, edges, weight))

    check()
    edges.numpy()[1, -1] = (edges[1, -1] + 1) % N  # Which no version counter sees.
    check()
    weight.data[5] = 9
    check()
    check(weight=None)
    check(torch.cat([x, x]), None)
    assert len(built) == 5
    conv.float()(torch.cat([x, x]).float(), edges)
    conv(torch.cat([x, x]).float(), edges.clone())
    assert len(built) == 7 - cached


def test_weighted_and_plain_calls_keep_their_own_lists(built):
    (x, edges), conv, weight = inputs(), layer(), torch.rand(M)
    for each in (weight, None) * 2:
        conv(x, edges, each)
    assert len(built) == 2


def test_bad_ids_are_refused_after_good_ones():
    (x, edges), conv = inputs(), layer()
    conv(x, edges)
    edges[0, 0] += 1 << 32
    with pytest.raises(ValueError, match='node id'):
        conv(x, edges)
    with pytest.raises(ValueError, match='out of range'):
        conv((x, x[:5]), edges % N)


def test_other_kinds_of_derivative():
    (x, edges), conv, weight = inputs(), layer(directed=True), torch.rand(M).double()

    def derivatives(conv):
        def function(x):
            return conv(conv(x, edges, weight)[:, :3], edges).square().sum(dim=0)

        (grad,) = torch.autograd.grad(function(x).sum(), x, create_graph=True)
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(function(forward_ad.make_dual(x, x.cos()))).tangent
        learnt = weight.clone().requires_grad_()
        return (
            torch.autograd.grad(grad.square().sum(), [x, *conv.parameters()]),
            torch.autograd.functional.jacobian(function, x, vectorize=True),
            torch.autograd.grad(checkpoint(function, x, use_reentrant=False).sum(), x),
            torch.autograd.grad(conv(x, edges, learnt).sum(), learnt),
            torch.func.jacrev(function)(x),
            tangent,
        )

    assert_close(derivatives(conv), derivatives(plain(conv)))


def test_inference_mode_leaves_lists_that_training_can_use():
    (x, edges), conv = inputs(), layer()
    with torch.inference_mode():
        conv(x, edges)
    assert_close(results(conv, x, edges), results(plain(conv), x, edges))


def test_half_precision_is_summed_in_float32(built):
    conv, x, edges = StableConv(3, 4).bfloat16(), torch.randn(N, 3).bfloat16(), inputs()[1]
    expected = copy.deepcopy(conv).float()(x.float(), edges)
    assert_close(results(conv, x, edges)[0], expected.bfloat16(), atol=0.03, rtol=0)
    with torch.autocast('cpu', torch.bfloat16):
        assert torch.equal(results(conv.float(), x, edges)[0], expected)
    assert len(built) == 1


def test_what_could_change_the_sums_is_never_skipped(built):
    class Silent(StableConv):
        def aggregate(self, inputs, index, dim_size):
            return super().aggregate(0 * inputs, index, dim_size=dim_size)

    (x, edges), convs = inputs(), [Silent(3, 4).double(), *(layer() for _ in range(4))]
    convs[1].register_propagate_forward_hook(lambda _, __, out: 0 * out)
    convs[2].update = lambda inputs: 0 * inputs
    convs[3].propagate = lambda edges, x, **_: 0 * x
    convs[4].aggr_module.register_forward_hook(lambda _, __, out: 0 * out)
    for conv in convs:
        assert_close(conv(x, edges), conv(x, edges[:, :0]))
    assert not built


@pytest.mark.filterwarnings('ignore::torch.jit.TracerWarning', 'ignore:`torch.jit.trace')
def test_compiling_keeps_the_operator_and_exporting_leaves_plain_torch(built):
    (x, edges), conv = inputs(), layer(directed=True)
    torch.compiler.reset()
    compiled = torch.compile(conv, fullgraph=True, dynamic=True, backend='aot_eager')
    for graph in (edges, torch.randint(N, (2, M + 9))):
        assert_close(results(compiled, x, graph), results(plain(conv), x, graph))
    assert len(built) == 4
    program = torch.export.export(conv, (x.detach(), edges))
    assert 'pyg_csc' not in str(program.graph)
    for twin in (program.module(), torch.jit.trace(conv, (x, edges), check_trace=False)):
        assert_close(twin(x, edges.flip(0)), conv(x, edges.flip(0)))


@pytest.mark.slow
def test_compiling_on_a_sparse_matrix():
    (x, edges), conv = inputs(), layer()
    torch.compiler.reset()
    assert_close(torch.compile(conv, backend='aot_eager')(x, FORMS['CSR'](edges)), conv(x, edges))


@pytest.mark.parametrize('is_pair', [False, True])
def test_the_operator_is_registered_as_torch_asks(is_pair):
    (x, edges), conv = inputs(), layer()
    weights = conv.sides[0].weights(*conv._shares(x), conv.loop)
    weights = [each.detach().requires_grad_(each.requires_grad) for each in weights]
    args = x, x.detach().clone() if is_pair else None, weights, edges, None, edges, False
    checks = 'test_schema', 'test_autograd_registration', 'test_faketensor'
    found = torch.library.opcheck(stable_fused._operator, args, test_utils=checks)
    assert set(found.values()) == {'SUCCESS'}
