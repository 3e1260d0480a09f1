import io
import itertools

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import pyg_csc as csc
from tests.helpers import edge_index_of, path


def test_hues_follow_colours_and_names_stay_text():
    data = path(3, node_names=[r'$\oops$', 'b', 'c'])
    figure = csc.plot.draw_coloring(data, torch.tensor([0, 40, 0]), title='$_$')
    figure.savefig(io.BytesIO())  # As mathematics, neither text would parse.
    first, middle, last = map(tuple, figure.axes[0].collections[-1].get_facecolors())
    assert first == last != middle
    assert [text.get_text() for text in figure.axes[0].texts] == [
        '0',
        r'$\oops$',
        '40',
        'b',
        '0',
        'c',
    ]


@pytest.mark.parametrize(
    'data',
    [
        Data(num_nodes=0),
        path(1),
        Data(edge_index=edge_index_of((0, 0), (0, 1), (0, 1)), num_nodes=9),
    ],
)
def test_every_node_gets_a_place_of_its_own(data):
    figure = csc.plot.draw_coloring(data, csc.wl.refine(data).color)
    figure.savefig(io.BytesIO())
    assert (
        len(set(map(tuple, figure.axes[0].collections[-1].get_offsets().tolist())))
        == data.num_nodes
    )


def test_a_large_graph_is_refused():
    with pytest.raises(ValueError, match='at most 500 nodes'):
        csc.plot.draw_coloring(path(501), torch.zeros(501))


def test_components_do_not_overlap():
    graph = nx.disjoint_union_all([nx.cycle_graph(n) for n in (30, 3, 3, 3, 3)])
    figure = csc.plot.draw_coloring(csc.io.as_graph(graph), torch.zeros(42, dtype=torch.long))
    points = np.array(figure.axes[0].collections[-1].get_offsets())
    boxes = [(part.min(0), part.max(0)) for part in np.split(points, [30, 33, 36, 39])]
    for (low, high), (other_low, other_high) in itertools.combinations(boxes, 2):
        assert (high < other_low).any() or (other_high < low).any()
