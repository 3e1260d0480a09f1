import copy
from typing import Any

import numpy as np
import torch

from pyg_csc._study.batches import Transform
from pyg_csc._study.items import Items
from pyg_csc._utils.checks import check_int
from pyg_csc.audit.comparison import examine
from pyg_csc.audit.ladder import ladder
from pyg_csc.audit.placement import Placement
from pyg_csc.wl.equivalence import WLTest


def place(
    encoder: Any,
    *,
    transform: Transform | None = None,
    num_copies: int = 8,
    batch_size: int = 64,
    seed: int = 0,
) -> Placement:
    """Places a model among the tests from 1-WL to isomorphism, and finds what it cannot count.

    The graphs are built in and have no labels: all of up to six nodes, and 120 pairs of Fürer
    graphs of up to 96. A test tells a pattern's Fürer graph from the twisted one exactly when it
    counts the pattern's homomorphisms (`Zhang et al., 2024 <https://arxiv.org/abs/2401.08514>`_).
    The result speaks of these weights on these graphs: a deeper model may get further, and so may
    one in float64. The arguments are those of :func:`compare`.

    Example:
        >>> import pyg_csc as csc
        >>> found = csc.audit.place(csc.models.CSCNet(1, 16, num_layers=5).double())
        >>> found.matches, found.within, 'cycle3' in found.cannot_count
        ('1-wl', '1-wl', True)
    """
    suite = ladder()
    graphs = [copy.copy(graph) for graph in suite.graphs]
    widths = (getattr(each, 'edge_dim', None) for each in getattr(encoder, 'modules', tuple)())
    if (width := next(filter(None, widths), None)) and transform is None:
        for graph in graphs:
            graph.edge_attr = torch.ones(graph.num_edges, max(width, 1))
    options = (transform, check_int('num_copies', num_copies, 8), batch_size, seed)
    items, ids = Items(graphs, 'graph'), np.arange(len(graphs))
    items.names = [
        f'the {name}' if 'Fürer' in name else f'graph {name} of the atlas' for name in suite.names
    ]
    return Placement(
        examine(encoder, items, WLTest('isomorphism'), None, ids, suite.group, *options)
    )
