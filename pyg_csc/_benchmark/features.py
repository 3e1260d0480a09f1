"""A data set's node or edge features, in the form that a model takes."""

import torch
from torch import Tensor

from pyg_csc._graph.one_hot import as_rows, categories_of, id_width, one_hot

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
            self._categories = categories_of(torch.cat(parts), _MAX_CATEGORIES)
            self.width = sum(1 if own is None else len(own) for own in self._categories)
            self.table_size = id_width(parts)

    def __call__(self, values: Tensor) -> Tensor:
        if self.is_categorical:
            return one_hot(values.to_dense(), self._categories)
        return as_rows(values.to_dense()).to(torch.get_default_dtype())
