"""Which nodes or links of a ``HeteroData`` are to be predicted."""

import copy
from typing import Any

from torch_geometric.data import HeteroData

from pyg_csc._benchmark.link_times import TIMES
from pyg_csc._graph.codes import edge_codes

_OF_LINKS = tuple(
    f'{sign}edge_label{end}' for sign in ('', 'pos_', 'neg_') for end in ('', '_index')
)


def target_type(graphs: list[Any], level: str, target: Any) -> Any:
    """The one that is named, or else the only one that could be meant."""
    data = graphs[0]
    if not isinstance(data, HeteroData):
        if target is not None:
            raise ValueError(f'target={target!r} names a type, and a Data has none: leave it out')
        return None
    if level == 'graph' or (level == 'node' and len(graphs) > 1):
        raise ValueError(
            'of a HeteroData, only the nodes or links of one graph are predicted: give one, or '
            'convert each with to_homogeneous()'
        )
    if level == 'node':
        found = [kind for kind, store in data.node_items() if 'y' in store]
    else:
        found = [kind for kind, store in data.edge_items() if set(_OF_LINKS) & set(store)]
        found = found or data.edge_types
    if target is None:
        found = [kind for i, kind in enumerate(found) if not _is_reverse(data, kind, found, i)]
    elif not (named := [kind for kind in found if target in (kind, *_names(kind))]):
        raise ValueError(f'target must be one of {found}, got {target!r}')
    else:
        found = named
    if not found:
        raise ValueError(f'no type has {level}s to predict: give a node type its y, or add edges')
    if len(found) > 1:
        raise ValueError(f'name the {level}s to predict with target= (--target): one of {found}')
    return found[0]


def with_one_target(data: Any, kind: Any) -> Any:
    """A copy in which no other type has labels of that level."""
    if kind is None:
        return data
    data = copy.copy(data)
    for store in data.node_stores if isinstance(kind, str) else data.edge_stores:
        for key in ('y',) if isinstance(kind, str) else _OF_LINKS:
            if store._key != kind:
                store.pop(key, None)
    return data


def with_edges_into(data: Any, kind: Any) -> Any:
    """If no edge type leads to a type of the target, those that leave it get their reverses."""
    unreached = set(ends_of(kind)) - {own[2] for own in data.edge_types}
    data = copy.copy(data)
    for (source, name, target), store in data.edge_items():
        if source in unreached:
            reverse = data[target, f'rev_{name}', source]
            reverse.update(
                {key: store[key] for key in store if key in ('edge_attr', 'edge_weight', *TIMES)}
            )
            reverse.edge_index = store.edge_index.flip(0)
    return data


def ends_of(kind: Any) -> list[Any]:
    """The node types that an item is made of, each once."""
    return list(dict.fromkeys(kind[::2])) if isinstance(kind, tuple) else [kind]


def _names(kind: Any) -> tuple[Any, ...]:
    return (kind[1], kind[::2]) if isinstance(kind, tuple) else ()


def _is_reverse(data: HeteroData, kind: Any, kinds: list[Any], place: int) -> bool:
    """Whether it is another of the edge types backwards. Of the two, ``rev_`` or the later is."""
    if isinstance(kind, str):
        return False
    for i, other in enumerate(kinds):
        is_first = (other[1].startswith('rev_'), i) < (kind[1].startswith('rev_'), place)
        if is_first and other[::2] == kind[::-2]:
            own, backwards = data[kind].edge_index, data[other].edge_index.flip(0)
            if edge_codes(own).unique().equal(edge_codes(backwards).unique()):
                return True
    return False
