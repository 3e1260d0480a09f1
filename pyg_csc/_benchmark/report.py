"""A finished contest as its result: the rows, and the settings that repeat them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pyg_csc._benchmark.campaign import Contest
from pyg_csc._benchmark.object_hashes import digest
from pyg_csc._benchmark.outcomes import Outcomes
from pyg_csc._benchmark.scores import Benchmark, Detail
from pyg_csc._benchmark.spaces import described

_TAKEN = {'data', 'model', 'split', 'seed', 'test', 'validation', 'seconds', 'ceiling', 'error'}
_TAKEN |= {'trial', 'state'}


def result_of(contests: list[Contest], settings: dict[str, Any]) -> Benchmark:
    """Of one data set. It has one contest, or one for each split of its links."""
    first, task = contests[0], contests[0].task
    names, details = [each.name for each in first.contenders], dict[Any, Detail]()
    runs = [run for contest in contests for run in _runs(contest, details)]
    trials = [trial for contest in contests for trial in _trials(contest)]
    for rows in (runs, trials):
        rows.sort(key=lambda row: names.index(row['model']))
    by_split = {run['split']: run for run in runs}.values()

    searched = {own.name: own.space for own in first.contenders if own.space is not None}
    own = {
        'data': task.name,
        'data_hash': _data_hash(contests),
        'level': task.level,
        'target': described(task.kind),
        'metric': task.target.metric,
        'better': 'higher' if task.target.sign > 0 else 'lower',
        'metric_takes': task.target.own and task.target.own.form,
        'has_added_reverses': task.has_reverses,
        'num_items': len(task.classes),
        'num_unlabelled': int(task.target.y.isnan().all(dim=1).sum()),
        'splits': task.origin,
        'num_splits': len(by_split),
        'seeds': first.seeds,
        **first.contenders[0].protocol.described(),
        'search': described(searched) or None,
        'not_taken': {own.name: own.not_taken for own in first.contenders if own.not_taken},
        'has_features': task.has_features,
        'share_no_twin': sum(s['num_no_twin'] for s in by_split)
        / sum(s['num_test'] for s in by_split),
        'num_resumed': sum(contest.num_resumed for contest in contests),
    }
    details = dict(sorted(details.items(), key=lambda item: names.index(item[0][0])))
    return Benchmark(runs, own | settings, drawn_folds(contests), trials, details)


def drawn_folds(contests: list[Contest]) -> Any:
    drawn = [contest.task.drawn for contest in contests]
    return drawn if len(drawn) > 1 and all(drawn) else drawn[0]


def _data_hash(contests: list[Contest]) -> str | None:
    hashes = [contest.task.data_hash() for contest in contests]
    return digest(hashes) if len(hashes) > 1 and all(hashes) else hashes[0]


def _runs(contest: Contest, details: dict[Any, Detail]) -> Iterator[dict[str, Any]]:
    """The rows. Each run's test items go into ``details``."""
    task, outcomes = contest.task, Outcomes(contest.task)
    items = list(map(outcomes.items, task.splits))
    shared = [
        {
            'ceiling': task.ceiling(split),
            'num_train': len(split.train) + len(split.validation),
            'num_test': len(split.test),
            'num_no_twin': int((~own['has_twin']).sum()),
        }
        for split, own in zip(task.splits, items, strict=True)
    ]
    contenders = {each.name: each for each in contest.contenders}
    for (name, number, seed), kept in contest.records.items():
        record, split = dict(kept), task.number + number
        if 'error' not in record:
            table = outcomes.of_run(task.splits[number], np.array(record.pop('guesses')))
            details[name, split, seed] = Detail(items[number], table, record.pop('jackknife'))
            record |= _as_columns(record.pop('chosen'))
            if not contenders[name].has_depth:  # That only stood for the usual rate.
                record.pop('num_layers', None)
            if search := contest.searches.get((name, number)):
                num_runs = sum((name, number, each) in contest.records for each in contest.seeds)
                record['seconds'] += (
                    sum(own.get('seconds', 0) for _, own in search.history) / num_runs
                )
        yield {'model': name, 'split': split, 'seed': seed} | record | shared[number]


def _trials(contest: Contest) -> Iterator[dict[str, Any]]:
    for (name, number), search in contest.searches.items():
        for trial, (settings, record) in enumerate(search.history):
            row = {'model': name, 'split': contest.task.number + number, 'trial': trial}
            row['state'] = record['state']
            if 'merit' in record:
                row['validation'] = contest.task.target.sign * record['merit'][0]
            row |= {key: record[key] for key in ('seconds', 'error') if key in record}
            yield row | _as_columns(described(settings))


def _as_columns(settings: dict[str, Any]) -> dict[str, Any]:
    return {f'chosen_{name}' if name in _TAKEN else name: settings[name] for name in settings}
