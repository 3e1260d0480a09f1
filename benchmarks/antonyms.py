"""word2vec with and without known antonyms as cannot-link pairs, judged on other pairs."""

import torch
from sklearn.metrics import roc_auc_score

import pyg_csc as csc
from benchmarks.harness import THREADS, data_path, mean_and_spread, print_row, print_setting
from benchmarks.wikipedia import corpus_file
from benchmarks.word2vec import analogy_accuracy

WEIGHTS, SEEDS = (0.001, 0.01, 0.1), range(3)


def read_pairs(part: str, vocab: csc.data.Vocab) -> list[tuple[str, str, bool]]:
    """Pairs of known words, and whether they are antonyms and not synonyms."""
    files = (data_path(f'antonyms/{kind}-pairs.{part}') for kind in ('adjective', 'noun', 'verb'))
    rows = (line.split('\t') for file in files for line in file.read_text().splitlines())
    return [(a, b, label == '1') for a, b, label in rows if a != b and a in vocab and b in vocab]


def auc(emb: csc.data.Embeddings, pairs: list[tuple[str, str, bool]]) -> float:
    first, second, is_antonym = map(list, zip(*pairs, strict=True))
    return roc_auc_score(is_antonym, -torch.cosine_similarity(emb[first], emb[second]))


def main() -> None:
    torch.set_num_threads(THREADS)
    print_setting('gensim')
    corpus = csc.io.read_text(corpus_file())
    train, validation, test = (read_pairs(part, corpus.vocab) for part in ('train', 'val', 'test'))
    held_out = {frozenset(row[:2]) for row in validation + test}
    pairs = [(a, b) for a, b, is_antonym in train if is_antonym and {a, b} not in held_out]

    def learn(weight: float, seed: int) -> csc.data.Embeddings:
        model = csc.presets.word2vec(
            corpus, subsample=1e-4, cannot_link=pairs, cannot_link_weight=weight
        )
        return csc.fit(model, seed=seed)

    trials = {weight: learn(weight, 0) for weight in WEIGHTS}
    best = max(trials, key=lambda weight: auc(trials[weight], validation))
    print(f'{len(pairs):,} constraints, {len(test):,} test pairs\n')
    print_row(['Weight', 'Test AUC', 'Analogies'], header=True)
    for weight in (0, best):
        aucs, analogies = [], []
        for seed in SEEDS:
            emb = trials[weight] if weight and seed == 0 else learn(weight, seed)
            aucs.append(auc(emb, test))
            analogies.append(analogy_accuracy(emb))
        print_row([weight, mean_and_spread(aucs, 3), mean_and_spread(analogies)])


if __name__ == '__main__':
    main()
