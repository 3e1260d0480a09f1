"""The metrics of a benchmark. The command lists them, so nothing here imports torch."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Metric(NamedTuple):
    """How one task is scored.

    Attributes:
        score: A function of two arrays, the labels and the predictions.
        takes: What it needs predicted: ``'classes'``; ``'scores'``, which rank two classes; or
            ``'values'``. Lower is better for the last alone.
        loss: For values, the function of ``torch.nn.functional`` that trains for it.
    """

    score: Callable[[Any, Any], float]
    takes: str
    loss: str = 'binary_cross_entropy_with_logits'


def _from_sklearn(name: str) -> Callable[[Any, Any], float]:
    def score(truth: Any, guess: Any) -> float:
        import sklearn.metrics

        return getattr(sklearn.metrics, name)(truth, guess)

    return score


METRICS = {
    'accuracy': Metric(lambda truth, guess: (guess == truth).mean(), 'classes'),
    'roc_auc': Metric(_from_sklearn('roc_auc_score'), 'scores'),
    'ap': Metric(_from_sklearn('average_precision_score'), 'scores'),
    'mae': Metric(lambda truth, guess: abs(guess - truth).mean(), 'values', 'l1_loss'),
    'rmse': Metric(lambda truth, guess: ((guess - truth) ** 2).mean() ** 0.5, 'values', 'mse_loss'),
}
