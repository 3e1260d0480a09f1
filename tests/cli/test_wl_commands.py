import json

import networkx as nx
import pytest

import pyg_csc as csc

HEXAGON, TRIANGLES = nx.cycle_graph(6), nx.disjoint_union(*[nx.cycle_graph(3)] * 2)
TYPED = 'source,target,source_type,target_type\n'


@pytest.fixture(autouse=True)
def _files(write, tmp_path):
    write('a b 1\nb 007 1\n007 7 2\n', 'path.txt')
    write(
        b''.join(map(nx.to_graph6_bytes, [HEXAGON, TRIANGLES, nx.path_graph(6), HEXAGON])),
        'four.g6',
    )
    graph = HEXAGON.copy()
    graph.nodes[0]['kind'] = 'é'
    nx.write_graphml(graph, tmp_path / 'hexagon.graphml')


def test_color(run, tmp_path):
    assert run('color path.txt --labels none -o picture.PNG').stdout.splitlines() == [
        '4 nodes, 6 edges; labels: none',
        '2 colours after 1 round, stable',
        '  colour 0: a, 7',
        '  colour 1: b, 007',
    ]
    assert (tmp_path / 'picture.PNG').read_bytes().startswith(b'\x89PNG')


@pytest.mark.parametrize(
    ('line', 'colors'),
    [
        ('path.txt', [0, 1, 2, 3]),
        ('path.txt --unweighted --directed --direction in --rounds 1', [0, 1, 1, 1]),
        ('four.g6 --index 2', [0, 1, 2, 2, 1, 0]),
        ('hexagon.graphml --node-attr kind', [0, 1, 2, 3, 2, 1]),
    ],
)
def test_color_as_json(run, line, colors):
    assert list(json.loads(run(f'color {line} --json').stdout)['color'].values()) == colors


def test_compare(run):
    assert run('compare four.g6').stdout.splitlines() == [
        '4 graphs in 2 classes; labels: none',
        '1-WL separates 3 of 6 pairs; 3 left',
        '  alike: 0, 1, 3',
    ]
    assert 'separates 1 of 2 pairs' in run('compare four.g6 --pairs').stdout
    report = json.loads(run('compare four.g6 hexagon.graphml --test 2-fwl --json').stdout)
    assert (report['classes'], report['num_separated']) == ([0, 1, 2, 0, 0], 7)
    assert report['graphs'][3:] == ['four.g6[3]', 'hexagon.graphml']


@pytest.mark.parametrize(
    ('first', 'second', 'flags', 'classes'),
    [
        ('a b\nb c', 'a b 1\nb c 1', '', [0, 0]),
        ('a b\nb c', 'a b 1\nb c 2', '', [0, 1]),
        ('a b\nb c', 'a b 1\nb c 2', '--labels nodes', [0, 0]),
        (f'{TYPED}a,b,u,v\nb,c,v,v', f'{TYPED}b,c,v,v\na,b,u,v', '', [0, 0]),
        (f'{TYPED}a,b,u,v\nb,c,v,v', f'{TYPED}a,b,v,u\nb,c,u,u', '', [0, 1]),
        (f'{TYPED}a,b,u,v\nb,c,v,v', f'{TYPED}a,b,v,u\nb,c,u,u', '--labels edges', [0, 0]),
        ('user,item\n1,1\n1,2', 'author,paper\n1,1\n1,2', '--bipartite', [0, 0]),
        ('user,item\n1,1\n1,2', 'user,item\n1,1\n2,1', '--bipartite', [0, 1]),
    ],
)
def test_weights_and_types_are_compared_across_files(run, write, first, second, flags, classes):
    write(first, 'first.txt')
    write(second, 'second.txt')
    report = json.loads(run(f'compare first.txt second.txt {flags} --json').stdout)
    assert report['classes'] == classes


def test_compare_a_tu_folder(run, tu_root):
    assert (
        '188 graphs in 171 classes'
        in run(f'compare {tu_root}/MUTAG --rounds 3 --labels nodes').stdout
    )


@pytest.mark.parametrize(
    ('line', 'message'),
    [
        ('color four.g6', 'holds 4 graphs: choose one with --index'),
        ('color four.g6 --index 4', 'from 0 to 3'),
        ('color path.txt -o picture.doc', 'the extension of picture.doc'),
        ('color path.txt --node-attr kind', '--node-attr does not apply'),
        ('color .', 'must hold one TU data set'),
        ('compare path.txt', 'found 1 graph'),
        ('compare four.g6 hexagon.graphml --pairs', 'an even number'),
        ('compare four.g6 hexagon.graphml --node-attr kind', '--labels'),
    ],
)
def test_a_mistake_gets_one_line(run, line, message):
    result = run(line)
    assert result.exit_code != 0
    (error,) = result.stderr.splitlines()
    assert message in error


def test_approximate_colours(run, write, tmp_path):
    write('a b 1\nb c 5\nc d 1.2\n', 'noisy.txt')
    assert run('color noisy.txt --num-colors 2').stdout.splitlines()[1:] == [
        '2 colours, with an error of 0.1 at most, and 0.1 on average',
        '  colour 0: a, d',
        '  colour 1: b, c',
    ]
    report = json.loads(run('color noisy.txt --tolerance 0.4 --labels none --json').stdout)
    assert (report['error'], report['quotient']['edge_index']) == (0, [[1, 1, 0], [0, 1, 1]])
    assert '--rounds does not apply' in run('color noisy.txt --num-colors 2 --rounds 1').stderr
    write(''.join(f'{i} {i // 3}\n' for i in range(1, 700)), 'tree.txt')
    assert run('color tree.txt --num-colors 6 -o quotient.png').exit_code == 0
    assert (tmp_path / 'quotient.png').stat().st_size


def test_a_small_graph_is_drawn_whole_with_approximate_colours(run, write, monkeypatch):
    sizes, draw = [], csc.plot.draw_coloring

    def spy(data, *args, **kwargs):
        sizes.append(data.num_nodes)
        return draw(data, *args, **kwargs)

    monkeypatch.setattr(csc.plot, 'draw_coloring', spy)
    write('a b 1\nb c 5\nc d 1.2\n', 'noisy.txt')
    run('color noisy.txt --num-colors 2 -o colors.png')
    assert sizes == [4]
