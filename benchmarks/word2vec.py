"""Our whole command against gensim's training call, on English Wikipedia."""

import argparse
import itertools
import lzma
import re
import tempfile
from functools import partial
from pathlib import Path

from gensim.models import KeyedVectors, Word2Vec

from benchmarks.harness import (
    THREADS,
    data_path,
    print_row,
    print_setting,
    run_command,
    timed,
    verdict,
)

# gensim's learning rate: what the original word2vec uses for each model.
PEER_LR = {'cbow': 0.05, 'skipgram': 0.025}


def write_corpus(path: Path, max_lines: int | None = None) -> None:
    """Lower-cased runs of a-z, a paragraph a line."""
    with lzma.open(data_path('enwiki/enwiki_AA.txt.xz'), 'rt', encoding='utf-8') as source:
        lines = (line for line in source if not line.startswith(('<doc', '</doc')))
        paragraphs = filter(None, (re.findall('[a-z]+', line.lower()) for line in lines))
        with path.open('w') as file:
            file.writelines(' '.join(p) + '\n' for p in itertools.islice(paragraphs, max_lines))


def analogy_accuracy(vectors: KeyedVectors) -> float:
    questions = str(data_path('word_eval/questions-words.txt'))
    return 100 * vectors.evaluate_word_analogies(questions, restrict_vocab=30_000)[0]


def compare(model: str, dim: int, folder: Path) -> None:
    corpus, output = folder / 'corpus.txt', folder / 'vectors.txt'
    flags = f'--model {model} --dim {dim} --window 5 --negatives 5 --subsample 1e-4 --min-count 5'
    flags += f' --epochs 5 --threads {THREADS}'
    run_command('embed', folder / 'small.txt', '-o', output, *flags.split())  # Fills the cache.
    seconds, memory = run_command('embed', corpus, '-o', output, *flags.split())
    accuracy = analogy_accuracy(KeyedVectors.load_word2vec_format(output))

    peer = Word2Vec(
        vector_size=dim,
        window=5,
        negative=5,
        sample=1e-4,
        min_count=5,
        sg=int(model == 'skipgram'),
        alpha=PEER_LR[model],
        workers=THREADS,
    )
    peer.build_vocab(corpus_file=str(corpus))  # Not timed, though ours is.
    train = partial(
        peer.train, corpus_file=str(corpus), total_words=peer.corpus_total_words, epochs=5
    )
    peer_seconds, _ = timed(train)
    peer_accuracy = analogy_accuracy(peer.wv)

    ratio = peer_seconds / seconds
    is_met = ratio >= 1.5 and accuracy >= peer_accuracy - 1.5 and memory < 1.5
    print_row(
        [
            model,
            f'{seconds:.1f} s, {accuracy:.1f}%, {memory:.2f} GB',
            f'{peer_seconds:.1f} s, {peer_accuracy:.1f}%',
            f'{ratio:.1f}x',
            verdict('1.5x, within 1.5 points, under 1.5 GB', is_met),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--model', choices=PEER_LR, nargs='+', default=list(PEER_LR))
    parser.add_argument('--dim', type=int, default=100)
    options = parser.parse_args()
    print_setting('gensim')
    print_row(['Model', 'pyg_csc', 'gensim', 'Speed', 'Target'], header=True)
    with tempfile.TemporaryDirectory() as name:
        write_corpus(Path(name) / 'corpus.txt')
        write_corpus(Path(name) / 'small.txt', max_lines=1000)
        for model in options.model:
            compare(model, options.dim, Path(name))


if __name__ == '__main__':
    main()
