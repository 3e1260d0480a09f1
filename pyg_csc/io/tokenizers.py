"""From a line to its tokens. No token of the built-in tokenizers spans white space."""

import copy
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import regex
import torch

from pyg_csc._utils.checks import check_choice, check_type, need
from pyg_csc._utils.files import PathLike, read_chars
from pyg_csc.data import Corpus, Vocab

Tokenizer = Callable[[str], Iterable[str]]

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


TOKENIZERS: dict[str, Tokenizer] = {'words': words, 'whitespace': str.split}


def resolve_tokenizer(tokenizer: Any) -> Tokenizer:
    """Takes a name, a function, or a tokenizer of ``transformers`` or of ``tokenizers``."""
    if isinstance(tokenizer, str) and tokenizer.startswith('{'):  # From portable.
        tokenizer = _from_json(tokenizer, 'the stored tokenizer')
    if hasattr(tokenizer, 'tokenize'):
        return tokenizer.tokenize
    if hasattr(tokenizer, 'no_truncation'):
        return partial(_pieces, _whole(tokenizer))
    return (
        tokenizer
        if callable(tokenizer)
        else TOKENIZERS[check_choice('tokenizer', tokenizer, TOKENIZERS)]
    )


def load_tokenizer(path: PathLike) -> Any:
    """Reads a Hugging Face ``tokenizer.json``."""
    with read_chars(path) as file:
        return _from_json(file.read(), path)


def portable(tokenizer: Any) -> Any:
    """A tokenizer of Hugging Face as its JSON, for a file. Any other stays as it is."""
    inner = getattr(tokenizer, 'backend_tokenizer', tokenizer)
    return _whole(inner).to_str() if hasattr(inner, 'no_truncation') else tokenizer


def _from_json(text: str, origin: object) -> Any:
    tokenizers = need('tokenizers', 'tokenizers', 'a tokenizer.json')
    try:
        return tokenizers.Tokenizer.from_str(text)
    except Exception as error:  # The library raises no narrower kind.
        raise ValueError(f'{origin} is not a Hugging Face tokenizer: {error}') from None


def _whole(tokenizer: Any) -> Any:
    """Saved ones often cut and pad their output."""
    whole = copy.deepcopy(tokenizer)
    whole.no_truncation()
    whole.no_padding()
    return whole


def in_ids_of(tokenizer: Any, corpus: Corpus, size: int) -> Corpus:
    """The corpus renumbered to the ``size`` ids of a model of ``transformers``."""
    names = {i: token for token, i in tokenizer.get_vocab().items()}
    vocab = Vocab(names.get(i, f'<no token {i}>') for i in range(size))
    for key in check_type('corpus', corpus, Corpus, 'a Corpus').vocab:
        if key not in vocab:
            raise ValueError(
                f'the tokenizer has no token {key!r}: read the text with it, as '
                'read_text(path, min_count=1, tokenizer=tokenizer)'
            )
    ids = torch.tensor([vocab.index(key) for key in corpus.vocab], dtype=torch.int32)
    return Corpus(ids[corpus.ids], corpus.offsets, vocab)


def _pieces(tokenizer: Any, text: str) -> list[str]:
    return tokenizer.encode(text, add_special_tokens=False).tokens
