"""A loop's own source as plain Python, for work that takes less time than compiling it."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

# What a loop calls that exists only in compiled code, by its name there.
_STAND_INS: dict[str, Callable[..., Any]] = {
    'leading_zeros': lambda value: np.uint64(64 - int(value).bit_length()),
    'prefetch': lambda array, i: None,
    'uint32': lambda value: np.uint32(int(value) & 0xFFFF_FFFF),
    'uint64': lambda value: np.uint64(int(value) & 0xFFFF_FFFF_FFFF_FFFF),
}


def interpret(function: Any, *args: Any) -> Any:
    """Calls it with every helper uncompiled too. Integers wrap around, as in Numba."""
    with np.errstate(all='ignore'):
        return _plain(function)(*args)


def largest_array(*args: Any) -> int:
    """The usual measure of a loop's work. It looks into tuples."""
    arrays = [max(each.size, *each.shape) for each in args if isinstance(each, np.ndarray)]
    return max([0, *arrays, *(largest_array(*each) for each in args if isinstance(each, tuple))])


@functools.cache
def _plain(function: Any) -> Callable[..., Any]:
    used = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    helpers = {
        name: _plain(each.py_func) for name, each in used.items() if hasattr(each, 'py_func')
    }
    return FunctionType(function.__code__, function.__globals__ | helpers | _STAND_INS)
