"""A user's function as a metric. Its signature does not tell what it takes, so it is tried."""

import contextlib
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
_ITEMS, _ORDERS = 5000, 6


class OwnMetric(NamedTuple):
    """The function, and how to call it.

    Attributes:
        kind: As in ``Target``.
        values: The categories, as the data has them.
        form: What it gets: ``'values'``, ``'classes'``, the ``'probabilities'`` or ``'logits'`` of
            the second of two classes, or ``'all probabilities'`` as a matrix.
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
        """Takes the first form in which it tells good predictions from random ones."""
        if kind != 'values' and str(getattr(function, '__module__', '')).startswith('torch.nn'):
            raise ValueError(
                f'the metric {name_of(function)} is a loss of torch, and would get probabilities '
                'for logits: give sklearn.metrics.log_loss'
            )
        random, y = torch.Generator().manual_seed(0), y[~y.isnan().all(dim=1)]
        y = y[torch.randperm(len(y), generator=random)[:_ITEMS]]
        y = y.repeat(-(-200 // len(y)), 1)  # So that no random prediction is good by chance.
        width = len(values) if kind == 'classes' else y.size(1)
        noise = torch.randn(len(y), width, generator=random).double()
        if kind == 'values':
            forms, spread = ['values'], y.nan_to_num().std(dim=0)
            good, bad = (y.nan_to_num() + size * spread * noise.abs() for size in (0.01, 3))
        else:
            is_true = (y == torch.arange(width)) if kind == 'classes' else y == 1
            forms = ['probabilities'] * (len(values) == 2) + ['classes']
            forms += ['all probabilities'] * (kind == 'classes')
            good, bad = 4 * is_true - 2 + noise / 4, noise
        orders, reasons = [torch.randperm(len(y), generator=random) for _ in range(_ORDERS)], []
        for takes_tensors in (False, True):
            for form in forms:
                own = cls(function, kind, values, form, takes_tensors)
                try:
                    with warnings.catch_warnings(action='ignore'):
                        sign = own._direction(good, bad, y, orders)
                        return own._unsaturated(good + 2 * noise, y)._replace(sign=sign)
                except Exception as error:
                    reasons.append(f'{type(error).__name__}: {error}')
        raise ValueError(
            f'the metric {name_of(function)} must take an array of labels and one of predictions, '
            f"as scikit-learn's do, and give a number; it gave {reasons[0]}"
        )

    @classmethod
    def takes_amounts(cls, function: Any, y: Tensor) -> bool:
        """Whether it scores a regression, as ``r2_score`` does, and not categories."""
        with contextlib.suppress(ValueError):
            is_entropy = 'entropy' in name_of(function).lower()  # Torch's takes two vectors too.
            return not is_entropy and bool(cls.tried(function, 'values', y[:0], y))
        return False

    def __call__(self, out: Tensor, y: Tensor) -> float:
        if self.form == 'all probabilities':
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
        pair = [each.squeeze(1).clone() for each in (y, out)]
        arrays: list[Any] = pair if self.takes_tensors else list(map(np.asarray, pair))
        return float(self.function(*arrays[:: -1 if _puts_labels_last(self.function) else 1]))

    def _direction(self, good: Tensor, bad: Tensor, y: Tensor, orders: list[Tensor]) -> int:
        """In a wrong form a function may still give a number, as ``argmax`` of a vector does."""
        scores = np.array([[self(out[own], y[own]) for own in orders] for out in (good, bad)])
        gain = scores[0, 0] - scores[1, 0]
        if not abs(gain) > 0:
            raise ValueError('right and wrong predictions get the same score')
        if np.ptp(scores, axis=1).max() > 1e-3 * abs(gain):
            raise ValueError('its score depends on the order of the items')
        return int(math.copysign(1, gain))

    def _unsaturated(self, out: Tensor, y: Tensor) -> 'OwnMetric':
        """A function of the order alone gets logits, as large ones all have the probability 1."""
        logits, last = self._replace(form='logits'), torch.ones(out.size(1))
        last[0] = self.kind != 'classes'
        with contextlib.suppress(Exception):
            scores = {logits(out + shift * last, y) for shift in (-100, 0, 100)}
            if self.form == 'probabilities' and scores == {self(out, y)}:
                return logits
        return self


def _puts_labels_last(function: Any) -> bool:
    """As torch's losses and TorchMetrics do."""
    own = getattr(function, 'update', getattr(function, 'forward', function))
    return bool(_PREDICTION.fullmatch(next(iter(inspect.signature(own).parameters), '')))
