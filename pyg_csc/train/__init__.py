"""Training: one epoch loop over two backends."""

from pyg_csc.train.checkpoint import load, save
from pyg_csc.train.loop import fit

__all__ = ['fit', 'load', 'save']
