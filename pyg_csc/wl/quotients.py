import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._checks import check_type
from pyg_csc._edges import edges_of
from pyg_csc.wl.coloring import by_first_appearance, first_members
from pyg_csc.wl.graph import to_graph
from pyg_csc.wl.labels import label_ids
from pyg_csc.wl.refinement import check_rounds, run_rounds

_EDGE_LABELS = ('edge_attr', 'edge_weight', 'edge_type')


def quotient(data: Data, num_rounds: int | None = None, *, twins: bool = True) -> Data:
    """Compresses a graph or a ``Batch`` to a node for each colour, for a GNN to run on.

    For a message-passing model of at most ``num_rounds`` layers, outputs and parameter gradients
    are those on the original::

        q = quotient(data, num_rounds=3)
        model(q.x, q.edge_index)[q.lift_index]  # equals model(data.x, data.edge_index)

    GCN needs one round more than it has layers, since it reads its neighbours' degrees. Layers
    that look across nodes in other ways, such as dropout and batch norm in training, do differ.

    Args:
        data: The graph. Colours start from ``x``. Any ``edge_attr``, ``edge_weight`` and
            ``edge_type`` are edge labels.
        num_rounds: The model's depth; by default the result is good for any.
        twins: Arcs between two nodes of one colour would become self-loops, which GCN and GAT
            treat specially. So such a colour gets a second node, for its arcs to come from.
            ``False`` gives exactly one node a colour, which is right for GIN and GraphSAGE.

    Returns:
        A ``Data`` with the quotient's ``x``, ``edge_index`` and edge labels; ``lift_index``, the
        quotient's node for each original one; and ``count``, how many each stands for. All other
        attributes, such as ``y``, masks and ``batch``, are the original's, for lifted results.
    """
    check_type('data', data, Data, 'a Data or a Batch')
    source, target, value, num_nodes = edges_of(data)
    source, target = source.long(), target.long()
    labels = {key: data[key] for key in _EDGE_LABELS if key in data}
    if value is not None:
        labels.setdefault('edge_weight', value)
    is_loop = source == target
    columns = [is_loop.long() * twins]
    for key, rows in labels.items():
        columns.append(label_ids(key, rows, source.device))
        if len(rows) != len(source):
            raise ValueError(
                f'{key} must have a row for each of {len(source)} edges, got {len(rows)}'
            )
    graph = to_graph(torch.stack([source, target]), data.x, torch.stack(columns, dim=1), num_nodes)
    color = by_first_appearance(run_rounds(graph, check_rounds(num_rounds), 'in').color.long())

    # Each colour keeps the arcs that arrive at its first node.
    node = first_members(color)
    arc = (node[color[target]] == target).nonzero().flatten()
    edge_index = color[torch.stack([source[arc], target[arc]])]
    if twins:
        edge_index, node, arc = _add_twins(edge_index, node, arc, is_loop[arc])

    result = Data.from_dict({key: item for key, item in data if key != 'adj_t'})
    result.edge_index, result.num_nodes = edge_index, len(node)
    result.lift_index, result.count = color, color.bincount(minlength=len(node))
    if data.x is not None:
        result.x = _take(data.x, node)
    for key, rows in labels.items():
        result[key] = _take(rows, arc)
    return result


def _add_twins(
    edge_index: Tensor, node: Tensor, arc: Tensor, is_loop: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Two nodes of a colour take its inner arcs from each other, and all others alike."""
    source, target = edge_index
    is_inner = (source == target) & ~is_loop
    doubled = target[is_inner].unique()
    twin = torch.full_like(node, -1)
    twin[doubled] = len(node) + torch.arange(len(doubled), device=node.device)
    copied = twin[target] >= 0
    to_first = torch.stack([torch.where(is_inner, twin[source], source), target])
    to_twin = torch.stack([torch.where(is_loop, twin[source], source), twin[target]])[:, copied]
    return (
        torch.cat([to_first, to_twin], dim=1),
        torch.cat([node, node[doubled]]),
        torch.cat([arc, arc[copied]]),
    )


def _take(rows: Tensor | list, index: Tensor) -> Tensor | list:
    return (
        rows.index_select(0, index)
        if isinstance(rows, Tensor)
        else [rows[i] for i in index.tolist()]
    )
