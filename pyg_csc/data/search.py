"""The rows nearest to some queries, by the cosine."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from pyg_csc._numba.cosines import set_cosines, set_largest
from pyg_csc._utils.resources import in_ranges

_WORTH_A_THREAD = 1 << 20  # Above this many elements, several threads are faster than one.


def cosines(queries: Tensor, rows: Tensor) -> Tensor:
    """For one query, reading the rows is all the work, so they are read once."""
    if len(queries) == 1 and rows.is_cpu and rows.dtype == torch.float32 and rows.is_contiguous():
        out = np.empty((1, len(rows)), np.float32)
        work = partial(set_cosines, queries.numpy(force=True)[0], rows.numpy(force=True), out[0])
        in_ranges(work, len(rows), rows.numel() > _WORTH_A_THREAD)
        return torch.from_numpy(out)
    return (normalize(queries, eps=1e-30) @ rows.T).div_(rows.norm(dim=1).clamp(min=1e-30))


def largest(scores: Tensor, amount: int) -> tuple[list[list[float]], list[list[int]]]:
    """The highest scores of each row, in falling order, and their places."""
    if amount > 100:
        values, places = scores.topk(amount)
        return values.tolist(), places.tolist()
    matrix = scores.float().numpy(force=True)
    found = np.empty((len(matrix), amount), np.int64)
    set_largest(matrix, found)
    return matrix[np.arange(len(matrix))[:, None], found].tolist(), found.tolist()
