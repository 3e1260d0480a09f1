"""One model's search on one split, by Optuna.

Trials are drawn in rounds of a fixed size, and know only of earlier rounds. So the result depends
neither on the number of workers nor on which is the quickest, and a search that was stopped is
played again from the trials that it kept.
"""

import copy
import itertools
import math
import warnings
from typing import Any, NamedTuple

from pyg_csc._benchmark.fitting import LOOKS
from pyg_csc._benchmark.protocol import Settings
from pyg_csc._benchmark.spaces import Range, Space, are_numbers
from pyg_csc._utils.checks import need

_RANDOM, _CHECKS = 6, 6  # The trials before TPE starts, and the chances to prune one.


class Trial(NamedTuple):
    """Its settings, and its own copy of Optuna's trial, which a worker can ask."""

    settings: Settings
    judge: Any


class Search:
    """
    Attributes:
        history: The settings and the record of each finished trial.
    """

    def __init__(
        self, space: Space, starts: list[Settings], num_trials: int, epochs: int, seed: int
    ) -> None:
        self._optuna = optuna = need('optuna', 'optuna', 'a search')
        self.space, self.num_trials = space, num_trials
        self.history: list[tuple[Settings, dict[str, Any]]] = []
        self._open: list[Any] = []
        size = math.prod(math.inf if isinstance(own, Range) else len(own) for own in space.values())
        if size <= num_trials:  # Each is then tried once.
            starts = [
                dict(zip(space, own, strict=True)) for own in itertools.product(*space.values())
            ]
            self.num_trials = len(starts)

        interval = math.ceil(min(epochs, LOOKS) / _CHECKS)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(max(verbosity, optuna.logging.WARNING))
        try:
            with warnings.catch_warnings(action='ignore'):  # That these options are experimental.
                sampler = optuna.samplers.TPESampler(
                    n_startup_trials=_RANDOM,
                    seed=seed % 2**32,
                    multivariate=True,
                    constant_liar=True,
                )
            pruner = optuna.pruners.PercentilePruner(25, 2, interval, interval)
            self._study = optuna.create_study(direction='maximize', sampler=sampler, pruner=pruner)
        finally:
            optuna.logging.set_verbosity(verbosity)
        for start in starts:
            self._study.enqueue_trial(self._encoded(start))

    def ask(self) -> list[Trial]:
        """The next round, which is empty at the end."""
        done = len(self.history)
        distributions = {name: self._distribution(own) for name, own in self.space.items()}
        count = min(2 if done < 4 else 4, self.num_trials - done)
        self._open = [self._study.ask(distributions) for _ in range(count)]
        return [Trial(self._decoded(own.params), copy.deepcopy(own)) for own in self._open]

    def tell(self, records: list[dict[str, Any]]) -> None:
        states = self._optuna.trial.TrialState
        for trial, record in zip(self._open, records, strict=True):
            self.history.append((self._decoded(trial.params), record))
            for step, score in enumerate(record.get('curve', ()), 1):
                trial.report(score, step)
            if record['state'] == 'complete':
                self._study.tell(trial, record['merit'][0])
            else:
                self._study.tell(trial, state=states.PRUNED if 'curve' in record else states.FAIL)

    def best(self) -> Settings | None:
        finished = [each for each in self.history if each[1]['state'] == 'complete']
        return max(finished, key=lambda each: each[1]['merit'])[0] if finished else None

    def _distribution(self, values: Any) -> Any:
        """A choice is drawn by its place in the list, and among numbers, near places are alike."""
        kinds = self._optuna.distributions
        if isinstance(values, Range):
            kind = kinds.IntDistribution if isinstance(values.low, int) else kinds.FloatDistribution
            return kind(*values)
        if are_numbers(values):
            return kinds.IntDistribution(0, len(values) - 1)
        return kinds.CategoricalDistribution(range(len(values)))

    def _encoded(self, settings: Settings) -> dict[str, Any]:
        """What the space lacks becomes its nearest number, or is left to be drawn."""
        found = {}
        for name in settings.keys() & self.space.keys():
            value, own = settings[name], self.space[name]
            if isinstance(own, Range):
                found[name] = min(max(value, own.low), own.high)
            elif are_numbers([value, *own]):
                found[name] = own.index(min(own, key=lambda each: abs(each - value)))
            elif places := [i for i, each in enumerate(own) if repr(each) == repr(value)]:
                found[name] = places[0]
        return found

    def _decoded(self, drawn: dict[str, Any]) -> Settings:
        return {
            name: drawn[name] if isinstance(own, Range) else own[drawn[name]]
            for name, own in self.space.items()
        }
