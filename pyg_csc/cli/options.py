"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

EDGE_LIST = ('directed', 'weighted', 'header', 'delimiter')

encoding = click.option('--encoding', default='utf-8', help='Of the input.  [default: utf-8]')


def edge_list(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options in ``EDGE_LIST``. Each is ``None`` unless it is given."""
    options = [
        click.option('--directed', is_flag=True, default=None, help='Edge list: a row is one arc.'),
        click.option(
            '--weighted/--unweighted',
            default=None,
            help='Edge list: use the weights, or ignore all but two columns.  [default: detect]',
        ),
        click.option(
            '--header/--no-header',
            default=None,
            help='Edge list: whether the first row names the columns.  [default: detect]',
        ),
        click.option(
            '--delimiter', metavar='CHAR', help='Edge list: its separator.  [default: detect]'
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Those of the named options that the user gave. The library's defaults fill the rest."""
    return {name: options[name] for name in names if options[name] is not None}
