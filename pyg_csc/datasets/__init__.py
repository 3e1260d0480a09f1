"""Data with known answers: the standard suites for expressiveness, counts and questions."""

from pyg_csc.datasets.gaussian import gaussian_walk
from pyg_csc.datasets.generated import CFI, CSL, Atlas, RandomRegular
from pyg_csc.datasets.published import BREC, EXP, Graph8c, StronglyRegular
from pyg_csc.datasets.wordnet import wordnet_questions

__all__ = [
    'BREC',
    'CFI',
    'CSL',
    'EXP',
    'Atlas',
    'Graph8c',
    'RandomRegular',
    'StronglyRegular',
    'gaussian_walk',
    'wordnet_questions',
]
