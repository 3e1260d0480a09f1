"""How much vectors say about labels."""

import math
import os
import warnings
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy import ndarray
from torch import Tensor

from pyg_csc._utils.checks import check_choice, check_int, check_positive
from pyg_csc._utils.resources import check_memory
from pyg_csc.data import Embeddings
from pyg_csc.io.judgements import read_labels
from pyg_csc.io.vectors import as_embeddings
from pyg_csc.metrics.lookup import rows_by_id, rows_by_key

_UNLABELLED = {'-1', '-1.0', '-100', '-100.0'}  # As in PyG's data sets, and in torch's losses.


class Labelled(NamedTuple):
    rows: ndarray  # Of the vectors that have a label.
    has_label: ndarray  # [rows, labels]
    names: list[str]
    num_keys: int  # That were given a label, with a vector or not.


class F1(NamedTuple):
    """F1 scores: ``micro`` and ``macro``, as means over the splits, and ``macro_std``.

    That is NaN for one split. With one label a node, ``micro`` is the accuracy. Of ``num_items``
    labelled keys, ``num_answered`` have a vector.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> y = torch.arange(40) % 2
        >>> score = csc.metrics.node_classification(10 * torch.eye(2)[y], y)
        >>> score.micro, score.macro, score.num_items
        (1.0, 1.0, 40)
    """

    micro: float
    macro: float
    macro_std: float
    num_answered: int
    num_items: int

    @property
    def coverage(self) -> float:
        """The share of the items whose keys all have a vector."""
        return self.num_answered / self.num_items


def purity(
    vectors: Any,
    labels: Any,
    k: int = 5,
    *,
    distance: str = 'euclidean',
    max_queries: int | None = 10_000,
) -> float:
    """The share of each labelled point's ``k`` nearest others that have a label in common with it.

    Args:
        vectors: ``Embeddings``, a file of vectors, gensim's ``KeyedVectors``, or a matrix.
        labels: A label for each row, or each node if the keys are ids; a matrix of 0 and 1 with a
            column for each label; a mapping from keys to a label or a list; or a file with rows of
            a key and its labels. ``None`` and NaN are no label, and nor is -1 or -100 beside two
            or more classes that are not negative.
        k: How many neighbours.
        distance: ``'euclidean'`` or ``'cosine'``.
        max_queries: Of more points than this, a fixed sample is scored, with a warning; their
            neighbours are still sought among all. ``None`` scores all, in quadratic time.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> points = torch.tensor([[0.0], [1.0], [10.0], [11.0]])
        >>> csc.metrics.purity(points, ['a', 'a', 'b', 'c'], k=1)
        0.5
    """
    from sklearn.neighbors import NearestNeighbors

    embeddings = as_embeddings(vectors)
    rows, has_label, *_ = match_labels(embeddings, labels)
    search = NearestNeighbors(metric=check_choice('distance', distance, ('cosine', 'euclidean')))
    order = np.random.default_rng(0).permutation(len(rows))  # Ties must not follow sorted labels.
    rows, has_label = rows[order], has_label[order]
    points, queries = embeddings.vectors.numpy()[rows], np.arange(len(rows))
    check_int('k', k, 1, len(rows) - 1)
    if max_queries is None or len(rows) <= check_int('max_queries', max_queries):
        nearest = search.fit(points).kneighbors(None, k)[1]
    else:
        warnings.warn(
            f'purity is estimated from {max_queries:,} of {len(rows):,} points, with a standard '
            f'error of at most {0.5 / max_queries**0.5:.2g}: max_queries=None takes all',
            stacklevel=2,
        )
        queries = np.random.default_rng(0).choice(len(rows), max_queries, replace=False)
        nearest = search.fit(points).kneighbors(points[queries], k + 1)[1]
        itself_last = np.argsort(nearest == queries[:, None], axis=1, kind='stable')
        nearest = np.take_along_axis(nearest, itself_last[:, :k], axis=1)
    own = has_label[queries]
    return float(np.mean([(own & has_label[column]).any(axis=1) for column in nearest.T]))


def node_classification(
    vectors: Any, labels: Any, *, train_share: float = 0.5, num_splits: int = 5, seed: int = 0
) -> F1:
    """Node classification by a linear probe: one-vs-rest logistic regression on random splits.

    As in DeepWalk and node2vec, a test node is given as many labels as it truly has. ``vectors``
    and ``labels`` are as in :func:`purity`.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> data = KarateClub()[0]
        >>> emb = csc.fit(csc.models.PMI(data, 8, walk_window=3))
        >>> csc.metrics.node_classification(emb, data.y).micro > 0.5
        True
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier
    from threadpoolctl import threadpool_limits

    embeddings = as_embeddings(vectors)
    rows, y, _, num_keys = match_labels(embeddings, labels)
    x = embeddings.vectors.numpy()[rows]
    size = round(check_positive('train_share', train_share) * len(rows))
    if not 0 < size < len(rows) or y.shape[1] < 2:
        raise ValueError(
            f'train_share={train_share} of {len(rows)} nodes with {y.shape[1]} labels leaves '
            'nothing to learn or to test'
        )
    scores = []
    for split in range(check_int('num_splits', num_splits)):
        train, test = np.split(
            np.random.default_rng(check_int('seed', seed, 0) + split).permutation(len(y)), [size]
        )
        with warnings.catch_warnings(), threadpool_limits(1):  # Threads make small fits slower.
            warnings.filterwarnings('ignore', 'Label')  # A rare one may miss the training nodes.
            model = OneVsRestClassifier(LogisticRegression(max_iter=1000)).fit(x[train], y[train])
        rank = (-model.predict_proba(x[test])).argsort(axis=1).argsort(axis=1)
        guess = rank < y[test].sum(axis=1, keepdims=True)
        scores.append(
            [f1_score(y[test], guess, average=each, zero_division=0) for each in ('micro', 'macro')]
        )
    micro, macro = np.transpose(scores)
    spread = float(macro.std()) if num_splits > 1 else math.nan
    return F1(float(micro.mean()), float(macro.mean()), spread, len(rows), num_keys)


def match_labels(embeddings: Embeddings, labels: Any) -> Labelled:
    labels = read_labels(labels) if isinstance(labels, str | os.PathLike) else labels
    if isinstance(labels, Mapping):
        rows, sets = rows_by_key(embeddings, labels), _label_sets(labels.values())
        found = sorted((row, each) for row, each in zip(rows, sets, strict=True) if row >= 0)
    else:
        labels = labels.toarray() if scipy.sparse.issparse(labels) else labels
        if len(labels) != len(embeddings):
            raise ValueError(
                f'labels must have a row for each of {len(embeddings)} vectors, got {len(labels)}'
            )
        if getattr(labels, 'ndim', 1) == 2:
            labels = _columns_of(labels)
        sets = _label_sets(labels)
        found = list(zip(rows_by_id(embeddings).tolist(), sets, strict=True))
    own, num_keys = {row: each for row, each in found if each}, sum(map(bool, sets))
    if not own:
        raise ValueError(
            f'no key with a label is among those of the vectors, such as {embeddings.keys[:3]}'
        )
    texts = own.values()
    names = sorted(
        {name for each in texts for name in each},
        key=lambda name: (name.isdigit() and len(name), name),
    )
    work = f'a table of {len(names):,} labels for {len(own):,} keys'
    check_memory(3 * len(own) * len(names), work, 'give classes, and not a number for each key')
    column = {name: i for i, name in enumerate(names)}
    has_label = np.zeros((len(own), len(names)), bool)
    for i, each in enumerate(texts):
        has_label[i, [column[name] for name in each]] = True
    return Labelled(np.array(list(own)), has_label, names, num_keys)


def _columns_of(matrix: Any) -> list[Any]:
    """The labels in each row of a matrix. Sets are never taken for rows of 0 and 1."""
    matrix = matrix.numpy(force=True) if isinstance(matrix, Tensor) else np.asarray(matrix)
    if matrix.shape[1] == 1:
        return matrix[:, 0].tolist()
    if len(others := matrix[(matrix != 0) & (matrix != 1)]):
        raise ValueError(
            f'a matrix of labels must hold only 0 and 1, got {others[0]}: give labels > 0 for '
            'several labels a row, or labels.argmax(1) for one'
        )
    return [set(np.flatnonzero(row).tolist()) for row in matrix]


def _label_sets(values: Any) -> list[list[str]]:
    """The names of each item's labels, without what marks a missing one."""
    values = [_plain(value) for value in _plain(values)]
    if _are_indicators(values):
        values = [np.flatnonzero(np.array(value, float)).tolist() for value in values]
    lists = (value if isinstance(value, list | tuple | set) else [value] for value in values)
    sets = [[str(v) for v in map(_plain, each) if not _is_missing(v)] for each in lists]
    names = {name for each in sets for name in each}
    signed = {name for name in names if name.startswith('-')}
    if len(signed) != 1 or not signed <= _UNLABELLED or len(names) < 3:
        return sets
    if {name.removesuffix('.0') for name in names} == {'-1', '0', '1'}:
        raise ValueError(
            'the labels are -1, 0 and 1. If -1 is a class, add 1 to all; if it marks the nodes '
            'without one, put NaN in its place, or NA in a file'
        )
    return [[name for name in each if name not in signed] for each in sets]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, 'tolist') else value


def _is_missing(value: Any) -> bool:
    return value is None or (value == value) is not True  # NaN, and NA of pandas.


def _are_indicators(values: Collection[Any]) -> bool:
    """Whether they are lists of one length, above 1, that hold nothing but 0 and 1."""
    if not all(isinstance(value, list | tuple) for value in values):
        return False
    lengths = set(map(len, values))
    return (
        len(lengths) == 1
        and min(lengths) > 1
        and all(v in (0, 1, '0', '1') for value in values for v in value)
    )
