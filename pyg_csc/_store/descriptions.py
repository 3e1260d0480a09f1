"""Parts that describe themselves, and are built again from their descriptions.

A description is a flat dictionary of tensors and of what JSON holds::

    {'class': 'LGAL', 'tied': False, 'aggr.class': 'Aggregator', 'aggr.aggr': 'mean', ...}

A class is only ever looked up by its name, among those that the caller gives.
"""

import contextlib
import inspect
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from pyg_csc._store.container import damaged
from pyg_csc._utils.files import PathLike

Description = dict[str, Any]


class Configurable:
    """The base of what has a ``config()``.

    Attributes:
        incidental: What is stored with a part, but has no bearing on the steps of a run.
    """

    incidental: tuple[str, ...] = ()

    def config(self) -> dict[str, Any]:
        """The arguments that build this again. A subclass needs no method of its own if it keeps
        each argument as an attribute of the same name.

        Example:
            >>> import pyg_csc as csc
            >>> csc.nn.MetricLoss(max_score=2.0).config()
            {'max_score': 2.0}
        """
        return kept_arguments(self)

    def stored(self) -> dict[str, Any]:
        """What a file holds of this, beside its ``state_dict``."""
        return config_of(self)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        """Builds it again from what :meth:`stored` gave."""
        return construct(cls, stored)

    def adopt(self, description: Description, path: object) -> None:
        """Before the weights of a file are loaded, takes over the settings that they depend on."""


def argument_names(owner: type) -> list[str]:
    """The arguments of a class that belong in its config. Positional-only ones do not."""
    parameters = list(inspect.signature(owner.__init__).parameters.values())[1:]  # type: ignore[misc]
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def kept_arguments(part: Any) -> dict[str, Any]:
    """The attributes named after an argument of a constructor, unless training changes them."""
    names = getattr(part, '_argument_names', argument_names)
    state = part.state_dict(keep_vars=True) if isinstance(part, Module) else {}
    return {
        name: getattr(part, name)
        for owner in type(part).__mro__
        for name in names(owner)
        if hasattr(part, name) and name not in state
    }


def config_of(part: Any) -> dict[str, Any]:
    return part.config() if _has_config(part) else kept_arguments(part)


def lost_arguments(part: Any, config: Mapping[str, Any]) -> list[str]:
    """Those arguments of a part's constructor that its config lacks."""
    names = getattr(part, '_argument_names', argument_names)
    return [name for name in names(type(part)) if name not in config]


def construct(cls: Any, config: Mapping[str, Any], *first: Any) -> Any:
    """Calls a class with as much of a config as it takes. A subclass may fix the rest itself."""
    with contextlib.suppress(TypeError):
        return cls(*first, **config)
    return cls(*first, **{name: config[name] for name in argument_names(cls) if name in config})


def describe(part: Any, is_whole: bool = True) -> Description:
    """All that a file holds of a part or, if not whole, only what bears on the steps of a run."""
    return {key[1:]: value for key, value in _entries(part, '', is_whole, ())}


def _entries(value: Any, key: str, is_whole: bool, above: tuple) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Tensor):
        yield key, value.detach()
    elif isinstance(value, np.ndarray) and value.dtype.kind in 'biuf':
        yield from [(f'{key}.class', 'ndarray'), (f'{key}.values', torch.from_numpy(value.copy()))]
    elif (plain := _as_json(value)) is not NotImplemented:
        yield key, plain
    else:
        yield f'{key}.class', name_of(value)
        if not (isinstance(value, Module) or _has_config(value)) or id(value) in above:
            return
        config = (
            value.stored() if is_whole and isinstance(value, Configurable) else config_of(value)
        )
        for name, each in config.items():
            if is_whole or name not in getattr(value, 'incidental', ()):
                yield from _entries(each, f'{key}.{name}', is_whole, (*above, id(value)))
        if isinstance(value, Module) and lost_arguments(value, config):
            # Its attributes then tell whether it was built alike.
            numbers = {k: v for k, v in vars(value).items() if isinstance(v, int | float | str)}
            yield from ((f'{key}.vars.{k}', v) for k, v in numbers.items() if k != 'training')


def _as_json(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, default=np.generic.item))
    except (TypeError, ValueError):
        return NotImplemented


def _has_config(part: Any) -> bool:
    return inspect.ismethod(getattr(part, 'config', None))


def name_of(value: Any) -> str:
    """Of a class, a function, or an instance's class."""
    return getattr(value, '__name__', type(value).__name__)


def split_tensors(description: Description) -> tuple[Description, dict[str, Tensor]]:
    """The entries that JSON holds, and copies of the tensors."""
    tensors = {k: v.to_dense().clone() for k, v in description.items() if isinstance(v, Tensor)}
    return {k: v for k, v in description.items() if k not in tensors}, tensors


def build(description: Description, known: Mapping[str, Any], path: PathLike, kind: str) -> Any:
    """The part that a file describes. ``known`` has a class, or a ready part, for each name."""
    try:
        with torch.random.fork_rng([]):  # New layers draw weights that the file's then replace.
            return _build(description, known, '')
    except (AttributeError, IndexError, KeyError, TypeError):
        raise damaged(path, kind) from None
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None


def _build(description: Description, known: Mapping[str, Any], path: str) -> Any:
    """``path`` is the part's name in the one that holds it, and empty for the outermost."""
    name = description['class']
    if name == 'ndarray':
        return description['values'].numpy()
    if name not in known:
        raise ValueError(
            f'its {path or "class"} is a {name}, which no file can hold: give parts=[{name}]'
        )
    part, wanted = known[name], digest(description)
    remedy = f'give it as it was built, as parts=[{name}(...)]'
    if inspect.isclass(part):
        config = {key: value for key, value in description.items() if '.' not in key}
        del config['class']
        for inner, _, last in (key.partition('.') for key in description):
            if last == 'class':
                if path and (own := description[f'{inner}.class']) not in (*known, 'ndarray'):
                    raise ValueError(f'its {path} holds a {own}: give parts=[{own}], or {remedy}')
                config[inner] = _build(within(description, f'{inner}.'), known, inner)
        try:
            part = (
                part.restored(config) if issubclass(part, Configurable) else construct(part, config)
            )
        except TypeError as error:
            raise ValueError(f'cannot build {path or name} ({error}): {remedy}') from None
    else:
        wanted = {key: value for key, value in wanted.items() if 'vars' not in key.split('.')}
    if not path:  # The model itself takes over some of its description only with its weights.
        wanted = {key: value for key, value in wanted.items() if key.startswith('vars.')}
    if wanted and (found := difference(wanted, digest(describe(part)))):
        raise ValueError(f'{name}.{found[0]} was {found[1]!r}, and is now {found[2]!r}: {remedy}')
    return part


def within(entries: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {k.removeprefix(prefix): v for k, v in entries.items() if k.startswith(prefix)}


def digest(description: Description) -> Description:
    """For comparing: a part as its class's name, and a tensor as a checksum of its values."""
    return {
        key.removesuffix('.class'): (
            f'checksum {checksum(value.cpu().double())}' if isinstance(value, Tensor) else value
        )
        for key, value in description.items()
    }


def checksum(*arrays: Any) -> int:
    code = 0
    for each in arrays:
        each = each.to_dense().numpy(force=True) if isinstance(each, Tensor) else each
        code = zlib.crc32(np.ascontiguousarray(each).data, code)
    return code


def difference(old: Description, new: Description) -> tuple[str, Any, Any] | None:
    """The first key on which two digests disagree, and its values. Floats agree to five digits."""
    for key in old:
        a, b = old[key], (new if key in new else old)[key]
        is_float = isinstance(a, float) and isinstance(b, float)
        if not (math.isclose(a, b, rel_tol=1e-5) or a != a if is_float else a == b):
            return key, a, b
    return None
