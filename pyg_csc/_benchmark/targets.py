"""What is to be predicted: its loss, and its score."""

import math
import warnings
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn import functional

from pyg_csc._benchmark.metrics import Metric, metric_named
from pyg_csc._benchmark.own_metric import OwnMetric
from pyg_csc._benchmark.ranks import Ranks
from pyg_csc._graph.one_hot import as_rows
from pyg_csc._study.models import name_of

_OGB_NAMES = {'acc': 'accuracy', 'rocauc': 'roc_auc'}


class Target:
    """The labels of all items, and the metric that they are scored by.

    Attributes:
        y: A column for each task, with NaN for a label that is missing. Categories count from 0.
        values: The categories, as the data has them.
        kind: ``'classes'``, one column of categories; ``'tasks'``, several of 0 and 1; or
            ``'values'``.
        width: How many outputs a model has for an item.
        metric: Its name.
        rule: Its ``Metric``. For a user's function it is the usual one, which gives the loss.
        sign: 1 if a higher score is better, or else -1.
    """

    def __init__(self, y: Tensor, level: str, metric: Any) -> None:
        import sklearn.metrics  # noqa: F401  Not within a seeded run: it draws a random number.

        is_float, y = y.is_floating_point(), as_rows(y.detach().cpu()).double()
        if y.isinf().any():
            raise ValueError('a label is infinite: give it a value, or NaN if it is missing')
        function, metric = (metric, None) if callable(metric) else (None, metric)
        if function and len(y[y >= 0].unique()) > 2 and OwnMetric.takes_amounts(function, y):
            metric = 'mae'
        if isinstance(metric, str):
            metric = _OGB_NAMES.get(metric.lower(), metric.lower())
        if not is_float if metric is None else metric_named(metric).takes != 'values':
            y = _without_marks(y, level)
        self.values = values = y[~y.isnan()].unique()
        if len(values) < 2:
            raise ValueError(f'the labels have {len(values)} distinct values: two are needed')
        self.metric = metric or _usual_metric(values.tolist(), is_float, y.size(1), level)
        self.rule: Metric = metric_named(self.metric, is_binary=len(values) == 2)
        self.y, self.width, self.kind, self.sign = y, y.size(1), 'values', -1
        if self.rule.takes != 'values':
            self.kind, self.sign = 'tasks' if self.width > 1 else 'classes', 1
            needs_two = self.kind == 'tasks' or self.rule.takes != 'classes'
            if (needs_two and len(values) > 2) or values.frac().any():
                raise ValueError(
                    f'metric={self.metric!r} does not suit labels of {len(values):,} distinct '
                    "values: choose 'accuracy' for one column of categories, or 'mae' or 'rmse'"
                )
            self.y = torch.searchsorted(values, y.contiguous()).where(~y.isnan(), y)
            self.width = len(values) if self.kind == 'classes' else self.width
        self.own = (
            None if function is None else OwnMetric.tried(function, self.kind, values, self.y)
        )
        if self.own:
            self.metric, self.sign = name_of(function).replace('<lambda>', 'score'), self.own.sign

    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        if self.kind == 'classes':
            return functional.cross_entropy(out, y[:, 0].to(out.device, torch.long))
        y = y.to(out)
        is_known = ~y.isnan()
        return getattr(functional, self.rule.loss)(out[is_known], y[is_known])

    def guess(self, out: Tensor) -> ndarray:
        """A column for each task: its value, the logit of two classes, or the best of more."""
        out = out.cpu().double()
        if self.kind == 'classes':
            out = out[:, 1:] - out[:, :1] if self.width == 2 else out.argmax(dim=1, keepdim=True)
        return out.numpy()

    def decided(self, guess: ndarray) -> ndarray:
        """A logit as its class."""
        return (guess > 0) * 1 if self.kind != 'values' and len(self.values) == 2 else guess

    def score(
        self, out: Tensor, y: Tensor, owner: ndarray | None = None, among: ndarray | None = None
    ) -> float:
        """The mean over the tasks that can be scored, as in OGB; NaN if there is none.

        Args:
            out, y: The outputs and the labels of some items.
            owner: Whose each negative is, if the positives have their own.
            among: A mask of those to score. A rank is among all the negatives even so.
        """
        if self.own:
            return self._own_score(self.own, out.cpu().double(), y, among)
        takes, guesses, scores = self.rule.takes, self.guess(out), []
        guesses = self.decided(guesses) if takes == 'classes' else guesses
        for guess, truth in zip(guesses.T, y.T.numpy(), strict=True):
            is_known = ~np.isnan(truth)
            is_scored = is_known if among is None else is_known & among
            if takes == 'ranks':
                if (wanted := is_scored[truth == 1]).any():
                    ranks = Ranks.of(truth[is_known] == 1, guess[is_known], owner)
                    scores.append(self.rule.score(ranks)[wanted].mean())
            elif len(np.unique(truth[is_scored])) >= (2 if takes == 'scores' else 1):
                scores.append(self.rule.score(truth[is_scored], guess[is_scored]))
        return float(np.mean(scores)) if scores else math.nan

    @staticmethod
    def _own_score(metric: OwnMetric, out: Tensor, y: Tensor, among: ndarray | None) -> float:
        if among is None:
            return metric(out, y)
        try:
            with warnings.catch_warnings(action='ignore'):
                return metric(out[among], y[among]) if among.any() else math.nan
        except Exception:  # Some of the items may lack a class that it needs.
            return math.nan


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
