"""Pictures, as matplotlib figures. They need the ``plot`` extra."""

import importlib.util

if importlib.util.find_spec('matplotlib') is None:
    raise ModuleNotFoundError('pictures need matplotlib: pip install matplotlib', name='matplotlib')

from pyg_csc.plot.graphs import draw_coloring

__all__ = ['draw_coloring']
