"""The decorators that compile every loop."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.registry import CPUDispatcher

from pyg_csc._numba.interpreter import interpret, largest_array

F = TypeVar('F', bound=Callable[..., Any])

# Numba notices an edit to a function's own file only. These are the files that others inline.
_SHARED = [
    Path(__file__).with_name(name)
    for name in ('contrast.py', 'jit.py', 'partition.py', 'random.py', 'simd.py')
]
_STAMP = zlib.crc32(b''.join(path.read_bytes() for path in _SHARED if path.exists()))
_CALL = CPUDispatcher.__call__
_CALL_COST = 100  # The work that any call counts as, so that many tiny ones are compiled too.


class _EntryPoint(CPUDispatcher):
    """Passes on a Ctrl-C that came during the call.

    Python sees the signal while Numba wraps the returned arrays. In a tuple that becomes a
    ``SystemError``. In a named tuple it is a crash, so no entry point returns one.
    """

    allowance = 0  # The work that may still be interpreted.
    measure: Callable[..., int]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.allowance > 0 and not kwargs and self._is_small(args):
            return interpret(self.py_func, *args)
        try:
            return _CALL(self, *args, **kwargs)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    def _is_small(self, args: tuple) -> bool:
        """Code that is in the cache is always quicker."""
        self.allowance -= self.measure(*args) + _CALL_COST
        folder, name = self.stats.cache_path, self.py_func.__qualname__
        if folder and any(Path(folder).glob(f'*.{name}-*.nbi')):
            self.allowance = 0
        return self.allowance > 0


class _Notice(event.Listener):
    """Tells a user at a terminal, once, why nothing seems to happen."""

    is_given = False

    def on_start(self, event: Any) -> None:
        loop = event.data['dispatcher']
        if not isinstance(loop, _EntryPoint) or self.is_given:
            return
        self.is_given = True
        kept = 'This happens once' if loop.stats.cache_path else 'Set NUMBA_CACHE_DIR to keep them'
        with suppress(AttributeError, OSError, ValueError):  # stderr may be replaced or closed.
            if 'ipykernel' in sys.modules or sys.stderr.isatty():
                print(f'pyg_csc is compiling its loops for this machine. {kept}.', file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


event.register('numba:compile', _Notice())


def jit(function: F, **options: Any) -> F:
    """Compiles an entry point on first use, and keeps the result on disk where it can."""
    # The name of the cache file. Numba unpickles even a stale one, whose types may be gone.
    own = Path(function.__code__.co_filename)
    function.__qualname__ += f'_{zlib.crc32(own.read_bytes() if own.exists() else b"", _STAMP):08x}'
    options |= {'nogil': True, 'error_model': 'numpy', 'no_cfunc_wrapper': True}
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


def interpreted_up_to(
    allowance: int, measure: Callable[..., int] = largest_array
) -> Callable[[F], F]:
    """Lets an entry point run uncompiled until the ``measure`` of its calls adds up to this much.

    Set it to the work that takes about a second. Both ways must give the very same result, so mind
    that NumPy does not widen small integers as Numba does.
    """

    def allow(loop: Any) -> Any:
        loop.allowance, loop.measure = allowance, measure
        return loop

    return allow


def inline(function: F) -> F:
    """Compiles a helper into its callers, on the terms of :func:`jit_in_place`."""
    options = {'forceinline': True, '_nrt': False, 'no_cpython_wrapper': True}
    return cast(F, numba.njit(function, error_model='numpy', no_cfunc_wrapper=True, **options))
