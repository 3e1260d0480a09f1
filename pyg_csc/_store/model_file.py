"""A module in a file: its weights and, for a model of ``fit``, its description and last run."""

import zlib
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import Module
from torch.nn.parameter import is_lazy

from pyg_csc._store.container import has_nan, or_damaged, restore, store
from pyg_csc._store.descriptions import Configurable, Description, split_tensors, within
from pyg_csc._store.layer_migrations import upgrade_weights
from pyg_csc._store.migrations import set_former_defaults, upgrade_run
from pyg_csc._utils.checks import check_type
from pyg_csc._utils.files import PathLike


class ModelFile(NamedTuple):
    """What a file holds, in the present format. What it lacks is an empty dictionary."""

    path: PathLike
    weights: dict[str, Tensor]
    nodes: int
    description: Description
    run: dict[str, Any]
    optimizer: dict[str, Tensor]

    def check(self, model: Module) -> None:
        """Raises unless the weights are this model's, once its layers have upgraded them."""
        upgrade_weights(model, self.weights, self.optimizer)
        own = _tensors(model)
        # A lazy layer takes any shape, and a module with extra state reads that in its own way.
        free = tuple(
            key.removesuffix('_extra_state') for key in own if key.endswith('_extra_state')
        )
        fixed = dict(model.named_parameters()) | dict(model.named_buffers())
        for key in sorted(own.keys() | self.weights.keys()):
            if (key in own and is_lazy(own[key])) or (key not in fixed and key.startswith(free)):
                continue
            stored, wanted = (_shape(each.get(key)) for each in (self.weights, own))
            if stored != wanted and (stored, wanted) != ([1], []):
                raise ValueError(
                    f'{self.path} is of another model: as {key} it has {stored}, not {wanted}'
                )
        if self.nodes != nodes_code(model):
            raise ValueError(
                f'{self.path} is of another model: its words or nodes differ from these'
            )

    def fill(self, model: Module) -> None:
        """Gives a model the weights, and the settings that they depend on."""
        if isinstance(model, Configurable):
            set_former_defaults(model, self.description, self.run, self.path)
            model.adopt(self.description, self.path)
        model.load_state_dict(self.weights, strict=False)  # A tied table is stored once.


def write_model(
    path: PathLike,
    model: Module,
    description: Description | None = None,
    run: dict[str, Any] | None = None,
    optimizer: dict[str, Tensor] | None = None,
) -> None:
    tensors = {f'model.{key}': each for key, each in _tensors(model).items() if not is_lazy(each)}
    fields: dict[str, Any] = {'nodes': nodes_code(model)}
    if description:
        fields['config'], described = split_tensors(description)
        tensors |= {f'config.{key}': each for key, each in described.items()}
    if run:
        fields['run'] = run
    if optimizer:
        tensors |= {f'optimizer.{key}': each for key, each in optimizer.items()}
    store(path, 'model', tensors, **fields)


def read_model(path: PathLike, model: Module | None = None) -> ModelFile:
    """Where the model to be filled has NaN in a buffer, NaN in the file is no sign of damage."""
    buffers = model.named_buffers() if isinstance(model, Module) else ()
    unset = [f'model.{key}' for key, each in buffers if not is_lazy(each) and has_nan(each)]
    tensors, fields = restore(path, 'model', unset)
    # Only the weights stay mapped from the file, since a model copies them.
    described, optimizer = (
        {key: each.clone() for key, each in within(tensors, prefix).items()}
        for prefix in ('config.', 'optimizer.')
    )
    with or_damaged(path, 'model'):
        description = fields.get('config', {}) | described
        run = upgrade_run(fields['run'], fields['format']) if fields.get('run') else {}
        weights = within(tensors, 'model.')
        return ModelFile(path, weights, fields['nodes'], description, run, optimizer)


def nodes_code(model: Module) -> int:
    """A checksum of which node each row is."""
    code = 0
    for key in getattr(getattr(model, 'samples', model), 'keys', ()):
        code = zlib.crc32(f'{key}\n'.encode(errors='replace'), code)
    return code


def _tensors(model: Module) -> dict[str, Any]:
    """The ``state_dict``, with a tensor that has several names under its first."""
    check_type('model', model, Module, 'a torch.nn.Module (of others, save the vectors)')
    first: dict[int, tuple[str, Tensor]] = {}
    for key, value in model.state_dict(keep_vars=True).items():
        first.setdefault(id(value), (key, check_type(key, value, Tensor, 'a tensor, to be stored')))
    return dict(first.values())


def _shape(tensor: Tensor | None) -> Any:
    return 'nothing' if tensor is None else list(tensor.shape)
