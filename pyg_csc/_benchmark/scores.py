import math
import os
import platform
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import torch
from pandas import DataFrame

from pyg_csc import __version__
from pyg_csc._benchmark.metrics import METRICS
from pyg_csc._study.result import Parts
from pyg_csc._study.runs import Runs
from pyg_csc._study.tables import make_table, mean, mean_and_std
from pyg_csc._utils.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Benchmark(Runs):
    """What :func:`benchmark` returns: a row for each model, split and seed.

    A row has the ``validation`` and ``test`` scores and what was chosen for them. ``test_no_twin``
    is the score on the ``num_no_twin`` test items that 1-WL tells from every training item, and
    ``ceiling`` the best test score of any model that is no finer than 1-WL.

    Attributes:
        runs: The rows, as dictionaries.
        errors: For each model that failed, its first error.
        settings: The data set, the level, the metric and the protocol.
        folds: The folds, if they were drawn, in the form that ``folds=`` takes.

    Example:
        >>> import pyg_csc as csc
        >>> graphs = csc.datasets.CSL(num_copies=3)
        >>> result = csc.audit.benchmark([], graphs, baselines=['wl'], folds=3)
        >>> [run['ceiling'] for run in result.runs]
        [0.1, 0.1, 0.1]
    """

    def __init__(self, runs: list[dict[str, Any]], settings: dict[str, Any], folds: Any) -> None:
        super().__init__(runs, settings)
        self.folds = folds

    def draw(self) -> 'Figure':
        """Each model's scores with their spread, and the ceiling as a line."""
        from pyg_csc.plot.tables import draw_bars

        metric, table = self.settings['metric'], self._summary().set_index('model')
        ceiling = mean(run['ceiling'] for run in self.runs)
        remark = '' if math.isnan(ceiling) else ', with the 1-WL ceiling dashed'
        scores = table[[metric, f'{metric}_no_twin']].dropna(axis='columns', how='all')
        errors = table[[f'{name}_std' for name in scores]]
        return draw_bars(scores, self.settings['data'] + remark, errors, ceiling)

    def to_dict(self) -> dict[str, Any]:
        """The runs, their summary, the folds, the settings, the versions and the machine."""
        versions = {name: version(name) for name in ('torch', 'torch-geometric', 'scikit-learn')}
        machine = {'system': platform.platform(), 'cores': os.cpu_count()}
        return super().to_dict() | {
            'folds': self.folds,
            'versions': {'python': platform.python_version(), 'pyg_csc': __version__} | versions,
            'machine': machine | {'threads': torch.get_num_threads()},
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
                    **mean_and_std(f'{metric}_no_twin', scored['test_no_twin']),
                    'ceiling': mean(runs['ceiling']),
                    'seconds': mean(runs['seconds']),
                    'parameters': round(mean(sizes)) if sizes else None,
                    'runs': len(runs),
                }
            )
        return make_table(rows)

    def _parts(self) -> Parts:
        own, items = self.settings, f'{self.settings["level"]}s'
        unlabelled = f', {n:,} without a label' if (n := own['num_unlabelled']) else ''
        head = [
            f'{own["data"]}: {counted(own["num_items"], own["level"])}{unlabelled}; '
            f'{counted(own["num_splits"], "split")} ({own["splits"]}), '
            f'{counted(len(own["seeds"]), "seed")}, {counted(own["epochs"], "epoch")}'
        ]
        better = 'lower' if METRICS[own['metric']].takes == 'values' else 'higher'
        is_one = len(self.runs) == len({run['model'] for run in self.runs})
        notes = [
            f'Test scores {"of one run" if is_one else "as mean ± standard deviation"}; {better} '
            'is better. Seconds are for a run.',
            f'no_twin: on the {own["share_no_twin"]:.0%} of test {items} that 1-WL tells from all '
            f'training {items}.',
            'ceiling: the best of any model that is no finer than 1-WL.',
        ]
        if not own['has_features']:
            notes += [
                'The nodes have no features; degree=True (--degree) gives them their degrees.'
            ]
        return [head, self._summary(), notes, *self._failures()]
