"""The results on several data sets as one."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd
from pandas import DataFrame

from pyg_csc._benchmark.scores import MARK, Benchmark
from pyg_csc._study.result import Parts
from pyg_csc._study.tables import make_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENDS = ('', '_std', '_best')


class Overview(Benchmark):
    """Its summary has a column for each data set, and each model's mean rank."""

    def __init__(self, results: dict[str, Benchmark]) -> None:
        self._results = results
        runs, trials = (
            [{'data': name} | row for name, own in results.items() for row in getattr(own, key)]
            for key in ('runs', 'trials')
        )
        settings = {
            'data': list(results),
            'sets': {name: own.settings for name, own in results.items()},
            'num_resumed': sum(own.settings['num_resumed'] for own in results.values()),
        }
        folds = {name: own.folds for name, own in results.items() if own.folds}
        super().__init__(runs, settings, folds or None, trials)

    def __getitem__(self, name: str) -> Benchmark:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def differences(self) -> DataFrame:
        return self._joined(Benchmark.differences)

    def predictions(self) -> DataFrame:
        return self._joined(Benchmark.predictions)

    def breakdown(self, by: str | None = None) -> DataFrame:
        return self._joined(lambda own: own.breakdown(by))

    def draw(self) -> 'Figure':
        from pyg_csc.plot.tables import draw_bars

        table = self._summary().set_index('model').assign(mean_rank_std=0)
        titles = {name: f'{name}: {own.settings["metric"]}' for name, own in self._results.items()}
        scores = table[[*titles, 'mean_rank']]
        errors = table[[f'{name}_std' for name in scores]]
        ceilings = [own._ceiling for own in self._results.values()]
        title = 'Test scores, with the 1-WL ceiling dashed'
        return draw_bars(scores.rename(columns=titles), title, errors, ceilings)

    def _joined(self, table_of: Callable[[Benchmark], DataFrame]) -> DataFrame:
        tables = {name: table_of(own) for name, own in self._results.items()}
        tables = {name: own for name, own in tables.items() if len(own)} or tables
        return pd.concat(tables, names=['data', None]).reset_index('data').reset_index(drop=True)

    def _summary(self) -> DataFrame:
        """Only the models that have a score on every set are ranked."""
        columns, merits = dict[str, Any](), {}
        for name, own in self._results.items():
            table, metric = own._summary().set_index('model'), own.settings['metric']
            columns |= {name + end: table[metric + end] for end in _ENDS}
            sign = 1 if own.settings['better'] == 'higher' else -1
            merits[name] = sign * table[metric].astype(float)
        columns['mean_rank'] = DataFrame(merits).dropna().rank(ascending=False).mean(axis=1)
        models = pd.Index(dict.fromkeys(run['model'] for run in self.runs), name='model')
        whole = DataFrame(columns, models).reset_index()
        marks = [f'{name}_best' for name in self._results]  # A model for links lacks other sets.
        whole[marks] = whole[marks].astype(object).where(whole[marks].notna(), None)
        return make_table(whole.to_dict('records'))

    def _parts(self) -> Parts:
        table = self._summary()
        head = [
            f'{own._heading()}; {own.settings["metric"]}, where {own.settings["better"]} is better'
            for own in self._results.values()
        ]
        notes = ['Test scores as mean ± standard deviation. Rank 1 is the best.']
        notes += [MARK] * any(any(table[f'{name}_best']) for name in self._results)
        notes += [
            f'{name}: {line}' for name, own in self._results.items() for line in own._remarks()
        ]
        choices = [part for own in self._results.values() for part in own._choices()]
        return [head, table, notes, *choices, *self._failures()]

    def _failures(self) -> Parts:
        lines = [
            f'{model} FAILED on {name}: {error}'
            for name, own in self._results.items()
            for model, error in own.errors.items()
        ]
        return [lines] if lines else []


def check_names(names: Iterable[Any]) -> None:
    taken = {'', *(name + end for name in ('model', 'mean_rank') for end in _ENDS)}
    taken |= {name + end for name in names for end in _ENDS[1:]}
    if clash := taken.intersection(names):
        raise ValueError(f'a data set cannot be named {clash.pop()!r} in this table: rename it')
