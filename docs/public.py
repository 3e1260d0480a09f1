"""Which names are public: the reference documents them, and the tests pin their signatures."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyg_csc as csc

# What torch and PyG call, or add to a layer once it is built.
HOOKS = {
    'collect',
    'extra_repr',
    'filter_fn',
    'get_extra_state',
    'init_conv',
    'message',
    'message_and_aggregate',
    'propagate',
}
# How the parts and the training loop speak to each other. It is no promise to users.
HOOKS |= {
    'adopt',
    'arrays',
    'block_share',
    'cannot_link_losses',
    'cbow_lr',
    'check',
    'default_epochs',
    'draw_block',
    'draw_compiled',
    'example_losses',
    'fix_start',
    'from_name',
    'has_data',
    'is_solved',
    'lgal_traits',
    'num_blocks',
    'num_examples',
    'parameter_groups',
    'paths',
    'renumbered',
    'restored',
    'result_rows',
    'rows_of_type',
    'too_few_examples_message',
    'schedule',
    'score_limit',
    'sgd_lr',
    'settings',
    'start',
    'stored',
    'type_numbers',
    'tables',
    'to_sequences',
    'tokens_per_word',
    'trained_sizes',
    'units_near',
    'views',
    'with_own_aggr',
}
# Users get these from the library, so their constructors are not public.
MADE_HERE = {
    'Accuracy',
    'BRECResult',
    'Benchmark',
    'Sweep',
    'Correlation',
    'F1',
    'Ranking',
    'Bounds',
    'Coloring',
    'CollapseWarning',
    'Report',
    'Stability',
}


def public() -> Iterator[tuple[str, Any]]:
    """Each public name with its object; after a class, its methods and properties."""
    for name in sorted(csc.__all__, key=lambda name: inspect.ismodule(getattr(csc, name))):
        found = getattr(csc, name)
        yield name, found
        for member in getattr(found, '__all__', ()):
            yield f'{name}.{member}', (item := getattr(found, member))
            yield from _members(f'{name}.{member}', item)


def _members(name: str, item: Any) -> Iterator[tuple[str, Any]]:
    ours = [kind for kind in getattr(item, '__mro__', ()) if kind.__module__.startswith('pyg_csc')]
    for key in dict.fromkeys(
        key for kind in ours for key in vars(kind) if not key.startswith('set_')
    ):
        value = getattr(item, key)
        is_code = inspect.isfunction(value) or inspect.ismethod(value)
        is_ours = is_code or isinstance(value, property | cached_property)
        if is_ours and key not in HOOKS and (key == '__call__' or not key.startswith('_')):
            yield f'{name}.{key}', value


def signature(item: Any) -> str:
    """Without annotations, whose spelling depends on the libraries' versions."""
    if not callable(item) or item.__name__ in MADE_HERE:
        return ''
    if inspect.isclass(item) and not issubclass(item, tuple):
        item = item.__init__
        if not item.__module__.startswith('pyg_csc'):
            return '()'
    parameters = inspect.signature(item).parameters.values()
    return str(
        inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != 'self'])
    )
