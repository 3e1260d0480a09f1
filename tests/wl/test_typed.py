import pytest
import torch
from torch_geometric.data import Batch, Data, HeteroData, TemporalData
from torch_geometric.nn import GraphSAGE, to_hetero

import pyg_csc as csc
from tests.helpers import edge_index_of, numbered, path, typed_graph, with_types_as_labels

GRAPHS = [typed_graph(seed, size=2) for seed in range(40)]
PLAIN = list(map(with_types_as_labels, GRAPHS))


def related(relation, source='a', target='b'):
    data = HeteroData()
    data[source].num_nodes = data[target].num_nodes = 1
    data[source, relation, target].edge_index = edge_index_of((0, 0))
    return data


@pytest.mark.parametrize('other', [related('hates'), related('likes', 'b', 'a')])
def test_types_are_labels(other):
    assert csc.wl.distinguishes(related('likes'), other)
    assert csc.wl.fingerprint(related('likes')) != csc.wl.fingerprint(other)
    assert not csc.wl.distinguishes(other, other.clone())


def test_the_order_of_types_does_not_count():
    data = typed_graph(0)
    reordered = HeteroData(dict(reversed(data.to_dict().items())))
    assert reordered.node_types != data.node_types
    assert not csc.wl.distinguishes(data, reordered, '2-fwl')
    assert csc.wl.fingerprint(data) == csc.wl.fingerprint(reordered)


@pytest.mark.parametrize('test', ['1-wl', '2-fwl'])
def test_classes_agree_with_a_homogeneous_copy(test):
    expected = csc.wl.classes(PLAIN, test).tolist()
    assert 5 < max(expected) < 39
    assert csc.wl.classes(GRAPHS, test).tolist() == expected
    assert csc.wl.classes(Batch.from_data_list(GRAPHS), test).tolist() == expected


def test_fingerprints_and_kernels_agree_with_it():
    assert numbered(list(map(csc.wl.fingerprint, GRAPHS))) == csc.wl.classes(PLAIN).tolist()
    ours, expected = (csc.wl.WLKernel().fit(g[:30]).transform(g[30:]) for g in (GRAPHS, PLAIN))
    assert ours == pytest.approx(expected)


@pytest.mark.parametrize('seed', range(4))
def test_a_model_gives_the_same_on_the_quotient(seed):
    graphs = [typed_graph(seed + i, size=3) for i in (0, 0, 10)]
    data = Batch.from_data_list(graphs)
    model = to_hetero(GraphSAGE(-1, 4, 3, aggr='sum'), data.metadata())
    whole = model(data.x_dict, data.edge_index_dict)
    for small in (csc.wl.quotient(data), Batch.from_data_list(list(map(csc.wl.quotient, graphs)))):
        out = model(small.x_dict, small.edge_index_dict)
        pooled = csc.nn.quotient_pool(out, small)
        for kind, rows in whole.items():
            assert torch.allclose(out[kind][small[kind].lift_index], rows, atol=1e-5)
            assert torch.allclose(pooled[kind], rows.view(3, -1, 4).sum(1), atol=1e-4)
    assert csc.wl.quotient(data).num_nodes <= 10


def test_mixed_kinds_are_refused():
    with pytest.raises(TypeError, match='all Data or all HeteroData'):
        csc.wl.classes([path(2), related('likes')])


def test_a_batch_with_text_labels():
    batch = Batch.from_data_list([path(3, x=list('aba')), path(3, x=list('abb'))])
    assert numbered(csc.wl.refine(batch).color) == [0, 1, 0, 2, 3, 4]


def test_events_are_edges():
    ends = {'src': torch.tensor([0, 2, 4]), 'dst': torch.tensor([1, 3, 5])}
    events = TemporalData(**ends, t=torch.arange(3), msg=torch.tensor([[1.0], [1], [2]]))
    assert numbered(csc.wl.refine(events).color) == [0, 1, 0, 1, 2, 3]


def test_direction_wherever_a_test_is_run():
    """In one round of in-neighbours, a star and a path look alike; the star's hub shows outward."""
    star, line = Data(edge_index=edge_index_of((0, 1), (0, 2)), num_nodes=3), path(3)
    line.edge_index = edge_index_of((0, 1), (1, 2))
    assert csc.wl.distinguishes(star, line, num_rounds=1)
    assert not csc.wl.distinguishes(star, line, num_rounds=1, direction='in')
    kernel = csc.wl.WLKernel(num_rounds=1, direction='in').fit_transform([star, line])
    assert kernel[0, 0] == kernel[0, 1]
    apart = Data(edge_index=edge_index_of((0, 1), (2, 3)), num_nodes=4)
    shared = Data(edge_index=edge_index_of((0, 1), (0, 3)), num_nodes=4)
    for direction, count in (('in', 1), ('out', 2), ('both', 2)):
        assert len({csc.wl.fingerprint(g, direction=direction) for g in (apart, shared)}) == count
    with pytest.raises(ValueError, match='sees both directions'):
        csc.wl.classes([star, line], '2-fwl', direction='in')


@pytest.mark.parametrize('argument', ['node_attr', 'edge_attr'])
@pytest.mark.parametrize(
    'call',
    [
        csc.wl.classes,
        lambda graphs, **name: csc.wl.distinguishes(*graphs, **name),
        lambda graphs, **name: csc.wl.fingerprint(graphs[0], **name),
        lambda graphs, **name: csc.wl.WLKernel(**name).fit(graphs),
        lambda graphs, **name: csc.wl.classes([g.to_heterogeneous() for g in graphs], **name),
        lambda graphs, **name: csc.audit.bounds(graphs, **name),
        lambda graphs, **name: csc.audit.compare(lambda batch: batch.y, graphs, **name),
        lambda graphs, **name: csc.audit.sweep('2-fwl', graphs, **name),
    ],
)
def test_a_name_that_matches_nothing_is_refused(argument, call):
    graphs = [path(2, atom=torch.tensor([0, i]), y=torch.tensor([i])) for i in range(2)]
    with pytest.raises(ValueError, match=f"'atoms'.*{argument}.*'atom'"):
        call(graphs, **{argument: 'atoms'})
    assert csc.wl.distinguishes(*graphs, **{argument: 'atom'})


def test_graphs_without_edges_need_no_edge_labels():
    assert csc.wl.classes([path(1), path(1)], edge_attr='bond').tolist() == [0, 0]
