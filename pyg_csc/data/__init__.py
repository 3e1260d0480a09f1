"""Containers for text and for what is learned from it."""

from pyg_csc.data.corpus import Corpus
from pyg_csc.data.embeddings import Embeddings
from pyg_csc.data.vocab import Vocab

__all__ = ['Corpus', 'Embeddings', 'Vocab']
