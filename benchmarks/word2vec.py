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
    run_python,
    verdict,
)
from benchmarks.wikipedia import PAIRS, PEER_LR, corpus_file, train_gensim

SPEED = {'cbow': 4, 'skipgram': 9, 'hierarchical': 1.5}
WIDE_CBOW = 3  # From 300 dimensions.

# The command has no flag for it, so this does the command's work.
HIERARCHICAL = """
import sys, torch, pyg_csc as csc
text, output, dim, epochs, threads = sys.argv[1:]
torch.set_num_threads(int(threads))
corpus = csc.io.read_text(text)
model = csc.presets.word2vec(corpus, int(dim), subsample=1e-4, loss='hierarchical_softmax')
csc.fit(model, int(epochs), seed=0).save(output)
"""


def analogy_accuracy(vectors: Any) -> float:
    questions = data_path('word_eval/questions-words.txt')
    return 100 * csc.metrics.analogies(vectors, questions, restrict_vocab=30_000).accuracy


def correlations(vectors: Any) -> str:
    paths = (data_path(f'word_eval/{name}') for name in PAIRS)
    return ', '.join(f'{csc.metrics.word_similarity(vectors, path).spearman:.3f}' for path in paths)


def compare(model: str, dim: int, epochs: int, folder: Path) -> None:
    corpus, output = corpus_file(), folder / 'vectors.txt'
    flags = f'--model {model} --dim {dim} --window 5 --negatives 5 --subsample 1e-4 --min-count 5'
    flags += f' --epochs {epochs} --threads {THREADS}'
    for text in (corpus_file(1000), corpus):  # The first fills the cache.
        if model == 'hierarchical':
            seconds, memory = run_python('-c', HIERARCHICAL, text, output, dim, epochs, THREADS)
        else:
            seconds, memory = run_command('embed', text, '-o', output, *flags.split())
    accuracy = analogy_accuracy(output)

    peer_seconds, peer = train_gensim(model, dim, epochs)
    peer_accuracy = analogy_accuracy(peer)

    ratio, least = peer_seconds / seconds, SPEED[model]
    least = WIDE_CBOW if model == 'cbow' and dim >= 300 else least
    is_met = ratio >= least and accuracy >= peer_accuracy and memory < 1.5
    print_row(
        [
            model,
            f'{seconds:.1f} s, {accuracy:.1f}%; {correlations(output)}; {memory:.2f} GB',
            f'{peer_seconds:.1f} s, {peer_accuracy:.1f}%; {correlations(peer)}',
            f'{ratio:.1f}x',
            verdict(f'{least}x, no less accurate, under 1.5 GB', is_met),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--model', choices=PEER_LR, nargs='+', default=list(PEER_LR))
    parser.add_argument('--dim', type=int, default=100)
    parser.add_argument('--epochs', type=int, default=5)
    options = parser.parse_args()
    print_setting('gensim')
    print(f'Each has its time, its accuracy on analogies, and its correlations with {PAIRS}.\n')
    print_row(['Model', 'pyg_csc', 'gensim', 'Speed', 'Target'], header=True)
    with tempfile.TemporaryDirectory() as name:
        for model in options.model:
            compare(model, options.dim, options.epochs, Path(name))


if __name__ == '__main__':
    main()
