"""A data set's node or edge features, in the form that a model takes."""

import torch
from torch import Tensor

_MAX_CATEGORIES = 512  # A column of more integers than that is taken for a number.


class Features:
    """Floats pass as they are, and each column of integers is made one-hot, a batch at a time.

    Attributes:
        width: Of the result.
        is_categorical: Whether the features are integers, which an ``Embedding`` takes as they are.
        table_size: What such a model is told: the rows that one column needs, or else the columns.
    """

    def __init__(self, name: str, parts: list[Tensor]) -> None:
        if not all(isinstance(part, Tensor) for part in parts):
            raise TypeError(f'{name} must be a tensor in every graph, for a model to take it')
        if len(shapes := {part.shape[1:] for part in parts}) > 1:
            raise ValueError(f'{name} must have one width in all graphs, got {sorted(shapes)}')
        self.width = self.table_size = parts[0].shape[1:].numel()
        self.is_categorical = not parts[0].is_floating_point() and parts[0].dtype != torch.bool
        if self.is_categorical:
            columns = torch.cat(parts).unsqueeze(-1).flatten(1).T
            found = [column.unique() for column in columns]
            self._values = [own if len(own) <= _MAX_CATEGORIES else None for own in found]
            self.width = sum(1 if own is None else len(own) for own in self._values)
            if len(found) == 1 and len(found[0]):
                self.table_size = int(found[0].max()) + 1

    def __call__(self, rows: Tensor) -> Tensor:
        rows = rows.to_dense().unsqueeze(-1).flatten(1)
        if self.is_categorical:
            columns = [
                column if own is None else column == own.to(rows.device)
                for column, own in zip(rows.split(1, dim=1), self._values, strict=True)
            ]
            rows = torch.cat(columns, dim=1)
        return rows.to(torch.get_default_dtype())
