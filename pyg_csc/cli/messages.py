"""Words for reports."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from pyg_csc._utils.files import log
from pyg_csc._utils.text import printable

_MOST = 12  # Lines in a list, and names in a line.


class Reading(logging.Handler):
    """Says on stderr how each input was read. Outside a terminal that waits for the end, so that a
    command that fails prints its cause alone.
    """

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[str] = []
        self.at_once, self.is_quiet, self.hint = sys.stderr.isatty(), False, ''

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append(f'read {printable(record.getMessage())}{self.hint}')
        if self.at_once:
            self._echo()

    @contextmanager
    def listening(self) -> Iterator[None]:
        level = log.level
        log.setLevel(logging.INFO)
        log.addHandler(self)
        try:
            yield
            self._echo()
        finally:
            log.removeHandler(self)
            log.setLevel(level)

    def _echo(self) -> None:
        for line in [] if self.is_quiet else self._lines:
            click.echo(line, err=True)
        self._lines.clear()


def grouped(names: Iterable[str], ids: Iterable[int]) -> dict[int, list[str]]:
    """The names that have each id, the largest group first."""
    groups: dict[int, list[str]] = {}
    for name, group in zip(names, ids, strict=True):
        groups.setdefault(group, []).append(name)
    return dict(sorted(groups.items(), key=lambda item: -len(item[1])))


def echo_groups(groups: Sequence[tuple[str, list[str]]]) -> None:
    """Prints the first few groups, each with its heading and its first few names."""
    for heading, names in groups[:_MOST]:
        shown = [
            name if name.isprintable() and ',' not in name else repr(name) for name in names[:_MOST]
        ]
        more = f' and {len(names) - _MOST:,} more' if len(names) > _MOST else ''
        click.echo(f'  {heading}: {", ".join(shown)}{more}')
    if len(groups) > _MOST:
        click.echo(f'  and {len(groups) - _MOST:,} more; --json lists all')
