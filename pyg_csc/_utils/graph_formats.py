"""The formats of graph files. The command lists them, so nothing here imports a reader."""

from typing import NamedTuple


class Format(NamedTuple):
    """One format.

    Attributes:
        title: Its name in a report; empty if its reader reports for itself.
        reader: The function in ``pyg_csc.io`` that gives a graph or a list of them for a path.
        suffixes: The extensions that choose it, besides its own name.
        options: The reader's arguments that the commands have flags for.
    """

    title: str
    reader: str
    suffixes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


_TABLE = ('directed', 'weighted', 'columns', 'bipartite')
_TEXT = ('header', 'delimiter', 'decimal', 'comments', 'keep_na', 'encoding')
_LABELS = ('node_attr', 'edge_attr', 'weighted')

FORMATS = {
    'edgelist': Format('', 'edge_list.read_edge_list', (), (*_TABLE, *_TEXT)),
    'graph6': Format('graph6', 'networkx_formats.read_graph6', ('.g6', '.s6', '.sparse6')),
    'graphml': Format('GraphML', 'networkx_formats.read_graphml', ('.xml',), _LABELS),
    'mat': Format('MATLAB', 'matrices.read_matlab', (), ('variable',)),
    'mtx': Format('Matrix Market', 'matrices.read_matrix_market'),
    'tu': Format('a TU folder', 'tu.read_tu'),
    'adjlist': Format(
        'an adjacency list',
        'networkx_formats.read_adjacency_list',
        ('.adj',),
        ('directed', 'comments', 'encoding'),
    ),
    'gml': Format('GML', 'networkx_formats.read_gml', (), (*_LABELS, 'encoding')),
    'pajek': Format('Pajek', 'line_formats.read_pajek', ('.paj',), ('encoding',)),
    'parquet': Format('', 'conversion.read_parquet', ('.pq',), _TABLE),
    'sif': Format('SIF', 'line_formats.read_sif', (), ('directed', 'encoding')),
    'gexf': Format('GEXF', 'networkx_formats.read_gexf', (), _LABELS),
}
