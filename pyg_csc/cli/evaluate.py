import json
import math
from collections.abc import Iterator
from typing import Any

import click

import pyg_csc as csc
from pyg_csc.cli import options as shared
from pyg_csc.cli.options import given

_QUESTIONS = ('analogies', 'series', 'classification')
_TASKS = (*_QUESTIONS, 'wordnet', 'similarity', 'labels', 'links')
_LAYOUT = ('columns', 'bipartite', 'header', 'comments', 'keep_na')

# The task, its source, the measure, its value, and how many of how many items it rests on.
Row = tuple[str, str, str, float, int, int]


def _files(name: str, help: str) -> Any:
    return click.option(name, type=shared.FILE, multiple=True, metavar='FILE', help=help)


@click.command(short_help="Score anybody's vectors.")
@click.argument('path', metavar='VECTORS', type=shared.FILE)
@_files('--analogies', 'Lines of "a b c d", or "a b | right pair | wrong pair ...".')
@_files('--series', 'Lines of a series with the answer last, or "words | right | wrong ...".')
@_files('--classification', 'Lines of words of a kind, likewise.')
@click.option(
    '--wordnet', metavar='FOLDER', help='Make series and classification questions from it.'
)
@_files('--similarity', 'Rows of "word word score".')
@_files('--labels', 'Rows of a key and its labels: node classification and purity.')
@_files('--links', 'An edge list of held-out edges: link prediction.')
@click.option(
    '--graph',
    type=shared.FILE,
    metavar='FILE',
    help='With --links: the edges that were trained on.',
)
@click.option(
    '--distance',
    type=click.Choice(['cosine', 'euclidean', 'dot']),
    help='dot is for --links.  [default: cosine; purity euclidean]',
)
@shared.count('--restrict-vocab', help='Words: use only the first N keys.')
@shared.flag('--center', help='Words: move the mean vector to the origin first.')
@click.option('--ignore-case/--keep-case', default=None, help='Words.  [default: ignore]')
@click.option('--sections', is_flag=True, help="Also list each of the questions' sections.")
@shared.label_columns
@shared.columns
@shared.bipartite
@shared.header
@shared.comments
@shared.keep_na
@shared.encoding
@shared.seed
@shared.as_json
def evaluate(path: str, as_json: bool, **options: Any) -> None:
    """Score the VECTORS in a word2vec or GloVe file. Each option for a FILE may be repeated.

    Items with an unknown key are left out, and counted.
    """
    if not any(options[task] for task in _TASKS):
        raise click.UsageError(f'name what to score: {", ".join("--" + task for task in _TASKS)}')
    if not options['links']:
        shared.refuse(options, ['graph', *_LAYOUT], 'a run without --links')
    if not options['labels']:
        shared.refuse(options, ['label_columns'], 'a run without --labels')
    vectors = csc.io.read_vectors(path, **given(options, 'encoding'))
    options['sections'] |= as_json
    rows = [*_word_rows(vectors, options), *_node_rows(vectors, options)]
    header = ('task', 'source', 'measure', 'score', 'answered', 'items')
    if as_json:
        plain = [(*row[:3], None if math.isnan(row[3]) else row[3], *row[4:]) for row in rows]
        click.echo(json.dumps([dict(zip(header, row, strict=True)) for row in plain]))
    else:
        from pyg_csc._study.tables import make_table, to_text

        click.echo(to_text(make_table(rows, header)))


def _word_rows(vectors: Any, options: dict[str, Any]) -> Iterator[Row]:
    from pyg_csc.io.judgements import read_scored_pairs

    settings = given(options, 'restrict_vocab', 'ignore_case', 'center')
    encoding = given(options, 'encoding')
    for task in _QUESTIONS:
        sources = {path: csc.io.read_questions(path, **encoding) for path in options[task]}
        if options['wordnet'] and task != 'analogies':
            sources['WordNet'] = csc.datasets.wordnet_questions(
                task, options['wordnet'], seed=options['seed']
            )
        for source, questions in sources.items():
            score = getattr(csc.metrics, task)(
                vectors, questions, **given(options, 'distance'), **settings
            )
            parts = {
                f'{source}: {name}': s
                for name, s in score.sections.items()
                if name and options['sections']
            }
            for name, each in {source: score, **parts}.items():
                yield task, name, 'accuracy', each.accuracy, each.num_answered, each.num_items
    for path in options['similarity']:
        found = csc.metrics.word_similarity(
            vectors, read_scored_pairs(path, **encoding), **settings
        )
        yield 'similarity', path, 'spearman', found.spearman, *found[2:]
        yield 'similarity', path, 'pearson', found.pearson, *found[2:]


def _node_rows(vectors: Any, options: dict[str, Any]) -> Iterator[Row]:
    from pyg_csc.io.judgements import read_labels

    encoding, distance = given(options, 'encoding'), given(options, 'distance')
    for path in options['labels']:
        labels = read_labels(path, options['encoding'], options['label_columns'])
        f1 = csc.metrics.node_classification(vectors, labels, seed=options['seed'])
        purity = csc.metrics.purity(vectors, labels, min(5, f1.num_answered - 1), **distance)
        for measure, score in (('micro-F1', f1.micro), ('macro-F1', f1.macro), ('purity', purity)):
            yield 'labels', path, measure, score, *f1[3:]
    layout = given(options, *_LAYOUT)
    for path in options['links']:
        held_out, train = (
            p and csc.io.read_edge_list(p, weighted=False, **encoding, **layout)
            for p in (path, options['graph'])
        )
        ranking = csc.metrics.link_prediction(
            vectors, held_out, train, seed=options['seed'], **distance
        )
        yield 'links', path, 'AUC', ranking.auc, *ranking[2:]
        yield 'links', path, 'average precision', ranking.average_precision, *ranking[2:]
        yield 'links', path, 'hits@10', ranking.hits(10), *ranking[2:]
        yield 'links', path, 'MRR', ranking.mrr, *ranking[2:]
