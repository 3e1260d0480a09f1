from typing import TYPE_CHECKING, Any

from pyg_csc._study.result import Parts
from pyg_csc._study.runs import Runs
from pyg_csc._utils.tables import Spread, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KEYS = ('model', 'dataset', 'category', 'num_layers')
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

    def draw(self) -> 'Figure':
        """The pairs that each model does not tell apart, by depth, in a panel for each set.

        Undecided pairs are not among them, and have panels of their own.
        """
        from pyg_csc.plot.tables import draw_bars, draw_lines

        panels: dict[str, list[dict[str, Any]]] = {}
        in_doubt = {run['dataset'] for run in self.runs if run.get('num_undecided')}
        for (model, dataset, category, depth), runs in self._cells().items():
            name = dataset if category == 'all' else f'{dataset}, {category}'
            undecided = [run['num_undecided'] for run in runs]
            alike = [run['num_pairs'] - run['num_separated'] - run['num_undecided'] for run in runs]
            for panel, counts in ((name, alike), (f'{name}: undecided', undecided)):
                if counts is alike or dataset in in_doubt:
                    row = {'model': model, 'num_layers': depth, 'pairs': Spread.of(counts)}
                    panels.setdefault(panel, []).append(row)
        title = f'Pairs of {self.settings["level"]}s that are not told apart'
        if len(self.settings['num_layers']) > 1:
            tables = {name: Table.of(rows) for name, rows in panels.items()}
            return draw_lines(tables, 'num_layers', 'pairs', title)
        models: dict[str, dict[str, Any]] = {}
        for name, rows in panels.items():
            for row in rows:
                models.setdefault(row['model'], {'model': row['model']})[f'{name} '] = row['pairs']
        table = Table.of(list(models.values()))
        return draw_bars(table, 'model', table.header[1:], title)

    def _cells(self) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
        """The runs of each line of the summary. The categories of a run add up to 'all'."""
        cells: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
        for (model, dataset, depth), runs in self._grouped(
            'model', 'dataset', 'num_layers'
        ).items():
            totals: dict[int, dict[str, Any]] = {}
            for run in runs:
                if run['category'] != 'all':
                    cells.setdefault((model, dataset, run['category'], depth), []).append(run)
                total = totals.setdefault(run['seed'], {'is_invariant': run['is_invariant']})
                for key in ('num_pairs', 'num_separated_by_test', *COUNTS):
                    total[key] = total.get(key, 0) + run[key]
            cells[model, dataset, 'all', depth] = list(totals.values())
        return cells

    def _summary(self) -> Table:
        rows = []
        for place, runs in self._cells().items():
            row: dict[str, Any] = dict(zip(KEYS, place, strict=True))
            for key in ('num_pairs', 'num_separated_by_test'):
                row[key] = runs[0][key] if runs else None
            row |= {key: Spread.of((run[key] for run in runs), 1) for key in COUNTS}
            is_invariant = all(run['is_invariant'] for run in runs) if runs else None
            rows.append(row | {'is_invariant': is_invariant, 'runs': len(runs)})
        return Table.of(rows)

    def _for_print(self) -> Table:
        table = self._summary()
        hidden = ('category',) if set(table.column('category')) == {'all'} else ()
        table = table.only([name for name in table.header if name not in hidden])
        names = {
            'num_separated_by_test': f'by {self.settings["test"].upper()}',
            'is_invariant': 'invariant',
        }
        return table._replace(header=[names.get(h, h.removeprefix('num_')) for h in table.header])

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
        return [[head], self._for_print(), *[[*splits]] * bool(splits), *self._failures()]
