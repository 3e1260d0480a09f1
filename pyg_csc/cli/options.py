"""Options that several commands share."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from pyg_csc._utils.files import check_writable

Command = Callable[..., None]

EDGE_LIST: tuple[str, ...] = ('directed', 'weighted', 'header', 'delimiter', 'decimal', 'columns')
EDGE_LIST += ('bipartite', 'comments', 'keep_na')
TESTS: tuple[str, ...] = ('1-wl', '2-fwl', '3-wl', '3-fwl', '4-wl')
TESTS += ('spd-wl', 'subgraph-wl', 'sswl', 'local-2-fwl', 'isomorphism')
FILE = click.Path(exists=True, dir_okay=False)


def flag(*names: str, help: str) -> Any:
    return click.option(*names, is_flag=True, default=None, help=help)


def count(
    *names: str, least: int = 1, most: int | None = None, metavar: str = 'N', **settings: Any
) -> Any:
    return click.option(*names, type=click.IntRange(least, most), metavar=metavar, **settings)


def number(*names: str, metavar: str = 'X', **settings: Any) -> Any:
    return click.option(*names, type=float, metavar=metavar, **settings)


encoding = click.option('--encoding', metavar='NAME', help='Of the input.  [default: detect]')
columns = click.option(
    '--columns',
    metavar='A,B,...',
    help='Edge list: the source, target, weight, time and type, by name or by position from 0; in '
    'that order, or as in source=user,time=3. Also source_type and target_type.  '
    '[default: detect]',
)
bipartite = click.option(
    '--bipartite/--unipartite',
    default=None,
    help='Edge list: whether the two ends are different kinds of node, such as users and items, '
    'whose ids are kept apart.  [default: only if the file says so]',
)
header = click.option(
    '--header/--no-header',
    default=None,
    help='Edge list: whether the first row names the columns.  [default: detect]',
)
comments = click.option(
    '--comments/--no-comments',
    default=None,
    help='Edge list: whether a line such as #ml,ann is a comment.  [default: detect]',
)
keep_na = flag('--keep-na', help='Edge list: NA, null and the like are names.')
label_columns = click.option(
    '--label-columns',
    metavar='KEY,LABEL',
    help='With --labels: the headings of the keys and of the labels.  [default: detect]',
)
variable = click.option(
    '--variable', metavar='NAME', help='MATLAB: which matrix, if there are several.'
)
as_json = click.option('--json', 'as_json', is_flag=True, help='Print the whole report as JSON.')
rounds = count('--rounds', least=0, help='[default: until stable]')
test = click.option(
    '--test',
    type=click.Choice(TESTS, case_sensitive=False),
    default='1-wl',
    metavar='NAME',
    help='1-wl, spd-wl, subgraph-wl, sswl, local-2-fwl, 2-fwl (3-wl), 3-fwl (4-wl) or '
    'isomorphism.  [default: 1-wl]',
)
direction = click.option(
    '--direction',
    type=click.Choice(['both', 'in', 'out']),
    default='both',
    help='Which edges a node looks at.  [default: both]',
)
atol = click.option(
    '--atol',
    type=click.FloatRange(min=0),
    metavar='X',
    help='Float labels this close are one label; 0 is exact.  [default: but for rounding]',
)
outputs = click.option(
    '-o',
    '--output',
    metavar='FILE',
    multiple=True,
    help='Write .json, .csv, .tex or .html, or draw .png, .svg or .pdf.',
)
pairs = click.option(
    '--pairs', is_flag=True, help='Count only graph 0 against 1, 2 against 3, and so on.'
)
seed = count('--seed', least=0, most=2**63 - 1, default=0, help='[default: 0]')


def reading() -> Any:
    """The running command's :class:`Reading`."""
    return click.get_current_context().meta['pyg_csc.reading']


def _choose_progress(_: Any, __: Any, value: bool | None) -> bool:
    is_shown = sys.stderr.isatty() if value is None else value
    reading().at_once, reading().is_quiet = is_shown, value is False
    return is_shown


progress = click.option(
    '--progress/--quiet',
    default=None,
    callback=_choose_progress,
    help='On stderr.  [default: in a terminal]',
)


def _use_threads(_: Any, __: Any, value: int | None) -> None:
    if value:
        import torch

        torch.set_num_threads(value)


threads = count(
    '--threads',
    most=4096,
    callback=_use_threads,
    expose_value=False,
    help='One thread gives the same result every time.  [default: all cores]',
)


def edge_list(command: Command) -> Command:
    """Adds the options in ``EDGE_LIST``."""
    return add(
        command,
        columns,
        click.option(
            '--directed/--undirected',
            default=None,
            help='Edge list: whether a row is a directed edge.  [default: as the file says]',
        ),
        bipartite,
        click.option(
            '--weighted/--unweighted',
            default=None,
            help='Edge list: use the weights, or ignore all but two columns.  [default: detect]',
        ),
        header,
        click.option(
            '--delimiter', metavar='CHAR', help='Edge list: its separator.  [default: detect]'
        ),
        click.option(
            '--decimal',
            metavar='CHAR',
            help='Edge list: . or , where a weight such as 1,234 leaves it open.',
        ),
        comments,
        keep_na,
    )


def add(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Those of the named options that the user gave. The library's defaults fill the rest."""
    return {name: options[name] for name in names if options[name] is not None}


def refuse(options: dict[str, Any], names: Iterable[str], context: str) -> None:
    """An option that would have no effect is a mistake."""
    for parameter in click.get_current_context().command.params:
        if parameter.name in given(options, *names):
            flags = '/'.join([*parameter.opts, *parameter.secondary_opts])
            raise click.UsageError(f'{flags} does not apply to {context}')


def check_output(output: str, *inputs: str) -> None:
    check_writable(output)
    if Path(output).is_file() and any(
        Path(p).exists() and Path(output).samefile(p) for p in inputs
    ):
        raise ValueError(f'{output} is the input: name another output')


def check_picture(output: str, *inputs: str) -> None:
    check_output(output, *inputs)

    from pyg_csc.plot.files import picture_format

    picture_format(output)


def check_results(outputs: Iterable[str], *inputs: str) -> None:
    for output in outputs:
        check_output(output, *inputs)

        from pyg_csc._study.result import check_format

        check_format(output)


def show(result: Any, as_json: bool, outputs: Iterable[str], more: Iterable[str] = ()) -> None:
    """Prints and saves what a study found. The command fails after that, if a model did."""
    click.echo(result.to_json() if as_json else '\n\n'.join([str(result), *more]))
    for output in outputs:
        result.save(output)
    if failed := getattr(result, 'errors', None):
        raise click.ClickException(f'{", ".join(failed)} failed')
