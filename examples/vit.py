"""Masked patch modelling on scikit-learn's small digits, and a linear probe of what it learned."""

import torch
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import pyg_csc as csc

digits = load_digits()
images, labels = digits.images / 16, digits.target

model = csc.presets.vit(images[:1200], embedding_dim=32, patch_size=2, num_codes=32, num_layers=2)
losses = csc.fit(model, epochs=6, seed=0).losses
print(f'loss on masked codes: {losses[0]:.2f} in the first epoch, {losses[-1]:.2f} in the last')

features = torch.stack(model.encode(images)).flatten(1)
probe = LogisticRegression(max_iter=300).fit(features[:1200], labels[:1200])
print(f'accuracy on other digits: {probe.score(features[1200:], labels[1200:]):.2f}')
