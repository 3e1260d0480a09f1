"""Edges as network scientists have them: each layout is read as its makers mean it, or refused."""

import copy
import gzip
import io
import os
import pickle
import threading
import warnings
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import torch
import torch_geometric.transforms as T
from hypothesis import assume, given
from hypothesis import strategies as st
from torch_geometric.data import Batch

import pyg_csc as csc
from pyg_csc.io import as_graph, read_edge_list, read_graphs
from pyg_csc.io.table import Table

pytestmark = pytest.mark.filterwarnings('error::UserWarning')


def rows(data):
    """Each edge as its names, and then any weight, time and type."""
    columns = [[data.node_names[i] for i in ends] for ends in data.edge_index.tolist()]
    columns += [data[key].tolist() for key in ('edge_weight', 'edge_time') if key in data]
    if 'edge_type' in data:
        columns.append([data.edge_type_names[i] for i in data.edge_type])
    return sorted(zip(*columns, strict=True))


def both(*edges):
    return sorted([*edges, *((v, u, *rest) for u, v, *rest in edges if u != v)])


STRING = 'protein1 protein2 neighborhood fusion combined_score\nP1 P2 0 7 490\nP2 P1 0 7 490'


@pytest.mark.parametrize(
    ('content', 'options', 'expected'),
    [
        ('brca1 brca2\ntp53 brca1', {}, [('brca1', 'brca2'), ('tp53', 'brca1')]),
        ('0,1,2\na,b,5', {}, [('a', 'b', 5)]),
        (',0,1,2\n0,7,8,5', {}, [('7', '8', 5)]),
        ('0,1\na,b', {}, [('a', 'b')]),
        ('"V1","V2","V3"\n"a","b",5', {}, [('a', 'b', 5)]),
        ('1 2 5 1700000000', {}, [('1', '2', 5, 1700000000)]),
        ('% sym weighted\n% 1 2 2\n1 2 5 33 ', {}, [('1', '2', 5, 33)]),
        ('% bip unweighted\n1 1', {}, [('source:1', 'target:1')]),
        ('% bip unweighted\n1 1', {'bipartite': False}, [('1', '1')]),
        ('a b 1 2', {'weighted': True}, [('a', 'b', 1)]),
        ('1 2 1700000000', {'weighted': True}, [('1', '2', 1.7e9)]),
        ('1 2 1700000001', {'columns': 'time=2'}, [('1', '2', 1700000001)]),
        ('1 2 1700000000\n2 3 4', {}, [('1', '2', 1.7e9), ('2', '3', 4)]),
        ('source,target,timestamp\na,b,1.5', {}, [('a', 'b', 1.5)]),
        ('from,to,date\na,b,1970-01-02', {}, [('a', 'b', 86400)]),
        ('source,interaction,target,note\na,pp,b,ok', {}, [('a', 'b', 'pp')]),
        ('userId,movieId,rating,timestamp\n1,2,3.5,9', {}, [('userId:1', 'movieId:2', 3.5)]),
        (STRING, {}, [('P1', 'P2', 490), ('P2', 'P1', 490)]),
        ('#node1\tnode2\tnode1_string_id\tcombined_score\nA\tB\tP1\t0.5', {}, [('A', 'B', 0.5)]),
        ('year,a,b,c\n1999,x,y,3', {'columns': ['a', 'b', 'c', 'year']}, [('x', 'y', 3, 1999)]),
        ('Title\nyear,a,b,c\n1999,x,y,3', {'columns': 'b, a'}, [('y', 'x')]),
        ('x likes y 3', {'columns': [0, 2, None, None, 1]}, [('x', 'y', 'likes')]),
        ('x likes y 3', {'columns': '0,2,3,type=1'}, [('x', 'y', 3, 'likes')]),
        ('source,target,a,b\nx,y,1,2', {'columns': {'weight': 'b'}}, [('x', 'y', 2)]),
        (
            '1,2,-3,1289241911.5',
            {'columns': {'type': 2, 'time': 3}},
            [('1', '2', 1289241911.5, '-3')],
        ),
        (
            'source,target,weight,note\na,b,1,"two\nlines"\nb,c,2,',
            {},
            [('a', 'b', 1), ('b', 'c', 2)],
        ),
    ],
)
def test_columns(write, content, options, expected):
    assert rows(read_edge_list(write(content), directed=True, **options)) == expected


@pytest.mark.parametrize(
    ('content', 'options', 'message'),
    [
        ('a,b\n1,2', {'columns': ['a', 'c']}, r"no column 'c': it has \['a', 'b'\]"),
        ('a b', {'columns': [0, 2]}, 'positions 0 to 1'),
        ('a b', {'columns': [0, 0]}, 'a column twice'),
        ('a b', {'columns': {'src': 0}}, "'source'.*got 'src'"),
        ('a b 1', {'columns': [0, 1, 2], 'weighted': False}, 'weighted=False'),
        ('a b 31/01/2024', {'columns': 'time=2'}, 'line 1: a time is'),
        ('1 2\n2 3 4 5', {}, 'line 2.*adjlist'),
        ('*Vertices 2\n*Edges\n1 2', {}, '--format'),
        ('season,a,b\n1,x,y', {'weighted': False, 'header': True}, 'which two columns'),
        ('source,target,note\na,b,"open\nb,c,x\nc,d,"y"', {}, 'line 2: its quotes'),
    ],
)
def test_mistakes(write, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_edge_list(write(content), **options)


def test_last_fm_is_bipartite_and_its_friends_are_not(data_path):
    data = read_edge_list(data_path('lastfm/user_artists.dat.gz'))
    assert (data.node_type.bincount().tolist(), data.num_edges) == ([1892, 17_632], 2 * 92_834)
    assert read_edge_list(data_path('lastfm/user_friends.dat.gz')).num_edges == 2 * 12_717


def test_snaps_messages_have_times_and_a_list_without_a_header_has_one_kind(data_path):
    data = read_edge_list(data_path('collegemsg/CollegeMsg.txt.xz'), directed=True)
    assert (data.num_nodes, len(data.edge_time), data.edge_weight) == (1899, 59_835, None)
    assert read_edge_list(path := data_path('heco/acm/pa.txt.gz')).num_nodes == 7167
    assert read_edge_list(path, bipartite=True).num_nodes == 4019 + 7167


@given(st.lists(st.tuples(*[st.sampled_from('abc')] * 2, *[st.integers(1, 2)] * 2), min_size=1))
def test_an_edge_counts_as_often_as_in_its_more_frequent_direction(edges):
    count = Counter(edges)
    count |= Counter({(v, u, *rest): n for (u, v, *rest), n in count.items()})
    data = as_graph(pd.DataFrame(edges), columns=range(4))
    assert rows(data) == sorted(count.elements())


@given(st.text('ab1 \t,"\n#', max_size=30), st.sampled_from(' ,\t'))
def test_pandas_splits_as_the_csv_module_does(text, mark):
    try:
        with warnings.catch_warnings(action='ignore'):  # About a title.
            table = Table(text, 'text', mark)
        expected = [(row + [''] * 20)[:20] for _, row in table]
    except ValueError:
        expected = []
    assume(expected)
    found = table.cells(20, None).map(str.strip).to_numpy().tolist()
    assert found == expected


def test_sif(write):
    (data,) = read_graphs(write('1 pp 2 3\n1 pp 2\n1\xa0pd 2\n2 pp 1\n\n9\n', 'g.sif'))
    assert data.node_names == ['1', '2', '3', '9']
    assert rows(data) == both(('1', '2', 'pp'), ('1', '3', 'pp'), ('1', '2', 'pd'))
    tabbed = write(gzip.compress(b'heat shock\tbinds to\tB\r\n'), 'g.SIF.gz')
    assert rows(*read_graphs(tabbed, directed=True)) == [('heat shock', 'B', 'binds to')]
    with pytest.raises(ValueError, match='--format sif'):
        read_graphs(path := write('1 pp 2\n2 pp 3'))
    assert rows(*read_graphs(path, 'sif')) == both(('1', '2', 'pp'), ('2', '3', 'pp'))


@pytest.mark.parametrize(
    ('content', 'names', 'expected'),
    [
        ('*Vertices 3\n*Edgeslist\n1 2 3', '123', both(('1', '2'), ('1', '3'))),
        (
            '% note\n*Network n\n*vertices 3\n3 "c d" 0.5 0.5\n1 a\n*Arcs :1 "r"\n1 2 2 c Red\n'
            '*Edges\n2 3 c Blue',
            ['a', '2', 'c d'],
            [('2', 'c d', 1), ('a', '2', 2), ('c d', '2', 1)],
        ),
        ('*Vertices 2\n*Matrix\n0 2.5\n0 0', '12', [('1', '2', 2.5)]),
        ('*Vertices 3 1\n*Matrix\n0 4', '123', both(('1', '3', 4))),
        ('*Vertices 2\n1 "x"\n2 "x"\n*Arcslist\n1 2', ['x#1', 'x#2'], [('x#1', 'x#2')]),
        ('*Vertices 2\n*Arcs\n1 2\n\n*Partition p\n*Vertices 2\n1\n2\n', '12', [('1', '2')]),
        *(
            (f'*Vertices 2\n*Arcs\n1 2\n*{name} p\n{gap}*Vertices 2\n\n1\n\n2', '12', [('1', '2')])
            for name in ('Partition', 'vector', 'Permutation', 'Cluster')
            for gap in ('\n', '% a note\n \n')
        ),
    ],
)
def test_pajek(write, content, names, expected):
    (data,) = read_graphs(write(content, 'g.net'))
    assert (data.node_names, rows(data)) == (list(names), expected)


@pytest.mark.parametrize('kind', [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize('suffix', ['gml', 'net', 'adjlist', 'graphml', 'gexf', 'parquet'])
def test_what_networkx_and_pandas_write(tmp_path, suffix, kind):
    graph, path = kind(list(nx.les_miserables_graph().edges(data=True))), tmp_path / f'g.{suffix}'
    if suffix == 'parquet':
        pytest.importorskip('pyarrow')
        nx.to_pandas_edgelist(graph).to_parquet(path)
    else:
        getattr(nx, f'write_{suffix.replace("net", "pajek")}')(graph, path)
    options = {'directed': graph.is_directed()} if suffix in ('adjlist', 'parquet') else {}
    expected = graph.to_directed().edges(data=suffix != 'adjlist' and 'weight')
    assert rows(*read_graphs(path, **options)) == sorted(expected)


def test_other_ways_of_writing_them(write):
    (data,) = read_graphs(write('a: b, C#\nb: a # mutual\n \nd:', 'g.adj'))
    assert (data.num_nodes, rows(data)) == (4, both(('a', 'b'), ('a', 'C#')))
    gml = """Creator "x" graph [ directed 1 node [ id 0 label "é" ] node [ id 7 ]
    edge [ source 0 target 7 value 5e-1 ] edge [ source 0 target 7 ] ]"""
    assert rows(*read_graphs(write(gml, 'g.gml'))) == [('é', '7', 0.5), ('é', '7', 1)]
    assert rows(*read_graphs(write('a b', 'g.net'))) == both(('a', 'b'))


@pytest.mark.parametrize('namespace', ['', 'xmlns="http://graphml.graphdrawing.org/xmlns"'])
@pytest.mark.parametrize('kind', ['double', 'decimal'])
def test_graphml_that_networkx_refuses(write, namespace, kind):
    text = f"""<graphml {namespace}><key id="w" for="edge" attr.name="weight" attr.type="{kind}"/>
    <graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c"/>
    <edge source="a" target="b"><data key="w">2.5</data></edge>
    <edge source="b" target="c" directed="true"/></graph></graphml>"""
    expected = [('a', 'b', 2.5), ('b', 'a', 2.5), ('b', 'c', 1)]
    assert rows(*read_graphs(write(text, 'g.graphml'))) == expected


def test_graphml_keeps_edges_that_share_a_key_or_an_id_or_are_nested(write):
    text = """<graphml><key id="k" for="edge" attr.name="key"/><graph edgedefault="directed">
    <node id="a"><graph edgedefault="undirected"><node id="b"/><node id="c"/>
    <edge source="b" target="c"/></graph></node>
    <edge source="a" target="b"><data key="k">0</data></edge>
    <edge source="a" target="b"><data key="k">0</data></edge>
    <edge id="e" source="a" target="c"/><edge id="e" source="a" target="c"/></graph></graphml>"""
    expected = [*[('a', 'b'), ('a', 'c')] * 2, ('b', 'c'), ('c', 'b')]
    assert rows(*read_graphs(write(text, 'g.graphml'))) == sorted(expected)


@pytest.mark.parametrize('space', ['http://gexf.net/1.3', 'http://www.gexf.net/1.2draft'])
def test_what_gephi_writes_as_gexf(write, space):
    text = f"""<?xml version="1.0"?><gexf xmlns="{space}"><graph defaultedgetype="directed">
    <attributes class="node"><attribute id="0" title="hue" type="string"/></attributes><nodes>
    <node id="0" label="ann"><attvalues><attvalue for="0" value="red"/></attvalues></node>
    <node id="1" label="bob"/><node id="2"/></nodes><edges>
    <edge id="0" source="0" target="1" weight="2.5"/><edge id="0" source="0" target="1"/>
    <edge source="1" target="2" type="undirected"/></edges></graph></gexf>"""
    (data,) = read_graphs(write(text, 'g.gexf'), node_attr='hue')
    assert rows(data) == sorted([('ann', 'bob', 1), ('ann', 'bob', 2.5), *both(('bob', '2', 1))])
    assert data.x == ['red', None, None]
    with pytest.raises(ValueError, match='name its format'):
        read_graphs(path := write(text))
    assert rows(*read_graphs(path, 'gexf')) == rows(data)


def test_a_weight_that_is_no_number_is_refused_unless_it_is_ignored_or_a_label(write):
    path = write('graph [ node [ id 0 ] edge [ source 0 target 0 weight "high" ] ]', 'g.gml')
    with pytest.raises(ValueError, match='weighted=False'):
        read_graphs(path)
    assert rows(*read_graphs(path, weighted=False)) == [('0', '0')]
    assert read_graphs(path, edge_attr='weight')[0].edge_attr == ['high']


def test_a_hashtag_in_an_adjacency_list(write):
    with pytest.raises(ValueError, match='comments='):
        read_graphs(path := write('ann bob #ml\n# a note', 'g.adj'))
    assert rows(*read_graphs(path, comments=False)) == both(('ann', 'bob'), ('ann', '#ml'))
    assert rows(*read_graphs(path, comments=True)) == both(('ann', 'bob'))


@pytest.mark.parametrize(
    ('name', 'content', 'message'),
    [
        ('g.mtx', '%%MatrixMarket matrix coordinate real general\n1 2 0.5\n2 1 1', 'size line'),
        ('g.mtx', '%%MatrixMarket matrix coordinate pattern general\n1 2\n2 1', 'size line'),
        ('g.mtx', '%%MatrixMarket matrix coordinate integer general\n2 2 5\n2 1 1', 'size line'),
        ('g.sif', 'a pp b\nc pp', 'line 2: expected a type and a target'),
        ('g.net', '*Vertices 2\n*Edges\n0 1', 'line 3.*1 to 2'),
        ('g.net', '*Vertices 99999999999', 'GB is free'),
        ('g.gml', 'graph [ edge [ source 1 target 2 ] ]', 'not valid GML'),
    ],
)
def test_bad_files(write, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_graphs(write(content, name))


def test_a_matrix_of_suitesparse(write):
    matrix, file = scipy.sparse.csc_array([[0, 2.0], [0, 0]]), io.BytesIO()
    aux = {'nodename': np.array(['ann', 'bo ']), 'coord': np.ones((2, 2))}
    scipy.io.savemat(file, {'Problem': {'name': 'x/y', 'A': matrix, 'id': 7, 'aux': aux}})
    assert rows(*read_graphs(write(file.getvalue(), 'g.mat'))) == [('ann', 'bo', 2)]


@pytest.mark.parametrize(
    'first', [copy.deepcopy, lambda d: d.clone().to('cpu'), lambda d: d.subgraph(torch.arange(4))]
)
@pytest.mark.parametrize(
    ('name', 'content'),
    [('g.sif', 'a pp b\nc pp c\nd pd a'), ('g.csv', 'a,b,1\nc,c,1\nd,a,2'), ('g.txt', None)],
)
def test_names_follow_through_pyg(write, name, content, first):
    text = csc.transforms.TextToGraph(min_count=1)
    data = (
        read_graphs(write(content, name))[0] if content else text([['a', 'b'], ['c'], ['d', 'a']])
    )
    kept = first(data).edge_subgraph(data.edge_index[0] != data.edge_index[1])
    found = T.RemoveIsolatedNodes()(kept)
    assert (found.node_names, rows(found)) == (['a', 'b', 'd'], rows(kept))
    assert Batch.from_data_list([data, found])[1].node_names == found.node_names
    if name != 'g.sif':
        assert b'pyg_csc' not in pickle.dumps(found)
    assert rows(pickle.loads(pickle.dumps(found))) == rows(found)


@pytest.mark.skipif(not hasattr(os, 'mkfifo'), reason='no named pipes')
def test_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / 'pipe')
    threading.Thread(target=path.write_bytes, args=[gzip.compress('é b'.encode())]).start()
    assert read_edge_list(path).node_names == ['é', 'b']


def test_an_accent_long_after_the_start_and_a_wrong_extension(write):
    data = read_edge_list(write(b'a b\n' * 100_000 + b'a Jos\xe9\n', 'g.gz'))
    assert data.node_names == ['a', 'b', 'José']
