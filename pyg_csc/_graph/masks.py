"""Nodes that a caller chose, by a mask or by their ids."""

from typing import Any

import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._graph.edges import check_ids


def mask_or_ids(name: str, nodes: Any, num_nodes: int) -> Tensor:
    """A boolean mask, or checked ids in int64.

    A 0 or a 1 for each node is a mask in any dtype, except that the integers of a graph with one
    or two nodes are ids, since there are no others.
    """
    nodes = torch.as_tensor(nodes.copy() if isinstance(nodes, ndarray) else nodes)
    if nodes.dim() == 1:
        is_binary = bool(((nodes == 0) | (nodes == 1)).all())
        is_mask = nodes.dtype == torch.bool or (
            len(nodes) > 0
            and (nodes.is_floating_point() or (is_binary and nodes.dtype == torch.uint8))
        )
        if is_binary and len(nodes) == num_nodes and (is_mask or num_nodes > 2):
            return nodes.bool()
        if not is_mask:
            return check_ids(name, nodes.long(), num_nodes)
    raise ValueError(
        f'{name} must be a vector of ids or a mask of {num_nodes} nodes, got {nodes.dtype} of '
        f'shape {list(nodes.shape)}: give ids as int64, and of several masks choose one split, as '
        'with train_mask[:, 0]'
    )
