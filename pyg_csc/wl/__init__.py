"""The Weisfeiler-Leman (WL) tests, and what is built on their colours."""

import importlib
from typing import TYPE_CHECKING, Any

from pyg_csc.wl.approximation import approximate
from pyg_csc.wl.coarsening import coarsen
from pyg_csc.wl.coloring import Coloring
from pyg_csc.wl.equivalence import classes, distinguishes
from pyg_csc.wl.hashes import fingerprint
from pyg_csc.wl.links import link_features
from pyg_csc.wl.predicates import is_equitable, is_weak
from pyg_csc.wl.quotients import quotient
from pyg_csc.wl.refinement import refine

if TYPE_CHECKING:
    from pyg_csc.wl.kernel import WLKernel

__all__ = [
    'Coloring',
    'WLKernel',
    'approximate',
    'classes',
    'coarsen',
    'distinguishes',
    'fingerprint',
    'is_equitable',
    'is_weak',
    'link_features',
    'quotient',
    'refine',
]


def __getattr__(name: str) -> Any:
    """The kernel needs scikit-learn, which takes most of a second to import."""
    if name == 'WLKernel':
        return importlib.import_module('pyg_csc.wl.kernel').WLKernel
    raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
