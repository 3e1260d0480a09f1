"""Questions that are answered by the word nearest to an ideal point."""

import functools
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch.nn.functional import normalize

from pyg_csc._numba.nearest import SPAN, improve
from pyg_csc._utils.checks import check_choice
from pyg_csc._utils.resources import map_in_threads
from pyg_csc.data import Question
from pyg_csc.io import read_questions
from pyg_csc.metrics.lookup import Lexicon

# From the numbers of given words and of words in an answer, to the weight of each given word in
# the ideal point; or to None, if those numbers do not fit the task.
Ideal = Callable[[int, int], list[float] | None]

_VALUES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Accuracy:
    """The result of a set of questions. One with an unknown word is not answered.

    Attributes:
        num_correct: The questions that were answered rightly,
        num_answered: that were answered,
        num_items: and that were asked.
        sections: The same for each section.

    Example:
        >>> import pyg_csc as csc
        >>> emb = csc.data.Embeddings('abcd', [[1, 0], [1, 1], [3, 0], [3, 1]])
        >>> result = csc.metrics.analogies(emb, [('a', 'b', 'c', 'd'), ('a', 'b', 'x', 'y')])
        >>> result.num_correct, result.num_answered, result.num_items
        (1, 1, 2)
    """

    num_correct: int
    num_answered: int
    num_items: int
    sections: dict[str, 'Accuracy'] = field(default_factory=dict, repr=False)

    @property
    def accuracy(self) -> float:
        """Among the answered questions; NaN if there are none."""
        return self.num_correct / self.num_answered if self.num_answered else math.nan

    @property
    def coverage(self) -> float:
        """The share of the items whose keys all have a vector."""
        return self.num_answered / self.num_items

    def __str__(self) -> str:
        return (
            f'{self.accuracy:.1%} of {self.num_answered:,} questions ({self.coverage:.0%} coverage)'
        )


def analogies(
    vectors: Any,
    questions: Any,
    *,
    distance: str = 'cosine',
    restrict_vocab: int | None = None,
    ignore_case: bool = True,
    center: bool = False,
) -> Accuracy:
    """Accuracy on word analogies: a is to b as c is to the other word nearest to b - a + c.

    A question that gives only a and b chooses the pair whose difference is nearest to b - a. With
    the cosine, vectors are first scaled to length 1, and the score is gensim's.

    Reference: Section 2 of `Hashimoto et al., 2015 <https://arxiv.org/abs/1509.05808>`_.

    Args:
        vectors: ``Embeddings``, a file of vectors, or gensim's ``KeyedVectors``.
        questions: A file for :func:`pyg_csc.io.read_questions`; or a sequence of ``Question``, or
            of tuples of words with the answer last.
        distance: ``'cosine'`` or ``'euclidean'``.
        restrict_vocab: Use only this many leading keys, in questions and as answers.
        ignore_case: Whether ``Paris`` is ``paris``.
        center: Whether to move the mean vector to the origin, on which the cosine depends.

    Example:
        >>> import pyg_csc as csc
        >>> words = ['man', 'woman', 'king', 'queen', 'apple']
        >>> emb = csc.data.Embeddings(words, [[1, 0], [1, 1], [3, 0], [3, 1], [-1, 0]])
        >>> csc.metrics.analogies(emb, [('man', 'woman', 'king', 'queen')]).accuracy
        1.0
    """
    return _ask(_parallelogram, questions, distance, vectors, restrict_vocab, ignore_case, center)


def series(
    vectors: Any,
    questions: Any,
    *,
    distance: str = 'cosine',
    restrict_vocab: int | None = None,
    ignore_case: bool = True,
    center: bool = False,
) -> Accuracy:
    """Accuracy on series completion: the answer is the word nearest to the last plus the mean step.

    The arguments are those of :func:`analogies`.

    Example:
        >>> import pyg_csc as csc
        >>> emb = csc.data.Embeddings(['one', 'two', 'three', 'ten'], [[1], [2], [3], [10]])
        >>> csc.metrics.series(emb, [('one', 'two', 'three')], distance='euclidean').accuracy
        1.0
    """
    return _ask(_next_step, questions, distance, vectors, restrict_vocab, ignore_case, center)


def classification(
    vectors: Any,
    questions: Any,
    *,
    distance: str = 'cosine',
    restrict_vocab: int | None = None,
    ignore_case: bool = True,
    center: bool = False,
) -> Accuracy:
    """Accuracy on classification questions: the answer is the word nearest to the centroid.

    The arguments are those of :func:`analogies`.

    Example:
        >>> import pyg_csc as csc
        >>> words = ['cat', 'dog', 'fox', 'car']
        >>> emb = csc.data.Embeddings(words, [[4, 1], [4, 2], [3, 1], [0, 1]])
        >>> csc.metrics.classification(emb, [('cat', 'dog', 'fox')]).accuracy
        1.0
    """
    return _ask(_centroid, questions, distance, vectors, restrict_vocab, ignore_case, center)


def _parallelogram(given: int, answer: int) -> list[float] | None:
    return {(3, 1): [-1.0, 1, 1], (2, 2): [-1.0, 1]}.get((given, answer))


def _next_step(given: int, answer: int) -> list[float] | None:
    return (
        [-1 / (given - 1), *[0] * (given - 2), given / (given - 1)] if given > answer == 1 else None
    )


def _centroid(given: int, answer: int) -> list[float] | None:
    return [1 / given] * given if given >= answer == 1 else None


def _ask(ideal: Ideal, questions: Any, distance: str, *lookup: Any) -> Accuracy:
    """Answers the questions. ``lookup`` holds the arguments of a ``Lexicon``."""
    lexicon = Lexicon(*lookup)
    is_cosine = check_choice('distance', distance, ('cosine', 'euclidean')) == 'cosine'
    vectors = normalize(lexicon.vectors) if is_cosine else lexicon.vectors - lexicon.vectors.mean(0)
    questions = _as_questions(questions)
    find, ideal = functools.cache(lexicon.find), functools.cache(ideal)
    is_right: dict[int, bool] = {}
    # The open questions lie end to end: a list for each would wake the garbage collector.
    answers: dict[int, int] = {}
    sizes: list[int] = []
    words: list[int] = []
    shares: list[float] = []
    for i, (given, answer, wrong, _) in enumerate(questions):
        rows, width = list(map(find, given)), 1 if isinstance(answer, str) else len(answer)
        options = (answer, *wrong) if wrong else ()
        choices = [list(map(find, [c] if isinstance(c, str) else c)) for c in options]
        weights = ideal(len(rows), width)
        if weights is None or (set(map(len, choices)) != {width} if wrong else width > 1):
            raise ValueError(
                f'question {i} has too many or too few words for this task: {questions[i][:3]}'
            )
        if not wrong and -1 not in rows and (row := find(answer)) >= 0:
            answers[i] = row
            sizes.append(len(rows))
            words += rows
            shares += weights
        elif wrong and min(map(min, [rows, *choices])) >= 0:
            point = torch.tensor(weights) @ vectors[rows]
            is_right[i] = _is_first_best(point, vectors[torch.tensor(choices)], is_cosine)
    if answers:
        winner = _nearest(vectors, lexicon.kind, *_padded(sizes, words, shares), is_cosine)
        is_right.update(zip(answers, (winner == list(answers.values())).tolist(), strict=True))

    sections: dict[str, list[bool | None]] = {}
    for i, question in enumerate(questions):
        sections.setdefault(question.section, []).append(is_right.get(i))
    scores = {
        name: Accuracy(own.count(True), len(own) - own.count(None), len(own))
        for name, own in sections.items()
    }
    return Accuracy(sum(is_right.values()), len(is_right), len(questions), scores)


def _is_first_best(point: torch.Tensor, choices: torch.Tensor, is_cosine: bool) -> bool:
    """Each choice is a vector, or two whose difference counts."""
    options = choices[:, 0] if choices.size(1) == 1 else choices[:, 1] - choices[:, 0]
    score = normalize(options) @ point if is_cosine else -(options - point).norm(dim=1)
    return bool(score[0] > score[1:].max())


def _padded(sizes: list[int], words: list[int], shares: list[float]) -> tuple[ndarray, ndarray]:
    """Rows of words and their weights, filled up to a multiple of 3 with the first at weight 0."""
    is_given = np.arange(-(-max(sizes) // 3) * 3) < np.c_[sizes]
    word, weight = np.zeros(is_given.shape, np.int64), np.zeros(is_given.shape, np.float32)
    word[is_given], weight[is_given] = words, shares
    return np.where(is_given, word, word[:, :1]), weight


def _nearest(
    vectors: torch.Tensor, kind: ndarray, given: ndarray, weight: ndarray, is_cosine: bool
) -> ndarray:
    """The kind of each question's nearest key. Questions share words, and so their products."""
    words, rows = np.unique(given, return_inverse=True)
    offset = vectors.new_zeros(len(vectors)) if is_cosine else -vectors.square().sum(dim=1) / 2
    best, winner = np.full(len(given), -np.inf, np.float32), np.full(len(given), -1)
    parts = [slice(i, i + 1024) for i in range(0, len(given), 1024)]
    step = max(_VALUES_AT_ONCE // len(words), SPAN)

    def improve_part(candidates: tuple[ndarray, ndarray, ndarray, int], part: slice) -> None:
        asked = (rows[part], weight[part], given[part])
        improve(*candidates, asked, best[part], winner[part], np.empty(SPAN, np.float32))

    for start in range(0, len(vectors), step):
        product = (vectors[words] @ vectors[start : start + step].T).numpy()
        candidates = (product, offset[start : start + step].numpy(), kind, start)
        map_in_threads(functools.partial(improve_part, candidates), parts)
    return np.where(winner < 0, -1, kind[winner])


def _as_questions(questions: Any) -> list[Question]:
    if isinstance(questions, str | os.PathLike):
        return read_questions(questions)
    found = []
    for each in questions:
        if not isinstance(each, Question):
            words = each.split() if isinstance(each, str) else list(map(str, each))
            each = Question(words[:-1], ''.join(words[-1:]))
        found.append(each)
    if not found:
        raise ValueError('questions is empty: give at least one')
    return found
