"""Words for reports."""

from collections.abc import Iterable, Sequence

import click

_MOST = 12  # Lines in a list, and names in a line.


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
