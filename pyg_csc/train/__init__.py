"""Training: one epoch loop over a list of backends."""

from pyg_csc.train.checkpoint import load, load_model, save
from pyg_csc.train.fitting import fit

__all__ = ['fit', 'load', 'load_model', 'save']
