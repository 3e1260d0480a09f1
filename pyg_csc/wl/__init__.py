"""The Weisfeiler-Leman (WL) tests, and what is built on their colours."""

from pyg_csc.wl.coloring import Coloring
from pyg_csc.wl.equivalence import classes, distinguishes
from pyg_csc.wl.hashes import fingerprint
from pyg_csc.wl.kernel import WLKernel
from pyg_csc.wl.predicates import is_equitable, is_weak
from pyg_csc.wl.quotients import quotient
from pyg_csc.wl.refinement import refine

__all__ = [
    'Coloring',
    'WLKernel',
    'classes',
    'distinguishes',
    'fingerprint',
    'is_equitable',
    'is_weak',
    'quotient',
    'refine',
]
