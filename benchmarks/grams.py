"""Whether higher-order tokens help: grams and phrases on Wikipedia, and grams of patches."""

import argparse
from functools import partial

import torch

import pyg_csc as csc
from benchmarks.counts import analogies, corpus
from benchmarks.harness import THREADS, data_path, print_row, print_setting, timed
from benchmarks.images import cifar, linear_probe, mnist
from benchmarks.wikipedia import PAIRS


def words() -> None:
    phrases = csc.transforms.Phrases(min_count=20)
    seconds, joined = timed(lambda: phrases(corpus()))
    print(f'{len(phrases.scores):,} phrases in {seconds:.1f} s: {list(phrases.scores)[::300]}\n')
    word2vec, grams = (
        partial(f, subsample=1e-4) for f in (csc.presets.word2vec, csc.presets.grams)
    )
    models = {
        'Skip-gram': partial(word2vec, corpus(), model='skipgram'),
        'Grams of 2': partial(grams, corpus()),
        'Grams of 4': partial(grams, corpus(), gram_depth=4),
        'CBOW': partial(word2vec, corpus()),
        'CBOW with phrases': partial(word2vec, joined),
    }
    print_row(['Model', 'Time', 'Analogies', 'WordSim-353', 'SimLex-999', 'MEN'], header=True)
    for name, make in models.items():
        seconds, emb = timed(partial(csc.fit, make(), seed=0))
        pairs = (csc.metrics.word_similarity(emb, data_path(f'word_eval/{p}')) for p in PAIRS)
        scores = (f'{analogies(emb).accuracy:.1%}', *(f'{each.spearman:.3f}' for each in pairs))
        print_row([name, f'{seconds:.0f} s', *scores])


def patches() -> None:
    """The probe sees the mean of the codes' vectors in each quarter of an image."""
    print_row(['Data', 'Patches alone', 'Grams of 2'], header=True)
    for name, (train, test) in {'MNIST': mnist(), 'CIFAR-10': cifar()}.items():
        codebook, scores = csc.data.Codebook.fit(train[0]), []
        codes = [torch.stack(codebook.encode(part[0])) for part in (train, test)]
        for depth in (1, 2):
            count = csc.transforms.ImagesToGraph(codebook=codebook, square=True, gram_depth=depth)
            table = csc.fit(csc.presets.grams(count(train[0]), 32), seed=0).vectors
            x, z = (torch.nn.AdaptiveAvgPool2d(2)(table[c].movedim(-1, 1)) for c in codes)
            scores.append(linear_probe(x, train[1], z, test[1]))
        print_row([name, *(f'{score:.1f}%' for score in scores)])


def main() -> None:
    parts = {'words': words, 'patches': patches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--part', choices=parts, nargs='+', default=list(parts))
    torch.set_num_threads(THREADS)
    print_setting()
    for part in parser.parse_args().part:
        parts[part]()


if __name__ == '__main__':
    main()
