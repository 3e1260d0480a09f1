"""Saving and loading a model, with its last run."""

from collections.abc import Iterable
from typing import Any

from torch.nn import Module

from pyg_csc._store.descriptions import describe
from pyg_csc._store.model_file import ModelFile, read_model, write_model
from pyg_csc._utils.files import PathLike
from pyg_csc.models.catalog import build_model
from pyg_csc.models.model import Model
from pyg_csc.train.run import Run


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
    if not isinstance(model, Model):
        write_model(path, model)
        return
    description, run = describe(model) | {'notes': model.notes}, model.last_run
    write_model(path, model, description, run and run.to_json(), run and run.state)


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
    return _filled(model, read_model(path, model))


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
    file = read_model(path)
    if not file.description:
        raise ValueError(
            f'{path} holds weights alone: build the model, and fill it with csc.load. If it is an '
            'embedding model, saving it again then gives a file for load_model'
        )
    notes = file.description.pop('notes', None)
    model = build_model(file.description, parts, path)
    model.notes = notes
    if floats := [each.dtype for each in file.weights.values() if each.is_floating_point()]:
        model.to(floats[0])
    return _filled(model, file)


def _filled(model: Module, file: ModelFile) -> Module:
    run = Run.from_file(file)
    file.check(model)
    file.fill(model)
    if isinstance(model, Model):
        model.last_run = run
    return model
