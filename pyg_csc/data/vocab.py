import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor


class Vocab(Sequence[str]):
    """Distinct keys in a fixed order: ``vocab[3]`` is a key, and ``vocab.index(key)`` its id.

    Args:
        keys: The words or node names. Each is kept as ``str(key)``.

    Example:
        >>> import pyg_csc as csc
        >>> vocab = csc.data.Vocab(['fox', 'hen', 7])
        >>> vocab[2], vocab.index('hen')
        ('7', 1)
    """

    _has_graph_order = False  # Whether key i is known to be the name of a graph's node i.

    def __init__(self, keys: Iterable[Any]) -> None:
        if isinstance(keys, range) and keys == range(len(keys)):  # Millions of ids cost nothing.
            self._keys: Any = _Numerals(len(keys))
            self._ids: Any = _Numbers(len(keys))
            return
        self._keys = [str(key) for key in keys]
        self._ids = {key: i for i, key in enumerate(self._keys)}
        if len(self._ids) < len(self._keys):
            key, count = Counter(self._keys).most_common(1)[0]
            raise ValueError(f'keys must be distinct, but {key!r} occurs {count} times')

    def index(self, key: Any) -> int:  # type: ignore[override]
        """The id of ``key``, in constant time. Raises ``KeyError`` for an unknown one."""
        if (found := self._find(key)) is None:
            hint = f', but {str(key).lower()!r} is' if str(key).lower() in self else ''
            raise KeyError(f'{key!r} is not among the {len(self):,} keys{hint}')
        return self._ids[found]

    def rows_of_type(self, name: str) -> ndarray:
        """The ids of the keys that start with a type's name and a colon."""
        found, prefix = vars(self).setdefault('_rows_of_type', {}), f'{name}:'
        if name not in found:
            found[name] = np.flatnonzero([key.startswith(prefix) for key in self])
        return found[name]

    def _find(self, key: Any) -> str | None:
        """An accent may be its own character or part of the letter."""
        if (text := str(key)) in self._ids:
            return text
        forms = () if text.isascii() else (normalize('NFC', text), normalize('NFD', text))
        return next((form for form in forms if form in self._ids), None)

    def __getitem__(self, index: Any) -> Any:
        return self._keys[index]

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocab | list | tuple) and list(self) == list(other)

    def __repr__(self) -> str:
        more = f', ... {len(self) - 5:,} more' if len(self) > 5 else ''
        return f'Vocab([{", ".join(map(repr, self._keys[:5]))}{more}])'


def node_keys(data: Any, num_nodes: int) -> Vocab:
    """A graph's ``node_names``, or else its node ids. In a batch, names may repeat, so ids."""
    names: Any = range(num_nodes)
    if not hasattr(data, 'to_data_list'):
        names = getattr(data, 'node_names', names)
    if len(names) != num_nodes:
        raise ValueError(f'node_names must name each of {num_nodes} nodes, got {len(names)} names')
    if isinstance(names, Vocab):
        return names
    return Vocab(names.tolist() if hasattr(names, 'tolist') else names)


def union(known: Vocab, others: Vocab) -> tuple[Vocab, ndarray]:
    """The known keys and then the rest; and the id there of each of the ``others``."""
    if isinstance(known._keys, _Numerals) and isinstance(others._keys, _Numerals):
        return Vocab(range(max(len(known), len(others)))), np.arange(len(others))
    keys = Vocab([*known, *(key for key in others if key not in known)])
    return keys, np.fromiter(map(keys.index, others), np.int64, len(others))


def pack(keys: Vocab) -> Tensor | int:
    """For a file: JSON in bytes, or how many there are of plain ids."""
    if isinstance(keys._keys, _Numerals):
        return len(keys)
    return torch.frombuffer(bytearray(json.dumps(list(keys)).encode()), dtype=torch.uint8)


def unpack(stored: Tensor | int) -> Vocab:
    return Vocab(range(stored) if isinstance(stored, int) else json.loads(stored.numpy().tobytes()))


class _Numerals:
    """Stands for the list ['0', '1', ...]."""

    def __init__(self, size: int) -> None:
        self._range = range(size)

    def __getitem__(self, index: Any) -> Any:
        return (
            list(map(str, self._range[index]))
            if isinstance(index, slice)
            else str(self._range[index])
        )

    def __len__(self) -> int:
        return len(self._range)

    def __iter__(self) -> Iterator[str]:
        return map(str, self._range)


class _Numbers:
    """Stands for the dictionary {'0': 0, '1': 1, ...}."""

    def __init__(self, size: int) -> None:
        self._size = size

    def __contains__(self, key: str) -> bool:
        return key.isdecimal() and len(key) < 20 and str(int(key)) == key and int(key) < self._size

    def __getitem__(self, key: str) -> int:
        if key not in self:
            raise KeyError(key)
        return int(key)
