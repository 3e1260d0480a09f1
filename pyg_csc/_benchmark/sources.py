"""Whatever a user gives as data, with the split and the metric that come with it."""

import copy
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Subset
from torch_geometric.data import Data, Dataset

from pyg_csc._benchmark.datasets import read_dataset
from pyg_csc._benchmark.object_hashes import graph_digest
from pyg_csc._benchmark.splits import PARTS, Split, three_parts
from pyg_csc._study.batches import as_list
from pyg_csc._utils.checks import check_type


class Source(NamedTuple):
    name: str
    graphs: list[Data]
    parts: dict[str, range] | None = None  # Which graphs are for training, and so on.
    split: Mapping[str, Any] | None = None  # Which items are.
    metric: str | None = None
    links: Mapping[str, Any] | None = None  # Which pairs are, for link prediction.

    @property
    def has_links(self) -> bool:
        return any(key.endswith('edge_label_index') for own in self.graphs[0].stores for key in own)


def named_sets(data: Any) -> dict[str, Any] | None:
    """The data sets by name, if it is a dictionary of such and not of the parts of one."""
    if not isinstance(data, Mapping) or set(data) & PARTS:
        return None
    if not data:
        raise ValueError('data is empty: give at least one data set')
    return {
        check_type('the name of a data set', name, str, 'a string'): data[name] for name in data
    }


def read_source(data: Any) -> Source:
    if isinstance(data, str | os.PathLike):
        name, graphs, split, metric, links = read_dataset(data)
        return Source(name, as_list(graphs), None, split, metric, links)
    if isinstance(data, Dataset) and len(data) == 1 and isinstance(data[0], tuple):
        return Source(_name(data), _graphs(data[0]))  # Its transform is RandomLinkSplit.
    if isinstance(data, Sequence) and len(data) == 3:
        are_sets = all(isinstance(part, Dataset | Subset | DataLoader | Sequence) for part in data)
        if are_sets or isinstance(data, tuple):
            data = dict(zip(Split._fields, data, strict=True))
    if isinstance(data, Mapping):
        return _joined(dict(zip(Split._fields, three_parts(data, 'data'), strict=True)))
    is_whole = getattr(data, '_indices', None) is None
    split = data.get_idx_split() if is_whole and hasattr(type(data), 'get_idx_split') else None
    graphs = _graphs(data)
    links = data.get_edge_split() if hasattr(type(data), 'get_edge_split') else None
    return Source(_name(data), graphs, None, split, _metric(data, graphs), links)


def _joined(sets: dict[str, Any]) -> Source:
    lists = {key: _graphs(part) for key, part in sets.items() if part is not None}
    graphs: list[Data] = []
    parts = {key: range(len(graphs), len(graphs := graphs + own)) for key, own in lists.items()}
    source = Source(_name(sets['train']), graphs, parts, None, _metric(sets['train'], graphs))
    if not source.has_links:
        _check_apart(sets, lists)
    return source


def _check_apart(sets: dict[str, Any], lists: dict[str, list[Data]]) -> None:
    """Real sets have equal graphs, so a copy of an earlier part's graph is a fault only if the two
    are one item. Slices of one set show that by their numbers. Others show it by sharing memory, or
    by copies that are far more common than among the earlier graphs themselves.
    """
    from scipy.stats import binom

    numbers = _numbers({key: sets[key] for key in lists})
    known: set[Any] = set()
    counts: Counter[str] = Counter()
    for key, graphs in lists.items():
        hashes = [] if numbers else list(map(graph_digest, graphs))
        places = numbers.get(key) or list(zip(hashes, map(_addresses, graphs), strict=True))
        usual = (1 + sum(n for n in counts.values() if n > 1)) / (1 + counts.total())
        shared = sum(each in counts for each in hashes)
        if binom.sf(shared - 1, len(graphs), usual) > 1e-3:
            shared = sum(place in known for place in places)
        if shared:
            raise ValueError(
                f'{shared:,} of the {len(graphs):,} {key} graphs are in an earlier part too: keep '
                'the parts apart, or give all graphs as one set, and their numbers as folds='
            )
        known.update(places)
        counts.update(hashes)


def _numbers(sets: dict[str, Any]) -> dict[str, list[Any]]:
    """The numbers of each part's graphs, if all are slices of one data set."""
    numbers, owners = {}, set()
    for key, (whole, own) in zip(sets, map(_whole, sets.values()), strict=True):
        if not isinstance(whole, Dataset):
            return {}
        changing = ('_indices', '_data_list', 'transform')  # Slices share all other attributes.
        owners.add(tuple(id(value) for name, value in vars(whole).items() if name not in changing))
        numbers[key] = [int(whole.indices()[i]) for i in own or range(len(whole))]
    return numbers if len(owners) == 1 else {}


def _addresses(graph: Data) -> Any:
    tensors = [value for value in graph.to_dict().values() if isinstance(value, Tensor)]
    found = [each.data_ptr() for each in tensors if each.layout == torch.strided and each.numel()]
    return tuple(found) or id(graph)


def _whole(data: Any) -> tuple[Any, list[int] | None]:
    """The data set behind a ``Subset``, and the subset's places in it."""
    if not isinstance(data, Subset):
        return data, None
    whole, outer = _whole(data.dataset)
    return whole, [int(i) if outer is None else outer[i] for i in data.indices]


def _graphs(data: Any) -> list[Data]:
    graphs = as_list([data[i] for i in range(len(data))] if isinstance(data, Subset) else data)
    return [
        graph if all(own.edge_index.is_cpu for own in graph.edge_stores) else copy.copy(graph).cpu()
        for graph in graphs
    ]


def _described(data: Any) -> Any:
    return _whole(data.dataset if isinstance(data, DataLoader) else data)[0]


def _name(data: Any) -> str:
    data = _described(data)
    return str(getattr(data, 'name', type(data).__name__)) if isinstance(data, Dataset) else 'data'


def _metric(data: Any, graphs: list[Data]) -> str | None:
    """That of the set's makers, where its labels would suggest another."""
    data, name = _described(data), _name(data).lower()
    kinds = {kind.__name__ for kind in type(data).__mro__}
    if 'MoleculeNet' in kinds:
        y = torch.cat([graph.y.flatten() for graph in graphs]).nan_to_num()
        return 'rmse' if (y != (y == 1)).any() else 'ap' if name in ('pcba', 'muv') else 'roc_auc'
    if 'LRGBDataset' in kinds and name == 'peptides-func':
        return 'ap'
    return getattr(data, 'eval_metric', None)
