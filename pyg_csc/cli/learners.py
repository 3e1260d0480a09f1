"""The models of ``embed``: what each reads, which options it takes, and how it is built."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pyg_csc as csc

_SAMPLED = ('embedding_dim', 'window', 'negatives')
_WORDS = (*_SAMPLED, 'subsample')
_WALK = ('p', 'q', 'walk_length', 'walks_per_node')
_WALKS = (*_WORDS, *_WALK)
_MASKED = ('embedding_dim', 'num_layers', 'mask_rate')


class Learner(NamedTuple):
    build: Callable[..., Any]  # From the data and the options to a model for fit, or vectors.
    options: tuple[str, ...]
    is_trained: bool = True  # Whether it takes epochs and a learning rate.
    count: Callable[..., Any] = lambda content: content  # From the input to the model's data,
    counting: tuple[str, ...] = ()  # with these options.


def _preset(name: str, **fixed: Any) -> Callable[..., Any]:
    return lambda content, **options: getattr(csc.presets, name)(content, **fixed, **options)


def _metapath2vec(data: Any, metapath: tuple[str, ...] = (), **options: Any) -> Any:
    paths = [[name.strip() for name in path.split(',')] for path in metapath]
    return csc.presets.metapath2vec(data, metapath=list(map(_steps, paths)) or None, **options)


def _steps(path: list[str]) -> list[Any]:
    """Node types; or, if a relation is in brackets between each two, edge types."""
    if len(path) < 3 or len(path) % 2 == 0 or any(r[:1] + r[-1:] != '[]' for r in path[1::2]):
        return path
    return [[path[i - 1], path[i][1:-1], path[i + 1]] for i in range(1, len(path), 2)]


def _roles(data: Any, **options: Any) -> Any:
    return csc.models.Roles(**options)(data)


def _counted(name: str, *own: str) -> dict[str, Learner]:
    """A model of counts, with how each kind of input is counted for it."""

    def learner(count: Callable[..., Any], *counting: str) -> Learner:
        def build(data: Any, **options: Any) -> Any:
            return getattr(csc.models, name)(data, **options)

        return Learner(build, ('embedding_dim', *own), name != 'PMI', count, counting)

    return {
        'text': learner(_count_text, 'window'),
        'images': learner(_count_images, 'window', 'patch_size', 'num_codes'),
        'graph': learner(_count_walks, 'window', *_WALK, 'seed'),
        'counts': learner(lambda data: data),
    }


def _count_text(corpus: Any, window: int = 10) -> Any:
    return csc.transforms.TextToGraph(window, distance_weighting=True)(corpus)


def _count_images(images: Any, **options: Any) -> Any:
    return csc.transforms.ImagesToGraph(**options)(images)


def _count_walks(data: Any, **options: Any) -> Any:
    return csc.transforms.WalksToGraph(**options)(data)


def _walk_pmi(data: Any, window: int = 10, **options: Any) -> Any:
    return csc.models.PMI(data, walk_window=window, **options)


# By model, and then by the kind of input.
LEARNERS: dict[str, dict[str, Learner]] = {
    'cbow': {'text': Learner(_preset('word2vec'), _WORDS)},
    'skipgram': {'text': Learner(_preset('word2vec', model='skipgram'), _WORDS)},
    'grams': {'text': Learner(_preset('grams'), (*_WORDS, 'gram_depth'))},
    'awe': {'text': Learner(_preset('awe'), _WORDS)},
    'bert': {'text': Learner(_preset('bert'), _MASKED)},
    'vit': {'images': Learner(_preset('vit'), (*_MASKED, 'patch_size', 'num_codes'))},
    'node2vec': {'graph': Learner(_preset('node2vec'), _WALKS)},
    'node2vec-cbow': {'graph': Learner(_preset('node2vec', model='cbow'), _WALKS)},
    'metapath2vec': {
        'graph': Learner(_metapath2vec, (*_WORDS, 'walk_length', 'walks_per_node', 'metapath'))
    },
    'roles': {'graph': Learner(_roles, ('embedding_dim', 'num_rounds', 'seed'), is_trained=False)},
    'regression': _counted('MetricRegression', 'theta'),
    'glove': _counted('GloVe', 'cap', 'form'),
    'sne': _counted('SNE'),
    'pmi': _counted('PMI', 'shift', 'centered')
    | {'graph': Learner(_walk_pmi, ('embedding_dim', 'window', 'shift'), is_trained=False)},
}
DEFAULTS = {'text': 'cbow', 'graph': 'node2vec', 'images': 'vit', 'counts': 'regression'}

# What builds a class of model from each kind of input, where its samples do not tell.
COUNTED = {'MetricRegression': 'regression', 'GloVe': 'glove', 'SNE': 'sne', 'PMI': 'pmi'}
