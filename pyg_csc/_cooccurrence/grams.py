"""Higher-order tokens: sets of distinct tokens that share a window."""

import itertools
import math
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array

from pyg_csc._cooccurrence.matrices import sum_pairs
from pyg_csc._numba.rows import number_rows
from pyg_csc._utils.resources import check_memory

OUTSIDE = -2  # In a window, a place that lies beyond the image.


class Counted(NamedTuple):
    """Co-occurrences of named nodes."""

    counts: dict[Any, csr_array]  # By offset, or all under 0.
    names: list[str]
    occurrences: ndarray  # Of each node.

    def with_nodes(self, names: Iterable[str]) -> 'Counted':
        """Exactly those, in that order. One that did not occur has no counts."""
        names, place = list(names), {name: i for i, name in enumerate(self.names)}
        old = np.array([place.get(name, -1) for name in names], np.int64)
        new = np.flatnonzero(old >= 0)
        pick = csr_array((np.ones(len(new), 'f'), (new, old[new])), (len(names), len(place)))
        counts = {k: (pick @ each @ pick.T).sorted_indices() for k, each in self.counts.items()}
        return Counted(counts, names, np.r_[self.occurrences, 0][old])


class Windows(NamedTuple):
    """Windows of one shape. Each set of places is found in the window that starts at its first."""

    tokens: ndarray  # A row for each window.
    is_apart: ndarray  # For each two places of a window, whether they are out of reach.


def windows_of_lines(
    ids: ndarray, offsets: ndarray, window: int | None, depth: int
) -> list[Windows]:
    left = np.repeat(offsets[1:], np.diff(offsets)) - np.arange(len(ids)) - 1
    width = np.minimum(left, window or len(ids)) + 1
    widths, amounts = (each.tolist() for each in np.unique(width, return_counts=True))
    check_size(dict(zip(widths, amounts, strict=True)), min(depth, widths[-1]))
    return [
        Windows(ids[np.flatnonzero(width == n)[:, None] + np.arange(n)], np.zeros((n, n), bool))
        for n in widths
    ]


def count_grams(windows: list[Windows], keys: Sequence[str], depth: int, min_count: int) -> Counted:
    """How often two disjoint grams lie within one window. The nodes are the tokens, then grams."""
    size, depth = len(keys), min(depth, max(len(each.is_apart) for each in windows))
    single = np.full((size, depth), -1, np.int32)
    single[:, -1] = np.arange(size)
    sets, shapes = [single, np.full((1, depth), -1, np.int32)], []  # Then "no gram", as id `size`.
    for tokens, is_apart in windows:
        places, member = _patterns(is_apart, depth)
        grams = np.sort(np.where(places < 0, -1, tokens[:, places]), axis=-1)
        repeats = ((grams[..., 1:] == grams[..., :-1]) & (grams[..., 1:] >= 0)).any(axis=-1)
        grams[repeats | (grams[..., 0] == OUTSIDE)] = -1
        sets.append(grams.reshape(-1, depth).astype(np.int32))
        shapes.append((member, member @ (is_apart | np.eye(len(is_apart), dtype=bool))))
    rows = np.concatenate(sets)
    number = number_rows(rows)
    gram = rows[np.unique(number, return_index=True)[1]]

    count, sources, targets = np.zeros(len(gram), np.int64), [], []
    parts = np.split(number, np.cumsum([len(each) for each in sets])[:-1])[2:]
    for part, (member, barred) in zip(parts, shapes, strict=True):
        node, leading = part.reshape(-1, len(member)), np.flatnonzero(member[:, 0])
        count += np.bincount(node[:, leading].ravel(), minlength=len(gram))
        a, b = np.nonzero(barred[leading] @ member.T == 0)
        u, v = node[:, leading[a]].ravel(), node[:, b].ravel()
        shared = np.zeros(len(u), bool)
        for i, j in itertools.product(range(depth), repeat=2):
            shared |= (gram[u, i] == gram[v, j]) & (gram[u, i] >= 0)
        sources.append(u[~shared])
        targets.append(v[~shared])
    kept = np.r_[np.arange(size), size + 1 + np.flatnonzero(count[size + 1 :] >= min_count)]
    forward = sum_pairs(np.concatenate(sources), np.concatenate(targets), len(gram))[kept][:, kept]
    names = ('+'.join(keys[i] for i in row if i >= 0) for row in gram[kept[size:]].tolist())
    counts = (forward + forward.T).tocsr().sorted_indices()
    return Counted({0: counts}, [*keys, *names], count[kept])


def tokens_of(name: str, tokens: Container[str]) -> list[str]:
    """The parts of a gram's name, which may hold a + themselves; none, if it is no gram."""
    for at in (i for i, char in enumerate(name) if char == '+' and name[:i] in tokens):
        rest = name[at + 1 :]
        if others := tokens_of(rest, tokens) or [rest] * (rest in tokens):
            return [name[:at], *others]
    return []


def _patterns(is_apart: ndarray, depth: int) -> tuple[ndarray, ndarray]:
    """Each set of up to ``depth`` places within each other's reach: as a padded row, and a mask."""
    width = len(is_apart)
    sets = (c for k in range(1, depth + 1) for c in itertools.combinations(range(width), k))
    places = np.array([c + (-1,) * (depth - len(c)) for c in sets])
    member = (places[:, :, None] == np.arange(width)).any(axis=1).astype(np.float32)
    fits = ((member @ is_apart) * member).sum(axis=1) == 0
    return places[fits], member[fits]


def check_size(widths: Mapping[int, int], depth: int) -> None:
    """Checks the memory for the grams. ``widths`` has the number of windows of each width."""
    needed = 0
    for width, count in widths.items():
        sizes = range(1, min(depth, width, 40) + 1)  # Sets of 40 are past any memory already.
        sets = sum(math.comb(width, k) for k in sizes)
        pairs = sum(
            math.comb(width - 1, a - 1) * math.comb(width - a, b) for a in sizes for b in sizes
        )
        needed += count * (sets * (32 + 24 * depth) + pairs * 64) + 3 * sets**2
        check_memory(
            min(needed, 10**24),
            f'gram_depth={depth} at least',
            'use a lower gram_depth, a smaller window or less data',
        )
