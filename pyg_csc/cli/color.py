import json
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._utils.text import counted
from pyg_csc.cli import options as shared
from pyg_csc.cli.graphs import graph_options, labels_in, load_graphs
from pyg_csc.cli.messages import echo_groups, grouped
from pyg_csc.cli.startup import import_pyg


@click.command(short_help="Colour a graph's nodes by 1-WL.")
@click.argument('path', metavar='GRAPH', type=click.Path(exists=True))
@click.option(
    '-o',
    '--output',
    metavar='PICTURE',
    help='Draw it: .png, .svg or .pdf; up to 500 nodes, or approximate colours.',
)
@shared.count('--index', least=0, help='Which graph of several, from 0.')
@shared.count(
    '--num-colors',
    metavar='K',
    help='At most K approximate colours. Weights and float labels count as amounts.',
)
@shared.number('--tolerance', metavar='ERROR', help='Approximate colours, with at most this error.')
@shared.rounds
@shared.direction
@shared.atol
@graph_options
@shared.as_json
def color(path: str, output: str | None, index: int | None, as_json: bool, **options: Any) -> None:
    """Colour the nodes of GRAPH by the 1-dimensional Weisfeiler-Leman test.

    GRAPH is an edge list, a file in another --format, or a TU folder.
    """
    import_pyg()
    if output:
        shared.check_picture(output, path)
    (graphs,) = load_graphs((path,), options)
    if (index is None and len(graphs) > 1) or (index or 0) >= len(graphs):
        raise ValueError(
            f'{path} holds {counted(len(graphs), "graph")}: choose one with --index, from 0 to '
            f'{len(graphs) - 1}'
        )
    data = graphs[index or 0]
    names = [str(name) for name in getattr(data, 'node_names', range(data.num_nodes))]
    is_exact = not shared.given(options, 'num_colors', 'tolerance')
    coloring, summary = (_exact if is_exact else _approximate)(data, options)
    if output:
        from pyg_csc.plot.files import save_figure

        save_figure(_picture(data, coloring, summary), output)
    if as_json:
        report = {key: getattr(coloring, key) for key in ('num_colors', 'num_rounds', 'is_stable')}
        report |= {
            'labels': labels_in([data]),
            'color': dict(zip(names, coloring.color.tolist(), strict=True)),
        }
        if not is_exact:
            small = csc.wl.coarsen(data, coloring=coloring)
            edges = {key: small[key].tolist() for key in ('edge_index', 'edge_weight', 'count')}
            report |= {'error': coloring.error, 'quotient': edges}
        click.echo(json.dumps(report))
        return
    labels = ' and '.join(labels_in([data])) or 'none'
    click.echo(
        f'{counted(data.num_nodes, "node")}, {counted(data.num_edges, "edge")}; labels: {labels}'
    )
    click.echo(summary)
    groups = grouped(names, coloring.color.tolist())
    echo_groups([(f'colour {c}', members) for c, members in groups.items()])


def _exact(data: Any, options: dict[str, Any]) -> tuple[Any, str]:
    given = shared.given(options, 'direction', 'atol')
    found = csc.wl.refine(data, num_rounds=options['rounds'], **given)
    done = f'{counted(found.num_colors, "colour")} after {counted(found.num_rounds, "round")}'
    return found, f'{done}, {"stable" if found.is_stable else "not yet stable"}'


def _approximate(data: Any, options: dict[str, Any]) -> tuple[Any, str]:
    shared.refuse(options, ['rounds', 'atol', 'edge_attr'], 'approximate colours')
    if 'edge_attr' in data or 'edge_type' in data:
        raise ValueError('approximate colours read weights, and no edge labels: add --labels nodes')
    given = shared.given(options, 'num_colors', 'tolerance', 'direction')
    found: Any = csc.wl.approximate(data, **given)
    errors = f'{found.error:.3g} at most, and {found.node_error.mean():.3g} on average'
    return found, f'{counted(found.num_colors, "colour")}, with an error of {errors}'


def _picture(data: Any, coloring: Any, summary: str) -> Any:
    """The nodes; or the approximate colours, where the nodes are too many."""
    import torch
    from torch_geometric.utils import coalesce, to_undirected

    from pyg_csc.plot.graphs import MAX_NODES

    if coloring.error is None or data.num_nodes <= MAX_NODES:
        title = (
            f'1-WL: {summary}' if coloring.error is None else summary.replace(', with', ',\nwith')
        )
        return csc.plot.draw_coloring(data, coloring.color, title=title)
    small = csc.wl.coarsen(data, coloring=coloring)
    small.node_names = [counted(count, 'node') for count in small.count.tolist()]
    small.edge_index = (to_undirected if data.is_undirected() else coalesce)(small.edge_index)
    title = f'The quotient of {data.num_nodes:,} nodes\n{summary}'
    return csc.plot.draw_coloring(small, torch.arange(small.num_nodes), title=title)
