"""Models: those that :func:`pyg_csc.fit` trains, and those in the manner of PyG's."""

from pyg_csc.models.count_losses import SNE, GloVe, MetricRegression
from pyg_csc.models.csc_net import CSCNet
from pyg_csc.models.denoising import non_local_means
from pyg_csc.models.ggal import GGAL
from pyg_csc.models.lgal import LGAL
from pyg_csc.models.link_net import LinkNet
from pyg_csc.models.node2vec import Node2Vec
from pyg_csc.models.pair_net import PairNet
from pyg_csc.models.pmi import PMI
from pyg_csc.models.roles import Roles
from pyg_csc.models.self_supervised import SelfSupervised
from pyg_csc.models.stable_net import StableNet

__all__ = [
    'GGAL',
    'LGAL',
    'PMI',
    'SNE',
    'CSCNet',
    'GloVe',
    'LinkNet',
    'MetricRegression',
    'Node2Vec',
    'PairNet',
    'Roles',
    'SelfSupervised',
    'StableNet',
    'non_local_means',
]
