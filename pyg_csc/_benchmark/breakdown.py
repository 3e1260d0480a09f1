"""A model's errors by their cause, and by a trait of the items."""

import numpy as np
import pandas as pd
from pandas import DataFrame, Series

from pyg_csc._utils.checks import check_choice

TRAITS = ('degree', 'homophily')
_CAUSES = ['forced', 'twin', 'rest']
_QUARTERS = ['0 to 0.25', '0.25 to 0.5', '0.5 to 0.75', '0.75 to 1']


def break_down(runs: list[tuple[str, DataFrame]], by: str | None) -> DataFrame:
    """Takes each run's model and its table of predictions, and gives the means over the runs."""
    keys = ['model'] if by is None else ['model', check_choice('by', by, TRAITS)]
    columns = [*keys, 'num_items', 'error', *_CAUSES]
    sums = []
    for model, table in runs:
        table = table[table['error'].notna()]
        free = table['error'] - table['forced']
        parts = table[['error', 'forced']].assign(
            twin=free * table['has_twin'], rest=free * ~table['has_twin'], num_items=1
        )
        group = Series(0, table.index) if by is None else _groups(by, table[by])
        sums.append(parts.groupby(group.rename('group')).sum().reset_index().assign(model=model))
    if not sums:
        return DataFrame(columns=columns)
    models = Series([model for model, _ in runs])
    total = pd.concat(sums).astype({'model': pd.CategoricalDtype(models.unique())})
    total = total.groupby(['model', 'group'], observed=True).sum().reset_index()
    total = total.astype({'model': str})
    total[['error', *_CAUSES]] = total[['error', *_CAUSES]].div(total['num_items'], axis=0)
    total['num_items'] /= total['model'].map(models.value_counts())
    if by:
        total[by] = [_name(by, group) for group in total['group']]
    return total[columns]


def _groups(by: str, values: Series) -> Series:
    """Degrees by powers of two, and shares by quarters. Items that have none come last."""
    if by == 'degree':
        return Series(np.frexp(np.floor(values.to_numpy(float)))[1], values.index)
    return (4 * values).clip(upper=3).fillna(4).astype(int)


def _name(by: str, group: int) -> str:
    if by == 'homophily':
        return [*_QUARTERS, 'none'][group]
    return str(group) if group < 2 else f'{2 ** (group - 1)} to {2**group - 1}'
