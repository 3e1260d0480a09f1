"""One table in the forms that reports take. In each, a cell's text stays text."""

import csv
import html
import io
import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

_LATEX = str.maketrans(
    {mark: '\\' + mark for mark in '&%$#_{}'}
    | {'\\': r'\textbackslash{}', '~': r'\textasciitilde{}', '^': r'\textasciicircum{}'}
    | {'<': r'\textless{}', '>': r'\textgreater{}', '|': r'\textbar{}', '[': '{[}', '*': '{*}'}
    | {'±': r'$\pm$'}
)


class Spread(NamedTuple):
    """A cell with the mean of some runs and their standard deviation, as NumPy takes it.

    One run has none.
    """

    mean: float
    std: float
    digits: int = 3

    @classmethod
    def of(cls, values: Iterable[float | None], digits: int = 3) -> 'Spread':
        known = [float(value) for value in values if value is not None and math.isfinite(value)]
        if not known:
            return cls(math.nan, math.nan)
        std = statistics.pstdev(known) if len(known) > 1 else math.nan
        return cls(statistics.mean(known), std, digits)

    def __str__(self) -> str:
        known = [value for value in (self.mean, self.std) if not math.isnan(value)]
        return ' ± '.join(f'{value:,.{self.digits}f}' for value in known)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, records: Sequence[dict[str, Any]]) -> 'Table':
        header = list(dict.fromkeys(key for record in records for key in record))
        return cls(header, [[record.get(key) for key in header] for record in records])

    def column(self, name: str) -> list[Any]:
        return [row[self.header.index(name)] for row in self.rows]

    def where(self, name: str, value: object) -> 'Table':
        return Table(self.header, [r for r in self.rows if r[self.header.index(name)] == value])

    def only(self, names: Sequence[str]) -> 'Table':
        return Table(names, list(zip(*map(self.column, names), strict=True)))

    def filled(self) -> list[str]:
        """The columns that have something to show."""
        return [name for name in self.header if any(map(_shown, self.column(name)))]

    def flat(self) -> 'Table':
        """A mean and its spread get a column each."""
        columns = {}
        for name in self.header:
            columns[name] = cells = self.column(name)
            if any(isinstance(cell, Spread) for cell in cells):
                columns[name] = [getattr(cell, 'mean', cell) for cell in cells]
                columns[f'{name}_std'] = [getattr(cell, 'std', None) for cell in cells]
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def records(self) -> list[dict[str, Any]]:
        header, rows = self.flat()
        return [dict(zip(header, row, strict=True)) for row in rows]

    def text(self) -> str:
        lines = self._cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        pads = [str.rjust if is_number else str.ljust for is_number in self._numeric()]
        return '\n'.join(
            '  '.join(
                pad(cell, n) for pad, cell, n in zip(pads, line, widths, strict=True)
            ).rstrip()
            for line in lines
        )

    def html(self) -> str:
        head, *body = ([html.escape(cell) for cell in line] for line in self._cells())
        rows = [''.join(f'<th>{cell}</th>' for cell in head)]
        rows += [''.join(f'<td>{cell}</td>' for cell in line) for line in body]
        return '<table>' + ''.join(f'<tr>{row}</tr>' for row in rows) + '</table>'

    def latex(self) -> str:
        head, *body = (
            ' & '.join(cell.translate(_LATEX) for cell in line) + r' \\' for line in self._cells()
        )
        columns = ''.join('r' if is_number else 'l' for is_number in self._numeric())
        lines = [rf'\begin{{tabular}}{{{columns}}}', r'\hline', head, r'\hline', *body, r'\hline']
        return '\n'.join([*lines, r'\end{tabular}', ''])

    def csv(self) -> str:
        out, (header, rows) = io.StringIO(), self.flat()
        csv.writer(out).writerows(
            [as_text(c) if isinstance(c, str) else c if c == c else None for c in row]
            for row in (header, *rows)
        )
        return out.getvalue()

    def _cells(self) -> list[list[str]]:
        return [list(map(_shown, row)) for row in (self.header, *self.rows)]

    def _numeric(self) -> list[bool]:
        return [
            all(isinstance(row[i], int | float | Spread | None) for row in self.rows)
            for i in range(len(self.header))
        ]


def as_text(cell: str) -> str:
    """What a spreadsheet would run as a formula gets a leading apostrophe."""
    return "'" + cell if cell.lstrip().startswith(tuple('=+-@')) else cell


def counted(count: int, noun: str) -> str:
    return f'{count:,} {noun}' + ('' if count == 1 else 'es' if noun.endswith('s') else 's')


def printable(text: str) -> str:
    """Control characters as their escapes, so that they cannot steer a terminal."""
    return ''.join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _shown(cell: object) -> str:
    if isinstance(cell, bool):
        return 'yes' if cell else 'no'
    if isinstance(cell, int):
        return f'{cell:,}'
    if isinstance(cell, float):
        return '' if math.isnan(cell) else f'{cell:.3f}'
    return '' if cell is None else printable(str(cell))
