"""Which attribute of a graph weighs its edges."""

import copy
from typing import Any

import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._graph.edges import Edges, edges_of, weight_vector
from pyg_csc._utils.checks import check_weights

_NAMES = ('weight', 'weights', 'edge_weights')  # The first is that of from_networkx.


def edge_weights(store: Any, edges: Edges, is_of_edges: bool = False) -> Any:
    """A sparse matrix's values, ``edge_weight``, or the weights under another usual name; or None.

    Raises where an attribute may or may not be the weights. With ``is_of_edges``, the store has no
    attribute of the nodes under such a name.
    """
    given = store.get('edge_weight') if edges.value is None else edges.value
    size = len(edges.source)
    if given is not None or size == 0:
        return given
    found = {name: each for name in _NAMES if (each := _numbers(store, name, size)) is not None}
    if not found:
        if _may_be_weights(store.get('edge_attr'), size):
            raise ambiguous_weights(
                'edge_attr', 'may hold weights, or features such as lengths', size
            )
        return None
    (name, weight), *others = found.items()
    if any(not weight.equal(each.to(weight)) for _, each in others):
        raise ambiguous_weights(name, f'differs from its {others[0][0]}', size)
    if size == edges.num_nodes and not is_of_edges and 'edge' not in name:
        if weight.min() == weight.max():
            return None
        raise ambiguous_weights(
            name, f'may belong to its {size} nodes or to its {size} edges', size
        )
    check_weights(name, weight.detach().cpu().double().numpy())
    return weight if weight.is_floating_point() else weight.to(torch.get_default_dtype())


def with_edge_weight(data: Any) -> Any:
    """A ``Data`` whose weights are its ``edge_weight``, so that each part of it has the same."""
    edges = edges_of(data)
    if edges.value is not None or data.get('edge_weight') is not None:
        return data
    return copy.copy(data).update({'edge_weight': edge_weights(data, edges)})


def weight_array(weight: Any, num_edges: int, name: str = 'edge_weight') -> ndarray:
    """Weights of any form as a vector of float64, or of float32 if they are that already."""
    if not (isinstance(weight, Tensor) and weight.dtype == torch.float32):
        weight = torch.as_tensor(weight, dtype=torch.float64, device='cpu')
    return weight_vector(weight, num_edges, name).numpy(force=True)


def _numbers(store: Any, name: str, size: int) -> Tensor | None:
    """An attribute as a vector, if it has one entry for each edge."""
    value = store.get(name)
    shape = [len(value)] if isinstance(value, list | tuple) else list(getattr(value, 'shape', ()))
    if shape not in ([size], [size, 1]):
        return None
    try:
        return torch.as_tensor(value).reshape(size)
    except (TypeError, ValueError, RuntimeError):
        raise ambiguous_weights(name, 'does not hold a number for each edge', size) from None


def _may_be_weights(value: Any, size: int) -> bool:
    """Whole numbers are labels, except in the column of ``from_networkx(group_edge_attrs=)``."""
    if not isinstance(value, Tensor) or list(value.shape) not in ([size], [size, 1]):
        return False
    if value.is_floating_point():
        return bool(0 <= value.min() < value.max())
    return value.dim() == 2 and bool(0 < value.min() < value.max())


def ambiguous_weights(name: str, reason: str, size: int) -> ValueError:
    return ValueError(
        f"the graph's {name} {reason}. Set edge_weight: to the weights, as in data.edge_weight = "
        f'data.{name}; or, for edges that all count alike, to torch.ones({size})'
    )
