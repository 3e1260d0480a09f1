"""A study of many runs: a row for each, and a summary of them."""

import traceback
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pandas import DataFrame

from pyg_csc._study.result import Parts, Result
from pyg_csc._study.tables import make_table
from pyg_csc._utils.checks import check_int

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Runs(Result):
    def __init__(self, runs: list[dict[str, Any]], settings: dict[str, Any]) -> None:
        self.runs, self.settings = runs, settings
        self.errors = {run['model']: run['error'] for run in reversed(runs) if run.get('error')}

    def summary(self) -> Result:
        """The means and standard deviations, with the same exports. It is what ``print``,
        ``to_latex`` and ``draw`` show; ``to_pandas`` and ``to_csv`` here have a row for each run.
        """
        return _Summary(self)

    def to_dict(self) -> dict[str, Any]:
        """The runs, their summary and the settings."""
        tables = {'runs': self._table().to_dict('records')} | self.summary().to_dict()
        return tables | {'errors': self.errors, 'settings': self.settings}

    @abstractmethod
    def _summary(self) -> DataFrame: ...

    def _table(self) -> DataFrame:
        blank = dict.fromkeys(key for run in self.runs for key in run)
        return make_table([blank | run for run in self.runs])

    def _printed_table(self) -> DataFrame:
        return self._summary()

    def _finished_by(self, keys: list[str], values: list[str]) -> Iterator[tuple[Any, DataFrame]]:
        """For each combination of ``keys``, the ``values`` of its finished runs, if any."""
        runs = make_table(self.runs, [*keys, *values, 'error'])
        for key, group in runs.groupby(keys, sort=False):
            yield key, group[group['error'].isna()]

    def _failures(self) -> Parts:
        lines = [f'{model} FAILED: {error}' for model, error in self.errors.items()]
        return [lines] if lines else []


class _Summary(Result):
    def __init__(self, runs: Runs) -> None:
        self._runs, self._digits = runs, runs._digits

    def draw(self) -> 'Figure':
        return self._runs.draw()

    def to_dict(self) -> dict[str, Any]:
        return {'summary': self._table().to_dict('records')}

    def _table(self) -> DataFrame:
        return self._runs._summary()


def as_seeds(seeds: int | Iterable[int]) -> list[int]:
    """Takes the seeds, or their number, which counts from 0."""
    if not isinstance(seeds, Iterable):
        return list(range(check_int('seeds', seeds, 1, 10_000)))
    return [check_int('seeds', seed, 0) for seed in as_choices('seeds', seeds)]


def as_choices(name: str, values: Any) -> list[Any]:
    choices = list(dict.fromkeys(values)) if isinstance(values, Iterable) else [values]
    if not choices:
        raise ValueError(f'{name} is empty: give at least one value')
    return choices


def describe_error(error: BaseException) -> str:
    """One line, with the place in the user's own code where there is one."""
    libraries = ('site-packages', 'dist-packages', '<frozen', str(Path(__file__).parents[1]))
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not any(part in each.filename for part in libraries)]
    place = f' ({own[-1].filename}, line {own[-1].lineno})' if own else ''
    return f'{type(error).__name__}: {" ".join(str(error).split())}{place}'
