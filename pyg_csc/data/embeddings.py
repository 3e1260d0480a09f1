import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from pyg_csc._utils.checks import check_int
from pyg_csc._utils.files import PathLike, format_suffix
from pyg_csc.data.search import cosines, largest
from pyg_csc.data.vocab import Vocab
from pyg_csc.data.word2vec_format import write_word2vec

_COSINES_AT_ONCE = 1 << 23


def _or_topn_second(method: Callable[..., Any]) -> Callable[..., Any]:
    """Reads ``most_similar(key, 5)`` as ``topn=5``. gensim's second place holds keys."""

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 3 and 'topn' not in kwargs and _is_count(args[2]):
            return method(*args[:2], topn=args[2], **kwargs)
        return method(*args, **kwargs)

    return call


class Embeddings:
    """A vector for each key. ``emb['king']`` looks one up, and ``emb[7]`` means ``emb['7']``.

    Args:
        keys: Distinct words or node names.
        vectors: A row for each key. They are kept as float32, on the CPU.
        losses: The mean training loss of each epoch, where known.
        backend: What trained the vectors, ``'numba'`` or ``'torch'``, where known.

    Example:
        >>> import pyg_csc as csc
        >>> emb = csc.data.Embeddings(['cat', 'dog', 'car'], [[3, 4], [4, 3], [-1, 0]])
        >>> emb['cat']
        tensor([3., 4.])
        >>> [key for key, cosine in emb.most_similar('cat')]
        ['dog', 'car']
    """

    def __init__(
        self,
        keys: Iterable[Any],
        vectors: Any,
        *,
        losses: Sequence[float] = (),
        backend: str | None = None,
    ) -> None:
        self.keys = keys if isinstance(keys, Vocab) else Vocab(keys)
        self.vectors: Tensor = torch.as_tensor(vectors).detach().to('cpu', torch.float32)
        self.losses = list(losses)
        self.backend = backend
        self._is_replica = False  # On the ranks after the first, under torchrun.
        self._check_shape()

    def of_type(self, node_type: str) -> 'Embeddings':
        """The nodes of one type of a typed graph, in its order, with ``'author:7'`` as ``'7'``.

        Example:
            >>> import pyg_csc as csc
            >>> emb = csc.data.Embeddings(['user:ann', 'item:tea', 'user:bo'], [[1], [2], [3]])
            >>> emb.of_type('user').keys
            Vocab(['ann', 'bo'])
        """
        rows = self._rows_of(node_type)
        keys = [self.keys[i][len(node_type) + 1 :] for i in rows.tolist()]
        part = Embeddings(keys, self.vectors[rows], losses=self.losses, backend=self.backend)
        part._is_replica, part.keys._has_graph_order = self._is_replica, self.keys._has_graph_order
        return part

    def _rows_of(self, node_type: str) -> Tensor:
        if not len(rows := self.keys.rows_of_type(node_type)):
            types = list(dict.fromkeys(key.split(':')[0] for key in self.keys if ':' in key))[:20]
            found = f'the types are {types}' if types else "no key has a type, as 'author:7' has"
            raise ValueError(f'no key has the type {node_type!r}: {found}')
        return torch.from_numpy(rows)

    @_or_topn_second
    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        *,
        node_type: str | None = None,
    ) -> Any:
        """The ``topn`` keys nearest to a key, a vector or a list of either, each with its cosine.

        As in gensim, keys are scaled to length 1 and vectors are not; all are added, and those in
        ``negative`` taken away; and an item ``(key, weight)`` has that weight, in either list. No
        key that was given is listed. ``clip_start`` and ``clip_end`` search only the keys between
        them, ``restrict_vocab`` only the first ones, and ``node_type`` only those of one type.
        ``topn=None`` gives their cosines, as a tensor.

        A number or ``None`` in the second place is ``topn``, unless that is given too.

        Example:
            >>> import pyg_csc as csc
            >>> emb = csc.data.Embeddings('abcd', [[1, 0], [1, 1], [1, 2], [1, -3]])
            >>> emb.most_similar('a', 1)[0][0], emb.most_similar(['a'], ['b'], 1)[0][0]
            ('b', 'd')
        """
        terms = [*_weighted(positive, 1), *_weighted(negative, -1)]
        if not terms:
            raise ValueError('positive is empty: give a key or a vector')
        if len(terms) == 1 and terms[0][1] == 1 and isinstance(terms[0][0], str):
            vector: Any = self[terms[0][0]]  # Its length does not matter.
        else:
            vector = sum(weight * self._term(term) for term, weight in terms)
        given = {self.keys.index(_plain(term)) for term, _ in terms if not _is_vector(term)}
        ids = self._candidates(node_type, restrict_vocab, clip_start, clip_end)
        return self._search(vector[None], [given], topn, ids)[0]

    def most_similar_to_each(
        self,
        queries: Any,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
        node_type: str | None = None,
    ) -> list[list[tuple[str, float]]]:
        """:meth:`most_similar` for each of many keys or vectors, far faster than one at a time.

        Example:
            >>> import pyg_csc as csc
            >>> emb = csc.data.Embeddings('abc', [[1, 0], [1, 1], [0, 1]])
            >>> [key for ((key, _),) in emb.most_similar_to_each(['a', 'c'], topn=1)]
            ['b', 'b']
        """
        is_vector = _is_vector(queries) and queries.ndim == 1 and len(queries) > 0
        is_one = isinstance(queries, str | Integral) or (
            is_vector and isinstance(queries[0].item(), float)  # Whole numbers are keys.
        )
        queries, found = [queries] if is_one else list(queries), []
        ids, topn = self._candidates(node_type, restrict_vocab), check_int('topn', topn, 0)
        step = max(_COSINES_AT_ONCE // max(len(self), 1), 64)
        for part in (queries[start : start + step] for start in range(0, len(queries), step)):
            vectors = torch.stack([self._term(query) for query in part])
            given = [set() if _is_vector(q) else {self.keys.index(_plain(q))} for q in part]
            found += self._search(vectors, given, topn, ids)
        return found

    def _candidates(
        self, node_type: str | None, first: int | None, start: int = 0, end: int | None = None
    ) -> range | Tensor:
        """The rows to search."""
        ids = range(len(self)) if node_type is None else self._rows_of(node_type)
        if first is None:
            end = None if end is None else check_int('clip_end', end)
            return ids[check_int('clip_start', start, 0) : end]
        if start or end is not None:
            raise ValueError('restrict_vocab is clip_end with a clip_start of 0: leave it out')
        return ids[: check_int('restrict_vocab', first)]

    def _search(
        self, queries: Tensor, given: list[set[int]], topn: int | None, ids: range | Tensor
    ) -> Any:
        """Lengths are computed anew, since the vectors may have been changed in place."""
        rows = self.vectors[slice(ids.start, ids.stop) if isinstance(ids, range) else ids]
        cosine = cosines(queries, rows)
        if topn is None:
            return cosine
        amount = min(check_int('topn', topn, 0) + max(map(len, given)), len(rows))
        found = []
        for own, values, places in zip(given, *largest(cosine, amount), strict=True):
            pairs = ((int(ids[i]), value) for i, value in zip(places, values, strict=True))
            found.append([(self.keys[i], value) for i, value in pairs if i not in own][:topn])
        return found

    def similarity(self, a: Any, b: Any) -> float:
        """The cosine of two keys or vectors."""
        return float(torch.cosine_similarity(self._term(a), self._term(b), dim=0, eps=1e-30))

    def _term(self, term: Any) -> Tensor:
        if not _is_vector(term):
            return normalize(self[term], dim=0)
        if term.shape != self.vectors.shape[1:]:
            raise ValueError(
                f'a vector must have shape [{self.vectors.size(1)}], got {list(term.shape)}'
            )
        return self.vectors.new_tensor(term.tolist())

    def save(self, path: PathLike, *, binary: bool | None = None) -> None:
        """Writes word2vec's text format, or its binary one if the name ends in ``.bin``.

        Both give back every float exactly. A further ``.gz``, ``.bz2`` or ``.xz`` compresses. An
        existing file is replaced only once the new one is whole. Of the results of one ``fit``
        under ``torchrun``, only the first process's is written. In a ``.csv``, what a spreadsheet
        would run as a formula gets an apostrophe, which ``read_vectors`` takes off.

        Raises:
            ValueError: A key is empty or holds a space, tab or line break, which neither format
                can store; or a vector is not finite.
        """
        self._check_shape()
        if self._is_replica:
            return
        if binary is None:
            binary = format_suffix(path) == '.bin'
        write_word2vec(path, self.keys, self.vectors.float().numpy(force=True), binary)

    def _check_shape(self) -> None:
        shape = list(self.vectors.shape)
        if len(shape) != 2 or shape[0] != len(self.keys) or shape[1] == 0:
            raise ValueError(f'vectors must have a row for each of {len(self)} keys, got {shape}')

    def __getitem__(self, key: Any) -> Tensor:
        """The vector of a key, or a row for each key of a list."""
        if isinstance(key := _plain(key), list):
            return self.vectors[[self.keys.index(each) for each in key]]
        return self.vectors[self.keys.index(key)]

    def __contains__(self, key: object) -> bool:
        return key in self.keys

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __repr__(self) -> str:
        return f'Embeddings(keys={len(self)}, dim={self.vectors.size(1)})'


def of_nodes(keys: Iterable[Any], vectors: Any, backend: str | None = None) -> Embeddings:
    """Vectors whose rows are in the order of a graph's nodes, whatever their names."""
    result = Embeddings(keys, vectors, backend=backend)
    result.keys = copy.copy(result.keys)
    result.keys._has_graph_order = True
    return result


def _weighted(terms: Any, sign: int) -> list[tuple[Any, float]]:
    if not isinstance(terms, list | tuple | set) and getattr(terms, 'ndim', 0) != 2:
        terms = [] if terms is None else [terms]
    return [(t[0], t[1]) if isinstance(t, tuple | list) else (t, sign) for t in terms]


def _is_count(value: Any) -> bool:
    return value is None or isinstance(_plain(value), Integral)


def _is_vector(term: Any) -> bool:
    return isinstance(term, Tensor | np.ndarray) and term.ndim > 0


def _plain(key: Any) -> Any:
    return key.tolist() if isinstance(key, Tensor | np.ndarray) else key
