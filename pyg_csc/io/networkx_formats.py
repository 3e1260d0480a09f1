"""graph6, sparse6, GraphML, GEXF, GML and adjacency lists, which networkx parses."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import networkx as nx
from networkx.readwrite.gexf import GEXFReader
from networkx.readwrite.graph6 import data_to_n
from networkx.readwrite.graphml import GraphMLReader
from torch_geometric.data import Data

from pyg_csc._graph.from_networkx import attribute_rows, to_data
from pyg_csc._graph.names import distinct
from pyg_csc._utils.files import PathLike, read_bytes, read_string
from pyg_csc._utils.resources import check_nodes
from pyg_csc.io.conversion import weights_or_ones

_GRAPH6 = re.compile(rb'(?:>>(?:graph|sparse)6<<)?(:?)([?-~]*)')


def read_graph6(path: PathLike) -> list[Data]:
    graphs = []
    for number, line in enumerate(read_string(path).split('\n'), 1):
        match, place = _GRAPH6.fullmatch(line.strip().encode()), f'{path}, line {number}'
        try:
            if match is None:
                raise nx.NetworkXError('it has characters outside ? to ~')
            if code := match[1] + match[2]:
                check_nodes(data_to_n([byte - 63 for byte in match[2][:8]])[0], place)
                parse = nx.from_sparse6_bytes if match[1] else nx.from_graph6_bytes
                graphs.append(to_data(parse(code)))
        except (nx.NetworkXError, IndexError) as error:
            raise ValueError(f'{place} is neither graph6 nor sparse6: {error}') from None
    if not graphs:
        raise ValueError(f'{path} is empty: it holds no graph')
    return graphs


def read_adjacency_list(
    path: PathLike,
    directed: bool = False,
    encoding: str | None = None,
    comments: bool | None = None,
) -> list[Data]:
    """A line is a node, any colon, and its neighbours. ``comments`` says whether ``#ml`` is one."""
    text = read_string(path, encoding)
    text = re.sub(r'^#.*\n(?=# GMT )|(?<!\S)#+(?!\S).*', '', text)  # networkx writes the first.
    if comments is None and (found := re.search(r'(?<![^\s,;])#[^\s,;]+', text)):
        raise ValueError(
            f'{path}: {found[0][:40]!r} may start a comment or be a name: say which (comments=, '
            '--comments or --no-comments)'
        )
    text = re.sub(r'[,;]|:(?=\s|$)' + r'|(?<!\S)#.*' * bool(comments), ' ', text)
    lines, kind = filter(str.strip, text.split('\n')), nx.DiGraph if directed else nx.Graph
    if not (graph := nx.parse_adjlist(lines, '\0', create_using=kind)):
        raise ValueError(f'{path} is empty: it holds no graph')
    return [to_data(graph).update({'node_names': list(graph)})]


def read_gml(path: PathLike, encoding: str | None = None, **options: Any) -> list[Data]:
    # networkx refuses parallel edges that are not announced, and reads 1e-05 as 1.
    text = re.sub(r'\bgraph\s*\[', r'\g<0> multigraph 1 ', read_string(path, encoding), count=1)
    text = re.sub(r'\b((weight|value) +[-+]?\d+)(?=[eE][-+]?\d)', r'\1.0', text)
    try:
        graph = nx.parse_gml(text, label=None)
    except (nx.NetworkXError, TypeError, AttributeError, IndexError, ValueError) as error:
        raise ValueError(f'{path} is not valid GML: {error}') from None
    return [_named(_labelled([graph], path, 'value', **options)[0], graph)]


def read_gexf(path: PathLike, **options: Any) -> list[Data]:
    reader = GEXFReader()
    reader.python_type = defaultdict(lambda: str, reader.python_type)
    with _parsing(path, 'GEXF') as (root, reader.NS_GEXF):
        if (element := root.find('{*}graph')) is None:
            raise ValueError('it holds no graph')
        default = element.get('defaultedgetype')
        for edges in element.iterfind('{*}edges'):
            is_directed = [edge.attrib.pop('type', default) == 'directed' for edge in edges]
            element.set('defaultedgetype', _one_direction(edges, list(edges), is_directed))
            for edge in edges:
                edge.attrib.pop('id', None)  # networkx merges parallel edges that share one.
        graph = reader.make_graph(element)
    return [_named(_labelled([graph], path, 'Weight', **options)[0], graph)]


def read_graphml(path: PathLike, **options: Any) -> list[Data]:
    # networkx merges parallel edges that share an id, or data named key.
    reader, graphs = GraphMLReader(edge_key_type=lambda _: None), []
    reader.python_type = defaultdict(lambda: str, reader.python_type)
    with _parsing(path, 'GraphML') as (root, reader.NS_GRAPHML):
        for key in root.iterfind('{*}key'):
            key.attrib = {'attr.name': key.get('id', ''), 'attr.type': 'string'} | key.attrib
        keys, defaults = reader.find_graphml_keys(root)
        for element in root.iterfind('{*}graph'):
            graphs.append(reader.make_graph(_flattened(element), keys, defaults))
    if not graphs:
        raise ValueError(f'{path} holds no graph')
    # networkx passes over the defaults of keys that are for="all".
    shared = {keys[k]['name']: v for k, v in defaults.items() if keys[k]['for'] in ('all', None)}
    for graph in graphs:
        for name in ('node_default', 'edge_default'):
            graph.graph[name] = shared | graph.graph.get(name, {})
    return _labelled(graphs, path, 'Weight', **options)


@contextmanager
def _parsing(path: PathLike, format: str) -> Iterator[tuple[ElementTree.Element, str]]:
    """The root of an XML file, and its namespace."""
    with read_bytes(path) as file:
        try:
            root = ElementTree.parse(file).getroot()
            for graph in root.iterfind('{*}graph'):
                if len(ids := graph.findall('.//{*}node')) > len({node.get('id') for node in ids}):
                    raise ValueError('two nodes have the same id')
            yield root, root.tag.rpartition('}')[0].lstrip('{')
        except (ElementTree.ParseError, nx.NetworkXError, ValueError, LookupError) as error:
            raise ValueError(f'{path} is not valid {format}: {error}') from None


def _flattened(graph: ElementTree.Element) -> ElementTree.Element:
    """With the nodes and edges of nested graphs as its own, since networkx passes over those."""
    edges: list[ElementTree.Element] = []
    is_directed, parts = [], [graph, *graph.iterfind('.//{*}graph')]
    for part in parts:
        default = str(part.get('edgedefault', graph.get('edgedefault')) == 'directed')
        for edge in part.findall('{*}edge'):
            edge.attrib.setdefault('id', str(len(edges)))
            edges.append(edge)
            is_directed.append(edge.attrib.pop('directed', default).lower() in ('true', '1'))
        for node in part.findall('{*}node'):
            node.attrib.pop('yfiles.foldertype', None)
    graph.extend([child for part in parts[1:] for child in part if not child.tag.endswith('data')])
    graph.set('edgedefault', _one_direction(graph, edges, is_directed))
    return graph


def _one_direction(parent: ElementTree.Element, edges: list[Any], is_directed: list[bool]) -> str:
    """networkx refuses a mixed graph, so among directed edges an undirected one becomes two."""
    if not any(is_directed):
        return 'undirected'
    for edge, is_one_way in zip(edges, is_directed, strict=True):
        if not is_one_way and edge.get('source') != edge.get('target'):
            parent.append(mirror := copy.deepcopy(edge))
            mirror.attrib |= {'source': edge.attrib['target'], 'target': edge.attrib['source']}
    return 'directed'


def _named(data: Data, graph: nx.Graph) -> Data:
    labels = [(row.get('label'), row.get('name'), node) for node, row in graph.nodes.items()]
    names = [next(str(name) for name in each if name not in (None, '')) for each in labels]
    return data.update({'node_names': distinct(names, graph)})


def _labelled(
    graphs: list[nx.Graph],
    path: PathLike,
    other: str,
    node_attr: str | None = None,
    edge_attr: str | None = None,
    weighted: bool | None = None,
) -> list[Data]:
    """With names, the chosen attributes, and the ``weight``, or else the ``other`` of that name."""
    for items, attribute in (('node', node_attr), ('edge', edge_attr)):
        keys = {key for graph in graphs for row in attribute_rows(graph, items) for key in row}
        if attribute is not None and attribute not in keys:
            raise ValueError(
                f'{path} has no {items} attribute {attribute!r}: it has {sorted(keys)}'
            )
    found = [to_data(g, node_attr, edge_attr).update({'node_names': list(g)}) for g in graphs]
    weight = 'weight' if 'weight' in keys else other
    if weighted and weight not in keys:
        raise ValueError(f'{path} has no weights: leave out weighted=True, or --weighted')
    for data, graph in zip(found, graphs, strict=True) if weighted is not False else ():
        try:
            data.edge_weight = weights_or_ones(to_data(graph, None, weight).edge_attr)
        except ValueError as error:
            if weight != edge_attr:  # Or they are labels.
                remedy = 'correct it, or ignore the weights (weighted=False, --unweighted)'
                raise ValueError(f'{path}: {error}: {remedy}') from None
    return found
