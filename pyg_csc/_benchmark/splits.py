"""Training, validation and test items: as they are given, or drawn."""

import itertools
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pyg_csc._benchmark.targets import Target
from pyg_csc._study.label_bounds import as_index
from pyg_csc._utils.checks import check_int, check_type
from pyg_csc._utils.files import read_chars

_VALIDATION = ('validation', 'valid', 'val')
PARTS = {'train', 'test', *_VALIDATION}
_PART, _FORM = '(train|validation|valid|val|test)', '(?:masks?|idx|ids?|index|indices|nodes)'
_SPLIT_KEY = re.compile(f'{_PART}_{_FORM}|{_FORM}_{_PART}')


class Split(NamedTuple):
    train: ndarray
    validation: ndarray
    test: ndarray

    def to_dict(self) -> dict[str, list[int]]:
        return {name: part.tolist() for name, part in self._asdict().items()}


def three_parts(parts: Mapping[str, Any], what: str) -> tuple[Any, Any, Any]:
    """The validation part is ``None`` if there is none."""
    if 'model_selection' in parts:  # As Errica et al. (2020) nest it.
        return three_parts({'test': parts.get('test'), **parts['model_selection'][0]}, what)
    unknown = set(parts) - PARTS
    if unknown or parts.get('train') is None or parts.get('test') is None:
        raise ValueError(
            f"{what} must have the keys 'train', 'test' and, if it has one, 'validation'; got "
            f'{list(parts)}'
        )
    return parts['train'], next((parts[k] for k in _VALIDATION if k in parts), None), parts['test']


def read_folds(folds: Any) -> Any:
    if not isinstance(folds, str | os.PathLike):
        return list(folds) if isinstance(folds, Iterator) else folds
    with read_chars(folds) as file:
        try:
            return json.load(file)
        except json.JSONDecodeError as error:
            raise ValueError(f'{folds} must be JSON, with a list of folds: {error}') from None


def own_folds(graphs: Sequence[Any]) -> list[dict[str, ndarray]] | None:
    """Those of the graphs' masks or indices of nodes. Training or test nodes may be the rest."""
    found = [_masks(graph) for graph in graphs]
    if any(own.keys() != found[0].keys() for own in found):
        raise ValueError(
            'only some of the graphs have the masks of a split: give all the same ones'
        )
    if not found[0]:
        return None
    masks = {part: np.concatenate([own[part] for own in found]) for part in found[0]}
    masks = dict(zip(masks, np.broadcast_arrays(*masks.values()), strict=True))
    rest = ~np.any(list(masks.values()), axis=0)
    masks.setdefault('test' if 'train' in masks else 'train', rest)
    return [{part: mask[:, i] for part, mask in masks.items()} for i in range(rest.shape[1])]


def _masks(graph: Any) -> dict[str, ndarray]:
    """For each part that the graph names, a row for each node and a column for each split."""
    masks: dict[str, ndarray] = {}
    attributes = graph.to_dict()
    for key in ('split_idx', 'split'):  # As OGB's get_idx_split() gives it.
        if isinstance(parts := attributes.get(key), Mapping):
            attributes |= {f'{name}_idx': value for name, value in parts.items()}
    for key, value in attributes.items():
        if not (found := _SPLIT_KEY.fullmatch(key)):
            continue
        name, given, nodes = found[1] or found[2], np.asarray(value), np.arange(graph.num_nodes)
        rows = np.atleast_2d(given.T if len(given) == len(nodes) else given)
        mask = np.stack([np.isin(nodes, as_index(key, row, len(nodes))) for row in rows], axis=1)
        part = 'validation' if name in _VALIDATION else name
        if not np.array_equal(masks.setdefault(part, mask), mask):
            raise ValueError(f'{key} and another attribute name different {part} nodes: delete one')
    return masks


def make_splits(folds: Any, target: Target, seed: int) -> tuple[list[Split], bool]:
    """Takes folds, or how many to draw. Also says whether anything was drawn."""
    random, size = np.random.default_rng(seed), len(target.y)
    is_labelled = ~target.y.isnan().all(dim=1).numpy()
    if is_drawn := not isinstance(folds, Mapping | Sequence):
        items = np.flatnonzero(is_labelled)
        count = check_int('folds', folds, 2)
        if len(items) < max(count, 6):
            raise ValueError(f'{len(items)} labelled items are too few for {count} folds')
        tests = _stratified(items, target, count, random)
        folds = [(np.setdiff1d(items, test), test) for test in tests]

    splits = []
    for number, fold in enumerate([folds] if isinstance(folds, Mapping) else folds):
        name = f'fold {number}'
        check_type(name, fold, (Mapping, tuple, list), 'a dictionary or (train, validation, test)')
        if not isinstance(fold, Mapping):
            keys = ('train', 'test') if len(fold) == 2 else Split._fields
            fold = dict(itertools.zip_longest(keys, fold))
        train, validation, test = (
            None if part is None else as_index(f'{key} of {name}', part, size)
            for key, part in zip(Split._fields, three_parts(fold, name), strict=True)
        )
        splits.append(_complete(train, validation, test, is_labelled, target, random))
        is_drawn |= validation is None
        _check(splits[-1], name)
    if not splits:
        raise ValueError('folds is empty: give at least one')
    return splits, is_drawn


def _complete(
    train: Any, validation: Any, test: Any, is_labelled: ndarray, target: Target, random: Any
) -> Split:
    """Without a validation part, a ninth of the training items become one."""
    train = train[is_labelled[train]]
    if validation is None:
        validation = _stratified(train, target, 9, random)[0]
        train = np.setdiff1d(train, validation)
    return Split(train, validation[is_labelled[validation]], test[is_labelled[test]])


def _check(split: Split, name: str) -> None:
    for key, part in split._asdict().items():
        if len(part) == 0:
            raise ValueError(f'{name} has no labelled {key} item')
    for (first, a), (second, b) in itertools.combinations(split._asdict().items(), 2):
        if len(both := np.intersect1d(a, b)):
            raise ValueError(
                f'in {name}, item {both[0]} is in both {first} and {second}: keep them apart'
            )


def _stratified(items: ndarray, target: Target, count: int, random: Any) -> list[ndarray]:
    """Sorts the items by label, and deals each run of ``count`` out in a random order."""
    order = np.lexsort((random.random(len(items)), *target.y[items].numpy().T[::-1]))
    hands = random.random((-(-len(items) // count), count)).argsort(axis=1)
    hands[-1:] = np.sort(hands[-1:]) if len(hands) == 1 else hands[-1:]
    return [np.sort(items[order[hands.ravel()[: len(items)] == i]]) for i in range(count)]
