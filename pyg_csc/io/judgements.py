"""Tables that say what vectors should know: the labels of keys, and the scores of word pairs."""

import math
import re

from pyg_csc._utils.files import PathLike, log, read_string
from pyg_csc.io.table import MISSING, Table, find_column, is_number, plain_names, to_number

_KEYS = ('(node|vertex|word|key)(id|name)?', 'id', 'name')
_LABEL = re.compile(r'(label|class|group|category|community|target|y)(?:e?s|\d+)?')
_SCORE = r'(score|similarity|sim|relatedness|rating|human|simlex999)(mean)?'
_PAIR = ('(word|term|w)[1a]', '(word|term|w)[2b]', _SCORE)


def read_labels(
    path: PathLike, encoding: str | None = None, columns: str | None = None
) -> dict[str, list[str]]:
    """Rows of a key and its labels. A key may have several rows, and ``NA`` is no label.

    ``columns`` has the headings of the keys and of the labels, with commas between them.
    """
    titles = [title.strip() for title in columns.split(',')] if columns else []

    def is_header(row: list[str]) -> bool:
        names = plain_names(row)
        is_named = find_column(names, *_KEYS) is not None and any(map(_LABEL.fullmatch, names))
        return {*titles} <= {*row} if titles else is_named

    table = Table(read_string(path, encoding), path, None, is_header)
    rows = [row for _, row in table]
    if not rows or (is_header(rows[0]) and not rows[1:]):
        raise ValueError(f'{path} is empty, or holds only a header')
    if titles and not (titles[1:] and is_header(rows[0])):
        raise ValueError(f'{path} has the columns {rows[0]}: name two or more, got {columns!r}')
    places = [*map(rows[0].index, titles)] or _label_columns(rows, is_header(rows[0]), path)
    header, missing = rows[0] if places else [], table.missing() - {'None'} | {'?'}
    labels: dict[str, list[str]] = {}
    for number, row in table:
        if row == header:
            continue
        key, *own = _chosen(row, places, header)
        if not key or (len(row) == 1 and re.search('[\t,;]', key)):
            raise ValueError(f'{path}, line {number}: expected a key and a label, got {row[:6]}')
        if own := [label for label in own if label not in missing]:
            labels[key] = [*labels.get(key, ()), *own]
    if not labels:
        raise ValueError(f'{path} holds no label: a row is a key and its labels')
    used = f' in the columns {",".join(header[i] for i in places)}' * bool(places)
    log.info(f'{path}: labels of {len(labels):,} keys{used}')
    return labels


def read_scored_pairs(path: PathLike, encoding: str | None = None) -> list[tuple[str, str, float]]:
    """Rows of two words and a score. A header such as ``word1 word2 score`` says which is which."""
    rows = list(Table(read_string(path, encoding), path, None, _pair_columns))
    first = rows[0][1] if rows else []
    places, pairs = _pair_columns(first), []
    is_headed = len(first) == 3 and first[2] not in MISSING and not re.search(r'\d', first[2])
    header = first if places or is_headed else []
    for number, row in (each for each in rows if each[1] != header):
        fields = _chosen(row, places, header)
        if len(fields) != 3 or not all(fields) or not math.isfinite(score := _score(fields[2])):
            raise ValueError(
                f'{path}, line {number}: expected two words and a score, got {fields[:6]}. Among '
                "more columns, head these 'word1', 'word2' and 'score'"
            )
        pairs.append((fields[0], fields[1], score))
    if not pairs:
        raise ValueError(f'{path} is empty, or holds only a header')
    log.info(f'{path}: {len(pairs):,} scored pairs')
    return pairs


def _label_columns(rows: list[list[str]], is_named: bool, path: PathLike) -> list[int]:
    """The places of the key and of the labels, if the first row is a header."""
    first, *rest = rows
    names, below = plain_names(first), {field for row in rest for field in row[1:]}
    named = {i: found[1] for i, name in enumerate(names) if (found := _LABEL.fullmatch(name))}
    is_apart = rest and below.isdisjoint(first[1:]) and not any(map(is_number, first))
    is_default = first == list(map(str, range(len(first)))) and not any(
        is_number(r[0]) for r in rest
    )
    has_label = {*named.values()} - {'y'} and not any(map(_LABEL.fullmatch, below))
    if is_named or not names[0] or (rest and is_default) or has_label:
        is_numbered = names[0] in ('', 'index', 'id') and 1 not in named and _are_numbered(rest)
        others = [i for i in range(is_numbered and len(first) > 2, len(first)) if i not in named]
        keys = others if (key := find_column(names, *_KEYS)) is None else [key]
        if len(keys) == 2 and not named:
            return keys
        if len(keys) == 1 and len({*named.values()}) == 1 and keys[0] in others:
            return [*keys, *named]
        if len(first) == 2:
            return [0, 1]
    elif len(first) < 3:
        return [0, 1] if is_apart and below and all(map(is_number, below - MISSING)) else []
    elif not is_apart:
        is_counting = all(row[0] == str(i) and len(row) == len(first) for i, row in enumerate(rows))
        if not (is_counting and rest[1:] and _are_numbered(rows)):
            return []
    raise ValueError(
        f'{path}: its first row, {first[:6]}, does not say which column has the keys and which the '
        "labels. Head those 'node' and 'label', or name their headings (--label-columns KEY,LABEL)"
    )


def _are_numbered(rows: list[list[str]]) -> bool:
    """pandas writes its row numbers first, and the keys then follow, each once."""
    return len({''.join(row[1:2]) for row in rows if row[0].isdigit()}) == len(rows)


def _pair_columns(header: list[str]) -> list[int]:
    found = [i for p in _PAIR if (i := find_column(plain_names(header), p)) is not None]
    return found if len(found) == 3 else []


def _chosen(row: list[str], places: list[int], header: list[str]) -> list[str]:
    """The fields at any ``places``, and those beyond the end of the header."""
    return [''.join(row[i : i + 1]) for i in places] + row[len(header) :] if places else row


def _score(text: str) -> float:
    """No score is in the thousands, so a lone comma is a decimal one."""
    return to_number(text, ',' if text.count(',') == 1 and '.' not in text else None)
