"""The built-in tokenizers. No token of theirs spans white space."""

import unicodedata
from collections.abc import Callable

import regex

# Chinese and Japanese are written without spaces, so their characters stand alone.
_ALONE = r'[\p{Han}\p{Hiragana}]'
_RUN = rf'[[\p{{L}}\p{{N}}_]--{_ALONE}][\w--{_ALONE}]*'  # Marks and joiners do not start one.
_WORD = regex.compile(rf"{_ALONE}\p{{M}}*|{_RUN}(?:'{_RUN})*", regex.VERSION1)


def words(text: str) -> list[str]:
    """Lower-cased runs of letters, marks, digits and ``_``, with any apostrophes inside them."""
    text = text.lower()
    if text.isascii() and text.isalnum():
        return [text]
    return _WORD.findall(unicodedata.normalize('NFC', text).replace('’', "'"))


TOKENIZERS: dict[str, Callable[[str], list[str]]] = {'words': words, 'whitespace': str.split}
