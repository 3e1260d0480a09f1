"""The decorators that compile every loop."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar('F', bound=Callable[..., Any])

# Numba notices an edit to a function's own file only. These are the files that others inline.
_SHARED = [
    Path(__file__).with_name(name)
    for name in ('contrast.py', 'jit.py', 'partition.py', 'random.py', 'simd.py')
]
_STAMP = zlib.crc32(b''.join(path.read_bytes() for path in _SHARED if path.exists()))


def jit(function: F, **options: Any) -> F:
    """Compiles an entry point on first use, and keeps the result on disk where it can."""
    function.__qualname__ += f'_{_STAMP:08x}'  # The name of the cache file.
    options |= {'nogil': True, 'error_model': 'numpy'}
    try:
        return cast(F, numba.njit(function, cache=True, **options))
    except RuntimeError:  # No cache folder is writable.
        return cast(F, numba.njit(function, **options))


def jit_in_place(function: F) -> F:
    """:func:`jit` for a loop that neither allocates nor returns arrays.

    In exchange, passing and slicing them costs no atomic reference counts.
    """
    return jit(function, _nrt=False)


def inline(function: F) -> F:
    """Compiles a helper into its callers, on the terms of :func:`jit_in_place`."""
    options = {'forceinline': True, '_nrt': False, 'no_cpython_wrapper': True}
    return cast(F, numba.njit(function, error_model='numpy', no_cfunc_wrapper=True, **options))
