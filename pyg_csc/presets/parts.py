"""The loss and the negatives that the presets share."""

from typing import Any

from pyg_csc._utils.checks import check_choice, check_int
from pyg_csc.loader import Samples
from pyg_csc.models import LGAL
from pyg_csc.nn.named_parts import resolve_loss, resolve_similarity
from pyg_csc.sampler import Negatives, UnigramNegatives

CONTEXTS = {'cbow': 'whole', 'skipgram': 'single'}
_FOREIGN = {  # What gensim and PyG call things.
    'alpha': 'fit(lr=)',
    'context_size': 'window=, the reach on each side',
    'epochs': 'fit(epochs=)',
    'hs': "loss='hierarchical_softmax'",
    'min_count': 'that of read_text or Corpus.from_sentences',
    'negative': 'negatives=',
    'num_negative_samples': 'negatives=',
    'sample': 'subsample=',
    'seed': 'fit(seed=)',
    'sg': "model='skipgram' or 'cbow'",
    'vector_size': 'embedding_dim=',
    'workers': 'torch.set_num_threads',
}
NEGATIVES = 5


def negative_sampling(
    samples: Samples, embedding_dim: int, model: str, negatives: Any, kwargs: dict[str, Any]
) -> LGAL:
    if name := next((key for key in kwargs if key in _FOREIGN), None):
        raise TypeError(f'there is no {name}= here: use {_FOREIGN[name]}')
    context = CONTEXTS[check_choice('model', model, CONTEXTS)]
    parts = with_loss(samples, {'context': context, 'loss': 'logistic'} | kwargs)
    if isinstance(negatives, str | Negatives):
        parts['negatives'] = negatives
    elif not parts['loss'].covers_all:
        amount = check_int('negatives', negatives)
        parts['negatives'] = UnigramNegatives(
            samples.count, amount, node_type=samples.type_numbers()
        )
    elif negatives != NEGATIVES:
        raise ValueError(
            f'negatives={negatives} has no use, as this loss covers all nodes: leave it out, or '
            "use loss='sampled_softmax'"
        )
    return LGAL(samples, embedding_dim=embedding_dim, **parts)


def with_loss(samples: Samples, parts: dict[str, Any]) -> dict[str, Any]:
    """With the loss as an instance, so that its name and an instance of it are treated alike."""
    similarity = resolve_similarity(parts.get('similarity', 'dot'))
    loss = resolve_loss(parts['loss'], similarity, samples)
    return parts | {'similarity': similarity, 'loss': loss}
