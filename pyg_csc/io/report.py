"""One line on how a file of graphs was understood."""

import logging
from typing import Any

from torch_geometric.data import Data
from torch_geometric.utils import is_undirected

from pyg_csc._utils.files import PathLike, log
from pyg_csc._utils.text import counted


def report(
    path: PathLike,
    kind: str,
    graphs: list[Data],
    directed: bool | None = None,
    columns: dict[str, Any] | None = None,
) -> None:
    if not log.isEnabledFor(logging.INFO):
        return
    if directed is None:
        directed = not all(is_undirected(graph.edge_index) for graph in graphs if graph.num_edges)
    if columns:
        used = (f'{role}={column.name}' for role, column in columns.items())
        kind += f' with the columns {",".join(used)}'
    edges = sum(
        g.num_edges if directed else int(g.edge_index.diff(dim=0).ge(0).sum()) for g in graphs
    )
    edge = 'weighted ' * ('edge_weight' in graphs[0]) + 'un' * (not directed) + 'directed edge'
    nodes = counted(sum(graph.num_nodes for graph in graphs), 'node')
    sizes = f'{len(graphs):,} graphs, ' * (len(graphs) > 1) + nodes
    if types := len(graphs[0].get('node_type_names', ())):
        sizes += f' of {"two" if types == 2 else types} kind{"s" * (types > 1)}'
    log.info(f'{path}: {kind}; {sizes}, {counted(edges, edge)}')
