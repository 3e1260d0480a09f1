"""The ``pyg-csc`` command. Nothing here imports torch until a command runs."""

import gc
import io
import os
import sys
import warnings
from typing import Any

import click

from pyg_csc import __version__
from pyg_csc.cli.audit import audit
from pyg_csc.cli.benchmark import benchmark
from pyg_csc.cli.color import color
from pyg_csc.cli.compare import compare
from pyg_csc.cli.embed import embed
from pyg_csc.cli.evaluate import evaluate
from pyg_csc.cli.graph import graph
from pyg_csc.cli.messages import Reading
from pyg_csc.cli.plot import plot
from pyg_csc.cli.tokenize import tokenize

INTERRUPTED = 130


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Turns a user's mistake into one line on stderr and a non-zero exit status."""
        reading = ctx.meta['pyg_csc.reading'] = Reading()
        try:
            with warnings.catch_warnings(), reading.listening():
                warnings.showwarning = lambda message, *_, **__: click.echo(
                    f'Warning: {message}', err=True
                )
                return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None  # Without the usage lines.
        except KeyboardInterrupt:
            raise click.exceptions.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f'{error.filename}: ' if error.filename else ''
            raise click.ClickException(f'{where}{error.strerror or error}') from None
        except (ValueError, MemoryError, ModuleNotFoundError) as error:
            raise click.ClickException(str(error) or 'out of memory') from None
        except RuntimeError as error:
            if "can't allocate memory" not in str(error):  # torch's has no class of its own.
                raise
            raise click.ClickException('out of memory: use smaller sizes') from None


@click.group(cls=_Group, context_settings={'help_option_names': ['-h', '--help']})
@click.version_option(__version__, prog_name='pyg-csc')
def main() -> None:
    """Word and node embeddings, the Weisfeiler-Leman test, and studies of GNNs."""


def run() -> None:
    """The entry point. Importing torch and PyG makes a million objects that never become garbage,
    and looking through them again and again would add over a second to every command.
    """
    gc.set_threshold(500_000)
    for stream in (sys.stdout, sys.stderr):  # A code page of Windows lacks most characters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors='backslashreplace')
    try:
        main()
    except SystemExit as end:
        if end.code == INTERRUPTED:  # Without waiting for a compiled loop in another thread.
            sys.stderr.flush()
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()


for command in (audit, benchmark, color, compare, embed, evaluate, graph, plot, tokenize):
    main.add_command(command)
