"""Writes a weighted graph as an edge list that ``read_edge_list`` reads."""

import re

from torch_geometric.data import Data

from pyg_csc._graph.one_hot import as_rows
from pyg_csc._utils.files import PathLike, format_suffix, write_atomically
from pyg_csc._utils.text import as_text
from pyg_csc.io.table import MISSING

_ROWS_AT_ONCE = 1 << 18


def write_edge_list(path: PathLike, graph: Data, directed: bool) -> int:
    """Returns the rows written: each directed edge, or each undirected one once. Any ``edge_attr``
    is the offset.
    """
    is_csv = format_suffix(path) == '.csv'
    mark = ',' if is_csv else '\t'
    names = [_quoted(as_text(name) if is_csv else name) for name in graph.node_names]
    header, count = ['source', 'target', 'weight'], 0
    if graph.edge_attr is not None:
        header += ['offset'] if graph.edge_attr.dim() == 1 else ['down', 'right']
    with write_atomically(path) as file:
        file.write(f'{mark.join(header)}\n'.encode())
        for start in range(0, graph.num_edges, _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            source, target = graph.edge_index[:, part]
            kept = (source <= target) | directed
            columns = [map(names.__getitem__, ends[kept].tolist()) for ends in (source, target)]
            columns.append(map('{:.9g}'.format, graph.edge_weight[part][kept].tolist()))
            if graph.edge_attr is not None:
                offsets = as_rows(graph.edge_attr[part][kept])
                columns += [map(str, column) for column in offsets.T.tolist()]
            file.write(
                ''.join(mark.join(row) + '\n' for row in zip(*columns, strict=True)).encode()
            )
            count += int(kept.sum())
    return count


def _quoted(name: str) -> str:
    """In quotes, if it could be taken for a comment, a missing value or more than one field."""
    is_plain = name not in MISSING and not re.search(r'^[#%/]|[\s,;"{}]', name)
    return name if is_plain else '"' + name.replace('"', '""') + '"'
