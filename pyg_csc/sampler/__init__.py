"""Random draws: negatives, and walks on a graph."""

from pyg_csc.sampler.negatives import AllNegatives, Negatives, UniformNegatives, UnigramNegatives
from pyg_csc.sampler.random_walk import RandomWalk

__all__ = ['AllNegatives', 'Negatives', 'RandomWalk', 'UniformNegatives', 'UnigramNegatives']
