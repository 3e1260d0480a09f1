"""The decorators that compile every loop."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar('F', bound=Callable[..., Any])

# Numba notices an edit to a function's own file only. These are the files that others inline.
_SHARED = [Path(__file__).with_name(name) for name in ('jit.py', 'random.py', 'simd.py')]
_STAMP = zlib.crc32(b''.join(path.read_bytes() for path in _SHARED if path.exists()))


def jit(function: F) -> F:
    """Compiles an entry point on first use, and keeps the result on disk where it can."""
    function.__qualname__ += f'_{_STAMP:08x}'  # The name of the cache file.
    try:
        return cast(F, numba.njit(function, nogil=True, error_model='numpy', cache=True))
    except RuntimeError:  # No cache folder is writable.
        return cast(F, numba.njit(function, nogil=True, error_model='numpy'))


def inline(function: F) -> F:
    """Compiles a helper into its callers. It may not allocate or return arrays.

    In exchange its array arguments and their slices cost no atomic reference counts.
    """
    options = {'forceinline': True, '_nrt': False, 'no_cpython_wrapper': True}
    return cast(F, numba.njit(function, error_model='numpy', no_cfunc_wrapper=True, **options))
