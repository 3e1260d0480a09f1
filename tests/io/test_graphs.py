import gzip

import networkx as nx
import pytest
import torch
from torch_geometric.datasets import TUDataset

from pyg_csc.io import read_graphs

TU = {
    'A': '1, 3\n3, 1\n2, 2\n2, 2\n',
    'graph_indicator': '1\n2\n1\n3\n',
    'node_labels': '7\n8\n9\n7\n',
    'edge_labels': '0\n0\n1\n2\n',
    'graph_labels': '-1\n1\n1\n',
}


def sorted_edges(data):
    return sorted(map(tuple, data.edge_index.T.tolist()))


def test_graph6_and_sparse6(write):
    graphs = [
        nx.petersen_graph(),
        nx.empty_graph(3),
        nx.path_graph(70),
        nx.MultiGraph([(0, 1), (0, 1), (2, 2)]),
    ]
    content = b''.join(map(nx.to_graph6_bytes, graphs[:3])) + b'\n' + nx.to_sparse6_bytes(graphs[3])
    found = read_graphs(write(gzip.compress(content.replace(b'\n', b'\r\n')), 'a.G6.gz'))
    assert [data.num_nodes for data in found] == [10, 3, 70, 3]
    assert list(map(sorted_edges, found)) == [
        sorted(graph.to_directed().edges()) for graph in graphs
    ]


def test_graphml(tmp_path):
    graph = nx.MultiGraph(node_default={'kind': 'plain'})
    graph.add_node('Valjéan', kind='héros', x=1.5)
    graph.add_edges_from([('Valjéan', '007', {'w': 2}), ('Valjéan', '007', {'w': 3}), ('7', '7')])
    nx.write_graphml(graph, tmp_path / 'g.graphml')
    (data,) = read_graphs(tmp_path / 'g.graphml', node_attr='kind', edge_attr='w')
    assert (data.node_names, data.x) == (['Valjéan', '007', '7'], ['héros', 'plain', 'plain'])
    assert data.edge_index.tolist() == [[0, 0, 2, 1, 1], [1, 1, 2, 0, 0]]
    assert data.edge_attr == [2, 3, None, 2, 3]
    assert read_graphs(tmp_path / 'g.graphml')[0].x is None
    with pytest.raises(ValueError, match=r"no node attribute 'sort': it has \['kind', 'x'\]"):
        read_graphs(tmp_path / 'g.graphml', node_attr='sort')
    nx.write_graphml(nx.DiGraph([(0, 1)]), tmp_path / 'd')
    assert sorted_edges(read_graphs(tmp_path / 'd', 'graphml')[0]) == [(0, 1)]


GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="k" for="all" attr.name="hue" attr.type="string"><default>red</default></key>
<graph edgedefault="directed"><node id="a">{}</node></graph></graphml>"""


def test_what_networkx_would_pass_over_in_graphml(write):
    assert read_graphs(write(GRAPHML.format('')), 'graphml', node_attr='hue')[0].x == ['red']
    nested = write(GRAPHML.format('<graph><node id="b"/></graph>'))
    assert read_graphs(nested, 'graphml')[0].node_names == ['a', 'b']
    with pytest.raises(ValueError, match='same id'):
        read_graphs(write(GRAPHML.format('<graph><node id="a"/></graph>')), 'graphml')


def write_tu(folder, **changes):
    for name, content in (TU | changes).items():
        (folder / f'T_{name}.txt').write_text(content, 'utf-8')
    return folder


def test_a_tu_folder_keeps_loops_parallel_edges_and_lone_nodes(tmp_path):
    found = [
        (sorted_edges(g), g.x.tolist(), g.edge_attr.tolist(), g.y.item())
        for g in read_graphs(write_tu(tmp_path))
    ]
    assert found == [
        ([(0, 1), (1, 0)], [7, 9], [0, 0], -1),
        ([(0, 0), (0, 0)], [8], [1, 2], 1),
        ([], [7], [], 1),
    ]


def test_tu_comments_and_spaces_may_be_of_any_script(tmp_path):
    folder = write_tu(tmp_path, graph_labels='# étiquettes\n4\u00a0\n5 # cinq, 五\n6\n')
    assert [graph.y.item() for graph in read_graphs(folder)] == [4, 5, 6]


def test_pyg_reads_the_same_mutag(tu_root):
    for ours, theirs in zip(
        read_graphs(tu_root / 'MUTAG'), TUDataset(tu_root, 'MUTAG'), strict=True
    ):
        assert sorted_edges(ours) == sorted_edges(theirs)
        assert torch.equal(ours.x, theirs.x.argmax(1))


@pytest.mark.parametrize(
    ('changes', 'message'),
    [
        ({'A': '1, 3\n1, 2\n'}, 'row 2: these are not two nodes of one graph'),
        ({'A': '1, 9\n'}, 'row 1'),
        ({'A': '1, x\n'}, 'T_A.txt: could not convert'),
        ({'A': '1, 3\n3, \U000fd261\n'}, 'T_A.txt, line 2: expected whole numbers'),
        ({'node_labels': '7\n8\n9\n1\u01fe\n'}, 'T_node_labels.txt, line 4: expected whole'),
        ({'A': '1, 3, 1\n'}, '2 numbers a row'),
        ({'graph_indicator': '0\n1\n'}, 'counted from 1'),
        ({'node_labels': '1\n'}, 'each of 4 nodes, got 1'),
    ],
)
def test_bad_tu_folders(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        read_graphs(write_tu(tmp_path, **changes))


@pytest.mark.parametrize(
    ('name', 'content', 'message'),
    [
        ('a.g6', '\n', 'is empty'),
        ('a.g6', 'A_\n0 1\n', 'line 2 is neither graph6 nor sparse6'),
        ('a.g6', 'IheA\n', 'line 1 is neither'),
        ('a.g6', '~\n', 'line 1 is neither'),
        ('a.s6', ':~~~~~~~~\n', '68,719,476,735 nodes needs'),
        ('a.graphml', '<graphml', 'not valid GraphML'),
        ('a.graphml', '<svg/>', 'holds no graph'),
    ],
)
def test_bad_files(write, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_graphs(write(content, name))
