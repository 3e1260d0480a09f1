"""How the commands that take graphs read them."""

from collections.abc import Callable
from typing import Any

import click

import pyg_csc as csc
from pyg_csc.cli import options as shared

_APPLIES = {
    'edgelist': (*shared.EDGE_LIST, 'encoding'),
    'graphml': ('node_attr', 'edge_attr'),
    'mat': ('variable',),
}


def graph_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that :func:`load_graphs` takes."""
    return shared.add(
        command,
        click.option(
            '--format',
            type=click.Choice(['edgelist', 'graph6', 'graphml', 'mat', 'mtx', 'tu']),
            help='graph6 reads sparse6 too.  [default: by extension; a folder is tu]',
        ),
        click.option(
            '--labels',
            type=click.Choice(['all', 'nodes', 'edges', 'none']),
            default='all',
            help="Which of the input's labels to use. Weights are edge labels.  [default: all]",
        ),
        click.option(
            '--node-attr', metavar='NAME', help='GraphML: the attribute that labels nodes.'
        ),
        click.option(
            '--edge-attr', metavar='NAME', help='GraphML: the attribute that labels edges.'
        ),
        shared.variable,
        shared.edge_list,
        shared.encoding,
    )


def read_graphs(path: str, format: str, options: dict[str, Any]) -> list[Any]:
    given = {key: options[key] for key in _APPLIES.get(format, ()) if options.get(key) is not None}
    return csc.io.read_graphs(path, format, **given)


def refuse_others(formats: list[str], options: dict[str, Any]) -> None:
    for format, names in _APPLIES.items():
        if format not in formats:
            shared.refuse(options, options.keys() & names, f'the format {formats[0]}')


def load_graphs(paths: tuple[str, ...], options: dict[str, Any]) -> list[list[Any]]:
    """The graphs of each path, with the chosen labels, and no others, as x and edge_attr."""
    from pyg_csc.io.graphs import choose_format

    formats = [choose_format(path, options['format']) for path in paths]
    refuse_others(formats, options)
    if options['labels'] in ('nodes', 'none'):
        options = options | {'weighted': False}
    loaded = [
        read_graphs(path, format, options) for path, format in zip(paths, formats, strict=True)
    ]
    for graph in (graph for graphs in loaded for graph in graphs):
        if graph.edge_weight is not None and graph.edge_attr is None:
            graph.edge_attr = graph.edge_weight
        if options['labels'] in ('edges', 'none'):
            graph.x = None
        if options['labels'] in ('nodes', 'none'):
            graph.edge_attr = None
    return loaded


def labels_in(graphs: list[Any]) -> list[str]:
    kinds = {'nodes': 'x', 'edges': 'edge_attr'}
    return [kind for kind, key in kinds.items() if any(key in graph for graph in graphs)]
