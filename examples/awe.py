"""AWE predicts real structure, and only its literal form "predicts" pure noise."""

import numpy as np

import pyg_csc as csc

random = np.random.default_rng(0)
noise = random.integers(20, size=(1000, 8))
topics = noise % 5 + 5 * random.integers(4, size=(1000, 1))  # Each line keeps to five words.

for name, lines in (('topics', topics), ('noise', noise)):
    corpus = csc.data.Corpus.from_sentences(lines.astype(str).tolist())
    for literal in (False, True):
        model = csc.presets.awe(corpus, 16, key_dim=16, literal=literal, subsample=0)
        emb = csc.fit(model, epochs=5, seed=0, lr=0.05)
        print(f'{name}, {"literal" if literal else "leak-free"}: loss {emb.losses[-1]:.2f}')
