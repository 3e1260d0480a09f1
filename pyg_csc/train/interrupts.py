import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pyg_csc.train.run import Run


@contextmanager
def stopping_gently(run: Run, enabled: bool) -> Iterator[None]:
    """A first Ctrl-C only asks the run to stop, so that no step is left half done.

    It is raised on the way out. A second one is raised at once.
    """
    is_ours = threading.current_thread() is threading.main_thread()
    if not (enabled and is_ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield
        return

    def ask(*_: object) -> None:
        run.is_stopped = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, ask)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        was_stopped, run.is_stopped = run.is_stopped, False
    if was_stopped:
        raise KeyboardInterrupt
