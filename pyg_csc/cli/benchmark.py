from pathlib import Path
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._benchmark.metrics import METRICS
from pyg_csc._utils.text import counted
from pyg_csc.cli import graphs
from pyg_csc.cli import options as shared


@click.command(short_help='Train your model beside the usual ones, on your data.')
@click.argument('data', type=click.Path(exists=True))
@click.option(
    '--model',
    'models',
    multiple=True,
    metavar='NAME',
    help='Your own as module:callable, or gat, gin-rw or csc. Repeat it for several.',
)
@click.option(
    '--baselines',
    metavar='NAMES',
    callback=lambda _, __, text: None if text is None else text.replace(',', ' ').split(),
    help="With commas, or '' for none.  [default: gcn,sage,gin,stable,wl,mlp]",
)
@click.option(
    '--level',
    type=click.Choice(['graph', 'node', 'link']),
    help='What to predict.  [default: by the labels]',
)
@click.option(
    '--metric',
    type=click.Choice(list(METRICS)),
    help="mae and rmse mean regression.  [default: the set's usual one]",
)
@click.option(
    '--folds',
    metavar='FILE|N',
    callback=lambda _, __, text: int(text) if text and text.isdecimal() else text,
    help="A JSON file of them, or how many to draw.  [default: the set's own, or else 10]",
)
@shared.count('--seeds', help='Runs on each split.  [default: 3 for one split, else 1]')
@shared.count('--epochs', help='[default: 100 for graphs, else 200]', most=10**6)
@shared.count(
    '--layers',
    'num_layers',
    multiple=True,
    help='The depth; repeat it to choose.  [default: graphs 4, nodes 2 or 5, links 2]',
)
@shared.number(
    '--lr',
    multiple=True,
    help="Adam's rate; repeat it to choose.  [default: 0.003, or 0.01 if shallow]",
)
@shared.number('--weight-decay', help='[default: 0, or 5e-4 for nodes if shallow]')
@shared.count('--dim', 'hidden_channels', help='The width.  [default: 64]')
@shared.count('--batch-size', help='Graphs in a step.  [default: 64]')
@shared.flag('--degree', help="Add each node's degree to its features.")
@shared.atol
@shared.count('--split-seed', least=0, help='Of drawn folds.  [default: 0]')
@click.option(
    '--folder',
    metavar='DIR',
    help='For the folds, the results and each finished run.  [default: NAME-benchmark]',
)
@click.option('--device', metavar='NAME', help='[default: cpu]')
@shared.edge_list
@shared.encoding
@shared.outputs
@shared.threads
@shared.progress
@shared.as_json
def benchmark(
    data: str, models: tuple[str, ...], output: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Train models beside GCN, GraphSAGE, GIN, StableNet, the WL kernel and an edge-blind MLP.

    DATA is a TU, OGB or Planetoid folder, or an .npz with node_features, node_labels, edges and
    masks. With --level link it may be any graph file.

    Your own model is a class or function that builds one from in_channels, hidden_channels,
    num_layers, out_channels and edge_dim, or from some of them. Every choice is made on validation
    data. The same command goes on where a killed one stopped.
    """
    shared.check_results(output, data)
    path = Path(data).resolve()
    name = (path.parent if path.name == 'raw' else path).name.partition('.')[0]
    folder = options['folder'] = options['folder'] or f'{name}-benchmark'
    reading = {key: options.pop(key) for key in (*shared.EDGE_LIST, 'encoding')}
    source = graphs.read_graphs([data], reading)[0] if shared.given(reading, *reading) else data
    given = {key: value for key, value in options.items() if value not in (None, ())}
    result = csc.audit.benchmark(models, source, **given)
    found = (
        f', where {counted(n, "run")} had finished' if (n := result.settings['num_resumed']) else ''
    )
    click.echo(
        f'The {"folds and " if result.folds else ""}results are in {folder}{found}.', err=True
    )
    shared.show(result, as_json, output)
