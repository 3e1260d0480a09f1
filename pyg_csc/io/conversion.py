"""Graphs from other libraries, with their names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch_geometric.data import Data

from pyg_csc._graph.from_networkx import to_data
from pyg_csc._graph.names import named_data
from pyg_csc._utils.checks import check_weights, need
from pyg_csc._utils.files import PathLike, read_bytes
from pyg_csc.data import Vocab
from pyg_csc.io.edge_columns import Columns, find_columns, parse_columns
from pyg_csc.io.report import report


def as_graph(
    source: Any,
    *,
    directed: bool | None = None,
    weighted: bool | None = None,
    columns: Columns | None = None,
    bipartite: bool | None = None,
) -> Data:
    """Turns another library's graph into a ``Data`` with ``node_names`` and any ``edge_weight``.

    Args:
        source: A networkx graph, whose weights are its ``'weight'``. A SciPy sparse or NumPy matrix
            with a row for each source. A pandas ``DataFrame``: that matrix if its index is its
            columns, and else edges, in columns as :func:`read_edge_list` finds them.
        directed: For a table of edges, whether a row is a directed edge; by default it gives both
            directions, unless Gephi's ``Type`` says otherwise.
        weighted: ``False`` ignores any weights. ``True`` takes a table's third column for them.
        columns: For a table of edges, as in :func:`read_edge_list`.
        bipartite: Likewise. For a matrix, whether its rows and columns are two types of node,
            ``'source'`` and ``'target'``, such as users and items.

    Example:
        >>> import networkx as nx
        >>> import pyg_csc as csc
        >>> data = csc.io.as_graph(nx.Graph([('ann', 'bob'), ('bob', 'cy')]))
        >>> data.node_names, data.num_edges
        (['ann', 'bob', 'cy'], 4)
    """
    is_frame = hasattr(source, 'columns') and hasattr(source, 'index')
    is_table = any(option is not None for option in (directed, columns, bipartite))
    if is_frame and (
        is_table or len(source) != source.shape[1] or any(source.index != source.columns)
    ):
        return from_frame(source, 'the table', directed, weighted, columns, bipartite)
    if bipartite and not (directed or columns) and getattr(source, 'ndim', None) == 2:
        data = _from_sides(source)
        return data.update({'edge_weight': None}) if weighted is False else data
    if is_table:
        raise ValueError(
            'only a table of edges takes directed, columns or bipartite=False: leave out'
        )
    if is_frame and list(source.index) == [0, 1, 2][: len(source)]:
        raise ValueError('this may be edges or a matrix: pass directed= for edges, or to_numpy()')
    if hasattr(source, 'is_multigraph'):
        data = _from_networkx(source, weighted)
    elif is_frame:
        data = from_matrix(source.to_numpy(), list(map(str, source.index)))
    elif scipy.sparse.issparse(source) or isinstance(source, np.ndarray):
        data = from_matrix(source, None)
    else:
        kind = type(source).__name__
        raise TypeError(f'source must be a networkx graph, a matrix or a DataFrame, got {kind}')
    return data.update({'edge_weight': None}) if weighted is False else data


def from_frame(
    frame: Any,
    path: Any,
    directed: bool | None = None,
    weighted: bool | None = None,
    columns: Columns | None = None,
    bipartite: bool | None = None,
) -> Data:
    def refuse(row: int, fault: str) -> ValueError:
        hint = 'If a node is named NA, read the table with keep_default_na=False'
        return ValueError(f'{path}, row {row}: {fault}' + f'. {hint}' * ('node names' in fault))

    if frame.empty:
        raise ValueError(f'{path} is empty: it holds no edges')
    header = list(map(str, frame.columns))
    column = find_columns(frame, header, parse_columns(columns), weighted, bipartite, path)
    from pyg_csc.io.edge_table import table_graph  # pandas takes half a second to import.

    data = table_graph(column, refuse, directed, bipartite)
    report(path, 'a table of edges', [data], directed, column)
    return data


def read_parquet(path: PathLike, **options: Any) -> Data:
    with read_bytes(path) as file:
        try:
            frame = need('pyarrow.parquet', 'pyarrow', 'Parquet').read_table(file).to_pandas()
        except ValueError as error:
            raise ValueError(f'{path} cannot be read as Parquet: {error}') from None
    return from_frame(frame, path, **options)


def from_matrix(matrix: Any, names: list[str] | None) -> Data:
    """Weights that are all 1 are left out."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in 'biuf':
        raise ValueError(
            f'the matrix must be square and real, got {matrix.dtype} of shape {matrix.shape}'
        )
    if hasattr(matrix, 'check_format'):  # One from a damaged file would crash SciPy's loops.
        matrix.check_format()
    cells = scipy.sparse.coo_array(matrix.astype(np.float32))
    cells.eliminate_zeros()
    if not np.isfinite(cells.data).all():
        raise ValueError('the matrix holds NaN or infinity: put 0 where there is no edge')
    return named_data(
        edge_index=torch.from_numpy(np.stack(cells.coords, dtype=np.int64)),
        edge_weight=None if (cells.data == 1).all() else torch.from_numpy(cells.data),
        node_names=names,
        num_nodes=matrix.shape[0],
    )


def _from_sides(matrix: Any) -> Data:
    sides, cells = Vocab(['source', 'target']), scipy.sparse.coo_array(matrix)
    names = [f'{side}:{i}' for side, n in zip(sides, cells.shape, strict=True) for i in range(n)]
    data = from_matrix(scipy.sparse.block_array([[None, cells], [cells.T, None]]), names)
    node_type = torch.arange(2).repeat_interleave(torch.tensor(cells.shape))
    return data.update({'node_type': node_type, 'node_type_names': sides})


def weights_or_ones(values: Sequence[Any]) -> torch.Tensor | None:
    """An edge without a weight has 1, if any has one."""
    if all(value is None for value in values):
        return None
    try:
        return torch.tensor([1.0 if value is None else float(value) for value in values]).float()
    except (TypeError, ValueError) as error:
        raise ValueError(f'a weight is not a number ({error})') from None


def _from_networkx(graph: Any, weighted: bool | None) -> Data:
    data = to_data(graph, edge_attr='weight').update({'node_names': list(map(str, graph))})
    weights, data.edge_attr = data.edge_attr, None
    if weighted is not False and (found := weights_or_ones(weights)) is not None:
        check_weights('weight', found.numpy())
        data.edge_weight = found
    return data
