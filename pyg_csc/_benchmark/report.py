"""A finished contest as its result: the rows, and the settings that repeat them."""

from typing import Any

import numpy as np

from pyg_csc._benchmark.campaign import Contest
from pyg_csc._benchmark.outcomes import Outcomes
from pyg_csc._benchmark.scores import Benchmark, Detail
from pyg_csc._benchmark.spaces import described

_TAKEN = {'data', 'model', 'split', 'seed', 'test', 'validation', 'seconds', 'ceiling', 'error'}
_TAKEN |= {'trial', 'state'}


def result_of(contest: Contest, settings: dict[str, Any]) -> Benchmark:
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
    names, runs, details = [each.name for each in contest.contenders], [], {}
    for place in sorted(contest.records, key=lambda place: names.index(place[0])):
        (name, number, seed), record = place, dict(contest.records[place])
        if 'error' not in record:
            table = outcomes.of_run(task.splits[number], np.array(record.pop('guesses')))
            details[place] = Detail(items[number], table, record.pop('jackknife'))
            record |= _as_columns(record.pop('chosen'))
            if search := contest.searches.get((name, number)):
                num_runs = sum((name, number, each) in contest.records for each in contest.seeds)
                record['seconds'] += (
                    sum(own.get('seconds', 0) for _, own in search.history) / num_runs
                )
        runs.append({'model': name, 'split': number, 'seed': seed} | record | shared[number])

    searched = {own.name: own.space for own in contest.contenders if own.space is not None}
    own = {
        'data': task.name,
        'data_hash': task.data_hash(),
        'level': task.level,
        'target': described(task.kind),
        'metric': task.target.metric,
        'better': 'higher' if task.target.sign > 0 else 'lower',
        'metric_takes': task.target.own and task.target.own.form,
        'has_added_reverses': task.has_reverses,
        'num_items': len(task.classes),
        'num_unlabelled': int(task.target.y.isnan().all(dim=1).sum()),
        'splits': task.origin,
        'num_splits': len(task.splits),
        'seeds': contest.seeds,
        **contest.contenders[0].protocol.described(),
        'search': described(searched) or None,
        'has_features': task.has_features,
        'share_no_twin': sum(s['num_no_twin'] for s in shared) / sum(s['num_test'] for s in shared),
        'num_resumed': contest.num_resumed,
    }
    return Benchmark(runs, own | settings, task.drawn, _trials(contest, names), details)


def _trials(contest: Contest, names: list[str]) -> list[dict[str, Any]]:
    rows = []
    for name, number in sorted(contest.searches, key=lambda place: names.index(place[0])):
        for trial, (settings, record) in enumerate(contest.searches[name, number].history):
            row = {'model': name, 'split': number, 'trial': trial, 'state': record['state']}
            if 'merit' in record:
                row['validation'] = contest.task.target.sign * record['merit'][0]
            row |= {key: record[key] for key in ('seconds', 'error') if key in record}
            rows.append(row | _as_columns(described(settings)))
    return rows


def _as_columns(settings: dict[str, Any]) -> dict[str, Any]:
    return {f'chosen_{name}' if name in _TAKEN else name: settings[name] for name in settings}
