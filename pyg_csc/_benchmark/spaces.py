"""What a search may choose: as the caller writes it, and for the reference models."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from pyg_csc._benchmark.protocol import Protocol, Settings
from pyg_csc._utils.checks import check_type

_OF_THE_DATA = ('in_channels', 'out_channels', 'edge_dim')
_FRACTIONS = ('lr', 'weight_decay', 'dropout')  # Their ranges are of floats, however written.
_DEPTHS = {'graph': [2, 3, 4, 6], 'node': [1, 2, 3, 4, 6, 8, 12], 'link': [1, 2, 3, 4]}


class Range(NamedTuple):
    low: Any
    high: Any
    is_log: bool


Space = dict[str, list[Any] | Range]


def read_space(search: Any) -> Space:
    check_type('search', search, Mapping, 'a dictionary of names and values')
    return {name: _values(name, values) for name, values in search.items()}


def usual_space(protocol: Protocol, is_reference: bool) -> Space:
    """After Luo, Shi and Wu (2024). A setting that the caller gave has the values given."""
    depths = _DEPTHS[protocol.level]
    space: dict[str, Any] = {
        'hidden_channels': [64, 128, 256],
        'num_layers': list(range(1, protocol.num_hops + 1)) if protocol.num_hops else depths,
        'dropout': (0, 0.8 if protocol.level == 'node' else 0.5),
        'lr': (1e-3, 2e-2, 'log'),
        'weight_decay': [0.0, 5e-5, 5e-4, 5e-3],
    }
    if is_reference:
        space |= {'residual': [False, True], 'norm': [None, 'layer_norm', 'batch_norm']}
    return read_space(space | protocol.given)


def usual_starts(level: str) -> list[Settings]:
    """The first trials: a shallow plain network, and the deepest residual one."""
    names = ('num_layers', 'residual', 'norm', 'dropout', 'lr', 'weight_decay')
    is_node = level == 'node'
    shallow = (2, False, None, 0.5 * is_node, 0.01 if is_node else 0.003, 5e-4 * is_node)
    deep = (_DEPTHS[level][-1], True, 'batch_norm', 0.3 * is_node, 0.005, 0.0)
    return [dict(zip(names, each, strict=True), hidden_channels=64) for each in (shallow, deep)]


def examples(space: Space) -> list[Settings]:
    """Settings that have between them every choice, but of many numbers only the first four."""
    lists = [own for own in space.values() if isinstance(own, list)]
    count = max((min(len(own), 4) if are_numbers(own) else len(own) for own in lists), default=1)
    return [
        {k: own.low if isinstance(own, Range) else own[i % len(own)] for k, own in space.items()}
        for i in range(count)
    ]


def described(value: Any) -> Any:
    """Settings or a space, in the types that JSON has."""
    if isinstance(value, Range):
        return {'low': value.low, 'high': value.high, 'log': value.is_log}
    if isinstance(value, Mapping):
        return {str(name): described(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(described, value))
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return getattr(value, '__name__', None) or repr(value)


def _values(name: Any, values: Any) -> list[Any] | Range:
    if check_type('a name in search', name, str, 'a string') in _OF_THE_DATA:
        raise ValueError(f'{name} follows from the data: leave it out of search')
    values = values.tolist() if hasattr(values, 'tolist') else values  # An array or a tensor.
    if isinstance(values, list | range) and len(values):
        return sorted(set(values)) if are_numbers(values) else list(values)
    is_range = isinstance(values, tuple) and len(values) > 1 and are_numbers(values[:2])
    if not is_range or values[2:] not in ((), ('log',)):
        raise ValueError(
            f'search[{name!r}] must be a list of choices, a range (low, high), or (low, high, '
            f"'log'); got {values!r}"
        )
    low, high, is_log = values[0], values[1], len(values) == 3
    if not (0 if is_log else -math.inf) < low <= high < math.inf:
        rule = '0 < low <= high' if is_log else 'low <= high'
        raise ValueError(f'search[{name!r}] must be a finite range with {rule}, got {values!r}')
    is_whole = name not in _FRACTIONS and isinstance(low, Integral) and isinstance(high, Integral)
    kind = int if is_whole else float
    return Range(kind(low), kind(high), is_log)


def are_numbers(values: Any) -> bool:
    return all(isinstance(each, Real) and not isinstance(each, bool) for each in values)
