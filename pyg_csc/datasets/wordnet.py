"""Multiple-choice questions from WordNet's nouns. They are this library's, and not a paper's."""

import random
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc._utils.files import PathLike, read_chars
from pyg_csc.data import Question

_HYPERNYM, _HOLONYM = '@', '#p'
_WRONG = 4


def wordnet_questions(
    task: str,
    folder: PathLike = '/usr/share/wordnet',
    *,
    keys: Container[str] | None = None,
    seed: int = 0,
) -> list[Question]:
    """Questions for :func:`pyg_csc.metrics.series` or :func:`pyg_csc.metrics.classification`.

    A series runs from a whole through its parts, as in body, arm, hand, *finger*, or from a kind
    down to ever narrower ones. A classification gives three of a kind, and asks for a fourth. Each
    word stands for its first sense. The four wrong choices are answers to other questions, from
    outside the family of the right one.

    Args:
        task: ``'series'`` or ``'classification'``.
        folder: WordNet 3's ``dict``, with ``data.noun`` and ``index.noun``. The default is where
            Debian's ``wordnet-base`` puts it.
        keys: Use only these words, such as a corpus's ``vocab``.
        seed: Fixes the choices.

    Example:
        >>> import pyg_csc as csc
        >>> questions = csc.datasets.wordnet_questions('series')  # doctest: +SKIP
        >>> len(questions[0].wrong)  # doctest: +SKIP
        4
    """
    check_choice('task', task, ('series', 'classification'))
    word, above = _read(Path(folder))
    word = {synset: name for synset, name in word.items() if keys is None or name in keys}
    draw, chains = random.Random(check_int('seed', seed, 0)), []
    if task == 'series':
        for link, section in ((_HOLONYM, 'parts'), (_HYPERNYM, 'kinds')):
            for synset in word:
                chain = [synset]
                while len(chain) < 4 and (
                    parents := [s for s in above[link][chain[0]] if s in word]
                ):
                    chain.insert(0, parents[0])
                chains += [(chain, chain[0], link, section)] * (len(set(chain)) == 4)
    else:
        members = defaultdict(list)
        for synset in word:
            for parent in above[_HYPERNYM][synset]:
                members[parent].append(synset)
        chains = [
            (draw.sample(own, 4), kind, _HYPERNYM, 'kinds')
            for kind, own in members.items()
            if len(own) >= 4
        ]

    answers, questions = sorted({chain[-1] for chain, *_ in chains}), []
    for chain, family, link, section in chains:
        others = draw.sample(answers, min(len(answers), 10 * _WRONG))
        wrong = [
            word[s] for s in others if s not in chain and family not in _ancestors(s, above[link])
        ]
        if len(wrong) >= _WRONG:
            given = tuple(word[synset] for synset in chain[:-1])
            questions.append(Question(given, word[chain[-1]], tuple(wrong[:_WRONG]), section))
    return questions


def _read(folder: Path) -> tuple[dict[str, str], dict[str, dict[str, list[str]]]]:
    """The plain word that names each synset, if it is its first sense; and the links upward."""
    if not all((folder / f'{name}.noun').is_file() for name in ('data', 'index')):
        raise FileNotFoundError(
            f"{folder} has no data.noun and index.noun: name WordNet 3's dict folder"
        )
    word: dict[str, str] = {}
    above: dict[str, dict[str, list[str]]] = {
        link: defaultdict(list) for link in (_HYPERNYM, _HOLONYM)
    }
    try:
        first = {row[0]: row[-int(row[2])] for row in _rows(folder / 'index.noun')}
        for synset, _, _, count, *rest in _rows(folder / 'data.noun'):
            names, links = rest[: 2 * int(count, 16) : 2], rest[2 * int(count, 16) + 1 :]
            if plain := [name for name in names if name.isalpha() and first.get(name) == synset]:
                word[synset] = plain[0]
            for link, target in zip(links[::4], links[1::4], strict=True):
                if link in above:
                    above[link][synset].append(target)
    except (ValueError, IndexError):
        raise ValueError(f"{folder} does not hold WordNet 3's files, or they are damaged") from None
    return word, above


def _rows(path: Path) -> Iterator[list[str]]:
    with read_chars(path, 'latin-1') as file:  # The licence is indented, and a gloss follows "|".
        yield from (line.partition('|')[0].split() for line in file if not line[0].isspace())


def _ancestors(synset: str, above: dict[str, list[str]]) -> set[str]:
    found, fresh = set(), {synset}
    while fresh:
        found |= fresh
        fresh = {parent for each in fresh for parent in above[each]} - found
    return found
