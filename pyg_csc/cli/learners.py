"""The models of ``embed``: what each reads, which options it takes, and how it is built."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pyg_csc as csc

_SAMPLED = ('embedding_dim', 'window', 'negatives')
_WORDS = (*_SAMPLED, 'subsample')
_WALKS = (*_SAMPLED, 'p', 'q', 'walk_length', 'walks_per_node')
_MASKED = ('embedding_dim', 'num_layers', 'mask_rate')


class Learner(NamedTuple):
    build: Callable[..., Any]  # From the input and the options to a model, or to its vectors.
    options: tuple[str, ...]
    epochs: int | None = None  # By default as in fit.
    is_trained: bool = True


def _preset(name: str, **fixed: Any) -> Callable[..., Any]:
    return lambda content, **options: getattr(csc.presets, name)(content, **fixed, **options)


def _roles(data: Any, **options: Any) -> Any:
    return csc.models.Roles(**options)(data)


# By model, and then by the kind of input.
LEARNERS: dict[str, dict[str, Learner]] = {
    'cbow': {'text': Learner(_preset('word2vec'), _WORDS)},
    'skipgram': {'text': Learner(_preset('word2vec', model='skipgram'), _WORDS)},
    'awe': {'text': Learner(_preset('awe'), _WORDS)},
    'bert': {'text': Learner(_preset('bert'), _MASKED)},
    'vit': {'images': Learner(_preset('vit'), (*_MASKED, 'patch_size', 'num_codes'))},
    'node2vec': {'graph': Learner(_preset('node2vec'), _WALKS, epochs=1)},
    'node2vec-cbow': {'graph': Learner(_preset('node2vec', model='cbow'), _WALKS, epochs=1)},
    'roles': {'graph': Learner(_roles, ('embedding_dim', 'num_rounds', 'seed'), is_trained=False)},
}
DEFAULTS = {'text': 'cbow', 'graph': 'node2vec', 'images': 'vit'}
