"""The Weisfeiler-Leman (WL) test."""

from pyg_csc.wl.coloring import Coloring
from pyg_csc.wl.refinement import refine

__all__ = ['Coloring', 'refine']
