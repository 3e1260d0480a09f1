"""An edge list is read as it states. If it has two readings, the error names what settles it."""

import re

import pandas as pd
import pytest
from click.testing import CliRunner

import pyg_csc as csc
from pyg_csc.cli import main
from pyg_csc.io import as_graph, read_edge_list
from pyg_csc.io.edge_writer import write_edge_list

pytestmark = pytest.mark.filterwarnings('error::UserWarning')


def edges(data):
    """As text: ``a>b`` for one direction and ``a-b`` for both, with any =weight and @time."""
    marks = {'edge_weight': '={:g}', 'edge_time': '@{}'}
    found = [
        (*(data.node_names[i] for i in ends), ''.join(mark.format(data[key][row].item())
        for key, mark in marks.items() if key in data))
        for row, ends in enumerate(data.edge_index.T.tolist())
    ]  # fmt: skip
    texts = []
    while found:
        u, v, rest = found.pop(found.index(min(found)))
        if is_mutual := (v, u, rest) in found:
            found.remove((v, u, rest))
        texts.append(f'{u}{"-" if is_mutual else ">"}{v}{rest}')
    return ' '.join(texts)


def lines(text):
    return text.replace(' / ', '\n')


@pytest.mark.parametrize(
    ('content', 'expected'),
    [
        ('# Nodes: 3 / # FromNodeId\tToNodeId / 0\t1 / 1\t2', '0-1 1-2'),
        ('#FromNodeId ToNodeId / #made today / 0 1 / 1 2', '0-1 1-2'),
        ('bob,ann / # ml,ann / "#ai",ann', '#ai-ann ann-bob'),
        ('#source,target / ann,bob / bob,cy', 'ann-bob bob-cy'),
        ('Pair,,Size / source,target,weight / a,b,2', 'a-b=2'),
        ('0,1 / 2,3', '0-1 2-3'),
        ('0 1 2 / 1 2 3', '0-1=2 1-2=3'),
        ('a b / c d', 'a-b c-d'),
        ('ann,bob,1 / cy,dee,2', 'ann-bob=1 cy-dee=2'),
        ('user_7,user_9 / user_1,user_2', 'user_1-user_2 user_7-user_9'),
        ('ann,bob / ' + 'cy,dee / ' * 100 + 'dee,ann', 'ann-bob ann-dee' + ' cy-dee' * 100),
        ('customer,product / ann,tea / bob,milk / cat,tea', 'ann-tea bob-milk cat-tea'),
        ('person,friend / ann,bob / bob,eve', 'ann-bob bob-eve'),
        ('Source,Target / Walmart,Target', 'Target-Walmart'),
        ('0,1,2 / ann,bob,5', 'ann-bob=5'),
        ('Unnamed: 0,who,whom / 0,ann,bob', 'ann-bob'),
        ('source,target,key / a,b,0', 'a-b'),
        ('s,t,w / a,b,2', 'a-b=2'),
        ('year,exporter,importer,value / 1999,a,b,3', 'a-b=3'),
        ('start_node,end_node,start,end,weight / a,b,7,9,1', 'a-b=1'),
        ('1 2 1700000000 / 2 3 1700000020', '1-2@1700000000 2-3@1700000020'),
        ('a,b,1970-01-03 / c,d,1970-01-02', 'a-b@172800 c-d@86400'),
        ('1700000000 1700000001 5', '1700000000-1700000001=5'),
        ('userID\tartistID\tweight / 2\t2\t5', 'artistID:2-userID:2=5'),
        ('author_id,paper_id / 1,2', 'author_id:1-paper_id:2'),
        ('user,tag / ann,ml / ml,ai', 'tag:ai-user:ml tag:ml-user:ann'),
        ('userID\tfriendID / 1\t2 / 2\t3', '1-2 2-3'),
        ('from_user,to_user / 1,2 / 2,3', '1-2 2-3'),
        ('sender,recipient / ann,bob / bob,cy', 'ann-bob bob-cy'),
        ('head,relation,tail / ann,likes,bob / bob,knows,cy', 'ann-bob bob-cy'),
        ("0 1 {} / 1 2 {'weight': 3}", '0-1=1 1-2=3'),
        ('citing,cited / 1,2 / 2,3', '1-2 2-3'),
        ('id_1,id_2 / 1,2 / 2,3', '1-2 2-3'),
        ('employee,manager / ann,bob / bob,cy', 'ann-bob bob-cy'),
        ('source,source_type,target,target_type / 1,drug,1,gene', 'drug:1-gene:1'),
        ('1,2.0 / 2,3.0 / 3,1.0', '1-2 1-3 2-3'),
        ('1;2,0 / 2;3,0 / 3;1,0', '1-2 1-3 2-3'),
        ('1 2.000000e+00 / 2 1.200000e+01', '1-2 12-2'),
        ('what,? / ?,why / why,what', '?-what ?-why what-why'),
        ('row,col / 0,1 / 1,2', '0-1 1-2'),
        ('1 2 3 / 1 3 2 / 2 4 3', '1-2=3 1-3=2 2-4=3'),
        ('1,1.0 / 1.0,1.5', '1-1.0 1.0-1.5'),
        ('"US","NA" / "NA","ZA"', 'NA-US NA-ZA'),
        ('% asym unweighted / 1 2 / 2 3', '1>2 2>3'),
        ('% asym positive / 1\t2 1 1200000000', '1>2=1@1200000000'),
        ('1\t2 1 1200000000', '1-2=1@1200000000'),
        ('% sym positive / 1 2 / 2 1', '1-2 1-2'),
        ('% sym unweighted / 1 2 / 2 1', '1-2'),
        ('% asym signed / 1 2 -1', '1>2=-1'),
        ('% sym signed / 1 2 -1', '1-2=-1'),
        ('Source,Target,Type / a,b,Directed / b,c,Directed', 'a>b b>c'),
        ('Source,Target,Type,Id / b,a,Directed,0 / b,c,Undirected,1', 'b>a b-c'),
        ('Source,Target,Type,Id,Label,timeset,Weight / a,b,Directed,0,,,2', 'a>b=2'),
        ('Source;Target;Type / a;b;Undirected / b;a;Undirected', 'a-b'),
    ],
)
def test_what_a_file_states(write, content, expected):
    assert edges(read_edge_list(write(lines(content)))) == expected


@pytest.mark.parametrize(
    ('content', 'remedy', 'expected'),
    [
        ('1700000000 1 2 / 1700000020 2 3', 'columns=1,2,time=0', '1-2@1700000000 2-3@1700000020'),
        ('1970-01-02,1,2', 'columns=1,2,time=0', '1-2@86400'),
        *((f'{day},1,2', 'columns=1,2', '1-2') for day in ('1/2/24', '2024/01/31', 'Jan 1 2024')),
        *((f'{day},1,2', 'columns=1,2', '1-2') for day in ('01-Jan-2024', 'March 2024', '1.7e9')),
        ('900 1 2 / 900 3 4 / 920 2 5', 'columns=1,2,time=0', '1-2@900 2-5@920 3-4@900'),
        ('user,tag / ann,ml / bob,user', 'header', 'ann-ml bob-user'),
        ('uid,iid / 1,1', 'bipartite', 'iid:1-uid:1'),
        ('1 1999 2 / 2 2004 3', 'columns=0,2,time=1', '1-2@1999 2-3@2004'),
        ('a b 1950 / b c 2010 / c d 1999', 'weighted', 'a-b=1950 b-c=2010 c-d=1999'),
        ('a b 1950 / b c 2010', 'columns=time=2', 'a-b@1950 b-c@2010'),
        ('a b 1400000000 / b c 900000000', 'weighted', 'a-b=1.4e+09 b-c=9e+08'),
        ('a b 1 2', 'no weighted', 'a-b'),
        ('a|b / b|c', 'delimiter=|', 'a-b b-c'),
        ('a b -1', 'no weighted', 'a-b'),
        ('a;b;1,234', 'decimal=.', 'a-b=1234'),
        ('a;b;1.234 / c;d;2,5', 'decimal=,', 'a-b=1234 c-d=2.5'),
        ('from,to,date / a,b,31/01/2024', 'columns=from,to', 'a-b'),
        ('source,target,cost / a,b,2', 'columns=source,target,cost', 'a-b=2'),
        ('ID,Node,Target / 0,31,30', 'columns=Node,Target', '30-31'),
        ('Source,Target,Type / a,b,Directed / b,c,Directd', 'directed', 'a>b b>c'),
        ('target,regulator,weight / a,b,2', 'columns=1,0', 'a-b'),
        ('brca1,brca2 / tp53,mdm2', 'no header', 'brca1-brca2 mdm2-tp53'),
        ('buyer,seller / ann,bob / cy,dee', 'header', 'ann-bob cy-dee'),
        ('node1 node2 / node3 node4', 'no header', 'node1-node2 node3-node4'),
        ('0,1,2 / 5,6,1', 'header', '5-6=1'),
        ('0,1,2 / 5,6,1', 'no header', '0-1=2 5-6=1'),
        ('buyer,seller / 1,2 / 2,3', 'no bipartite', '1-2 2-3'),
        ('doctor,ward / 1,1', 'bipartite', 'doctor:1-ward:1'),
        ('from,to,from_type,to_type / 1,2,a,', 'no bipartite', '1-2'),
        ('US,NA / NA,ZA', 'keep_na', 'NA-US NA-ZA'),
        *(
            (f'1,{gap} / 2,1', 'keep_na', f'1-2 1-{gap}')
            for gap in ('null', 'NaN', 'None', 'n/a', '?')
        ),
        ('bob,ann / #ml,ann / # a note', 'no comments', '#ml-ann ann-bob'),
        ('#ml,ann / #ai,ann', 'no comments', '#ai-ann #ml-ann'),
        ('1 2 / %2 3', 'comments', '1-2'),
    ],
)
def test_two_readings_are_refused_and_the_remedy_works(write, content, remedy, expected):
    name, _, value = remedy.removeprefix('no ').partition('=')
    value, path = value or not remedy.startswith('no '), write(lines(content), 'g.csv')
    negated = 'un' + name.replace('bi', 'i') if name in ('weighted', 'bipartite') else f'no-{name}'
    flag = f'--{name.replace("_", "-") if value else negated}'
    with pytest.raises(ValueError, match=f'{name}=.*{re.escape(flag)}'):
        read_edge_list(path)
    data = read_edge_list(path, **{name: value})
    assert edges(data) == expected
    result = CliRunner().invoke(main, ['color', str(path), flag, *[value] * isinstance(value, str)])
    assert (result.exit_code, f'; {data.num_nodes} nodes' in result.stderr) == (0, True)


@pytest.mark.parametrize('weighted', [None, False, True])
def test_a_column_of_row_ids_is_never_the_source(write, weighted):
    with pytest.raises(ValueError, match='columns=') as error:
        read_edge_list(write('ID,Node,Target\n0,31,30'), weighted=weighted)
    assert 'weighted' not in str(error.value)


def test_an_argument_overrides_the_file(write):
    for content in ('% asym unweighted\n1 2', 'Source,Target,Type\n1,2,Directed'):
        assert edges(read_edge_list(path := write(content), directed=False)) == '1-2'
        assert 'undirected' in CliRunner().invoke(main, ['color', str(path), '--undirected']).stderr
    assert edges(read_edge_list(write('user,item\n1,2'), bipartite=False)) == '1-2'


def test_what_is_stated_of_direction_and_types_holds_beside_chosen_columns(write):
    path = write('a,b,Type,source_type,target_type\n1,1,Directed,x,y')
    assert edges(read_edge_list(path, columns='a,b', weighted=False)) == 'x:1>y:1'
    assert edges(as_graph(pd.read_csv(path))) == 'x:1>y:1'


def test_a_node_and_its_neighbours(write):
    with pytest.raises(ValueError, match="format='adjlist'"):
        read_edge_list(path := write('1 2\n2 3 4'))
    assert edges(*csc.io.read_graphs(path, format='adjlist')) == '1-2 2-3 2-4'


def test_we_read_what_we_write(tmp_path):
    words = ['null', 'nan', 'NA', '#ml', 'source', 'target', 'weight', '1', '1.0']
    graph = csc.transforms.TextToGraph(min_count=1)([words])
    write_edge_list(path := tmp_path / 'g.tsv', graph, directed=False)
    assert edges(read_edge_list(path)) == edges(graph)
