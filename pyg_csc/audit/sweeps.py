"""Many audits as one table."""

import itertools
import time
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch_geometric.data import Dataset
from tqdm.auto import tqdm

from pyg_csc._study.models import named_models
from pyg_csc._study.runs import as_choices, as_seeds, describe_error
from pyg_csc._utils.checks import check_int
from pyg_csc._utils.resources import check_network
from pyg_csc._utils.seeds import seeded_torch
from pyg_csc.audit.comparison import examine
from pyg_csc.audit.copies import Transform
from pyg_csc.audit.sweep_dataset import SweepDataset
from pyg_csc.audit.sweep_result import KEYS, Sweep
from pyg_csc.wl.equivalence import TESTS, WLTest


def sweep(
    models: Any,
    datasets: Any,
    num_layers: int | Iterable[int] = 5,
    seeds: int | Iterable[int] = 1,
    *,
    hidden_channels: int = 64,
    test: str = '1-wl',
    num_rounds: int | str | None = None,
    level: str = 'graph',
    paired: bool | None = None,
    transform: Transform | Mapping[str, Transform] | None = None,
    node_attr: str | None = 'x',
    edge_attr: str | None = 'edge_attr',
    direction: str = 'both',
    atol: float | None = None,
    ordered: bool | None = None,
    num_copies: int = 16,
    batch_size: int = 256,
    device: Any = None,
    progress: bool | None = None,
) -> Sweep:
    """Runs :func:`compare` for each model, data set, depth and seed, on untrained models.

    A model that fails gets a warning and a row with its error, and the others go on. The arguments
    that are not listed are those of :func:`compare`.

    Args:
        models: A model, a list, or a dictionary of them by name. Each is a class or a function
            that builds one from any of ``in_channels``, ``hidden_channels``, ``num_layers``,
            ``out_channels``, ``edge_dim`` and ``metadata``; an encoder; ``'module:callable'``; a
            stock name, as for ``--model``; or the name of a test, for a model that is as strong.
        datasets: A dictionary of them by name, or one. Graphs with a ``category`` are compared
            within it.
        num_layers: The depths.
        seeds: How many, or a list. Each fixes a model's weights and its audit.
        hidden_channels: The width, of the output too.
        num_rounds: The tests' depth, or ``'layers'`` for the model's; by default, until stable.
        paired: By default, for ``BREC``, ``EXP`` and ``CFI``.
        transform: One for all models, or a dictionary for some, by name.
        device: Where to move each model.
        progress: Whether to show a bar on stderr; by default in a terminal.

    Example:
        >>> import pyg_csc as csc
        >>> from torch_geometric.nn import GIN, GraphSAGE
        >>> graphs = csc.datasets.Atlas(max_nodes=4)
        >>> table = csc.audit.sweep([GIN, GraphSAGE], {'atlas': graphs}, num_layers=[1, 2], seeds=2)
        >>> [run['num_merged'] for run in table.runs]
        [0, 0, 0, 0, 23, 23, 23, 23]
    """
    models, spec = named_models(models, TESTS), WLTest(test, node_attr, edge_attr, direction, atol)
    depths = [check_int('num_layers', each) for each in as_choices('num_layers', num_layers)]
    seeds, width = as_seeds(seeds), check_int('hidden_channels', hidden_channels)
    check_network(max(depths), width, 2)
    options = (check_int('num_copies', num_copies, 8), check_int('batch_size', batch_size))
    transforms = transform if isinstance(transform, Mapping) else dict.fromkeys(models, transform)
    if unknown := set(transforms) - set(models):
        raise ValueError(f'transform names {unknown.pop()!r}, which is none of {list(models)}')
    if not isinstance(datasets, Mapping):
        name = getattr(datasets, 'name', type(datasets).__name__)
        datasets = {name if isinstance(datasets, Dataset) else 'graphs': datasets}
    if not models or not datasets:
        raise ValueError('a sweep needs at least one model and one data set')
    suites = {
        str(name): SweepDataset(graphs, level, ordered, paired) for name, graphs in datasets.items()
    }

    def run(name: str, suite: SweepDataset, depth: int, seed: int, rounds: Any) -> dict[str, Any]:
        model, start = models[name], time.perf_counter()
        if name in tests:
            return suite.counts(suite.of_test(model, spec, rounds), start, is_invariant=True)
        with seeded_torch(seed):
            encoder = suite.build(model, transforms.get(name), spec, depth, width)
        if device is not None and isinstance(encoder, torch.nn.Module):
            encoder.to(device)
        given = (suite.classes(spec, rounds), suite.group, transforms.get(name), *options, seed)
        report = examine(encoder, suite.items, spec, rounds, *given)
        facts = {key: getattr(report, key) for key in ('is_invariant', 'first_layer_behind')}
        if report.split_by:
            facts['split_by'] = ', '.join(report.split_by)
        return suite.counts(report._verdicts.partners, start, **facts)

    tests = {name for name, model in models.items() if isinstance(model, str) and model in TESTS}
    jobs = itertools.product(models, suites, depths, seeds)
    wanted = [job for job in jobs if job[0] not in tests or job[3] == seeds[0]]
    runs, failed, hidden = [], set(), None if progress is None else not progress
    for name, dataset, depth, seed in (
        bar := tqdm(wanted, unit='run', leave=False, disable=hidden)
    ):
        bar.set_description_str(f'{name} on {dataset}')
        rounds: Any = depth if num_rounds == 'layers' else num_rounds
        suites[dataset].classes(spec, rounds)  # A mistake in the data is no model's.
        try:
            found = run(name, suites[dataset], depth, seed, rounds)
        except Exception as error:
            found = {'all': {'error': describe_error(error)}}
            if name not in failed:
                failed.add(name)
                warnings.warn(f'{name} failed on {dataset}: {describe_error(error)}', stacklevel=2)
        for category, row in found.items():
            place = dict(zip(KEYS, (name, dataset, category, depth), strict=True))
            runs.append(place | {'seed': seed} | row)
    settings = {'test': test.lower(), 'num_rounds': num_rounds, 'level': level, 'seeds': seeds}
    settings |= {'num_layers': depths, 'hidden_channels': width}
    return Sweep(runs, settings | {'direction': direction, 'atol': atol})
