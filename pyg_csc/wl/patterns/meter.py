"""A progress bar for work that is mostly over at once, and now and then takes hours."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self

from tqdm.auto import tqdm

_QUIET = 1.0  # Seconds before anything is shown, from which the rest is estimated.
_LONG = 3.0  # Seconds left that are worth an estimate.
_BAR = '{desc} {percentage:3.0f}%|{bar}| {remaining} left'


class Meter:
    """Tells on stderr how long the work will take, once, and shows a bar.

    Args:
        work: What is being done.
        show: ``None`` shows the bar only in a terminal or a notebook, and the estimate anywhere.
    """

    def __init__(self, work: str, show: bool | None) -> None:
        self._work, self._show, self._start = work, show, time.monotonic()
        self._bar: Any = None
        self._has_told = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, share: float) -> None:
        """Notes the share of the work that is done."""
        if self._show is False or (spent := time.monotonic() - self._start) < _QUIET:
            return
        if not self._has_told and share > 0 and (left := spent * (1 - share) / share) >= _LONG:
            self._has_told = True
            estimate = f'an estimated {tqdm.format_interval(left)} more'
            tqdm.write(f'{self._work}: {estimate}. Smaller patterns are quicker.', sys.stderr)
        if self._bar is None:
            is_shown = self._show or sys.stderr.isatty() or 'ipykernel' in sys.modules
            options = {'leave': False, 'disable': not is_shown, 'smoothing': 0, 'miniters': 0}
            self._bar = tqdm(desc=self._work, total=1, initial=share, bar_format=_BAR, **options)
        self._bar.update(share - self._bar.n)

    def watch(self, work: Callable[[], Any], share: Callable[[], float]) -> None:
        """Runs a compiled call on a thread, so that neither the bar nor Ctrl-C waits for it."""
        pool = ThreadPoolExecutor(1)
        try:
            running = pool.submit(work)
            while wait([running], timeout=_QUIET / 4).not_done:
                self.update(share())
            running.result()
        finally:
            pool.shutdown(wait=False)
