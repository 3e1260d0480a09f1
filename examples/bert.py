"""A tiny BERT learns that "bank" means two things, and fills in a missing word."""

import itertools

import pyg_csc as csc

people = ['ann', 'bob', 'eve', 'joe']
endings = ['rows to the bank of the river', 'pays the bank for the loan', 'walks home']
lines = [f'{who} {what}'.split() for who, what in itertools.product(people, endings)]

model = csc.presets.bert(csc.data.Corpus.from_sentences(lines * 50), embedding_dim=32)
words = csc.fit(model, epochs=10, seed=0)

(vectors,) = model.encode(['eve rows to the bank of the something'])  # An unknown word is masked.
print('"eve rows to the bank of the ...":', words.most_similar(vectors[-1], 1)[0][0])
shore, money = model.encode(['ann rows to the bank of the river', 'ann pays the bank for the loan'])
print(f'distance between the two banks: {(shore[4] - money[3]).norm():.1f}')
