import json
import math
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._utils.text import counted
from pyg_csc.cli import options as shared
from pyg_csc.cli.graphs import graph_options, labels_in, load_graphs
from pyg_csc.cli.messages import echo_groups, grouped


@click.command(short_help='Find which graphs a Weisfeiler-Leman test tells apart.')
@click.argument('paths', metavar='GRAPHS...', nargs=-1, required=True, type=click.Path(exists=True))
@shared.test
@shared.rounds
@shared.direction
@shared.atol
@shared.pairs
@graph_options
@shared.as_json
def compare(paths: tuple[str, ...], test: str, pairs: bool, as_json: bool, **options: Any) -> None:
    """Sort the graphs in GRAPHS into classes that a test cannot tell apart.

    Each of GRAPHS is an edge list, a file in another --format, or a TU folder.
    """
    loaded = load_graphs(paths, options)
    graphs = [graph for each in loaded for graph in each]
    names = [
        str(i) if len(paths) == 1 else path if len(each) == 1 else f'{path}[{i}]'
        for path, each in zip(paths, loaded, strict=True)
        for i in range(len(each))
    ]
    if len(graphs) < 2 or (pairs and len(graphs) % 2):
        wanted = 'an even number' if pairs else 'at least two'
        raise ValueError(f'found {counted(len(graphs), "graph")}, and {wanted} are needed')
    view = shared.given(options, 'direction', 'atol')
    ids = csc.wl.classes(graphs, test, options['rounds'], **view).tolist()
    if pairs:
        alike = [names[i : i + 2] for i in range(0, len(ids), 2) if ids[i] == ids[i + 1]]
    else:
        alike = [members for members in grouped(names, ids).values() if len(members) > 1]
    total = len(ids) // 2 if pairs else math.comb(len(ids), 2)
    merged = sum(math.comb(len(members), 2) for members in alike)
    if as_json:
        report = {
            'test': test,
            'labels': labels_in(graphs),
            'num_classes': max(ids) + 1,
            'num_pairs': total,
            'num_separated': total - merged,
            'graphs': names,
            'classes': ids,
        }
        click.echo(json.dumps(report))
        return
    rest = f'; {merged:,} left' if merged else ''
    labels = ' and '.join(labels_in(graphs)) or 'none'
    click.echo(
        f'{counted(len(ids), "graph")} in {counted(max(ids) + 1, "class")}; labels: {labels}'
    )
    click.echo(f'{test.upper()} separates {total - merged:,} of {counted(total, "pair")}' + rest)
    echo_groups([('alike', members) for members in alike])
