"""Files of analogies, series and classifications."""

from pyg_csc._utils.files import PathLike, log, read_chars
from pyg_csc.data import Question

_BREAKS = str.maketrans(',;"', '   ')


def read_questions(path: PathLike, encoding: str | None = None) -> list[Question]:
    """Reads a question a line: its words with the answer last, or ``given | right | wrong | ...``.

    A line ``: name`` starts a section, as in Google's analogies, and one with ``#`` is a comment.
    Words are split by spaces, tabs, commas or semicolons.

    Example:
        >>> from pathlib import Path
        >>> import pyg_csc as csc
        >>> _ = Path('questions.txt').write_text(': capitals\\nAthens Greece Oslo Norway\\n')
        >>> csc.io.read_questions('questions.txt')[0].answer
        'Norway'
    """
    questions, section = [], ''
    with read_chars(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if (words := line.translate(_BREAKS).split()) and words[0][0] == ':':
                section = line.strip(' \t\n:,;"')
            elif words and not words[0].startswith(('#', 'sep=')):
                if (question := _question(words, section)) is None:
                    raise ValueError(
                        f'{path}, line {number}: expected at least two words and an answer, got '
                        f'{line.strip()[:60]!r}'
                    )
                questions.append(question)
    if not questions:
        raise ValueError(f'{path} is empty: it holds no question')
    log.info(f'{path}: {len(questions):,} questions')
    return questions


def _question(words: list[str], section: str) -> Question | None:
    if '|' not in (text := ' '.join(words)):
        return Question(tuple(words[:-1]), words[-1], (), section) if len(words) > 2 else None
    given, *choices = (tuple(part.split()) for part in text.split('|'))
    if len(given) < 2 or set(map(len, choices)) not in ({1}, {2}):
        return None
    answer, *wrong = (choice[0] if len(choice) == 1 else choice for choice in choices)
    return Question(given, answer, tuple(wrong), section)
