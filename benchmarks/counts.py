"""Counting Wikipedia, and the models of those counts, beside gensim's CBOW and our word2vec."""

import argparse
import resource
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from gensim.models import KeyedVectors
from torch_geometric.data import Data

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    in_turns,
    print_row,
    print_setting,
    timed,
    verdict,
)
from benchmarks.wikipedia import PAIRS, corpus_file, train_gensim
from pyg_csc.data import Corpus, Embeddings

GOOGLE, VOCAB = 'word_eval/questions-words.txt', 30_000

corpus: Callable[[], Corpus] = cache(lambda: csc.io.read_text(corpus_file()))
gensim: Callable[[], tuple[float, KeyedVectors]] = cache(train_gensim)


@cache
def graph() -> Data:
    return csc.transforms.TextToGraph(10, distance_weighting=True)(corpus())


def train(make: Callable[[], Any], epochs: int | None = None) -> tuple[float, float, Embeddings]:
    """The seconds to build a model, those to fit it, and its vectors."""
    start, model = timed(make)
    return start, *timed(partial(csc.fit, model, epochs, seed=0))


@cache
def glove() -> tuple[float, float, Embeddings]:
    return train(partial(csc.models.GloVe, graph(), 100, cap=10), 15)


def analogies(vectors: Any, **options: Any) -> Any:
    return csc.metrics.analogies(vectors, data_path(GOOGLE), restrict_vocab=VOCAB, **options)


def counting() -> None:
    count = csc.transforms.TextToGraph(10)
    csc.transforms.TextToGraph(10)(['warm up'])
    reading, _ = timed(corpus)
    seconds, cells = timed(lambda: count(corpus()).num_edges)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    share = (reading + seconds) / gensim()[0]
    print_row(['Cells', 'Reading', 'Counting', 'Memory', "gensim's CBOW", 'Target'], header=True)
    target = verdict(
        f'{share:.2f}x with reading, at most 0.2x; under 3 GB', share <= 0.2 and memory < 3
    )
    print_row(
        [
            f'{cells:,}',
            f'{reading:.1f} s',
            f'{seconds:.1f} s',
            f'{memory:.1f} GB',
            f'{gensim()[0]:.1f} s',
            target,
        ]
    )


def scoring() -> None:
    vectors, path = gensim()[1], str(data_path(GOOGLE))
    (peer_seconds, (peer, _)), (seconds, ours) = in_turns(
        partial(vectors.evaluate_word_analogies, path, VOCAB), partial(analogies, vectors)
    )
    print_row(['Score', 'pyg_csc', 'gensim', 'Target'], header=True)
    ratio = peer_seconds / seconds
    target = verdict(f'equal; {ratio:.0f}x, at least 10x', ours.accuracy == peer and ratio >= 10)
    print_row(
        [
            'Analogies',
            f'{ours.accuracy:.6f} in {seconds:.2f} s',
            f'{peer:.6f} in {peer_seconds:.1f} s',
            target,
        ]
    )
    for name in PAIRS:
        path = str(data_path(f'word_eval/{name}'))
        own, peer = (
            csc.metrics.word_similarity(vectors, path).spearman,
            vectors.evaluate_word_pairs(path)[1][0],
        )
        print_row([name, f'{own:.6f}', f'{peer:.6f}', verdict('equal', abs(own - peer) < 1e-5)])


def attention() -> None:
    print_row(
        ['Model', 'Training', 'Analogies', 'WordSim-353', 'SimLex-999', 'MEN', 'Target'],
        header=True,
    )
    times = []
    for name, preset in (('CBOW', csc.presets.word2vec), ('AWE', csc.presets.awe)):
        csc.fit(preset(csc.io.read_text(corpus_file(1000))), 1)  # Compiles.
        _, seconds, vectors = train(partial(preset, corpus(), subsample=1e-4))
        times.append(seconds)
        scores = [csc.metrics.word_similarity(vectors, data_path(f'word_eval/{n}')) for n in PAIRS]
        target = (
            verdict(f'{seconds / times[0]:.1f}x, at most 4x', seconds <= 4 * times[0])
            if times[1:]
            else ''
        )
        print_row(
            [
                name,
                f'{seconds:.1f} s',
                f'{analogies(vectors).accuracy:.1%}',
                *(f'{s.spearman:.3f}' for s in scores),
                target,
            ]
        )


def glove_speed() -> None:
    start, seconds, vectors = glove()
    (peer_seconds, peer), accuracy = gensim(), analogies(vectors).accuracy
    print_row(['Model', 'Start', 'Training', 'An epoch', 'Analogies', 'Target'], header=True)
    share = seconds / 15 / peer_seconds
    target = verdict(
        "32%; an epoch in a third of gensim's five", accuracy >= 0.32 and share <= 1 / 3
    )
    times = f'{start:.0f} s', f'{seconds:.0f} s', f'{seconds / 15:.1f} s'
    print_row(['GloVe, 15 epochs', *times, f'{accuracy:.1%}', target])
    times = '', f'{peer_seconds:.0f} s', f'{peer_seconds / 5:.1f} s'
    print_row(["gensim's CBOW, 5 epochs", *times, f'{analogies(peer).accuracy:.1%}', ''])


def table_1() -> None:
    """Each cell has the cosine's accuracy, and then the Euclidean distance's."""
    common = set(corpus().vocab[:VOCAB])
    asked = {
        task: csc.datasets.wordnet_questions(task, keys=common)
        for task in ('classification', 'series')
    }
    runs = {
        'Regression': lambda: train(partial(csc.models.MetricRegression, graph())),
        'GloVe': glove,
        'SVD': lambda: train(partial(csc.models.PMI, graph())),
        'word2vec': lambda: train(
            partial(csc.presets.word2vec, corpus(), model='skipgram', subsample=1e-4)
        ),
    }
    tasks = [f'{task.title()} ({len(questions):,})' for task, questions in asked.items()]
    print_row(['Method', 'Time', 'Semantic', 'Syntactic', 'All analogies', *tasks], header=True)
    totals = {}
    for name, run in runs.items():
        *seconds, vectors = run()
        columns = []
        for distance in ('cosine', 'euclidean'):
            score = analogies(vectors, distance=distance, center=True)
            parts = (
                [s for key, s in score.sections.items() if key.startswith('gram') == is_syntax]
                for is_syntax in (False, True)
            )
            column = [sum(s.num_correct for s in p) / sum(s.num_answered for s in p) for p in parts]
            others = [
                getattr(csc.metrics, t)(vectors, q, distance=distance, center=True)
                for t, q in asked.items()
            ]
            columns.append([*column, *(each.accuracy for each in (score, *others))])
        totals[name] = columns[0][2]
        print_row(
            [
                name,
                f'{sum(seconds):.0f} s',
                *(f'{100 * a:.1f} / {100 * b:.1f}' for a, b in zip(*columns, strict=True)),
            ]
        )
    print(
        f'\n{score.num_answered:,} analogies; '
        + verdict('regression level with GloVe', totals['Regression'] >= totals['GloVe'])
    )


def main() -> None:
    parts = {
        'counting': counting,
        'scoring': scoring,
        'awe': attention,
        'glove': glove_speed,
        'table': table_1,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--part', choices=parts, nargs='+', default=list(parts))
    torch.set_num_threads(THREADS)
    print_setting('gensim')
    for part in parser.parse_args().part:
        parts[part]()
        print()


if __name__ == '__main__':
    main()
