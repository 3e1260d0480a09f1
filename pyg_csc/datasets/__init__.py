"""The standard suites for expressiveness, as PyG data sets: generated, or read from a folder."""

from pyg_csc.datasets.generated import CFI, CSL, Atlas, RandomRegular
from pyg_csc.datasets.published import BREC, EXP, Graph8c, StronglyRegular

__all__ = ['BREC', 'CFI', 'CSL', 'EXP', 'Atlas', 'Graph8c', 'RandomRegular', 'StronglyRegular']
