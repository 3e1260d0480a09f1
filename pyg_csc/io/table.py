"""Splits delimited text into rows, whichever of the usual separators it has."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from pyg_csc._files import PathLike

_COMMENT = re.compile('[#%]|//')
_SEPARATORS = ('\t', ';', ',', ' ')
_SAMPLE = 100  # Lines from which the separator is chosen.


def read_rows(
    file: Iterable[str], path: PathLike, delimiter: str | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yields each row's line number and fields. Empty rows and comment lines are passed over."""
    lines: Iterator[tuple[int, str]] = (
        (number, line)
        for number, line in enumerate(file, 1)
        if (text := line.lstrip()) and not _COMMENT.match(text)
    )
    sample = list(itertools.islice(lines, _SAMPLE))
    if delimiter is None:
        delimiter = _choose_separator([line for _, line in sample])
    elif len(delimiter) != 1 or delimiter in '"\n\r':
        raise ValueError(f"delimiter must be one character, such as ',', got {delimiter!r}")
    for number, line in itertools.chain(sample, lines):
        try:
            fields = _split(line, delimiter)
        except csv.Error as error:
            raise ValueError(
                f'{path}, line {number}: its quotes do not pair up ({error})'
            ) from None
        if fields:
            yield number, fields


def _choose_separator(lines: list[str]) -> str:
    """The first separator that splits most lines. Spaces come last, since names may hold them."""
    unquoted = [re.sub('"[^"]*"', 'x', line).strip(' \n') for line in lines]
    counts = {mark: sum(mark in line for line in unquoted) for mark in _SEPARATORS}
    blank = sum(len(line.split()) > 1 for line in unquoted)
    for mark in _SEPARATORS[:-1]:
        if mark == '\t' and counts[mark] < blank == len(lines):
            continue  # Tabs on some lines and spaces on the others.
        # In "a b 0,5" the comma is a decimal one.
        if mark == ',' and all(
            re.fullmatch(r'[^\s,]+ +[^\s,]+ +\d+(,\d+)?', s) for s in unquoted[1:] or unquoted
        ):
            continue
        if 2 * counts[mark] > len(lines):
            return mark
    return ' '


def _split(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        if delimiter == ' ':
            line = line.replace('\t', ' ').strip()
        reader = csv.reader(
            [line.rstrip()], delimiter=delimiter, skipinitialspace=True, strict=True
        )
        fields = [field.strip() for field in next(reader)]
    elif delimiter == ' ':
        return line.split()
    else:
        fields = [field.strip() for field in line.split(delimiter)]
    while fields and not fields[-1]:
        fields.pop()
    return fields
