import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import pytest
import torch
import torch_geometric
from hypothesis import given
from torch.nn.functional import one_hot
from torch_geometric.data import Batch

from pyg_csc._graph import kept
from pyg_csc._numba import sequences
from pyg_csc.nn import WLConv
from tests.helpers import (
    edge_index_of,
    graph_lists,
    multigraphs,
    naive_rounds,
    numbered,
    path,
    to_data,
)
from tests.wl.test_refinement import FORMS


def labels(data):
    return torch.zeros(data.num_nodes, dtype=torch.long) if data.x is None else data.x


@given(graph_lists())
def test_colours_and_histograms_are_pygs_over_many_calls(graphs):
    ours, theirs = WLConv(), torch_geometric.nn.WLConv()
    for data in [*graphs, Batch.from_data_list(graphs)]:
        for x in (labels(data), one_hot(labels(data), 2).float()):
            color = ours(x, data.edge_index)
            assert torch.equal(color, theirs(x, data.edge_index))
        for norm in (False, True):
            torch.testing.assert_close(
                *(conv.histogram(color, data.batch, norm) for conv in (ours, theirs))
            )
    assert len(ours.hashmap) == len(theirs.hashmap)


@given(multigraphs())
def test_a_stack_of_layers_is_the_naive_refinement(data):
    data.edge_attr = None
    x = labels(data)
    for expected in naive_rounds(data, 'in')[1:]:
        x = WLConv()(x, data.edge_index)
        assert x.tolist() == expected


def test_the_order_of_many_neighbours_does_not_matter(device):
    stars = Batch.from_data_list([to_data(nx.star_graph(99))] * 2).to(device)
    x = torch.cat([torch.zeros(1), torch.randperm(99), torch.zeros(1), torch.randperm(99)])
    color = WLConv()(x.to(device), stars.edge_index)
    assert color[0] == color[100]
    assert color.device.type == device.type


@pytest.mark.parametrize('form', FORMS.values(), ids=FORMS)
def test_every_form_of_the_edges(form):
    assert WLConv()(torch.tensor([0, 0, 0, 1]), form(path(4).edge_index, 4)).tolist() == [
        0,
        1,
        2,
        3,
    ]
    assert WLConv()(torch.zeros(4), form(edge_index_of((0, 1), (0, 2)), 4)).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    'x',
    [
        [-1, -2],
        [0, 2**61 - 1],
        [2**63 - 1, 2**63 - 2],
        [-(2**63), 1 - 2**63],
        [[0.6, 0.4], [1, 0]],
        [0.5, 0],
        [[1, 1], [0, 1]],
    ],
)
def test_labels_that_differ(x):
    conv = WLConv()
    assert conv(torch.tensor(x), edge_index_of()).tolist() == [0, 1]
    assert conv(torch.tensor(x[::-1]), edge_index_of()).tolist() == [1, 0]


def test_labels_that_are_equal():
    conv = WLConv()
    forms = [[3, 0], [[3], [0]], [3.0, -0.0], [[0, 0, 0, 1], [1, 0, 0, 0]]]
    assert [conv(torch.tensor(x), edge_index_of()).tolist() for x in forms] == [[0, 1]] * 4
    assert conv(torch.empty(0), edge_index_of()).tolist() == []


def through_a_file(conv):
    file, fresh = io.BytesIO(), torch.nn.ModuleList([WLConv()])
    torch.save(torch.nn.ModuleList([conv]).state_dict(), file)
    fresh.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    return fresh[0]


@pytest.mark.parametrize(
    'store', [through_a_file, copy.deepcopy, lambda conv: pickle.loads(pickle.dumps(conv))]
)
def test_the_table_survives(store):
    conv, x = WLConv(), torch.randn(3, 2)
    conv(x, path(3).edge_index)
    conv = store(conv)
    assert conv(x.flip(0), path(3).edge_index).tolist() == [2, 1, 0]
    assert conv(x, edge_index_of()).tolist() == [3, 4, 5]
    conv.reset_parameters()
    assert conv(x, edge_index_of()).tolist() == [0, 1, 2]


def test_a_state_dict_of_pygs_layer_loads():
    assert not WLConv().load_state_dict(torch_geometric.nn.WLConv().state_dict()).missing_keys


FORMAT_1 = [1, 3, 2, 3, 1, 7, 8, 8, 7, 7, -(2**63), 1, 2, 1, 0x3FE0000000000000]


def test_format_1_is_read_and_written():
    conv = WLConv()
    conv.load_state_dict({'_extra_state': torch.tensor(FORMAT_1)})
    assert conv(torch.tensor([0.5]), edge_index_of()).tolist() == [2]
    assert conv(torch.tensor([7, 8, 7]), path(3).edge_index).tolist() == [0, 1, 0]
    assert conv.state_dict()['_extra_state'].tolist() == FORMAT_1


def test_bad_input():
    conv = WLConv()
    with pytest.raises(ValueError, match=r'format \[2\]'):
        conv.set_extra_state(torch.tensor([2, 0, 0]))
    for end in range(1, len(FORMAT_1)):
        with pytest.raises(ValueError, match='cut short'):
            conv.set_extra_state(torch.tensor(FORMAT_1[:end]))
    with pytest.raises(ValueError, match='row 1 of x holds NaN'):
        conv(torch.tensor([0, torch.nan]), edge_index_of())
    with pytest.raises(ValueError, match='out of range'):
        conv(torch.zeros(2), edge_index_of((0, 2)))
    with pytest.raises(ValueError, match="this layer's colours"):
        conv.histogram(torch.tensor([5]))


@given(multigraphs(), multigraphs())
def test_a_frozen_table_gives_every_new_colour_one_id(train, test):
    def colors(convs, data):
        x = torch.zeros(data.num_nodes, 2) if data.x is None else data.x[:, None] + torch.ones(2)
        return [x := conv(x, data.edge_index) for conv in convs]

    convs = [WLConv(), WLConv()]
    colors(convs, train)
    growing, sizes = copy.deepcopy(convs), [conv.num_colors for conv in convs]
    convs = [through_a_file(conv.freeze()) for conv in convs]
    for conv, size, found, free in zip(
        convs, sizes, colors(convs, test), colors(growing, test), strict=True
    ):
        assert conv.num_colors == conv.histogram(found).size(1) == size + 1
        assert torch.equal(found, free.clamp(max=size))


def test_a_frozen_table_can_grow_again():
    conv, x = WLConv().freeze(), torch.arange(2)
    assert conv(x, edge_index_of()).tolist() == [0, 0]
    assert conv.freeze(False)(x, edge_index_of()).tolist() == [0, 1]
    conv.load_state_dict({'_extra_state': torch.tensor(FORMAT_1), 'frozen': torch.tensor(True)})
    assert conv(x, edge_index_of()).tolist() == [3, 3]


def test_threads_share_one_table():
    conv, labels = WLConv(), [torch.randint(200_000, (20_000,)) for _ in range(32)]
    with ThreadPoolExecutor(8) as pool:
        colors = list(pool.map(lambda x: conv(x, edge_index_of()), labels))
    assert numbered(torch.cat(colors)) == numbered(torch.cat(labels))


def test_the_lists_of_a_large_graph_are_shared_until_an_edge_changes(monkeypatch):
    built, build = [], kept.adjacency_lists
    monkeypatch.setattr(kept, 'WORTH_A_THREAD', 0)
    monkeypatch.setattr(kept, 'adjacency_lists', lambda *args: built.append(1) or build(*args))
    edges, x = torch.randint(30, (2, 200)), torch.randint(3, (31,))

    def check(size):
        expected = torch_geometric.nn.WLConv()(x[:size], edges)
        assert torch.equal(WLConv()(x[:size], edges), expected)
        return len(built)

    assert [check(30), check(30), check(31)] == [1, 1, 2]
    edges.numpy()[1, :50] = 0  # Which torch does not notice.
    assert check(31) == 3
    edges.numpy()[0, 0] += 2**32
    with pytest.raises(ValueError, match='node id'):
        WLConv()(x, edges)


def test_ctrl_c_leaves_the_table_as_it_was(monkeypatch):
    def interrupted(*args, number=sequences._number):
        number(*args)
        raise KeyboardInterrupt

    conv, x, edges = WLConv(), torch.arange(40), edge_index_of()
    conv(x[:5], edges)
    monkeypatch.setattr(sequences, '_number', interrupted)
    with pytest.raises(KeyboardInterrupt):
        conv(x.flip(0), edges)
    monkeypatch.undo()
    assert (conv(x, edges).tolist(), conv.num_colors) == (x.tolist(), 40)
