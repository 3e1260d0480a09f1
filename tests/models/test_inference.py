"""A model gives a node the output that it has in the whole graph, or refuses."""

import pickle

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.utils import coalesce, to_undirected

import pyg_csc as csc
from pyg_csc.loader import NeighborLoader
from pyg_csc.models import CSCNet, StableNet
from pyg_csc.nn import CSCConv, StableConv

LEAVING = 'reads the edges that leave a node'


def graph():
    edge_index = coalesce(torch.randint(30, (2, 90)))
    count = edge_index.size(1)
    return Data(
        torch.randn(30, 3), edge_index, torch.randn(count, 2), edge_weight=torch.rand(count)
    )


@pytest.mark.parametrize('kind', [StableNet, CSCNet])
@pytest.mark.parametrize(
    'options',
    [
        {},
        {'edge_dim': 2},
        {'directed': True, 'edge_dim': 2},
        {'flow': 'target_to_source'},
        {'jk': 'cat', 'norm': 'batch_norm'},
        {'jk': 'lstm', 'norm': 'layer_norm', 'act_first': True},
        {'jk': 'last', 'norm': 'graph_norm', 'dropout': 0.5},
    ],
)
def test_inference_equals_forward(kind, options, device):
    data, model = Batch.from_data_list([graph(), graph()]), kind(3, 4, 3, 2, **options).eval()
    attr = data.edge_attr if 'edge_dim' in options else None
    expected = model(data.x, data.edge_index, data.edge_weight, attr, data.batch)
    for cache in (False, True):
        loader = NeighborLoader(data, [-1], batch_size=16, shuffle=True)
        assert_close(model.to(device).inference(loader, cache=cache), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize('fan_out', [-1, 30])
@pytest.mark.parametrize('form', ['plain', 'adj_t', 'sparse x'])
def test_inference_on_any_form_of_graph(form, fan_out):
    data, model = graph(), StableNet(3, 4, 2, edge_dim=2).eval()
    expected = model(data.x, data.edge_index, data.edge_weight, data.edge_attr)
    data = ToSparseTensor(layout=torch.sparse_csr)(data) if form == 'adj_t' else data
    data.x = data.x.to_sparse_csr() if form == 'sparse x' else data.x
    loader = NeighborLoader(data, [fan_out], batch_size=7, shuffle=True)
    assert_close(model.inference(loader), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'num_neighbors': [-1, -1]}, 'one hop from all nodes'),
        ({'input_nodes': [0]}, 'one hop from all nodes'),
        ({'num_neighbors': [2]}, LEAVING),
    ],
)
def test_inference_refuses_a_loader_that_cannot_serve(options, message):
    loader = NeighborLoader(graph(), **{'num_neighbors': [-1]} | options)
    with pytest.raises(ValueError, match=r'call eval\(\)'):
        (model := StableNet(3, 4, 2, directed=True)).inference(loader)
    with pytest.raises(ValueError, match=message):
        model.eval().inference(loader)


def sampled(data, **options):
    return next(iter(NeighborLoader(data, [-1, -1], [0, 1], batch_size=2, **options)))


PARTS = {
    'batch': sampled,
    'from a worker': lambda data: sampled(data, num_workers=1),
    'induced, of a directed graph': lambda data: sampled(data, subgraph_type='induced'),
    'copied': lambda data: pickle.loads(pickle.dumps(sampled(data).clone())),
    'neighbourhoods': lambda data: next(iter(csc.loader.Neighbors(data).loader(4))),
    'quotient': csc.wl.quotient,
    'quotients': lambda data: Batch.from_data_list([csc.wl.quotient(data)] * 2),
    'coarse': lambda data: csc.wl.coarsen(data, 0.5),
}


@pytest.mark.parametrize('part', PARTS)
def test_the_edges_that_leave_are_not_read_where_they_are_missing(part):
    data = PARTS[part](graph())
    for conv in (
        StableConv(3, 4, directed=True),
        CSCConv(3, 4, directed=True),
        StableConv(3, 4, flow='target_to_source'),
    ):
        with pytest.raises(ValueError, match=LEAVING):
            conv(data.x, data.edge_index)
    assert len(StableConv(3, 4)(data.x, data.edge_index)) == data.num_nodes


def test_a_matrix_a_typed_graph_and_a_compiled_layer_are_refused_too():
    conv, data = StableConv(3, 4, directed=True), graph()
    batch = sampled(ToSparseTensor(layout=torch.sparse_csr)(data)).clone()
    with pytest.raises(ValueError, match=LEAVING):
        conv(batch.x, batch.adj_t)
    typed = HeteroData({'a': {'x': data.x}, ('a', 'to', 'a'): {'edge_index': data.edge_index}})
    for part in (next(iter(NeighborLoader(typed, [-1], 'a'))), csc.wl.quotient(typed)):
        for index in (part.clone()['to'].edge_index, *part.clone().edge_index_dict.values()):
            with pytest.raises(ValueError, match=LEAVING):
                conv(part['a'].x, index)
    torch.compiler.reset()
    compiled = torch.compile(conv, backend='eager')
    compiled(data.x, data.edge_index)
    with pytest.raises(ValueError, match=LEAVING):
        compiled((batch := sampled(data)).x, batch.edge_index)


def test_a_model_that_takes_the_batch_compiles_without_a_break():
    conv, batch = StableConv(3, 4), sampled(graph())
    torch.compiler.reset()
    model = torch.compile(lambda b: conv(b.x, b.edge_index), fullgraph=True, backend='eager')
    assert_close(model(batch), conv(batch.x, batch.edge_index))


def test_a_batch_that_has_the_edges_that_leave_is_right():
    data, model = graph(), StableNet(3, 4, 2, directed=True)
    whole = next(iter(NeighborLoader(data, [-1], batch_size=30)))
    assert_close(model(whole.x, whole.edge_index), model(data.x, data.edge_index))
    data = Data(data.x, to_undirected(data.edge_index))
    for kind in ('induced', 'bidirectional'):
        batch = sampled(data, subgraph_type=kind)
        assert_close(model(batch.x, batch.edge_index)[:2], model(data.x, data.edge_index)[:2])


def test_the_remedies():
    data, model = graph(), StableNet(3, 4, 2, edge_dim=1)
    direction = torch.arange(2.0).repeat_interleave(data.num_edges)[:, None]
    both = Data(data.x, torch.cat([data.edge_index, data.edge_index.flip(0)], dim=1), direction)
    whole, batch, small = (
        model(each.x, each.edge_index, edge_attr=each.edge_attr)
        for each in (both, sampled(both), csc.wl.quotient(both))
    )
    assert_close(batch[:2], whole[:2])
    assert_close(small[csc.wl.quotient(both).lift_index], whole)

    conv = StableConv(3, 4, flow='target_to_source')
    batch = sampled(Data(data.x, data.edge_index.flip(0)))
    assert_close(conv(batch.x, batch.edge_index.flip(0))[:2], conv(data.x, data.edge_index)[:2])


def test_inference_is_not_misled_by_the_graphs_own_ids():
    data, model = graph().update({'n_id': torch.randperm(30)}), StableNet(3, 4, 2).eval()
    expected = model(data.x, data.edge_index, data.edge_weight)
    assert_close(model.inference(NeighborLoader(data, [-1], batch_size=8)), expected)
    with pytest.raises(ValueError, match='n_id hides the rows'):
        model.inference(loader := NeighborLoader(data, [30], batch_size=8))
    del data.n_id
    assert_close(model.inference(loader), expected)
