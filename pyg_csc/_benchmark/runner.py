import functools
import itertools
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from pyg_csc._benchmark.baselines import BASELINES
from pyg_csc._benchmark.contender import Contender, Protocol
from pyg_csc._benchmark.journal import Journal
from pyg_csc._benchmark.object_hashes import digest
from pyg_csc._benchmark.scores import Benchmark
from pyg_csc._benchmark.task import Task
from pyg_csc._study.models import named_models
from pyg_csc._study.runs import as_seeds
from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc._utils.files import PathLike

_BAR = '{percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left: {desc}'


def benchmark(
    models: Any,
    data: Any,
    *,
    level: str | None = None,
    metric: str | None = None,
    folds: Any = None,
    seeds: int | Iterable[int] | None = None,
    epochs: int | None = None,
    num_layers: int | Iterable[int] | None = None,
    lr: float | Iterable[float] | None = None,
    weight_decay: float | None = None,
    hidden_channels: int = 64,
    batch_size: int = 64,
    baselines: Iterable[str] = tuple(BASELINES),
    degree: bool = False,
    atol: float | None = None,
    split_seed: int = 0,
    folder: PathLike | None = None,
    device: Any = 'cpu',
    progress: bool | None = None,
) -> Benchmark:
    """Trains models beside GCN, GraphSAGE, GIN, ``StableNet``, the WL kernel and an edge-blind MLP.

    In each split, the epoch, the depth and the learning rate are chosen on the validation items.
    A model that fails gets a warning and a row with its error, and the others go on.

    Args:
        models: A model, a list, or a dictionary of them by name, as for :func:`sweep`. One that
            gives a row for each node gets a sum and a head for graphs, or a dot product for links.
        data: A PyG data set, a list of ``Data`` or one; a tuple of three of those, to train,
            validate and test on; or the path of a TU, OGB or Planetoid folder, or of an ``.npz``.
        level: Whether to predict ``'graph'``, ``'node'`` or ``'link'``; by default, as the labels
            suggest.
        metric: ``'accuracy'``, ``'roc_auc'``, ``'ap'``, ``'mae'`` or ``'rmse'``, of which the last
            two mean regression. By default it is the usual one for the set or its labels.
        folds: A list of dictionaries with the ``'train'``, ``'validation'`` and ``'test'`` items, a
            JSON file of them, or how many to draw. By default the set's own, or else ten.
        seeds: The runs on each split, as a count or a list. By default 3 for one split, and else 1.
        epochs: By default 100 for graphs, and else 200.
        num_layers: The depth, or those to choose from. By default 4 for graphs, 2 or 5 for nodes
            and 2 for links.
        lr: Adam's rate, or those to choose from. By default 0.003, but 0.01 for nodes and links
            with up to two layers.
        weight_decay: By default 0, but 5e-4 for nodes with up to two layers.
        hidden_channels: The width.
        batch_size: The graphs in a step. Nodes and links are trained on the whole graph at once.
        baselines: Which of the reference models to run.
        degree: Whether to add each node's degree, one-hot, to its features.
        atol: For the ceiling and the twins, as in :func:`pyg_csc.wl.classes`.
        split_seed: Fixes the folds that are drawn.
        folder: Where to keep each finished run, the drawn ``folds.json`` and ``results.json``. A
            call takes from there the runs that are shown to be the same work, and trains the rest.
        device: Where the models train.
        progress: Whether to show a bar on stderr; by default in a terminal.

    Example:
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric.nn import GAT
        >>> result = csc.audit.benchmark(GAT, KarateClub(), baselines=['gcn'], epochs=5, seeds=1)
        >>> [(run['model'], run['split'], run['seed']) for run in result.runs]
        [('GAT', 0, 0), ('GCN', 0, 0)]
    """
    entries = _entries(models, baselines)
    sizes = (check_int('hidden_channels', hidden_channels), check_int('batch_size', batch_size, 2))
    device = _available(device)
    task = Task(data, level, metric, folds, degree, atol, check_int('split_seed', split_seed, 0))
    protocol = Protocol.of(task.level, epochs, num_layers, lr, weight_decay, *sizes)
    seeds = as_seeds((3 if len(task.splits) == 1 else 1) if seeds is None else seeds)
    journal = Journal(folder)
    if task.drawn:
        journal.write('folds.json', json.dumps(task.drawn))

    contenders = [Contender(name, model, task, protocol, device) for name, model in entries.items()]
    ceilings = list(map(task.ceiling, task.splits))
    key_of = functools.cache(lambda contender: contender.key(journal))
    # The baselines go first, so that their runs are kept even if a model kills the process.
    jobs = list(itertools.product(seeds, enumerate(task.splits), reversed(contenders)))
    runs, num_resumed = [], 0
    hidden = None if progress is None else not progress
    with tqdm(total=len(jobs), disable=hidden, leave=False, bar_format=_BAR) as bar:
        for done, (seed, (number, split), contender) in enumerate(jobs, 1):
            if seed != seeds[0] and contender.is_solver:  # It draws no random numbers.
                continue
            bar.set_description_str(f'{contender.name}, split {number}, seed {seed}')
            start, (ceiling, is_new) = seed * len(task.splits) + number, ceilings[number]
            key = key_of(contender)
            name = key and f'runs/{digest((key, *split, is_new, start))}'
            kept = journal.find(name) if name else None
            run = kept or contender.run(split, is_new, start, bar.update)
            num_resumed += bool(kept)
            if name and not kept and 'error' not in run:
                journal.keep(name, run)
            place = {'model': contender.name, 'split': number, 'seed': seed}
            counts = {'num_test': len(is_new), 'num_no_twin': int(is_new.sum())}
            runs.append(place | run | {'ceiling': ceiling} | counts)
            bar.update(done - bar.n)

    settings = {
        'data': task.name,
        'level': task.level,
        'metric': task.target.metric,
        'num_items': len(task.classes),
        'num_unlabelled': int(task.target.y.isnan().all(dim=1).sum()),
        'splits': task.origin,
        'num_splits': len(task.splits),
        'split_seed': split_seed,
        'seeds': seeds,
        **vars(protocol),
        'grid': [each._asdict() for each in protocol.grid],
        'has_features': task.has_features,
        'degree': degree,
        'share_no_twin': float(np.concatenate([is_new for _, is_new in ceilings]).mean()),
        'device': str(device),
        'num_resumed': num_resumed,
    }
    runs.sort(key=lambda run: list(entries).index(str(run['model'])))
    result = Benchmark(runs, settings, task.drawn)
    journal.write('results.json', result.to_json())
    return result


def _entries(models: Any, baselines: Iterable[str]) -> dict[str, Any]:
    """The user's models, and then the baselines that are not among them."""
    entries = named_models(models, BASELINES)
    stock = {model for model in entries.values() if isinstance(model, str)}
    for key in [baselines] if isinstance(baselines, str) else baselines:
        name = BASELINES[check_choice('each of baselines', key, BASELINES)].title
        if key not in stock:
            entries[f'{name} (baseline)' if name in entries else name] = key
    if not entries:
        raise ValueError('there is nothing to train: give a model or a baseline')
    return entries


def _available(device: Any) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"device={device!r} cannot be used: {error}; try 'cpu'") from None
