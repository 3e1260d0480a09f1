from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch
from numpy import ndarray
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data

from pyg_csc._graph.edges import edges_of
from pyg_csc._graph.weights import edge_weights
from pyg_csc._utils.checks import check_choice, check_int, check_positive, check_type
from pyg_csc._utils.devices import has_double, in_double
from pyg_csc.wl.coloring import Coloring
from pyg_csc.wl.features import as_features, edge_matrix, finite
from pyg_csc.wl.graph import end_to_end
from pyg_csc.wl.labels import label_ids
from pyg_csc.wl.refinement import DIRECTIONS, refine
from pyg_csc.wl.splitting import Splitting


def approximate(
    data: Data,
    num_colors: int | None = None,
    *,
    tolerance: float | None = None,
    direction: str = 'both',
) -> Coloring:
    """Colours the nodes so that those of one colour see *nearly* the same.

    A node has features, and a sum of weights from each colour. Its error is the greater of its
    distances from its colour's mean in the two: Euclidean in the first, and L1 in the second. Each
    pass cuts the widest colours in two, as in quasi-stable colouring (`Kayali and Suciu, 2022
    <https://arxiv.org/abs/2211.11912>`_), so the colourings are nested, and ``color_at`` gives the
    coarser ones. It runs on the CPU, in time near-linear in the edges.

    Args:
        data: A graph or a ``Batch``. A float ``x`` is the features, and any other is labels, which
            no colour mixes; nor does one mix ``node_type``. It reads ``edge_weight``, a sparse
            matrix's values or ``from_networkx``'s ``weight``, and no ``edge_attr``.
        num_colors: The most colours.
        tolerance: The error at which to stop. At 0 this is :func:`refine`, with the weights as
            labels.
        direction: As in :func:`refine`. On an undirected graph each edge counts once.

    Returns:
        A ``Coloring`` with the largest ``error``, and each node's as ``node_error``.

    Notes:
        The error bounds any model. Let each layer be h(v) ← φ(h(v), Σ w(u, v) h(u)), where φ has
        the Lipschitz constants A and B. Let ε be the largest ``error`` of the coarsened graph, Δ
        the largest sum of absolute weights into a node, and Mₜ the greatest length of a state on
        the coarsened graph after t layers. Each neighbour is within eₜ of its colour, and the
        weights by colour differ by at most ε. So a node's state is within eₜ of its colour's, where
        e₀ = ε and eₜ₊₁ = (A + BΔ) eₜ + B Mₜ ε. For a mean or GCN's normalisation, coarsen the graph
        with those weights. The bound says much where a graph is symmetric up to noise, and little
        on a citation graph.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> from torch_geometric.data import Data
        >>> path = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
        >>> data = Data(x=torch.tensor([[1.0], [5.0], [1.2]]), edge_index=path)
        >>> found = csc.wl.approximate(data, tolerance=0.5)
        >>> found.color.tolist(), round(found.error, 3)
        ([0, 1, 0], 0.1)
    """
    check_choice('direction', direction, DIRECTIONS)
    if num_colors is None and tolerance is None:
        raise ValueError('give num_colors or tolerance; for the exact colours there is refine')
    tolerance = check_positive('tolerance', 0 if tolerance is None else tolerance, or_zero=True)
    graph = Weighted.of(data)
    size, device = len(graph.x), graph.source.device
    if num_colors is None and tolerance == 0:
        edges = torch.stack([graph.source, graph.target])
        x = np.c_[graph.label, graph.x] if graph.x.size else graph.label
        found = refine(edges, torch.from_numpy(x), graph.weight, size, direction=direction, atol=0)
        return found._with_errors(in_double(torch.zeros(size, device=device)))

    count = size if num_colors is None else check_room(num_colors, graph.label, 'labels in x')
    inward = graph.edges
    sides = {'in': [inward], 'out': [inward.T], 'both': [inward, inward.T]}[direction]
    if direction == 'both' and (inward != inward.T).nnz == 0:
        sides = [inward]
    matrix = csr_array(scipy.sparse.hstack([each.tocsr() for each in sides], format='csr'))
    done = Splitting(graph.x, matrix, graph.label).run(count, tolerance)
    return Coloring(done.lineage(device), None, None)._with_errors(
        torch.tensor(done.error).to(device if has_double(device) else 'cpu')
    )


class Weighted(NamedTuple):
    """A graph, checked, with floats where exact refinement has labels."""

    source: Tensor
    target: Tensor
    weight: Tensor | None
    edges: csr_array  # A row for each target.
    x: ndarray  # With no columns, where there are no features.
    label: ndarray  # Dense ids.

    @classmethod
    def of(cls, data: Data) -> 'Weighted':
        check_type('data', data, Data, 'a Data; a HeteroData has to_homogeneous()')
        source, target, _, size = edges = edges_of(data)
        weight, given = data.get('edge_weight'), end_to_end(data.x, data, size)
        if weight is None:  # An edge_attr holds features here, and never weights.
            weight = edge_weights(data.to_dict() | {'edge_attr': None}, edges)
        if given is not None and len(given) != size:
            raise ValueError(f'x must have a row for each of {size} nodes, got {len(given)}')
        x, label = as_features(given), np.zeros(size, np.int64)
        if x is None and given is not None:
            label = label_ids('x', given, torch.device('cpu')).numpy()
        if 'node_type' in data:
            label = label_ids(
                'node_type', np.c_[label, data.node_type.cpu()], torch.device('cpu')
            ).numpy()
        x = np.empty((size, 0), np.float32) if x is None else finite('x', x)
        return cls(source, target, weight, edge_matrix(source, target, weight, size), x, label)


def check_room(num_colors: Any, start: ndarray, what: str) -> int:
    if check_int('num_colors', num_colors) < (least := int(start.max(initial=-1)) + 1):
        raise ValueError(
            f'num_colors is {num_colors:,}, but no colour mixes the {least:,} {what}: ask for '
            'more, or pass x.float() if it holds amounts'
        )
    return int(num_colors)
