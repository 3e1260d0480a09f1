"""Measures of anybody's embedding."""

from pyg_csc.metrics.labelled import node_classification, purity
from pyg_csc.metrics.links import link_prediction
from pyg_csc.metrics.reasoning import analogies, classification, series
from pyg_csc.metrics.residuals import CollapseWarning, Stability, stability
from pyg_csc.metrics.similarity import word_similarity

__all__ = [
    'CollapseWarning',
    'Stability',
    'analogies',
    'classification',
    'link_prediction',
    'node_classification',
    'purity',
    'series',
    'stability',
    'word_similarity',
]
