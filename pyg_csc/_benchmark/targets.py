"""What is to be predicted: its loss, and its score."""

import math
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pyg_csc._utils.checks import check_choice

METRICS = ('accuracy', 'roc_auc', 'ap', 'mae', 'rmse')
_OGB_NAMES = {'acc': 'accuracy', 'rocauc': 'roc_auc'}


class Target:
    """The labels of all items, and the metric that they are scored by.

    Attributes:
        y: A column for each task, with NaN for a label that is missing. Categories count from 0.
        kind: ``'classes'``, one column of categories; ``'tasks'``, several of 0 and 1; or
            ``'values'``.
        width: How many outputs a model has for an item.
    """

    def __init__(self, y: Tensor, level: str, metric: str | None) -> None:
        # Not in the midst of a seeded run: the import draws from Python's generator.
        from sklearn.metrics import average_precision_score, roc_auc_score

        self._rankings = {'roc_auc': roc_auc_score, 'ap': average_precision_score}
        is_float, y = y.is_floating_point(), y.detach().cpu().unsqueeze(-1).flatten(1).double()
        if y.isinf().any():
            raise ValueError('a label is infinite: give it a value, or NaN if it is missing')
        metric = metric and check_choice('metric', _OGB_NAMES.get(metric, metric), METRICS)
        if metric not in ('mae', 'rmse') and (metric or not is_float):
            y = _without_marks(y, level)
        values = y[~y.isnan()].unique()
        if len(values) < 2:
            raise ValueError(f'the labels have {len(values)} distinct values: two are needed')
        is_binary = len(values) == 2 and set(values.tolist()) <= {-1, 0, 1}
        if metric is None and not is_binary and (is_float or y.size(1) > 1):
            metric = 'mae'
        elif metric is None:
            is_ranked = len(values) == 2 and (is_float or y.size(1) > 1 or level != 'graph')
            metric = 'roc_auc' if is_ranked else 'accuracy'
        self.metric, self.y, self.width = metric, y, y.size(1)
        self.kind = (
            'values' if metric in ('mae', 'rmse') else 'tasks' if self.width > 1 else 'classes'
        )
        if self.kind != 'values':
            needs_two = self.kind == 'tasks' or metric != 'accuracy'
            if (needs_two and len(values) > 2) or values.frac().any():
                raise ValueError(
                    f'metric={metric!r} does not suit labels of {len(values):,} distinct values: '
                    "choose 'accuracy' for one column of categories, or 'mae' or 'rmse'"
                )
            self.y = torch.searchsorted(values, y.contiguous()).where(~y.isnan(), y)
            self.width = len(values) if self.kind == 'classes' else self.width

    @property
    def sign(self) -> int:
        """1 if a higher score is better, or else -1."""
        return -1 if self.kind == 'values' else 1

    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        if self.kind == 'classes':
            return functional.cross_entropy(out, y[:, 0].to(out.device, torch.long))
        losses: Any = {'mae': functional.l1_loss, 'rmse': functional.mse_loss}
        y = y.to(out)
        is_known = ~y.isnan()
        loss = losses.get(self.metric, functional.binary_cross_entropy_with_logits)
        return loss(out[is_known], y[is_known])

    def score(self, out: Tensor, y: Tensor) -> float:
        """The mean over the tasks that can be scored, as in OGB; NaN if there is none."""
        out = out.cpu().double()
        if self.kind == 'classes':
            is_count = self.metric == 'accuracy'
            out = out.argmax(dim=1, keepdim=True) if is_count else out[:, 1:] - out[:, :1]
        elif self.metric == 'accuracy':
            out = (out > 0).double()
        scores = [
            self._of_task(guess[~truth.isnan()].numpy(), truth[~truth.isnan()].numpy())
            for guess, truth in zip(out.T, y.T, strict=True)
        ]
        with warnings.catch_warnings(action='ignore'):  # About a mean of nothing.
            return float(np.nanmean(scores))

    def _of_task(self, guess: np.ndarray, truth: np.ndarray) -> float:
        if len(truth) == 0:
            return math.nan
        if rank := self._rankings.get(self.metric):
            return rank(truth, guess) if truth.min() < truth.max() else math.nan
        if self.metric == 'accuracy':
            return (guess == truth).mean()
        error = abs(guess - truth)
        return error.mean() if self.metric == 'mae' else (error**2).mean() ** 0.5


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
