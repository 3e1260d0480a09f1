"""X in the paper's A(X, S, f_agg, NS): targets with their contexts, and batches of them."""

from pyg_csc.loader.masked import Patches, Sentences
from pyg_csc.loader.neighbors import Neighbors
from pyg_csc.loader.samples import Samples
from pyg_csc.loader.walks import Walks
from pyg_csc.loader.windows import Windows

__all__ = ['Neighbors', 'Patches', 'Samples', 'Sentences', 'Walks', 'Windows']
