"""Anybody's vectors, and how words are found among their keys."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import numpy as np
import torch

from pyg_csc._utils.checks import check_int
from pyg_csc.data import Embeddings
from pyg_csc.io.vectors import as_embeddings


def rows_by_id(embeddings: Embeddings) -> np.ndarray:
    """The row of each node. Keys that are the ids in another order, as in a file, are followed.

    Raises where a node's number may mean its row as well as its key.
    """
    keys, rows = embeddings.keys, np.arange(len(embeddings))
    if not all(key.isdecimal() for key in keys) or all(int(a) < int(b) for a, b in pairwise(keys)):
        return rows
    are_ids = all(i in keys for i in range(len(keys)))
    if are_ids == keys._has_graph_order:
        raise ValueError(
            f'the keys are numbers out of order, as in {keys[:3]}, so node i may be row i or a '
            'key. Give the vectors in the order of the nodes: emb.vectors for the first, or '
            'emb[sorted(emb.keys, key=int)] for the second'
        )
    return np.array([keys.index(i) for i in range(len(keys))]) if are_ids else rows


def rows_by_key(embeddings: Embeddings, keys: Iterable[Any]) -> list[int]:
    """The row of each key, or -1 if it has no vector."""
    return [embeddings.keys.index(key) if key in embeddings else -1 for key in keys]


class Lexicon:
    """The first keys of an embedding. Of those that differ only in case, a word means the first.

    Attributes:
        kind: For each key, the row of that first one.
    """

    def __init__(
        self, vectors: Any, restrict_vocab: int | None, ignore_case: bool, center: bool
    ) -> None:
        embeddings, self._ignore_case = as_embeddings(vectors), ignore_case
        size = None if restrict_vocab is None else check_int('restrict_vocab', restrict_vocab)
        self.vectors: torch.Tensor = embeddings.vectors[:size]
        if center:
            self.vectors = self.vectors - self.vectors.mean(dim=0)
        self._rows: dict[str, int] = {}
        keys = map(self._plain, embeddings.keys[:size])
        self.kind = np.array([self._rows.setdefault(key, i) for i, key in enumerate(keys)])

    def find(self, word: object) -> int:
        """Its row, or -1."""
        return self._rows.get(self._plain(str(word)), -1)

    def _plain(self, word: str) -> str:
        return normalize('NFC', word.upper() if self._ignore_case else word)
