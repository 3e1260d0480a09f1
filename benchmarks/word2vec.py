"""Our whole command against gensim's training call, on English Wikipedia."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import pyg_csc as csc
from benchmarks.harness import (
    THREADS,
    data_path,
    print_row,
    print_setting,
    run_command,
    verdict,
)
from benchmarks.wikipedia import PEER_LR, corpus_file, train_gensim

SPEED = {'cbow': 2.5, 'skipgram': 4}


def analogy_accuracy(vectors: Any) -> float:
    questions = data_path('word_eval/questions-words.txt')
    return 100 * csc.metrics.analogies(vectors, questions, restrict_vocab=30_000).accuracy


def compare(model: str, dim: int, epochs: int, folder: Path) -> None:
    corpus, output = corpus_file(), folder / 'vectors.txt'
    flags = f'--model {model} --dim {dim} --window 5 --negatives 5 --subsample 1e-4 --min-count 5'
    flags += f' --epochs {epochs} --threads {THREADS}'
    run_command('embed', corpus_file(1000), '-o', output, *flags.split())  # Fills the cache.
    seconds, memory = run_command('embed', corpus, '-o', output, *flags.split())
    accuracy = analogy_accuracy(output)

    peer_seconds, peer = train_gensim(model, dim, epochs)
    peer_accuracy = analogy_accuracy(peer)

    ratio = peer_seconds / seconds
    is_met = ratio >= SPEED[model] and accuracy >= peer_accuracy - 1 and memory < 1.5
    print_row(
        [
            model,
            f'{seconds:.1f} s, {accuracy:.1f}%, {memory:.2f} GB',
            f'{peer_seconds:.1f} s, {peer_accuracy:.1f}%',
            f'{ratio:.1f}x',
            verdict(f'{SPEED[model]}x, within 1 point, under 1.5 GB', is_met),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--model', choices=PEER_LR, nargs='+', default=list(PEER_LR))
    parser.add_argument('--dim', type=int, default=100)
    parser.add_argument('--epochs', type=int, default=5)
    options = parser.parse_args()
    print_setting('gensim')
    print_row(['Model', 'pyg_csc', 'gensim', 'Speed', 'Target'], header=True)
    with tempfile.TemporaryDirectory() as name:
        for model in options.model:
            compare(model, options.dim, options.epochs, Path(name))


if __name__ == '__main__':
    main()
