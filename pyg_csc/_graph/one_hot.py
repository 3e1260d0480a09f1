"""One-hot encoding of the integer labels of nodes or edges."""

from collections.abc import Sequence

import torch
from torch import Tensor

Categories = Sequence[Tensor | None]  # Each column's values, or None where it stays a number.


def categories_of(labels: Tensor, max_categories: int | None = None) -> Categories:
    """The distinct values of each column, in order. A column with too many stays a number."""
    found = [column.unique() for column in as_rows(labels).T]
    return [own if max_categories is None or len(own) <= max_categories else None for own in found]


def one_hot(labels: Tensor, categories: Categories | None = None) -> Tensor:
    """Floats with a column for each category, which by default are those in ``labels``."""
    categories = categories_of(labels) if categories is None else categories
    blocks = [
        column if own is None else column == own.to(labels.device)
        for column, own in zip(as_rows(labels).split(1, dim=1), categories, strict=True)
    ]
    return torch.cat(blocks, dim=1).to(torch.get_default_dtype())


def id_width(parts: Sequence[Tensor]) -> int:
    """The number of columns; but one column of integers holds ids, and needs one for each id."""
    width = parts[0].shape[1:].numel()
    if width != 1 or parts[0].is_floating_point() or not any(map(len, parts)):
        return width
    return int(torch.cat(list(parts)).max()) + 1


def as_rows(values: Tensor) -> Tensor:
    """A matrix with a row for each node or edge, whatever the shape of an entry."""
    return values.unsqueeze(-1).flatten(1)
