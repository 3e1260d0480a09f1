"""Pictures, as matplotlib figures. They need the ``plot`` extra."""

from pyg_csc._utils.checks import need

need('matplotlib', 'matplotlib', 'a picture')

from pyg_csc.plot.graphs import draw_coloring  # noqa: E402
from pyg_csc.plot.vectors import draw_embedding, draw_losses  # noqa: E402

__all__ = ['draw_coloring', 'draw_embedding', 'draw_losses']
