"""From a table of edges, whatever file or library it came from, to a graph."""

import math
import re
from collections.abc import Callable, Set
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import torch
from numpy import ndarray
from torch_geometric.data import Data

from pyg_csc._graph.names import named_data
from pyg_csc._utils.resources import map_in_threads
from pyg_csc.data import Vocab
from pyg_csc.io.edge_columns import are_two_kinds
from pyg_csc.io.table import to_number

Refuse = Callable[[int, str], ValueError]  # The error for a row, and what is wrong with it.

_MIXED_IDS = re.compile(r'[.,]0|e\+')
_WHOLE_IDS = re.compile(r'(-?\d++(\.\d++e\+\d\d|[.,]0++)?\n?)++')


def table_graph(
    column: dict[str, pd.Series],
    refuse: Refuse,
    directed: bool | None = None,
    bipartite: bool | None = None,
    decimal: str | None = None,
    missing: Set[str] = frozenset(),
    konect: str = '',
) -> Data:
    """From the column of each role, named by its heading. ``konect`` is KONECT's kind of weight."""
    ends, names = _number(column['source'], column['target'])
    marks = {'?', '-'}.intersection(names) if missing else set()
    if marks and all(name in marks or name.isdecimal() for name in names):  # Else they are words.
        missing = missing | marks
    for name in (name for name in names if not name or name in missing or '\n' in name):
        fault = 'its quotes do not pair up on one line' if name else 'expected two node names'
        gap = f'{name} is a missing value: drop the row, or keep the name (keep_na=True, --keep-na)'
        raise refuse(_row(ends, names, name), gap if name and name in missing else fault)
    labels = {}
    others: dict[str, Any] = {}
    if 'weight' in column:
        is_signed = bool(re.fullmatch('(multi)?(signed|weighted)', konect))
        labels['edge_weight'] = _weights(column['weight'], decimal, is_signed, refuse)
    if 'time' in column:
        labels['edge_time'] = _times(column['time'].to_numpy(object), refuse)
    if 'type' in column:
        labels['edge_type'], types = _number(column['type'], sort=True)
        others['edge_type_names'] = Vocab(types)
    sides, kinds = _node_types(column, ends, names, bipartite, refuse)
    if size := len(kinds):
        ends, typed = pd.factorize(size * ends + sides)
        kinds = [re.sub(r'\s+', '_', kind) for kind in kinds]
        names = [f'{kinds[i % size]}:{names[i // size]}' for i in typed.tolist()]
        others |= {'node_type': torch.from_numpy(typed % size), 'node_type_names': Vocab(kinds)}
    edge_index, rows, keys = ends.reshape(-1, 2).T, ..., list(labels.values())
    if directed is None and 'direction' in column:
        way = column['direction'].str.strip().str.lower()
        if not (is_known := way.isin(['directed', 'undirected', 'mutual'])).all():
            raise refuse(is_known.argmin(), 'its Type is no direction (directed=, --directed)')
        is_one_way = way.eq('directed').to_numpy(bool)
        both, rows = _both_ways(edge_index, [*keys, is_one_way.cumsum() * is_one_way], len(names))
        is_kept = ~is_one_way[rows] | (both[0] == edge_index[0, rows])
        edge_index, rows = both[:, is_kept], rows[is_kept]
    elif not directed:
        is_multi = re.match('positive|multi|dynamic', konect)  # Each row is then another edge.
        keys = [np.arange(len(ends) // 2)] if is_multi else keys
        edge_index, rows = _both_ways(edge_index, keys, len(names))
    return named_data(
        edge_index=torch.from_numpy(edge_index).contiguous(),
        **{key: torch.from_numpy(np.array(values[rows])) for key, values in labels.items()},
        node_names=names,
        **others,
        num_nodes=len(names),
    )


def _row(ends: ndarray, names: list[str], name: str) -> int:
    return int((ends == names.index(name)).argmax()) // 2


def _node_types(
    column: dict[str, Any], ends: ndarray, names: list[str], bipartite: bool | None, refuse: Refuse
) -> tuple[Any, list[str]]:
    """The type of each end, and the names of any types."""
    if 'source_type' in column:
        sides, kinds = _number(column['source_type'], column['target_type'])
        if '' in kinds:
            fault = 'expected two types, or read none (bipartite=False, --unipartite)'
            raise refuse(_row(sides, kinds, ''), fault)
        return sides, kinds
    kinds = [column[end].name for end in ('source', 'target')]
    kinds = kinds if len({*kinds, ''}) == 3 and isinstance(kinds[0], str) else ['source', 'target']
    if bipartite is None and (are_two := are_two_kinds(*kinds)) is not False:
        is_shared = (np.bincount(ends[::2], minlength=len(names)) > 0)[ends[1::2]]
        are_ids = all(name.removesuffix('.0').isdecimal() for name in names)
        if not are_two and are_ids and is_shared.any():
            fault = f'{kinds[0]} and {kinds[1]} with the same number may be one node or two'
            remedy = 'bipartite=False, --unipartite; bipartite=True, --bipartite'
            raise refuse(int(is_shared.argmax()), f'{fault}: say which ({remedy})')
        bipartite = are_two and (are_ids or is_shared.any())
    return (np.arange(len(ends)) % 2, kinds) if bipartite else (None, [])


def _number(*columns: pd.Series, sort: bool = False) -> tuple[ndarray, list[str]]:
    """The cells row by row as ids, and their names as first spelt. A missing cell has the name ''.
    An accent has two forms in Unicode, and a column of pandas that once had gaps holds 1.0 for 1.
    """
    parts = map_in_threads(pd.factorize, columns, len(columns[0]) > 100_000)
    dtype = object if len({column.dtype for column in columns}) > 1 else None
    merged, found = pd.factorize(pd.concat(pd.Series(own, dtype=dtype) for _, own in parts))
    cells = np.empty((len(columns[0]), len(columns)), np.int32)
    for i, (codes, own) in enumerate(parts):
        ids, merged = np.split(merged, [len(own)])
        cells[:, i] = np.r_[ids, len(found)].astype(np.int32)[codes]
    codes, order = pd.factorize(cells.ravel(), size_hint=len(found))
    values = np.r_[found.to_numpy(object), ['']][order].tolist()
    names = [str(int(v) if isinstance(v, float) and v.is_integer() else v).strip() for v in values]
    if _MIXED_IDS.search(joined := '\n'.join(names)) and _WHOLE_IDS.fullmatch(joined):
        has_plain = any(name.lstrip('-').isdecimal() for name in names)
        names = [_as_integer(name) for name in names] if has_plain else names
    if not sort and names == values and len(order) == len(found) and joined.isascii():
        return codes, names
    ids, _ = pd.factorize(np.array([normalize('NFC', name) for name in names], object), sort=sort)
    return ids[codes], [names[i] for i in np.unique(ids, return_index=True)[1]]


def _as_integer(name: str) -> str:
    is_whole = 'e' in name and float(name).is_integer()
    return str(int(float(name))) if is_whole else re.sub(r'[.,]0+$', '', name)


def _weights(cells: pd.Series, decimal: str | None, is_signed: bool, refuse: Refuse) -> ndarray:
    mark = 'may mark decimals or thousands: name the decimal mark (decimal=, --decimal)'
    repeats = cells.iloc[:100_000].nunique() < 50_000  # As counts do. Each is then parsed once.
    codes, own = pd.factorize(cells, use_na_sentinel=False) if repeats else (..., cells)
    try:
        values = None if decimal == ',' else own.to_numpy(object).astype(float)[codes]
    except (TypeError, ValueError):
        values = None
    if values is None:
        texts = [str(cell).strip() for cell in own]
        if decimal is None and any(re.fullmatch(r'[\d.]+,(\d\d?|\d{4,})', t) for t in texts):
            decimal = ','
            if (is_open := cells.str.fullmatch(r'\s*[1-9]\d{0,2}\.\d{3}\s*', na=False)).any():
                raise refuse(is_open.argmax(), f'beside decimal commas, a point {mark}')
        values = np.array([to_number(text, decimal) for text in texts])[codes]
    size, limits = abs(values) if is_signed else values, np.finfo(np.float32)
    if (is_good := (size == 0) | ((size >= limits.tiny) & (size <= limits.max))).all():
        return values.astype(np.float32)
    text = str(cells.iloc[row := int(is_good.argmin())]).strip()
    if math.isnan(values[row]) and not math.isnan(to_number(text, ',')):
        raise refuse(row, f'the comma in {text!r} {mark}')
    raise refuse(
        row,
        f'the weight {text!r} is not 0 or a positive number that fits float32. Correct it, ignore '
        'the column (weighted=False, --unweighted), or say what it is (columns=, --columns)',
    )


def _times(cells: ndarray, refuse: Refuse) -> ndarray:
    """Numbers as they are, and dates as Unix time in seconds."""
    times = pd.Series(pd.to_numeric(cells, errors='coerce'))
    if pd.isna(times[0]):
        dates = pd.to_datetime(pd.Series(cells), errors='coerce', utc=True, format='ISO8601')
        times = (dates - pd.Timestamp(0, tz='UTC')) // pd.Timedelta(seconds=1)
    if times.isna().any():
        remedy = 'leave it out (columns=, --columns)'
        raise refuse(int(times.isna().argmax()), f'a time is a number or as 2024-01-31: {remedy}')
    return times.to_numpy()


def _both_ways(ends: ndarray, labels: list[ndarray], num_nodes: int) -> tuple[ndarray, Any]:
    """Both directions of each edge, as often as it is listed in its more frequent direction with
    the same ``labels``; and a row that has each edge's labels.
    """
    key = 2 * (np.minimum(*ends) * num_nodes + np.maximum(*ends)) + (ends[0] < ends[1])
    order: Any = key.argsort() if labels else None
    key = key[order] if labels else np.sort(key)
    is_first = np.r_[True, key[1:] >> 1 != key[:-1] >> 1]
    if labels:  # Only the rows that share their pair need a sort by these too.
        tied = np.flatnonzero(~(is_first & np.r_[is_first[1:], True]))
        among = tied[np.lexsort([*(each[order[tied]] for each in labels), key[tied] >> 1])]
        key[tied], order[tied] = key[among], order[among]
        for each in labels:
            is_first[tied] |= each[order[tied]] != each[order[tied - 1]]
    starts = np.flatnonzero(is_first)
    ahead = np.add.reduceat(key & 1, starts)
    edges = np.repeat(starts, np.maximum(ahead, np.diff(starts, append=len(key)) - ahead))
    low, high = np.divmod(key[edges] >> 1, num_nodes)
    proper = low != high
    both = np.concatenate([low, high[proper], high, low[proper]]).reshape(2, -1)
    return both, order[np.r_[edges, edges[proper]]] if labels else None
