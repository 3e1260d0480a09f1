"""The decorators that compile every loop."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import CPUDispatcher

F = TypeVar('F', bound=Callable[..., Any])

# Numba notices an edit to a function's own file only. These are the files that others inline.
_SHARED = [
    Path(__file__).with_name(name)
    for name in ('contrast.py', 'jit.py', 'partition.py', 'random.py', 'simd.py')
]
_STAMP = zlib.crc32(b''.join(path.read_bytes() for path in _SHARED if path.exists()))
_CALL = CPUDispatcher.__call__


class _EntryPoint(CPUDispatcher):
    """Passes on a Ctrl-C that came during the call.

    Python sees the signal while Numba wraps the returned arrays. In a tuple that becomes a
    ``SystemError``. In a named tuple it is a crash, so no entry point returns one.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return _CALL(self, *args, **kwargs)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


def jit(function: F, **options: Any) -> F:
    """Compiles an entry point on first use, and keeps the result on disk where it can."""
    # The name of the cache file. Numba unpickles even a stale one, whose types may be gone.
    own = Path(function.__code__.co_filename)
    function.__qualname__ += f'_{zlib.crc32(own.read_bytes() if own.exists() else b"", _STAMP):08x}'
    options |= {'nogil': True, 'error_model': 'numpy'}
    try:
        compiled = numba.njit(function, cache=True, **options)
    except RuntimeError:  # No cache folder is writable.
        compiled = numba.njit(function, **options)
    if isinstance(compiled, CPUDispatcher):  # Unless NUMBA_DISABLE_JIT is set.
        compiled.__class__ = _EntryPoint
    return cast(F, compiled)


def jit_in_place(function: F) -> F:
    """:func:`jit` for a loop that neither allocates nor returns arrays.

    In exchange, passing and slicing them costs no atomic reference counts.
    """
    return jit(function, _nrt=False)


def inline(function: F) -> F:
    """Compiles a helper into its callers, on the terms of :func:`jit_in_place`."""
    options = {'forceinline': True, '_nrt': False, 'no_cpython_wrapper': True}
    return cast(F, numba.njit(function, error_model='numpy', no_cfunc_wrapper=True, **options))
