import importlib
from pathlib import Path
from typing import Any

from torch_geometric.data import Data

from pyg_csc._utils.checks import check_choice, need
from pyg_csc._utils.files import PathLike, format_suffix, read_bytes
from pyg_csc.io.conversion import from_frame
from pyg_csc.io.edge_list import read_edge_list
from pyg_csc.io.report import report

# Each format's name, and its reader, which is imported on use: networkx is slow to import.
_READERS = {
    'adjlist': ('an adjacency list', 'networkx_formats.read_adjacency_list'),
    'gexf': ('GEXF', 'networkx_formats.read_gexf'),
    'gml': ('GML', 'networkx_formats.read_gml'),
    'graph6': ('graph6', 'networkx_formats.read_graph6'),
    'graphml': ('GraphML', 'networkx_formats.read_graphml'),
    'mat': ('MATLAB', 'matrices.read_matlab'),
    'mtx': ('Matrix Market', 'matrices.read_matrix_market'),
    'pajek': ('Pajek', 'line_formats.read_pajek'),
    'sif': ('SIF', 'line_formats.read_sif'),
    'tu': ('a TU folder', 'tu.read_tu'),
}
_SUFFIXES = {f'.{name}': name for name in (*_READERS, 'parquet')}
_SUFFIXES |= dict.fromkeys(['.g6', '.s6', '.sparse6'], 'graph6')
_SUFFIXES |= {'.adj': 'adjlist', '.paj': 'pajek', '.pq': 'parquet', '.xml': 'graphml'}


def read_graphs(path: PathLike, format: str | None = None, **options: Any) -> list[Data]:
    """Reads every graph in a file or a TU folder. Loops and parallel edges are kept.

    Args:
        path: The file, plain or compressed, or the folder.
        format: ``'edgelist'``, ``'adjlist'``, ``'gexf'``, ``'gml'``, ``'graph6'`` (sparse6 too),
            ``'graphml'``, ``'mat'``, ``'mtx'`` (Matrix Market), ``'pajek'``, ``'parquet'``,
            ``'sif'`` or ``'tu'``. By default a folder is TU, the extension decides, and anything
            else is an edge list.
        **options: For an edge list, those of :func:`read_edge_list`; for Parquet, those of
            :func:`as_graph`. For GraphML, GEXF and GML, ``node_attr`` and ``edge_attr`` name the
            attributes to read as ``x`` and ``edge_attr``, and ``weighted=False`` ignores weights.
            For MATLAB, ``variable`` names the matrix, if there are several. SIF and adjacency
            lists take ``directed``, and the latter ``comments``. With ``attributes=True``, a TU
            folder gives its ``node_attributes``, ``edge_attributes`` and ``graph_attributes`` too.

    Returns:
        The graphs. Those of a TU folder have its labels as ``x``, ``edge_attr`` and ``y``.

    Example:
        >>> from pathlib import Path
        >>> import pyg_csc as csc
        >>> _ = Path('graphs.g6').write_text('Bw\\nC~\\n')  # The complete graphs on 3 and 4 nodes.
        >>> [graph.num_edges for graph in csc.io.read_graphs('graphs.g6')]
        [6, 12]
    """
    if (format := choose_format(path, format)) == 'edgelist':
        return [read_edge_list(path, **options)]
    if format == 'parquet':
        with read_bytes(path) as file:
            try:
                frame = need('pyarrow.parquet', 'pyarrow', 'Parquet').read_table(file).to_pandas()
            except ValueError as error:
                raise ValueError(f'{path} cannot be read as Parquet: {error}') from None
        return [from_frame(frame, path, **options)]
    kind, (module, reader) = _READERS[format][0], _READERS[format][1].split('.')
    graphs = getattr(importlib.import_module(f'pyg_csc.io.{module}'), reader)(path, **options)
    report(path, kind, graphs)
    return graphs


def choose_format(path: PathLike, format: str | None) -> str:
    if format is not None:
        return check_choice('format', format, sorted([*_READERS, 'edgelist', 'parquet']))
    if format_suffix(path) == '.net':  # Edge lists have that extension too.
        with read_bytes(path) as file:
            return (
                'pajek'
                if b'*vertices' in file.read(1 << 16).lower().replace(b'\0', b'')
                else 'edgelist'
            )
    return 'tu' if Path(path).is_dir() else _SUFFIXES.get(format_suffix(path), 'edgelist')
