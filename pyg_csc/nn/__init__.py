"""Layers, and the interchangeable parts of L-GAL: similarities, aggregators and losses."""

from pyg_csc.nn.aggregator import Aggregator, WeightedSumAggregator
from pyg_csc.nn.awe_aggregator import AWEAggregator
from pyg_csc.nn.csc_conv import CSCConv
from pyg_csc.nn.feature_contexts import FeatureContexts
from pyg_csc.nn.ggal_loss import GGALLoss
from pyg_csc.nn.hierarchical_softmax import HierarchicalSoftmaxLoss
from pyg_csc.nn.lgal_loss import LGALLoss
from pyg_csc.nn.loss import LogisticLoss, Loss, MetricLoss, SampledSoftmaxLoss, SoftmaxLoss
from pyg_csc.nn.masked_lm import MaskedLMAggregator
from pyg_csc.nn.pair_conv import PairConv
from pyg_csc.nn.pool import pair_pool, quotient_pool
from pyg_csc.nn.similarity import CosineSimilarity, DotSimilarity, EuclideanSimilarity, Similarity
from pyg_csc.nn.stable_aggregation import StableAggregation
from pyg_csc.nn.stable_conv import StableConv
from pyg_csc.nn.transformer import SequenceAggregator, TransformerAggregator
from pyg_csc.nn.wl_conv import WLConv

__all__ = [
    'AWEAggregator',
    'Aggregator',
    'CSCConv',
    'CosineSimilarity',
    'DotSimilarity',
    'EuclideanSimilarity',
    'FeatureContexts',
    'GGALLoss',
    'HierarchicalSoftmaxLoss',
    'LGALLoss',
    'LogisticLoss',
    'Loss',
    'MaskedLMAggregator',
    'MetricLoss',
    'PairConv',
    'SampledSoftmaxLoss',
    'SequenceAggregator',
    'Similarity',
    'SoftmaxLoss',
    'StableAggregation',
    'StableConv',
    'TransformerAggregator',
    'WLConv',
    'WeightedSumAggregator',
    'pair_pool',
    'quotient_pool',
]
