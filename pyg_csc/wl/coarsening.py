from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.utils import scatter

from pyg_csc._graph.adjacency import adjacency_lists
from pyg_csc._graph.attributes import Attribute, id_keys, take_all
from pyg_csc._graph.inward import InwardData
from pyg_csc._utils.checks import check_choice, check_positive, check_type
from pyg_csc.wl.approximation import Weighted, check_room
from pyg_csc.wl.coarse_labels import KINDS, Labels, class_ids
from pyg_csc.wl.coloring import Coloring, by_first_appearance, first_members
from pyg_csc.wl.propagation import Propagated
from pyg_csc.wl.quotients import check_original, stored_attributes
from pyg_csc.wl.splitting import Splitting

_INPUTS = ('x', 'pos', 'edge_attr', 'edge_type')


def coarsen(
    data: Data,
    ratio: float = 0.05,
    *,
    num_colors: int | None = None,
    coloring: Coloring | None = None,
    train_mask: Tensor | None = None,
    guess: bool = True,
    labels: str | None = None,
    attrs: Collection[str] = (),
) -> Data:
    """A small graph to train a GNN on, which then runs on the whole.

    It has a node for each approximate colour. Nodes share one if their features, and those of their
    neighbours up to two hops, are close. Only the ``y`` of training nodes is read, and no
    attribute that might hold other labels passes into the result unless ``attrs`` names it.

    Args:
        data: The graph, as :func:`approximate` reads it. Each graph of a ``Batch`` is taken alone.
        ratio: The share of nodes to keep. No colour mixes classes, or labels in an ``x`` that is
            not float, so there are at least as many as those need.
        num_colors: The most nodes to keep, in place of ``ratio``.
        coloring: Colours of your own, from :func:`approximate`, in place of both.
        train_mask: The nodes whose ``y`` may be read, as a mask or as ids. By default that of
            ``data``; without one, no label is read.
        guess: Whether a linear model, fitted on the training nodes, gives each other node a class,
            so that every colour has one. Otherwise, and where ``y`` is not one class a node, a
            colour has the commonest class or the mean of its training nodes.
        labels: Whether ``y`` holds ``'classes'``, or ``'numbers'`` to be averaged. By default
            integers are classes, and so are floats that count from 0 or 1 with no gap. Other whole
            floats that repeat are refused.
        attrs: The attributes to keep besides ``x``, ``pos``, ``edge_attr`` and ``edge_type``.

    Returns:
        A ``Data``. Float attributes of the nodes are each colour's mean, and the rest its first
        node's. A colour has as many edges as its nodes have on average, spread evenly over theirs.
        So it suits layers that take no weights too; with ``edge_weight``, sums are right on
        average. ``lift_index`` has each original node's colour, ``count`` each colour's size, and
        ``error`` a bound on how far its nodes are from it. With labels there are ``y`` and
        ``train_mask``. Validate and test on ``data``.

    Example:
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> small = csc.wl.coarsen(KarateClub()[0], ratio=0.25)
        >>> small.x.shape, small.y.shape, small.lift_index.shape
        (torch.Size([8, 34]), torch.Size([8]), torch.Size([34]))
    """
    check_ratio(ratio)
    attrs = check_options(labels, attrs)
    if isinstance(data, Batch):
        if coloring is not None or train_mask is not None:
            raise ValueError('a Batch takes no coloring or train_mask: coarsen each graph')
        options: dict[str, Any] = {'num_colors': num_colors, 'guess': guess}
        options |= {'labels': labels, 'attrs': attrs}
        return Batch.from_data_list([coarsen(g, ratio, **options) for g in data.to_data_list()])
    graph = Weighted.of(data)
    check_original(data)
    size, device = len(graph.x), graph.source.device
    if size == 0:
        raise ValueError('the graph has no nodes to coarsen')
    known = Labels.of(data, train_mask, size, labels)

    if coloring is not None:
        lineage = check_type('coloring', coloring, Coloring, 'what approximate returns')._lineage
        if len(lineage.color) != size:
            raise ValueError(f'the coloring has {len(lineage.color)} nodes, and data {size}')
        color, place = coloring.color.cpu(), lineage.places().cpu()
    else:
        is_guessed = guess and known is not None and known.is_one_class
        seen = Propagated(graph.x, graph.label, graph.edges) if graph.x.size or is_guessed else None
        start = graph.label
        if seen is not None and known is not None and is_guessed:
            classes, ids = class_ids(known.y)
            guessed = seen.guess(known.nodes.numpy(), ids.numpy())
            known = known._replace(nodes=torch.arange(size), y=classes[guessed])
            start = np.unique(guessed * (start.max() + 1) + start, return_inverse=True)[1]
        count = max(round(ratio * size), 1)
        if num_colors is not None:
            count = check_room(num_colors, start, 'labels in x and classes')
        lineage = _split(graph, seen, start, count).lineage(torch.device('cpu'))
        color, place = by_first_appearance(lineage.color.long()), lineage.places()

    small = _quotient(data, graph, color, place, attrs)
    if known is not None:
        small.y, small.train_mask = known.pooled(color, small.num_nodes)
    elif _is_of_the_graph(data.y, size, len(graph.source)):
        small.y = data.y
    return small.to(device)


def check_options(labels: str | None, attrs: Collection[str]) -> tuple[str, ...]:
    if labels is not None:
        check_choice('labels', labels, KINDS)
    attrs = (attrs,) if isinstance(attrs, str) else tuple(attrs)
    if own := {'y', 'train_mask', 'lift_index', 'count', 'error', 'num_nodes'} & {*attrs}:
        raise ValueError(f'attrs names {min(own)!r}, which coarsen sets itself: leave it out')
    return attrs


def check_ratio(ratio: Any) -> float:
    if check_positive('ratio', ratio) > 1:
        raise ValueError(f'ratio is the share of nodes to keep, got {ratio}: or use num_colors=')
    return float(ratio)


def _is_of_the_graph(y: Any, num_nodes: int, num_edges: int) -> bool:
    """Whether ``y`` is a target of the whole graph, and no label for each node or edge."""
    if isinstance(y, Tensor | ndarray | list | tuple):
        shape = tuple(np.shape(y))
        return not shape or shape[0] == 1 or shape[0] not in (num_nodes, num_edges)
    return isinstance(y, int | float | str | np.number)


def _split(graph: Weighted, seen: Propagated | None, start: ndarray, count: int) -> Splitting:
    """By what a GNN would see while that differs, and then by the edges themselves."""
    if seen is None:
        return Splitting(graph.x, graph.edges, start).run(count)
    splitting = Splitting(seen.rows(), csr_array(graph.edges.shape), start)
    if splitting.run(count, 1e-4).counts[-1] < count:
        splitting.x, splitting.edges = graph.x, graph.edges
        splitting.run(count)
    return splitting


def _quotient(
    data: Data, graph: Weighted, color: Tensor, place: Tensor, attrs: Collection[str]
) -> Data:
    """``place`` orders the nodes so that those of related colours are near each other."""
    node, size, num_edges = first_members(color), color.bincount(), len(graph.source)
    edge, owner, weight, drift = _spread_edges(graph, color.numpy(), place.numpy(), size.numpy())
    source = color[graph.source.cpu()[edge]]

    stored, kept = (data._store, len(color), num_edges), {*_INPUTS, *attrs}
    if unknown := [key for key in attrs if key not in data or key in id_keys(*stored)]:
        reason = 'holds ids of the original nodes' if unknown[0] in data else 'data does not have'
        raise ValueError(f'attrs names {unknown[0]!r}, which {reason}: leave it out')
    nodes, edges = (
        {key: each for key, each in found.items() if key in kept}
        for found in stored_attributes(*stored, None, kept)
    )
    small = InwardData(**{key: data[key] for key in attrs})
    small.update({key: _pooled(each, color, node) for key, each in nodes.items()})
    small.update(take_all(edges, torch.from_numpy(edge)))
    like = (each for each in (graph.weight, data.x) if torch.is_tensor(each))
    dtype = next((each.dtype for each in like if each.is_floating_point()), torch.float32)
    small.edge_index = torch.stack([source, torch.from_numpy(owner)])
    small.edge_weight = torch.from_numpy(weight).to(dtype)
    small.num_nodes, small.lift_index, small.count = len(node), color, size

    own = torch.from_numpy(Splitting(graph.x, graph.edges, color.numpy()).run(0).error)
    small.error = (scatter(own, color, reduce='max') + torch.from_numpy(drift)).float()
    return small


def _spread_edges(
    graph: Weighted, color: ndarray, place: ndarray, size: ndarray
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The edges that the colours keep, those colours, and the weights; and for each colour, the L1
    distance of these from the mean of its nodes' edges.

    The edges into a colour are sorted by their sources' places, and cut into as many equal parts as
    a node has edges on average. Each part gives its middle edge, and its weight. For a stable
    colouring those are the edges of any one node, as in ``quotient``.
    """
    source, target = (each.numpy(force=True) for each in (graph.source, graph.target))
    column, row = place.astype(np.int32)[source], color.astype(np.int32)[target]
    _, edge, row = adjacency_lists(column, np.arange(len(row)), place.max() + 1, row)
    ptr, edge, column = adjacency_lists(row, edge, len(size), np.sort(column))
    given = np.ones(len(edge))
    if graph.weight is not None:
        given = graph.weight.flatten().cpu().double().numpy(force=True)[edge]

    total = np.diff(ptr)
    degree = np.rint(total / size).astype(np.int64)
    owner, first = np.arange(len(size)).repeat(degree), np.r_[0, degree.cumsum()]
    weight = width = total[owner] / degree[owner]
    low = ptr[owner] + width * (np.arange(len(owner)) - first[owner])
    if graph.weight is not None:
        bounds = np.interp([low, low + width], np.arange(len(edge) + 1), np.r_[0, given.cumsum()])
        weight = bounds[1] - bounds[0]
    middle, shape = (low + width / 2).astype(np.int64), (len(size), place.max() + 1)
    kept = csr_array((weight.copy(), column[middle], first.astype(np.int32)), shape)
    pooled = csr_array((given, column, ptr), shape)
    for matrix in (kept, pooled):
        matrix.sum_duplicates()
    drift = abs(pooled - kept).sum(axis=1) / size
    return edge[middle].astype(np.int64), owner, weight / size[owner], drift


def _pooled(attribute: Attribute, color: Tensor, node: Tensor) -> Any:
    value, dim = attribute
    if not (isinstance(value, Tensor) and value.is_floating_point()):
        return attribute.take(node)
    wide = value.detach().to_dense().to(torch.promote_types(value.dtype, torch.float32))
    return scatter(wide, color.to(value.device), dim, len(node), 'mean').to(value.dtype)
