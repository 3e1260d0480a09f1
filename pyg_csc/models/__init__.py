"""Models that :func:`pyg_csc.fit` trains."""

from pyg_csc.models.lgal import LGAL

__all__ = ['LGAL']
