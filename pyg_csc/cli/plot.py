from pathlib import Path
from typing import Any

import click

import pyg_csc as csc
from pyg_csc.cli import options as shared
from pyg_csc.cli.options import given


@click.command(short_help='Draw vectors as points in the plane.')
@click.argument('path', metavar='VECTORS', type=shared.FILE)
@click.option('-o', '--output', required=True, metavar='PICTURE', help='.png, .svg or .pdf.')
@click.option(
    '--labels', type=shared.FILE, metavar='FILE', help='Rows of a key and its label, for hues.'
)
@shared.label_columns
@click.option('--keys', metavar='A,B,...', help='Draw only these.')
@shared.count('--points', 'max_points', help='The most to draw.  [default: 5000]')
@shared.count('--names', 'max_names', least=0, help='The most to write.  [default: 150]')
@click.option(
    '--method', type=click.Choice(['tsne', 'pca']), help='To two dimensions.  [default: tsne]'
)
@click.option('--title', metavar='TEXT', help="[default: the file's name]")
@shared.encoding
def plot(path: str, output: str, labels: str | None, keys: str | None, **options: Any) -> None:
    """Draw the VECTORS in a word2vec or GloVe file, with their keys and any labels."""
    shared.check_picture(output, path)
    if not labels:
        shared.refuse(options, ['label_columns'], 'a run without --labels')

    from pyg_csc.io.judgements import read_labels
    from pyg_csc.plot.files import save_figure

    settings: dict[str, Any] = {'title': Path(path).name}
    figure = csc.plot.draw_embedding(
        csc.io.read_vectors(path, **given(options, 'encoding')),
        labels and read_labels(labels, options['encoding'], options['label_columns']),
        keys=[key.strip() for key in keys.split(',')] if keys else None,
        **settings | given(options, 'max_points', 'max_names', 'method', 'title'),
    )
    save_figure(figure, output)
