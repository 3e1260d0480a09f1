"""Rows of floats as decimal text, some twenty times faster than string formatting."""

import math

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import inline, jit

_DIGITS = 9  # Enough to tell any two float32 values apart.
_MAX_CHARS = 60  # A space, a sign, "0.", 44 zeros and the digits.
_SPACE, _MINUS, _POINT, _ZERO, _NEWLINE = b' -.0\n'
_SCALE = 10.0 ** (_DIGITS - 1 - np.arange(-45, 39))  # By decimal exponent, from -45.


@jit
def format_rows(matrix: ndarray) -> ndarray:
    """The bytes of a line for each row of finite float32 values, a space before each value."""
    out = np.empty(matrix.size * _MAX_CHARS + len(matrix), np.uint8)
    end = 0
    for row in matrix:
        for value in row:
            out[end] = _SPACE
            end = _write(np.float64(value), out, end + 1)
        out[end] = _NEWLINE
        end += 1
    return out[:end]


@inline
def _write(value: float, out: ndarray, end: int) -> int:
    out[end] = _MINUS
    end += value < 0
    exponent = math.floor(math.log10(abs(value))) if value else 0
    digits = np.uint64(abs(value) * _SCALE[exponent + 45] + 0.5)
    if digits >= 10**_DIGITS:  # Rounded up to the next power of ten.
        digits, exponent = digits // np.uint64(10), exponent + 1
    # Fill the places from the last decimal up to the units or the first digit, then trim.
    last, first = min(exponent - _DIGITS + 1, -1), max(exponent, 0)
    point = end + first + 1
    out[point] = _POINT
    for place in range(last, first + 1):
        digit = np.uint64(0)
        if place > exponent - _DIGITS:
            digit, digits = digits % np.uint64(10), digits // np.uint64(10)
        out[point - place - (place >= 0)] = _ZERO + digit
    end = point - last + 1
    while out[end - 1] == _ZERO and end > point + 2:
        end -= 1
    return end
