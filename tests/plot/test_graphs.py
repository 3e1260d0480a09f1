import io

import pytest
import torch
from torch_geometric.data import Data

import pyg_csc as csc
from tests.helpers import arcs, path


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
    'data', [Data(num_nodes=0), path(1), Data(edge_index=arcs((0, 0), (0, 1), (0, 1)), num_nodes=9)]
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
