"""What is to be predicted: its loss, and its score."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pyg_csc._benchmark.metrics import METRICS
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._utils.checks import check_choice

_OGB_NAMES = {'acc': 'accuracy', 'rocauc': 'roc_auc'}


class Target:
    """The labels of all items, and the metric that they are scored by.

    Attributes:
        y: A column for each task, with NaN for a label that is missing. Categories count from 0.
        kind: ``'classes'``, one column of categories; ``'tasks'``, several of 0 and 1; or
            ``'values'``.
        width: How many outputs a model has for an item.
        sign: 1 if a higher score is better, or else -1.
    """

    def __init__(self, y: Tensor, level: str, metric: str | None) -> None:
        import sklearn.metrics  # noqa: F401  Not within a seeded run: it draws a random number.

        is_float, y = y.is_floating_point(), as_rows(y.detach().cpu()).double()
        if y.isinf().any():
            raise ValueError('a label is infinite: give it a value, or NaN if it is missing')
        metric = metric and check_choice('metric', _OGB_NAMES.get(metric, metric), METRICS)
        if METRICS[metric].takes != 'values' if metric else not is_float:
            y = _without_marks(y, level)
        values = y[~y.isnan()].unique()
        if len(values) < 2:
            raise ValueError(f'the labels have {len(values)} distinct values: two are needed')
        self.metric = metric or _usual_metric(values.tolist(), is_float, y.size(1), level)
        self.y, self.width, self._metric = y, y.size(1), METRICS[self.metric]
        self.kind, self.sign = 'values', -1
        if self._metric.takes != 'values':
            self.kind, self.sign = 'tasks' if self.width > 1 else 'classes', 1
            needs_two = self.kind == 'tasks' or self._metric.takes == 'scores'
            if (needs_two and len(values) > 2) or values.frac().any():
                raise ValueError(
                    f'metric={self.metric!r} does not suit labels of {len(values):,} distinct '
                    "values: choose 'accuracy' for one column of categories, or 'mae' or 'rmse'"
                )
            self.y = torch.searchsorted(values, y.contiguous()).where(~y.isnan(), y)
            self.width = len(values) if self.kind == 'classes' else self.width

    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        if self.kind == 'classes':
            return functional.cross_entropy(out, y[:, 0].to(out.device, torch.long))
        y = y.to(out)
        is_known = ~y.isnan()
        return getattr(functional, self._metric.loss)(out[is_known], y[is_known])

    def score(self, out: Tensor, y: Tensor) -> float:
        """The mean over the tasks that can be scored, as in OGB; NaN if there is none."""
        out, takes = out.cpu().double(), self._metric.takes
        if self.kind == 'classes':
            out = out.argmax(dim=1, keepdim=True) if takes == 'classes' else out[:, 1:] - out[:, :1]
        elif takes == 'classes':
            out = (out > 0).double()
        scores = []
        for guess, truth in zip(out.T.numpy(), y.T.numpy(), strict=True):
            is_known = ~np.isnan(truth)
            if len(np.unique(truth[is_known])) >= (2 if takes == 'scores' else 1):
                scores.append(self._metric.score(truth[is_known], guess[is_known]))
        return float(np.mean(scores)) if scores else math.nan


def _usual_metric(values: list[float], is_float: bool, num_tasks: int, level: str) -> str:
    is_binary = len(values) == 2 and set(values) <= {-1, 0, 1}
    if is_binary or not (is_float or num_tasks > 1):
        is_ranked = len(values) == 2 and (is_float or num_tasks > 1 or level != 'graph')
        return 'roc_auc' if is_ranked else 'accuracy'
    if values[0] in (-1, -100) and values[1] >= 0 and all(v.is_integer() for v in values):
        raise ValueError(
            f'the labels may be classes with {values[0]:g} for none, or amounts: pass '
            "metric='accuracy' or metric='mae' (--metric)"
        )
    return 'mae'


def _without_marks(y: Tensor, level: str) -> Tensor:
    """Among categories, one negative number marks an item without a label, as -1 does in PyG.

    The exceptions are the classes -1 and 1, and for graphs, which seldom lack a label, -1, 0 and 1.
    """
    values = y[~y.isnan()].unique().tolist()
    marks = [int(value) for value in values if value < 0]
    if len(values) < 3 or (level == 'graph' and (values == [-1, 0, 1] or len(marks) > 1)):
        return y
    if len(marks) > 1:
        raise ValueError(
            f'the labels {marks[:5]} may be classes, or marks of nodes without a label: number the '
            "classes from 0 and mark with -1, or for a regression pass metric='mae'"
        )
    return y.masked_fill(y < 0, math.nan)
