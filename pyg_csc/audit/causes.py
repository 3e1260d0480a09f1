"""Why a model is not invariant: found by changing one thing at a time."""

import contextlib
import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray
from torch.nn import Module
from torch_geometric.data import Data

from pyg_csc._study.items import Items
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.audit import attributes
from pyg_csc.audit.balls import Balls
from pyg_csc.audit.evaluator import Evaluator
from pyg_csc.audit.isomorphism import isomorphism_classes
from pyg_csc.audit.verdicts import RandomVerdicts, Verdicts
from pyg_csc.wl.equivalence import WLTest

_GRAPHS, _TRIES, _COMPANY = 8, 4, 32


def varies_with(evaluator: Evaluator, balls: Balls) -> list[str]:
    """What moves the noisiest outputs: chance, rounding, or any of relabelling and rebatching."""
    noisiest = evaluator.items.owners()[np.argsort(-balls.noise)]
    chosen, limit = np.array(list(dict.fromkeys(noisiest.tolist()))[:_GRAPHS]), balls.epsilon**0.5
    usual = np.median(np.linalg.norm(balls.centre * balls.unit, axis=1))
    moves = _moves(evaluator, chosen, usual)
    if moves.pop('chance') > limit:
        return ['chance']
    if isinstance(evaluator.encoder.function, Module):
        with contextlib.suppress(TypeError, ValueError, RuntimeError):  # It may have no float64.
            exact = copy.deepcopy(evaluator.encoder)
            exact.function.double()
            if max(_moves(replace(evaluator, encoder=exact), chosen, usual).values()) <= limit:
                return ['rounding']
    most = max(moves.values())
    found = [cause for cause, move in moves.items() if move > limit or move == most > 0]
    if 'relabelling' in found:
        few = evaluator.on(chosen)
        for key in _read(few, attributes.not_relabelled(evaluator.items.graphs)):
            raise ValueError(
                f'the encoder reads {key}, which cannot be relabelled with its graph, as it is no '
                'tensor with a row for each node or edge: compute it in transform='
            )
    return found


def isomorphic_splits(
    evaluator: Evaluator, verdicts: Verdicts, test: WLTest, num_copies: int
) -> tuple[Verdicts | None, list[str]]:
    """The verdicts on isomorphic items, if any are split, and the attributes that split them.

    A relabelled copy keeps its attributes, so one that depends on the numbering makes no noise.
    Only by such an attribute can two isomorphic items' copies differ. A random encoder's undecided
    pairs are therefore closed where they are isomorphic and it reads none, or are duplicates.
    """
    is_split = verdicts.partners['split'] > 0
    is_open = verdicts.partners.get('open_equal', 0 * is_split) > 0
    if not (is_involved := is_split | is_open).any():
        return None, []
    chosen = np.unique(evaluator.items.owners()[is_involved])
    few, own = evaluator.on(chosen), np.flatnonzero(np.isin(evaluator.items.owners(), chosen))
    read = _read(few, [k for k in attributes.names_in(few.items.graphs) if k not in test.labels])

    def classes() -> ndarray:
        found = -1 - np.arange(len(is_involved))
        ids = np.unique(np.where(is_involved, verdicts.ids, found)[own], return_inverse=True)[1]
        found[own] = isomorphism_classes(few.items, test, ids)
        return np.unique(found, return_inverse=True)[1]

    if isinstance(verdicts, RandomVerdicts):
        with contextlib.suppress(ModuleNotFoundError):  # They then stay undecided.
            verdicts.close(
                _duplicates(evaluator.items, {*read, *test.labels}) if read else classes()
            )
    if not (is_split.any() and read):
        return None, []
    exact = verdicts.refined(classes())
    if not (pair := next(exact.pairs('split'), None)):
        return None, []
    if len(read) > 1:
        read = [
            key for key in read if _splits(evaluator, pair, {*read} - {key}, num_copies)
        ] or read
    return exact, read


def _duplicates(items: Items, keys: set[str]) -> ndarray:
    """Classes of the items at one place in graphs whose edges and attributes are all equal."""
    owner, kind = items.owners(), attributes.contents(items.graphs, keys)
    rows = np.c_[kind[owner], np.arange(len(items)) - items.start[owner]]
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel()


def _moves(evaluator: Evaluator, chosen: ndarray, usual: float) -> dict[str, float]:
    """How far each cause alone moves an output of these graphs, as a share of its length."""
    wanted = np.flatnonzero(np.isin(evaluator.items.owners(), chosen))

    def rows(index: ndarray, relabel: bool = False) -> ndarray:
        item, _, values, _ = zip(*evaluator.outputs(index, relabel, shuffle=False), strict=True)
        found, first = np.unique(np.concatenate(item), return_index=True)
        return np.concatenate(values)[first[found.searchsorted(wanted)]]

    random, count, plain = np.random.default_rng(0), len(evaluator.items.graphs), rows(chosen)
    others = [random.integers(count, size=min(_COMPANY, count + i)) for i in range(_TRIES)]
    trials = {
        'chance': [rows(chosen) for _ in range(_TRIES)],
        'relabelling': [rows(chosen, True) for _ in range(_TRIES)],
        'rebatching': [rows(random.permutation(np.r_[chosen, each])) for each in others],
    }
    length = np.maximum(np.linalg.norm(plain, axis=1), usual + 1e-150)
    return {
        cause: float((np.linalg.norm(np.array(own) - plain, axis=2) / length).max())
        for cause, own in trials.items()
    }


def _read(evaluator: Evaluator, keys: Sequence[str]) -> list[str]:
    """Those attributes without which the outputs are others."""

    def rows(graphs: list[Data]) -> Any:
        with seeded_torch(0), contextlib.suppress(TypeError, ValueError):
            outputs = evaluator.with_graphs(graphs).outputs(np.arange(len(graphs)), False, False)
            return np.concatenate([each[2] for each in outputs])
        return None

    graphs = evaluator.items.graphs
    plain: Any = rows(graphs) if keys else None
    return [k for k in keys if not np.array_equal(plain, rows(attributes.without(graphs, k)))]


def _splits(evaluator: Evaluator, pair: tuple[int, int], hidden: set[str], num_copies: int) -> bool:
    """Whether two items are still split when some attributes are made constant."""
    owner = evaluator.items.owners()
    few = evaluator.on(chosen := np.unique(owner[list(pair)]))
    own = np.flatnonzero(np.isin(owner, chosen))
    group = np.where(np.isin(own, pair), 0, 1 + np.arange(len(own)))
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        few = few.with_graphs(attributes.made_constant(few.items.graphs, hidden))
        return few.verdicts(group, group, num_copies).count('split') > 0
    return True
