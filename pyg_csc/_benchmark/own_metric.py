"""A user's function as a metric. Its signature does not tell what it takes, so it is tried."""

import inspect
import math
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyg_csc._study.models import name_of

_PREDICTION = re.compile('(y_)?(pred|out|logit|input|score|prob|hat).*')


class OwnMetric(NamedTuple):
    """The function, and how to call it.

    Attributes:
        form: What it gets: ``'values'``, ``'classes'``, ``'probabilities'`` or ``'logits'`` of the
            second of two classes, or the ``'matrix'`` of all classes' probabilities.
        values: The categories, as the data has them.
        sign: 1 if a higher score is better, or else -1.
    """

    function: Callable[[Any, Any], Any]
    kind: str
    values: Tensor
    form: str = 'values'
    takes_tensors: bool = False
    sign: int = 1

    @classmethod
    def tried(cls, function: Any, kind: str, values: Tensor, y: Tensor) -> 'OwnMetric':
        """Takes the first form in which it tells good predictions from bad ones."""
        y = y[~y.isnan().all(dim=1)]
        y = y[torch.randperm(len(y), generator=torch.Generator().manual_seed(0))[:20_000]]
        width = len(values) if kind == 'classes' else y.size(1)
        noise = torch.randn(len(y), width, generator=torch.Generator().manual_seed(1)).double()
        if kind == 'values':
            forms, spread = ['values'], y.nan_to_num().std(dim=0)
            good, bad = (y.nan_to_num() + size * spread * noise.abs() for size in (0.01, 3))
        else:
            is_true = (y == torch.arange(width)) if kind == 'classes' else y == 1
            forms = ['probabilities'] * (len(values) == 2) + ['classes']
            forms += ['matrix'] * (kind == 'classes')
            good, bad = (size * (is_true.double() - 0.5) + noise / 4 for size in (4, -4))
        reasons = []
        for takes_tensors in (False, True):
            for form in forms:
                own = cls(function, kind, values, form, takes_tensors)
                try:
                    with warnings.catch_warnings(action='ignore'):
                        gain = own(good, y) - own(bad, y)
                except Exception as error:
                    reasons.append(f'{type(error).__name__}: {error}')
                    continue
                if abs(gain) > 0:
                    return own._unsaturated(noise, y)._replace(sign=int(math.copysign(1, gain)))
                reasons.append('it gave right and wrong predictions the same score')
        raise ValueError(
            f'the metric {name_of(function)} must take an array of labels and one of predictions, '
            f"as scikit-learn's do, and give a number; but {reasons[0]}"
        )

    def __call__(self, out: Tensor, y: Tensor) -> float:
        if self.form == 'matrix':
            out = out.softmax(dim=1)
        elif self.form == 'classes':
            out = out.argmax(dim=1, keepdim=True) if self.kind == 'classes' else out > 0
            out = self.values[out.long()].long()
        elif self.form != 'values':
            out = out[:, 1:] - out[:, :1] if self.kind == 'classes' else out
            out = out.sigmoid() if self.form == 'probabilities' else out
        if self.kind != 'values':
            labels = self.values[y.nan_to_num().long()]
            y = labels.where(~y.isnan(), y) if y.isnan().any() else labels.long()
        pair = [each.squeeze(1) for each in (y, out)]
        arrays: list[Any] = pair if self.takes_tensors else [np.array(p.numpy()) for p in pair]
        return float(self.function(*arrays[:: -1 if _puts_labels_last(self.function) else 1]))

    def _unsaturated(self, out: Tensor, y: Tensor) -> 'OwnMetric':
        """A function of the order alone gets logits, as large ones all have the probability 1."""
        logits = self._replace(form='logits')
        try:
            with warnings.catch_warnings(action='ignore'):
                is_same = self.form == 'probabilities' and logits(out, y) == self(out, y)
        except Exception:
            return self
        return logits if is_same else self


def _puts_labels_last(function: Any) -> bool:
    """As torch's losses and TorchMetrics do."""
    names = inspect.signature(getattr(function, 'update', function)).parameters
    return bool(_PREDICTION.fullmatch(next(iter(names), '')))
