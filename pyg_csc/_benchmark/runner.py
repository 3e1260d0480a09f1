import contextlib
import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch

from pyg_csc._benchmark.campaign import Campaign, Contest
from pyg_csc._benchmark.entries import Entries
from pyg_csc._benchmark.journal import Journal
from pyg_csc._benchmark.overview import Overview, check_names
from pyg_csc._benchmark.protocol import Protocol
from pyg_csc._benchmark.report import drawn_folds, result_of
from pyg_csc._benchmark.scores import Benchmark
from pyg_csc._benchmark.sources import named_sets, read_source
from pyg_csc._benchmark.splits import PARTS, read_folds
from pyg_csc._benchmark.task import Task
from pyg_csc._study.runs import as_seeds
from pyg_csc._utils.checks import check_choice, check_int, need
from pyg_csc._utils.files import PathLike


def benchmark(
    models: Any,
    data: Any,
    *,
    level: str | Mapping[str, str] | None = None,
    metric: str | Callable[[Any, Any], float] | Mapping[str, Any] | None = None,
    target: Any = None,
    folds: Any = None,
    seeds: int | Iterable[int] | None = None,
    search: Mapping[str, Any] | None = None,
    trials: int | None = None,
    epochs: int | Mapping[str, int] | None = None,
    num_layers: int | Iterable[int] | None = None,
    lr: float | Iterable[float] | None = None,
    weight_decay: float | None = None,
    hidden_channels: int | None = None,
    batch_size: int | None = None,
    num_neighbors: Any = None,
    baselines: Iterable[str] | None = None,
    degree: bool = False,
    atol: float | None = None,
    split_seed: int = 0,
    folder: PathLike | None = None,
    jobs: int | None = None,
    threads: int = 1,
    device: Any = 'cpu',
    progress: bool | None = None,
) -> Benchmark:
    """Trains models beside GCN, GraphSAGE, GIN, ``StableNet``, the WL kernel and an edge-blind MLP.

    For links, ``LinkNet`` and resource allocation join them. In each split, the epoch and all
    settings are chosen on the validation items. A model that fails gets a warning and a row with
    its error, and the others go on.

    Args:
        models: A model, a list, or a dictionary of them by name, as for :func:`sweep`. One that
            gives a row for each node gets a sum and a head for graphs, or a dot product for links.
        data: A PyG data set, a list of ``Data``, one ``Data`` or ``HeteroData``; a tuple of three
            of those, to train, validate and test on; or the path of a TU, OGB or Planetoid folder,
            or of an ``.npz``. A dictionary has several data sets by name. ``level``, ``metric``,
            ``target``, ``folds``, ``epochs`` and ``num_neighbors`` may then be by name too.
        level: Whether to predict ``'graph'``, ``'node'`` or ``'link'``; by default, as the labels
            suggest.
        metric: ``'accuracy'``, ``'f1'``, ``'roc_auc'``, ``'ap'``, ``'mrr'``, ``'hits@50'`` or
            another number; ``'mae'`` or ``'rmse'``, which mean regression; or a function of the
            labels and the predictions. By default it is the usual one for the set or its labels.
        target: The node type or edge type to predict, where a ``HeteroData`` leaves that open.
        folds: A list of dictionaries with the ``'train'``, ``'validation'`` and ``'test'`` items, a
            JSON file of them, or how many to draw. By default the set's own, or else ten, and
            for links one.
        seeds: The runs on each split, as a count or a list. By default 3 for one split, and else 1.
        search: For arguments of your models or of Adam, a list of choices, a range ``(low, high)``
            or ``(low, high, 'log')``; or under a model's name, such a dictionary for that one.
            It replaces their usual space, ``lr`` and ``weight_decay`` too. Each baseline searches a
            space of its own. It needs Optuna.
        trials: Of each model on each split; by default 20. Without ``search``, the space is the
            usual one.
        epochs: By default 100 for graphs, and else 200; or in sampled batches, as many of those as
            take 2,000 steps, but at least 10.
        num_layers: The depth, or those to choose from. By default 4 for graphs, 2 or 5 for nodes
            and 2 for links, or one for each hop that is sampled.
        lr: Adam's rate, or those to choose from. By default 0.003, but 0.01 for nodes and links
            with up to two layers.
        weight_decay: By default 0, but 5e-4 for nodes with up to two layers.
        hidden_channels: The width; by default 64.
        batch_size: The graphs in a step, by default 64; or the sampled nodes or links, 1,024.
        num_neighbors: As in :class:`~pyg_csc.loader.NeighborLoader`. Without it, nodes and links
            are trained on the whole graph at once.
        baselines: Which of ``'gcn'``, ``'sage'``, ``'gin'``, ``'stable'``, ``'wl'`` and ``'mlp'``
            to run, and for links ``'link'`` and ``'ra'``; by default all.
        degree: Whether to add each node's degree, one-hot, to its features.
        atol: For the ceiling and the twins, as in :func:`pyg_csc.wl.classes`.
        split_seed: Fixes the folds that are drawn.
        folder: Where to keep each finished run and trial, the drawn ``folds.json`` and
            ``results.json``. A call takes from there what is shown to be the same work.
        jobs: How many runs at once, or -1 for one a core. They go through joblib, and so to a
            cluster under ``joblib.parallel_config('dask')``. No score depends on it.
        threads: Of each run. Give more where the runs are fewer than the cores.
        device: Where the models train.
        progress: Whether to show a bar on stderr; by default in a terminal.

    Notes:
        ``'f1'`` is that of the second of two classes, or the mean over more classes or columns. A
        function is first tried on good and on bad predictions, which shows whether higher is
        better, and which of these it takes: the probability of the second of two classes, the
        classes, or a matrix of probabilities. One that scores amounts, such as ``r2_score``, means
        regression, whose targets are standardised by the training items.

        There is a ceiling for accuracy, ROC AUC, MAE, RMSE, and Hits@K among shared negatives. A
        standard deviation divides by the number of runs, as NumPy's does.

    Example:
        >>> import pyg_csc as csc
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric.nn import GAT
        >>> result = csc.audit.benchmark(GAT, KarateClub(), baselines=['gcn'], epochs=5, seeds=1)
        >>> [(run['model'], run['split'], run['seed']) for run in result.runs]
        [('GAT', 0, 0), ('GCN', 0, 0)]
    """
    if search is not None or trials is not None:
        need('optuna', 'optuna', 'a search')
        search = {} if search is None else search
        trials = check_int('trials', 20 if trials is None else trials)
    entries, device = Entries(models, baselines, search), _available(device)
    sets, split_seed = named_sets(data), check_int('split_seed', split_seed, 0)
    check_names(sets or ())
    seeds = None if seeds is None else as_seeds(seeds)
    if hidden_channels is not None:
        check_int('hidden_channels', hidden_channels)
    sizes: dict[str, Any] = {'num_layers': num_layers, 'hidden_channels': hidden_channels}
    sizes |= {'lr': lr, 'weight_decay': weight_decay}
    varying = {'level': level, 'metric': metric, 'folds': read_folds(folds), 'target': target}
    varying |= {'epochs': epochs, 'num_neighbors': num_neighbors}

    by_set = []
    for name, source in (sets or {'': data}).items():
        given = {key: _for_set(name, sets, key, value) for key, value in varying.items()}
        schedule = given.pop('epochs'), batch_size, given.pop('num_neighbors'), threads
        given |= {'degree': degree, 'atol': atol, 'seed': split_seed}
        with _naming(name):
            make = functools.partial(Task, read_source(source), **given)
            tasks = [first := make(), *(make(number=i) for i in range(1, first.count))]
            protocol = Protocol.of(first, *schedule, **sizes)
        usual = seeds or as_seeds(3 if len(tasks) * len(first.splits) == 1 else 1)
        for task in tasks:
            task.name = name or task.name
        by_set.append([Contest(t, entries.contenders(t, protocol, device), usual) for t in tasks])
    entries.check_used([own[0].contenders for own in by_set])

    journal = Journal(folder)
    campaign = Campaign([contest for own in by_set for contest in own], journal, jobs, progress)
    if drawn := {own[0].task.name: each for own in by_set if (each := drawn_folds(own))}:
        journal.write('folds.json', json.dumps(drawn if sets else drawn_folds(by_set[0])))
    campaign.run(trials or 0)
    settings = {'trials': trials, 'split_seed': split_seed, 'degree': degree, 'atol': atol}
    results = [result_of(own, settings | {'device': str(device)}) for own in by_set]
    result = Overview(dict(zip(sets, results, strict=True))) if sets else results[0]
    if folder is not None:
        journal.write('results.json', result.to_json())
    return result


def _for_set(name: str, sets: dict[str, Any] | None, key: str, value: Any) -> Any:
    """An argument's value for one data set, where it may be a dictionary of them by name."""
    is_by_name = isinstance(value, Mapping) and all(isinstance(each, str) for each in value)
    if not sets or not is_by_name or set(value) & PARTS:
        return value
    for each in value:
        check_choice(f'each key of {key}', each, sets)
    return value.get(name)


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    """Says which of several data sets is at fault."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if not name:
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f'{name}: {error}') from error


def _available(device: Any) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"device={device!r} cannot be used: {error}; try 'cpu'") from None
