"""The named models. Each only chooses the parts of L-GAL."""

from pyg_csc.presets.graphs import graph2vec, metapath2vec, node2vec, self_supervised
from pyg_csc.presets.masked import bert, vit
from pyg_csc.presets.words import awe, grams, word2vec

__all__ = [
    'awe',
    'bert',
    'grams',
    'graph2vec',
    'metapath2vec',
    'node2vec',
    'self_supervised',
    'vit',
    'word2vec',
]
