"""Measures of anybody's embedding."""

from pyg_csc.metrics.labelled import F1, node_classification, purity
from pyg_csc.metrics.links import Ranking, link_prediction
from pyg_csc.metrics.reasoning import Accuracy, analogies, classification, series
from pyg_csc.metrics.residuals import CollapseWarning, Stability, stability
from pyg_csc.metrics.similarity import Correlation, word_similarity

__all__ = [
    'F1',
    'Accuracy',
    'CollapseWarning',
    'Correlation',
    'Ranking',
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
