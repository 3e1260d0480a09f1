"""A hash table that numbers sequences of integers. Hashes only find them: their values decide."""

import copy
import threading
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray, uint64

from pyg_csc._numba.jit import inline, interpreted_up_to, jit, jit_in_place
from pyg_csc._numba.random import bits, fold
from pyg_csc._numba.simd import prefetch


class SequenceTable:
    """Gives each distinct sequence an id, in order of first appearance, and remembers it.

    Threads may share a table: they take turns.
    """

    def __init__(self, dtype: Any = np.int64) -> None:
        self._count = 0
        self._slots = np.zeros(0, np.int32)  # 1 + an id, or 0 where free.
        self._offsets = np.zeros(1, np.int64)  # Sequence i is _pool[_offsets[i] : _offsets[i + 1]].
        self._pool = np.zeros(0, dtype)
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {key: copy.copy(each) for key, each in vars(self).items() if key != '_lock'}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def __len__(self) -> int:
        return self._count

    def number(
        self, values: ndarray, starts: ndarray, stops: ndarray, in_ranges: Any = None
    ) -> ndarray:
        """The id of each ``values[starts[i] : stops[i]]``. The ranges may not overlap.

        ``in_ranges`` may share the hashing among threads.
        """
        with self._lock:
            most = self._count + len(starts)
            self._offsets = _grown(self._offsets, most + 1)
            self._pool = _grown(self._pool, self._offsets[self._count] + len(values))
            if len(self._slots) <= 2 * most:
                slots = np.zeros(2 << most.bit_length(), np.int32)
                _insert_all(slots, self._offsets, self._pool, self._count)
                self._slots = slots
            table = (self._slots, self._offsets, self._pool)
            ids = np.empty(len(starts), np.int64)
            hash_part = partial(_set_first_slots, values, starts, stops, self._slots, ids)
            in_ranges(hash_part, len(ids)) if in_ranges else hash_part(0, len(ids))
            try:
                self._count = int(_number(values, starts, stops, ids, *table, self._count))
            except BaseException:  # After Ctrl-C, the ids of this call would be given out again.
                self._slots[self._slots > self._count] = 0
                raise
            return ids

    def find(self, values: ndarray, starts: ndarray, stops: ndarray) -> ndarray:
        """As :meth:`number`, except that a new sequence gets -1 and is not remembered."""
        with self._lock:
            return _find_all(values, starts, stops, self._slots, self._offsets, self._pool)

    def contents(self, first: int = 0) -> tuple[ndarray, ndarray]:
        """The sequences from id ``first`` on, end to end, and the offsets between them."""
        with self._lock:
            offsets = self._offsets[first : self._count + 1]
            return self._pool[offsets[0] : offsets[-1]], offsets - offsets[0]


def _grown(array: ndarray, size: int) -> ndarray:
    if len(array) >= size:
        return array
    grown = np.zeros(max(size, 2 * len(array)), array.dtype)
    grown[: len(array)] = array
    return grown


@interpreted_up_to(60_000)
@jit_in_place
def _set_first_slots(
    values: ndarray,
    starts: ndarray,
    stops: ndarray,
    slots: ndarray,
    out: ndarray,
    first: int,
    last: int,
) -> None:
    for i in range(first, last):
        out[i] = _first_slot(values, starts[i], stops[i], slots)


@interpreted_up_to(60_000)
@jit_in_place
def _number(
    values: ndarray,
    starts: ndarray,
    stops: ndarray,
    ids: ndarray,
    slots: ndarray,
    offsets: ndarray,
    pool: ndarray,
    count: int,
) -> int:
    """``ids`` comes with each sequence's first slot, so that their cache misses can overlap."""
    for i in range(len(starts)):
        prefetch(slots, ids[min(i + 8, len(ids) - 1)])
        slot = _find_from(ids[i], values, starts[i], stops[i], slots, offsets, pool)
        if slots[slot] == 0:
            place, first = uint64(offsets[count]), uint64(starts[i])
            for j in range(uint64(stops[i] - starts[i])):
                pool[place + j] = values[first + j]
            offsets[count + 1] = offsets[count] + stops[i] - starts[i]
            count += 1
            slots[slot] = count
        ids[i] = slots[slot] - 1
    return count


@interpreted_up_to(60_000)
@jit
def _find_all(
    values: ndarray,
    starts: ndarray,
    stops: ndarray,
    slots: ndarray,
    offsets: ndarray,
    pool: ndarray,
) -> ndarray:
    ids = np.full(len(starts), -1, np.int64)
    for i in range(len(starts) if len(slots) else 0):
        ids[i] += slots[_find(values, starts[i], stops[i], slots, offsets, pool)]
    return ids


@interpreted_up_to(200_000)
@jit
def _insert_all(slots: ndarray, offsets: ndarray, pool: ndarray, count: int) -> None:
    for i in range(count):
        slots[_find(pool, offsets[i], offsets[i + 1], slots, offsets, pool)] = i + 1


@inline
def _find(
    values: ndarray, start: int, stop: int, slots: ndarray, offsets: ndarray, pool: ndarray
) -> int:
    """The slot that holds ``values[start:stop]``, or else the free one where it belongs."""
    slot = _first_slot(values, start, stop, slots)
    return _find_from(slot, values, start, stop, slots, offsets, pool)


@inline
def _first_slot(values: ndarray, start: int, stop: int, slots: ndarray) -> int:
    code = uint64(stop - start)
    for i in range(uint64(start), uint64(stop)):
        code = fold(code, values[i])
    return int(np.int64(bits(code, 0)) & (len(slots) - 1))


@inline
def _find_from(
    slot: int,
    values: ndarray,
    start: int,
    stop: int,
    slots: ndarray,
    offsets: ndarray,
    pool: ndarray,
) -> int:
    while slots[slot]:
        first = offsets[slots[slot] - 1]
        if offsets[slots[slot]] - first == stop - start:
            difference, here, there = 0, uint64(start), uint64(first)
            for j in range(uint64(stop - start)):
                difference += values[here + j] != pool[there + j]
            if difference == 0:
                break
        slot = (slot + 1) & (len(slots) - 1)
    return slot
