from pathlib import Path
from typing import Any

import click

import pyg_csc as csc
from pyg_csc.cli import options as shared
from pyg_csc.cli.graphs import graph_options, load_graphs

_MAX_ONE_HOT = 256  # More edge labels than that, as weights give, are one column of ids.
_SUITES = {
    'atlas': 'Atlas',
    'cfi': 'CFI',
    'csl': 'CSL',
    'regular': 'RandomRegular',
    'sr16': 'StronglyRegular',
}


@click.command(short_help='Compare a GNN with a Weisfeiler-Leman test.')
@click.argument('paths', metavar='[GRAPHS]...', nargs=-1)
@click.option(
    '--model',
    'models',
    default=['gin'],
    multiple=True,
    metavar='NAME',
    help='gcn, sage, gat, gin, gin-rw, stable, csc, pair, or your own as module:callable. Repeat '
    'it for a table.  [default: gin]',
)
@shared.count(
    '--layers',
    default=[5],
    multiple=True,
    help="The model's depth. Repeat it for a table.  [default: 5]",
)
@shared.count('--dim', help='Its width.  [default: 64]')
@shared.test
@shared.rounds
@shared.direction
@shared.atol
@click.option(
    '--level',
    type=click.Choice(['graph', 'node']),
    default='graph',
    help='What to compare.  [default: graph]',
)
@shared.pairs
@click.option(
    '--place', is_flag=True, help='Place the model among all tests, on graphs that are built in.'
)
@shared.outputs
@shared.seed
@shared.count('--seeds', help='The number of seeds from --seed, for a table.', most=10_000)
@shared.progress
@graph_options
@shared.as_json
def audit(
    paths: tuple[str, ...],
    models: tuple[str, ...],
    output: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Find the pairs of GRAPHS that only the model, or only the test, tells apart.

    Each of GRAPHS is a file or folder as for compare, or a suite that is generated: atlas (all
    graphs of up to 7 nodes, the default), csl, cfi, regular or sr16.

    Your own model is a function of a Batch, a model, or a class or function that builds one from
    in_channels, hidden_channels, num_layers, out_channels and edge_dim, or from some of them.

    One run gives a report with witnesses, which -o draws. Several give a table. --place gives the
    strongest test that the model matches, the weakest that it stays within, and the patterns that
    it cannot count.
    """
    shared.check_results(output, *paths)

    import torch

    from pyg_csc._study.models import make_model
    from pyg_csc._utils.resources import check_network

    seed, width = options['seed'], options['dim'] or 64

    def build(in_channels: int, edge_dim: int | None = None) -> Any:
        check_network(depth := options['layers'][0], width, 2)
        torch.manual_seed(seed)
        sizes = {'hidden_channels': width, 'num_layers': depth, 'out_channels': width}
        return make_model(models[0], edge_dim, in_channels=in_channels, **sizes)

    if options['place']:
        _check_alone(paths, models, options)
        shared.show(csc.audit.place(build(1), seed=seed), as_json, output)
        return
    graphs = [graph for path in paths or ['atlas'] for graph in _load(path, options)]
    graphs = _with_one_hot_labels(graphs, options['atol'])
    view = shared.given(options, 'test', 'level', 'direction', 'atol')
    view |= {'num_rounds': options['rounds'], 'paired': options['pairs']}
    if len(models) > 1 or len(options['layers']) > 1 or options['seeds']:
        name = ', '.join(Path(path).name for path in paths or ['atlas'])
        sizes = (options['layers'], range(seed, seed + (options['seeds'] or 1)))
        view |= {'hidden_channels': width, 'progress': options['progress']}
        shared.show(csc.audit.sweep(models, {name: graphs}, *sizes, **view), as_json, output)
        return
    encoder = build(graphs[0].num_features, graphs[0].num_edge_features)
    shared.show(csc.audit.compare(encoder, graphs, seed=seed, **view), as_json, output)


def _check_alone(paths: tuple[str, ...], models: tuple[str, ...], options: dict[str, Any]) -> None:
    if paths or len(models) > 1 or len(options['layers']) > 1:
        raise click.UsageError('--place takes one --model of one depth, and no GRAPHS')
    source = click.get_current_context().get_parameter_source
    typed = {key: True for key in options if source(key) == click.core.ParameterSource.COMMANDLINE}
    shared.refuse(typed, typed.keys() - {'place', 'layers', 'dim', 'seed', 'progress'}, '--place')


def _load(path: str, options: dict[str, Any]) -> list[Any]:
    if path in _SUITES and not Path(path).exists():
        return list(getattr(csc.datasets, _SUITES[path])())
    if not Path(path).exists():
        raise ValueError(f'{path} is neither a file nor one of the suites {", ".join(_SUITES)}')
    return load_graphs((path,), options)[0]


def _with_one_hot_labels(graphs: list[Any], atol: float | None) -> list[Any]:
    """The graphs with only their edges and labels, one-hot, as a model takes them."""
    from torch_geometric.data import Data

    from pyg_csc._graph.one_hot import categories_of, one_hot
    from pyg_csc.wl.collection import collect

    collection = collect(graphs, 'x', 'edge_attr')
    joined, sizes = collection.graph(atol), collection.num_nodes.tolist()
    xs = one_hot(joined.color).split(sizes)
    labels: Any = [None] * len(xs)
    if (label := joined.label) is not None:
        rows = one_hot(label, categories_of(label, _MAX_ONE_HOT))
        labels = rows.split(collection.num_edges.tolist())
    return [
        Data(x, graph.edge_index, label) for x, graph, label in zip(xs, graphs, labels, strict=True)
    ]
