"""Each kind of file, saved in the ways that people save it, reads as the clean one does."""

import bz2
import gzip
import io
import itertools
import unicodedata
import warnings

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import pyg_csc as csc
from pyg_csc.io import (
    as_graph,
    read_edge_list,
    read_graphs,
    read_questions,
    read_text,
    read_vectors,
)
from pyg_csc.io.judgements import read_labels, read_scored_pairs


def rows_of_edges(data):
    weights = [1] * data.num_edges if data.edge_weight is None else data.edge_weight.tolist()
    names = data.get('node_names', list(map(str, range(data.num_nodes))))
    return sorted(
        (names[u], names[v], w) for u, v, w in zip(*data.edge_index.tolist(), weights, strict=True)
    )


def rows_of(emb):
    return list(zip(emb.keys, emb.vectors.tolist(), strict=True))


ROWS = [['007', 'Nan', '1.5'], ['Nan', 'Valjéan', '2'], ['Valjéan', '7', '0.25']]
# A reader, the rows of a clean file, and its header.
KINDS = {
    'edges': (lambda p: rows_of_edges(read_edge_list(p)), ROWS, ['Source', 'Target', 'Weight']),
    'pairs': (read_scored_pairs, ROWS, ['Word 1', 'Word 2', 'Score']),
    'labels': (read_labels, [row[:2] for row in ROWS], ['Node ID', 'Label']),
    'vectors': (
        lambda p: rows_of(read_vectors(p)),
        [[a, b, '-1'] for a, _, b in ROWS],
        ['word', 'x', 'y'],
    ),
    'questions': (read_questions, [[a, b, 'fox'] for a, b, _ in ROWS], None),
}


def saved(rows, mark='\t', quote='', end='\n'):
    return ''.join(mark.join(quote + field + quote for field in row) + end for row in rows)


TABLES = {
    'spaces': lambda rows, _: saved(rows, ' '),
    'commas and quotes': lambda rows, _: saved(rows, ',', '"'),
    'decimal commas': lambda rows, _: saved(rows, ';').replace('.', ','),
    'a hint for Excel': lambda rows, _: 'sep=;\n' + saved(rows, ';'),
    'comments and empty rows': lambda rows, _: (
        '# made by hand\n\n' + saved(rows, ',', end='\n,,\n')
    ),
    'an empty column': lambda rows, _: saved([['', *row, ''] for row in rows], ','),
    'a header': lambda rows, header: saved([header, *rows] if header else rows, ','),
    'a title': lambda rows, header: saved(
        [['Results of May'], [], header, *rows] if header else rows, ';'
    ),
    'a title above tabs': lambda rows, header: saved(
        [['Our results of last May'], [], header, *rows] if header else rows
    ),
}
BYTES = {
    'CRLF and a mark': lambda text: text.replace('\n', '\r\n').encode('utf-8-sig'),
    'CR': lambda text: text.replace('\n', '\r').encode(),
    'UTF-16': lambda text: text.encode('utf-16'),
    'UTF-16 from an empty line': lambda text: f'\n{text}'.encode('utf-16'),
    'UTF-32': lambda text: text.encode('utf-32'),
    'Windows-1252': lambda text: text.encode('cp1252'),
    'gzip': lambda text: gzip.compress(text.encode()),
    'bzip2 of UTF-16': lambda text: bz2.compress(text.encode('utf-16')),
}


@pytest.mark.filterwarnings('ignore:.*taken for a title')
@pytest.mark.parametrize('variant', [*TABLES, *BYTES])
@pytest.mark.parametrize('kind', KINDS)
def test_tables(kind, variant, write):
    read, rows, header = KINDS[kind]
    content = TABLES[variant](rows, header) if variant in TABLES else BYTES[variant](saved(rows))
    assert read(write(content, 'variant.TXT')) == read(write(saved(rows)))


@pytest.mark.parametrize('variant', BYTES)
def test_text_and_word2vec_files(variant, write):
    assert list(read_text(write(BYTES[variant]('Valjéan ran\n“far”\n')), 1)) == [
        ['valjéan', 'ran'],
        ['far'],
    ]
    emb = read_vectors(write(BYTES[variant]('3 2\n# 1 2\n" 3 4\nValjéan 5 6\n')))
    assert (emb.keys, emb[unicodedata.normalize('NFD', 'Valjéan')].tolist()) == (
        ['#', '"', 'Valjéan'],
        [5, 6],
    )


@pytest.mark.parametrize(
    ('text', 'decimal', 'value'),
    [
        ('1,234.5', None, 1234.5),
        ('1.234,5', None, 1234.5),
        ('1 234', None, 1234),
        ('1,234,567', None, 1234567),
        ('1.250', None, 1.25),
        ('1,250', ',', 1.25),
        ('1,250', '.', 1250),
        ('1.250', ',', 1250),
        ('0,125', None, 0.125),
    ],
)
def test_weights(text, decimal, value, write):
    assert read_edge_list(write(f'a;b;{text}'), decimal=decimal).edge_weight[0] == value


NAMES = {
    'cp1251': 'Москва Киев Минск Казань',
    'cp1250': 'Łódź Kraków Gdańsk Poznań',
    'cp949': '서울 부산 대구 인천',
    'cp1252': 'Müller Muñoz Ibáñez Genève',
    'cp1253': 'Αθήνα Πάτρα Λάρισα Βόλος',
    'cp1254': 'İstanbul Eskişehir Diyarbakır Muğla',
    'cp932': '東京 大阪 さいたま つくば',
    'gbk': '北京 上海 广州 重庆',
}


@pytest.mark.filterwarnings('error::UserWarning')
@pytest.mark.parametrize('unicode', [None, 'utf-8', 'utf-8-sig', 'utf-16'])
@pytest.mark.parametrize('page', NAMES)
def test_a_few_names_in_any_encoding(page, unicode, write):
    names = NAMES[page].split()
    text = saved([['source', 'target'], *itertools.pairwise(names)], ',')
    assert read_edge_list(write(text.encode(unicode or page))).node_names == names


def test_an_encoding_that_is_named_is_used(write):
    path = write('Łódź,Łódź'.encode('cp852'))
    assert read_edge_list(path, encoding='cp852').node_names == ['Łódź']


def test_a_line_of_one_field_above_the_rows_is_a_title_unless_it_is_a_node(write):
    with pytest.warns(UserWarning, match="line 1: 'Friends' is taken for a title"):
        assert read_edge_list(write('Friends\na,b\nb,c')).node_names == ['a', 'b', 'c']
    for first in ('b', 'a b', 'x,y,3\n'):
        with pytest.raises(ValueError, match='line'):
            read_edge_list(write(f'{first}\na,b\nb,c'))


def test_graphs_of_other_libraries(tmp_path):
    graph = nx.Graph([('007', 'NA', {'weight': 1.5}), ('NA', 'Valjéan', {'weight': 2.0})])
    expected, matrix = (
        sorted(graph.to_directed().edges(data='weight')),
        nx.to_scipy_sparse_array(graph),
    )
    nx.write_graphml(graph, tmp_path / 'g.graphml')
    scipy.io.savemat(
        tmp_path / 'g.MAT',
        {'A': matrix, 'names': np.array(list(graph), object), 'y': np.ones((3, 2))},
        appendmat=False,
    )
    scipy.io.mmwrite(tmp_path / 'g.mtx', matrix, symmetry='symmetric')
    assert (
        rows_of_edges(as_graph(graph))
        == rows_of_edges(*read_graphs(tmp_path / 'g.MAT'))
        == expected
    )
    assert rows_of_edges(*read_graphs(tmp_path / 'g.graphml')) == expected
    for start, data in enumerate([as_graph(matrix), *read_graphs(tmp_path / 'g.mtx')]):
        assert rows_of_edges(data) == sorted(
            nx.relabel_nodes(graph, {v: str(i) for i, v in enumerate(graph, start)})
            .to_directed()
            .edges(data='weight')
        )
    assert rows_of_edges(as_graph(np.array([[0, 3], [0, 0]]))) == [('0', '1', 3)]
    assert as_graph(graph, weighted=False).edge_weight is None
    pytest.importorskip('pandas')
    assert (
        rows_of_edges(as_graph(nx.to_pandas_edgelist(graph)))
        == rows_of_edges(as_graph(nx.to_pandas_adjacency(graph)))
        == expected
    )


def test_public_files_with_oddities(data_path):
    (graph,) = read_graphs(data_path('wikipedia_pos/POS.mat'))
    assert (graph.num_nodes, graph.num_edges, graph.edge_weight.max() > 1) == (4777, 184_812, True)
    assert len(read_labels(data_path('airports/usa/raw/labels-usa-airports.txt'))) == 1190


@pytest.mark.parametrize('body', [b'1 2 1\0\0\0', b'1 2 1,5', b'1 2 nan'])
def test_a_stray_character_in_matrix_market_is_named(body, write):
    head = b'%%MatrixMarket matrix coordinate real general\n% by me, today\n2 2 1\n'
    with pytest.raises(ValueError, match='line 4 holds'):
        read_graphs(write(head + body, 'g.mtx'))


def matlab_file():
    file = io.BytesIO()
    names = np.array(list('abc'), object)
    scipy.io.savemat(file, {'A': scipy.sparse.csc_array(np.eye(3)), 'names': names})
    return file.getvalue()


def test_a_matlab_file_that_crashes_scipy_is_an_error(write):
    content = bytearray(matlab_file())
    content[176] = 200  # The type of the first array, which SciPy looks up unchecked.
    for damaged in (bytes(content), matlab_file()[:200]):
        with pytest.raises(ValueError, match=r'g\.mat cannot be read as MATLAB'):
            read_graphs(write(damaged, 'g.mat'))


SEEDS = {
    'edges.csv': (read_edge_list, b'source,target,weight\n"a",b,1.5\nb,c,2\n'),
    'text.txt.gz': (lambda p: read_text(p, 1), gzip.compress('a b\nç d\n'.encode(), mtime=0)),
    'text.txt': (lambda p: read_text(p, 1), 'a b\nç d\n'.encode()),
    'vectors.txt': (read_vectors, b'2 2\na 1 2\nb 3 4\n'),
    'vectors.csv': (read_vectors, b'word,x,y\na,1,2\nb,3,4\n'),
    'vectors.bin': (read_vectors, b'1 2\na ' + np.float32([1, 2]).tobytes()),
    'graphs.g6': (read_graphs, b'DQc\n:Fa@x^\n'),
    'graph.mtx': (
        read_graphs,
        b'%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1\n2 3 4\n',
    ),
    'graph.sif': (read_graphs, b'a pp b c\nd\n'),
    'graph.paj': (read_graphs, b'*Vertices 3\n1 "a"\n*Arcs\n1 2 1.5\n*Edgeslist\n2 3 1\n'),
    'graph.gml': (
        read_graphs,
        b'graph [ node [ id 1 label "a" ] edge [ source 1 target 1 value 2 ] ]',
    ),
    'graph.adj': (read_graphs, b'a b c\nb d\n'),
    'out.konect': (read_graphs, b'% bip weighted\n1 2 3 4\n2 2 1 5\n'),
    'questions.txt': (read_questions, b': s\na b c d\na b | c d | e f\n'),
    'labels.txt': (read_labels, b'node label\na 1\nb 2 3\n'),
    'pairs.txt': (read_scored_pairs, b'a\tb\t1\nb\tc\t2,5\n'),
}


@pytest.mark.parametrize('name', SEEDS)
@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 90),
            st.integers(0, 9),
            st.binary(max_size=3) | st.text('09 ,;"\n\r\t#.-e|', max_size=4).map(str.encode),
        ),
        max_size=3,
    )
)
@pytest.mark.slow
def test_a_garbled_file_gives_a_result_or_an_error_that_names_it(name, write, edits):
    read, content = SEEDS[name]
    for start, length, new in edits:
        start %= len(content) + 1
        content = content[:start] + new + content[start + length**2 // 9 :]
    with warnings.catch_warnings(action='ignore'):
        try:
            read(write(content, name))
        except ValueError as error:
            assert name in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ('work', 'message'),
    [
        (lambda write: read_vectors(write('1000000000 300\na ' + '1 ' * 300)), 'header says'),
        (
            lambda write: read_graphs(
                write(SEEDS['graph.mtx'][1].replace(b'3 3 2', b'3 3 1000000000'), 'a.mtx')
            ),
            'claims 1,000,000,000',
        ),
        (
            lambda write: read_graphs(
                write(SEEDS['graph.mtx'][1].replace(b'3 3', b'1000000000 1000000000'), 'a.mtx')
            ),
            'GB is free',
        ),
        (lambda write: csc.wl.refine(as_graph(np.eye(2)).edge_index * 10**15), 'renumber'),
        (lambda write: csc.wl.refine(as_graph(np.eye(2)).edge_index * 10**9), 'GB is free'),
        (
            lambda write: csc.wl.classes([as_graph(scipy.sparse.eye_array(5000))] * 2, '3-fwl'),
            'GB is free',
        ),
        (lambda write: csc.presets.node2vec(as_graph(np.ones((9, 9))), 10**8), 'GB is free'),
    ],
)
def test_too_much_is_refused_under_a_memory_cap(work, message, write):
    psutil, resource = map(pytest.importorskip, ('psutil', 'resource'))
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(
        resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (1 << 30), limits[1])
    )
    try:
        with pytest.raises(ValueError, match=message):
            work(write)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize(
    ('read', 'content', 'message'),
    [
        (read_edge_list, 'source,target,weight\n' * 2, 'holds no edges'),
        (read_edge_list, 'a;b;1.234\nc;d;2,5', '--decimal'),
        (read_vectors, b'\x80\x04\x95', 'save_word2vec_format'),
        (read_vectors, '0.5 1.5\n-2.5 3.5', 'put a key first'),
    ],
)
def test_what_is_ambiguous_is_refused(read, content, message, write):
    with pytest.raises(ValueError, match=message):
        read(write(content))


@pytest.mark.parametrize(
    'content',
    [
        'node1,node2,start,end,weight\na,b,7,9,1\nb,c,7,9,1',
        'source,target\na,b\nsource,target\nb,c',
    ],
)
def test_the_ends_are_the_nodes(content, write):
    assert read_edge_list(write(content)).node_names == ['a', 'b', 'c']


@pytest.mark.parametrize(
    'content',
    [
        'word\t0\t1\t2\n7\t4\t5\t6',
        ',node,x,y,z\n0,7,4,5,6',
        ',0,1,2\n7,4,5,6',
        'x,y,z,word\n4,5,6,7',
        'word,x,y,z,note\n7,4,5,6,ok',
        'id,node,x,y,z,label\n0,7,4,5,6,1',
    ],
)
def test_vectors_as_pandas_writes_them(content, write):
    assert rows_of(read_vectors(write(content))) == [('7', [4, 5, 6])]


def test_a_column_that_had_gaps():
    frame = pytest.importorskip('pandas').DataFrame({'source': [1, 2], 'target': [2.0, 3.0]})
    assert as_graph(frame).node_names == ['1', '2', '3']
