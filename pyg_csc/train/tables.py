"""A model's tables of vectors, and their form for the compiled loops."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy import ndarray
from torch.nn import Embedding

from pyg_csc._numba.simd import zero_rows
from pyg_csc.models import LGAL
from pyg_csc.nn import AWEAggregator


def model_tables(model: LGAL) -> list[Embedding]:
    """Those of contexts and of targets, which may be one; then any of queries and of keys."""
    aggr = model.aggr
    attention = [aggr.query, aggr.key] if isinstance(aggr, AWEAggregator) else []
    return [model.embedding, model.target_embedding, *attention]


@contextmanager
def padded(tables: Sequence[Embedding]) -> Iterator[tuple[ndarray, ...]]:
    """Moves the tables, for a while, into the padded rows that the compiled loops take."""
    arrays = {}
    try:
        for weight in dict.fromkeys(table.weight for table in tables):
            arrays[weight] = zero_rows(*weight.shape)
            matrix = torch.from_numpy(arrays[weight].view(np.float32))
            weight.data = matrix[:, : weight.size(1)].copy_(weight.data)
        yield tuple(arrays[table.weight] for table in tables)
    finally:
        for weight in arrays:
            weight.data = weight.data.contiguous()
