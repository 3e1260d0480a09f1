"""The tables of a study, as bars and lines."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from pandas import DataFrame

from pyg_csc._utils.text import printable

_COLUMNS = 4


def draw_bars(
    values: DataFrame, title: str, errors: DataFrame | None = None, marks: Sequence[float] = ()
) -> Figure:
    """A panel for each column, with a bar for each row. The first have a line at ``marks``."""
    names = list(map(_plain, values.index))
    figure, axes = _panels(title, len(values.columns), 0.9 + 0.3 * len(names))
    for place, (ax, key) in enumerate(zip(axes, values, strict=True)):
        means = values[key].astype(float)
        spread = 0 * means if errors is None else errors.iloc[:, place].astype(float).fillna(0)
        bars = ax.barh(range(len(names)), means, xerr=spread if spread.any() else None, color='C0')
        ax.bar_label(bars, [_number(mean) for mean in means], padding=3, fontsize=8)
        if place < len(marks) and math.isfinite(marks[place]):
            ax.axvline(marks[place], color='0.4', linestyle='--', linewidth=1)
        ax.margins(x=0.18)
        ax.set(
            xlabel=_plain(key),
            xlim=(None if means.min() < 0 else 0, None),
            ylim=(len(names) - 0.4, -0.6),
        )
        ax.set_yticks(range(len(names)), names)
        ax.tick_params(labelleft=place % _COLUMNS == 0)
        ax.set_ylabel('' if place % _COLUMNS else values.index.name)
    return figure


def draw_lines(table: DataFrame, x: str, y: str, title: str) -> Figure:
    """Axes for each ``panel``, with a line for each ``model``: counts, on a log scale."""
    table, models = table.fillna({f'{y}_std': 0}), table['model'].unique()
    panels = table.groupby('panel', sort=False)
    figure, axes = _panels(title, len(panels), 2.7)
    handles: dict[str, Any] = {}
    for ax, (heading, panel) in zip(axes, panels, strict=True):
        for i, model in enumerate(models):
            own = panel[panel['model'] == model]
            means, errors = own[y].to_numpy(), own[f'{y}_std'].to_numpy()
            shift = 0.5 * ((i + 0.5) / len(models) - 0.5)  # Equal models hide none of the others.
            handles[model] = ax.errorbar(
                own[x].to_numpy() + shift,
                means,
                [np.fmin(errors, means), errors],
                color=f'C{i}',
                marker='osD^v<>PX*'[i % 10],
                markersize=5,
                clip_on=False,
                in_layout=False,  # An unclipped line without points would squeeze the panels.
            )
        ax.set_yscale('symlog', linthresh=1, linscale=0.5)
        ax.set_ylim(0, 2 * np.fmax((panel[y] + panel[f'{y}_std']).max(), 1))
        ax.set(xlabel=x, ylabel=y, xlim=(panel[x].min() - 0.5, panel[x].max() + 0.5))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_title(_plain(heading), fontsize=10)
    beside: Any = 'outside right center'  # Matplotlib's annotations lack it.
    figure.legend(handles.values(), map(_plain, handles), loc=beside, frameon=False)
    return figure


def _panels(title: str, count: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(max(count, 1), _COLUMNS)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(1.8 + 3.2 * columns, 0.6 + height * rows), layout='constrained')
    figure.suptitle(printable(title), fontsize=11, parse_math=False)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for ax in axes:
        ax.spines[['top', 'right']].set_visible(False)
    return figure, axes


def _number(value: float) -> str:
    return '' if math.isnan(value) else f'{value:,.0f}' if value >= 100 else f'{value:.3g}'


def _plain(name: object) -> str:
    """Text that matplotlib does not take for a formula."""
    return printable(str(name)).replace('$', r'\$')
