"""How the commands that take graphs read them."""

import itertools
from collections.abc import Sequence
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._utils.graph_formats import FORMATS
from pyg_csc.cli import options as shared

_LABELS = {'nodes': ('x', 'node_type'), 'edges': ('edge_attr', 'edge_weight', 'edge_type')}


def graph_options(command: shared.Command) -> shared.Command:
    """Adds the options that :func:`load_graphs` takes."""
    return shared.add(
        command,
        click.option(
            '--format',
            type=click.Choice(list(FORMATS)),
            help='graph6 reads sparse6 too.  [default: by extension; a folder is tu]',
        ),
        click.option(
            '--labels',
            type=click.Choice(['all', 'nodes', 'edges', 'none']),
            default='all',
            help='Which labels to use. Weights and types are labels too.  [default: all]',
        ),
        click.option(
            '--node-attr', metavar='NAME', help='GraphML, GEXF, GML: what labels the nodes.'
        ),
        click.option(
            '--edge-attr', metavar='NAME', help='GraphML, GEXF, GML: what labels the edges.'
        ),
        shared.variable,
        shared.edge_list,
        shared.encoding,
    )


def read_graphs(paths: Sequence[str], options: dict[str, Any], **fixed: Any) -> list[list[Any]]:
    """The graphs of each path. An option that none of their formats takes is refused.

    The options in ``fixed`` are not the user's, and go to the formats that take them.
    """
    from pyg_csc.io.graphs import choose_format

    formats = [choose_format(path, options.get('format')) for path in paths]
    known = {name for format in FORMATS.values() for name in format.options}
    used = {name for format in formats for name in FORMATS[format].options}
    shared.refuse(options, options.keys() & (known - used), f'the format {formats[0]}')
    options, loaded = options | fixed, []
    for path, format in zip(paths, formats, strict=True):
        given = shared.given(options, *options.keys() & FORMATS[format].options)
        loaded.append(csc.io.read_graphs(path, format, **given))
    return loaded


def load_graphs(paths: Sequence[str], options: dict[str, Any]) -> list[list[Any]]:
    """The graphs of each path, without the labels that ``--labels`` hides."""
    shown = options['labels']
    hidden = [key for kind, keys in _LABELS.items() if shown not in ('all', kind) for key in keys]
    if options['bipartite']:  # The two sides are matched by position, whatever their headings.
        hidden.append('node_type_names')
    fixed = {'weighted': False} if 'edge_weight' in hidden and not options['columns'] else {}
    loaded = read_graphs(paths, options, **fixed)
    for graph, key in itertools.product(itertools.chain(*loaded), hidden):
        del graph[key]
    return loaded


def labels_in(graphs: list[Any]) -> list[str]:
    """Which of ``'nodes'`` and ``'edges'`` have labels."""
    return [
        kind
        for kind, keys in _LABELS.items()
        if any(key in graph for graph in graphs for key in keys)
    ]
