"""Calls in other processes or on other machines, through whichever backend joblib has.

What the calls share is sent with the first of them, and a worker keeps it. One that lacks it says
so, and the call is sent again with it.
"""

import contextlib
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import joblib
import torch
from numpy import ndarray

from pyg_csc._benchmark.packs import pack, unpack
from pyg_csc._utils.checks import check_int

_DIED = 'its worker died three times, perhaps for lack of memory'
_LOCK = threading.Lock()  # The threads of a worker share its generators, and so take turns.
_THREAD = threading.local()
_KEPT: dict[str, Any] = {}  # In a worker: the token of what it was sent, and that by its place.

Record = dict[str, Any]


class Call(NamedTuple):
    """``work(*shared, *arguments)``, which gives a record and raises nothing."""

    work: Callable[..., Record]
    shared: tuple[Any, ...]
    arguments: tuple[Any, ...]


class Workers:
    """``shared`` lists all that the calls will share."""

    def __init__(self, jobs: int | None, shared: Sequence[Any]) -> None:
        if getattr(_THREAD, 'is_working', False):  # PyG imports a script that builds a Sequential.
            raise RuntimeError("a worker ran the script again: guard it by __name__ == '__main__'")
        if jobs is not None and check_int('jobs', jobs, -(2**31)) == 0:
            raise ValueError('jobs must be a number of workers, or -1 for one a core; got 0')
        with _active_backend() as backend:  # Without ``jobs``, as joblib is configured.
            self._jobs = jobs or joblib.parallel.get_active_backend()[1] or backend.default_n_jobs
            self.count = 1 if self._jobs == 1 else joblib.effective_n_jobs(self._jobs)
        self._shared = shared
        self._places = {id(each): place for place, each in enumerate(shared)}
        self._token, self._packs = uuid.uuid4().hex, list[ndarray | None]()

    def map(
        self, calls: Iterable[Call], tick: Callable[[float], Any]
    ) -> Iterator[tuple[int, Record]]:
        """Each call's number and record, as they come.

        What cannot be sent to a worker, or loaded there, is made here, and only that gets ``tick``.
        """
        here: Iterable[tuple[int, Call]] = enumerate(calls)
        if self.count > 1 and (here := list(here)):
            is_first, every = not self._packs, dict(here)
            self._packs = self._packs or list(map(pack, self._shared))
            sent = {number: self._message(call) for number, call in here}
            here = [(number, call) for number, call in here if not sent[number]]
            messages = {number: own for number, own in sent.items() if own}
            for number, record in self._until_done(messages, is_first):
                if record:
                    yield number, record
                else:
                    here.append((number, every[number]))
        for number, call in here:
            yield number, call.work(*call.shared, *call.arguments, tick)

    def _message(self, call: Call) -> bytes | None:
        """``None`` if it holds something that cannot be pickled."""
        places = [self._places[id(each)] for each in call.shared]
        packed = pack((call.work, places, call.arguments))
        if packed is None or any(self._packs[place] is None for place in places):
            return None
        return packed.tobytes()

    def _until_done(self, left: dict[int, bytes], sends: bool) -> Iterator[tuple[int, Record]]:
        """When a worker dies, the calls that were under way are made again. One that has been at
        two deaths is then made alone, and fails if that is one more.
        """
        deaths: Counter[int] = Counter()
        while left:
            suspects = [number for number in left if deaths[number] > 1]
            started: list[int] = []
            numbers = [number for number in left if deaths[number] < 2] or suspects[:1]
            try:
                for number, record in self._send(numbers, left, sends, started):
                    if record is not None:
                        del left[number]
                        yield number, record
            except Exception:
                if not started and not deaths:  # No call is at fault.
                    raise
                deaths.update(number for number in started or numbers if number in left)
                if deaths[number := numbers[0]] > 2 and number in left:
                    del left[number]
                    yield number, {'error': _DIED}
            sends = True

    def _send(
        self, numbers: list[int], messages: dict[int, bytes], sends: bool, started: list[int]
    ) -> Iterator[tuple[int, Record | None]]:
        packs = self._packs if sends else []  # As arrays, joblib does not copy them for each call.
        state = self._token, torch.get_default_dtype()

        def calls(some: list[int]) -> Iterator[Any]:
            for number in some:
                started.append(number)
                yield joblib.delayed(_in_worker)(number, messages[number], state, *packs)

        options = {'n_jobs': self._jobs, 'batch_size': 1, 'pre_dispatch': 'n_jobs'}
        with _active_backend() as backend:
            if backend.supports_return_generator:
                parallel = joblib.Parallel(return_as='generator_unordered', **options)
                yield from parallel(calls(numbers))
            else:  # Ray gives all results at once, so it gets a few calls at a time.
                for start in range(0, len(numbers), size := 2 * self.count):
                    yield from joblib.Parallel(**options)(calls(numbers[start : start + size]))


def _in_worker(number: int, message: bytes, state: Any, *packs: Any) -> tuple[int, Record | None]:
    """Gives ``None`` if it needs the packs, and an empty record if it cannot load them."""
    token, dtype = state
    with _LOCK:
        _THREAD.is_working = True
        try:
            if _KEPT.get('token') != token:
                if not packs:
                    return number, None
                _KEPT.clear()
                _KEPT.update(token=token, objects=list(map(_loaded, packs)))
            torch.set_default_dtype(dtype)
            work, places, arguments = _loaded(message) or (None, (), ())
            shared = [_KEPT['objects'][place] for place in places]
            if work is None or any(each is None for each in shared):
                return number, {}
            return number, work(*shared, *arguments, lambda _: None)
        finally:
            _THREAD.is_working = False


def _loaded(packed: Any) -> Any:
    with contextlib.suppress(Exception):
        return unpack(packed)
    return None


@contextlib.contextmanager
def _active_backend() -> Iterator[Any]:
    """With two faults of joblib's Dask backend mended. It would wait for ever for a call that Dask
    has given up, and while there is only one worker it would make the calls in this process.
    """
    backend = joblib.parallel.get_active_backend()[0]
    if type(backend).__name__ != 'DaskDistributedBackend':
        yield backend
        return
    submit, count = backend.submit, backend.effective_n_jobs

    def reporting(batch: Any, callback: Any) -> Any:
        future = submit(batch, callback)
        future.add_done_callback(lambda own: own.exception() and callback(own.exception()))
        return future

    backend.submit, backend.effective_n_jobs = reporting, lambda n_jobs: max(count(n_jobs), 2)
    try:
        yield backend
    finally:
        del backend.submit, backend.effective_n_jobs
