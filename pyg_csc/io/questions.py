"""The files that vectors are judged by: questions, scored pairs and labels."""

import math
import re
from collections.abc import Callable

from pyg_csc._files import PathLike, read_chars
from pyg_csc.data import Question
from pyg_csc.io.table import is_number, read_rows, to_number

_BREAKS = str.maketrans(',;"', '   ')
_KEY = re.compile(r'(node|vertex|word|key|id|name|node_?id|)', re.IGNORECASE)
_LABEL = re.compile(r'(label|class|group|category|community|target|y)(s|_?\d+)?', re.IGNORECASE)


def read_questions(path: PathLike, encoding: str | None = None) -> list[Question]:
    """Reads a question a line: its words with the answer last, or ``given | right | wrong | ...``.

    A line ``: name`` starts a section, as in Google's analogies, and one with ``#`` is a comment.
    Words are split by spaces, tabs, commas or semicolons.
    """
    questions, section = [], ''
    with read_chars(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if (words := line.translate(_BREAKS).split()) and words[0][0] == ':':
                section = line.strip(' \t\n:,;"')
            elif words and not words[0].startswith(('#', 'sep=')):
                if (question := _question(words, section)) is None:
                    raise ValueError(
                        f'{path}, line {number}: expected at least two words and an answer, got '
                        f'{line.strip()[:60]!r}'
                    )
                questions.append(question)
    if not questions:
        raise ValueError(f'{path} is empty: it holds no question')
    return questions


def _question(words: list[str], section: str) -> Question | None:
    if '|' not in (text := ' '.join(words)):
        return Question(tuple(words[:-1]), words[-1], (), section) if len(words) > 2 else None
    given, *choices = (tuple(part.split()) for part in text.split('|'))
    if len(given) < 2 or set(map(len, choices)) not in ({1}, {2}):
        return None
    answer, *wrong = (choice[0] if len(choice) == 1 else choice for choice in choices)
    return Question(given, answer, tuple(wrong), section)


def read_scored_pairs(path: PathLike, encoding: str | None = None) -> list[tuple[str, str, float]]:
    """Rows of ``word word score``, below any header."""
    pairs = []
    for index, (number, fields) in enumerate(_rows(path, encoding, lambda _: False)):
        is_scored = len(fields) == 3 and is_number(fields[2])
        if is_scored and math.isfinite(
            score := to_number(
                fields[2], ',' if fields[2].count(',') == 1 and '.' not in fields[2] else None
            )
        ):
            pairs.append((fields[0], fields[1], score))
        elif index or is_scored or len(fields) != 3:
            raise ValueError(
                f'{path}, line {number}: expected two words and a score, got {fields[:6]}'
            )
    return pairs


def read_labels(path: PathLike, encoding: str | None = None) -> dict[str, list[str]]:
    """Rows of a key and one or more labels, below any header such as ``node label``.

    A key may also have several rows.
    """
    labels: dict[str, list[str]] = {}
    for index, (number, (key, *own)) in enumerate(_rows(path, encoding, _names_labels)):
        if index == 0 and _names_labels([key, *own]):
            continue
        if not key or not own:
            raise ValueError(
                f'{path}, line {number}: expected a key and a label, got {[key, *own]}'
            )
        labels[key] = [*labels.get(key, ()), *filter(None, own)]
    return labels


def _names_labels(row: list[str]) -> bool:
    key, *own = (re.sub(r'\W', '', field) for field in row)
    return bool(_KEY.fullmatch(key) and own and all(map(_LABEL.fullmatch, own)))


def _rows(
    path: PathLike, encoding: str | None, is_header: Callable[[list[str]], bool]
) -> list[tuple[int, list[str]]]:
    with read_chars(path, encoding) as file:
        rows = list(read_rows(file, path, None, is_header))
    if not rows:
        raise ValueError(f'{path} is empty')
    return rows
