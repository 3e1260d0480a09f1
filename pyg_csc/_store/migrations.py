"""All that is special about the model files of earlier formats. No other package knows of them.

Format 1 has no description, and its run lists some settings without the parts that own them.
Format 2 differs from 3 only in its default epochs and learning rates, and in having no checksum.
Format 3 differs from 4 only in CBOW's steps, and in its default learning rates.
A run keeps the number of the format that it began in, also when it is saved again.
"""

import math
from typing import Any

from pyg_csc._store.container import FORMATS
from pyg_csc._store.descriptions import Description, checksum

_OWNERS = {
    'samples': 'window subsample shrink exclude_self walk_length walks_per_node p q num_neighbors '
    'mask_rate',
    'negatives': 'amount power',
    'similarity': 'temperature',
    'aggr': 'literal',
    'data': 'num_zeros',
}
_RENAMED = {key: f'{owner}.{key}' for owner, keys in _OWNERS.items() for key in keys.split()}


def upgrade_run(run: dict[str, Any], file_format: int) -> dict[str, Any]:
    """The fields of a stored run, with those that let it go on as it began."""
    if file_format == 1:
        config = _config_of_format_1(run.pop('sampling'))
        run = run | {'config': config, 'format': 1}
    began_in = run.get('format', FORMATS['model'])
    if began_in < 2:
        run = run | {'shares_negatives': False}
    if began_in < 4:
        run = run | {'has_undivided_steps': False, 'kept_defaults': ('seed', 'lr', 'epochs')}
    return run


def _config_of_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    config = {_RENAMED.get(key, key): value for key, value in settings.items()}
    if config.get('data.num_zeros') == 0:  # It is 0 if no cell is zero, whatever was asked for.
        del config['data.num_zeros']
    if 'objective' in config:
        closeness, heavy_tail, cap, power, theta = map(float, config.pop('objective').split())
        if cap:
            config |= {'form': 'distance' if closeness else 'dot', 'cap': cap, 'power': power}
        elif theta < math.inf:
            config |= {'kernel': 'cauchy' if heavy_tail else 'gaussian', 'theta': theta}
    return config


def set_former_defaults(
    model: Any, description: Description, run: dict[str, Any], path: object
) -> None:
    """Turns off, in a model that is being filled, the options that format 1 did not have."""
    samples = getattr(model, 'samples', None)
    if not description:
        has_codebook = getattr(samples, 'has_given_codebook', True)
        code = run.get('config', {}).get('data_checksum')
        if not has_codebook and code != checksum(*model.arrays()):
            raise ValueError(
                f'{path} holds no codebook, and is not known to be of these images: pass that of '
                'its training as codebook=, which Codebook.fit makes again from those images'
            )
        if hasattr(model, 'target_share'):
            model.target_share = 0.0
        if getattr(samples, 'subsample', 0.0) is None:
            model.samples.subsample = 0.0
    if hasattr(samples, 'blockwise') and (not description or run.get('format') == 1):
        model.samples.blockwise = description.get('samples.blockwise', False)
