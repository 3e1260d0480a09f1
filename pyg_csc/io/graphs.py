import importlib
from pathlib import Path
from typing import Any

from torch_geometric.data import Data

from pyg_csc._utils.checks import check_choice
from pyg_csc._utils.files import PathLike, format_suffix, read_bytes
from pyg_csc._utils.graph_formats import FORMATS
from pyg_csc.io.report import report

_SUFFIXES = {each: name for name, own in FORMATS.items() for each in (f'.{name}', *own.suffixes)}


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
    chosen = FORMATS[choose_format(path, format)]
    module, reader = chosen.reader.split('.')  # It is imported on use, since networkx is slow to.
    found = getattr(importlib.import_module(f'pyg_csc.io.{module}'), reader)(path, **options)
    graphs = found if isinstance(found, list) else [found]
    if chosen.title:
        report(path, chosen.title, graphs)
    return graphs


def choose_format(path: PathLike, format: str | None) -> str:
    if format is not None:
        return check_choice('format', format, sorted(FORMATS))
    if format_suffix(path) == '.net':  # Edge lists have that extension too.
        with read_bytes(path) as file:
            start = file.read(1 << 16).lower().replace(b'\0', b'')
        return 'pajek' if b'*vertices' in start else 'edgelist'
    return 'tu' if Path(path).is_dir() else _SUFFIXES.get(format_suffix(path), 'edgelist')
