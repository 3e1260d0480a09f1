"""Lists such as ``node_names`` that follow their nodes through PyG's transforms."""

import copy
from collections import Counter
from collections.abc import Iterable
from typing import Any

from torch_geometric.data import Data
from torch_geometric.data.storage import GlobalStorage


class _Names(list):
    """``RemoveIsolatedNodes`` and others index every attribute of the nodes by a tensor."""

    def __getitem__(self, index: Any) -> Any:
        if not getattr(index, 'ndim', 0):
            return super().__getitem__(index)
        places = index.tolist()
        if places and isinstance(places[0], bool):
            places = [i for i, is_kept in enumerate(places) if is_kept]
        return list(map(super().__getitem__, places))

    def __deepcopy__(self, memo: Any) -> '_Names':
        return _Names(copy.deepcopy(list(self), memo))

    def __reduce__(self) -> Any:
        return list, (), None, iter(self)  # A saved graph names no class of ours.


class _Storage(GlobalStorage):
    """``subgraph``, ``clone`` and ``to`` store plain lists."""

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, _Names(value) if type(value) is list else value)

    def __reduce__(self) -> Any:
        return GlobalStorage, (), self.__getstate__()


def named_data(**attributes: Any) -> Data:
    """A ``Data`` whose lists a tensor can index."""
    data = Data()
    object.__setattr__(data.stores[0], '__class__', _Storage)
    return data.update(attributes)


def distinct(labels: list[str], ids: Iterable[Any]) -> list[str]:
    """Nodes that share a label have their ids after it."""
    count = Counter(labels)
    return [f'{name}#{i}' if count[name] > 1 else name for name, i in zip(labels, ids, strict=True)]
