from typing import Any

import click

from pyg_csc.cli import inputs
from pyg_csc.cli import options as shared


@click.command(short_help='Tokenise a text once, to a file that is streamed from disk.')
@click.argument('path', metavar='TEXT', type=shared.FILE)
@click.option('-o', '--output', required=True, metavar='FILE', help='Ending in .safetensors.')
@inputs.text_options
@shared.encoding
@shared.progress
def tokenize(path: str, output: str, progress: bool, **options: Any) -> None:
    """Store TEXT as token ids. embed and graph take the file in its place."""
    if not inputs.is_tokenized(output):
        raise click.UsageError(f'{output} must end in .safetensors')
    shared.check_output(output, path)
    corpus, summary = inputs.read(path, 'text', options)
    corpus.save(output)
    if progress:
        click.echo(f'wrote {summary} to {output}', err=True)
