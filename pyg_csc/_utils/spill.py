"""Arrays that move to an unnamed temporary file once they are large, and are mapped from there.

The system then keeps of them in memory only what it has room for. ``TMPDIR`` chooses the disk.
"""

import io
import math
import os
import tempfile
from typing import IO, Any

import numpy as np
from numpy import ndarray

SMALL = 1 << 25  # Bytes that stay in memory.


class Spool:
    """A vector that grows at its end."""

    def __init__(self, dtype: Any) -> None:
        self._dtype = np.dtype(dtype)
        self._file: IO[bytes] = io.BytesIO()

    def __len__(self) -> int:
        return self._file.tell() // self._dtype.itemsize

    def extend(self, values: Any) -> None:
        content = np.ascontiguousarray(values, self._dtype).data
        try:
            if isinstance(self._file, io.BytesIO) and self._file.tell() + content.nbytes > SMALL:
                held, self._file = self._file, tempfile.TemporaryFile()  # noqa: SIM115
                self._file.write(held.getbuffer())
            self._file.write(content)
            if not isinstance(self._file, io.BytesIO):
                self._file.flush()
        except OSError as error:
            raise _no_room(error) from None

    def finish(self) -> ndarray:
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getbuffer(), self._dtype)
        with self._file:
            return np.asarray(np.memmap(self._file, self._dtype, 'r+'))


def on_disk(shape: tuple[int, ...], dtype: Any) -> ndarray:
    """Zeros in a temporary file. Its room is claimed now: later, a full disk would kill us."""
    try:
        with tempfile.TemporaryFile() as file:
            if hasattr(os, 'posix_fallocate'):
                os.posix_fallocate(file.fileno(), 0, math.prod(shape) * np.dtype(dtype).itemsize)
            return np.asarray(np.memmap(file, dtype, 'r+', shape=shape))
    except OSError as error:
        raise _no_room(error) from None


def _no_room(error: OSError) -> OSError:
    advice = f'{error.strerror} in {tempfile.gettempdir()}: set TMPDIR to a folder with room'
    return OSError(error.errno, advice)
