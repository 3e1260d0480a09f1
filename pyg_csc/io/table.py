"""Delimited text: which lines are its rows, and what its numbers mean."""

import contextlib
import csv
import io
import itertools
import math
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unicodedata import normalize

from pyg_csc._utils.files import PathLike
from pyg_csc._utils.resources import map_in_threads

MISSING = {'', *r'NA N/A n/a #N/A <NA> NaN nan NaT NULL Null null None \N'.split()}  # noqa: SIM905

_COMMENT = re.compile(r'\n[ \t]*(?:#++|%++|//)(\S.*)?.*')  # The group may be a name, as in #ml.
_EXCEL = re.compile(r'\s*("?sep=(.)"?[\t;, ]*)\n')
_PART = 1 << 22  # Characters that a thread splits at once.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.' ])\d{3}(?:\1\d{3})*(?!\1)([.,]\d+)?")
_DECIMAL_COMMAS = re.compile(r'[^\s,]+ +[^\s,]+( +-?\d+(,\d+)?)+|[^\s,]+( +-?\d+(,\d+)?){2,}')


class Table:
    """The rows of a text, without comments, empty rows, a title, or empty first columns."""

    def __init__(
        self,
        text: str,
        path: PathLike,
        delimiter: str | None = None,
        is_header: Callable[[list[str]], Any] = lambda _: False,
        comments: bool | None = None,
    ) -> None:
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\n\r'):
            raise ValueError(f"delimiter must be one character, such as ',', got {delimiter!r}")
        marked = any(mark in text for mark in '#%/') and '\n' + text
        if marked:
            text = _COMMENT.sub(lambda m: m[0] if m[1] and comments is False else '\n', marked)[1:]
        if hint := _EXCEL.match(text):
            delimiter, text = delimiter or hint[2], text.replace(hint[1], '', 1)
        self.path, self.mark = path, delimiter or _choose_separator(text)
        self._text = text.replace('\t', ' ').replace('\xa0', ' ') if self.mark == ' ' else text
        if rows := _without_title(list(itertools.islice(self, 100)), is_header, path):
            self._text = '\n' * (above := rows[0][0] - 1) + self._text.split('\n', above)[-1]
            if margin := min(next(i for i, field in enumerate(row) if field) for _, row in rows):
                empty = f'(?m)^( *("")?{re.escape(self.mark)}){{{margin}}}'
                self._text = re.sub(empty, '', self._text)
        self.top = [row for _, row in itertools.islice(self, 100)]
        shapes = [list(map(is_number, row[1:])) for row in self.top]
        for found in _COMMENT.finditer(marked) if marked and comments is None else ():
            row = found[0].strip().split(self.mark.strip(' ') or None)
            fits = list(map(is_number, row[1:])) in shapes or not shapes
            if found[1] and fits and not is_header(row):
                number = found.string.count('\n', 0, found.end())
                raise ValueError(
                    f'{path}, line {number}: {found[0].strip()[:40]!r} may be a comment or a row. '
                    'Put a space after its mark, or its first name in double quotes; or, of an '
                    'edge list, say which (comments=, --comments or --no-comments)'
                )

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and the fields of each row."""
        lines, number = (line[0] for line in re.finditer('.*\n|.+', self._text)), 1
        reader = csv.reader(lines, delimiter=self.mark, skipinitialspace=True, strict=True)
        try:
            for fields in reader:
                fields = [field.strip() for field in fields]
                while fields and not fields[-1]:
                    fields.pop()
                if fields:
                    yield number, fields
                number = reader.line_num + 1
        except csv.Error as error:
            fault = f'its quotes do not pair up ({error})'
            raise ValueError(f'{self.path}, line {number}: {fault}') from None

    def missing(self) -> set[str]:
        """The spellings of a missing value, but for those that quotes make a name."""
        text = self._text if '"' in self._text else ''  # One character is found much faster.
        return {name for name in MISSING if not name or f'"{name}"' not in text}

    def cells(self, width: int, header: list[str] | None) -> Any:
        """The first columns of every row but a ``header``, as pandas splits them, unstripped."""
        import pandas as pd

        options: dict[str, Any] = {'header': None, 'low_memory': False, 'na_filter': False}
        options |= {'index_col': False, 'skipinitialspace': True, 'skip_blank_lines': False}
        options |= {'sep': self.mark.replace(' ', r'\s+'), 'usecols': range(width)}

        def split(part: slice) -> Any:
            # A row of words on top keeps every column text, and is 7x faster than dtype=str.
            text = f'{self.mark.join(["text"] * width)}\n{body[part]}'
            return pd.read_csv(io.BytesIO(text.encode()), **options).iloc[1:]

        body = self._text.lstrip('\n')
        cuts = sorted({0, *(body.rfind('\n', 0, i) + 1 for i in range(0, len(body), _PART))})
        parts, cells = map(slice, cuts, [*cuts[1:], None]), None
        with contextlib.suppress(pd.errors.ParserError):
            cells = pd.concat(map_in_threads(split, parts, len(cuts) > 1), ignore_index=True)
        if cells is None or ('"' in body and len(cells) != body.count('\n') + (body[-1] != '\n')):
            # pandas lets a stray quote swallow lines, and the strict reader says where.
            cells = pd.DataFrame([(row + [''] * width)[:width] for _, row in self], dtype=object)
        unwanted = [[''] * width, [*(header or []), *[''] * width][:width]]  # Files get joined.
        cells, second = (cells.iloc[1:], cells.iloc[0, 1]) if header else (cells, '')
        rows = cells[cells.iloc[:, 1].isin(['', second])].itertuples()
        dropped = [i for i, *row in rows if list(map(str.strip, row)) in unwanted]
        return cells.drop(dropped) if dropped else cells


def to_number(text: str, decimal: str | None = None) -> float:
    """Reads 1234.5, 1234,5, 1,234.5 or 1.234,5. Anything else is NaN.

    So is 1,234, which could be either, without a ``decimal`` mark.
    """
    text = normalize('NFKC', text).strip().replace('−', '-')
    if (grouped := _GROUPED.fullmatch(text)) and grouped[1] != decimal:
        is_plain = grouped[2] is None and text.count(grouped[1]) == 1 and decimal is None
        if is_plain and grouped[1] == ',':
            return math.nan
        if not (is_plain and grouped[1] == '.'):
            text = text.replace(grouped[1], '')
    try:
        return math.nan if '_' in text else float(text.replace(',', '.'))
    except ValueError:
        return math.nan


def is_number(text: str) -> bool:
    return text.lower() == 'nan' or not math.isnan(to_number(text, ','))


def plain_names(header: list[str]) -> list[str]:
    """``Node ID`` and ``node_id`` both become ``nodeid``, and pandas' ``Unnamed: 0`` is empty."""
    return [re.sub(r'^unnamed: \d+|[\W_]', '', name.lower()) for name in header]


def find_column(names: list[str], *patterns: str) -> int | None:
    """The first column that has the first pattern that any has."""
    found = (i for p in patterns for i, name in enumerate(names) if re.fullmatch(p, name))
    return next(found, None)


def _choose_separator(text: str) -> str:
    """The first separator that splits most lines. Spaces come last, since names may hold them.

    The sniffers of CleverCSV, DuckDB and ``csv`` each split ordinary names or numbers at the wrong
    mark: ``Wu, Li;Kim, Jo`` or ``a b 0,5``.
    """
    first = itertools.islice(re.finditer(r'\S.*|\t.*\S', text), 100)
    lines = [re.sub('"[^"]*"', 'x', line[0]).strip(' ') for line in first]
    spaced = {len(line.split()) for line in lines if '\t' not in line}
    is_mixed = spaced and spaced <= {line.count('\t') + 1 for line in lines if '\t' in line}
    is_mixed = is_mixed or all(re.fullmatch(r'[-\d.\s]* [-\d.\s]*', s) for s in lines[1:] or lines)
    has_decimals = all(map(_DECIMAL_COMMAS.fullmatch, lines[1:] or lines))
    marks = '\t' * (not is_mixed) + ';' + ',' * (not has_decimals)
    return next((m for m in marks if 2 * sum(m in line for line in lines) > len(lines)), ' ')


def _without_title(rows: list[Any], is_header: Callable[[list[str]], Any], path: Any) -> list[Any]:
    """A title is up to five lines above a header, or of one field each."""
    for i, ((above, other), (number, row)) in enumerate(itertools.pairwise(rows[:6]), 1):
        if is_header(row) and (number > above + 1 or len(other) != len(row) or '' in other[1:]):
            return rows[i:]
    i = next((i for i, (_, row) in enumerate(rows[:6]) if len(row) > 1), 0)
    title = ' '.join(row[0] for _, row in rows[:i])
    if not i or {*re.split(r'[\s,;]', title)} & {f for _, row in rows[i:] for f in row if f}:
        return rows
    warnings.warn(f'{path}, line {rows[0][0]}: {title[:40]!r} is taken for a title', stacklevel=1)
    return rows[i:]
