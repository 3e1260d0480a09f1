"""Measures of anybody's embedding."""

from pyg_csc.metrics.residuals import CollapseWarning, Stability, stability

__all__ = ['CollapseWarning', 'Stability', 'stability']
