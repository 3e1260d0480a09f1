"""The tables of a study, as bars and lines."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pyg_csc._utils.tables import Spread, Table, printable

_COLUMNS = 4


def draw_bars(
    table: Table, label: str, values: Sequence[str], title: str, mark: float | None = None
) -> Figure:
    """A panel for each column in ``values``, with a bar for each row. The first has the mark."""
    names = [_plain(name) for name in table.column(label)]
    figure, axes = _panels(title, len(values), 0.9 + 0.3 * len(names))
    for place, (ax, key) in enumerate(zip(axes, values, strict=True)):
        means, errors = _spreads(table.column(key))
        bars = ax.barh(range(len(names)), means, xerr=errors if any(errors) else None, color='C0')
        ax.bar_label(bars, [_number(mean) for mean in means], padding=3, fontsize=8)
        if place == 0 and mark is not None and math.isfinite(mark):
            ax.axvline(mark, color='0.4', linestyle='--', linewidth=1)
        ax.margins(x=0.18)
        ax.set(xlabel=_plain(key), xlim=(0, None), ylim=(len(names) - 0.4, -0.6))
        ax.set_yticks(range(len(names)), names)
        ax.tick_params(labelleft=place % _COLUMNS == 0)
        ax.set_ylabel('' if place % _COLUMNS else label)
    return figure


def draw_lines(panels: dict[str, Table], x: str, y: str, title: str) -> Figure:
    """A panel for each table, with a line for each of its ``model``s: counts, on a log scale."""
    figure, axes = _panels(title, len(panels), 2.7)
    models = list(dict.fromkeys(m for table in panels.values() for m in table.column('model')))
    handles: dict[str, Any] = {}
    for ax, (heading, table) in zip(axes, panels.items(), strict=True):
        depths = sorted(set(table.column(x)))
        for i, model in enumerate(models):
            own = table.where('model', model)
            means, errors = _spreads(own.column(y))
            shift = 0.5 * ((i + 0.5) / len(models) - 0.5)  # Equal models hide none of the others.
            handles[model] = ax.errorbar(
                [depth + shift for depth in own.column(x)],
                means,
                [list(map(min, errors, means)), errors],
                color=f'C{i}',
                marker='osD^v<>PX*'[i % 10],
                markersize=5,
                clip_on=False,
            )
        ax.set_yscale('symlog', linthresh=1, linscale=0.5)
        top = max(
            (m + e for m, e in zip(*_spreads(table.column(y)), strict=True) if m == m), default=0
        )
        ax.set_ylim(0, 2 * max(top, 1))
        ax.set(xlabel=x, ylabel=y, xlim=(depths[0] - 0.5, depths[-1] + 0.5))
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


def _spreads(cells: Sequence[Any]) -> tuple[list[float], list[float]]:
    pairs = [
        cell if isinstance(cell, Spread) else Spread(math.nan if cell is None else cell, 0)
        for cell in cells
    ]
    return [each.mean for each in pairs], [each.std if each.std > 0 else 0 for each in pairs]


def _number(value: float) -> str:
    return '' if math.isnan(value) else f'{value:,.0f}' if value >= 100 else f'{value:.3g}'


def _plain(name: object) -> str:
    """Text that matplotlib does not take for a formula."""
    return printable(str(name)).replace('$', r'\$')
