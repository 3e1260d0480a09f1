"""Argument checks. Each error names the argument, its value and what would do."""

import importlib
import math
import operator
from collections.abc import Callable, Collection
from numbers import Real
from typing import Any, TypeVar

from numpy import ndarray

T = TypeVar('T')

MAX_NODES = 2**31 - 1  # The compiled loops hold ids in 32 bits.
# Beyond these, merely building a network would take minutes.
MAX_DEPTH, MAX_WIDTH = 1000, 1 << 14


def check_int(name: str, value: Any, minimum: int = 1, maximum: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not hasattr(value, '__index__'):
        raise TypeError(f'{name} must be an integer, got {value!r}')
    if value < minimum:
        raise ValueError(f'{name} must be at least {minimum:,}, got {value:,}')
    if value > maximum:
        raise ValueError(f'{name} must be at most {maximum:,}, got {value:,}')
    return operator.index(value)


def check_amount(name: str, value: Any) -> int:
    """A number of things to draw, or -1 for all of them."""
    if check_int(name, value, -1, MAX_NODES) == 0:
        raise ValueError(f'{name} must be at least 1, or -1 for all, got 0')
    return operator.index(value)


def check_positive(name: str, value: Any, *, or_zero: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f'{name} must be a number, got {value!r}')
    number = float(value)
    if not math.isfinite(number) or number < 0 or (number == 0 and not or_zero):
        bound = 'at least 0' if or_zero else 'above 0'
        raise ValueError(f'{name} must be finite and {bound}, got {value}')
    return number


def check_share(name: str, value: Any) -> float:
    if check_positive(name, value, or_zero=True) >= 1:
        raise ValueError(f'{name} is a share of all tokens, such as 1e-4, got {value}')
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f'{name} must be one of {", ".join(map(repr, choices))}, got {value!r}')
    return value


def check_type(name: str, value: T, expected: type | tuple[type, ...], remedy: str) -> T:
    if not isinstance(value, expected):
        raise TypeError(f'{name} must be {remedy}, got {type(value).__name__}')
    return value


def check_weights(name: str, values: ndarray) -> None:
    """Accepts a vector of finite numbers, none below zero."""
    if values.ndim != 1:
        raise ValueError(f'{name} must be a vector, got shape {list(values.shape)}')
    good = (values >= 0) & (values < math.inf)
    if not good.all():
        index = good.argmin()
        raise ValueError(f'{name}[{index}] is {values[index]}: each must be finite and at least 0')


def need(module: str, package: str, work: str) -> Any:
    """Imports a module of an optional package."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            f'{work} needs {package}: pip install {package}', name=module
        ) from None


class _Checked:
    def __init__(self, check: Callable[..., Any] | None, options: dict[str, Any]) -> None:
        self.check, self.options = check, options

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, instance: Any, value: Any) -> None:
        if self.check is not None:
            value = self.check(self.name, value, **self.options)
        elif not _is_same(value, vars(instance).get(self.name, value)):
            kind = type(instance).__name__
            raise AttributeError(f'{self.name} is read-only: for another, build a new {kind}')
        vars(instance)[self.name] = value


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (isinstance(a, Real) and isinstance(b, Real) and a == b)


def checked(check: Callable[..., Any], **options: Any) -> Any:
    """An attribute that is checked whenever it is set, since a compiled loop trusts it."""
    return _Checked(check, options)


def read_only() -> Any:
    """An attribute that is set once, since others are derived from it."""
    return _Checked(None, {})
