"""Neighbour sampling for GNNs, and the samples of L-GAL: targets with their contexts."""

from pyg_csc.loader.grams import GramEdges, GramWindows
from pyg_csc.loader.graph_colors import GraphColors
from pyg_csc.loader.link_neighbor_loader import LinkNeighborLoader
from pyg_csc.loader.masked import Patches, Sentences
from pyg_csc.loader.meta_path_walks import MetaPathWalks
from pyg_csc.loader.neighbor_loader import NeighborLoader
from pyg_csc.loader.neighbors import Neighbors
from pyg_csc.loader.samples import Samples
from pyg_csc.loader.walks import Walks
from pyg_csc.loader.windows import Windows

__all__ = [
    'GramEdges',
    'GramWindows',
    'GraphColors',
    'LinkNeighborLoader',
    'MetaPathWalks',
    'NeighborLoader',
    'Neighbors',
    'Patches',
    'Samples',
    'Sentences',
    'Walks',
    'Windows',
]
