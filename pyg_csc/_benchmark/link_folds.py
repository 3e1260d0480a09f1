"""A split of links as users give it: as ``folds.json`` has it, or as OGB does."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyg_csc._benchmark.held_out_links import Links
from pyg_csc._benchmark.splits import Split, three_parts
from pyg_csc._utils.checks import check_int

_MAX_SPLITS = 100  # Each has graphs of its own, and all are held at once.
_FORM = (
    "for link prediction, folds must give 'train', 'validation' and 'test' each a list of "
    "'positive' and of 'negative' pairs, as folds.json does, or be OGB's get_edge_split(); or be "
    'a list of such splits, or how many to draw'
)


def each_split(folds: Any) -> list[Any]:
    """The splits that ``folds`` stands for. One that is to be drawn is the number of them all."""
    if isinstance(folds, int):
        return [folds] * check_int('folds', folds, 1, _MAX_SPLITS)
    is_list = isinstance(folds, list | tuple) and all(isinstance(own, Mapping) for own in folds)
    return list(folds) if is_list and folds else [folds]


def read_links(folds: Any) -> list[Links]:
    """A part may lack negatives. Those of shape [positives, k, 2] are each positive's own."""
    try:
        return [_part(part) for part in three_parts(folds, 'folds')]
    except (KeyError, TypeError, IndexError, ValueError, AttributeError, RuntimeError):
        raise ValueError(_FORM) from None


def as_folds(links: Sequence[Links]) -> dict[str, Any]:
    return {
        name: {'positive': own.positive.T.tolist(), 'negative': own.negative.T.tolist()}
        for name, own in zip(Split._fields, links, strict=True)
    }


def _part(part: Mapping[str, Any]) -> Links:
    if 'source_node' in part:
        source = _ids(part['source_node'])
        positive = torch.stack([source, _ids(part['target_node'])], dim=1)
        others = _ids(part.get('target_node_neg', np.empty((len(source), 0))))
        negative = torch.stack([source[:, None].expand_as(others), others], dim=2)
    else:
        keys = ('edge', 'edge_neg') if 'edge' in part else ('positive', 'negative')
        positive, negative = _ids(part[keys[0]]), _ids(part.get(keys[1], ()))
    if not negative.numel():
        negative = positive[:0]
    shared, own = (len(negative), 2), (len(positive), negative.size(1), 2)
    if positive.shape[1:] != (2,) or negative.shape not in (shared, own):
        raise ValueError
    return Links(positive.T, negative.flatten(0, -2).T, negative.dim() == 3)


def _ids(values: Any) -> Tensor:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in 'iu':
        raise TypeError
    return torch.from_numpy(array.astype(np.int64))
