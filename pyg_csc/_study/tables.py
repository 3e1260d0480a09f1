"""Result tables as text, HTML, LaTeX and CSV. In each of them, a user's text stays text.

A table is a ``DataFrame`` of Python objects, so that an integer beside a gap stays an integer.
A column ``x_std`` holds the standard deviations of ``x``, and is printed with it as ``x ± std``.
A column ``x_best`` says which cells of ``x`` get a star, or in LaTeX are bold.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import pandas as pd
from pandas import DataFrame

from pyg_csc._utils.text import as_text, printable

# pandas' own escapes leave out < > | [ and *, and its rules need the package booktabs.
_LATEX = str.maketrans(
    {mark: '\\' + mark for mark in '&%$#_{}'}
    | {'\\': r'\textbackslash{}', '~': r'\textasciitilde{}', '^': r'\textasciicircum{}'}
    | {'<': r'\textless{}', '>': r'\textgreater{}', '|': r'\textbar{}', '[': '{[}', '*': '{*}'}
    | {'±': r'$\pm$'}
)


def make_table(rows: Sequence[Any], columns: Sequence[str] | None = None) -> DataFrame:
    """Takes dictionaries, or tuples with the names of their ``columns``."""
    return DataFrame(rows, columns=columns, dtype=object)


def mean(values: Iterable[float | None]) -> float:
    """The mean of the finite values, or NaN. Unlike that of pandas, it is rounded only once."""
    known = _finite(values)
    return statistics.mean(known) if known else math.nan


def mean_and_std(name: str, values: Iterable[float | None]) -> dict[str, float]:
    """The cells ``name`` and ``name_std``. A single value has no standard deviation."""
    known = _finite(values)
    std = statistics.pstdev(known) if len(known) > 1 else math.nan
    return {name: mean(known), f'{name}_std': std}


def to_text(table: DataFrame, digits: int = 3) -> str:
    """Numbers are aligned on the right, and text on the left, which ``to_string`` cannot do."""
    columns = []
    for name, cells in _formatted(table, digits).items():
        pad = str.rjust if _is_numeric(table[name]) else str.ljust
        texts = [printable(name), *cells]
        width = max(map(len, texts))
        columns.append([pad(text, width) for text in texts])
    return '\n'.join('  '.join(line).rstrip() for line in zip(*columns, strict=True))


def to_html(table: DataFrame, digits: int = 3) -> str:
    return _formatted(table, digits).to_html(index=False, border=0, escape=True)


def to_latex(table: DataFrame, digits: int = 3) -> str:
    cells = _formatted(table, digits, stars=False).map(lambda cell: cell.translate(_LATEX))
    for name in cells:
        if f'{name}_best' in table:
            is_best = table[f'{name}_best'].astype(bool)
            cells[name] = cells[name].mask(is_best, r'\textbf{' + cells[name] + '}')
    names = [name.translate(_LATEX) for name in cells]
    head, *body = (' & '.join(row) + r' \\' for row in (names, *cells.to_numpy()))
    alignment = ''.join('r' if _is_numeric(table[name]) else 'l' for name in cells)
    lines = [rf'\begin{{tabular}}{{{alignment}}}', r'\hline', head, r'\hline', *body, r'\hline']
    return '\n'.join([*lines, r'\end{tabular}', ''])


def to_csv(table: DataFrame) -> str:
    safe = [[as_text(c) if isinstance(c, str) else c for c in row] for row in table.to_numpy()]
    return make_table(safe, table.columns).to_csv(index=False, lineterminator='\r\n')


def _finite(values: Iterable[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None and math.isfinite(value)]


def _formatted(table: DataFrame, digits: int, stars: bool = True) -> DataFrame:
    """Each cell as it is printed."""
    cells = table.map(_format_cell)
    for name in table:
        if f'{name}_std' in table:
            pairs = table[[name, f'{name}_std']].to_numpy()
            cells[name] = [
                ' ± '.join(f'{value:,.{digits}f}' for value in pair if not math.isnan(value))
                for pair in pairs
            ]
            del cells[f'{name}_std']
        if f'{name}_best' in table:
            if stars and any(marks := table[f'{name}_best']):
                cells[name] += [' *' if is_best else '  ' for is_best in marks]
            del cells[f'{name}_best']
    return cells


def _format_cell(cell: Any) -> str:
    if pd.isna(cell):
        return ''
    if isinstance(cell, bool):
        return 'yes' if cell else 'no'
    if isinstance(cell, Real):
        return f'{cell:,}' if isinstance(cell, Integral) else f'{cell:.3f}'
    return printable(str(cell))


def _is_numeric(column: Iterable[Any]) -> bool:
    return all(isinstance(cell, Real | None) for cell in column)
