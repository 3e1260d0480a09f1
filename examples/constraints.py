"""Two brands that always stand in the same places, kept apart by a cannot-link pair."""

import random

import torch

import pyg_csc as csc

random.seed(0)
topics = ['nike adidas shoes run sport', 'tea coffee cup drink hot', 'cat dog pet fur tail']
sentences = [random.choices(topic.split(), k=8) for topic in topics * 300]
corpus = csc.data.Corpus.from_sentences(sentences)

for name, pairs in (('free', None), ('constrained', [('nike', 'adidas')])):
    model = csc.presets.word2vec(corpus, 16, subsample=0, cannot_link=pairs)
    emb = csc.fit(model, seed=0)
    print(f'{name}: cosine {torch.cosine_similarity(emb["nike"], emb["adidas"], dim=0):.2f}')
