"""The labels that ``coarsen`` may read, and what they give each colour."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import scatter

from pyg_csc._graph.masks import mask_or_ids

KINDS = ('classes', 'numbers')


class Labels(NamedTuple):
    """The training nodes that have a label, on the CPU. A negative class or NaN is none."""

    nodes: Tensor
    y: Tensor
    are_classes: bool

    @classmethod
    def of(cls, data: Data, train_mask: Any, size: int, kind: str | None) -> 'Labels | None':
        mask = data.get('train_mask') if train_mask is None else train_mask
        if mask is None or (train_mask is None and data.y is None):
            return None
        if not isinstance(data.y, Tensor) or data.y.shape[:1] != (size,):
            raise ValueError(
                f'with a train_mask, y must be a tensor with a row for each of {size} nodes'
            )
        chosen = mask_or_ids('train_mask', mask, size).cpu()
        nodes = chosen.nonzero()[:, 0] if chosen.dtype == torch.bool else chosen.unique()
        y = data.y.detach()[nodes.to(data.y.device)].cpu()
        are_classes = _are_classes(y) if kind is None else kind == 'classes'
        if are_classes and y.shape[1:].numel() == 1:
            nodes, y = nodes[y.flatten() >= 0], y[y.flatten() >= 0]
        if len(nodes) == 0:
            raise ValueError('train_mask has no node with a label: for no labels, delete it')
        return cls(nodes, y, are_classes)

    @property
    def is_one_class(self) -> bool:
        """Whether a node has exactly one class, as an id or as a one-hot row."""
        rows = self.y.reshape(len(self.y), -1)
        is_one_hot = bool(((rows == 0) | (rows == 1)).all() and (rows.sum(dim=1) == 1).all())
        return self.are_classes and (rows.size(1) == 1 or is_one_hot)

    def pooled(self, color: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Each colour's label from those of its training nodes, and whether it has any."""
        y, color = self.y, color[self.nodes]
        is_known = color.bincount(minlength=count) > 0
        if self.is_one_class:
            return _commonest(y, color, count), is_known
        if self.are_classes:
            columns = [_commonest(each, color, count) for each in y.flatten(1).T]
            return torch.stack(columns, dim=1).view(count, *y.shape[1:]), is_known
        found = (y.double().nan_to_num(), (~y.isnan()).double())
        total, known = (scatter(each, color, 0, count) for each in found)
        mean = total / known
        mean[~is_known] = 0
        return (mean if y.is_floating_point() else mean.round()).to(y.dtype), is_known


def class_ids(y: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows of a column of classes or of a one-hot matrix, and each row's id there."""
    rows = y.reshape(len(y), -1)
    key = rows[:, 0] if rows.size(1) == 1 else rows.float().argmax(dim=1)
    distinct, ids = key.unique(return_inverse=True)
    return y.new_empty(len(distinct), *y.shape[1:]).index_put_((ids,), y), ids


def _are_classes(y: Tensor) -> bool:
    if not y.is_floating_point():
        return True
    values = y[~y.isnan()]
    distinct = values.unique().double()
    if not len(distinct) or not torch.equal(distinct, distinct.round()):
        return False
    ids = distinct[distinct != -1]
    if len(ids) and ids[0] in (0, 1) and ids[-1] - ids[0] == len(ids) - 1:
        return True
    if len(distinct) == len(values):
        return False
    raise ValueError(
        f'y has whole numbers from {distinct[0]:g} to {distinct[-1]:g} as {y.dtype}, which may be '
        "classes or amounts: pass labels='classes' or labels='numbers'"
    )


def _commonest(y: Tensor, color: Tensor, count: int) -> Tensor:
    """The commonest row of each colour. A NaN has no vote, and stays where there is no other."""
    has_vote = ~y.reshape(len(y), -1).isnan().any(dim=1)
    if not has_vote.any():
        return y[:1].expand(count, *y.shape[1:])
    classes, ids = class_ids(y[has_vote])
    cells = color[has_vote].numpy(), ids.numpy()
    votes = csr_array((np.ones(len(ids)), cells), (count, len(classes)))
    found = classes[votes.argmax(axis=1).ravel()]  # SciPy 1.13 gives a column.
    if not has_vote.all():
        is_silent = color[has_vote].bincount(minlength=count) == 0
        found[is_silent & (color.bincount(minlength=count) > 0)] = torch.nan
    return found
