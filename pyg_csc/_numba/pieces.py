"""Splits bytes at ASCII white space, and numbers the distinct pieces with a hash table."""

import itertools

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import inline, jit

LINE_END = -1


class PieceTable:
    """Remembers every piece that it has seen. Hashes only find pieces: bytes decide."""

    def __init__(self) -> None:
        self._count = 0
        self._slots = np.zeros(0, np.int32)  # 1 + a piece's id, or 0 where free.
        self._offsets = np.zeros(1, np.int64)  # Piece i is _pool[_offsets[i] : _offsets[i + 1]].
        self._pool = np.zeros(0, np.uint8)

    def split(self, text: bytes) -> tuple[ndarray, list[bytes]]:
        """The id of each piece, with ``LINE_END`` for a line feed; and the pieces that are new."""
        known, most = self._count, self._count + len(text) // 2 + 1
        self._offsets = _grown(self._offsets, most + 1)
        self._pool = _grown(self._pool, self._offsets[known] + len(text))
        if len(self._slots) < 2 * most:
            self._slots = _slots(
                self._pool, self._offsets[: known + 1], 1 << (2 * most).bit_length()
            )
        chars = np.frombuffer(text + b' ', np.uint8)
        ids, self._count = _split(chars, self._slots, self._offsets, self._pool, known)
        bounds = self._offsets[known : self._count + 1]
        fresh = self._pool[bounds[0] : bounds[-1]].tobytes()
        return ids, [fresh[a:b] for a, b in itertools.pairwise((bounds - bounds[0]).tolist())]


@jit
def expand(pieces: ndarray, ptr: ndarray, tokens: ndarray) -> tuple[ndarray, ndarray]:
    """Puts ``tokens[ptr[i] : ptr[i + 1]]`` for each piece i. Also returns where lines end."""
    size = lines = 0
    for piece in pieces:
        if piece == LINE_END:
            lines += 1
        else:
            size += ptr[piece + 1] - ptr[piece]
    ids, ends = np.empty(size, np.int32), np.empty(lines, np.int64)
    size = lines = 0
    for piece in pieces:
        if piece == LINE_END:
            ends[lines] = size
            lines += 1
        else:
            for position in range(ptr[piece], ptr[piece + 1]):
                ids[size] = tokens[position]
                size += 1
    return ids, ends


def _grown(array: ndarray, size: int) -> ndarray:
    return array if len(array) >= size else np.pad(array, (0, 2 * size - len(array)))


@jit
def _split(
    chars: ndarray, slots: ndarray, offsets: ndarray, pool: ndarray, count: int
) -> tuple[ndarray, int]:
    ids = np.empty(len(chars), np.int32)
    size = start = 0
    for stop, char in enumerate(chars):
        if char > 32 or not (char == 32 or 9 <= char <= 13):
            continue
        if start < stop:
            slot = _find(chars, start, stop, slots, offsets, pool)
            if slots[slot] == 0:
                offsets[count + 1] = offsets[count] + stop - start
                for i in range(stop - start):
                    pool[offsets[count] + i] = chars[start + i]
                count += 1
                slots[slot] = count
            ids[size] = slots[slot] - 1
            size += 1
        if char == 10:
            ids[size] = LINE_END
            size += 1
        start = stop + 1
    return ids[:size], count


@jit
def _slots(pool: ndarray, offsets: ndarray, size: int) -> ndarray:
    slots = np.zeros(size, np.int32)
    for i in range(len(offsets) - 1):
        slots[_find(pool, offsets[i], offsets[i + 1], slots, offsets, pool)] = i + 1
    return slots


@inline
def _find(
    chars: ndarray, start: int, stop: int, slots: ndarray, offsets: ndarray, pool: ndarray
) -> int:
    """The slot that holds ``chars[start:stop]``, or else the free one where it belongs."""
    code = uint64(0xCBF29CE484222325)  # FNV-1a
    for i in range(start, stop):
        code = (code ^ uint64(chars[i])) * uint64(0x100000001B3)
    slot = np.int64(code ^ (code >> uint64(32))) & (len(slots) - 1)
    while slots[slot]:
        first = offsets[slots[slot] - 1]
        if offsets[slots[slot]] - first == stop - start:
            difference = 0
            for i in range(stop - start):
                difference |= chars[start + i] ^ pool[first + i]
            if difference == 0:
                break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)
