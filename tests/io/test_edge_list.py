import gzip

import networkx as nx
import pytest

from pyg_csc.cli.inputs import is_edge_list
from pyg_csc.io import read_edge_list

ROWS = [('007', '7', '1.5'), ('7', 'Nan', '2'), ('Valjéan', '1000000000000000', '0.25')]


def named_edges(data):
    weights = [1] * data.num_edges if data.edge_weight is None else data.edge_weight.tolist()
    pairs = data.edge_index.T.tolist()
    return sorted(
        (data.node_names[u], data.node_names[v], w)
        for (u, v), w in zip(pairs, weights, strict=True)
    )


@pytest.mark.parametrize('separator', [' ', '   ', '\t', ',', ', ', ';'])
@pytest.mark.parametrize(
    'top', [[], [('Source', 'Target', 'Weight')], [('# a, b; c',), ('% d',), ()]]
)
@pytest.mark.parametrize('columns', [2, 3])
@pytest.mark.parametrize('quote', ['', '"'])
def test_separators_headers_comments_and_quotes(write, separator, top, columns, quote):
    rows = top + [[quote + field + quote for field in row] for row in ROWS]
    data = read_edge_list(
        write('\r\n'.join(separator.join(row[:columns]) for row in rows)), directed=True
    )
    assert data.node_names == ['007', '7', 'Nan', 'Valjéan', '1000000000000000']
    assert named_edges(data) == [(u, v, float(w) if columns == 3 else 1) for u, v, w in ROWS]


@pytest.mark.parametrize(
    ('content', 'options', 'expected'),
    [
        ('a;b;0,5\nb;c;2', {}, [('a', 'b', 0.5), ('b', 'c', 2)]),
        ('a b 0,5\nb c 1,5', {}, [('a', 'b', 0.5), ('b', 'c', 1.5)]),
        ('a\tb\nb c\nc\td', {}, [('a', 'b', 1), ('b', 'c', 1), ('c', 'd', 1)]),
        ('New York,"Rome, GA"\n,\n', {}, [('New York', 'Rome, GA', 1)]),
        ('weight,kind,to,from\n3,x,b,a', {}, [('a', 'b', 3)]),
        ('who,whom,times\na,b,3', {'weighted': True}, [('a', 'b', 3)]),
        ('who,whom\n1,2\n1,3\n1,4', {}, [('1', '2', 1), ('1', '3', 1), ('1', '4', 1)]),
        ('x y\n1 2', {'header': False}, [('1', '2', 1), ('x', 'y', 1)]),
        ('x y\na b', {'header': True}, [('a', 'b', 1)]),
        ('a b -1 2020\nb c 1', {'weighted': False}, [('a', 'b', 1), ('b', 'c', 1)]),
        ('a,1:b', {'delimiter': ':'}, [('a,1', 'b', 1)]),
        ('é a\ne\u0301 b', {}, [('é', 'a', 1), ('é', 'b', 1)]),
        (',source,target\n0,a,b', {}, [('a', 'b', 1)]),
        ('"","u","v","weight"\n"1",10,20,3', {}, [('10', '20', 3)]),
        ('weight,u,v\n5,1,2', {}, [('1', '2', 5)]),
        ('source,target,count,weight\na,b,9,2', {}, [('a', 'b', 2)]),
        ('u,v,weight,time\na,b,2,9', {}, [('a', 'b', 2)]),
        ('protein1 protein2\nann bob', {}, [('ann', 'bob', 1)]),
        ('tail,head\na,b', {}, [('a', 'b', 1)]),
        ('node1 node2\nnode2 node4', {}, [('node1', 'node2', 1), ('node2', 'node4', 1)]),
        ('start end\nend x', {}, [('end', 'x', 1), ('start', 'end', 1)]),
        ('gi|1 gi|2', {}, [('gi|1', 'gi|2', 1)]),
        ("0 1 {'color': 'r', 'weight': np.float64(2.5), 'k': 1}", {}, [('0', '1', 2.5)]),
        (gzip.compress(b'a b'), {}, [('a', 'b', 1)]),
    ],
)
def test_less_usual_files(write, content, options, expected):
    assert named_edges(read_edge_list(write(content), directed=True, **options)) == expected


def test_undirected_rows_give_both_edges_once(write):
    once = read_edge_list(write('a b\nb c\nc c'))
    assert named_edges(once) == [(u, v, 1) for u, v in ['ab', 'ba', 'bc', 'cb', 'cc']]
    assert named_edges(read_edge_list(write('a b\nb a\nb c\nc c'))) == named_edges(once)
    assert read_edge_list(write('a b\na b')).num_edges == 4
    assert sorted(read_edge_list(write('a b 1\nb a 2')).edge_weight.tolist()) == [1, 1, 2, 2]


@pytest.mark.parametrize('graph', [nx.les_miserables_graph(), nx.path_graph('abc')])
def test_what_networkx_writes(tmp_path, graph):
    nx.write_edgelist(graph, tmp_path / 'g')
    expected = sorted(graph.to_directed().edges(data='weight', default=1))
    assert named_edges(read_edge_list(tmp_path / 'g')) == expected


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        ('', 'is empty'),
        ('# only\nsource,target\n', 'is empty'),
        ('a b\n\nc\nd e', 'line 3: expected two node names'),
        ('a,b\n,c\nd,e', 'line 2: expected two node names'),
        ('a b\nc d 2', 'line 2'),
        ('a b 1\nc d', "line 2: the weight ''"),
        ('a b 1\nc d -2', "line 2: the weight '-2'"),
        ('a b nan\nc d 1', "line 1: the weight 'nan'"),
        ('a b 1\nc d 1e99', "line 2: the weight '1e99'"),
        ('a;b;1,234', 'decimals or thousands.*--decimal'),
        ('a,b,NA\nc,d,1', "line 1: the weight 'NA'"),
        ('source,target,cost\na,b,1', "none is headed 'weight'"),
        ('%%MatrixMarket matrix\n2 2 1\n1 2 1', 'neither text nor an edge list'),
        ('a b 1 2', '4 columns.*--unweighted'),
        ('a,b\n"c,d', 'line 2: its quotes'),
        ('a b'.encode('utf-16-le'), '--encoding'),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_edge_list(write(content))


@pytest.mark.parametrize('encoding', ['utf-8', 'UTF8'])
def test_a_byte_order_mark_is_no_part_of_a_name(write, encoding):
    assert read_edge_list(write('\ufeffa,b\na,c'), encoding=encoding).node_names == ['a', 'b', 'c']


def test_telling_an_edge_list_from_text(write):
    assert is_edge_list(write('a b', 'g.CSV'))
    assert is_edge_list(write('# SNAP\n0\t1\n0\t2\n1\t2\n'))
    assert is_edge_list(write("  0 1 {'weight': 4}\n  0 2 {'weight': 5}\n"))
    assert is_edge_list(write('red fox\nblue whale\ngrey owl\n')) is None
    assert is_edge_list(write('A fox ran.\nA hen sat.\nAn owl flew.\n')) is False


def test_airports(data_path):
    data = read_edge_list(data_path('airports/brazil/raw/brazil-airports.edgelist'))
    assert (data.num_nodes, data.num_edges) == (131, 2 * 1003 + 71)


@pytest.mark.parametrize('size', [1, 7, 20])
def test_a_file_split_in_parts_gives_the_same_graph(write, monkeypatch, size):
    path = write('source,target,weight\n007,7,1\n\n"a, b",7,2\nsource,target,weight\n1,007,3')
    monkeypatch.setattr('pyg_csc.io.table._PART', size)
    data = read_edge_list(path, directed=True)
    assert data.node_names == ['007', '7', 'a, b', '1']
    assert data.edge_index.tolist() == [[0, 2, 3], [1, 1, 0]]
    assert data.edge_weight.tolist() == [1, 2, 3]


def test_excels_line_decides_the_separator(write):
    assert read_edge_list(write('sep=;\na,x;b,y\nb,y;c,z\n')).node_names == ['a,x', 'b,y', 'c,z']
    assert read_edge_list(write('sep=;\na,b\nb,c\n'), delimiter=',').node_names == ['a', 'b', 'c']
