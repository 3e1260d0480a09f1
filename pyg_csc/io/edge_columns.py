"""What a table of edges states: whether it has a header, and what each column holds."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pyg_csc._utils.checks import check_choice
from pyg_csc.io.table import MISSING, Table, find_column, is_number, plain_names

Columns = Mapping[str, str | int] | Sequence[str | int | None] | str

_HEADINGS = {  # Of each role, the likeliest first.
    'source': ['(source|src|from|origin|sender|start(?=.))(node|vertex)?(id|name)?'],
    'target': [
        '(target|dst|dest(ination)?|to|receiver|recipient|end(?=.))(node|vertex)?(id|name)?'
    ],
    'weight': ['(edge)?weights?', 'w|n|count|value|strength|score|freq.*', 'combinedscore|rating'],
    'time': ['(unix|date)?time(stamp)?|unixts|date|year|ts?'],
    'type': ['(edge|relation|interaction)?type|relation(ship)?|interaction'],
    'source_type': ['(source|src|from|head)(node)?(type|kind)'],
    'target_type': ['(target|dst|to|tail)(node)?(type|kind)'],
}
_PAIR = (
    r'u v|v w|i j|s t|head tail|tail head|row col|caller callee|winner loser|'
    r'(?:source|from)(?!type|date)(\w+) (target|dest.*|to)\1'
)
_PAIRS = (_PAIR, r'([a-z]+)[01a] \1[12b]', 'start end')  # The last is as likely two times.
_PEOPLE = 'user|person|customer|author|actor|member|student|patient|player|employee|reviewer'
_THINGS = 'item|product|artist|album|song|track|movie|film|video|game|book|paper|article|venue|tag'
_THINGS += '|group|event|course|business|store|place|document|word|term|drug|disease|gene|protein'
_PEERS = 'friend|follow(?:e[red]|ing)|neighbou?r|cited|citing|parent|child|manager|node|vertex'
_NOUN = rf'({_PEOPLE}|{_THINGS}|{_PEERS}|entity|head|tail|(id|name|v|x)(?=\d))(id|name)?[012ab]?'
_WAY = '(?i)(un)?directed'  # What Gephi's column Type holds.
_ROW_ID = '(edge|row)?(id|key|index|label)'
_MONTH = r'(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}'
_DAY = (
    rf'\d{{1,4}}([-./])\d\d?\2\d{{1,4}}|\d{{4}}-\d\d|(\d\d?[- ])?{_MONTH}[- ](\d\d?,? )?\d{{2,4}}'
)
_DATE = rf'({_DAY}|\d\d?:[\d:]+)([ T]\d.*)?'
# From 1979, in seconds or thousandths.
_UNIX = r'([3-9]\d{8}|[1-3]\d{9})(\d{3}){0,3}(\.\d+)?|[1-3]\.\d+e\+?0?9'
# Without a header, what follows the ends. T is a column of times, t may be one, and . is none.
_LAYOUTS = {'': '', '.': 'weight', 'T': 'time', '.T': 'weight time', '.t': 'weight time'}


def names_ends(row: list[str]) -> bool:
    return len(_stated(plain_names(row), 'source', 'target')) == 2


def has_header(table: Table) -> bool | None:
    """``None`` if the first row is as plausibly a header as an edge."""
    first, names = table.top[0], plain_names(table.top[0])
    is_words, rest = not any(map(_is_value, first)), [row for row in table.top if row != first]
    if names_ends(first) or (first[2:] and not names[0] and (is_words or _is_default(first))):
        return True
    if not rest or not first[1:] or {*first[2:]} & MISSING - {''}:
        return False
    columns = [{*column} - MISSING for _, *column in zip(first, *rest, strict=False)]
    below, is_values = set().union(*columns), [all(map(_is_value, each)) for each in columns]
    if not is_words:  # An edge, but 0,1,2 is also how pandas heads its columns.
        if not _is_default(first) or (all(is_values) and (not first[2:] or table.mark == ' ')):
            return False
        return None if any(is_values[:2]) or below & {'0', '1'} else True
    if below & {*first}:  # Those are nodes, unless a heading is one too, as among a text's words.
        if any(is_values[2:]) and _stated(names, 'weight', 'time'):
            return True
        return None if _all(_NOUN, names[:2]) and ''.join(names[:2]).isalpha() else False
    if any(is_values[2:]) or all(is_values):
        return True
    shapes = [{re.sub(r'\d+|^\w$', '0', name) for name in each} for each in (first[:2], below)]
    ends = [names[i] for i in _free(names, _stated(names, 'type'))][:2]
    if (ends and _all(_NOUN, ends)) or _all(f'{_PAIR}|start end', [' '.join(ends)]):
        return None if shapes[0] <= shapes[1] else True  # As n1 is like n27, and a like b.
    recurs = (row != first and {*row} & {*first} for _, row in table)
    return False if shapes[0] <= shapes[1] or any(recurs) else None


def are_two_kinds(source: str, target: str) -> bool | None:
    """Whether these headings name two kinds of node. ``None`` if they may."""
    names = plain_names([source, target])
    stems = {re.sub(rf'\d|id$|name$|{_PEERS}', '', name) for name in names} - {''}
    is_pair = names_ends(names) or find_column([' '.join(names)], *_PAIRS) == 0
    if is_pair or len(stems) < 2 or max(map(len, names)) < 3:
        return False
    return (_all(_NOUN, names) and any(re.match(_THINGS, name) for name in names)) or None


def parse_columns(columns: Any) -> dict[str, Any]:
    """From a mapping, a list in the order of the roles, or either as text with commas."""
    if not isinstance(columns, Mapping):
        is_text = isinstance(columns, str)
        items = columns.split(',') if is_text else [] if columns is None else list(columns)
        if len(items) > len(_HEADINGS):
            raise ValueError(f'columns has the {", ".join(_HEADINGS)} and no more, got {columns!r}')
        pairs: Any = zip(_HEADINGS, items, strict=False)
        if is_text:
            pairs = (map(str.strip, at.split('=', 1) if '=' in at else (r, at)) for r, at in pairs)
        columns = dict(pairs)
    given = {check_choice('a role in columns', r, [*_HEADINGS]): at for r, at in columns.items()}
    return {role: at for role, at in given.items() if at not in (None, '')}


def find_columns(
    cells: Any, header: Any, given: dict[str, Any], weighted: Any, bipartite: Any, path: Any
) -> dict[str, Any]:
    """The column of each role and of Gephi's ``'direction'``, named by its heading or position."""
    width, sample = cells.shape[1], cells.iloc[:: len(cells) // 500 + 1]
    found = {role: _position(at, header, width, path) for role, at in given.items()}
    if ('source_type' in found) != ('target_type' in found):
        raise ValueError(f'columns={given} must have both source_type and target_type, or neither')
    if len(set(found.values())) < len(found) or (weighted is False and 'weight' in found):
        raise ValueError(f'columns={given} names a column twice, or a weight with weighted=False')
    values = [[str(cell).strip() for cell in sample.iloc[:, i]] for i in range(width)]
    names = plain_names(header or ['column'] * width)
    for i in _free(names, found):
        if re.search('type|direct', names[i]) and find_column(values[i], _WAY) is not None:
            found['direction'] = i
    if len(types := _stated(names, 'source_type', 'target_type')) == 2 and bipartite is None:
        found = types | found
    ends = [role for role in ('source', 'target') if role not in found]
    weighted = False if 'weight' in found or not (ends or weighted) else weighted
    read = _by_heading if header and not _is_default(header) else _by_position
    if reason := read(names, values, found, ends, weighted):
        raise ValueError(
            f'{path} has {f"the columns {header}" if header else f"{width} columns"}, and {reason}.'
            ' Say which to read, by name or from 0 (columns=, --columns SOURCE,TARGET,WEIGHT,TIME)'
        )
    places = sorted(found.items(), key=lambda item: item[1])
    return {role: cells.iloc[:, i].rename([*header, ''][i] if header else i) for role, i in places}


def _by_heading(names: list[str], values: Any, found: Any, ends: list[str], weighted: Any) -> str:
    """Adds the ``ends`` and any weight, time and type to ``found``, or says what is in doubt."""
    rest = _free(names, found)
    pair = find_column(list(map(' '.join, itertools.pairwise(names))), *_PAIRS)
    if len(stated := _stated(names, *ends, but=found)) == len(ends):
        rest = [*stated.values()]
    elif pair is not None and ends[1:]:
        rest = [pair, pair + 1]
    elif len(rest) > len(ends):
        rest = [i for i in rest if i not in _stated(names, 'weight', 'time', 'type').values()]
        first = [names[i] for i in rest[:2]]
        is_third = weighted and len(rest) == 3 and not _all(_ROW_ID, first[:1])
        rest = rest[:2] if is_third or _all(_NOUN, first) else rest
    if len(rest) != len(ends) or (ends[1:] and rest[0] == stated.get('target')):
        return 'does not say which two columns are the nodes'
    found |= zip(ends, rest, strict=True)
    found |= _stated(names, 'weight', but=found) if weighted is not False else {}
    if weighted is False or 'weight' in found:
        return ''
    found |= {} if weighted else _stated(names, 'time', 'type', but=found)
    rest = [i for i in _free(names, found) if is_number(values[i][0])]
    rest = [i for i in rest if not _all(_ROW_ID, [names[i]])]
    found |= zip(['weight'], rest, strict=False)
    reason = "none is headed 'weight' (weighted=False or --unweighted reads only the ends)"
    return reason if len(rest) != bool(weighted) else ''


def _by_position(names: list[str], values: Any, found: Any, ends: list[str], weighted: Any) -> str:
    """Likewise, for columns without names."""
    free = _free(names, found)
    kinds = ''.join('.' if 'time' in found else _time_kind(values[i]) for i in free)
    if ends[1:] and kinds[2:] and _all('p[pd]', values[free[1]]):
        return "may be Cytoscape's SIF (format='sif', --format sif)"
    if len(free) < len(ends) + bool(weighted):
        return 'that is too few'
    is_open = kinds[2:] and (kinds[:2].count('.') == 1 or _is_log(*(values[i] for i in free[:3])))
    if ends[1:] and is_open:
        return 'one of the first two may hold times or nodes'
    if (rest := kinds[len(ends) :] if weighted is None else '.' * weighted) not in _LAYOUTS:
        return 'may have weights (weighted=True, --weighted) or not (weighted=False, --unweighted)'
    found |= zip([*ends, *_LAYOUTS[rest].split()], free, strict=False)
    return ''


def _time_kind(texts: list[str]) -> str:
    """SNAP's lists are long, or in the order of time. Years may as well be weights."""
    is_log = _all(_UNIX, texts) and (texts[100:] or texts == sorted(texts, key=float))
    if is_log or _all(_DATE, texts):
        return 'T'
    return 't' if _all(rf'{_UNIX}|(19|20)\d\d([01]\d[0-3]\d)?', texts) else '.'


def _is_log(*columns: list[str]) -> bool:
    """Whether they may be SocioPatterns' ``t i j``: large rising numbers, then two ids."""
    if not all(_all(r'\d+', column) for column in columns):
        return False
    times, first, second = ([*map(int, column)] for column in columns)
    is_rising = times == sorted(times) and times[0] < times[-1] > 2 * max(first + second)
    return is_rising and 6 * len({*first} & {*second}) > len({*first, *second}) > 3


def _free(names: list[str], found: Mapping[str, int]) -> list[int]:
    return [i for i, name in enumerate(names) if name and i not in found.values()]


def _stated(names: list[str], *roles: str, but: Mapping[str, int] = {}) -> dict[str, int]:
    """The columns that are headed as these roles, ``but`` for the roles and columns in that."""
    names = [name * (i not in but.values()) for i, name in enumerate(names)]
    found = {role: find_column(names, *_HEADINGS[role]) for role in roles if role not in but}
    return {role: i for role, i in found.items() if i is not None}


def _all(pattern: str, texts: list[str]) -> bool:
    return all(re.fullmatch(pattern, text) for text in texts)


def _is_value(text: str) -> bool:
    return is_number(text) or _all(_DATE, [text])


def _is_default(header: list[str]) -> bool:
    """Whether pandas or R made the names up."""
    names = [name.lower() for name in header if name and not name.startswith('Unnamed: ')]
    return names in ([f'{p}{i + bool(p)}' for i in range(len(names))] for p in ('', 'v', 'x'))


def _position(at: Any, header: list[str] | None, width: int, path: Any) -> int:
    if at in (header or ()) or (str(at).isdecimal() and int(at) < width):
        return header.index(at) if header and at in header else int(at)
    raise ValueError(
        f'{path} has no column {at!r}: it has {header or width}, at the positions 0 to {width - 1}'
    )
