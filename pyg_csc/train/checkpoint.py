"""A model in a file: its parameters, its description and its last run."""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.parameter import is_lazy

from pyg_csc._store.container import damaged, has_nan, restore, store
from pyg_csc._store.descriptions import Description, describe, within
from pyg_csc._utils.checks import check_type
from pyg_csc._utils.files import PathLike
from pyg_csc.models.catalog import build_model
from pyg_csc.models.model import Model
from pyg_csc.train import format_1
from pyg_csc.train.run import Run


class Checkpoint(NamedTuple):
    """What a file holds. Only the models of ``fit`` have a description and a run."""

    path: PathLike
    weights: dict[str, Tensor]
    nodes: int
    description: Description | None
    run: Run | None

    def check(self, model: Module) -> None:
        """Raises unless the weights are this model's."""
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

    def restore(self, model: Module) -> None:
        if isinstance(model, Model):
            model.adopt(self.description or format_1.describe(model, self.run), self.path)
            model.last_run = self.run
        model.load_state_dict(self.weights, strict=False)  # A tied table is stored once.


def save(model: Module, path: PathLike) -> None:
    """Writes a model to a safetensors file, with all that resuming its run needs.

    The file of a model that :func:`fit` takes stands alone, for :func:`load_model`. That of any
    other module holds its ``state_dict``. An existing file is replaced only once the new one is
    whole, and a checksum lets loading refuse a damaged one. Under ``torchrun``, call it on one
    process.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> import pyg_csc as csc
        >>> csc.save(csc.presets.node2vec(KarateClub()[0], 16), 'model.safetensors')
        >>> csc.load_model('model.safetensors').embeddings().vectors.shape
        torch.Size([34, 16])
    """
    tensors = {f'model.{key}': each for key, each in _tensors(model).items() if not is_lazy(each)}
    fields: dict[str, Any] = {'nodes': nodes_code(model)}
    if isinstance(model, Model):
        fields['config'] = config = describe(model)
        for key in [key for key in config if torch.is_tensor(config[key])]:
            tensors[f'config.{key}'] = config.pop(key).to_dense().clone()
        if run := model.last_run:
            fields['run'] = run.to_json()
            tensors |= {f'optimizer.{key}': value for key, value in run.state.items()}
    store(path, 'model', tensors, **fields)


def load(model: Module, path: PathLike) -> Module:
    """Fills a model from a file of :func:`save` or a checkpoint of :func:`fit`, and returns it.

    Build the model as the saved one was, from the same data. ``fit(model, ..., resume=True)`` then
    goes on with the saved run. A model of images takes over the file's codebook. Loading runs no
    code.

    Example:
        >>> import torch
        >>> import pyg_csc as csc
        >>> model = csc.models.StableNet(4, 8, num_layers=2)
        >>> csc.save(model, 'model.safetensors')
        >>> other = csc.load(csc.models.StableNet(4, 8, num_layers=2), 'model.safetensors')
        >>> all(map(torch.equal, model.parameters(), other.parameters()))
        True
    """
    stored = read(path, model)
    stored.check(model)
    stored.restore(model)
    return model


def load_model(path: PathLike, parts: Iterable[Any] = ()) -> Any:
    """Builds the model in a file of :func:`save` or a checkpoint of :func:`fit`, without its data.

    It is on the CPU, and gives ``embeddings()``, ``encode()`` and ``extend()``. Loading runs no
    code, and imports nothing that the file names.

    Args:
        path: The file.
        parts: The class of each part of your own. Where ``config()`` is not enough to build one,
            as for a pretrained model or a tokenizing function, the part itself.

    Example:
        >>> import pyg_csc as csc
        >>> corpus = csc.data.Corpus.from_sentences([['red', 'fox'], ['red', 'hen']], min_count=1)
        >>> csc.save(csc.presets.word2vec(corpus, 8), 'model.safetensors')
        >>> csc.load_model('model.safetensors').embeddings()
        Embeddings(keys=3, dim=8)
    """
    stored = read(path)
    if stored.description is None:
        raise ValueError(
            f'{path} holds weights alone: build the model, and fill it with csc.load. If it is an '
            'embedding model, saving it again then gives a file for load_model'
        )
    model = build_model(stored.description, parts, path)
    if floats := [each.dtype for each in stored.weights.values() if each.is_floating_point()]:
        model.to(floats[0])
    stored.check(model)
    stored.restore(model)
    return model


def read(path: PathLike, model: Module | None = None) -> Checkpoint:
    """Where the model to be filled has NaN in a buffer, NaN in the file is no sign of damage."""
    buffers = model.named_buffers() if isinstance(model, Module) else ()
    unset = [f'model.{key}' for key, each in buffers if not is_lazy(each) and has_nan(each)]
    tensors, fields = restore(path, 'model', unset)
    try:
        config, run = fields.get('config'), fields.get('run')
        if config is not None:
            config |= {key: each.clone() for key, each in within(tensors, 'config.').items()}
        if run is not None:
            run = format_1.upgrade(run) if fields['format'] == 1 else run
            run = Run.from_json(run, within(tensors, 'optimizer.'))
        return Checkpoint(path, within(tensors, 'model.'), fields['nodes'], config, run)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged(path, 'model') from None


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
