"""Tables with a row for each node: reading them, growing them, and freezing their first rows."""

from functools import partial

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import Embedding
from torch.utils.hooks import RemovableHandle

from pyg_csc._cooccurrence.spreading import spread
from pyg_csc.nn.modes import in_mode


def new_table(num_nodes: int, width: int, sparse: bool = False) -> Embedding:
    """Its weights are not set."""
    return Embedding.from_pretrained(torch.empty(num_nodes, width), freeze=False, sparse=sparse)


def is_plain(table: Embedding) -> bool:
    """Whether a table only looks up rows."""
    options = (table.max_norm, table.padding_idx, table.scale_grad_by_freq or None)
    return type(table) is Embedding and options == (None, None, None)


@torch.no_grad()
def read_rows(table: Embedding, ids: Tensor | None = None) -> Tensor:
    """A copy of what a table gives in eval mode, by default for all ids."""
    ids = torch.arange(len(table.weight)) if ids is None else ids
    with in_mode(table, training=False):
        return table(ids.to(table.weight.device))


@torch.no_grad()
def grow_rows(weight: Tensor, neighbors: csr_array, count: Tensor | None = None) -> None:
    """Adds a row for each new node: the mean of its neighbours' rows, or else a little noise.

    A bias rises with the log of a node's ``count``, so only the rest of it is averaged.
    """
    known, size = weight.view(len(weight), -1), neighbors.shape[0]
    if count is None:
        noise = torch.rand(size, known.size(1), generator=torch.Generator().manual_seed(0)) - 0.5
        new = spread(known, neighbors, noise / known.size(1))
    else:
        level, own = count.clamp(min=1e-30).log().to(known)[:, None].split([len(known), size])
        new = spread(known - level, neighbors, (known - level).median().expand(size, 1)) + own
    weight.data, weight.grad = torch.cat([weight, new.view(size, *weight.shape[1:])]), None


def freeze_rows(weight: Tensor, count: int | None) -> RemovableHandle:
    """Zeroes every later gradient of the first ``count`` rows, or of all rows if it is None."""
    return weight.register_hook(partial(_without_rows, count))


def _without_rows(count: int | None, grad: Tensor) -> Tensor:
    if grad.is_sparse:
        ids, values = grad._indices(), grad._values()
        is_kept = (ids[0] >= (len(grad) if count is None else count)).unsqueeze(1)
        return torch.sparse_coo_tensor(ids, values * is_kept, grad.shape, check_invariants=False)
    if count is None:
        return torch.zeros_like(grad)
    return torch.cat([torch.zeros_like(grad[:count]), grad[count:]])
