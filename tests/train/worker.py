"""A user's script, run alone or under torchrun. Each process reports to a file of its own."""

import contextlib
import json
import os
import signal
import sys
from pathlib import Path

import torch
from torch_geometric.nn import GCN

import pyg_csc as csc
from pyg_csc.loader import samples
from pyg_csc.train import threads
from pyg_csc.train.progress import Progress
from tests.helpers import noisy_communities, topic_purity, topic_sentences

samples._BLOCK = 9300  # An odd number of blocks in an epoch, and of sentences in a block.
RANK, FOLDER = int(os.environ.get('RANK', 0)), Path(sys.argv[2])
CORPUS = csc.data.Corpus.from_sentences(topic_sentences(560))
# Words of very different counts are exchanged at different periods.
SKEWED = csc.data.Corpus.from_sentences(
    [line[:4] + [line[0][:2] + 'w0'] * 2 + line[4:] for line in topic_sentences(2000)]
)
SHORT = csc.data.Corpus.from_sentences([list('abcd')] * 45)


def word2vec():
    return csc.presets.word2vec(CORPUS, 16, subsample=0)


def report(content):
    (FOLDER / f'{RANK}.json').write_text(json.dumps(content))


def shards():
    found, original = {}, threads.train_together
    runs = {
        'numba': (word2vec(), {}),
        'torch': (word2vec(), {'backend': 'torch', 'batch_size': 100, 'lr': 0.05}),
        'skewed': (csc.presets.word2vec(SKEWED, 16, subsample=0), {'sync_every': 1}),
        'counts': (csc.models.GloVe(csc.transforms.TextToGraph()(CORPUS), 16), {'epochs': 20}),
        'bert': (csc.presets.bert(SHORT, 16), {'batch_size': 1}),
        'gnn': (
            csc.presets.self_supervised(noisy_communities(), GCN(16, 8, 2, norm='batch_norm')),
            {'batch_size': 40},
        ),
    }
    for name, (model, options) in runs.items():
        blocks, sizes = [], []

        def spy(run, cluster, train, replica, blocks=blocks):
            return original(
                run, cluster, lambda b: blocks.append([run.epoch, b]) or train(b), replica
            )

        threads.train_together = spy
        if name == 'torch':
            model.register_forward_pre_hook(
                lambda own, given, sizes=sizes: sizes.append(given[0].batch_size * own.training)
            )
        torch.manual_seed(RANK)  # Without a seed, the ranks must still agree on one.
        emb = csc.fit(model, **{'epochs': 2, **options})
        emb.save(FOLDER / f'{name}-{RANK}.txt')
        facts = {
            'blocks': blocks,
            'examples': sum(sizes),
            'num_blocks': model.schedule().num_blocks,
        }
        found[name] = facts | {
            'purity': None if name in ('bert', 'gnn') else topic_purity(emb),
            'vectors': emb.vectors.tolist(),
            'losses': emb.losses,
        }
    threads.train_together = original
    try:
        csc.fit(word2vec(), 1 + RANK)
    except ValueError as error:
        found['mismatch'] = str(error)
    report(found)


def killed():
    shards()

    def die(progress):
        if RANK == 1 and progress.run.epoch == 2 and progress.run.block > 2:
            os.kill(os.getpid(), signal.SIGKILL)

    Progress.after_block = die
    csc.fit(word2vec(), 4, seed=0, checkpoint=FOLDER / 'run', checkpoint_every=0, resume=True)


def resumed():
    epochs = []
    rest = csc.fit(
        word2vec(),
        4,
        seed=0,
        checkpoint=FOLDER / 'run',
        checkpoint_every=0,
        resume=True,
        callback=lambda epoch, _: epochs.append(epoch),
    )
    if RANK == 1:
        alone = csc.fit(word2vec(), 1, distributed=False)
        alone.save(FOLDER / 'alone.txt')

    def terminate(epoch, _):
        if RANK == 1:
            os.kill(os.getpid(), signal.SIGTERM)

    with contextlib.suppress(KeyboardInterrupt, SystemExit):
        csc.fit(word2vec(), 4, checkpoint=FOLDER / 'terminated', callback=terminate)
    unbroken = csc.fit(word2vec(), 4, seed=0, checkpoint=FOLDER / 'whole', checkpoint_every=0)
    report(
        {
            'epochs': epochs,
            'is_same': torch.equal(rest.vectors, unbroken.vectors),
        }
    )


torch.set_num_threads(1)
{'killed': killed, 'resumed': resumed}[sys.argv[1]]()
