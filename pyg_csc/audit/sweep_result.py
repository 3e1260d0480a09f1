"""The result of a sweep: its summary over the seeds, and its picture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pandas import DataFrame

from pyg_csc._study.result import Parts
from pyg_csc._study.runs import Runs
from pyg_csc._study.tables import make_table, mean_and_std

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KEYS = ('model', 'dataset', 'category', 'num_layers')
_SIZES = ('num_pairs', 'num_separated_by_test')  # The same for every seed.
COUNTS = ('num_separated', 'num_merged', 'num_split', 'num_undecided')


class Sweep(Runs):
    """What :func:`sweep` returns: a row for each model, data set, depth and seed.

    A row has the counts of a :class:`Report`, and any ``split_by``. A suite with categories has a
    row for each ``category``, and its summary has one more, ``'all'``.

    Attributes:
        runs: The rows, as dictionaries.
        errors: For each model that failed, its first error.
        settings: The test, the level and the width.

    Example:
        >>> import pyg_csc as csc
        >>> table = csc.audit.sweep(['gin', '2-fwl'], {'csl': csc.datasets.CSL(num_copies=1)})
        >>> [(run['model'], run['num_separated']) for run in table.runs]
        [('gin', 0), ('2-fwl', 45)]
    """

    _digits = 1

    def draw(self) -> 'Figure':
        """The pairs that each model does not tell apart, by depth, in a panel for each set.

        Undecided pairs are not among them, and have panels of their own.
        """
        from pyg_csc.plot.tables import draw_bars, draw_lines

        rows, has_undecided = [], {run['dataset'] for run in self.runs if run.get('num_undecided')}
        for (model, dataset, category, depth), runs in self._summary_groups():
            name = dataset if category == 'all' else f'{dataset}, {category}'
            panels = {name: runs['num_pairs'] - runs['num_separated'] - runs['num_undecided']}
            if dataset in has_undecided:
                panels[f'{name}: undecided'] = runs['num_undecided']
            for panel, counts in panels.items():
                place = {'panel': panel, 'model': model, 'num_layers': depth}
                rows.append(place | mean_and_std('pairs', counts))
        table, title = (
            DataFrame(rows),
            f'Pairs of {self.settings["level"]}s that are not told apart',
        )
        if len(self.settings['num_layers']) > 1:
            return draw_lines(table, 'num_layers', 'pairs', title)
        wide = table.pivot(index='model', columns='panel').loc[table['model'].unique()]
        means, errors = (wide[key][table['panel'].unique()] for key in ('pairs', 'pairs_std'))
        return draw_bars(means, title, errors)

    def _summary_groups(self) -> Iterator[tuple[tuple[Any, ...], DataFrame]]:
        """The ``KEYS`` and the runs of each summary row. A run's categories add up to 'all'."""
        totals = {'is_invariant': 'first'} | dict.fromkeys([*_SIZES, *COUNTS], 'sum')
        groups = self._finished_by(
            ['model', 'dataset', 'num_layers'], ['category', 'seed', *totals]
        )
        for (model, dataset, depth), runs in groups:
            for category, own in runs[runs['category'] != 'all'].groupby('category', sort=False):
                yield (model, dataset, category, depth), own
            yield (model, dataset, 'all', depth), runs.groupby('seed', sort=False).agg(totals)

    def _summary(self) -> DataFrame:
        rows = []
        for place, runs in self._summary_groups():
            row = dict(zip(KEYS, place, strict=True))
            row |= {key: next(iter(runs[key]), None) for key in _SIZES}
            for key in COUNTS:
                row |= mean_and_std(key, runs[key])
            is_invariant = all(runs['is_invariant']) if len(runs) else None
            rows.append(row | {'is_invariant': is_invariant, 'runs': len(runs)})
        return make_table(rows)

    def _printed_table(self) -> DataFrame:
        table = self._summary()
        if (table['category'] == 'all').all():
            del table['category']
        names = {
            'num_separated_by_test': f'by {self.settings["test"].upper()}',
            'is_invariant': 'invariant',
        }
        return table.rename(columns=lambda name: names.get(name, name.removeprefix('num_')))

    def _parts(self) -> Parts:
        rounds = {None: 'stability', 'layers': 'the same depth'}.get(
            depth := self.settings['num_rounds'], f'depth {depth}'
        )
        head = (
            f'Pairs of {self.settings["level"]}s, against {self.settings["test"].upper()} at '
            f'{rounds}: mean ± standard deviation over the seeds'
        )
        splits = dict.fromkeys(
            f'{run["model"]} splits isomorphic {self.settings["level"]}s of {run["dataset"]}, by '
            f'their {run["split_by"]}.'
            for run in self.runs
            if run.get('split_by')
        )
        return [[head], self._printed_table(), *[[*splits]] * bool(splits), *self._failures()]
