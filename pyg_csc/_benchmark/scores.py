import math
import os
import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from pandas import DataFrame

from pyg_csc import __version__
from pyg_csc._benchmark import paired
from pyg_csc._benchmark.breakdown import TRAITS, break_down
from pyg_csc._benchmark.metrics import hits_of
from pyg_csc._study.result import Parts
from pyg_csc._study.runs import Runs
from pyg_csc._study.tables import make_table, mean, mean_and_std
from pyg_csc._utils.text import counted, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARK = '*: not told from the best by a paired test, at the 5% level over all pairs.'
_ENOUGH_SPLITS = 5
_LIBRARIES = ('torch', 'torch-geometric', 'scikit-learn', 'scipy', 'numpy')


class Detail(NamedTuple):
    """A run's test items, what it predicted for them, and its scores on parts of them."""

    items: DataFrame
    outcomes: DataFrame
    jackknife: list[float]


class Benchmark(Runs):
    """What :func:`benchmark` returns: a row for each model, split and seed.

    A row has the ``validation`` and ``test`` scores and what was chosen for them. ``test_no_twin``
    is the score on the ``num_no_twin`` test items that 1-WL tells from every training item, and
    ``ceiling`` the best test score of any model that is no finer than 1-WL. ``num_train``
    includes the validation items.

    With several data sets, each table here has a column ``data``, and ``result[name]`` is the
    result on one of them.

    Attributes:
        runs: The rows, as dictionaries.
        trials: Likewise those of a search, with their ``state``, settings and validation score.
        errors: For each model that failed, its first error.
        settings: The data set and its hash, the level, the metric and the protocol.
        folds: The folds, if they were drawn, in the form that ``folds=`` takes.

    Example:
        >>> import pyg_csc as csc
        >>> graphs = csc.datasets.CSL(num_copies=3)
        >>> result = csc.audit.benchmark([], graphs, baselines=['wl'], folds=3)
        >>> [run['ceiling'] for run in result.runs]
        [0.1, 0.1, 0.1]
    """

    def __init__(
        self,
        runs: list[dict[str, Any]],
        settings: dict[str, Any],
        folds: Any,
        trials: list[dict[str, Any]] | None = None,
        details: dict[tuple[str, int, int], Detail] | None = None,
    ) -> None:
        super().__init__(runs, settings)
        self.folds, self.trials, self._details = folds, trials or [], details or {}

    def differences(self) -> DataFrame:
        """For each pair, the test score of ``model`` less that of ``other``, on the same splits.

        The interval from ``low`` to ``high`` holds with 95% for all pairs at once, and ``p_value``
        is corrected likewise. One run of each model gives neither, and a failed model has no row.

        Example:
            >>> import pyg_csc as csc
            >>> graphs = csc.datasets.CSL(num_copies=3)
            >>> result = csc.audit.benchmark('gcn', graphs, baselines='wl', folds=3, epochs=1)
            >>> result.differences()[['model', 'other', 'p_value']]
              model      other  p_value
            0   gcn  WL kernel      1.0
        """
        scores: dict[str, dict[int, list[list[float]]]] = {}
        for run in self.runs:
            if run['model'] not in self.errors:
                detail = self._details.get((run['model'], run['split'], run['seed']))
                row = [run['test'], *(detail.jackknife if detail else ())]
                row += [math.nan] * (1 + paired.GROUPS - len(row))
                scores.setdefault(run['model'], {}).setdefault(run['split'], []).append(row)
        arrays = {name: np.array([own[k] for k in sorted(own)]) for name, own in scores.items()}
        overlap = mean(run['num_test'] / run['num_train'] for run in self.runs)
        return DataFrame(paired.differences(arrays, overlap), columns=paired.COLUMNS)

    def predictions(self) -> DataFrame:
        """A row for each test item of each run, with its ``label``, ``prediction`` and ``error``.

        ``forced`` is the part of the error that 1-WL forces, and ``has_twin`` whether 1-WL takes
        the item for a training item.

        Example:
            >>> import pyg_csc as csc
            >>> graphs = csc.datasets.CSL(num_copies=3)
            >>> result = csc.audit.benchmark([], graphs, baselines=['wl'], folds=3)
            >>> len(result.predictions()), int(result.predictions()['error'].sum())
            (30, 27)
        """
        keys = ('model', 'split', 'seed')
        tables = [
            DataFrame(dict(zip(keys, place, strict=True)), table.index).join(table)
            for place, table in self._outcomes()
        ]
        return pd.concat(tables, ignore_index=True) if tables else DataFrame(columns=keys)

    def breakdown(self, by: str | None = None) -> DataFrame:
        """Each model's mean ``error`` on a test item, as the sum of three parts.

        ``forced`` is what no model within 1-WL could avoid. Of the remainder, ``twin`` is on items
        that 1-WL takes for a training item, and ``rest`` on the others.

        Args:
            by: ``'degree'`` or ``'homophily'``, for a row for each range of it.

        Notes:
            An item's error is 1 for a wrong class, or the absolute error, or for RMSE its square.
            Where the metric ranks, it is a positive's share of negatives above it, or what it lacks
            of a hit or of the first rank.

            A node's degree is its edges in, a link's the lower of its ends', and a graph's its
            mean. A node's homophily is the share of its labelled neighbours with its class; a
            link's, whether its ends have one ``y``; and a graph's, the share of edges whose ends
            have equal features.

        Example:
            >>> import pyg_csc as csc
            >>> graphs = csc.datasets.CSL(num_copies=3)
            >>> csc.audit.benchmark([], graphs, baselines=['wl'], folds=3).breakdown()
                   model  num_items  error  forced  twin  rest
            0  WL kernel       10.0    0.9     0.9   0.0   0.0
        """
        runs = [(place[0], table) for place, table in self._outcomes()]
        return break_down([run for run in runs if run[0] not in self.errors], by)

    def draw(self) -> 'Figure':
        """Each model's scores with their spread, and the ceiling as a line."""
        from pyg_csc.plot.tables import draw_bars

        metric, table = self.settings['metric'], self._summary().set_index('model')
        remark = '' if math.isnan(self._ceiling) else ', with the 1-WL ceiling dashed'
        scores = table[[metric, f'{metric}_no_twin']].dropna(axis='columns', how='all')
        errors = table[[f'{name}_std' for name in scores]]
        return draw_bars(scores, self.settings['data'] + remark, errors, [self._ceiling])

    def to_latex(self) -> str:
        """A ``tabular``, which needs no package. What a caption needs follows it as comments."""
        lines = [line for part in self._parts() if isinstance(part, list) for line in part]
        notes = (printable(line.replace(MARK, f'Bold{MARK[1:]}')) for line in lines)
        return super().to_latex() + ''.join(f'% {note}\n' for note in notes)

    def to_dict(self) -> dict[str, Any]:
        """All tables but the predictions, the folds, the settings, the versions and the machine."""
        names = (*_LIBRARIES, *['optuna'] * bool(self.trials))
        versions = {'python': platform.python_version(), 'pyg_csc': __version__}
        return super().to_dict() | {
            'trials': self.trials,
            'differences': self.differences().to_dict('records'),
            'breakdown': {
                by or 'all': self.breakdown(by).to_dict('records') for by in (None, *TRAITS)
            },
            'folds': self.folds,
            'versions': versions | {name: version(name) for name in names},
            'machine': {'system': platform.platform(), 'cores': os.cpu_count()},
        }

    @property
    def _ceiling(self) -> float:
        return mean(run['ceiling'] for run in self.runs)

    def _outcomes(self) -> Iterator[tuple[tuple[str, int, int], DataFrame]]:
        return ((place, own.items.join(own.outcomes)) for place, own in self._details.items())

    def _level_with_the_best(self, means: dict[str, float]) -> dict[str, bool]:
        """It is empty if nothing was tested."""
        pairs = self.differences().dropna(subset='p_value')
        if pairs.empty:
            return {}
        choose = max if self.settings['better'] == 'higher' else min
        best = choose(
            (name for name in means if not math.isnan(means[name])), key=means.__getitem__
        )
        pairs = pairs[(pairs['model'] == best) | (pairs['other'] == best)]
        worse = set(pairs[pairs['p_value'] < paired.LEVEL][['model', 'other']].to_numpy().flat)
        return {
            name: name == best or not (name in worse or math.isnan(means[name])) for name in means
        }

    def _summary(self) -> DataFrame:
        metric, rows = self.settings['metric'], []
        values = ['test', 'test_no_twin', 'ceiling', 'seconds', 'num_parameters']
        for (model,), runs in self._finished_by(['model'], values):
            sizes = [size for size in runs['num_parameters'] if size]
            # The splits that a failing model did finish may be the easy ones.
            scored = runs.head(0) if model in self.errors else runs
            rows.append(
                {
                    'model': model,
                    **mean_and_std(metric, scored['test']),
                    f'{metric}_best': None,
                    **mean_and_std(f'{metric}_no_twin', scored['test_no_twin']),
                    'ceiling': mean(runs['ceiling']),
                    'seconds': mean(runs['seconds']),
                    'parameters': round(mean(sizes)) if sizes else None,
                    'runs': len(runs),
                }
            )
        marks = self._level_with_the_best({row['model']: row[metric] for row in rows})
        return make_table([row | {f'{metric}_best': marks.get(row['model'])} for row in rows])

    def _heading(self) -> str:
        own = self.settings
        unlabelled = f', {n:,} without a label' if (n := own['num_unlabelled']) else ''
        items = counted(own['num_items'], own['level']) + ' and non-links' * (
            own['level'] == 'link'
        )
        budget = f', {counted(own["trials"], "trial")} a model and split' if self.trials else ''
        return (
            f'{own["data"]}: {items}{unlabelled}; '
            f'{counted(own["num_splits"], "split")} ({own["splits"]}), '
            f'{counted(len(own["seeds"]), "seed")}, {counted(own["epochs"], "epoch")}{budget}'
        )

    def _choices(self) -> Parts:
        """What each model's search chose on the first split."""
        lines, spaces = {}, self.settings['search'] or {}
        for run in self.runs:
            if run['split'] == 0 and 'error' not in run and (space := spaces.get(run['model'])):
                values = {name: run.get(f'chosen_{name}', run.get(name)) for name in space}
                texts = {k: f'{v:.3g}' if isinstance(v, float) else v for k, v in values.items()}
                chosen = ', '.join(f'{name}={text}' for name, text in texts.items())
                lines[run['model']] = f'  {run["model"]}: {chosen}'
        where = (
            '' if self.settings['num_splits'] == 1 else ' of the first split (to_pandas() has all)'
        )
        heading = f'Chosen on the validation items{where}, for {self.settings["data"]}:'
        return [[heading, *lines.values()]] if lines else []

    def _parts(self) -> Parts:
        own, items, table = self.settings, f'{self.settings["level"]}s', self._summary()
        is_one = len(self.runs) == len({run['model'] for run in self.runs})
        notes = [
            f'Test scores {"of one run" if is_one else "as mean ± standard deviation"}; '
            f'{own["better"]} is better. Seconds are for a run.',
            *[MARK] * any(table[f'{own["metric"]}_best']),
            f'no_twin: on the {own["share_no_twin"]:.0%} of test {items} that 1-WL tells from all '
            f'training {items}.',
            'ceiling: the best of any model that is no finer than 1-WL.',
        ]
        return [
            [self._heading()],
            table,
            notes + self._remarks(),
            *self._choices(),
            *self._failures(),
        ]

    def _remarks(self) -> list[str]:
        own, lines = self.settings, []
        if not own['has_features']:
            lines += [
                'The nodes have no features; degree=True (--degree) gives them their degrees.'
            ]
        for model, names in own['not_taken'].items():
            lines += [
                f'{model} takes no {" or ".join(names)}, and so kept its own size: name its '
                'arguments in search=.'
            ]
        if own['has_added_reverses']:
            lines += ['No edge type led to the target, so those that leave it got their reverses.']
        if own['metric_takes']:
            lines += [f'{own["metric"]} was given the predicted {own["metric_takes"]}.']
        if hits_of(own['metric']) and {run.get('test') for run in self.runs} - {None} == {1}:
            lines += ['Every link is a hit, as it must be with fewer negatives than K.']
        if 1 < own['num_splits'] < _ENOUGH_SPLITS and len({run['model'] for run in self.runs}) > 1:
            lines += ['With so few splits, even a large gap may not be told: use five or more.']
        return lines
