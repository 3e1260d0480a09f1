"""Text as pieces between ASCII white space. A line feed is a piece of its own."""

import numpy as np
from numpy import ndarray

from pyg_csc._numba.jit import interpreted_up_to, jit


@interpreted_up_to(100_000)
@jit
def find_pieces(chars: ndarray, at_han: bool) -> tuple[ndarray, ndarray]:
    """Where each piece starts and stops. With ``at_han``, U+4000 to U+9FFF start one too."""
    starts, stops = np.empty(len(chars) + 1, np.int64), np.empty(len(chars) + 1, np.int64)
    count, was_inside = 0, False
    starts[0] = 0
    for i, char in enumerate(chars):  # Written so that a space takes no branch.
        if at_han and 0xE4 <= char <= 0xE9 and was_inside:
            stops[count] = starts[count + 1] = i
            count += 1
        inside = (char != 32) & ((char < 9) | (char > 13))
        stops[count] = i
        count += was_inside & (not inside)
        if char == 10:
            starts[count], stops[count] = i, i + 1
            count += 1
        starts[count] = starts[count] if inside else i + 1
        was_inside = inside
    stops[count] = len(chars)
    return starts[: count + was_inside], stops[: count + was_inside]


@interpreted_up_to(100_000)
@jit
def expand(pieces: ndarray, ptr: ndarray, tokens: ndarray) -> tuple[ndarray, ndarray]:
    """Puts ``tokens[ptr[i] : ptr[i + 1]]`` for each piece i. Also returns where piece 0 stood."""
    size = lines = 0
    for piece in pieces:
        size += ptr[piece + 1] - ptr[piece]
        lines += piece == 0
    ids, ends = np.empty(size, np.int32), np.empty(lines, np.int64)
    size = lines = 0
    for piece in pieces:
        if piece == 0:
            ends[lines] = size
            lines += 1
        for position in range(ptr[piece], ptr[piece + 1]):
            ids[size] = tokens[position]
            size += 1
    return ids, ends
