from pathlib import Path
from typing import Any

import click

import pyg_csc as csc
from pyg_csc._utils.graph_formats import FORMATS
from pyg_csc.cli import extending, inputs
from pyg_csc.cli import options as shared
from pyg_csc.cli.learners import DEFAULTS, LEARNERS
from pyg_csc.cli.options import count, given, number
from pyg_csc.cli.startup import import_pyg
from pyg_csc.cli.training import Training

_TRAINING = ('epochs', 'lr', 'losses', 'checkpoint', 'checkpoint_every', 'sync_every', 'device')


@click.command(short_help='Learn vectors for words, the nodes of a graph or patches of images.')
@click.argument('path', metavar='INPUT', type=click.Path(exists=True))
@click.option('-o', '--output', required=True, metavar='FILE', help='Binary if it ends in .bin.')
@click.option(
    '--model',
    type=click.Choice(list(LEARNERS)),
    help='[default: cbow for text, node2vec for a graph, vit for a folder]',
)
@click.option(
    '--format',
    type=click.Choice(['text', *FORMATS]),
    help='Of INPUT.  [default: by its extension and first lines]',
)
@count(
    '--dim',
    'embedding_dim',
    help='Length of a vector.  [default: 100; node2vec, metapath2vec, bert 128; vit 64; roles 256]',
)
@count(
    '--window',
    help='Reach of a context on each side.  [default: 5; node2vec and counts 10; images 1]',
)
@count('--negatives', help='Negatives for each target.  [default: 5]', most=10_000)
@count('--epochs', help='[default: 5; more for counts and small texts]', most=10**6)
@number('--lr', help='First learning rate.  [default: as the model needs]')
@inputs.text_options
@number(
    '--subsample',
    help='Thin what is more frequent; 0 for none.  [default: 1e-3; large graphs 1e-2]',
)
@number('--p', help='Graph: the higher, the less a walk turns back.  [default: 1]')
@number('--q', help='Graph: the higher, the more local a walk.  [default: 1]')
@count('--walk-length', help='Graph: nodes in a walk.  [default: 80]', most=10**7)
@count(
    '--walks-per-node',
    help='Graph: walks from each node in an epoch.  [default: 10; metapath2vec 2]',
    most=10**6,
)
@click.option(
    '--metapath',
    metavar='A,B,A',
    multiple=True,
    callback=lambda _, __, paths: paths or None,
    help='metapath2vec: node types for walks to follow, as in author,paper,author; or with '
    'relations, as in author,[writes],paper,[writes],author. May be repeated.  [default: any edge]',
)
@count('--gram-depth', help='grams: the most words in a gram.  [default: 2]', most=1000)
@shared.edge_list
@shared.variable
@shared.flag('--underscores', help='Graph: write spaces in names as _.')
@inputs.image_options
@count('--layers', 'num_layers', help='bert, vit: attention layers.  [default: 2, 3]')
@number('--mask-rate', help='bert, vit: share of tokens masked.  [default: 0.15, 0.4]')
@shared.flag('--counts', help='regression, glove, sne, pmi: INPUT is an edge list of counts.')
@number('--theta', help='regression: the count from which cells weigh alike.  [default: 10]')
@number('--cap', help='glove: likewise.  [default: 10]')
@click.option('--form', type=click.Choice(['dot', 'distance']), help='glove.  [default: dot]')
@number('--shift', help='pmi: take away its log.  [default: 1]')
@shared.flag('--centered', help='pmi: double-centred, in place of positive.')
@count('--rounds', 'num_rounds', least=0, help='roles: hops beyond the degree.  [default: 3]')
@click.option(
    '--save-model', metavar='FILE', help='Write the model too, for --extend or load_model.'
)
@click.option(
    '--extend',
    metavar='MODEL',
    type=shared.FILE,
    help='Go on from a saved model, with the new words or nodes of INPUT.',
)
@shared.flag('--freeze', help='With --extend: keep the known vectors exactly as they are.')
@click.option('--losses', metavar='PICTURE', help='Draw the loss of each epoch.')
@click.option(
    '--checkpoint',
    metavar='FILE',
    help='Save the run there, and go on from it if it exists.  [default: OUTPUT.checkpoint, '
    'removed at the end]',
)
@number('--checkpoint-every', help='Seconds between checkpoints.  [default: 600]')
@count('--sync-every', help='Under torchrun: blocks a thread between exchanges.  [default: 16]')
@click.option('--device', metavar='NAME', help='Where to train, such as cuda.  [default: cpu]')
@shared.encoding
@shared.threads
@shared.seed
@shared.progress
def embed(path: str, output: str, model: str | None, progress: bool, **options: Any) -> None:
    """Learn vectors from INPUT, and write them in word2vec's format.

    INPUT is text with a sentence or paragraph a line; an edge list with rows of "source target" or
    "source target weight"; a graph in another format; or a folder of images. A file may be
    compressed.
    """
    _check_outputs(path, output, options)
    import_pyg()
    stored = None
    remembered: dict[str, Any] = {}
    if options['extend']:
        shared.refuse({'model': model}, ['model'], '--extend')
        stored = csc.load_model(options['extend'])
        model, kind, remembered = extending.recall(stored, path, options)
        learner, context = extending.extender(stored, LEARNERS[model][kind], kind), '--extend'
    else:
        model = model or (options['metapath'] and 'metapath2vec')
        kinds = list(LEARNERS[model] if model else DEFAULTS)
        kind = inputs.choose_kind(path, options, kinds)
        suffix, model = f' on {kind}' * bool(model and kinds[1:]), model or DEFAULTS[kind]
        learner, context = LEARNERS[model][kind], f'--model {model}{suffix}'
    used = {*learner.options, *learner.counting, *inputs.OPTIONS[kind], 'seed', 'extend', 'format'}
    used |= {*(_TRAINING * learner.is_trained), *(['save_model'] * (model != 'roles'))}
    shared.refuse(options, set(options) - used, context)
    if not inputs.is_tokenized(path):
        options = options | {k: each for k, each in remembered.items() if options[k] is None}

    training = Training(options, output, progress)
    content, summary = inputs.read(path, kind, options | {'known': stored.keys if stored else ()})
    training.tell(f'{f"extending {len(stored.keys):,} vectors" if stored else model} on {summary}')
    if kind == 'graph' and len(LEARNERS[model]) > 1:
        training.tell('on its random walks; if the weights are the counts, pass --counts')
    notes = extending.notes_of(model, kind, options, content)
    content = learner.count(content, **given(options, *learner.counting))
    built = learner.build(content, **given(options, *learner.options))
    del content  # The model keeps what it needs of it.
    if isinstance(built, csc.data.Embeddings):
        training.write(built, None, model)
    else:
        built.notes = notes
        training.write(training.fit(built), built, model)


def _check_outputs(path: str, output: str, options: dict[str, Any]) -> None:
    """Before any work. Only the saved model may take the place of the one that it extends."""
    read = [path, *given(options, 'extend').values()]
    shared.check_output(output, *read)
    if options['losses']:
        shared.check_picture(options['losses'], *read)
    if options['checkpoint']:
        shared.check_output(options['checkpoint'], *read, output)
    if options['save_model']:
        shared.check_output(options['save_model'], path)
        if Path(options['save_model']).resolve() == Path(output).resolve():
            raise ValueError(f'{output} is for the vectors: name another file for --save-model')
