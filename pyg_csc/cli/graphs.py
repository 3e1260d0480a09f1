"""How the commands that take graphs read them."""

from collections.abc import Callable
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._utils.graph_formats import FORMATS
from pyg_csc.cli import options as shared


def graph_options(command: Callable[..., None]) -> Callable[..., None]:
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


def read_graphs(path: str, format: str, options: dict[str, Any]) -> list[Any]:
    given = {key: options[key] for key in FORMATS[format].options if options.get(key) is not None}
    return csc.io.read_graphs(path, format, **given)


def refuse_others(formats: list[str], options: dict[str, Any]) -> None:
    known = {name for format in FORMATS.values() for name in format.options}
    used = {name for format in formats for name in FORMATS[format].options}
    shared.refuse(options, options.keys() & (known - used), f'the format {formats[0]}')


def load_graphs(paths: tuple[str, ...], options: dict[str, Any]) -> list[list[Any]]:
    """The graphs of each path, with the chosen labels, and no others, as x and edge_attr."""
    from pyg_csc.io.graphs import choose_format

    formats = [choose_format(path, options['format']) for path in paths]
    refuse_others(formats, options)
    if options['labels'] in ('nodes', 'none') and not options['columns']:
        options = options | {'weighted': False}
    loaded = [
        read_graphs(path, format, options) for path, format in zip(paths, formats, strict=True)
    ]
    for graph in (graph for graphs in loaded for graph in graphs):
        if 'edge_type' in graph:  # By name, since each file numbers its own.
            types = [graph.edge_type_names[i] for i in graph.pop('edge_type').tolist()]
            weights = graph.edge_weight.tolist() if 'edge_weight' in graph else [1] * len(types)
            graph.edge_attr = [f'{name} {w:.9g}' for name, w in zip(types, weights, strict=True)]
        if graph.edge_weight is not None and graph.edge_attr is None:
            graph.edge_attr = graph.edge_weight
        if 'node_type' in graph:
            graph.x = graph.pop('node_type')
        if options['labels'] in ('edges', 'none'):
            graph.x = None
        if options['labels'] in ('nodes', 'none'):
            graph.edge_attr = None
    return loaded


def labels_in(graphs: list[Any]) -> list[str]:
    kinds = {'nodes': 'x', 'edges': 'edge_attr'}
    return [kind for kind, key in kinds.items() if any(key in graph for graph in graphs)]
