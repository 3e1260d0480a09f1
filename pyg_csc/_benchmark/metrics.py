"""The metrics of a benchmark. The command lists them, so nothing here imports torch."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple


class Metric(NamedTuple):
    """How one task is scored.

    Attributes:
        score: A function of two arrays, the labels and the predictions. With ``'ranks'`` it takes
            the ``Ranks`` of the positives instead, and gives each one's score.
        takes: What it needs predicted: ``'classes'``; ``'scores'`` or ``'ranks'``, which order two
            classes; or ``'values'``. Lower is better for the last alone.
        loss: For values, the function of ``torch.nn.functional`` that trains for it.
    """

    score: Callable[..., Any]
    takes: str
    loss: str = 'binary_cross_entropy_with_logits'


def _from_sklearn(name: str, truth: Any, guess: Any, **options: Any) -> float:
    import sklearn.metrics

    return getattr(sklearn.metrics, name)(truth, guess, **options)


_f1 = functools.partial(_from_sklearn, 'f1_score', zero_division=0)

METRICS = {
    'accuracy': Metric(lambda truth, guess: (guess == truth).mean(), 'classes'),
    'f1': Metric(functools.partial(_f1, average='macro'), 'classes'),
    'roc_auc': Metric(functools.partial(_from_sklearn, 'roc_auc_score'), 'scores'),
    'ap': Metric(functools.partial(_from_sklearn, 'average_precision_score'), 'scores'),
    'mrr': Metric(lambda ranks: 1 / ranks.middle, 'ranks'),
    'mae': Metric(lambda truth, guess: abs(guess - truth).mean(), 'values', 'l1_loss'),
    'rmse': Metric(lambda truth, guess: ((guess - truth) ** 2).mean() ** 0.5, 'values', 'mse_loss'),
}
NAMES = (*METRICS, 'hits@K')


def hits_of(name: str) -> int | None:
    """The K of ``'hits@K'``."""
    found = re.fullmatch('hits@([1-9][0-9]*)', name)
    return int(found[1]) if found else None


def metric_named(name: Any, is_binary: bool = False) -> Metric:
    if isinstance(name, str) and (count := hits_of(name)):
        return Metric(lambda ranks: ranks.hits(count), 'ranks')
    if not isinstance(name, str) or name not in METRICS:
        raise ValueError(
            f'metric must be one of {", ".join(map(repr, METRICS))}, a number of hits as in '
            f"'hits@50', or a function; got {name!r}"
        )
    return Metric(_f1, 'classes') if name == 'f1' and is_binary else METRICS[name]
