"""One table in the forms that reports take. In each, a cell's text stays text."""

import csv
import html
import io
from collections.abc import Sequence
from typing import NamedTuple

_LATEX = str.maketrans(
    {mark: '\\' + mark for mark in '&%$#_{}'}
    | {'\\': r'\textbackslash{}', '~': r'\textasciitilde{}', '^': r'\textasciicircum{}'}
    | {'<': r'\textless{}', '>': r'\textgreater{}', '|': r'\textbar{}', '[': '{[}', '*': '{*}'}
)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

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
        out = io.StringIO()
        csv.writer(out).writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (self.header, *self.rows)
        )
        return out.getvalue()

    def _cells(self) -> list[list[str]]:
        return [list(map(_shown, row)) for row in (self.header, *self.rows)]

    def _numeric(self) -> list[bool]:
        return [
            all(isinstance(row[i], int | float | None) for row in self.rows)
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
    if isinstance(cell, int):
        return f'{cell:,}'
    if isinstance(cell, float):
        return f'{cell:.3f}'
    return '' if cell is None else printable(str(cell))
