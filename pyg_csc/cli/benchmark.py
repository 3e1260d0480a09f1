import ast
from pathlib import Path
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._benchmark.metrics import NAMES
from pyg_csc._utils.files import write_atomically
from pyg_csc._utils.text import counted
from pyg_csc.cli import graphs
from pyg_csc.cli import options as shared

_WORDS = {'true': True, 'false': False, 'none': None}


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return _WORDS.get(text.strip().lower(), text.strip())


def _search(_: Any, __: Any, items: tuple[str, ...]) -> dict[str, Any] | None:
    search: dict[str, Any] = {}
    for item in items:
        key, _, text = item.partition('=')
        model, _, name = key.strip().rpartition('.')
        if not (name and text):
            raise click.BadParameter(f'write NAME=A,B,C or NAME=LOW:HIGH, got {item!r}')
        own = search.setdefault(model, {}) if model else search
        if name in own:
            raise click.BadParameter(f'{key} is given twice: list its values with commas')
        own[name] = tuple(map(_value, text.split(':'))) if ':' in text else _listed(text)
    return search or None


def _listed(text: str) -> list[Any]:
    return list(map(_value, text.split(',')))


@click.command(short_help='Train your model beside the usual ones, on your data.')
@click.argument('data', nargs=-1, required=True)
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
    help="With commas, or '' for none.  "
    '[default: gcn,sage,gin,stable,wl,mlp, and for links link,ra]',
)
@click.option(
    '--level',
    type=click.Choice(['graph', 'node', 'link']),
    help='What to predict.  [default: by the labels]',
)
@click.option(
    '--metric',
    metavar='NAME',
    help=f'{", ".join(NAMES)}, or your own as module:function. mae and rmse mean regression.  '
    "[default: the set's usual one]",
)
@click.option(
    '--target',
    metavar='TYPE',
    callback=lambda _, __, text: tuple(text.split(',')) if text and ',' in text else text,
    help='Of a HeteroData, the node type or the SOURCE,RELATION,TARGET to predict.',
)
@click.option(
    '--folds',
    metavar='FILE|N',
    callback=lambda _, __, text: int(text) if text and text.isdecimal() else text,
    help='A JSON file of them, or how many to draw.  '
    "[default: the set's own, or else 10; for links 1]",
)
@shared.count('--seeds', help='Runs on each split.  [default: 3 for one split, else 1]')
@click.option(
    '--search',
    multiple=True,
    metavar='NAME=VALUES',
    callback=_search,
    help='An argument of your model or of Adam, as in heads=1,4, dropout=0:0.7 or '
    'lr=1e-3:1e-1:log. Repeat it for several; gcn.dropout=... is for one model. Each baseline has '
    'its own space.',
)
@shared.count(
    '--trials', help='Of a search, for each model and split.  [default: 20 with --search]'
)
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
@shared.count('--batch-size', help='Items in a step.  [default: 64 graphs, or 1,024 if sampled]')
@click.option(
    '--neighbors',
    'num_neighbors',
    metavar='N,N,...',
    callback=lambda _, __, text: None if text is None else _listed(text),
    help='Train in sampled batches, with so many neighbours at each hop.',
)
@shared.flag('--degree', help="Add each node's degree to its features.")
@shared.atol
@shared.count('--split-seed', least=0, help='Of drawn folds.  [default: 0]')
@click.option(
    '--folder',
    metavar='DIR',
    help='For the folds, the results and each finished run.  [default: NAME-benchmark]',
)
@shared.count('--jobs', least=-1, help='Runs at once, or -1 for one a core.  [default: 1]')
@click.option('--dask', metavar='ADDRESS', help='Run on the workers of this Dask scheduler.')
@shared.count('--threads', most=4096, help='Of each run.  [default: 1]')
@click.option('--device', metavar='NAME', help='[default: cpu]')
@shared.edge_list
@shared.encoding
@shared.outputs
@shared.flag('--differences', help='Also print the paired test of each two models.')
@click.option(
    '--breakdown',
    type=click.Choice(['cause', 'degree', 'homophily']),
    multiple=True,
    help='Also print why each model errs.',
)
@click.option('--predictions', metavar='FILE', help="Write each run's test predictions as CSV.")
@shared.progress
@shared.as_json
def benchmark(
    data: tuple[str, ...], output: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Train models beside GCN, GraphSAGE, GIN, StableNet, the WL kernel and an edge-blind MLP.

    Each DATA is a TU, OGB or Planetoid folder; an .npz with node_features, node_labels, edges and
    masks; or module:function, which returns the data, such as a HeteroData. With --level link it
    may be any graph file.

    Your own model is a class or function that builds one from in_channels, hidden_channels,
    num_layers, out_channels and edge_dim, or from some of them. Every choice is made on validation
    data. The same command goes on where a killed one stopped.
    """
    import joblib

    from pyg_csc._study import tables
    from pyg_csc._study.models import load_callable

    shared.check_results(output, *data)
    if predictions := options.pop('predictions'):
        shared.check_output(predictions, *data)
    reading = {key: options.pop(key) for key in (*shared.EDGE_LIST, 'encoding')}
    sets = {_name(each): _source(each, reading) for each in data}
    if len(sets) < len(data):
        raise click.UsageError(f'two data sets have one name, among {", ".join(sets)}: rename one')
    folder = options['folder'] = options['folder'] or f'{"+".join(sets)}-benchmark'
    if ':' in (options['metric'] or ''):
        options['metric'] = load_callable(options['metric'])
    models, has_differences, traits, address = map(
        options.pop, ('models', 'differences', 'breakdown', 'dask')
    )
    given = {key: value for key, value in options.items() if value not in (None, ())}
    with joblib.parallel_config(
        **{'backend': 'dask', 'scheduler_host': address} if address else {}
    ):
        result = csc.audit.benchmark(models, sets if data[1:] else sets.popitem()[1], **given)

    count, unit = result.settings['num_resumed'], 'job' if result.trials else 'run'
    found = f', where {counted(count, unit)} had finished' if count else ''
    click.echo(
        f'The {"folds and " if result.folds else ""}results are in {folder}{found}.', err=True
    )
    if predictions:
        with write_atomically(predictions) as file:
            file.write(tables.to_csv(result.predictions().astype(object)).encode())
    more = [result.differences()] if has_differences else []
    more += [result.breakdown(None if trait == 'cause' else trait) for trait in traits]
    shared.show(result, as_json, output, [tables.to_text(own.astype(object)) for own in more])


def _is_code(data: str) -> bool:
    return not Path(data).exists() and data.rpartition(':')[2].isidentifier() and ':' in data


def _name(data: str) -> str:
    if _is_code(data):
        return data.rpartition(':')[2]
    path = Path(data).resolve()
    return (path.parent if path.name == 'raw' else path).name.partition('.')[0]


def _source(data: str, reading: dict[str, Any]) -> Any:
    from pyg_csc._study.models import load_callable

    if _is_code(data):
        shared.refuse(reading, reading, 'data from a function')
        return load_callable(data)()
    click.Path(exists=True).convert(data, None, click.get_current_context())
    return graphs.read_graphs([data], reading)[0] if shared.given(reading, *reading) else data
