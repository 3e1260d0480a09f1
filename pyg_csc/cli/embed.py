import sys
from typing import TYPE_CHECKING, Any

import click

import pyg_csc as csc
from pyg_csc.cli import options as shared
from pyg_csc.cli.options import EDGE_LIST, given

if TYPE_CHECKING:
    from pyg_csc.data import Embeddings

_TEXT_MODELS = {'cbow': 'cbow', 'skipgram': 'skipgram'}
_GRAPH_MODELS = {'node2vec': 'skipgram', 'node2vec-cbow': 'cbow'}
_COMMON = ('embedding_dim', 'window', 'negatives')
_WALK = ('p', 'q', 'walk_length', 'walks_per_node')
_TRAINING = (*_COMMON, 'epochs', 'lr')
_GRAPH = (*EDGE_LIST, 'underscores')
# What applies to each model. Every model takes the options that stand nowhere here.
_OPTIONS = {
    **dict.fromkeys(_TEXT_MODELS, (*_TRAINING, 'min_count', 'tokenizer', 'subsample')),
    **dict.fromkeys(_GRAPH_MODELS, (*_TRAINING, *_WALK, *_GRAPH)),
    'roles': ('embedding_dim', 'num_rounds', *_GRAPH),
}


@click.command(short_help='Learn vectors for the words of a text or the nodes of a graph.')
@click.argument('path', metavar='INPUT', type=click.Path(exists=True, dir_okay=False))
@click.option('-o', '--output', required=True, metavar='FILE', help='Binary if it ends in .bin.')
@click.option(
    '--model',
    type=click.Choice(list(_OPTIONS)),
    help='[default: node2vec for .csv, .tsv, .edgelist or rows of numbers; else cbow]',
)
@shared.count(
    '--dim', 'embedding_dim', help='Length of a vector.  [default: text 100, graph 128, roles 256]'
)
@shared.count('--window', help='Reach of a context on each side.  [default: text 5, graph 10]')
@shared.count('--negatives', help='Negatives for each target.  [default: 5]')
@shared.count('--epochs', help='[default: text 5, graph 1]')
@shared.number('--lr', help='First learning rate.  [default: 0.1 for CBOW, 0.035 for skip-gram]')
@shared.count('--min-count', help='Text: drop rarer words.  [default: 5]')
@shared.number(
    '--subsample', help='Text: thin words above this frequency; 0 for none.  [default: 1e-3]'
)
@click.option(
    '--tokenizer',
    type=click.Choice(['words', 'whitespace']),
    help='Text: lower-case and drop punctuation, or keep tokens as typed.  [default: words]',
)
@shared.number('--p', help='Graph: the higher, the less a walk turns back.  [default: 1]')
@shared.number('--q', help='Graph: the higher, the more local a walk.  [default: 1]')
@shared.count('--walk-length', help='Graph: nodes in a walk.  [default: 80]')
@shared.count('--walks-per-node', help='Graph: walks from each node in an epoch.  [default: 10]')
@click.option(
    '--rounds',
    'num_rounds',
    type=click.IntRange(min=0),
    metavar='N',
    help='Roles: hops beyond the degree.  [default: 3]',
)
@shared.edge_list
@click.option(
    '--underscores', is_flag=True, default=None, help='Graph: write spaces in names as _.'
)
@shared.encoding
@shared.count(
    '--threads', help='One thread gives the same vectors every time.  [default: all cores]'
)
@shared.seed
@click.option('--progress/--quiet', default=None, help='On stderr.  [default: in a terminal]')
def embed(path: str, output: str, model: str | None, progress: bool | None, **options: Any) -> None:
    """Learn vectors from INPUT, and write them in word2vec's format.

    INPUT is text with a sentence or paragraph a line, or an edge list with rows of "source target"
    or "source target weight". It may be compressed.
    """
    shared.check_output(output, path)

    import torch

    from pyg_csc.io.edge_list import looks_like_edge_list

    if options['threads']:
        torch.set_num_threads(options['threads'])
    if model is None:
        model = 'node2vec' if looks_like_edge_list(path, **given(options, 'encoding')) else 'cbow'
    others = {name for names in _OPTIONS.values() for name in names} - set(_OPTIONS[model])
    shared.refuse(options, others, f'--model {model}')

    progress = sys.stderr.isatty() if progress is None else progress
    samples, summary = (_read_text if model in _TEXT_MODELS else _read_graph)(path, options)
    if progress:
        click.echo(f'{model} on {summary}', err=True)
    result = _learn(samples, model, options, progress)
    result.save(output)
    if progress:
        backend = f' (backend: {result.backend})' if result.backend else ''
        click.echo(f'wrote {len(result):,} vectors to {output}{backend}', err=True)


def _learn(samples: Any, model: str, options: dict[str, Any], progress: bool) -> 'Embeddings':
    if model == 'roles':
        return csc.models.Roles(**given(options, 'embedding_dim', 'num_rounds', 'seed'))(samples)
    if model in _TEXT_MODELS:
        settings = given(options, *_COMMON, 'subsample')
        lgal, epochs = csc.presets.word2vec(samples, model=_TEXT_MODELS[model], **settings), 5
    else:
        settings = given(options, *_COMMON, *_WALK)
        lgal, epochs = csc.presets.node2vec(samples, model=_GRAPH_MODELS[model], **settings), 1
    return csc.fit(
        lgal, options['epochs'] or epochs, progress=progress, **given(options, 'seed', 'lr')
    )


def _read_text(path: str, options: dict[str, Any]) -> tuple[Any, str]:
    corpus = csc.io.read_text(path, **given(options, 'min_count', 'tokenizer', 'encoding'))
    return corpus, f'{corpus.num_tokens:,} tokens of {len(corpus.vocab):,} words'


def _read_graph(path: str, options: dict[str, Any]) -> tuple[Any, str]:
    from pyg_csc.data.word2vec_format import SEPARATORS, check_keys

    data = csc.io.read_edge_list(path, **given(options, *EDGE_LIST, 'encoding'))
    if options['underscores']:
        data.node_names = [SEPARATORS.sub('_', name) for name in data.node_names]
    check_keys(data.node_names, remedy='--underscores writes them as _')
    kind = 'arcs' if data.edge_weight is None else 'weighted arcs'
    return data, f'{data.num_nodes:,} nodes and {data.num_edges:,} {kind}'
