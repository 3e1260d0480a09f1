"""Containers for text and images, and for what is learned from them."""

from pyg_csc.data.codebook import Codebook
from pyg_csc.data.corpus import Corpus
from pyg_csc.data.embeddings import Embeddings
from pyg_csc.data.question import Question
from pyg_csc.data.vocab import Vocab

__all__ = ['Codebook', 'Corpus', 'Embeddings', 'Question', 'Vocab']
